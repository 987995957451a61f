from pathlib import Path

import pytest

from tests.estimators.test_exposure import policies

FIT = "claims.csv --target claims --exposure Years {tiny}"


@pytest.fixture
def claims(run):
    X, y, _ = policies(120, 0)
    table = X.assign(claims=y)
    table[:90].to_csv("claims.csv", index=False)
    table[90:].to_csv("more.csv", index=False)
    return table


def test_a_model_file_keeps_its_exposure(run, claims):
    assert run(f"fit {FIT} -o m.bnn").code == 0
    assert "adding 30 rows to 90" in run("update m.bnn more.csv").err
    one, ten = (run(f"predict m.bnn --set power=0 --set years={t}").table for t in (1, 10))
    assert one.claims_mean[0] == pytest.approx(3, rel=0.25)
    assert ten.claims_mean[0] == pytest.approx(10 * one.claims_mean[0], rel=1e-3)


def test_folds_and_the_report_take_it(run, claims):
    assert run(f"report {FIT} --folds 2 -o page.html").code == 0
    page = Path("page.html").read_text(encoding="utf-8")
    assert "exposure=years" in page
    assert '"role":"exposure"' in page  # the what-if panel has a control for it


def test_a_bad_exposure_is_named_by_its_line(run, claims):
    assert run(f"fit {FIT} -o m.bnn").code == 0
    claims.loc[2, "years"] = 0
    claims.to_csv("claims.csv", index=False)
    for line in f"fit {FIT} -o n.bnn", "predict m.bnn claims.csv", "update m.bnn claims.csv":
        assert "line 4, column 'years': an exposure must be known" in run(line).err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit parts.csv {numbers} --exposure strength -o m.bnn", "which is a target"),
        ("fit parts.csv {classes} --exposure load -o m.bnn", "--exposure is for numbers"),
        ("report numbers.bnn --exposure load -o page.html", "a model file has its own"),
    ],
)
def test_misuse_is_refused(run, line, message):
    assert message in run(line).err
