"""Censored and truncated noise, against SciPy, quadrature and the uncensored likelihoods."""

import numpy as np
import pytest
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import special, stats

from bnnmc._core.likelihoods.covariance import Covariance
from bnnmc._core.likelihoods.elliptical import Noise
from bnnmc._core.likelihoods.intervals import IntervalNoise
from bnnmc._core.likelihoods.laplace import Laplace
from bnnmc._core.likelihoods.latent import LatentMixture
from tests._core.bare import Bare, assert_drawn_from
from tests._core.strategies import SEEDS, examples

INF = np.inf
KNOWN, GAMMA = Covariance(1, 0), Covariance(1, 0.05, gamma=(0.5, 0.5))
NOISES = [("normal", 0), ("student", 4), ("laplace", 0)]
each_noise = pytest.mark.parametrize(("name", "df"), NOISES)
SIZES = {"n_rows": st.integers(1, 40) | st.integers(500, 700), "n_targets": st.integers(1, 3)}


def observations(rng, shape):
    """Exact, bounded, one-sided and missing values, some of them truncated."""
    lower = rng.normal(size=shape)
    upper = lower + rng.choice([0, 0, 0.05, 1, INF], shape)
    entry = np.where(rng.random(shape) < 0.4, lower - rng.uniform(0.1, 2, shape), -INF)
    lower[rng.random(shape) < 0.25] = -INF
    return {"lower": lower, "upper": upper, "entry": entry}


def scipy_log_terms(name, df, outputs, variances, lower, upper, entry):
    noise = {"normal": stats.norm, "student": stats.t(df), "laplace": stats.laplace}[name]
    scale = np.sqrt(variances / (2 if name == "laplace" else 1))
    a, b, start = ((end - outputs) / scale for end in (np.maximum(lower, entry), upper, entry))
    mass = np.where(a > 0, noise.sf(a) - noise.sf(b), noise.cdf(b) - noise.cdf(a))
    return np.log(np.where(lower == upper, noise.pdf(a) / scale, mass) / noise.sf(start))


def noise_of(bare, name, df, lower, upper, entry=None, errors=None, weights=None, prior=KNOWN):
    weights = np.ones(len(lower)) if weights is None else weights
    return IntervalNoise(bare.network, prior, lower, upper, errors, weights, name, df, entry)


def parameters_of(log_sds):
    return np.column_stack([log_sds, np.zeros(len(log_sds))])


@each_noise
@examples(12, **SIZES, has_errors=st.booleans(), beta=st.sampled_from([1, 0.3]), seed=SEEDS)
def test_energies_and_gradients(name, df, n_rows, n_targets, has_errors, beta, seed):
    rng, bare = np.random.default_rng(seed), Bare(n_rows, n_targets, seed)
    seen, weights = observations(rng, bare.outputs.shape), rng.uniform(0, 2, n_rows)
    errors = rng.uniform(0, 1, bare.outputs.shape) if has_errors else None
    log_sds = rng.uniform(-0.7, 1, n_targets)
    variances = np.exp(2 * log_sds) + 0.05**2 + (errors if has_errors else 0)
    expected = scipy_log_terms(name, df, bare.outputs, variances, **seen).sum(axis=1)
    settings = seen | {"errors": errors, "weights": weights, "prior": GAMMA}
    model = noise_of(bare, name, df, **settings), parameters_of(log_sds)

    assert_allclose(bare.log_densities(*model), expected, rtol=1e-10, atol=1e-10)
    assert_allclose(bare.log_likelihood(*model, beta), beta * weights @ expected, atol=1e-8)
    gradient = bare.gradient(*model, beta)
    if name != "laplace" or abs(seen["lower"] - bare.outputs).min() > 1e-5:  # clear of a kink
        assert_allclose(gradient, bare.differences(*model, beta), rtol=1e-5, atol=1e-6 * n_rows)
    if name != "laplace":
        single = Bare(n_rows, n_targets, seed, "float32")
        draft = single.gradient(noise_of(single, name, df, **settings), model[1], beta)
        assert_allclose(draft, gradient, rtol=1e-4, atol=1e-4 * n_rows)


