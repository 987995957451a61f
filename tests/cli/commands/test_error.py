from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import bnnmc

FIT = "assays.csv --target y --error SD {tiny}"


@pytest.fixture
def table(run):
    x, sd, noise = np.random.default_rng(0).random((3, 40)).round(3)
    table = pd.DataFrame({"x": x, "y": (x + sd * (noise - 0.5)).round(3), "sd": sd})
    table[:30].to_csv("assays.csv", index=False)
    table[30:].to_csv("more.csv", index=False)
    return table


def test_the_column_is_no_input_and_is_remembered(run, table):
    assert run(f"fit {FIT} -o m.bnn").code == 0
    assert "adding 10 rows to 30" in run("update m.bnn more.csv --uncensored").err
    model = bnnmc.load("m.bnn")
    assert list(model.feature_names_in_) == ["x"]
    assert_array_equal(model._fit.model.given.fields["y_err"][:, 0], table.sd)
    table[["x", "y"]].to_csv("bare.csv", index=False)
    assert "'SD'" in run("update m.bnn bare.csv").err
    assert "coverage" in run(f"cv {FIT} --folds 2").out


@pytest.mark.parametrize("sd", ["", "-1"])
def test_a_bad_sd_is_named_by_its_line(run, table, sd):
    with Path("assays.csv").open("a") as file:
        print(f"0.5,0.5,{sd}", file=file)
    assert f"line 32, column 'sd': '{sd}' is no sd" in run(f"fit {FIT} -o m.bnn").err
