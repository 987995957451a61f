"""Help, exit codes and one-line errors."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from bnnmc.cli.arguments import build_parser


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "bnnmc", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "bnnmc.cli.arguments" in result.stderr
    assert not re.search(r"\b(numpy|pandas|sklearn)\b", result.stderr)


@pytest.mark.parametrize(
    "command", ["", "fit", "predict", "cv", "compare", "report", "resume", "update"]
)
def test_the_examples_in_the_help_are_valid(run, command):
    code, out, _ = run(f"{command} --help")
    examples = re.findall(r"^  bnnmc (?!.*--help)(.*)$", out, re.MULTILINE)
    assert code == 0
    assert examples
    for example in examples:
        assert build_parser().parse_args(shlex.split(example)).command == example.split()[0]


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("", 2, "required: COMMAND"),
        ("fit parts.csv -o m.bnn", 2, "required: --target"),
        ("fit parts.csv --target strength --hidden 0 -o m.bnn", 2, "--hidden: needs a whole"),
        ("predict numbers.bnn parts.csv --level 90", 2, "such as 0.95"),
        ("fit absent.csv {numbers} -o m.bnn", 1, "cannot read absent.csv"),
        ("fit parts.csv --target strenght -o m.bnn", 1, "did you mean 'strength'"),
        ("fit parts.csv {numbers} -o absent/m.bnn", 1, "there is no folder absent"),
        ("fit parts.csv {numbers} -o ./parts.csv", 1, "would overwrite an input"),
        ("fit parts.csv {classes} --noise student -o m.bnn", 1, "'grade' holds classes"),
        ("fit parts.csv {numbers} --draws 2000000000 -o m.bnn", 1, "keep fewer (--draws"),
        ("fit numbers.bnn {numbers} -o m.bnn", 1, "is a model file"),
        ("predict parts.csv numbers.bnn", 1, "parts.csv is not a bnnmc model file"),
        ("predict numbers.bnn parts.csv -o numbers.bnn", 1, "would overwrite an input"),
        ("cv parts.csv {numbers} --folds 61", 1, "lower --folds"),
        ("compare parts.csv --target strength --hidden 2", 1, "only one model"),
    ],
)
def test_a_refusal_is_one_line_and_touches_no_file(run, files, line, code, message):
    outcome = run(line)
    assert (outcome.code, outcome.out) == (code, "")
    assert outcome.err.startswith("bnnmc: error: ")
    assert outcome.err.count("\n") == 1
    assert message in outcome.err
    assert {path.name: path.read_bytes() for path in Path().iterdir()} == files


def test_a_header_cannot_command_the_terminal(run, parts):
    parts.rename(columns={"load": "\x1b[2Jload"}).to_csv("odd.csv", index=False)
    out = run("fit odd.csv {numbers} -o m.bnn").out
    assert "\\x1b[2Jload" in out
    assert "\x1b" not in out
