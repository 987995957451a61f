"""`bnnmc.verdict` from end to end. benchmarks/verdict.py measures its error rates."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import KFold, TimeSeriesSplit

import bnnmc
from tests.selection.small_models import classifier, regressor

pytestmark = pytest.mark.filterwarnings("ignore::bnnmc.SamplingWarning")

BRIEF = {"n_chains": 2, "n_warmup": 60, "n_draws": 60}
RNG = np.random.default_rng(0)
X = RNG.uniform(-2, 2, (600, 1))
NOISE = RNG.normal(0, 0.3, 600)
Y = X[:, 0] + NOISE
FIT, TEST = slice(200), slice(200, None)


@pytest.fixture(scope="module")
def model():
    return regressor(2, **BRIEF).fit(X[FIT], Y[FIT])


def test_a_sound_fit_is_trusted_on_new_rows_and_on_its_own(model):
    for found in bnnmc.verdict(model, X[TEST], Y[TEST]), bnnmc.verdict(model, cv=2):
        assert found.trusted, found
        assert found.skill["y"] > 0.5
    lower, upper = model.predictive(X[TEST]).interval(0.8)
    held = np.mean((lower < Y[TEST]) & (Y[TEST] < upper))
    assert bnnmc.verdict(model, X[TEST], Y[TEST]).coverage["y"][0.8] == pytest.approx(held)


def test_noisier_rows_get_advice_unless_their_errors_are_stated(model):
    y = Y[TEST] + np.random.default_rng(1).normal(0, 0.6, 400)
    (problem,) = bnnmc.verdict(model, X[TEST], y).problems
    assert problem.startswith("The intervals for 'y' are too narrow")
    assert "look for" in problem.lower()
    assert bnnmc.verdict(model, X[TEST], y, y_err=0.6).trusted


def test_shifted_rows_are_not_blamed_on_the_width_alone(model):
    assert "They lie too low" in bnnmc.verdict(model, X[TEST], Y[TEST] + 1).problems[0]


def test_skewed_noise_is_doubted_at_the_level_that_shows_it():
    y = 10 * X[:, 0] + np.random.default_rng(0).lognormal(0, 2, 600)
    fitted = regressor(2, prior="gaussian", **BRIEF).fit(X[:300], y[:300])
    assert "are too wide: 50% intervals hold" in " ".join(bnnmc.verdict(fitted, cv=2).problems)


def test_each_output_is_judged_on_the_rows_that_have_it():
    y = pd.DataFrame({"told": np.where(np.arange(600) % 3, Y, np.nan), "untold": NOISE[::-1]})
    y.iloc[:6] = np.nan
    frame = pd.DataFrame({"x": X[:, 0], "kind": np.where(np.arange(600) % 2, "a", "b")})
    found = bnnmc.verdict(regressor(2, **BRIEF).fit(frame[FIT], y[FIT]), cv=TimeSeriesSplit(2))
    assert found.skill["told"] > 0.4
    assert [problem[:28] for problem in found.problems] == ["The inputs predict 'untold' "]
    assert "6 of the 200 rows were left out" in str(found)
    assert "No fold tests 62 of the 194 rows" in str(found)


def test_a_rare_class_is_judged_by_its_probabilities_and_not_by_accuracy():
    rare = np.arange(600) % 20 == 0
    x = np.where(rare, NOISE + 1.6, np.random.default_rng(1).normal(size=600))[:, None]
    fitted = classifier(2, **BRIEF).fit(x[:300], np.where(rare, "fault", "sound")[:300])
    assert bnnmc.verdict(fitted, cv=2).trusted
    swapped = bnnmc.verdict(fitted, x[300:], np.where(rare, "sound", "fault")[300:])
    assert swapped.problems[0].startswith("The model's probabilities")
    assert "hardly better" in swapped.problems[1]


def test_counts_and_zeros_are_not_taken_for_miscalibration():
    rng = np.random.default_rng(0)
    for y in rng.poisson(np.exp(X[:, 0] - 1)), np.clip(Y, 0, 1):
        fitted = regressor(2, **BRIEF).fit(X[FIT], y[FIT])
        found = bnnmc.verdict(fitted, X[TEST], y[TEST])
        assert fitted.outcome_._has_point_masses
        assert found.trusted, found
        assert found.coverage["y"][0.5] == pytest.approx(0.5, abs=0.06)
        curve = bnnmc.plot.calibration(fitted, X[TEST], y[TEST], ax=Figure().subplots()).lines[0]
        assert curve.get_ydata()[25] == pytest.approx(found.coverage["y"][0.5])


def test_a_censored_value_is_judged_as_a_bound():
    ends = np.random.default_rng(1).normal(0.5, 1, 600)
    y, censored = np.minimum(Y, ends), ends < Y
    fitted = regressor(2, noise="gaussian", **BRIEF).fit(X[FIT], y[FIT], censored=censored[FIT])
    assert bnnmc.verdict(fitted, cv=2).trusted
    assert bnnmc.verdict(fitted, X[TEST], y[TEST], censored=censored[TEST]).trusted
    assert "lie too high" in bnnmc.verdict(fitted, X[TEST], y[TEST]).problems[0]


def test_poor_sampling_and_too_few_rows_are_problems():
    found = bnnmc.verdict(regressor(2, n_draws=5).fit(X[FIT], Y[FIT]), X[-10:], Y[-10:])
    assert "20 draws are too few" in found.problems[0]
    assert any("10 rows are too few" in problem for problem in found.problems)


@pytest.mark.parametrize(("rows", "n_seen"), [(FIT, 200), (slice(150, 400), 50)])
def test_training_rows_given_as_new_ones_earn_no_trust(model, rows, n_seen):
    (problem,) = bnnmc.verdict(model, X[rows], Y[rows]).problems
    assert problem.startswith(f"{n_seen} of the {len(Y[rows])} rows are also in the training data")


def test_subjects_are_held_out_whole_unless_the_folds_are_stated():
    rng, hens = np.random.default_rng(0), np.arange(120) % 20
    frame = pd.DataFrame({"x": X[:120, 0], "hen": [f"h{k}" for k in hens]})
    y = 3 * rng.normal(size=20)[hens] + NOISE[:120]
    fitted = regressor(2, noise="gaussian", **BRIEF).fit(frame, y)
    found = bnnmc.verdict(fitted, cv=2)
    assert not found.trusted
    assert found.skill == bnnmc.verdict(fitted, cv=2, groups=hens).skill
    assert "20 groups by 'hen'" in str(found)
    assert "h1" not in str(found)
    assert bnnmc.verdict(fitted, cv=KFold(2, shuffle=True, random_state=0)).skill["y"] > 0.3


def test_a_target_that_never_varies_shows_no_skill(model):
    assert "does not vary" in bnnmc.verdict(model, X[TEST], np.zeros(400)).problems[-1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"X": X}, "both X and y"),
        ({"X": X, "y": Y[1:]}, "600 rows but y has 599"),
        ({"X": X, "y": np.c_[Y, Y]}, "y has shape"),
        ({"X": X, "y": Y * np.nan}, "no row has"),
        ({"X": X, "y": Y, "cv": 3}, "leave out X and y"),
        ({"y_err": 1}, "is for X and y"),
        ({"groups": np.arange(600)}, "200 rows but groups has 600"),
    ],
)
def test_bad_input_is_named(model, options, message):
    with pytest.raises(ValueError, match=message):
        bnnmc.verdict(model, **options)


def test_it_needs_a_fitted_network():
    with pytest.raises(NotFittedError):
        bnnmc.verdict(regressor())
    with pytest.raises(TypeError, match="fitted BNNRegressor"):
        bnnmc.verdict(bnnmc.BayesianLinearRegression())
