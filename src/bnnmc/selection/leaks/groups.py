"""Detection of grouped rows: those of one subject or batch, and copies of one row.

The inputs suggest candidate groups. One is accepted only if its rows have correlated residuals.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import special

from bnnmc.data.checks import Floats, listed
from bnnmc.data.dataset import numbered
from bnnmc.selection.leaks.shared_error import TINY, shared_error, sums_of_squares
from bnnmc.selection.leaks.table import Table, normal_scores, tie_chance
from bnnmc.selection.splitting import Positions

# With fewer values, a column is more likely a factor of a design than a list of subjects.
FEWEST_GROUPS, FEWEST_NAMED_GROUPS = 8, 5
# Without an id column, the group effect must be this fraction of the target's variance. Less may be
# only the misfit of the quick regression that measures it.
LEAST_SHARED, LEAST_SHARED_BY_ONE_NUMBER = 0.05, 0.1
# These bound the work on a wide table.
MOST_SEEDS, MOST_TRIED, MOST_REFINEMENTS = 8, 4, 4
# A column goes with the groups if its ties within them exceed chance by this many sds, and by this
# factor. It is constant within groups if its kappa (agreement beyond chance) is above CONSTANT.
TIED_SDS, TIED_GAIN, CONSTANT = 5, 4, 0.9
# The most rows in groups of one. Ties from rounding leave more singletons than subjects do.
MOST_ALONE = 0.5
# A design is a grid if it has this share of all the combinations of its columns' values.
GRID_SHARE, FEWEST_REPLICATES = 0.75, 1.2
# A subject's rows are usually together, give or take a few that were added later.
RUNS_FOR_EACH_VALUE, TOO_EVEN = 1.5, 0.01
# Repeated inputs are copies if this share of them repeat the target too.
COPIED_SHARE, FEWEST_COPIES, FEWEST_DESIGNS = 0.9, 0.02, 20


class Groups(NamedTuple):
    numbers: Positions  # of each row
    columns: tuple[int, ...]  # that identify the groups; none for copies

    @classmethod
    def labelled_by(cls, table: Table, column: int) -> "Groups":
        """A row without a label stands alone."""
        own = np.where(
            np.isnan(table.X[:, column]), -1 - np.arange(len(table)), table.codes[:, column]
        )
        return cls(numbered(own), (column,))

    @property
    def n_groups(self) -> int:
        return int(self.numbers.max()) + 1

    def are_named(self, table: Table) -> bool:
        return len(self.columns) == 1 and table.is_named_id(self.columns[0])

    def names(self, table: Table) -> str:
        names = [table.columns[j].name for j in self.columns]
        noun = "columns " if len(names) > 1 else "column "
        return noun * isinstance(names[0], int) + listed(names)


class Found(NamedTuple):
    subjects: Groups | None = None  # new rows will be of other groups
    levels: Groups | None = None  # a category that matters, whose levels new rows will share


def find_groups(table: Table) -> Found:
    # Copies agree perfectly, and would hide any larger groups around them.
    distinct = table.take(np.unique(table.observations, return_index=True)[1])
    levels = None
    for candidate in _candidates(distinct)[:MOST_TRIED]:
        if _share_errors(distinct, candidate):
            groups = candidate._replace(numbers=candidate.numbers[table.observations])
            if _are_subjects(distinct, candidate):
                return Found(groups)
            levels = levels or groups
    return Found(_copies(table), levels)


def _share_errors(table: Table, groups: Groups) -> bool:
    # An id cannot help to predict a new group, so it is left out of the regression.
    labels = [
        j
        for j in groups.columns
        if groups.are_named(table)
        or (table.columns[j].kind == "category" and table.n_values[j] == groups.n_groups)
    ]
    if labels:
        return shared_error(table, groups.numbers, without=labels) > 0
    finest = max(groups.columns, key=lambda j: table.n_values[j])
    along = finest if table.columns[finest].categories is None else None
    least = LEAST_SHARED if len(groups.columns) > 1 else LEAST_SHARED_BY_ONE_NUMBER
    return shared_error(table, groups.numbers, [], along) > least


def _copies(table: Table) -> Groups | None:
    """Inputs that repeat with their targets, more often than the columns' own ties explain."""
    n_designs, n_observations = table.designs.max() + 1, table.observations.max() + 1
    n_repeated = (np.bincount(table.designs) > 1).sum()
    if len(table) - n_observations <= max(FEWEST_COPIES * len(table), 2):
        return None
    by_chance = table.tie_chances[table.factors].prod() * tie_chance(numbered(table.y))
    are_exact = n_observations - n_designs <= (1 - COPIED_SHARE) * n_repeated
    if not are_exact or tie_chance(table.observations) < TIED_GAIN * by_chance:
        return None
    return Groups(table.designs, ()) if n_designs >= FEWEST_DESIGNS else None


