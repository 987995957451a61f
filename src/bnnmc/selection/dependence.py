"""Folds that respect groups and time order, where random folds would be optimistic."""

from dataclasses import dataclass, field, replace

import numpy as np

from bnnmc.data.dataset import Dataset, numbered
from bnnmc.families.regression import Regression
from bnnmc.model.model import Model
from bnnmc.planning.request import Roles
from bnnmc.selection.leaks.groups import Groups, find_groups
from bnnmc.selection.leaks.order import find_sorting, find_time, sorting_problem
from bnnmc.selection.leaks.table import Table
from bnnmc.selection.splitting import Fold, Pairs, Positions, Splitter, forward_pairs, make_folds

TO_OVERRULE = "To judge it on more rows like these instead, give cv=KFold(shuffle=True)."


@dataclass(frozen=True)
class Splitting:
    folds: list[Fold]
    groups: Positions | None = None  # of each row; rows with the same time form a group
    words: str = ""  # describes an automatic split, for a title
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # leaks that these folds do not stop


def choose_folds(
    model: Model,
    data: Dataset,
    cv: int | Splitter | Pairs,
    groups: Positions | None,
    seed: int | np.random.SeedSequence | None,
    roles: Roles,
) -> Splitting:
    """Make the folds, by group or by time if the rows of `data`, fitted by `model`, are dependent.

    They are if `roles` say so, or if their errors show it.
    The user's own folds or groups are kept. So are unshuffled folds (no seed), with a problem
    noted.
    """
    has_classes = not isinstance(model.family, Regression)
    table, used = Table.of(model.columns, model.given, has_classes), data.is_informative

    def of_all_rows(numbers: Positions) -> Positions:
        spread = np.zeros(len(used), np.intp)
        spread[used] = numbers
        return spread

    classes = of_all_rows(table.y[:, 0].astype(np.intp)) if has_classes else None
    asked = Splitting(make_folds(cv, data, groups, classes, seed), groups)
    if not isinstance(cv, int | np.integer):
        return asked
    if (counter := find_sorting(table)) is not None:
        asked = replace(asked, problems=[sorting_problem(table, counter)])
    if groups is not None:
        return asked
    subjects, time = _stated(table, roles)
    is_stated, levels = subjects is not None or time is not None, None
    if not is_stated:
        subjects, levels = find_groups(table)
        time = find_time(table) if counter is None else None
    if time is not None and _keeps_whole(times := _time_numbers(table, time), subjects):
        name, groups = table.columns[time].name, of_all_rows(times)
        cv = forward_pairs(groups, min(cv, times.max()))
        found = (
            f"The rows are ordered by {name!r}" if is_stated else f"The target drifts with {name!r}"
        )
        words, action = later_words(name), "each fold was predicted from the rows before it"
    elif subjects is not None:
        groups, found = of_all_rows(subjects.numbers), _group_words(table, subjects)
        words, action = ", with related rows held out together", "these were held out together"
        cv = min(cv, subjects.n_groups)
    else:
        return replace(asked, notes=[] if levels is None else [_levels_note(table, levels)])
    if seed is None and not is_stated:
        problem = f"{found}, so folds dealt in turn flatter the model: have them shuffled."
        return replace(asked, problems=[*asked.problems, problem])
    notes = [f"{found}. Random folds would flatter the model, so {action}. {TO_OVERRULE}"]
    if time is not None and isinstance(cv, int | np.integer):
        notes.append(
            f"These figures are for the table's own span of {table.columns[time].name!r}. To judge "
            "the model on later rows, give cv=TimeSeriesSplit()."
        )
    folds = make_folds(cv, data, groups, classes, seed)
    return Splitting(folds, groups, words, notes, asked.problems)


def _stated(table: Table, roles: Roles) -> tuple[Groups | None, int | None]:
    """The first group or the time. Of both, the one that has more values: subjects seen a few
    times are a sample of others, and a few long series are there to be forecast.
    """
    n_times = 0 if roles.time is None else len(np.unique(_time_numbers(table, roles.time)))
    for j in roles.groups:
        if table.n_values[j] >= max(n_times, 2):
            return Groups.labelled_by(table, j), None
    return None, roles.time if n_times > 2 else None


def later_words(name: str | int) -> str:
    return f", each predicted from those of an earlier {name!r}"


def _time_numbers(table: Table, column: int) -> Positions:
    """A row without a time counts as the earliest."""
    return np.unique(np.nan_to_num(table.X[:, column], nan=-np.inf), return_inverse=True)[1]


def _keeps_whole(times: Positions, groups: Groups | None) -> bool:
    """Whether each group lies at one time."""
    return groups is None or numbered(np.c_[groups.numbers, times]).max() < groups.n_groups


def _group_words(table: Table, groups: Groups) -> str:
    if not groups.columns:
        return f"{len(table) - groups.n_groups:,} rows repeat another row, as after a join"
    return (
        f"The rows fall into {groups.n_groups:,} groups by {groups.names(table)}, like subjects or "
        "batches, and those of a group share their errors"
    )


def _levels_note(table: Table, levels: Groups) -> str:
    return (
        f"These figures are for the {levels.n_groups:,} known values of {levels.names(table)}. To "
        "judge the model on new ones, name the groups with groups=."
    )
