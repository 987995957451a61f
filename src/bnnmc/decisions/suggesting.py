"""The next experiments to run."""

import math
from collections.abc import Hashable, Mapping, Sequence, Sized
from numbers import Real

import numpy as np
import pandas as pd

from bnnmc.data.checks import Floats, warn_of_data
from bnnmc.data.columns import Columns
from bnnmc.data.columns.opening import open_table
from bnnmc.data.frames import TableLike, as_pandas
from bnnmc.data.settings import Seed, check_count, seed_sequence
from bnnmc.decisions.acquisition import Acquisition, Improvement, Learning, Limits, Objective
from bnnmc.decisions.constraints import Rule, read_constraints
from bnnmc.decisions.region import Region, meets
from bnnmc.decisions.search import CHUNK, pick_points, pick_rows
from bnnmc.decisions.spans import Bounds, read_bounds
from bnnmc.decisions.subject import Names, network_fit, thinned
from bnnmc.estimators.base import NetworkEstimator

DRAWS = 1000  # a gain that one draw in a thousand sees still counts
STARTS = 2048  # points spread over the bounds, and at most as many from the training rows
REFERENCE = 256  # the size of the subsample that represents all the candidates
MOST_POINTS = 1000
UNLIKELY = 0.05  # warn if no suggestion has this chance of meeting the limits
SIGNS = {"max": 1, "min": -1}


def suggest(
    model: NetworkEstimator,
    candidates: TableLike | None = None,
    *,
    bounds: Bounds = None,
    n: int = 1,
    goal: str | float = "max",
    output: Hashable = None,
    limits: Mapping[Hashable, tuple[float | None, float | None]] | None = None,
    constraints: Rule | Sequence[Rule] | None = None,
    pending: TableLike | None = None,
    random_state: Seed = None,
) -> pd.DataFrame:
    """A batch of experiments, chosen together, from a table or within bounds.

    Parameters
    ----------
    model : BNNRegressor or BNNClassifier
        A fitted network. A classifier's outputs are its classes' probabilities.
    candidates : table, optional
        The rows to choose from. It may have more columns than the model's.
    bounds : dict, optional
        By column: `(low, high)`, a `range`, a list or set of values, or one value. Without
        candidates, other columns cover their training range or levels. Integer ends give whole
        numbers if the training values were whole.
    n : int
        The size of the batch, up to 1,000.
    goal : {"max", "min", "learn"} or float
        "learn" reduces the uncertainty of the whole function. A number is a value to hit.
    output : int or str, optional
        What the goal is for. By default the first target without limits, or the second of two
        classes; for "learn", all.
    limits : dict, optional
        By output, `(low, high)` for its mean, with None for an open end.
    constraints : str, tuple or a list of them, optional
        Linear in numeric inputs: `"a + b + c = 1"`, or `({"a": 1, "b": 2}, "<=", 5)`.
    pending : table, optional
        Experiments under way, which the batch should not repeat.
    random_state : int, Generator or None

    Returns
    -------
    pandas.DataFrame
        `n` rows, the most promising first: of `candidates`, with their index, or else new ones.

    Examples
    --------
    >>> X = np.linspace(0, 1, 12)[:, None]
    >>> quick = dict(hidden=2, noise="gaussian", n_chains=1, n_warmup=60, n_draws=20)
    >>> model = bnnmc.BNNRegressor(**quick, random_state=0).fit(X, X[:, 0])
    >>> bnnmc.suggest(model, [[0.1], [1.2], [0.5]]).index.tolist()
    [1]
    >>> bnnmc.suggest(model, bounds={0: (0, 1.5)}, n=3, goal="learn").shape
    (3, 1)
    """
    fit, names = network_fit(model), Names.of(model)
    n, rng = check_count("n", n, 1, MOST_POINTS), np.random.default_rng(seed_sequence(random_state))
    if candidates is not None and bounds is not None:
        raise ValueError("give candidates or bounds, not both")
    checked = _read_limits(limits, names)
    objective = _read_goal(goal, output, checked, names)
    columns, done = fit.model.columns, fit.model.distinct.X
    linear = read_constraints(constraints, columns, names.inputs)
    if pending is None or (isinstance(pending, Sized) and len(pending) == 0):
        waiting = done[:0]
    else:
        waiting = _cells(model, pending)

    def acquisition_over(cells: Floats, rivals: Floats) -> Acquisition:
        ensemble, reference = thinned(model, DRAWS), rng.permutation(cells)[:REFERENCE]
        if objective is None:
            learnt = range(len(names.outputs)) if output is None else [names.output(output)]
            found: Acquisition = Learning(ensemble, checked, list(learnt), reference)
            rivals = waiting
        else:
            found = Improvement(ensemble, checked, objective, reference)
        for start in range(0, len(rivals), CHUNK):
            found.add(rivals[start : start + CHUNK])
        return found

    if candidates is None:
        region = Region(read_bounds(fit, bounds), linear)
        starts = np.vstack([region.points(STARTS, rng), region.allowed(done[:STARTS])])
        if len(starts) == 0:
            raise ValueError(
                "no point was found that meets the constraints within the bounds, which are the "
                "training range of any column that is not given"
            )
        # A record set outside the bounds is not one that a point within them has to beat.
        acquisition = acquisition_over(starts, np.vstack([done[region.covers(done)], waiting]))
        chosen = pick_points(acquisition, region, starts, n, waiting, rng)
        result = _as_frame(columns, region, chosen)
    else:
        cells = _cells(model, candidates)
        allowed = np.flatnonzero(meets(linear, cells))
        if len(allowed) < n:
            which = "candidates" + " that meet the constraints" * (len(allowed) < len(cells))
            raise ValueError(f"{n:,} rows were asked for, from only {len(allowed):,} {which}")
        known = np.vstack([done, waiting])
        acquisition = acquisition_over(cells[allowed], known)
        # To learn, it may be best to repeat a row.
        picks = pick_rows(acquisition, cells[allowed], n, known if objective else waiting)
        frame = as_pandas(candidates)
        result = (open_table(candidates) if frame is None else frame).iloc[allowed[picks]].copy()
        chosen = cells[allowed[picks]]
    if (chance := acquisition.chances(chosen).max()) < UNLIKELY:
        warn_of_data(f"No suggestion is likely to meet the limits: the best chance is {chance:.1%}")
    return result


