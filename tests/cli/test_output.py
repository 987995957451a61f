"""Results reach the right file, in a form that is safe to open, at no cost to other files."""

import csv
import io
import os
import re
import subprocess
import sys
import zipfile
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bnnmc
from bnnmc.cli.digits import with_supported_digits
from bnnmc.cli.messages import with_flags
from bnnmc.cli.output import write_page, write_table


@pytest.mark.parametrize(
    ("line", "victim"),
    [
        ("fit parts.csv {numbers}", "notes.csv"),
        ("resume numbers.bnn", "notes.csv"),
        ("report numbers.bnn", "notes.csv"),
        ("report numbers.bnn", "classes.bnn"),
        ("predict numbers.bnn parts.csv", "classes.bnn"),
        ("cv parts.csv {numbers}", "classes.bnn"),
    ],
)
def test_a_file_of_another_kind_is_not_overwritten(run, line, victim):
    Path("notes.csv").write_text("who,when\nAnn,May\n")
    before = Path(victim).read_bytes()
    code, _, err = run(f"{line} -o {victim}")
    assert (code, Path(victim).read_bytes()) == (1, before)
    assert f"-o {victim} would overwrite" in err


def backups():
    return [path.read_bytes() for path in sorted(Path().glob("*.old*"))]


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_cell_typed_over_a_prediction_is_kept(run, suffix):
    line, out = f"predict numbers.bnn parts.csv -o out.{suffix}", Path(f"out.{suffix}")
    run(line)
    if suffix == "csv":
        out.write_text(out.read_text()[:-2] + "?\n")
    else:
        book = openpyxl.load_workbook(out)
        book.active["A2"] = 17
        book.save(out)
    typed = out.read_bytes()
    assert f"kept as out.old.{suffix}" in run(line).err
    assert backups() == [typed]


@pytest.mark.usefixtures("run")
@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_only_a_different_list_of_suggestions_makes_a_backup(suffix):
    out = Path(f"next.{suffix}")
    for dose in (1, 1):
        write_table(pd.DataFrame({"dose": [dose]}), str(out), "suggestions")
    first = out.read_bytes()
    write_table(pd.DataFrame({"dose": [2]}), str(out), "suggestions")
    assert backups() == [first]


def test_a_workbook_does_not_say_when_it_was_written(tmp_path):
    write_table(pd.DataFrame({"dose": [1]}), str(tmp_path / "out.xlsx"))
    with zipfile.ZipFile(tmp_path / "out.xlsx") as book:
        assert {member.date_time[0] for member in book.infolist()} == {1980}
        assert b"T" not in re.sub(rb"<.*?>", b"", book.read("docProps/core.xml"))


def test_untouched_predictions_are_replaced_without_a_backup(run):
    try:
        os.setxattr("parts.csv", "user.trial", b"1")
    except (AttributeError, OSError):
        pytest.skip("needs extended attributes")
    for model in ("numbers", "classes", "numbers"):
        assert run(f"predict {model}.bnn parts.csv -o out.csv") == (0, "", "")
    assert backups() == []


@pytest.mark.usefixtures("run")
def test_somebodys_own_page_is_kept():
    Path("index.html").write_bytes(own := b"<html>My thesis</html>")
    for _ in range(2):
        write_page("<html>A report</html>", "index.html")
    assert (Path("index.html").read_text(), backups()) == ("<html>A report</html>", [own])


def test_a_file_that_is_only_named_like_a_model_is_kept(run):
    Path("notes.bnn").write_bytes(notes := b"what I tried")
    assert run("fit parts.csv --target nothing -o notes.bnn").code == 1
    assert backups() == []
    assert run("resume numbers.bnn -o notes.bnn").code == 0
    assert backups() == [notes]


def test_a_model_replaces_a_model_or_an_empty_file_of_any_name(run):
    Path("result").touch()
    for _ in range(2):
        assert run("resume numbers.bnn -o result").code == 0


def test_a_closed_stderr_keeps_warnings_out_of_the_table(run, monkeypatch):
    Path("new.csv").write_text("load,idle,steel\n400,1,mild\n")
    assert "far outside" in run("predict numbers.bnn new.csv").err
    monkeypatch.setattr(sys, "stderr", None)
    assert run("predict numbers.bnn new.csv").out.startswith("strength_mean,")
    sys.stderr.close()


