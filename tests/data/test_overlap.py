"""Which rows of a table a model has: known ones count once, and new ones are never dropped."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bnnmc.data.dataset import Dataset
from bnnmc.data.overlap.joining import join
from bnnmc.data.overlap.matching import find_overlap
from bnnmc.data.overlap.tables import NEW


def rows(table, censored=None, weights=1.0):
    table = np.array(table, float)
    fields = {} if censored is None else {"censored": np.array(censored, float)[:, None]}
    return Dataset(table[:, :-1], table[:, -1:], weights * np.ones(len(table)), fields)


def overlap(earlier, table, *ids):
    labels = [[np.array([f"s{k}" for k in own], object) for own in ids]] if ids else []
    known, is_revised, _ = find_overlap(earlier, table, labels)
    return known.tolist(), np.flatnonzero(is_revised).tolist()


BOOK = np.random.default_rng(0).normal(size=(40, 3))
COIN_TOSSES = np.random.default_rng(0).integers(0, 2, (300, 3))


@given(st.lists(st.integers(0, 39), min_size=1, unique=True))
def test_any_rows_of_the_book_in_any_order(picks):
    wanted = [k if k < 30 else NEW for k in picks]
    assert overlap(rows(BOOK[:30]), rows(BOOK[picks])) == (wanted, [])


@pytest.mark.parametrize("rounded", [BOOK.astype(np.float32), BOOK.round(8), BOOK * (1 + 1e-15)])
def test_rows_that_were_rounded_on_their_way_are_the_same(rounded):
    assert overlap(rows(BOOK), rows(rounded)) == (list(range(40)), [])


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


def test_other_weights_hold_if_the_table_has_all_the_rows():
    def joined(table, has_weights=True):
        return join(earlier, table, find_overlap(earlier, table), has_weights).rows.weights

    earlier = rows(BOOK[:30], weights=1 / 30)
    assert set(joined(rows(BOOK, weights=1 / 40))) == {1 / 40}
    corrected = BOOK[:31] + np.where(np.arange(31) == 3, 1, 0)[:, None] * [0, 0, 1]
    assert joined(rows(corrected), has_weights=False).tolist() == [1 / 30] * 30 + [1]
    with pytest.raises(ValueError, match="row 0: the model has this row with another weight"):
        joined(rows(BOOK[5:], weights=2))


DESIGN = np.array([[a, b, 3 * a + b] for a in range(3) for b in range(4)], float)


@pytest.mark.parametrize("n_equal", [4, 7, 11])
def test_a_replicate_with_some_equal_results_is_new_by_its_ids_or_else_refused(n_equal):
    again = rows(DESIGN + (np.arange(12) >= n_equal)[:, None] * [0, 0, 1])
    assert overlap(rows(DESIGN), again, range(12), range(12, 24)) == ([NEW] * 12, [])
    for ids in [], [range(12), range(12)]:
        with pytest.raises(ValueError, match=r"corrections? or (a )?new result"):
            overlap(rows(DESIGN), again, *ids)


def test_ids_follow_rows_through_a_sort_and_a_correction():
    book, order = np.tile(DESIGN, (3, 1)), np.random.default_rng(0).permutation(36)
    table = book[order] + (order == 5)[:, None] * [0, 0, 1]
    wanted = np.where(order < 30, order, NEW).tolist(), [order.tolist().index(5)]
    assert overlap(rows(book[:30]), rows(table), range(30), order) == wanted


def test_numbers_that_each_file_gives_anew_are_no_ids():
    assert overlap(rows(BOOK[:20]), rows(BOOK[20:]), range(20), range(20))[0] == [NEW] * 20
    known = overlap(rows(BOOK[:20]), rows(BOOK[::-1]), range(20), range(40))[0]
    assert known == [*[NEW] * 20, *range(19, -1, -1)]


def test_a_book_in_which_every_result_or_every_sense_changed_is_refused():
    with pytest.raises(ValueError, match="40 rows, such as this, with other values"):
        overlap(rows(BOOK), rows(BOOK * [1, 1, 1.02]), range(40), range(40))
    died = np.arange(40) % 2
    with pytest.raises(ValueError, match="fit it afresh"):
        overlap(rows(BOOK, died), rows(BOOK, 1 - died))


def test_gaps_that_were_filled_in_a_few_rows():
    earlier = BOOK.copy()
    earlier[37:, 1] = np.nan
    assert overlap(rows(earlier), rows(BOOK[37:])) == ([37, 38, 39], [0, 1, 2])
    earlier[37:, 0] = np.nan
    assert overlap(rows(earlier), rows(BOOK)) == (list(range(40)), [37, 38, 39])


def test_a_correction_among_lives_that_went_on():
    heat, lives = np.repeat([150, 170, 190], 8), 100.0 + 37 * (np.arange(24) * 5 % 24)

    def on(hour, lives):
        return rows(np.c_[heat, np.minimum(lives, hour)], lives > hour)

    known, revised = overlap(on(500, lives), on(600, lives + (np.arange(24) == 1)))
    assert (known, revised) == (list(range(24)), sorted([1, *np.flatnonzero(lives > 500)]))


def test_a_correction_in_a_part_of_the_book_or_with_the_newest_first():
    corrected = BOOK + (np.arange(40) == 25)[:, None] * [0, 0, 1]
    assert overlap(rows(BOOK[:30]), rows(corrected[20:])) == ([*range(20, 30), *[NEW] * 10], [5])
    assert overlap(rows(BOOK[:30]), rows(corrected[::-1]))[1] == [14]
