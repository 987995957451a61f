"""Runs that fill the space, for when there is no model yet."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import NamedTuple, cast

import numpy as np
import pandas as pd
from scipy.stats import qmc

from bnnmc.data.checks import Floats, warn_of_data
from bnnmc.data.columns import Columns, Label
from bnnmc.data.decades import Scale
from bnnmc.data.parsing.labels import as_label
from bnnmc.data.parsing.words import is_missing_label
from bnnmc.data.settings import Seed, check_count, seed_sequence
from bnnmc.decisions.constraints import read_constraints
from bnnmc.decisions.ranges import Range
from bnnmc.decisions.region import Region
from bnnmc.decisions.spans import Bounds, Span, listed_values, spread, varying
from bnnmc.experiments.options import Rules, as_frame

MOST_RUNS, MOST_INPUTS = 1000, 200
POOL = 4096  # points among which a design with constraints or earlier runs is chosen
SWEEPS = 3  # in which each run may be exchanged for a better one
SAFER = 2  # a point that is this many times nearer to a failure than to a result is avoided
LOG_RATIO = 100  # a positive range whose ends are this far apart is spaced on a log scale
UNIT_RANGES = (0, 1), (-1, 1)  # their integer ends seldom mean whole numbers

Entry = Range | list[Label]


class Space(NamedTuple):
    """The inputs, as `bounds` alone describe them."""

    entries: dict[str | int, Entry]

    @classmethod
    def of(cls, bounds: Bounds) -> "Space":
        if isinstance(bounds, list | tuple | np.ndarray):
            bounds = dict(enumerate(bounds))
        if not isinstance(bounds, Mapping) or not 0 < len(bounds) <= MOST_INPUTS:
            raise ValueError(f"bounds must be a dict of the values of 1 to {MOST_INPUTS} inputs")
        entries = {}
        for name, given in bounds.items():
            try:
                if not isinstance(name, str | int):
                    raise ValueError("an input's name must be text")
                entries[name] = _entry(given)
            except ValueError as error:
                raise ValueError(f"bounds[{name!r}]: {error}") from None
        return cls(entries)

    @property
    def bounds(self) -> dict[str | int, object]:
        """As sets, since a list of two numbers would be read as the ends of a range."""
        return {
            name: own if isinstance(own, Range) else set(own) for name, own in self.entries.items()
        }

    @property
    def columns(self) -> Columns:
        levels = [
            None if isinstance(own, Range) or _are_numbers(own) else own
            for own in self.entries.values()
        ]
        return Columns.of_categories(levels, list(self.entries))

    def region(self, constraints: Rules) -> Region:
        columns, spans = self.columns, []
        for column, own in zip(columns, self.entries.values(), strict=True):
            if isinstance(own, Range):
                spans.append(Span.of_range(own, Scale()))
            elif column.categories is None:
                spans.append(Span.among(np.array(own, float)))
            else:
                spans.append(Span.among(np.arange(len(own), dtype=float), is_ordered=False))
        names = [name if isinstance(name, str) else f"x{name}" for name in self.entries]
        return Region(spans, read_constraints(constraints, columns, names))

    def filled(
        self,
        n: int,
        constraints: Rules,
        earlier: pd.DataFrame | None,
        rng: np.random.Generator,
        outcomes: Floats | None = None,
    ) -> pd.DataFrame:
        """`n` runs, far from each other and from the `earlier` ones.

        The `outcomes` of those are 1 for a result, -1 for a failure and 0 while pending.
        """
        region, columns = self.region(constraints), self.columns
        cells = np.zeros((0, len(columns)))
        if earlier is not None and len(earlier):
            cells = np.column_stack([column.read(earlier[column.name]) for column in columns])
        found = None if len(cells) or len(region.linear.values) else _latin(region, n, rng)
        if found is None or len(np.unique(found, axis=0)) < n:
            pool = np.unique(region.points(POOL, rng), axis=0)
            if outcomes is not None and {1, -1} <= set(outcomes):
                to_results, to_failures = (
                    region.distances(pool, cells[outcomes == k]) for k in (1, -1)
                )
                is_safer = (to_results > 0) & (to_results < SAFER * to_failures)
                pool = pool[is_safer] if is_safer.sum() >= n else pool
            found = _exchanged(region, n, pool, cells, rng)
        # A drift in time then passes for no input's effect.
        found = np.array([region.rounded(point) for point in rng.permutation(found)])
        return as_frame(columns, region.spans, found)


def design(bounds: Bounds, n: int, constraints: Rules = (), random_state: Seed = 0) -> pd.DataFrame:
    """The first runs of a campaign, spread evenly over the inputs, in random order.

    Parameters
    ----------
    bounds : dict
        By input: `(low, high)`, a `Range` or `range`, a list or set of values, or one value.
        Integer ends give whole numbers, except `(0, 1)` and `(-1, 1)`. A positive range over two
        decades is spread on a log scale.
    n : int
        The number of runs, up to 1,000.
    constraints : str, tuple or a list of them
        Linear in numeric inputs: `"a + b + c = 1"`, or `({"a": 1, "b": 2}, "<=", 5)`.
    random_state : int, Generator or None

    Returns
    -------
    pandas.DataFrame

    See Also
    --------
    suggest : The next runs.
    Range : An input's step or scale.

    Notes
    -----
    It is a Latin hypercube of low discrepancy or, with constraints, a maximum projection design. It
    may have 200 inputs.

    References
    ----------
    - Joseph, Gul and Ba (2020). Designing computer experiments with multiple types of factors: the
      MaxPro approach. Journal of Quality Technology.

    Examples
    --------
    >>> bounds = {"a": (0, 100), "b": (0, 100), "solvent": ["water", "ethanol"]}
    >>> runs = bnnmc.design(bounds, 6, "a + b = 100")
    >>> (runs.a + runs.b).tolist()
    [100, 100, 100, 100, 100, 100]
    """
    n, rng = check_count("n", n, 1, MOST_RUNS), np.random.default_rng(seed_sequence(random_state))
    return Space.of(bounds).filled(n, constraints, None, rng)


def _entry(given: object) -> Entry:
    """With any step and scale made explicit."""
    if isinstance(given, range) and given:
        given = Range(min(given[0], given[-1]), max(given[0], given[-1]), abs(given.step))
    if not isinstance(given, Range):
        values = [v.item() if isinstance(v, np.generic) else v for v in listed_values(given)]
        is_known = (isinstance(v, Label) and v == v and not is_missing_label(v) for v in values)
        if not values or not all(is_known) or math.inf in values or -math.inf in values:
            raise ValueError(
                f"the values must be finite numbers or labels, not {given!r} (a word such as NA "
                "means a missing value)"
            )
        if isinstance(given, set | frozenset):
            return sorted(map(as_label, values), key=None if _are_numbers(values) else str)
        if len(values) != 2 or not _are_numbers(values):
            return list(dict.fromkeys(map(as_label, values)))
        given = between(*cast(list[float], values))
    return with_scale(given)


def between(low: float, high: float) -> Range:
    is_whole = isinstance(low, Integral) and isinstance(high, Integral)
    return Range(low, high, 1 if is_whole and (low, high) not in UNIT_RANGES else None)


def with_scale(given: Range) -> Range:
    if given.log is not None:
        return given
    # 1 to 100 in steps of 1 is more likely a percentage than two decades.
    ratio = given.high / given.low if given.low > 0 else 0
    return replace(given, log=bool(ratio > LOG_RATIO * (1.001 if given.step else 0.999)))


def _are_numbers(values: Sequence[object]) -> bool:
    return all(isinstance(value, Real) and not isinstance(value, bool) for value in values)


def _latin(region: Region, n: int, rng: np.random.Generator) -> Floats:
    """A Latin hypercube of low discrepancy. The middles of its cells balance any levels."""
    n_axes = max(len(varying(region.spans)), 1)
    sampler = qmc.LatinHypercube(n_axes, scramble=False, optimization="random-cd", seed=rng)
    return spread(region.spans, sampler.random(n))


def _exchanged(
    region: Region, n: int, pool: Floats, earlier: Floats, rng: np.random.Generator
) -> Floats:
    """A maximum projection design (Joseph, Gul and Ba 2020), by exchanges within a pool."""
    if len(pool) == 0:
        raise ValueError("no point was found that meets the constraints within the bounds")
    if len(untried := pool[region.distances(pool, earlier) > 0]) < n:
        warn_of_data(f"There are only {len(untried):,} new settings, so some runs are repeats")
        return np.vstack(
            [untried, np.resize(rng.permutation(pool), (n - len(untried), len(pool.T)))]
        )
    pool, spans = rng.permutation(untried), [region.spans[j] for j in varying(region.spans)]
    positions = region.unit_positions(pool)
    closest = np.array([1 / min(span.count, n + len(earlier)) for span in spans])
    largest = np.array([np.inf if span.is_ordered else 1 for span in spans])

    def crowding(point: Floats) -> Floats:
        gaps = np.minimum(np.abs(positions - point), largest) + closest
        # The product over inputs, to a power that keeps it within floating point's range.
        return np.exp(-2 * np.log(gaps).sum(axis=1) * min(1, 4 / max(len(spans), 1)))

    total = sum(map(crowding, region.unit_positions(earlier)), np.zeros(len(pool)))
    picks, is_taken = np.full(n, -1), np.zeros(len(pool), bool)
    for i in np.tile(np.arange(n), SWEEPS):
        if picks[i] >= 0:
            total, is_taken[picks[i]] = total - crowding(positions[picks[i]]), False
        picks[i] = np.where(is_taken, np.inf, total).argmin()
        total, is_taken[picks[i]] = total + crowding(positions[picks[i]]), True
    return pool[picks]