def _candidates(table: Table) -> list[Groups]:
    """Candidate groupings: named ids first, then by how well they explain linear residuals."""
    named, others = [], []
    for j in np.flatnonzero(table.n_values < len(table)).tolist():
        codes = table.codes[:, j]
        if table.is_named_id(j) and table.n_values[j] >= FEWEST_NAMED_GROUPS:
            named.append(Groups.labelled_by(table, j))
        elif table.n_values[j] >= FEWEST_GROUPS and np.bincount(codes).max() < len(table) / 2:
            others.append(Groups(codes, (j,)))
    if _is_designed(table):
        others = []
    if not (named or others):
        return []
    residuals = _residuals(table)

    def misfit(groups: Groups) -> float:
        """Akaike's criterion for a mean in each group, less that for one mean."""
        between, within = sums_of_squares(residuals, groups.numbers)
        left = 1e-3 + np.min((within + TINY) / (between + within + TINY))
        return float(len(table) * np.log(left) + 2 * groups.n_groups)

    seeds = sorted(others, key=misfit)[:MOST_SEEDS]
    found = [each for seed in seeds for each in _refined(table, seed)]
    distinct: dict[bytes, Groups] = {}
    for each in sorted(named, key=misfit) + sorted(found, key=misfit):
        distinct.setdefault(each.numbers.tobytes(), each)
    return list(distinct.values())


def _residuals(table: Table) -> Floats:
    inputs = np.nan_to_num(normal_scores(table.X))
    gram = inputs.T @ inputs + np.eye(inputs.shape[1]) * inputs.shape[1]
    return table.scores - inputs @ np.linalg.solve(gram, inputs.T @ table.scores)


def _refined(table: Table, groups: Groups) -> Iterator[Groups]:
    """The groups, and then those split by each further column whose ties coincide with theirs.

    Two subjects may have the same age, but seldom the same height and weight as well.
    """
    shuffled = np.random.default_rng(0).permutation(len(table))
    by_chance = table.tie_chances
    for _ in range(MOST_REFINEMENTS):
        rows = shuffled[np.argsort(groups.numbers[shuffled], kind="stable")]
        pairs = np.flatnonzero(np.diff(groups.numbers[rows]) == 0)
        if (np.bincount(groups.numbers) == 1).sum() > MOST_ALONE * len(table):
            return
        ties = (table.codes[rows[pairs]] == table.codes[rows[pairs + 1]]).mean(axis=0)
        kappas = (ties - by_chance) / (1 - by_chance + TINY)
        is_tied = len(pairs) * (ties - by_chance) > TIED_SDS * np.sqrt(len(pairs) * by_chance + 1)
        constant = np.flatnonzero(is_tied & (kappas > CONSTANT)).tolist()
        yield groups._replace(columns=tuple(sorted({*groups.columns, *constant})))
        splits = is_tied & (ties > TIED_GAIN * by_chance) & (ties < 1)
        if not splits.any():
            return
        j = int((kappas * splits).argmax())
        numbers = numbered(np.column_stack([groups.numbers, table.codes[:, j]]))
        groups = Groups(numbers, (*groups.columns, j))


def _is_designed(table: Table) -> bool:
    """Whether the inputs are a factorial design, whose ties do not indicate subjects."""
    factors, n_designs = table.factors, table.designs.max() + 1
    is_grid = np.log(n_designs / GRID_SHARE) >= np.log(table.n_values[factors]).sum()
    return bool(is_grid and (len(table) >= FEWEST_REPLICATES * n_designs or len(factors) > 2))


def _are_subjects(table: Table, groups: Groups) -> bool:
    """Whether new rows will bring new groups, unlike the levels of an ordinary category."""
    telling = [j for j in groups.columns if table.n_values[j] >= FEWEST_GROUPS]
    if groups.are_named(table):
        return True
    if any(table.columns[j].categories is None for j in telling):
        return True
    sizes = np.bincount(groups.numbers)
    is_together = np.count_nonzero(np.diff(groups.numbers)) < RUNS_FOR_EACH_VALUE * len(sizes)
    is_even = special.chdtr(len(sizes) - 1, len(sizes) * sizes.var() / sizes.mean()) < TOO_EVEN
    return bool(is_together or (is_even and len(sizes) >= sizes.mean()))
