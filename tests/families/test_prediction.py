"""The predictive of a few weighted networks, against SciPy, quadrature and large samples."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from bnnmc import Outcome, StudentNoise
from bnnmc.families.curve import Curve
from bnnmc.families.transformation import Transformation
from bnnmc.results.ensemble import Ensemble
from bnnmc.results.network_predictive import NetworkPredictive
from tests._core import reference
from tests._core.models import independent, make_model, tame_states

KNEE, N_SAMPLES = 6.0, 20_000
WEIGHTS = np.array([0.5, 0.3, 0.2])
LEVELS = np.array([0.002, 0.1, 0.45, 0.8, 0.998])
NOISES = {"student": "student", "student, 2.5": StudentNoise(2.5), "laplace": "laplace"}
LOGARITHM = Curve(np.array([0, KNEE]), np.array([0, KNEE]), np.log(KNEE))


def exponential(z):
    """Straight beyond the knee."""
    beyond = z - np.log(KNEE)
    return KNEE * np.where(beyond < 0, np.exp(np.minimum(beyond, 0)), 1 + beyond)


def logarithm(y):
    with np.errstate(divide="ignore"):
        return np.log(np.clip(y, 0, KNEE)) + np.maximum(y / KNEE - 1, 0)


# A transformation; what it should do; and its inverse, but for steps and bounds.
SHOWN = {
    "logarithm": (Transformation(Outcome(0, inclusive=False), LOGARITHM), exponential, logarithm),
    "bounds": (
        Transformation(Outcome(0, 3), Curve.straight(1.0, 2.0)),
        lambda z: np.clip(1 + 2 * z, 0, 3),
        lambda y: (y - 1) / 2,
    ),
    "ratings": (
        Transformation(Outcome(1, 5, 0.5), Curve.straight(3.0, 1.5)),
        lambda z: np.clip(np.round(6 + 3 * z) / 2, 1, 5),
        lambda y: (y - 3) / 1.5,
    ),
    "counts": (
        Transformation(Outcome(0, step=1), LOGARITHM),
        lambda z: np.round(exponential(z)),
        logarithm,
    ),
}


class Case:
    """Independent targets at one row."""

    def __init__(self, noise, *names):
        rng = np.random.default_rng(3)
        model = make_model(rng, 1, n_targets=len(names), noise=NOISES[noise])
        family = replace(
            model.family,
            distribution=independent(model.family.distribution),
            transformations=[SHOWN[name][0] for name in names],
        )
        model, self.names = replace(model, family=family), names
        states = tame_states(model, rng, len(WEIGHTS))
        self.ensemble, self.standard = (
            Ensemble(model, states, WEIGHTS),
            reference.standard_noise(model),
        )
        self.means, self.scales = (
            a[:, 0] for a in reference.means_and_scales(model, states, model.rows)
        )

    def predictive(self, n=1):
        return NetworkPredictive.at(self.ensemble, self.ensemble.model.rows.X.repeat(n, 0), True)

    def standardized(self, y, k):
        """(value, draw)."""
        return (SHOWN[self.names[k]][2](y)[:, None] - self.means[:, k]) / self.scales[:, k]

    def cdfs(self, y, k=0, strictly=False):
        """(value, draw), at values that can occur."""
        outcome = SHOWN[self.names[k]][0].outcome
        edges = y + (outcome.step or 0) * (-0.5 if strictly else 0.5)
        is_end = y[:, None] == (outcome.lower if strictly else outcome.upper)
        return np.where(is_end, not strictly, self.standard.cdf(self.standardized(edges, k)))

    def moments(self, k=0):
        """Each draw's mean and variance, by quadrature far into the tails."""
        edges = np.sinh(np.sinh(np.linspace(-4.2, 4.2, 40_001)))
        masses = abs(np.diff(self.standard.sf(abs(edges))))
        latent = self.means[:, [k]] + self.scales[:, [k]] * (edges[1:] + edges[:-1]) / 2
        values = SHOWN[self.names[k]][1](latent)
        means = values @ masses
        return means, (values - means[:, None]) ** 2 @ masses


@pytest.mark.parametrize("name", SHOWN)
@pytest.mark.parametrize("noise", NOISES)
def test_moments(noise, name):
    case = Case(noise, name)
    (means, variances), predictive = case.moments(), case.predictive()
    sd = np.sqrt(WEIGHTS @ (variances + (means - WEIGHTS @ means) ** 2))
    assert predictive.mean == pytest.approx(WEIGHTS @ means, abs=1e-3 * sd)
    assert predictive.std == pytest.approx(sd, rel=2e-3)


