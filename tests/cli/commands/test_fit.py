"""The options of `fit` reach the model."""

import numpy as np
import pandas as pd
import pytest

import bnnmc


def test_monotone_holds_even_against_the_data(run):
    assert run("fit parts.csv {numbers} --monotone LOAD=down -o m.bnn").code == 0
    rows = pd.DataFrame({"load": np.linspace(0, 4, 9), "idle": 1, "steel": "mild"})
    assert (np.diff(bnnmc.load("m.bnn").function_draws(rows)) <= 1e-5).all()


def test_standard_inputs(run):
    assert run("fit parts.csv {numbers} --inputs standard -o m.bnn").code == 0
    assert bnnmc.load("m.bnn").inputs == "standard"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--monotone load", "needs COL=up or COL=down"),
        ("--monotone strength=up", "'strength', which is not an input"),
        ("--monotone load=up --monotone Load=down", "both up and down"),
    ],
)
def test_refusals(run, options, message):
    code, _, err = run(f"fit parts.csv {{numbers}} {options} -o m.bnn")
    assert code != 0
    assert message in err
