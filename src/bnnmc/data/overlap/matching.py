"""Pairing a table's rows with a model's: by their ids if those can be trusted, or else by value."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from bnnmc.data.checks import count_rows
from bnnmc.data.dataset import Dataset
from bnnmc.data.overlap.tables import NEW, Keys, Mask, Positions, Tables, paired

# Significance levels: matching rows are taken as the same rows if new ones would match as well with
# less than this probability. An incomplete row is expected to come back, so its level is looser.
CHANCE, CHANCE_IF_UNFINISHED = 1e-3, 0.05
# Ids are trusted if this share of the rows with a known one resemble the row that had it.
RESEMBLING_SHARE = 0.75
# The most corrections, as a fraction of the unchanged rows; more are likely a replicate experiment.
# The limit is lower where results are so coarse that a replicate often matches exactly.
CORRECTED_SHARE, CORRECTED_SHARE_IF_COARSE = 0.25, 0.05
MOST_GAP_PATTERNS, ROUNDS = 64, 4  # each takes a pass over the table


class Overlap(NamedTuple):
    """Each table row's match in the model. A row without a target or a weight is NEW."""

    known: Positions  # the model's row that it is, or NEW
    is_revised: Mask  # whether it has since been completed or corrected
    has_corrections: bool = False

    @classmethod
    def none(cls, n_rows: int) -> "Overlap":
        return cls(np.full(n_rows, NEW), np.zeros(n_rows, bool))


class _Ambiguous(Exception):
    """Rows cannot be told to be old or new. The arguments are the reason and an example row."""


def find_overlap(
    earlier: Dataset, table: Dataset, ids: Iterable[tuple[np.ndarray, np.ndarray]] = ()
) -> Overlap:
    """`ids` has both tables' labels in each column that may name the rows.

    Raises where it cannot be told whether rows are old or new.
    """
    old, new = np.flatnonzero(earlier.is_informative), np.flatnonzero(table.is_informative)
    known, is_revised, _ = Overlap.none(len(table))
    if not (len(old) and len(new)):
        return Overlap(known, is_revised)
    tables = Tables(earlier.take(old), table.take(new))
    try:
        _check_censoring_direction(tables)
        by_ids = (_by_ids(tables, own[old], given[new]) for own, given in ids)
        pairing = next((each for each in by_ids if each is not None), None)
        pairing = _by_values(tables) if pairing is None else pairing
        is_corrected = _corrections(tables, pairing)
        _check_corrections(tables, is_corrected, int(np.sum((pairing != NEW) & ~is_corrected)))
    except _Ambiguous as doubt:
        raise unclear(int(new[doubt.args[1]]), doubt.args[0]) from None
    known[new] = np.where(pairing == NEW, NEW, old[pairing])
    is_revised[new] = (pairing != NEW) & ~tables.are_equal(pairing)
    return Overlap(known, is_revised, bool(is_corrected.any()))


def last_rows_again(earlier: Dataset, table: Dataset) -> Overlap:
    """No overlap, unless the whole table equals the model's last rows."""
    overlap, new = Overlap.none(len(table)), np.flatnonzero(table.is_informative)
    if 0 < len(new) < len(earlier):
        last = np.arange(len(earlier) - len(new), len(earlier))
        if Tables(earlier.take(last), table.take(new)).are_equal(np.arange(len(new))).all():
            overlap.known[new] = last
    return overlap


def unclear(row: int, problem: str) -> ValueError:
    return ValueError(
        f"X, row {row}: {problem}. If the table is all the data, fit it afresh; if not, give only "
        "the new rows, with all_new=True"
    )


def _check_censoring_direction(tables: Tables) -> None:
    if not (tables.old_sides.any() and tables.new_sides.any()):
        return
    pairing = tables.paired_whatever_their_censoring()
    is_flipped = (pairing != NEW) & ~tables.are_equal(pairing)
    if 2 * is_flipped.sum() > len(tables.old) and tables.new_sides[is_flipped].any():
        raise _Ambiguous(
            "the model has these rows with the opposite censoring", is_flipped.argmax()
        )


