"""`plan_`: frozen, shown with its reasons, saved whole, and made from defaults that are data."""

import dataclasses
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import bnnmc
from bnnmc import planning
from bnnmc.planning.defaults import DEFAULTS
from bnnmc.planning.plan import NOT_RECORDED
from tests.estimators.small_fits import IGNORE_SHORT_RUNS, planner
from tests.storage import version1, version2
from tests.storage.released import unpacked

pytestmark = pytest.mark.filterwarnings(IGNORE_SHORT_RUNS)

RNG = np.random.default_rng(0)
X = RNG.normal(size=(80, 2))
Y = np.exp(X[:, 0] + RNG.normal(0, 0.3, 80))
OTHER = DEFAULTS.changed(
    {
        "hyperprior.layer_width": 1.0,
        "noise.floor": 0.3,
        "noise.largest_tail": 0.5,
        "hmc.length": 0.2,
        "hmc.persistence": 0.1,
        "run.warmup": 7,
    }
)


def regressor(**settings):
    return bnnmc.BNNRegressor(
        **{"hidden": 3, "n_chains": 2, "n_jobs": 1, "random_state": 0} | settings
    )


@pytest.fixture(scope="module")
def model():
    return regressor().fit(X, Y)


def test_it_shows_each_choice_with_its_reason(model):
    plan = model.plan_
    assert plan["hidden"] == ((3,), "as stated")
    assert re.fullmatch(
        r"logarithmic|Box-Cox, with lambda 0\.[01]\d?", plan["transformation"].value
    )
    assert plan["n_warmup"].value == f"{DEFAULTS.run.warmup} to {model._fit.run.n_warmup}"
    assert plan.to_frame().columns.tolist() == ["value", "reason"]
    header, *lines = str(plan).splitlines()
    for line, (name, choice) in zip(lines, plan.items(), strict=True):
        assert line.startswith(name)
        assert line[header.index("reason") :] == choice.reason
        assert choice.reason in plan._repr_html_()


@pytest.mark.parametrize(
    "settings",
    [{}, {"sampler": "metropolis"}, {"noise": "student"}, {"prior": "gaussian"}, {"n_draws": 5}],
)
def test_no_choice_lacks_a_reason(settings):
    for estimator, y in (regressor(**settings), Y), (bnnmc.BNNClassifier(2), Y > 1):
        reasons = planner(estimator, X, y).plan().to_frame()["reason"]
        assert len(reasons) >= 9
        assert NOT_RECORDED not in set(reasons)


def test_it_and_its_model_are_frozen(model):
    plan = model.plan_
    for part, name in (plan, "moves"), (plan.model, "family"), (plan.length, "n_draws"):
        with pytest.raises(dataclasses.FrozenInstanceError):
            setattr(part, name, None)
    with pytest.raises(TypeError):
        plan.reasons["hidden"] = "another"


def test_it_survives_files_and_pickles(model, tmp_path):
    model.save(tmp_path / "whole.bnn")
    model.save(tmp_path / "slim.bnn", slim=True)
    assert bnnmc.load(tmp_path / "whole.bnn").plan_ == model.plan_
    assert pickle.loads(pickle.dumps(model.plan_)) == model.plan_
    assert {
        **bnnmc.load(tmp_path / "slim.bnn").plan_,
        "weights": model.plan_["weights"],
    } == model.plan_


def test_it_follows_a_resume_and_an_update():
    model = regressor().fit(X[:70], Y[:70])
    reason = model.plan_["transformation"].reason
    n_draws = model._fit.run.n_draws
    assert model.resume(3).plan_["n_draws"].value == n_draws + 3
    plan = model.update(X[70:], Y[70:]).plan_
    assert (plan["start"].value, plan["transformation"].reason) == ("warm", reason)


def test_a_benchmark_can_vary_a_default_also_for_folds(model):
    changed = regressor()
    changed._defaults = OTHER
    assert clone(changed).fit(X, Y).plan_["n_warmup"].value.startswith("7 to ")
    assert not model.plan_["n_warmup"].value.startswith("7 to ")
    with pytest.raises(ValueError, match=r"no default named 'run\.warm'"):
        DEFAULTS.changed({"run.warm": 1})


def test_every_default_is_read():
    folder = Path(planning.__file__).parents[1]
    files = [
        *folder.glob("planning/*.py"),
        *folder.glob("estimators/*.py"),
        folder / "model/priors.py",
    ]
    used = set(re.findall(r"\.(\w+)", " ".join(path.read_text("utf-8") for path in files)))
    assert [key for key in DEFAULTS.items() if key.split(".")[1] not in used] == []


@pytest.mark.parametrize(
    ("version", "file"),
    [(version1, "uneven.bnn"), (version2, "default_counts.bnn"), (None, "new.bnn")],
)
def test_other_defaults_change_no_stored_model(model, version, file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model.save("new.bnn")

    def resumed():
        stored = bnnmc.load(unpacked(version.ARCHIVE, file) if version else file).resume(3)
        rows = version.further_rows(file[:-4], stored)["X"] if version else X
        return np.append(stored.function_draws(rows), stored.predictive(rows).interval(0.999))

    before = resumed()
    monkeypatch.setattr(bnnmc.BNNRegressor, "_defaults", OTHER)
    assert_array_equal(resumed(), before)


@pytest.mark.parametrize("name", ["integrated", "cutoffs"])
def test_a_stored_model_keeps_its_prior_on_a_new_fit(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stored = bnnmc.load(unpacked(version2.ARCHIVE, f"{name}.bnn"))
    rows = version2.further_rows(name, stored)
    again = planner(clone(stored), rows["X"], rows["y"]).draft.prior
    assert again.groups[-1].jeffreys == stored.plan_.model.prior.groups[-1].jeffreys
    assert stored.plan_["hidden"].reason == NOT_RECORDED