def log_mass_and_slope(name, df, start, end):
    """By quadrature outwards from the point nearest zero, relative to the density there."""
    near = np.clip(0, start, end)
    z = abs(near)
    if name == "student":
        unit, reach = np.sqrt((df + z * z) / (df + 1)) / (1 + min(z, df**0.5)), 45 / min(1, df)
        log_near = np.log(special.poch(df / 2, 0.5) / np.sqrt(df * np.pi))
        log_near -= (df + 1) / 2 * np.log1p(z * z / df)
    elif name == "normal":
        unit, reach, log_near = 1 / (1 + z), 5, stats.norm.logpdf(z)
    else:
        unit, reach, log_near = 1, 5, -z - np.log(2)
    nodes, weights = NODES
    mass = slope = 0
    for sign, length in (1, end - near), (-1, near - start):
        top = min(reach, np.log1p(length / unit))
        u = unit * np.expm1(top * nodes)
        if name == "student":
            drop = (df + 1) / 2 * np.log1p(u * (2 * z + u) / (df + z * z))
            score = (df + 1) * (z + u) / (df + (z + u) ** 2)
        else:
            drop, score = (u * (z + u / 2), z + u) if name == "normal" else (u, 1)
        terms = top * weights * (u + unit) * np.exp(-drop)
        mass, slope = mass + terms.sum(), slope - sign * (terms * score).sum()
    return log_near + np.log(mass), slope / mass


def composite_gauss_legendre(pieces=150, order=10):
    nodes, weights = np.polynomial.legendre.leggauss(order)
    nodes = np.arange(pieces)[:, None] + (nodes + 1) / 2
    return nodes.ravel() / pieces, np.tile(weights, pieces) / (2 * pieces)


NODES = composite_gauss_legendre()
STARTS = [-1e6, -300, -30, -6, -1.3, -1e-3, -1e-13, 0, 0.04, 0.7, 1, 2.2, 4, 12, 40, 2000, 1e8]
WIDTHS = [1e-200, 1e-12, 1e-7, 1e-4, 1e-3, 3e-3, 6e-3, 0.1, 1, 9, 1e4, 1e300, INF]


@pytest.mark.parametrize(
    ("name", "df"), NOISES + [("student", df) for df in (0.3, 1, 2.5, 30, 1e3, 1e6, 1e12)]
)
def test_far_tails_and_narrow_intervals(name, df):
    ends = np.array([(a, a + w) for a in STARTS for w in WIDTHS if a + w > a])
    ends = np.concatenate([ends, -ends[:, ::-1]])
    log_masses, slopes = np.transpose([log_mass_and_slope(name, df, *each) for each in ends])
    log_sd = np.log(2) / 2 if name == "laplace" else 0
    lower, upper = ends.T

    rows = Bare(len(ends), 1, biases=0)
    noise = noise_of(rows, name, df, lower[:, None], upper[:, None])
    assert_allclose(rows.log_densities(noise, [log_sd, 0]), log_masses, rtol=1e-11, atol=1e-10)
    targets = Bare(1, len(ends), biases=0)
    noise = noise_of(targets, name, df, lower[None], upper[None])
    found = targets.gradient(noise, [log_sd, 0] * len(ends))[-len(ends) :]
    assert_allclose(found, slopes, rtol=1e-9, atol=1e-10)