@pytest.mark.usefixtures("run")
def test_a_fit_outlives_whoever_read_its_warnings(parts, shorthand):
    parts.assign(id=range(60)).to_csv("numbered.csv", index=False)
    reader, writer = os.pipe()
    os.close(reader)
    line = f"-m bnnmc fit numbered.csv {shorthand['numbers']} -o m.bnn"
    done = subprocess.run([sys.executable, *line.split()], stderr=writer, stdout=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, Path("m.bnn").exists()) == (0, True)


def test_a_column_may_be_named_like_a_setting(run, parts):
    parts.rename(columns={"load": "n_chains"}).to_csv("odd.csv", index=False)
    out = run("fit odd.csv {numbers} -o n_draws.bnn").out
    assert "\nn_chains " in out
    assert "n_draws.bnn" in out
    advice = "n_draws.csv, column 'old n_draws': it's short, so raise {}."
    assert with_flags(advice.format("n_draws")) == advice.format("--draws")


@given(st.text("=+@a1 \"',;|\t\n", min_size=1), st.sampled_from(["csv", "tsv"]))
def test_no_separator_makes_a_formula_of_text(tmp_path_factory, text, suffix):
    path = tmp_path_factory.getbasetemp() / f"text.{suffix}"
    path.unlink(missing_ok=True)
    write_table(pd.DataFrame({"first": [text], "n": [1], "later": [text]}), str(path))
    for separator in ",;\t|":
        for row in csv.reader(io.StringIO(path.read_text()), delimiter=separator):
            assert not [cell for cell in row if cell.lstrip(" ").startswith(("=", "@"))]


def kept_in_a_workbook(run, name):
    assert run(f"predict numbers.bnn {name} --keep-columns -o out.xlsx").code == 0
    header, first, *_ = openpyxl.load_workbook("out.xlsx").active.values
    return dict(zip(header, first, strict=True))["kept"]


@pytest.mark.parametrize("value", [datetime(2023, 5, 6), timedelta(hours=30), True, 2.5, "12"])
def test_a_workbooks_kept_cells_keep_their_type(run, value):
    book = openpyxl.Workbook()
    for row in (["load", "idle", "steel", "kept"], [1, 1, "mild", value]):
        book.active.append(row)
    book.save("new.xlsx")
    kept = kept_in_a_workbook(run, "new.xlsx")
    assert (kept, type(kept)) == (value, type(value))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("7,25", 7.25),
        ("2023-05-06", datetime(2023, 5, 6)),
        ("007", "007"),
        ("1,234", "1,234"),
        ("12345678901234567", "12345678901234567"),
    ],
)
def test_kept_text_is_typed_only_if_nothing_is_lost(run, text, value):
    Path("new.csv").write_text(f"load;idle;steel;kept\n1;1;mild;{text}\n")
    assert kept_in_a_workbook(run, "new.csv") == value


def summaries(*row):
    return pd.DataFrame([row], columns=["y_mean", "y_sd", "y_lower", "y_upper"])


def test_more_draws_give_more_digits():
    exact = summaries(1e6 + 1 / 3, 2 / 3, 0.000123456, 1e6 + 4 / 3)
    few, many = (with_supported_digits(exact, n).iloc[0].tolist() for n in (100, 10_000))
    assert few == [1000000.333, 0.667, 0.000123, 1000001.333]
    assert many == [1000000.3333, 0.6667, 0.000123, 1000001.3333]


@given(st.floats(-1e12, 1e12), st.floats(0, 1e12), st.integers(1, 10**6))
def test_rounding_is_small_beside_the_monte_carlo_error(mean, sd, n_draws):
    exact = summaries(mean, sd, mean - 2 * sd, mean + 2 * sd)
    error = (with_supported_digits(exact, n_draws) - exact).abs().to_numpy()
    assert (error <= 0.06 * sd / n_draws**0.5 + np.spacing(abs(mean) + 2 * sd)).all()


def test_rounding_keeps_an_interval_on_the_targets_steps():
    exact, eighths = summaries(50.123456, 30, 10.125, 100.375), bnnmc.Outcome(step=0.125)
    assert with_supported_digits(exact, 100, [eighths]).iloc[0].tolist() == [
        50.1,
        30,
        10.125,
        100.375,
    ]


def test_probabilities_add_up_and_rare_ones_are_not_lost():
    exact = pd.DataFrame({"y_predicted": ["b"], "y_p_a": 1 / 3, "y_p_b": 2 / 3, "y_p_c": 1e-9 / 3})
    assert with_supported_digits(exact, 1000).iloc[0].tolist() == ["b", 0.333, 0.667, 3.33e-10]
