"""Skill against its closed forms."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from bnnmc.data.fields import observe
from bnnmc.results.skill import class_edges, possible_classes, skill
from tests.results.test_calibration import independent


def test_a_rare_class_that_is_never_the_likeliest_still_shows_skill():
    hits = np.arange(200) < 10
    chances = np.where(np.arange(200) < 40, 0.25, 0)
    found = skill(np.c_[1 - chances, chances], np.c_[~hits, hits], independent(200))
    assert found == pytest.approx(1 - 0.2 * stats.entropy([1, 3]) / stats.entropy([1, 19]))


@given(st.lists(st.integers(0, 30), min_size=2, max_size=200).filter(lambda v: len(set(v)) > 1))
def test_no_class_is_empty_and_no_constant_forecast_has_skill(values):
    values = np.array(values, float)
    edges = class_edges(values)
    possible = possible_classes(observe(values, {}), edges)
    assert possible.any(axis=0).all()
    assert not np.isin(edges, values).any()
    cases = independent(len(values))
    assert skill(possible.mean(axis=0), possible, cases) == pytest.approx(0, abs=1e-9)
    assert skill(np.full(len(edges) + 1, 1 / (len(edges) + 1)), possible, cases) < 1e-9
    assert skill(1.0 * possible, possible, cases) == 1


def test_with_censoring_the_truth_has_skill_and_its_margin_has_none():
    rng = np.random.default_rng(0)
    means = rng.normal(size=5000)
    lives, ends = rng.normal(means), rng.normal(0, 2, 5000)
    values = np.minimum(lives, ends)
    edges = class_edges(values)
    possible = possible_classes(observe(values, {"censored": 1.0 * (lives > ends)}), edges)
    truth, margin = (
        skill(np.diff(cdf, prepend=0, append=1), possible, independent(5000))
        for cdf in (stats.norm.cdf(edges - means[:, None]), stats.norm.cdf(edges / 2**0.5))
    )
    assert truth > 0.15
    assert -0.02 < margin <= 0
