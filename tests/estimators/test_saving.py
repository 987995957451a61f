"""A network's model file: what comes back, and what an inconsistent one is told."""

import copy

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import bnnmc
from bnnmc.storage.model_file import ModelFileError
from tests.estimators.small_fits import (
    IGNORE_SHORT_RUNS,
    assert_same_draws,
    fit_quietly,
    noisy_curve,
    tiny,
)

pytestmark = pytest.mark.filterwarnings(IGNORE_SHORT_RUNS)

X, Y = noisy_curve()
FRAME = pd.DataFrame({"depth": X[:, 0], "soil": np.where(X[:, 1] > 0, "clay", "sand")})
TARGETS = pd.DataFrame({"yield": Y, "cost": np.where(Y > 1, np.nan, -Y)})
LABELS = pd.Series(["a", "b", "c", "a"] * 4, name="grade")


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (tiny(noise="student", hidden=(3, 2), dtype=np.float64), TARGETS),
        (tiny(sampler=bnnmc.Metropolis(keep_rejected=True), prior="jeffreys", thin=2), Y),
        (tiny(bnnmc.BNNClassifier, hidden="auto"), LABELS),
    ],
)
def test_a_loaded_model_is_the_saved_one(model, y, tmp_path):
    model.fit(FRAME, y, sample_weight=np.arange(16)).save(tmp_path / "model.bnn")
    loaded = bnnmc.load(tmp_path / "model.bnn")
    assert loaded.get_params() == model.get_params()
    assert loaded.target_names_ == model.target_names_
    assert_array_equal(loaded.predict(FRAME), model.predict(FRAME))
    assert_same_draws(loaded.resume(3), model.resume(3))


def test_a_loaded_model_does_not_write_to_the_checkpoint_of_its_maker(tmp_path):
    path = tmp_path / "checkpoint.bnn"
    tiny(checkpoint=path).fit(X, Y)
    loaded = bnnmc.load(path)
    path.unlink()
    loaded.resume(1)
    assert not path.exists()


def edited_file(model, where, change, path, monkeypatch):
    """Save a well-formed file in which the value at `where` has gone through `change`."""
    state = parent = copy.deepcopy(model._saved_state())
    *keys, last = (int(key) if key.isdigit() else key for key in where.split("."))
    for key in keys:
        parent = parent[key]
    parent[last] = change(parent[last]) if callable(change) else change
    monkeypatch.setattr(type(model), "_saved_state", lambda _: state)
    model.save(path)
    return path


def shorter(values):
    return values[:-1]


def assert_refused(path):
    with pytest.raises(ModelFileError, match=r"model\.bnn is damaged: .+\Z"):
        bnnmc.load(path)


@pytest.fixture(scope="module")
def regressor():
    return fit_quietly(tiny(), FRAME, TARGETS, y_err=0.1)


@pytest.mark.parametrize(
    ("where", "change"),
    [
        ("n_features_in_", 3),
        ("feature_names_in_", shorter),
        ("fit_", None),
        ("fit_.plan.model.columns", [None, None]),
        ("fit_.plan.model.columns", [None, ["clay", "clay"]]),
        ("fit_.plan.model.target_names", shorter),
        ("fit_.plan.model.flat", True),
        ("fit_.run.thin", 0),
        ("fit_.run.n_draws", 9),
        ("fit_.run.n_draws", 2**31 - 1),
        ("fit_.plan.model.terms.0.hidden", (4,)),
        ("fit_.plan.model.terms.0.activation", "sine"),
        ("fit_.plan.model.family.distribution.standard", "student"),
        ("fit_.plan.model.family.targets.scale", np.negative),
        ("fit_.plan.model.encoding.scaling.center", shorter),
        ("fit_.plan.model.prior.groups", shorter),
        ("fit_.plan.model.prior.scales", shorter),
        ("fit_.plan.model.family.distribution.is_heteroscedastic", True),
        ("fit_.plan.model.family.kind", "categorical"),
        ("fit_.plan.model.output_weights", "integrated"),
        ("fit_.plan.model.output_weights", "sampled"),
        ("fit_.plan.model.training.rows.X", shorter),
        ("fit_.plan.model.training.rows.X", lambda X: X * np.nan),
        ("fit_.plan.model.training.rows.y", lambda y: y[:, 0]),
        ("fit_.plan.model.training.rows.weights", np.negative),
        ("fit_.plan.model.training.rows.fields.y_err", shorter),
        ("fit_.plan.sampler", "hmc"),
        ("fit_.plan.sampler", bnnmc.Metropolis()),
        ("fit_.run.n_warmup", 11),
        ("fit_.plan.moves.most_steps", -1),
        ("fit_.plan.moves.n_stretches", 10**9),
        ("fit_.plan.model.terms", lambda terms: terms + terms[-1:]),
        (
            "fit_.plan.model.terms",
            lambda t: [*t, {"kind": "exposure", "column": 0, "log_rates": ()}],
        ),
        ("fit_.plan.model.family.distribution.covariance.jeffreys", 0.0),
        ("fit_.run.chains", []),
        ("fit_.run.chains", shorter),
        ("fit_.run.chains.1.done", 19),
        ("fit_.run.chains.1.state", shorter),
        ("fit_.run.chains.1.state", lambda state: state.astype(np.float32)),
        ("fit_.run.chains.1.stream", shorter),
        ("fit_.run.chains.1.stream", np.zeros_like),
        ("fit_.run.chains.1.log_steps", shorter),
        ("fit_.run.chains.1.draws", lambda draws: draws + np.inf),
        ("fit_.run.chains.1.stats", shorter),
    ],
)
def test_inconsistent_content_is_refused(regressor, where, change, tmp_path, monkeypatch):
    assert_refused(edited_file(regressor, where, change, tmp_path / "model.bnn", monkeypatch))


@pytest.mark.parametrize(
    ("where", "change"),
    [
        ("classes_", shorter),
        ("classes_", list),
        ("fit_.plan.model.training.rows.y", lambda y: y + 1),
        ("fit_.plan.model.training.rows.y", lambda y: y / 2),
        ("fit_.plan.model.flat", True),
    ],
)
def test_inconsistent_classes_are_refused(where, change, tmp_path, monkeypatch):
    model = tiny(bnnmc.BNNClassifier).fit(FRAME, LABELS)
    assert_refused(edited_file(model, where, change, tmp_path / "model.bnn", monkeypatch))


def test_an_edit_that_keeps_the_content_consistent_loads(regressor, tmp_path, monkeypatch):
    path = edited_file(regressor, "fit_.run.n_draws", 12, tmp_path / "model.bnn", monkeypatch)
    assert_array_equal(bnnmc.load(path).function_draws(FRAME), regressor.function_draws(FRAME))
