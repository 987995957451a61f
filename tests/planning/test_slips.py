"""A mistyped target is drawn in and named, and a real heavy tail is left whole."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bnnmc
from bnnmc.data.dataset import Dataset
from bnnmc.planning.defaults import DEFAULTS
from bnnmc.planning.slips import slip_fences
from tests._core.strategies import SEEDS
from tests.estimators.small_fits import IGNORE_SHORT_RUNS, curve, noisy_curve, planner, rms, short

pytestmark = pytest.mark.filterwarnings(IGNORE_SHORT_RUNS)
BRIEF = {"n_warmup": 60, "n_draws": 30, "sampler": "hmc"}
SOUND = {
    "Pareto": lambda rng, n: rng.pareto(1.5, n),
    "log-normal": lambda rng, n: rng.lognormal(0, 2, n),
    "Cauchy": lambda rng, n: rng.standard_cauchy(n),
    "rare claims": lambda rng, n: (rng.random(n) < 0.05) * rng.lognormal(0, 1.5, n),
    "rare counts": lambda rng, n: rng.negative_binomial(0.1, 0.2, n),
    "a regime": lambda rng, n: rng.normal(size=n) + 1000 * (np.arange(n) % 7 == 0),
}


def fences(y, X=None, is_category=False):
    X = np.random.default_rng(1).normal(size=(len(y), 2)) if X is None else X
    rows = Dataset(X, 1.0 * y[:, None], np.ones(len(y)))
    return slip_fences(rows, np.full(X.shape[1], is_category), DEFAULTS.weights.slip_odds)


@pytest.mark.parametrize("n_rows", [10, 300])
@pytest.mark.parametrize("name", SOUND)
def test_a_real_tail_is_seldom_taken_for_slips(name, n_rows):
    n_rows = max(n_rows, 30 * (name == "a regime"))
    found = [fences(SOUND[name](np.random.default_rng(seed), n_rows)) for seed in range(150)]
    assert sum(each is not None for each in found) <= 3


@given(seed=SEEDS, n_slips=st.integers(1, 3), unit=st.sampled_from([-1e-9, 1, 1e200]))
def test_slips_are_fenced_at_the_last_sound_value(seed, n_slips, unit):
    y = (rng := np.random.default_rng(seed)).uniform(1, 6, 120)
    y[:n_slips] *= 10.0 ** rng.integers(3, 6, n_slips)
    edge = unit * y[n_slips:].max()
    assert fences(unit * y)[:, 0].tolist() == ([-np.inf, edge] if unit > 0 else [edge, np.inf])


def test_a_row_whose_inputs_are_as_extreme_is_no_slip():
    X = np.random.default_rng(0).uniform(1, 2, (50, 1))
    X[7] = 900
    assert fences(3 * X[:, 0], X) is None
    assert fences(3 * X[:, 0]) is not None


def test_the_rows_of_one_rare_level_are_no_slips_whatever_its_code():
    y = np.r_[900, 1000, 1100, np.random.default_rng(0).uniform(1, 2, 97)]
    levels = np.r_[2, 2, 2, np.resize([0, 1, 3, 4.0], 97)][:, None]
    assert fences(y, levels, is_category=True) is None
    assert fences(y, levels[::-1], is_category=True) is not None
    assert fences(y, np.arange(100.0)[:, None], is_category=True) is not None  # as ids are


@pytest.mark.filterwarnings("ignore::bnnmc.DataWarning")
def test_slips_that_are_drawn_in_make_no_cap():
    X, _ = noisy_curve(120)
    y = np.r_[4e3, 5e3, 6e3, 3.2, 3.2, np.random.default_rng(0).uniform(0.5, 3.1, 115).round(2)]
    model = planner(bnnmc.BNNRegressor(2), X, y).plan().model
    assert model.distinct.y.max() == 3.2
    assert model.family.outcomes[0].upper is None


def test_a_slip_is_named_spoils_nothing_and_stays_in_the_file(tmp_path):
    X, y = noisy_curve(100, sd=0.2)
    y[4] = 2311
    with pytest.warns(bnnmc.DataWarning, match="2311 in row 4"):
        short(**BRIEF).fit(X[:80], y[:80]).save(tmp_path / "model.bnn")
    model = bnnmc.load(tmp_path / "model.bnn").resume(2)
    assert model._fit.model.given.y[4] == 2311
    assert rms(model.predict(X) - curve(X)) < 0.25
    with pytest.warns(bnnmc.DataWarning, match="2311 in row 4"):
        model.update(X[80:], y[80:])
    assert rms(model.predict(X) - curve(X)) < 0.25


@pytest.mark.filterwarnings("ignore::bnnmc.DataWarning")
def test_a_slip_outside_the_outcome_does_not_stop_the_folds():
    X, y = noisy_curve(60)
    y = np.r_[-2311, np.exp(y[1:] / 3)]
    model = short(**BRIEF).fit(X, y)
    assert model.outcome_.lower == 0
    assert bnnmc.verdict(model, cv=2).headline


def test_a_stated_noise_keeps_every_value():
    X, y = noisy_curve(100)
    y[4] = 2311
    assert planner(bnnmc.BNNRegressor(noise="mixture"), X, y).draft.distinct.y.max() == 2311