@pytest.mark.parametrize("name", SHOWN)
@pytest.mark.parametrize("noise", NOISES)
def test_quantiles_chances_densities_and_samples(noise, name):
    case = Case(noise, name)
    y, many = case.predictive().quantile(LEVELS).reshape(-1), case.predictive(len(LEVELS))
    below, through = (case.cdfs(y, strictly=each) @ WEIGHTS for each in (True, False))
    assert np.all((below - 1e-9 < LEVELS) & (through + 1e-9 > LEVELS))
    column = y[:, None]
    assert_allclose(many.cdf(column)[:, 0], through, rtol=1e-9)
    found = many.probability(column[[0] * len(y)], column)
    assert_allclose(found.ravel(), through - through[0], atol=1e-9)

    gap = 1e-6 * y
    with np.errstate(invalid="ignore"):
        slopes = (case.cdfs(y + gap) - case.cdfs(y - gap)) @ WEIGHTS / (2 * gap)
    densities = np.where(through > below, through - below, slopes)
    for side, expected in {-1: below, 0: densities, 1: 1 - through}.items():
        found = many.logpdf(column, censored=np.full(column.shape, side))
        assert_allclose(np.exp(found), expected, rtol=1e-6, atol=1e-12)
    # Beside a censored row, the others do not go through the compiled likelihood.
    mixed = many.logpdf(column, censored=np.eye(len(y), 1))
    assert_allclose(np.exp(mixed[1:]), densities[1:], rtol=1e-6)

    counts = (case.predictive().sample(N_SAMPLES, 0).reshape(-1, 1) <= y).sum(axis=0)
    chance = stats.binom(N_SAMPLES, through.clip(0, 1))
    assert min(chance.cdf(counts).min(), chance.sf(counts - 1).min()) > 1e-7


@pytest.mark.parametrize("noise", ["student", "laplace"])
def test_independent_targets_share_only_their_network(noise):
    case = Case(noise, "logarithm", "ratings")
    predictive, (means, variances) = (
        case.predictive(),
        np.stack([case.moments(0), case.moments(1)], 1),
    )
    cov = np.cov(means, aweights=WEIGHTS, bias=True) + np.diag(variances @ WEIGHTS)
    assert_allclose(predictive.cov[0], cov, rtol=4e-3)

    y = np.array([[0.5, 2.5]])
    first, second = (case.cdfs(y[:, k], k)[0] for k in (0, 1))
    rating = second - case.cdfs(y[:, 1], 1, strictly=True)[0]
    assert predictive.probability(below=y) == pytest.approx(WEIGHTS @ (first * second))
    found = predictive.logpdf(y, censored=[[1, 0]])
    assert np.exp(found) == pytest.approx(WEIGHTS @ ((1 - first) * rating))

    # One factor for both targets' noise would make them extreme together.
    drawn = predictive.sample(N_SAMPLES, 0)[:, 0]
    both = WEIGHTS @ (case.cdfs(np.array([0.2]))[0] * case.cdfs(np.array([1.0]), 1)[0])
    count = (drawn <= [0.2, 1]).all(axis=1).sum()
    assert stats.binomtest(count, N_SAMPLES, both).pvalue > 1e-6


@pytest.mark.parametrize("noise", ["heteroscedastic", StudentNoise(6)], ids=str)
def test_correlated_noise_with_measurement_errors(noise):
    rng, errors = np.random.default_rng(0), np.array([[0.2, 0.9], [0.6, 0]])
    model = make_model(rng, 2, n_targets=2, noise=noise)
    states, df = tame_states(model, rng, len(WEIGHTS)), model.family.distribution.standard.df
    states[:, -2] += 1.5  # a strong correlation
    predictive = NetworkPredictive.at(
        Ensemble(model, states, WEIGHTS), model.rows.X, True, y_err=errors
    )
    rows = replace(model.rows, fields={"errors": errors})
    means, matrices = reference.means_and_scale_matrices(model, states, rows)
    plain = reference.means_and_scale_matrices(model, states, model.rows)[1]
    y, drawn = predictive.mean + np.array([0.3, -0.4]), predictive.sample(N_SAMPLES, 0)
    for row in range(2):
        within = np.tensordot(WEIGHTS, plain[:, row], 1) * (df / (df - 2) if df else 1)
        between = np.cov(means[:, row].T, aweights=WEIGHTS, bias=True)
        assert_allclose(predictive.cov[row], between + within + np.diag(errors[row] ** 2))
        each = [
            stats.multivariate_t(*own, df or 1e8, seed=0)
            for own in zip(means[:, row], matrices[:, row], strict=True)
        ]
        density = special.logsumexp([own.logpdf(y[row]) for own in each], b=WEIGHTS)
        assert predictive.logpdf(y)[row] == pytest.approx(density, abs=1e-5)
        chance = WEIGHTS @ [own.cdf(y[row], maxpts=5000) for own in each]
        assert predictive.probability(below=y)[row] == pytest.approx(chance, abs=1e-3)
        count = (drawn[:, row] <= y[row]).all(axis=1).sum()
        assert stats.binomtest(count, N_SAMPLES, chance).pvalue > 1e-6
        scales = np.sqrt(np.einsum("dii->di", matrices[:, row]))
        marginals = WEIGHTS @ stats.t.cdf(y[row], df or np.inf, means[:, row], scales)
        assert_allclose(predictive.cdf(y)[row], marginals, rtol=1e-9)

    # Under one network the sample is elliptical, which needs one factor for both targets' noise.
    alone = NetworkPredictive.at(Ensemble.of_draws(model, states[:1]), rows.X, True, y_err=errors)
    gaps = (alone.sample(N_SAMPLES, 0) - means[0])[..., None]
    squares = (gaps * np.linalg.solve(matrices[0], gaps)).sum(axis=(2, 3))
    assert stats.kstest(squares.ravel() / 2, stats.f(2, df or 1e8).cdf).pvalue > 1e-6