@each_noise
@examples(15, entry=st.floats(-50, 200), log_sd=st.floats(-1, 3), seed=SEEDS)
def test_the_probabilities_of_a_partition_sum_to_one(name, df, entry, log_sd, seed):
    cuts = entry + np.cumsum(10 ** np.random.default_rng(seed).uniform(-9, 2, 12))
    cuts = np.concatenate([[-INF], cuts, [INF]])[:, None]
    bare = Bare(len(cuts) - 1, 1, biases=0.3)
    noise = noise_of(bare, name, df, cuts[:-1], cuts[1:], np.full(bare.outputs.shape, entry))
    assert special.logsumexp(bare.log_densities(noise, [log_sd, 0])) == pytest.approx(0, abs=1e-9)


@each_noise
@pytest.mark.parametrize("has_errors", [False, True])
def test_exact_values_agree_with_the_uncensored_likelihoods(name, df, has_errors):
    rng, n_targets = np.random.default_rng(0), 2 if name == "laplace" else 1
    bare, weights = Bare(30, n_targets), rng.uniform(0, 2, 30)
    y, parameters = rng.normal(size=(30, n_targets)), [-0.3, 0.2] * n_targets
    prior = Covariance(1, 0.01, jeffreys=(-1, 1, 50))
    errors = rng.uniform(0, 1, y.shape) * (name != "laplace") if has_errors else None
    ours = noise_of(bare, name, df, y, y, None, errors, weights, prior)
    if name == "laplace":
        theirs = Laplace(bare.network, prior, y, weights)
    else:
        theirs = Noise(bare.network, prior, y, weights, errors, df)
    for measure in bare.log_densities, bare.log_prior:
        assert_allclose(measure(ours, parameters), measure(theirs, parameters), rtol=1e-10)
    for measure in bare.log_likelihood, bare.gradient, bare.curvatures:
        assert_allclose(measure(ours, parameters, 0.4), measure(theirs, parameters, 0.4), rtol=1e-9)


def test_censored_normals_agree_with_a_mixture_of_one_component():
    rng, bare = np.random.default_rng(0), Bare(60, 1)
    lower, upper, _ = observations(rng, (60, 1)).values()
    errors, weights = rng.uniform(0, 1, (60, 1)), rng.uniform(0, 2, 60)
    ours = noise_of(bare, "normal", 0, lower, upper, None, errors, weights)
    shape = 1, np.ones(1), np.full(1, 9), np.zeros((0, 2)), 1, True
    theirs = LatentMixture(bare.network, lower, upper, errors, weights, *shape)
    for measure in bare.log_densities, bare.gradient:
        assert_allclose(measure(ours, [-0.3, 0]), measure(theirs, [-0.3, 0]), atol=1e-7)


@pytest.mark.parametrize("errors", [None, np.ones((4, 1))])
def test_missing_values_add_no_curvature(errors):
    bare, entry = Bare(4, 1), np.array([[-INF, -INF, -INF, 0.0]]).T
    lower, upper = np.array([[1, 2, -INF, -INF]]).T, np.array([[1, INF, INF, INF]]).T
    noise = noise_of(bare, "normal", 0, lower, upper, entry, errors)
    assert_allclose(bare.curvatures(noise, [0, 0]), 2 if errors is None else 1)
    assert not bare.log_densities(noise, [0, 0])[2:].any()


@each_noise
@pytest.mark.parametrize("output", [np.nan, INF, -INF])
def test_an_output_that_is_not_finite_gives_nan(name, df, output):
    bare = Bare(50, 1, biases=output)
    noise = noise_of(bare, name, df, **observations(np.random.default_rng(0), (50, 1)))
    assert np.isnan(bare.log_densities(noise, [0, 0])).all()
    assert np.isnan(bare.gradient(noise, [0, 0])[-1])


@each_noise
@pytest.mark.parametrize("log_sd", [np.nan, -1e3, 1e3])
def test_an_sd_beyond_the_floats_is_rejected(name, df, log_sd):
    bare = Bare(50, 1)
    noise = noise_of(bare, name, df, **observations(np.random.default_rng(0), (50, 1)))
    assert not bare.log_likelihood(noise, [log_sd, 0]) > -INF


