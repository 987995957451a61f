"""A predictive's cdf, quantiles, density, moments and samples describe one distribution."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

from bnnmc import Outcome
from bnnmc.data.observed import Observed
from bnnmc.families.tails import Tails
from bnnmc.planning.curves import Shape
from bnnmc.planning.defaults import DEFAULTS
from bnnmc.planning.pilot import with_family
from bnnmc.planning.transformations import TransformationChoice
from bnnmc.planning.values import Values
from bnnmc.results.ensemble import Ensemble
from bnnmc.results.network_predictive import NetworkPredictive
from tests._core.models import make_model, normal_mixture, tame_states
from tests._core.strategies import SEEDS, examples

OUTCOMES = {
    "real": (Outcome(), lambda z: z),
    "positive": (Outcome(0, inclusive=False), np.exp),
    "zeros": (Outcome(0), np.expm1),
    "an unreached bound": (Outcome(0), np.exp),
    "below a ceiling": (Outcome(upper=5), lambda z: 6 - np.exp(z)),
    "proportions": (Outcome(0, 1), lambda z: 0.5 + z / 2),
    "open proportions": (Outcome(0, 1, inclusive=False), lambda z: 1 / (1 + np.exp(-2 * z))),
    "counts": (Outcome(0, step=1), lambda z: np.exp(z + 1)),
    "large counts": (Outcome(0, step=1), lambda z: np.exp(z / 2 + 4)),
    "half stars": (Outcome(1, 5, 0.5), lambda z: 3 + z),
    "dilutions": (Outcome(step=10, ratio=2), lambda z: 10 * np.exp(z)),
}
LEVELS = np.array([0.001, 0.05, 0.3, 0.5, 0.8, 0.99])
N_SAMPLES = 6000


def any_transformation(name, rng):
    outcome, shown = OUTCOMES[name]
    y = outcome._nearest(shown(rng.normal(size=50)))
    values = Values(Observed.exactly(y), np.ones(50), np.zeros(50), np.full(50, -np.inf))
    choice = TransformationChoice(values, outcome, outcome, True, True, True, DEFAULTS)
    powers = rng.choice([0, 0.35, 1], 2) * np.isfinite(outcome._bounds)
    return choice.transformation(Shape(tuple(powers), rng.choice([0, 0.3])))


def predictor(names, shape, seed, noise=0.5):
    """A few random networks: gives the predictive of one row, repeated `n` times."""
    rng = np.random.default_rng(seed)
    shown, n = [any_transformation(name, rng) for name in names], len(names)
    model = make_model(rng, n_targets=n)
    family = replace(model.family, transformations=shown)
    if shape is not None:
        family = replace(
            family, distribution=normal_mixture(*shape, np.full(n, noise), np.full(n, 20.0))
        )
    least = DEFAULTS.noise.least_tail * (family.n_outputs > n)
    tails = Tails(least, DEFAULTS.noise.largest_tail, rng.choice([1, np.inf]))
    model = with_family(model, replace(family, tails=tails), DEFAULTS)
    states = tame_states(model, rng, 5)
    states[:, model.noise_start] += np.log(2 * noise)
    if shape is None and len(names) > 1:
        states[:, -2] += 1
    ensemble, row = Ensemble(model, states, rng.dirichlet(np.full(5, 3))), rng.normal(size=(1, 2))

    def predictive(n=1, error=None, noise=True):
        errors = None if error is None else np.full((n, len(names)), error)
        return NetworkPredictive.at(ensemble, np.repeat(row, n, axis=0), noise, y_err=errors)

    return predictive, shown, rng


def assert_samples_agree(predictive, rng):
    drawn = predictive.sample(N_SAMPLES, rng)[:, 0]
    for quantile in predictive.quantile(LEVELS):
        below = (drawn <= quantile[0]).sum(axis=0)
        chance = stats.binom(N_SAMPLES, predictive.cdf(quantile)[0])
        assert min(chance.cdf(below).min(), chance.sf(below - 1).min()) > 1e-7
    assert np.all(
        abs(drawn.mean(axis=0) - predictive.mean[0]) <= 6 * predictive.std[0] / N_SAMPLES**0.5
    )
    return drawn


@pytest.mark.parametrize("name", OUTCOMES)
@settings(max_examples=3)
@given(
    shape=st.sampled_from([(1, False), (1, True), (2, False), (3, True)]),
    noise=st.sampled_from([0.05, 0.5]),
    seed=SEEDS,
)
def test_one_distribution(name, shape, noise, seed):
    at, (transformation,), rng = predictor([name], shape, seed, noise)
    outcome, one = transformation.outcome, at()
    assert outcome._holds(assert_samples_agree(one, rng)).all()
    assert one.mean == pytest.approx(at(noise=False).mean, rel=1e-9)

    # A quantile is the least value whose cdf reaches the level.
    quantiles, many = one.quantile(LEVELS)[:, 0], at(len(LEVELS))
    gap = outcome.step or 1e-6 * abs(quantiles) + 1e-300
    gap = 0.4 * quantiles if outcome.ratio else gap
    assert outcome._holds(quantiles).all()
    assert np.all(many.cdf(quantiles + gap / 4)[:, 0] > LEVELS - 1e-6)
    assert np.all(many.cdf(quantiles - gap)[:, 0] < LEVELS + 1e-6)

    # The density is the cdf's slope, or its jump.
    rise = (many.cdf(quantiles + gap / 2) - many.cdf(quantiles - gap / 2))[:, 0]
    is_atom = np.less(*outcome._ranges(Observed.exactly(quantiles[:, 0])))
    density = np.exp(many.logpdf(quantiles))
    found = density * np.where(is_atom, 1, np.broadcast_to(gap, quantiles.shape)[:, 0])
    is_clear = is_atom | (np.abs(quantiles - outcome._bounds).min(axis=1) > 1e-3)
    np.testing.assert_allclose(found[is_clear], rise[is_clear], rtol=1e-3, atol=1e-12)

    # Below, at and above a value are all that can happen.
    sides = (np.full(quantiles.shape, side) for side in (-1, 1))
    below, above = (np.exp(many.logpdf(quantiles, censored=side)) for side in sides)
    # All that lies within rounding of an excluded bound falls on one float.
    is_own = quantiles[:, 0] != np.nextafter(outcome._bounds[1], 0)
    np.testing.assert_allclose(above[is_own], 1 - many.cdf(quantiles)[is_own, 0], atol=1e-7)
    np.testing.assert_allclose(below + density * is_atom + above, 1, atol=1e-7)


@pytest.mark.parametrize("name", OUTCOMES)
@examples(2, seed=SEEDS, mean=st.floats(-4, 4), sd=st.floats(0.1, 3))
def test_moments_in_closed_form(instruction_set, name, seed, mean, sd):
    transformation = any_transformation(name, np.random.default_rng(seed))
    z = np.linspace(-10, 10, 100_001)
    values, density = transformation.values(mean + sd * z), stats.norm.pdf(z)
    expected = integrate.trapezoid(values * density, z)
    variance = integrate.trapezoid((values - expected) ** 2 * density, z)
    found = transformation.moments(np.full(11, mean), np.array([sd]), 2.0, True)
    # Distant steps count as a slope, and the grid is coarse for those that are counted.
    slack = 0.01 * (transformation.outcome.step or 0)
    np.testing.assert_allclose(2 * found[0], expected, rtol=1e-6, atol=slack + 1e-8)
    np.testing.assert_allclose(
        2 * np.sqrt(found[1]), variance**0.5, rtol=1e-5, atol=3 * slack + 1e-6
    )


@pytest.mark.parametrize("name", OUTCOMES)
def test_impossible_values_have_no_probability(name):
    at, (transformation,), _ = predictor([name], (2, True), 0)
    least, greatest = transformation.outcome._bounds
    for y, cdf in (least - 1, 0), (greatest + 1, 1):
        if np.isfinite(y):
            assert (at().logpdf(y), at().cdf(y)) == (-np.inf, cdf)
    assert (at().logpdf(0.75) == -np.inf) == (transformation.outcome.step is not None)
    assert at().logpdf(np.nan) == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("error", [None, 0.3])
@pytest.mark.parametrize(
    ("names", "shape"),
    [
        (["open proportions", "positive"], None),
        (["real", "real"], None),
        (["counts", "real"], (2, True)),
    ],
)
@settings(max_examples=2)
@given(seed=SEEDS, noise=st.sampled_from([0.05, 0.5]))
def test_several_outputs(names, shape, error, seed, noise):
    at, _, rng = predictor(names, shape, seed, noise)
    one = at(error=error)
    drawn = assert_samples_agree(one, rng)
    products = np.einsum("ni,nj->nij", drawn - one.mean, drawn - one.mean)
    allowed = 6 * products.std(axis=0) / N_SAMPLES**0.5 + 0.03 * np.outer(one.std, one.std)
    assert abs(products.mean(axis=0) - one.cov[0])[0, 1] < allowed[0, 1]

    # Integrating the second output out of the joint density leaves the first's.
    first, seconds, many = one.median[0, 0], drawn[:1000, 1], at(1000, error)
    joint, alone = (
        many.logpdf(np.column_stack([0 * seconds + y, seconds])) for y in (first, np.nan)
    )
    ratios = np.exp(joint - alone - one.logpdf([[first, np.nan]]))
    assert ratios.mean() == pytest.approx(1, abs=6 * stats.sem(ratios) + 1e-6)


@pytest.mark.parametrize("name", ["real", "positive"])
def test_a_known_error_adds_its_variance(name):
    at, _, _ = predictor([name], None, 1, noise=1)
    assert at(error=0.4).mean == pytest.approx(at().mean, rel=0.005)
    assert at(error=0.4).std ** 2 == pytest.approx(at().std ** 2 + 0.16, rel=0.01)
