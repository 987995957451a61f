import os
import stat
from pathlib import Path

import numpy as np
import pytest

from tests.export.runtime import predicted, session


def test_the_file_predicts_as_the_command_does(run, parts):
    assert run("export numbers.bnn --level 0.5 -o parts.onnx").code == 0
    expected = run("predict numbers.bnn parts.csv --level 0.5").table
    # The command rounds what it prints.
    np.testing.assert_allclose(predicted(session("parts.onnx"), parts), expected.T, atol=0.06)


@pytest.mark.parametrize(
    ("output", "words"),
    [
        ("numbers.bnn", "an input"),
        ("model.onnx", "a model file"),
        ("parts.csv", "not ONNX"),
        ("new.bnn", "end it in .onnx"),
    ],
)
def test_other_files_are_not_overwritten(run, output, words):
    os.rename("classes.bnn", "model.onnx")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    outcome = run(f"export numbers.bnn -o {output}")
    assert (outcome.code, words in outcome.err) == (1, True)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.skipif(os.name != "posix", reason="Windows has no such modes")
def test_the_file_is_as_private_as_its_model_and_a_strangers_is_kept(run):
    os.chmod("classes.bnn", 0o600)
    Path("parts.onnx").write_text("another program's")
    assert "kept as parts.old.onnx" in run("export classes.bnn -o parts.onnx").err
    assert Path("parts.old.onnx").read_text() == "another program's"
    assert stat.S_IMODE(os.stat("parts.onnx").st_mode) == 0o600
