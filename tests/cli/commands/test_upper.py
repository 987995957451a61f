from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import bnnmc
from tests.estimators.test_intervals import lives

FIT = "lives.csv --target from --upper To {tiny}"


@pytest.fixture
def table(run):
    X, lower, upper, _ = lives(90, 0)
    table = pd.DataFrame({"x": X[:, 0], "from": np.where(lower, lower, -np.inf), "to": upper})
    table[:60].to_csv("lives.csv", index=False)
    Path("more.csv").write_text(table[60:].to_csv(index=False).replace("inf", "∞"), "utf-8")
    return table


def test_a_model_file_remembers_the_column(run, table):
    assert run(f"fit {FIT} -o m.bnn").code == 0
    assert "adding 30 rows to 60" in run("update m.bnn more.csv").err
    model = bnnmc.load("m.bnn")
    observed = model._fit.model.given.observed
    assert_array_equal(np.hstack([observed.lower, observed.upper]), table[["from", "to"]])
    assert list(run("suggest m.bnn --maximize from").table) == ["x", "from", "to"]
    Path("exact.csv").write_text("x,from\n0.123,7.5\n")
    assert "pass --uncensored" in run("update m.bnn exact.csv").err
    assert "adding 1 row" in run("update m.bnn exact.csv --uncensored").err


def test_folds_and_the_report_take_intervals(run, table):
    assert "coverage" in run(f"cv {FIT} --folds 2 -o cv.csv").out
    assert_array_equal(pd.read_csv("cv.csv")[["from", "from_y_upper"]], table[["from", "to"]][:60])
    assert run(f"fit {FIT} -o m.bnn").code == 0
    assert run("report m.bnn --folds 2 -o page.html").code == 0
    page = Path("page.html").read_text(encoding="utf-8")
    assert "from: the 90% intervals hold" in page
    assert "Calibration of from" in page


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("0,4,", "line 62, column 'to': '' is no upper end"),
        ("0,,4", "line 62, column 'from': '' is no lower end"),
        ("0,8,4", "line 62, column 'to': '4' is below the lower end"),
        ("0,inf,inf", "line 62, column 'from': 'inf' cannot be a lower end"),
        ("0,4,soon", "line 62, column 'to': 'soon' is not a number"),
    ],
)
def test_a_bad_end_is_named_by_its_line(run, table, row, message):
    with Path("lives.csv").open("a") as file:
        print(row, file=file)
    assert message in run(f"fit {FIT} -o m.bnn").err
    assert run(f"fit {FIT} --skip-bad-rows -o m.bnn").code == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("{classes} --upper load", "--upper is for numbers"),
        ("{numbers} --upper strength", "with another column"),
        ("{numbers} --upper load --upper idle", "once for each --target"),
    ],
)
def test_misuse_is_refused(run, options, message):
    assert message in run(f"fit parts.csv {options} -o m.bnn").err
