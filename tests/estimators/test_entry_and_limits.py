import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import bnnmc
from bnnmc.data.parsing.limits import without_bounds
from tests.estimators.small_fits import IGNORE_SHORT_RUNS, assert_same_draws, tiny

pytestmark = pytest.mark.filterwarnings(IGNORE_SHORT_RUNS)
NON_DETECTS = ["ND", "n.d.", "N/D", "<LOD", "< LOQ", "BDL", "not detected", "Non-detect"]


def test_late_entry_gives_the_curve_of_all_lives_and_predicts_given_the_entry():
    rng, law = np.random.default_rng(0), stats.lognorm(0.6, scale=5)
    life, start = law.rvs(1500, random_state=rng), rng.uniform(0, 8, 1500)
    X = pd.DataFrame({"x": rng.normal(size=1500), "start": start})[life > start]
    model = bnnmc.BNNRegressor(hidden=3, n_chains=2, entry="start", random_state=0)
    model.fit(X, life[life > start])
    times = np.array([3, 5, 7, 12])
    # The rows that were seen have 0.93, 0.68, 0.42 and 0.11.
    assert bnnmc.survival(model, times=times).mean == pytest.approx(law.sf(times), abs=0.06)
    later = model.predictive(pd.DataFrame({"x": 0, "start": [6, np.nan]}))
    wanted = np.c_[np.minimum(law.sf(times) / law.sf(6), 1), law.sf(times)]
    assert 1 - later.cdf(times[:, None]) == pytest.approx(wanted, abs=0.07)
    assert later.sample(200, 0)[:, 0].min() > 6


def test_a_life_that_ends_before_its_entry_is_named():
    X = pd.DataFrame({"x": np.arange(8.0), "start": [1, 2, 9, 1, 2, 3, 1, 2]})
    with pytest.raises(ValueError, match=r"row 2.*before its entry"):
        tiny(entry="start").fit(X, np.linspace(4, 6, 8))


def test_non_detects_are_censored_at_the_least_value():
    x = np.linspace(0, 1, 30)[:, None]
    y = np.exp(2 * x[:, 0] + np.random.default_rng(0).normal(0, 0.3, 30)).round(2)
    is_low, least = y < 1.5, y[y >= 1.5].min()
    written = pd.Series(y, dtype=object).mask(is_low, "ND")
    with pytest.warns(bnnmc.DataWarning, match=f"'ND' as <{least}"):
        model = tiny().fit(x, written)
    with pytest.warns(bnnmc.DataWarning, match="bounds"):
        assert model.score(x, written) == model.score(x[~is_low], y[~is_low])
    assert_same_draws(model, tiny().fit(x, np.where(is_low, least, y), censored=-1 * is_low))
    assert np.isfinite(bnnmc.scorers.log_likelihood(model, x[~is_low], written[~is_low].map(str)))


@given(st.sampled_from(NON_DETECTS), st.permutations(["0.5", "<0.1", "<0.2", "3.5", ">9.5"]))
def test_a_non_detect_is_below_the_highest_stated_limit(word, others):
    bare, sides = without_bounds(pd.Series([word, *others], dtype=object))
    assert (float(bare[0]), sides[0], sides.sum()) == (0.2, -1, -2)


def test_a_limit_that_cannot_be_told_is_asked_for():
    x = np.arange(6.0)[:, None]
    with pytest.raises(ValueError, match=r"row 1.*'ND' is below a detection limit"):
        tiny().fit(x, ["0", "ND", "1.5", "2", "3", "4"])
    with pytest.raises(ValueError, match=r"row 1.*is below a detection limit"):
        tiny().fit(pd.DataFrame({"lead": ["0.5", "ND", "1.5", "2", "3", "4"]}), x[:, 0])