def _corrections(tables: Tables, pairing: Positions) -> Mask:
    """Paired rows that conflict. Inputs may change freely when a censored value is extended."""
    conflicts, is_extended = tables.conflicts(pairing), tables.is_extended(pairing)
    has_moved = (is_extended & (tables.new != tables.old[pairing])).any(axis=1)
    conflicts[has_moved, : tables.n_inputs] = False
    return (pairing != NEW) & conflicts.any(axis=1)


def _check_corrections(tables: Tables, is_corrected: Mask, n_unchanged: int) -> None:
    share = CORRECTED_SHARE if tables.has_fine_targets else CORRECTED_SHARE_IF_COARSE
    if (count := int(is_corrected.sum())) > share * n_unchanged:
        raise _Ambiguous(
            f"the table has {count_rows(count)}, such as this, with other values than the model's, "
            "which may be corrections or new results",
            is_corrected.argmax(),
        )


def _by_ids(tables: Tables, old: np.ndarray, new: np.ndarray) -> Positions | None:
    """Pair by id. None if ids and values disagree, as when each file numbers its rows anew."""
    if pd.isna(old).any() or pd.isna(new).any():
        return None
    old_ids, new_ids = map(pd.util.hash_array, (old, new))
    pairing = paired(old_ids + tables.old_keys, new_ids + tables.new_keys)
    absent, rest = np.flatnonzero(tables.absent(pairing)), np.flatnonzero(pairing == NEW)
    found = paired(old_ids[absent], new_ids[rest])
    pairing[rest[found != NEW]] = absent[found[found != NEW]]
    has_other_inputs = tables.conflicts(pairing)[:, : tables.n_inputs].any(axis=1)
    n_unlike = np.sum(has_other_inputs & _corrections(tables, pairing))
    if n_unlike > (1 - RESEMBLING_SHARE) * np.sum(pairing != NEW):
        return None
    if not tables.has_fine_targets:
        return pairing
    # An id may have been changed: a new row would not have the very same result.
    is_exact = ~tables.is_open[:, tables.n_inputs :].all(axis=1)
    return tables.paired_on(np.ones(tables.old.shape[1], bool), pairing, is_exact)


def _by_values(tables: Tables) -> Positions:
    same = paired(tables.old_keys, tables.new_keys)
    completed = _with_completed_rows(tables, same)
    if not (same != NEW).any() or (
        not tables.absent(completed).any() and (completed != same).any()
    ):
        return completed
    if not _are_beyond_chance(tables, same):
        return _among_common_rows(tables, same)
    pairing = _with_rows_corrected_in_place(tables, completed)
    repeats_most_rows = 2 * np.sum(pairing != NEW) >= len(tables.old)
    # A row that differs in one cell is new, unless the table repeats most old rows but lacks that
    # one.
    is_target = np.arange(tables.old.shape[1]) >= tables.n_inputs
    others = [np.arange(len(is_target)) == j for j in range(tables.n_inputs) if repeats_most_rows]
    absent = tables.absent(pairing)
    for differing in [is_target, *others] if absent.any() else []:
        is_near = tables.paired_on(~differing, pairing, absent) != pairing
        if repeats_most_rows and is_near.any():
            raise _Ambiguous(
                "this is nearly a row that the model has and the table lacks, so it may be a "
                "correction or a new result",
                is_near.argmax(),
            )
        if not tables.has_fine_targets:  # equal rows may also come from a replicate
            _check_corrections(tables, is_near, int(np.sum(same != NEW)))
    return pairing


def _are_beyond_chance(tables: Tables, same: Positions) -> bool:
    """Whether too many rows match for chance. Censored rows, which often tie, are left out."""
    is_exact, is_new_exact = (~sides.any(axis=1) for sides in (tables.old_sides, tables.new_sides))
    if not (n_same := int(np.sum((same != NEW) & is_new_exact))):
        return False
    repeat_rate = np.mean(_count_twins(tables.old_keys[is_exact]) > 0)  # Good-Turing
    return bool(bdtrc(n_same - 1, int(is_new_exact.sum()), repeat_rate) <= CHANCE)


