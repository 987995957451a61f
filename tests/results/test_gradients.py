"""Gradients against differences, and predictions that are smooth enough to optimise."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize

import bnnmc
from bnnmc import Outcome
from bnnmc.data.encoding import features
from bnnmc.model.model import PRECISE_ROWS
from bnnmc.results.ensemble import Ensemble
from bnnmc.results.gradients import gradient_draws
from tests._core.models import make_model, tame_states
from tests.estimators.small_fits import IGNORE_FAR_ROWS, IGNORE_SHORT_RUNS, noisy_curve, tiny
from tests.families.test_transformed import predictor

pytestmark = pytest.mark.filterwarnings(IGNORE_SHORT_RUNS, IGNORE_FAR_ROWS)
STEP = 1e-6


def differences(ensemble, cells, steps):
    """(draw, row, column, output)."""
    at = ensemble.function_draws
    return np.stack([(at(cells + s) - at(cells - s)) / (2 * s.sum()) for s in np.diag(steps)], 2)


def assert_matches_differences(ensemble, cells):
    wanted = differences(ensemble, cells, np.full(cells.shape[1], STEP))
    assert np.abs(wanted).max() > 1e-3
    assert_allclose(gradient_draws(ensemble, cells), wanted, rtol=1e-5, atol=1e-7)


def networks(rng, **settings):
    model = make_model(rng, n_inputs=3, **settings)
    return Ensemble.of_draws(model, tame_states(model, rng, 3), 1)


@pytest.mark.parametrize("hidden", [5, (4, 3), (3, 9, 2)])
@pytest.mark.parametrize("activation", ["tanh", "logistic", "relu"])
def test_each_activation_and_depth(activation, hidden, instruction_set):
    rng = np.random.default_rng(0)
    ensemble = networks(rng, n_targets=2, activation=activation, hidden=hidden)
    assert_matches_differences(ensemble, rng.normal(size=(701, 3)))  # several tiles, and a rest


@pytest.mark.parametrize(
    "settings",
    [{"noise": n, "n_targets": 2} for n in ("student", "laplace", "heteroscedastic")]
    + [
        {"n_classes": 2},
        {"n_classes": 4},
        {"outcomes": [Outcome(0, step=1)], "mixture": (2, True)},
    ],
    ids=str,
)
def test_each_family(settings):
    rng = np.random.default_rng(0)
    assert_matches_differences(networks(rng, **settings), rng.normal(size=(5, 3)))


@pytest.mark.parametrize("shape", [None, (1, True), (3, True)])
def test_transformations_and_bounds(shape):
    at, _, rng = predictor(["positive", "open proportions"] + ["zeros"] * bool(shape), shape, 0)
    assert_matches_differences(at()._ensemble, rng.normal(size=(5, 2)))


FEATURES = {
    "value": features.Value(0, -0.5, 1, 0.3),
    "logarithm": features.Logarithm(0, 0.2, 0.4),
    "steps": features.Steps(0, [-1, 0.5], [0.3, 2]),
    "ramps": features.Ramps(0, [-2, -0.5, 0.1, 2]),
    "cycle": features.Cycle(0, "daily", 3),
    "constant": features.Constant(0),
}


@pytest.mark.parametrize(
    "kind", sorted(features.FEATURES.keys() - {"dummies", "embedding", "flag"})
)
def test_each_feature_of_a_number(kind):
    feature, unit = FEATURES[kind], 1e4 if kind == "cycle" else 1
    cells, step = unit * np.linspace(-3, 3.1, 20)[:, None], unit * STEP
    wanted = (feature.inputs(cells + step) - feature.inputs(cells - step)) / (2 * step)
    assert_allclose(feature.slopes(cells) * unit, wanted * unit, atol=1e-7)


@pytest.mark.filterwarnings("ignore::bnnmc.DataWarning")
def test_a_table_of_every_kind_of_column(monkeypatch):
    rng, n = np.random.default_rng(0), 150
    size = rng.normal(size=n)
    X = pd.DataFrame(
        {
            "size": 1000 + 50 * size,
            "gappy": np.where(np.arange(n) % 3, size + rng.normal(0, 0.3, n), np.nan),
            "skewed": np.exp(2 * size + rng.normal(size=n)),
            "when": pd.Timestamp("2024") + pd.to_timedelta(rng.integers(10**6, size=n), "s"),
            "soil": np.where(np.arange(n) % 4, np.where(size > 0, "clay", "sand"), None),
            "site": [f"site {k % 70}" for k in range(n)],
            "id": [f"row {k}" for k in range(n)],
        }
    )
    model = tiny(outcome="real", noise="gaussian", time=None).fit(X, 20 * size + rng.normal(size=n))
    kinds = {feature.kind for feature in model._fitted.model.encoding.features}
    assert kinds >= {"value", "logarithm", "cycle", "dummies", "embedding", "flag"}
    # The random part of a guess is held still, though it would follow the row's other cells.
    monkeypatch.setattr(
        "bnnmc.data.encoding.encoding.made_up", lambda keys, n: np.tile(-1 - n, (len(keys), 1))
    )
    new = X[:6].assign(soil=[None, "peat", "clay", "peat", None, "sand"])
    found, steps = model.gradient_draws(new), np.array([1e-3, 1e-5, 1e-6, 1, 1, 1, 1])
    assert found.shape == (2, 10, 6, 7)
    wanted = differences(model._ensemble(), model._cells(new), steps)[:, :, :4, 0]
    wanted[:, new.gappy.isna(), 1] = np.nan
    assert_allclose(found.reshape(20, 6, 7)[..., :4], wanted, rtol=1e-4, atol=1e-8)
    assert np.isnan(found[..., 4:6]).all()
    assert_array_equal(found[..., 6], 0)


def test_outputs_and_classes_come_last():
    X, y = noisy_curve()
    assert tiny().fit(X, y[:, None]).gradient_draws(X[:3]).shape == (2, 10, 3, 2, 1)
    found = tiny(bnnmc.BNNClassifier).fit(X, y > 0).gradient_draws(X[:3])
    assert found.shape == (2, 10, 3, 2, 2)
    assert_allclose(found.sum(axis=-1), 0, atol=1e-12)


@pytest.fixture(scope="module")
def bowl():
    X = np.random.default_rng(0).uniform(200, 400, (60, 2))
    model = tiny(hidden=6, n_warmup=40, sampler=bnnmc.HMC(n_steps=20), noise="gaussian")
    return model.fit(X, 30 + (((X - [280, 330]) / 30) ** 2).sum(axis=1)), X


def test_an_optimisers_default_differences_find_the_least_prediction(bowl):
    model, X = bowl
    found = minimize(lambda x: model.predict([x])[0], [340, 270], bounds=model.input_range_)
    assert found.fun <= model.predict(X).min()
    assert_allclose(found.x, [280, 330], atol=25)


def test_few_rows_and_many_differ_only_by_rounding(bowl, monkeypatch):
    model, X = bowl
    assert len(X) > PRECISE_ROWS
    assert_allclose(model.predict(X[:3]), model.predict(X)[:3], rtol=1e-6)
    whole = model.gradient_draws(X)
    monkeypatch.setattr("bnnmc.results.gradients.CHUNK_VALUES", 1)
    assert_allclose(model.gradient_draws(X), whole, atol=1e-5)
