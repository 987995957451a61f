"""Models that differ in outcome, or from their plain counterparts, are compared on like terms."""

import numpy as np
import pytest

import bnnmc
from bnnmc import BayesianLinearRegression
from bnnmc.selection.averaging import AveragedPredictive
from tests.selection.small_models import regressor

pytestmark = pytest.mark.filterwarnings("ignore::bnnmc.SamplingWarning")

BRIEF = {"n_chains": 2, "n_warmup": 40, "n_draws": 60}
RNG = np.random.default_rng(0)
X = RNG.uniform(-1, 1, (40, 1))
COUNTS = RNG.poisson(np.exp(X[:, 0])).astype(float)
HALVES = [(np.arange(20), np.arange(20, 40))]


def compare_in_steps_of(step):
    counts = regressor(outcome=bnnmc.Outcome(lower=0, step=step), **BRIEF)
    models = {"line": BayesianLinearRegression(), "counts": counts}
    return bnnmc.compare(models, X, step * COUNTS, cv=HALVES, effort=0.001)


@pytest.fixture(scope="module")
def result():
    return compare_in_steps_of(1)


def test_a_density_is_scored_by_what_rounds_to_the_value(result):
    line, y = BayesianLinearRegression().fit(X[:20], COUNTS[:20]).predictive(X[20:]), COUNTS[20:]
    masses = line.cdf(y + 0.5) - np.where(y > 0, line.cdf(y - 0.5), 0)
    assert result.held_out["line"] == pytest.approx(np.log(masses).sum())
    counts = regressor(outcome="count", **BRIEF).fit(X, COUNTS, np.arange(40) < 20)
    assert result.held_out["counts"] == pytest.approx(
        counts.predictive(X[20:]).logpdf(y).sum(), rel=1e-4
    )
    assert "what rounds to the observed value" in str(result)


def test_the_targets_units_do_not_pick_the_winner(result):
    assert compare_in_steps_of(1 / 1024).held_out == pytest.approx(result.held_out, abs=1)


def test_an_average_with_steps_is_one_distribution(result):
    line, counts = (model.predictive(X) for model in result.models.values())
    both = AveragedPredictive([line, counts], np.array([0.3, 0.7]))
    np.testing.assert_allclose(np.exp(both.logpdf(2)), 0.7 * np.exp(counts.logpdf(2)))
    np.testing.assert_allclose(np.exp(both.logpdf(2.5)), 0.3 * np.exp(line.logpdf(2.5)))
    alike = AveragedPredictive(
        [counts, result.models["counts"].predictive(-X)], np.array([0.5, 0.5])
    )
    for level in 0.05, 0.5, 0.9:
        found = alike.quantile(level)
        assert not (found % 1).any()
        assert (alike.cdf(found - 1) < level).all()
        assert (level <= alike.cdf(found)).all()


def test_the_evidence_of_a_plain_counterpart_does_not_decide():
    y = np.random.default_rng(1).normal(X[:20, 0], 0.5)
    plain = {"inputs": "standard", "noise": "gaussian"}
    models = {"auto": regressor(**BRIEF), "same": regressor(**plain, **BRIEF)}
    found = bnnmc.compare(models, X[:20], y, effort=0.02, n_folds=2)
    assert found.evidence["auto"].log_evidence == found.evidence["same"].log_evidence
    assert "plain counterpart" in found.evidence["auto"].reason
    assert found.evidence["same"].reliable
    assert found.criterion == "held_out"
    assert "Evidence for 'auto': it is that of the plain counterpart" in str(found)


def test_censored_values_reach_every_fit_and_score():
    y = np.random.default_rng(1).normal(X[:, 0], 0.5)
    y, censored, model = np.minimum(y, 0.3), y > 0.3, regressor(outcome="real", **BRIEF)
    found = bnnmc.compare({"net": model}, X, y, censored=censored, cv=HALVES, effort=0.001)
    predictive = model.fit(X, y, np.arange(40) < 20, censored=censored).predictive(X[20:])
    assert found.held_out["net"] == pytest.approx(predictive.logpdf(y[20:], censored[20:]).sum())
    assert np.isfinite(found.evidence["net"].log_evidence)
    with pytest.raises(ValueError, match="BayesianLinearRegression takes no censored"):
        bnnmc.compare({"line": BayesianLinearRegression()}, X, y, censored=censored)


def test_small_default_networks_are_compared_as_plain_models_by_their_evidence():
    models = {n: bnnmc.BNNRegressor(n, n_jobs=1, progress=False, random_state=0) for n in (1, 2)}
    x = np.linspace(-3, 3, 40)
    y = np.sin(x) + np.random.default_rng(0).normal(0, 0.2, 40)
    found = bnnmc.compare(models, x[:, None], y, effort=0.15)
    assert (found.criterion, found.best) == ("evidence", 2)
    assert found.models[2].inputs == "standard"
