"""The standard distributions, and the mixtures of normals that stand in for them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from bnnmc.families.standard import LAPLACE, NORMAL, Student

STANDARDS = [
    (NORMAL, stats.norm()),
    (LAPLACE, stats.laplace(scale=0.5**0.5)),
    *((Student(df), stats.t(df)) for df in (2.1, 3, 4, 10, 1000)),
]
each_standard = pytest.mark.parametrize(
    ("standard", "exact"), STANDARDS, ids=[repr(each) for each, _ in STANDARDS]
)
Z = np.sinh(np.linspace(-4, 4, 401))


@each_standard
def test_it_is_scipys(standard, exact):
    assert standard.variance == pytest.approx(exact.var())
    assert_allclose(standard.log_pdf(Z), exact.logpdf(Z), rtol=1e-10)
    assert_allclose(standard.log_cdf(Z), exact.logcdf(Z), rtol=1e-10, atol=1e-15)
    assert_allclose(standard.mass(Z[-50:], np.inf), exact.sf(Z[-50:]), rtol=1e-10)
    for level in 1e-9, 0.3, 0.5, 0.99:
        assert standard.quantile(level) == pytest.approx(exact.ppf(level))
    rng = np.random.default_rng(0)
    drawn = standard.draw_sds(rng, (20_000,)) * rng.standard_normal(20_000)
    assert stats.kstest(drawn, exact.cdf).pvalue > 1e-6


@each_standard
def test_its_normals_have_its_variance_and_nearly_its_shape(standard, exact):
    sds, weights = standard.as_normals
    assert weights.sum() == pytest.approx(1)
    assert weights @ sds**2 == pytest.approx(exact.var(), rel=1e-4)
    assert_allclose(stats.norm.cdf(Z[:, None] / sds) @ weights, exact.cdf(Z), rtol=0, atol=1e-4)
    # The mean of a value that is clipped at its centre.
    clipped = weights @ sds * stats.norm.pdf(0)
    assert clipped == pytest.approx(exact.expect(lambda z: z, lb=0), rel=2e-3)
