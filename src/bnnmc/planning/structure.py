"""The terms that a table's structure calls for: of time, groups, repeats, counts and entry."""

from dataclasses import replace

import numpy as np

from bnnmc.data.dataset import Dataset, numbered
from bnnmc.data.encoding.encoding import count_levels
from bnnmc.families.noise import GaussianNoise
from bnnmc.model.effects.effect import RandomEffect
from bnnmc.model.effects.levels import SharedErrors
from bnnmc.model.effects.process import Process
from bnnmc.model.known import Entry
from bnnmc.model.terms import Term
from bnnmc.planning.counts import count_term
from bnnmc.planning.defaults import Defaults
from bnnmc.planning.groups import group_terms, levels_term, scattered_repeats
from bnnmc.planning.plan import Reasons
from bnnmc.planning.request import Problem, Settings
from bnnmc.planning.time import TimeChoice, time_column


def structure_terms(
    problem: Problem, rows: Dataset, settings: Settings, defaults: Defaults, reasons: Reasons
) -> list[Term]:
    """`rows` are the distinct ones."""
    roles, found = settings.roles, list[Term]()
    if roles.has_counts:
        found.append(count_term(problem, rows, settings))
    if roles.entry is not None:
        found.append(entry := Entry(roles.entry))
        entry.check_rows(problem.columns, problem.rows)
    found += _of_time_and_groups(problem, rows, settings, defaults, reasons)
    if _may_share_errors(problem, rows, settings, defaults):
        found.append(levels_term(SharedErrors, "repeats", (), rows.X, defaults.groups.shared_error))
    return found


def _of_time_and_groups(
    problem: Problem, rows: Dataset, settings: Settings, defaults: Defaults, reasons: Reasons
) -> list[RandomEffect]:
    columns, roles = problem.columns, settings.roles
    # A column of ids that all differ has been left out, and an update may yet bring it into use.
    groups = tuple(j for j in roles.groups if columns[j].kind != "unused")
    of_groups = group_terms(columns, rows.X, groups, defaults)
    if (time := time_column(columns, rows.X, settings, reasons)) is None:
        return [*of_groups]
    others = np.delete(rows.X, [time, *set(roles.named) - {time, *roles.treatments}], axis=1)
    n_targets = (
        problem.n_classes if problem.n_classes > 2 and not problem.ranks else rows.y.shape[1]
    )
    is_alone = bool(np.isnan(others).all())
    of_time = TimeChoice(
        columns, rows.X, time, groups, is_alone, n_targets, bool(problem.n_classes), defaults
    ).terms()
    finest = of_time[-1]
    if not (isinstance(finest, Process) and finest.intercepts):
        return [*of_time, *of_groups]
    # The series' own starts stand for the effects of the same groups.
    n_series = int(numbered(rows.X[:, groups]).max()) + 1
    same = [
        each for each in of_groups if int(numbered(rows.X[:, each.columns]).max()) + 1 == n_series
    ]
    finest = replace(finest, intercepts=same[-1].name) if same else finest
    return [*of_time[:-1], *(each for each in of_groups if each not in same[-1:]), finest]


def _may_share_errors(
    problem: Problem, rows: Dataset, settings: Settings, defaults: Defaults
) -> bool:
    is_known = isinstance(settings.noise, GaussianNoise) and settings.noise.sd is not None
    if problem.n_classes or settings.why_plain or is_known or settings.roles.has_counts:
        return False
    # What the rows of one level share is that level's effect, which the model has a place for.
    return scattered_repeats(rows, defaults, count_levels(problem.columns) == 0) is not None
