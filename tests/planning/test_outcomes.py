"""Outcomes as they are read from a target's values."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bnnmc import Outcome
from bnnmc.data.fields import observe
from bnnmc.planning.defaults import DEFAULTS
from bnnmc.planning.outcomes import read_outcome
from bnnmc.planning.values import Values
from tests._core.strategies import SEEDS

REAL, POSITIVE, COUNT = Outcome(), Outcome(0, inclusive=False), Outcome(0, step=1)
N = 300
# Values, and the outcome that they show for certain.
SHOWN = {
    "signed": (lambda rng: rng.normal(size=N), REAL),
    "far from zero": (lambda rng: rng.normal(100, 1, N), REAL),
    "rounded to a tenth": (lambda rng: rng.normal(0, 3, N).round(1), REAL),
    "a few positive rows": (lambda rng: rng.lognormal(size=10), POSITIVE),
    "log-normal": (lambda rng: rng.lognormal(size=N), POSITIVE),
    "prices": (lambda rng: rng.lognormal(11, 0.5, N).round(), POSITIVE),
    "poisson": (lambda rng: rng.poisson(4, N), COUNT),
    "rare events": (lambda rng: rng.poisson(0.4, N), COUNT),
    "large counts": (lambda rng: rng.poisson(200, N), COUNT),
    "zeros": (lambda rng: np.maximum(rng.normal(size=N), 0), Outcome(0)),
    "a cap": (lambda rng: np.minimum(rng.normal(size=N), 0.7), Outcome(upper=0.7)),
    "proportions": (lambda rng: rng.normal(0.5, 0.4, N).clip(0, 1), Outcome(0, 1)),
    "yes or no": (lambda rng: rng.integers(2, size=N), Outcome(0, 1, 1)),
    "ratings": (lambda rng: rng.choice(5, N, p=[0.05, 0.1, 0.4, 0.4, 0.05]) + 1, Outcome(1, 5, 1)),
    "half stars": (lambda rng: rng.integers(1, 11, N) / 2, Outcome(0.5, 5, 0.5)),
    "tenths": (lambda rng: rng.integers(11, size=N) * 0.1, Outcome(0, 1, 0.1)),
    "rounded readings": (lambda rng: rng.normal(20, 0.8, 50).round(), COUNT),
    "percentages": (lambda rng: rng.uniform(0, 100, N), Outcome(0, 100, inclusive=False)),
    "dilutions": (lambda rng: rng.choice([0.03, 0.06, 0.12, 0.25, 0.5, 1], N), Outcome(ratio=2)),
    "titres": (lambda rng: 10 * 3.0 ** rng.integers(-3, 1, N), Outcome(step=10, ratio=3)),
}


def read(y, censored=None, weights=None):
    observed = observe(1.0 * y, {} if censored is None else {"censored": censored})
    values = Values(
        observed,
        np.ones(len(y)) if weights is None else weights,
        np.zeros(len(y)),
        np.full(len(y), -np.inf),
    )
    return read_outcome(values, DEFAULTS.outcomes)


@pytest.mark.parametrize("name", SHOWN)
def test_what_values_show(name):
    make, outcome = SHOWN[name]
    found = [read(make(np.random.default_rng(seed)))[0] for seed in range(40)]
    assert found.count(outcome) >= 37


@given(name=st.sampled_from(list(SHOWN)), seed=SEEDS, share=st.sampled_from([0, 0.3]))
def test_an_outcome_allows_the_values_that_it_was_read_from(name, seed, share):
    rng = np.random.default_rng(seed)
    y = 1.0 * SHOWN[name][0](rng)
    censored = rng.choice([-1.0, 0, 1], len(y), p=[share, 1 - 2 * share, share])
    for outcome in read(y, censored):
        assert outcome._allows(observe(y, {"censored": censored})).all()


def test_the_end_of_a_study_is_no_bound():
    life = np.random.default_rng(0).lognormal(size=N)
    assert read(np.minimum(life, 1.5), 1.0 * (life > 1.5))[1] == POSITIVE


def test_heavy_weights_make_no_point_mass():
    y = np.sort(np.random.default_rng(0).normal(size=N))
    assert read(y, weights=np.r_[50, np.ones(N - 2), 50]) == (REAL, REAL)
