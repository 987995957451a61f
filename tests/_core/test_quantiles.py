import numpy as np
import pytest
from hypothesis import strategies as st
from scipy import special

from bnnmc._core.likelihoods.quantiles import normal_quantiles
from tests._core.strategies import SEEDS, examples

LEVELS = {
    "an interval": [0.05, 0.95],
    "a hundred": (np.arange(100) + 0.5) / 100,
    "far and repeated": [1e-200, 1e-12, 0.3, 0.3, 0.5, 1 - 1e-6],
}


def any_group(rng, n_components, group_weights, spread, sd_range):
    sds, weights = (rng.choice([1, len(group_weights)]) for _ in range(2))
    return (
        rng.normal(0, spread, (n_components, len(group_weights))) + rng.normal(0, 100),
        np.exp(rng.normal(0, sd_range, (n_components, sds))),
        rng.dirichlet(np.full(n_components, 0.5), weights).T.copy(),
        group_weights,
    )


def cdf(groups, y):
    return sum(s * (w * special.ndtr((y[:, None] - m) / sd)).sum(axis=1) for m, sd, w, s in groups)


@pytest.mark.parametrize("levels", LEVELS)
@examples(
    15,
    seed=SEEDS,
    n_components=st.sampled_from([1, 7, 140]),
    n_rows=st.sampled_from([1, 11]),
    spread=st.sampled_from([0, 0.3, 3, 1e4]),
    sd_range=st.sampled_from([0, 0.1, 3]),
)
def test_the_cdf_at_a_quantile_is_its_level(
    instruction_set, levels, seed, n_components, n_rows, spread, sd_range
):
    rng, levels = np.random.default_rng(seed), np.array(LEVELS[levels])
    group_weight = rng.choice([0, 0.2], n_rows)
    groups = [
        any_group(rng, n, s, spread, sd_range)
        for n, s in [(n_components, 1 - group_weight), (6, group_weight)]
    ]
    found = normal_quantiles(levels, groups)
    assert (np.diff(found, axis=0) >= 0).all()
    # Beside a spike, the next float64 is already a step in the cdf.
    gap, levels = 4 * np.spacing(abs(found)), levels[:, None]
    allowed = 3e-10 * np.minimum(levels, 1 - levels) + 2e-15 * levels
    assert (cdf(groups, found - gap) <= levels + allowed).all()
    assert (cdf(groups, found + gap) >= levels - allowed).all()


def test_a_row_is_solved_as_if_alone_and_a_broken_one_is_nan(instruction_set):
    rng, levels = np.random.default_rng(0), np.array([0.1, 0.2, 0.9])
    means, sds, weights = (
        rng.normal(size=(9, 20)),
        rng.uniform(0.1, 1, (9, 20)),
        np.ones((9, 1)) / 9,
    )
    means[3, 5] = np.nan
    together = normal_quantiles(levels, [(means, sds, weights, np.ones(20))])
    assert np.isnan(together).any(axis=0).tolist() == [row == 5 for row in range(20)]
    for row in range(20):
        alone = means[:, [row]], sds[:, [row]], weights, np.ones(1)
        np.testing.assert_array_equal(normal_quantiles(levels, [alone])[:, 0], together[:, row])


@pytest.mark.parametrize("shape", [(4, 2), (3, 3), (4,)])
def test_parts_that_do_not_match_are_refused(shape):
    whole = np.ones((4, 3))
    with pytest.raises(ValueError, match="no mixture of 4 components in 3 rows"):
        normal_quantiles(np.array([0.5]), [(whole, np.ones(shape), whole, np.ones(3))])
