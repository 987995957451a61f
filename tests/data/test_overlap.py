"""Which rows of a table a model has: known ones count once, and new ones are never dropped."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bnnmc.data.overlap import NEW, find_overlap
from bnnmc.data.rows import Rows


def rows(table, censored=None, weights=1.0):
    table = np.array(table, float)
    sides = None if censored is None else np.array(censored, float)[:, None]
    return Rows(table[:, :-1], table[:, -1:], weights * np.ones(len(table)), censored=sides)


def overlap(earlier, table, has_weights=False):
    known, is_revised = find_overlap(earlier, table, has_weights)
    return known.tolist(), np.flatnonzero(is_revised).tolist()


BOOK = np.random.default_rng(0).normal(size=(40, 3))
COIN_TOSSES = np.random.default_rng(0).integers(0, 2, (300, 3))


@given(st.lists(st.integers(0, 39), min_size=1, unique=True))
def test_any_rows_of_the_book_in_any_order(picks):
    wanted = [k if k < 30 else NEW for k in picks]
    assert overlap(rows(BOOK[:30]), rows(BOOK[picks])) == (wanted, [])


def test_rows_that_went_through_a_spreadsheet_are_the_same():
    rounded = [[float(f"{value:.15g}") for value in row] for row in BOOK]
    assert overlap(rows(BOOK), rows(rounded))[0] == list(range(40))


def test_a_row_that_the_book_has_twice_and_the_model_once_is_a_repeat():
    assert overlap(rows(BOOK[:3]), rows(BOOK[[0, 1, 2, 1]]))[0] == [0, 1, 2, NEW]


def test_the_same_inputs_with_other_results_are_new():
    again = BOOK + np.array([0, 0, 0.1])
    assert overlap(rows(BOOK), rows(again)) == ([NEW] * 40, [])
    assert overlap(rows(BOOK), rows([*BOOK, *again])) == ([*range(40), *[NEW] * 40], [])


def test_a_row_that_had_no_result_is_new_once_it_has_one():
    planned = np.where(np.arange(3) == 2, np.nan, BOOK[5])
    assert overlap(rows([*BOOK[:5], planned]), rows(BOOK[:6]))[0] == [0, 1, 2, 3, 4, NEW]


@pytest.mark.parametrize("column", [0, 2])
def test_a_cell_that_was_corrected_in_its_place(column):
    earlier = BOOK[:30].copy()
    earlier[7, column] *= 10
    assert overlap(rows(earlier), rows(BOOK)) == ([*range(30), *[NEW] * 10], [7])


def test_a_near_row_out_of_place_may_be_a_correction_or_a_repeat():
    window = [*BOOK[1:], BOOK[0] + [0, 0, 1]]
    with pytest.raises(ValueError, match=r"row 39: .* a correction or a new result"):
        overlap(rows(BOOK), rows(window))


def test_lives_that_went_on_replace_their_bounds():
    monday = rows([[150, 10], [150, 10], [170, 10], [170, 4]], [1, 1, 1, 0])
    friday = rows([[150, 14], [150, 14], [170, 12], [170, 4], [190, 2]], [1, 1, 0, 0, 1])
    assert overlap(monday, friday) == ([0, 1, 2, 3, NEW], [0, 1, 2])


def test_a_shorter_life_is_another_specimen():
    running = rows([[150, 10], [170, 10]], [1, 1])
    assert overlap(running, rows([[150, 14], [170, 6]], [1, 0])) == ([NEW, NEW], [])


def test_where_equal_rows_are_usual_only_their_order_shows_the_known_ones():
    earlier = rows(COIN_TOSSES[:100])
    assert overlap(earlier, rows(COIN_TOSSES[100:120]))[0] == [NEW] * 20
    assert overlap(earlier, rows(COIN_TOSSES[:120]))[0] == [*range(100), *[NEW] * 20]
    assert overlap(earlier, rows(COIN_TOSSES[80:110]))[0] == [*range(80, 100), *[NEW] * 10]
    assert overlap(earlier, rows(COIN_TOSSES[40:60]))[0] == list(range(40, 60))
    with pytest.raises(ValueError, match=r"so common .* all_new=True"):
        overlap(earlier, rows(COIN_TOSSES[:120][::-1]))


def test_a_known_row_with_another_weight_is_refused():
    with pytest.raises(ValueError, match="row 0: the model has this row with another weight"):
        overlap(rows(BOOK), rows(BOOK, weights=2), has_weights=True)
