from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from bnnmc import MarkovChain

pytestmark = pytest.mark.filterwarnings("error")

GAPPED = [None, 0, 0, 1, None, 1, 0, None, None, 0, 1, None]
MASKED = np.ma.masked_equal([7 if state is None else state for state in GAPPED], 7)
CHAIN = MarkovChain([[0.1, 0.9, 0], [0.3, 0.2, 0.5], [0.6, 0.1, 0.3]])


@pytest.mark.parametrize(
    "sequence",
    [
        GAPPED,
        np.array(GAPPED, float),
        MASKED,
        list(MASKED),
        pd.Series(GAPPED, dtype="Int64"),
        pd.Series(GAPPED, dtype="category"),
        pl.Series(GAPPED),
        pa.array(GAPPED),
        pa.chunked_array([GAPPED[:5], GAPPED[5:]]),
    ],
    ids=lambda sequence: type(sequence).__name__,
)
def test_no_step_is_counted_across_a_gap_however_it_is_marked(sequence):
    chain = MarkovChain.from_sequences([sequence])
    assert chain.labels == [0, 1]
    assert_allclose(chain.P, [[1 / 3, 2 / 3], [1, 0]])
    assert CHAIN.log_likelihood(sequence) == CHAIN.log_likelihood(GAPPED)


def test_a_table_of_sequences_may_be_padded():
    rows = [["a", "a", "b"], ["b", "a", None]]
    assert_allclose(MarkovChain.from_sequences(pd.DataFrame(rows)).P, [[0.5, 0.5], [1, 0]])


@given(st.lists(st.sampled_from([0, 1, 2, None]), max_size=5))
def test_the_likelihood_sums_over_every_way_to_fill_the_gaps(rest):
    ways = np.array(list(product([1], *(range(3) if s is None else [s] for s in rest))))
    total = CHAIN.P[ways[:, :-1], ways[:, 1:]].prod(axis=1).sum()
    assert np.exp(CHAIN.log_likelihood([None, 1, *rest])) == pytest.approx(total)


@pytest.mark.parametrize("word", ["", "nan", "<NA>"])
def test_text_that_looks_like_a_gap_is_a_state_with_a_warning(word):
    sequence = ["a", word, "a"]
    with pytest.warns(UserWarning, match="taken as a state") as said:
        assert word in MarkovChain.from_sequences([sequence]).labels
    assert said[0].filename == __file__
    MarkovChain.from_sequences([sequence], labels=["a", word])


def test_absent_days_are_pointed_out():
    days = pd.Series(GAPPED, pd.date_range("2024-01-01", periods=len(GAPPED))).dropna()
    for use in (CHAIN.log_likelihood, lambda days: MarkovChain.from_sequences([days])):
        with pytest.warns(UserWarning, match="unevenly spaced") as said:
            use(days)
        assert said[0].filename == __file__
    assert CHAIN.log_likelihood(days.asfreq("D")) == CHAIN.log_likelihood(GAPPED)


@pytest.mark.parametrize("sequence", [[0, None, 1], [None, None]])
def test_gaps_that_leave_no_step_are_refused(sequence):
    with pytest.raises(ValueError, match="no step"):
        MarkovChain.from_sequences([sequence])


def test_a_gap_is_no_target():
    with pytest.raises(ValueError, match="None is not a state"):
        CHAIN.passage_times([0, None])