def _with_completed_rows(tables: Tables, same: Positions) -> Positions:
    """Also pair rows whose gaps have been filled, or whose censored values have been extended."""
    absent, is_given = tables.absent(same), ~np.isnan(tables.new).all(axis=0)
    is_waiting = absent & tables.is_open[:, is_given].any(axis=1)
    patterns, counts = np.unique(tables.is_open[is_waiting], axis=0, return_counts=True)
    pairing = same
    for is_open in patterns[np.argsort(-counts)[:MOST_GAP_PATTERNS]]:
        among, may_fit = (tables.is_open == is_open).all(axis=1), np.ones(len(same), bool)
        # A row that does not fit may have kept a later one from its partner.
        for _ in range(ROUNDS):
            near = tables.paired_on(~is_open, pairing, among, may_fit)
            if not (misfits := (near != pairing) & tables.conflicts(near).any(axis=1)).any():
                break
            may_fit &= ~misfits
        pairing = np.where(misfits, pairing, near)
    is_completed = pairing != same
    n_running = np.sum(absent & tables.old_sides.any(axis=1))
    has_all_running = 0 < n_running == tables.old_sides[pairing[is_completed]].any(axis=1).sum()
    repeats_most_rows = (same != NEW).any() and 2 * np.sum(pairing != NEW) >= len(tables.old)
    if has_all_running or repeats_most_rows or not is_completed.any():
        return pairing
    counts = np.column_stack([_count_twins(own) + 1 for own in tables.old_hashes.T])
    chances = len(tables.new) * np.where(tables.is_open, 1, counts / len(tables.old)).prod(axis=1)
    return np.where(chances[pairing] < CHANCE_IF_UNFINISHED, pairing, same)


def _with_rows_corrected_in_place(tables: Tables, pairing: Positions) -> Positions:
    """Also pairs rows that differ in one cell, and lie beside the same row in both tables."""
    for side, step in (1, 1), (-1, -1), (1, -1), (-1, 1):
        beside = np.roll(pairing, side)
        beside[min(side, 0)] = NEW
        places = np.clip(beside + step, 0, len(tables.old) - 1)
        fits = (pairing == NEW) & (beside != NEW) & tables.absent(pairing)[places]
        agrees = (tables.old[places] == tables.new).any(axis=1)
        pairing = np.where(
            fits & agrees & (tables.conflicts(places).sum(axis=1) <= 1), places, pairing
        )
    return pairing


def _among_common_rows(tables: Tables, same: Positions) -> Positions:
    """Where equal rows are usual, only their order shows that they are the same ones."""
    pairing, n_old, twins = np.full(len(same), NEW), len(tables.old), _count_twins(tables.old_keys)
    start = _start_of_overlap(tables.old_keys, tables.new_keys)
    run = np.arange(start, min(n_old, start + len(same)))
    n_places = n_old if start + len(same) < n_old else 1  # for a run that ends anywhere
    chances = (twins[run] + max(float(np.mean(twins > 0)), 1 / n_old)) / n_old
    if len(run) and np.log(chances).sum() + np.log(n_places) < np.log(CHANCE):
        pairing[: len(run)] = run
    elif 2 * (n_same := int(np.sum(same != NEW))) >= n_old:
        raise _Ambiguous(
            f"the table has {count_rows(n_same)}, such as this, that the model has too, but equal "
            "rows are so common in these data that they may be new",
            (same != NEW).argmax(),
        )
    return pairing


def _count_twins(keys: Keys) -> Positions:
    _, same, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return counts[same] - 1


def _start_of_overlap(old: Keys, new: Keys) -> int:
    """The first earlier row from which the two agree until one of them ends, or `len(old)`."""
    old_bytes, new_bytes, size = old.tobytes(), new.tobytes(), old.itemsize
    if (found := old_bytes.find(new_bytes)) >= 0:
        return found // size
    rest = memoryview(old_bytes)
    starts = np.flatnonzero(old == new[0]).tolist()
    return int(next((k for k in starts if new_bytes.startswith(rest[k * size :])), len(old)))
