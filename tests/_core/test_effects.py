"""The Kalman filter, its draws and the paths beyond its knots, against a dense covariance."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from bnnmc._core.base.random import RandomStream
from bnnmc._core.effects.effect import Levels
from bnnmc._core.effects.process import Process
from bnnmc.data.columns import Columns
from bnnmc.model.effects.effect import Drawn
from bnnmc.planning.defaults import DEFAULTS
from bnnmc.planning.time import TimeChoice

STREAM = np.random.SeedSequence(0)


def process_on(cells, harmonics):
    """A series for each label in the second column, with a season of 5 steps."""
    columns = Columns.of_categories([None, None])
    found = TimeChoice(columns, cells, 0, (1,), False, 1, False, DEFAULTS).terms()[-1]
    seasons = ((5.0, harmonics),) * bool(harmonics)
    return replace(found, seasons=seasons, epoch=5.0, priors=np.ones((7 + 3 * len(seasons), 2)))


def covariance(term, parameters, cells, firsts, centres):
    """Of the totals, from the kernels of a random walk and of (integrated) Ornstein-Uhlenbeck."""
    start, level, slope, slope_time, shock, error_time, trend, *season = np.exp(parameters)
    times = term.clock.times(cells[:, 0])
    ages, gaps = times - firsts, abs(times - times[:, None])
    least = np.minimum.outer(ages, ages)
    faded = np.exp(-ages / slope_time)
    area = 2 * least / slope_time - 1 + faded + faded[:, None] - np.exp(-gaps / slope_time)
    found = start**2 + level**2 * least + (slope * slope_time) ** 2 * area
    found += shock**2 / (1 - np.exp(-2 / error_time)) * np.exp(-gaps / error_time)
    found += trend**2 * np.outer(times - centres, times - centres) / term.length**2
    epochs = np.ceil((times - term.end) / 5 - 1e-9) - np.ceil((firsts - term.end) / 5 - 1e-9)
    for k in range(1, 1 + sum(n for _, n in term.seasons)):
        size, decay, drift = season
        sizes = (size * decay ** np.log2(k)) ** 2 * (
            1 + drift**2 * 5 * np.minimum.outer(epochs, epochs)
        )
        found += sizes * np.cos(2 * np.pi * k * gaps / 5)
    return found * np.equal.outer(cells[:, 1], cells[:, 1])


def two_series(rng, harmonics):
    times = np.cumsum(rng.choice([0, 1, 1, 1, 1, 2.5, 7], (2, 16)), axis=1)
    cells = np.column_stack([times.ravel(), np.repeat([0.0, 1], 16)])
    term = process_on(cells, harmonics)
    steps = term.clock.times(times)
    ends = np.repeat([steps[:, 0], (steps[:, 0] + steps[:, -1]) / 2], 16, axis=1)
    return (
        term,
        cells,
        ends,
        rng.normal([0, -1, -1, 1, -1, 1, 0, 0, -1, -2][: len(term.priors)], 0.5),
    )


@given(st.integers(0, 1000), st.sampled_from([0, 2, 7]))
def test_the_filter_gives_the_marginal_density(seed, harmonics):
    rng = np.random.default_rng(seed)
    term, cells, ends, parameters = two_series(rng, harmonics)
    data, precisions = rng.normal(size=32), rng.choice([0.3, 5.0], 32)
    # Rows of one knot have their pooled value, so that their scatter adds nothing.
    data = data[np.unique(term.knots_of(cells), return_index=True)[1]][term.knots_of(cells)]
    dense = covariance(term, parameters, cells, *ends) + np.diag(1 / precisions)
    expected = -stats.multivariate_normal(cov=dense).logpdf(data) - 16 * np.log(2 * np.pi)
    energy = term.core(cells).conditional(parameters, data, precisions, RandomStream(STREAM))[0]
    assert energy == pytest.approx(expected + np.log(precisions).sum() / 2, abs=1e-7)


def test_every_instruction_set_filters_alike(instruction_set):
    for harmonics in 2, 7:
        test_the_filter_gives_the_marginal_density.hypothesis.inner_test(0, harmonics)


@pytest.mark.parametrize("harmonics", [0, 2])
def test_draws_at_and_between_and_beyond_the_knots_have_the_exact_posterior(
    harmonics, instruction_set
):
    rng, n = np.random.default_rng(3), 4000
    term, cells, ends, parameters = two_series(rng, harmonics)
    data, precisions = rng.normal(size=32), rng.choice([0, 0.3, 5.0], 32)
    core, stream = term.core(cells), RandomStream(STREAM)
    values = np.array([core.conditional(parameters, data, precisions, stream)[1] for _ in range(n)])
    gap = np.argmax(np.diff(cells[:16, 0]))
    times = [cells[gap, 0] + 0.5, *cells[15, 0] + np.array([0.25, 1, 4, 40.5, 300])]
    both = np.vstack([cells, np.column_stack([times, np.zeros(6)])])
    draws = term.at(both, Drawn(np.tile(parameters, (n, 1)), values), False)

    prior = covariance(term, parameters, both, *np.hstack([ends, ends[:, :6]]))
    seen = np.flatnonzero(precisions)
    gain = np.linalg.solve(prior[np.ix_(seen, seen)] + np.diag(1 / precisions[seen]), prior[seen]).T
    mean, posterior = gain @ data[seen], prior - gain @ prior[seen]
    sds = np.sqrt(np.diag(posterior))
    assert abs((draws.mean(axis=0) - mean) / sds).max() < 4.5 / n**0.5
    np.testing.assert_allclose(draws.std(axis=0), sds, rtol=4.5 / (2 * n) ** 0.5)
    joint = np.r_[:32, 34:36]  # whole steps ahead lie on one path
    correlations = (posterior / np.outer(sds, sds))[np.ix_(joint, joint)]
    np.testing.assert_allclose(np.corrcoef(draws[:, joint].T), correlations, atol=4.5 / n**0.5)


def test_a_path_does_not_depend_on_the_other_rows():
    rng = np.random.default_rng(0)
    term, _, _, parameters = two_series(rng, 2)
    drawn = Drawn(np.tile(parameters, (3, 1)), rng.normal(size=(3, term.n_values)))
    rows = np.column_stack([rng.uniform(-50, 200, 60), rng.choice([0, 1, 77, np.nan], 60)])
    rows[:3, 0] = np.nan, 1e300, -1e300
    together = term.at(rows, drawn, False)
    assert np.isfinite(together).all()
    np.testing.assert_array_equal(
        together, np.hstack([term.at(r[None], drawn, False) for r in rows])
    )


def test_levels_have_the_conjugate_posterior():
    core, stream = Levels(np.array([0, 0, 1]), 3, np.ones((1, 2))), RandomStream(STREAM)
    arguments = np.log([2.0]), np.array([1.0, 4, -3]), np.array([2.0, 1, 1]), stream
    draws = np.array([core.conditional(*arguments)[1] for _ in range(4000)])
    precisions = np.array([3, 1, 0]) + 1 / 4
    np.testing.assert_allclose(draws.mean(axis=0), [6, -3, 0] / precisions, atol=0.14)
    np.testing.assert_allclose(draws.std(axis=0), precisions**-0.5, rtol=0.05)


@pytest.mark.parametrize(
    "change",
    [
        {"knots": [2]},
        {"gaps": [1.0, 1]},
        {"basis": np.ones((2, 17))},
        {"priors": np.ones((2, 2))},
        {"sds": np.ones(3)},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_process_refuses_what_does_not_fit(change):
    sound = {"knots": [0], "priors": np.ones((7, 2)), "gaps": [-1.0, 1], "ages": np.zeros(2)}
    sound |= {"basis": np.ones((2, 1)), "sds": np.zeros((2, 1, 7)), "drift": np.ones(1)}
    assert Process(**sound).n_values == 7
    with pytest.raises(ValueError, match=r"process|index|core needs"):
        Process(**sound | change)
