import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import bnnmc
from tests.estimators.small_fits import IGNORE_SHORT_RUNS, tiny

pytestmark = pytest.mark.filterwarnings(IGNORE_SHORT_RUNS)
SETTINGS = {"hidden": 3, "n_chains": 2, "random_state": 0}


def batches(n, seed, size=None):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"x": rng.normal(size=n), "n": rng.integers(1, 40, n)})
    chances = expit(1 + X.x).to_numpy()
    own = rng.beta(size * chances, size * (1 - chances)) if size else chances
    return X, rng.binomial(X.n, own), chances


@pytest.mark.parametrize("size", [None, 5])
def test_successes_are_predicted_almost_as_the_truth_would(size):
    model = bnnmc.BNNRegressor(trials="n", **SETTINGS).fit(*batches(400, 0, size)[:2])
    X, y, p = batches(600, 1, size)
    truth = stats.betabinom(X.n, size * p, size * (1 - p)) if size else stats.binom(X.n, p)
    found = model.predictive(X)
    assert found.logpdf(y).mean() > truth.logpmf(y).mean() - 0.03
    assert found.std == pytest.approx(truth.std(), rel=0.35)
    assert not found.probability(above=X.n).any()
    assert np.isneginf(found.logpdf(X.n + 1)).all()
    assert (found.sample(20, 0) <= X.n.to_numpy()).all()
    assert model.predictive(X[:1].assign(n=6)).cdf(np.arange(-1, 7)[:, None])[[0, -1], 0] == (
        pytest.approx([0, 1])
    )


def test_bad_successes_and_trials_are_named():
    X, y, _ = batches(30, 0)
    with pytest.raises(ValueError, match=r"row 4.*more successes than 'n'"):
        tiny(trials="n").fit(X, np.where(X.index == 4, 99, y))
    with pytest.raises(ValueError, match="For a share, multiply"):
        tiny(trials="n").fit(X, y / X.n)
    with pytest.raises(ValueError, match=r"row 0.*trials must be known"):
        tiny(trials="n").fit(X, y).predict(X.assign(n=2.5))


def test_only_shares_that_are_weighted_by_their_trials_are_refused():
    X, y, chances = batches(30, 0)
    with pytest.raises(ValueError, match="trials="):
        tiny().fit(X[["x"]], y / X.n, sample_weight=X.n)
    with pytest.warns(bnnmc.DataWarning, match="taken as 30 observations"):
        tiny().fit(X[["x"]], chances, sample_weight=X.n)


def test_ordered_classes_have_cumulative_log_odds_and_sorted_labels():
    rng, names, cuts = np.random.default_rng(0), ["none", "mild", "unseen", "bad"], [-1, 1, 1]
    x = rng.normal(size=(500, 1))
    codes = np.digitize(2 * x[:, 0] + rng.logistic(size=500), cuts)
    model = bnnmc.BNNClassifier(**SETTINGS).fit(x, pd.Categorical.from_codes(codes, names, True))
    assert model.classes_.tolist() == ["bad", "mild", "none"]
    grid = np.linspace(-1.5, 1.5, 7)[:, None]
    wanted = np.diff(expit(np.array([-np.inf, -1, 1, np.inf]) - 2 * grid))[:, ::-1]
    assert model.predict_proba(grid) == pytest.approx(wanted, abs=0.08)
    assert model.posterior_.draws["cutpoints"].shape[-1] == 2
    model.update(x[:3] + 0.01, ["unseen"] * 3)
    assert model._fit.model.family.ranks == (3, 1, 0, 2)


def test_the_bins_of_pandas_cut_are_ordered_classes():
    x = np.linspace(-2, 14, 40)[:, None]
    model = tiny(bnnmc.BNNClassifier).fit(x, y := pd.cut(x[:, 0], [-5, 2, 10, 20]))
    assert model.classes_.tolist() == ["(-5, 2]", "(10, 20]", "(2, 10]"]
    assert model._fit.model.family.ranks == (0, 2, 1)
    assert model.score(x, y) > 0.5