@each_noise
def test_each_sd_is_drawn_from_its_tempered_conditional(name, df):
    rng, bare, beta = np.random.default_rng(0), Bare(12, 2), 0.6
    seen, weights = observations(rng, (12, 2)), rng.uniform(0.2, 2, 12)
    errors = rng.uniform(0.1, 0.3, (12, 2))
    noise = noise_of(bare, name, df, **seen, errors=errors, weights=weights, prior=GAMMA)
    draws, grid = bare.draws(noise, np.zeros(4), beta), np.linspace(-12, 2.5, 1500)
    variances = np.exp(2 * grid)[:, None, None] + 0.05**2 + errors
    log_terms = scipy_log_terms(name, df, bare.outputs, variances, **seen)
    log_prior = stats.halfnorm.logpdf(np.exp(grid)) + grid
    for k in range(2):
        assert_drawn_from(draws[:, 2 * k], grid, log_prior + beta * log_terms[..., k] @ weights)
    assert not draws[:, 1::2].any()


def test_a_jeffreys_cutoff_is_drawn_with_the_sd():
    bare, seen = Bare(12, 1), observations(np.random.default_rng(0), (12, 1))
    noise = noise_of(bare, "student", 4, **seen, prior=Covariance(1, 0, jeffreys=(-1, 1, 9)))
    log_sd, log_cutoff = np.linspace(-5, np.log(3), 600), np.linspace(-14, 12, 600)
    variance, cutoff = np.exp(2 * log_sd)[:, None], np.exp(log_cutoff)
    log_terms = scipy_log_terms("student", 4, bare.outputs, variance[..., None], **seen)
    joint = variance**2 / (variance**2 + cutoff**2) / np.log1p((9 / cutoff) ** 2)
    joint *= np.exp(log_terms.sum(axis=1)) / np.cosh(log_cutoff + 1)
    draws = bare.draws(noise, [0, -1])
    assert_drawn_from(draws[:, 0], log_sd, np.log(joint.sum(axis=1)))
    assert_drawn_from(draws[:, 1], log_cutoff, np.log(joint.sum(axis=0)))


def test_a_known_sd_stays():
    bare, seen = Bare(12, 1), observations(np.random.default_rng(0), (12, 1))
    assert (bare.draws(noise_of(bare, "normal", 0, **seen), [0.3, 0], count=3) == [0.3, 0]).all()


ZEROS = np.zeros((3, 1))


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"lower": ZEROS[:2]}, "shape"),
        ({"upper": ZEROS.T}, "shape"),
        ({"entry": ZEROS[:, 0]}, "shape"),
        ({"errors": np.zeros((3, 2))}, "shape"),
        ({"lower": ZEROS + 2}, "empty"),
        ({"upper": ZEROS * np.nan}, "NaN"),
        ({"lower": ZEROS + INF, "upper": ZEROS + INF}, "empty"),
        ({"lower": ZEROS - INF, "upper": ZEROS - INF}, "empty"),
        ({"entry": ZEROS + 1}, "below its entry"),
        ({"entry": ZEROS + INF, "upper": ZEROS + INF}, "below its entry"),
        ({"entry": ZEROS * np.nan}, "NaN"),
        ({"errors": ZEROS - 1}, "error variance"),
        ({"errors": ZEROS + INF}, "error variance"),
        ({"weights": np.ones(2)}, "3 values"),
        ({"weights": -np.ones(3)}, "weight"),
        ({"prior": Covariance(2, 0)}, "correlations"),
        ({"name": "cauchy"}, "cauchy"),
        *[({"df": df}, "df") for df in (0, -1, INF, np.nan)],
    ],
)
def test_refusals(fault, message):
    sound = {"name": "student", "df": 4, "lower": ZEROS, "upper": ZEROS + 1, "weights": np.ones(3)}
    with pytest.raises(ValueError, match=message):
        noise_of(Bare(3, 1), **sound | fault)
