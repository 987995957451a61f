import numpy as np
from hypothesis import strategies as st
from scipy import stats

from bnnmc._core.likelihoods.mixtures import normal_mixture
from tests._core.strategies import SEEDS, examples


@examples(40, n_draws=st.integers(1, 40), shared_sds=st.booleans(), seed=SEEDS)
def test_mixtures_are_scipys(instruction_set, n_draws, shared_sds, seed):
    rng = np.random.default_rng(seed)
    values, means = rng.normal(0, 3, 5), rng.normal(size=(5, n_draws))
    sds = rng.uniform(0.5, 3, n_draws if shared_sds else means.shape)
    weights = rng.dirichlet(np.ones(n_draws))
    cdf, pdf = normal_mixture(values, means, sds, weights)
    components = stats.norm(means, sds)
    np.testing.assert_allclose(cdf, components.cdf(values[:, None]) @ weights, rtol=1e-10)
    np.testing.assert_allclose(pdf, components.pdf(values[:, None]) @ weights, rtol=1e-10)


def test_the_far_tails_keep_their_digits(instruction_set):
    z = np.concatenate([np.linspace(-36, 36, 1001), [-np.inf, -1e300, 1e300, np.inf]])
    cdf, pdf = normal_mixture(z, np.zeros((len(z), 1)), np.ones(1), np.ones(1))
    np.testing.assert_allclose(cdf, stats.norm.cdf(z), rtol=1e-10, atol=1e-295)
    np.testing.assert_allclose(pdf, stats.norm.pdf(z.clip(-99, 99)), rtol=1e-10, atol=1e-295)