def _as_frame(columns: Columns, region: Region, cells: Floats) -> pd.DataFrame:
    """The points in the user's units, with integers for inputs that can only be whole."""
    frame = columns.frame(cells)
    for j, span in enumerate(region.spans):
        is_whole = span.count < math.inf and not (span.grid(2) % 1).any()
        if columns[j].kind == "number" and is_whole and np.abs(cells[:, j]).max() < 2**53:
            frame.isetitem(j, cells[:, j].astype(np.int64))
    return frame


def _cells(model: NetworkEstimator, table: TableLike) -> Floats:
    """Read the model's inputs from a table, ignoring extra columns such as an id or a price."""
    frame, names = as_pandas(table), list(getattr(model, "feature_names_in_", []))
    has_all = frame is not None and names and set(names) <= set(frame.columns)
    return model._cells(frame[names] if frame is not None and has_all else table)


def _read_limits(limits: object, names: Names) -> Limits:
    if not isinstance(limits, Mapping | None):
        raise ValueError(f"limits must be a dict of (low, high) by output, not {limits!r}")
    found = {}
    for name, given in (limits or {}).items():
        match given.tolist() if isinstance(given, np.ndarray) else given:
            case (Real() | None as least, Real() | None as most):
                low = -math.inf if least is None else float(least)
                high = math.inf if most is None else float(most)
            case _:
                low = high = math.nan
        if not low < high or (math.isinf(low) and math.isinf(high)):
            raise ValueError(
                f"limits[{name!r}] must be (low, high), with None for one open end, not {given!r}"
            )
        found[names.output(name, "a key of limits")] = low, high
    return found


def _read_goal(goal: object, output: Hashable, limits: Limits, names: Names) -> Objective | None:
    """The objective to optimise, or None if the goal is "learn"."""
    is_value = isinstance(goal, Real) and not isinstance(goal, bool) and math.isfinite(goal)
    if not is_value and not (isinstance(goal, str) and goal in [*SIGNS, "learn"]):
        raise ValueError(f"goal must be 'max', 'min', 'learn' or a number, not {goal!r}")
    if goal == "learn":
        return None
    k = names.output(output)
    if output is None and not names.are_classes:
        k = min(set(range(len(names.outputs))) - set(limits), default=0)
    elif output is None and len(names.outputs) > 2:
        raise ValueError("with more than two classes, output must say which the goal is for")
    if not isinstance(goal, Real):
        return Objective(k, SIGNS[str(goal)])
    if names.are_classes and not 0 <= float(goal) <= 1:
        raise ValueError(f"a classifier's goal is a probability, from 0 to 1, not {goal!r}")
    return Objective(k, target=float(goal))
