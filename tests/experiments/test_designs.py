import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

import bnnmc

pytestmark = pytest.mark.filterwarnings("error")


def test_each_input_is_covered_evenly_on_its_own_scale():
    bounds = {
        "share": (0, 1),
        "dose": (1e-4, 100),
        "stirs": (1, 4),
        "pH": bnnmc.Range(0.1, 0.65, 0.1),
        "salt": ["NaCl", "KCl", "none"],
        "lid": [False, True],
        "size": {5, 50},
        "site": "north",
    }
    runs = bnnmc.design(bounds, 12)
    assert sorted((runs.share * 12).astype(int)) == list(range(12))
    assert sorted(np.floor(2 * np.log10(runs.dose))) == list(range(-8, 4))
    levels = [range(1, 5), [0.1, 0.2, 0.3, 0.4, 0.5, 0.6], bounds["salt"], [False, True], [5, 50]]
    for name, own in zip(list(bounds)[2:], [*levels, ["north"]], strict=True):
        assert runs[name].value_counts().to_dict() == dict.fromkeys(own, 12 / len(own))
    assert runs.stirs.dtype == np.int64
    pd.testing.assert_frame_equal(runs, bnnmc.design(bounds, 12))


@settings(max_examples=5)
@given(st.integers(0, 10**6), st.integers(3, 5), st.sampled_from([None, 1, 2.5]))
def test_a_mixture_keeps_its_sum_and_its_runs_apart(seed, n_parts, step):
    names = "abcde"[:n_parts]
    rules = [" + ".join(names) + " = 100", "a <= 2 b"]
    runs = bnnmc.design(dict.fromkeys(names, bnnmc.Range(0, 80, step)), 10, rules, seed)
    np.testing.assert_allclose(runs.sum(axis=1), 100)
    assert (runs.a <= 2 * runs.b + 1e-9).all()
    assert step is None or not (runs % step).any(axis=None)
    assert pdist(runs).min() > 10


def test_a_small_grid_is_used_up_before_any_run_is_repeated():
    grid = {"a": (1, 3), "b": ["x", "y"], "c": (1, 2)}
    assert not bnnmc.design(grid, 12).duplicated().any()
    with pytest.warns(bnnmc.DataWarning, match="only 12 new settings"):
        assert len(bnnmc.design(grid, 14).drop_duplicates()) == 12


@pytest.mark.parametrize(
    ("bounds", "words"),
    [
        ({}, "bounds must be a dict"),
        ({"a": (5, 1)}, r"bounds\['a'\]: a range's lower end comes first"),
        ({"a": (0, np.inf)}, "finite numbers or labels"),
        ({"a": (0, None)}, "finite numbers or labels"),
        ({"a": []}, "finite numbers or labels"),
        ({"a": (2, 5)}, "no point was found"),
        ({"a": ["x", "y"]}, "which is not a number"),
    ],
)
def test_bad_bounds_name_their_cause(bounds, words):
    with pytest.raises(ValueError, match=words):
        bnnmc.design(bounds, 4, "a <= 1")
