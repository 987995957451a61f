"""onnxruntime gives Python's predictions, for every family, kind of column and term."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bnnmc
from bnnmc.export import counts
from bnnmc.families.tails import Tails
from bnnmc.model.effects.levels import SharedErrors
from bnnmc.model.propensity import Treatment
from bnnmc.model.terms import Bends
from tests.estimators import structured
from tests.estimators.small_fits import tiny
from tests.export.runtime import assert_reproduces, exported, predicted

pytestmark = pytest.mark.filterwarnings(
    "ignore::bnnmc.SamplingWarning", "ignore::bnnmc.DataWarning"
)

N = 120
RNG = np.random.default_rng(0)
X = pd.DataFrame({"x": RNG.normal(size=N), "n": RNG.integers(1, 80, N)})
F = X.x + RNG.normal(0, 0.3, N)
NEW = pd.DataFrame({"x": [0.1, -1, 1.5, np.nan, 3, -3.5], "n": [3, 40, 70, 9, 1, 90]})
SHARES = bnnmc.Outcome(0, 1, inclusive=False)
FAMILIES = {
    "gaussian": (F, {"noise": "gaussian", "hidden": (4, 3), "activation": "relu"}),
    "student": (F, {"noise": "student", "activation": "logistic", "dtype": "float64"}),
    "laplace with zeros": (F.clip(0), {"noise": "laplace", "outcome": bnnmc.Outcome(0)}),
    "heteroscedastic": (F, {"noise": "heteroscedastic", "inputs": "standard"}),
    "mixture of shares": (expit(F), {"noise": "mixture", "outcome": SHARES}),
    "steps": (np.round(np.exp(F)), {"outcome": "count", "monotone": {"x": 1}}),
    "ratio": (2 ** np.round(F), {"outcome": bnnmc.Outcome(ratio=2)}),
    "exposure": (RNG.poisson(X.n * np.exp(F / 3)), {"exposure": "n"}),
    "trials": (RNG.binomial(X.n, expit([F, -F])).T, {"trials": "n"}),
}


@pytest.mark.parametrize("name", FAMILIES)
def test_a_family(name):
    y, settings = FAMILIES[name]
    assert_reproduces(tiny(**settings).fit(X, y), NEW, level=0.98)


def test_tails_on_a_straight_and_a_curved_scale():
    y = pd.DataFrame({"a": F, "b": np.exp(F + X.x / 2)})
    model = tiny(outcome=["real", "positive"]).fit(X, y)
    fit, family = model._fit, model._fit.model.family
    assert not family.transformations[1].is_linear
    heavy = replace(fit.model, family=replace(family, tails=Tails(0.2, 0.5, 2.0)))
    model._fit = replace(fit, plan=replace(fit.plan, model=heavy))
    assert_reproduces(model, NEW)


@pytest.mark.parametrize(
    "y",
    [F > 0, pd.qcut(F, 3, list("abc")).astype(str), pd.qcut(F, 3, ["low", "fair", "high"])],
    ids=["two", "three", "ordered"],
)
def test_classes(y):
    assert_reproduces(tiny(bnnmc.BNNClassifier).fit(X, y), NEW)


@pytest.mark.parametrize("slim", [False, True])
def test_every_kind_of_column_with_gaps_new_levels_and_far_values(slim, tmp_path):
    rng = np.random.default_rng(1)
    seconds = pd.to_timedelta(rng.integers(0, 10**8, N), "s")
    table = X.assign(
        skewed=rng.lognormal(0, 2, N),
        coded=np.where(np.arange(N) % 9, X.x + rng.random(N), -999),
        steel=rng.choice(["Hard", "mild", "Zürich"], N),
        lot=[f"lot {k % 40}" for k in range(N)],
        owner=[f"Ann {k % 70}" for k in range(N)],
        grade=pd.Categorical(rng.choice(list("lmh"), N), list("lmh"), True),
        flag=rng.random(N) < 0.5,
        day=pd.Timestamp("2020", tz="Europe/Oslo") + seconds,
        wait=seconds / 1000,
        nothing=np.nan,
    )
    model = tiny(time=None, categorical=["lot", "owner"]).fit(table, F)
    kinds = {feature.kind for feature in model._fit.model.encoding.features}
    assert kinds >= {"value", "logarithm", "dummies", "embedding", "cycle", "flag"}
    new = table[:40].astype({"grade": object, "flag": object})
    new = new.where(rng.random(new.shape) > 0.1 * (np.arange(40) % 3)[:, None])
    new.loc[::7, ["steel", "lot", "owner", "grade"]] = "brass"
    new.loc[1::7, ["steel", "x", "skewed"]] = "HARD", 6, 1e7
    new.loc[2::7, ["n", "x"]] = 99999, -7  # a sentinel that training never saw
    if slim:
        model.save(tmp_path / "slim.bnn", slim=True)
        model = bnnmc.load(tmp_path / "slim.bnn")
    running = assert_reproduces(model, new)
    assert np.isnan(predicted(running, new[:1].assign(steel="Genève"))).all()


def test_a_code_is_a_number_if_the_user_says_so():
    assert_reproduces(tiny(missing_values=[5]).fit(X, F), NEW.assign(n=[5, 9999, -99, 1, 2, 3]))


def test_nested_groups_of_targets_with_an_identity():
    table = structured.TABLES["nested"][0]
    a, b = table.x + table.site, np.sin(table.x) + F[: len(table)]
    model = tiny(group=["site", "lot"]).fit(table, pd.DataFrame({"a": a, "b": b, "c": 9 - a - b}))
    assert model._fit.model.family.identities is not None
    assert_reproduces(model, table[:6].assign(site=[0, 1, 7, 7, np.nan, 2], lot=[0, 5, 1, 5, 1, 2]))


def test_errors_shared_by_repeats():
    table, y, _ = structured.TABLES["repeats"]
    model = structured.estimator("repeats").fit(table, y)
    assert model._fit.model.terms_of(SharedErrors)
    assert_reproduces(model, pd.concat([table[:4], table[:4] + 0.01]))


@pytest.mark.parametrize("n_arms", [2, 3, 0])
def test_a_treatment_with_its_propensity(n_arms):
    dose = X.x + np.random.default_rng(2).normal(size=N)
    given = pd.qcut(dose, n_arms, labels=False) if n_arms else dose
    model = tiny(treatment="dose", categorical=["dose"] * bool(n_arms)).fit(
        X.assign(dose=given), F + given
    )
    assert len(model._fit.model.terms_of(Treatment)[0].arms) == n_arms
    running = assert_reproduces(model, NEW.assign(dose=given[:6]))
    assert np.isnan(predicted(running, NEW.assign(dose=np.nan))).all()


@pytest.mark.parametrize(("role", "bad"), [("exposure", [0, -1]), ("trials", [2.5, -1])])
def test_a_row_that_python_refuses_is_nan_and_spoils_no_other(role, bad, monkeypatch):
    monkeypatch.setattr(counts, "MOST_COUNT", 320)
    model = tiny(**{role: "n"}).fit(X, X.n // 2)
    rows = pd.DataFrame({"x": [0, 0, 0, np.inf, 0, 0], "n": [*bad, np.nan, 5, 5, 10**4]})
    found = np.array(predicted(exported(model), rows))
    assert np.isnan(found[:, :4]).all()
    assert np.isfinite(found[:, 4]).all()
    # Beyond the counts that are summed, only the interval is lost.
    assert np.isnan(found[:, 5]).tolist() == [False, False, True, True]
    np.testing.assert_allclose(found[0, 4:], model.predict(rows[4:]), rtol=1e-5)


def test_the_linear_path_bends_beyond_a_column_with_steps():
    model = tiny().fit(X, F / 1000 + 3 * (X.x > 0.5))
    assert model._fit.model.terms_of(Bends)[0].rough
    assert_reproduces(model, NEW)
