"""Which rows each fold is fitted to and tested on, from `cv=` and `groups=`."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.model_selection import TimeSeriesSplit

from bnnmc.data.checks import check_length, refuse_cells
from bnnmc.data.dataset import Dataset
from bnnmc.data.frames import TableLike
from bnnmc.data.settings import check_count

Positions = NDArray[np.intp]
Pairs = Iterable[tuple[ArrayLike, ArrayLike]]


class Splitter(Protocol):
    """As in `sklearn.model_selection`."""

    def split(self, X: TableLike, y: TableLike, groups: Positions | None) -> Pairs: ...


class Fold(NamedTuple):
    """A row may be in neither, be tested in several folds, or be repeated in `train`."""

    train: Positions
    test: Positions


def group_numbers(groups: ArrayLike | None, n_rows: int) -> Positions | None:
    """Group codes in the labels' sorted order, so a splitter treats codes and labels alike."""
    if groups is None:
        return None
    labels = np.asarray(groups, dtype=object if isinstance(groups, list | tuple) else None)
    if labels.ndim == 0 or labels.shape[1:] not in ((), (1,)):
        raise ValueError(f"groups must have one label for each row, not the shape {labels.shape}")
    check_length("groups", labels, n_rows)
    numbers = pd.factorize(labels.ravel(), sort=True)[0]
    refuse_cells("groups", numbers < 0, "a missing label is not allowed")
    return numbers


def deal_folds(
    n_rows: int,
    n_folds: int,
    seed: int | np.random.SeedSequence | None,
    classes: Positions | None = None,
) -> Positions:
    """Each row's fold: in rotation without a seed, or else shuffled and stratified by class."""
    order = np.arange(n_rows)
    if seed is not None:
        order = np.random.default_rng(seed).permutation(n_rows)
        if classes is not None:
            order = order[np.argsort(classes[order], kind="stable")]
    return np.argsort(order) % n_folds


def make_folds(
    cv: int | Splitter | Pairs,
    data: Dataset,
    groups: Positions | None,
    classes: Positions | None,
    seed: int | np.random.SeedSequence | None,
) -> list[Fold]:
    """Folds of the rows that have a target and a weight. An integer `cv` is an upper limit."""
    used = data.is_informative
    if isinstance(cv, int | np.integer):
        return _dealt(check_count("cv", cv, 2), np.flatnonzero(used), groups, classes, seed)
    if isinstance(cv, type | str) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise ValueError(
            "cv must be a number of folds, a splitter such as GroupKFold(5), or (train, test) "
            f"pairs of row numbers, not {cv!r}"
        )
    given = {} if groups is None else {"groups": groups}
    pairs = cv.split(data.X, data.y, **given) if hasattr(cv, "split") else cv
    folds = []
    for number, pair in enumerate(pairs):
        train, test = (rows[used[rows]] for rows in _positions(pair, number, len(used)))
        if len(both := np.intersect1d(train, test)):
            raise ValueError(f"cv, fold {number}: row {both[0]} is both fitted to and tested")
        if len(test) and not len(train):
            raise ValueError(f"cv, fold {number}: no row with a target is left to fit to")
        if len(test):
            folds.append(Fold(train, np.unique(test)))
    if not folds:
        raise ValueError("cv tests no row that has a target and a weight")
    return folds


def forward_pairs(times: Positions, n_folds: int) -> Pairs:
    """Forward-chaining folds of time ranks. Rows with the same time stay on one side."""
    spans = TimeSeriesSplit(n_folds).split(np.arange(times.max() + 1))
    return [(np.isin(times, earlier), np.isin(times, later)) for earlier, later in spans]


def _dealt(
    n_folds: int,
    rows: Positions,
    groups: Positions | None,
    classes: Positions | None,
    seed: int | np.random.SeedSequence | None,
) -> list[Fold]:
    """K folds that keep groups whole, stratified by the class of each group's first row."""
    units = pd.factorize(rows if groups is None else groups[rows])[0]
    firsts = rows[np.unique(units, return_index=True)[1]]
    if len(firsts) < 2:
        what = "rows" if groups is None else "groups"
        raise ValueError(f"holding {what} out needs at least 2 with a target and a weight")
    n_folds = min(n_folds, len(firsts))
    dealt = deal_folds(len(firsts), n_folds, seed, None if classes is None else classes[firsts])
    return [Fold(rows[dealt[units] != k], rows[dealt[units] == k]) for k in range(n_folds)]


def _positions(pair: Iterable[ArrayLike], number: int, n_rows: int) -> Fold:
    try:
        train, test = (
            np.arange(n_rows)[np.asarray(rows) if np.size(rows) else []] for rows in pair
        )
        if train.ndim == test.ndim == 1:
            return Fold(train, test)
    except (IndexError, TypeError, ValueError):
        pass
    raise ValueError(f"cv, fold {number}: needs two lists of row numbers, each under {n_rows:,}")
