"""What may be chosen: the rows of a table of candidates, or the points within bounds."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence, Sized
from typing import TypeAlias

import numpy as np
import pandas as pd

from bnnmc.data.checks import Floats, listed, warn_of_data
from bnnmc.data.columns import Columns
from bnnmc.data.columns.category import unseen
from bnnmc.data.columns.opening import open_table
from bnnmc.data.frames import TableLike, as_pandas
from bnnmc.data.notices import muted
from bnnmc.data.rounding import rounding_errors
from bnnmc.data.settings import check_flag
from bnnmc.decisions.constraints import Linear, Rule, read_constraints
from bnnmc.decisions.identities import Identities
from bnnmc.decisions.region import Region, meets
from bnnmc.decisions.spans import Bounds, Span, by_position, listed_values, read_bounds
from bnnmc.decisions.subject import Names, network_fit
from bnnmc.estimators.base import NetworkEstimator
from bnnmc.experiments.search import Known, Score, pick_points, pick_rows

Rules: TypeAlias = Rule | Sequence[Rule] | None

STARTS = 2048  # points spread over the bounds, and at most as many from the training rows
# A candidate that misses an equality by this share of its terms is another point of a grid, and no
# rounded one.
LARGEST_ROUNDING = 0.002


class Options(ABC):
    starts: Floats  # the cells that stand for all of them
    kept: list[str]  # the training rows' identities that they keep, in words

    @staticmethod
    def of(
        model: NetworkEstimator,
        candidates: TableLike | None,
        bounds: Bounds,
        constraints: Rules,
        identities: bool,
        n: int,
        rng: np.random.Generator,
    ) -> "Options":
        """Of candidates, there must be `n`."""
        if candidates is not None and bounds is not None:
            raise ValueError("give candidates or bounds, not both")
        fitted, names = network_fit(model).model, Names.of(model).inputs
        linear, found = read_constraints(constraints, fitted.columns, names), []
        if check_flag("identities", identities):
            every = Identities.of(fitted)
            found = list(zip(every.words(names), *every, strict=True))
        if candidates is None:
            return Points(model, bounds, linear, found, rng)
        return Candidates(model, candidates, linear, found, n)

    @abstractmethod
    def picks(self, score: Score, known: Known) -> Iterator[Floats]:
        """The cells of the best, and then of the next. The caller may lower the scores between."""

    @abstractmethod
    def frame(self, picked: Floats) -> pd.DataFrame:
        """The first picks, as the user would write them."""

    @abstractmethod
    def rivals(self, run: Floats) -> Floats:
        """Those of these rows whose results a new one has to beat."""


Identity: TypeAlias = tuple[str, Floats, float, float]  # words, coefficients, value and tolerance


class Candidates(Options):
    def __init__(
        self,
        model: NetworkEstimator,
        table: TableLike,
        linear: Linear,
        identities: list[Identity],
        n: int,
    ) -> None:
        cells, frame = input_cells(model, table), as_pandas(table)
        is_allowed, self.kept = _meet_as_rounded(linear, cells), []
        if (n_allowed := int(is_allowed.sum())) < n:
            which = "candidates" + " that meet the constraints" * (n_allowed < len(cells))
            raise ValueError(f"{n:,} rows were asked for, from only {n_allowed:,} {which}")
        for words, coefficients, value, tolerance in identities:
            own = Linear(coefficients[None], np.array([value]), np.ones(1, bool))
            # Other rows may be rounded further off than any training row happened to be.
            breaks = is_allowed & ~_meet_as_rounded(own, cells, 2 * tolerance)
            breaks &= ~np.isnan(cells[:, coefficients != 0]).any(axis=1)
            if is_allowed.sum() - breaks.sum() < n:
                _warn_of_broken(words, "too few candidates keep it")
                continue
            if breaks.any():
                warn_of_data(
                    f"Every training row has {words}, so the {breaks.sum():,} candidates that do "
                    "not are left out. To keep them, pass identities=False"
                )
            is_allowed &= ~breaks
            self.kept.append(words)
        self.table = (open_table(table) if frame is None else frame).iloc[is_allowed]
        self.starts, self.picked = cells[is_allowed], list[int]()
        self.inequalities = linear.inequalities

    def picks(self, score: Score, known: Known) -> Iterator[Floats]:
        self.picked = []
        for pick in pick_rows(score, self.starts, known):
            self.picked.append(pick)
            yield self.starts[pick]

    def frame(self, picked: Floats) -> pd.DataFrame:
        return self.table.iloc[self.picked[: len(picked)]].copy()

    def rivals(self, run: Floats) -> Floats:
        return run[meets(self.inequalities, run)]


class Points(Options):
    def __init__(
        self,
        model: NetworkEstimator,
        bounds: Bounds,
        linear: Linear,
        identities: list[Identity],
        rng: np.random.Generator,
    ) -> None:
        fit, self.rng = network_fit(model), rng
        self.columns, run = fit.model.columns, fit.model.distinct.X[:STARTS]
        spans, self.kept = read_bounds(fit, bounds, may_be_new=True), []
        self.new_labels = _new_labels(self.columns, bounds)

        def points(linear: Linear, n: int) -> Floats:
            region = Region(spans, linear)
            return np.vstack([region.points(n, rng), region.allowed(run[:n])])

        for words, coefficients, value, tolerance in identities:
            # Whole numbers may be able to keep it only as closely as the training rows do.
            exactly = Linear(coefficients[None], np.array([value]), np.ones(1, bool))
            ends = np.array([value, -value]) + tolerance
            nearly = Linear(np.array([coefficients, -coefficients]), ends, np.zeros(2, bool))
            tried = (linear.joined(each) for each in (exactly, nearly))
            if found := next((each for each in tried if len(points(each, STARTS // 32))), None):
                linear = found
                self.kept.append(words)
            elif len(points(linear, STARTS)):
                _warn_of_broken(words, "the bounds and constraints rule it out")
        self.region, self.starts = Region(spans, linear), points(linear, STARTS)
        if len(self.starts) == 0:
            raise ValueError(
                "no point was found that meets the constraints within the bounds, which are the "
                "training range of any column that is not given"
            )

    def picks(self, score: Score, known: Known) -> Iterator[Floats]:
        return pick_points(score, self.region, self.starts, known, self.rng)

    def frame(self, picked: Floats) -> pd.DataFrame:
        frame = as_frame(self.columns, self.region.spans, picked)
        for j, labels in self.new_labels.items():
            pairs = zip(picked[:, j], frame.iloc[:, j], strict=True)
            frame.isetitem(j, [labels.get(cell, value) for cell, value in pairs])
        return frame

    def rivals(self, run: Floats) -> Floats:
        return run[self.region.covers(run)]


def as_frame(columns: Columns, spans: list[Span], cells: Floats) -> pd.DataFrame:
    """The points in the user's units, with integers for inputs that can only be whole."""
    frame = columns.frame(cells)
    for j, span in enumerate(spans):
        is_whole = span.count < math.inf and not (span.grid(2) % 1).any() and not span.step % 1
        if columns[j].kind == "number" and is_whole and np.abs(cells[:, j]).max() < 2**53:
            frame.isetitem(j, cells[:, j].astype(np.int64))
    return frame


def input_cells(model: NetworkEstimator, table: TableLike) -> Floats:
    """Read the model's inputs from a table, ignoring extra columns such as an id or a price."""
    frame, names = as_pandas(table), list(getattr(model, "feature_names_in_", []))
    has_all = frame is not None and names and set(names) <= set(frame.columns)
    return model._cells(frame[names] if frame is not None and has_all else table)


def run_cells(model: NetworkEstimator, table: TableLike | None) -> Floats:
    """Of any pending or failed runs. No prediction is made of them, so nothing is warned of."""
    if table is None or (isinstance(table, Sized) and len(table) == 0):
        return np.zeros((0, model.n_features_in_))
    with muted():
        return input_cells(model, table)


def _meet_as_rounded(linear: Linear, cells: Floats, least_slack: float = 0) -> np.ndarray:
    """Equalities may be missed by what rounding the cells could have done."""
    known, sizes = np.nan_to_num(cells), np.abs(linear.coefficients.T) * linear.is_equality
    errors = np.zeros(cells.shape)
    for j in np.flatnonzero(sizes.any(axis=1)):
        errors[:, j] = rounding_errors(known[:, j])
    slack = np.minimum(errors @ sizes, LARGEST_ROUNDING * np.abs(known) @ sizes)
    return meets(linear, cells, np.maximum(slack, least_slack))


def _new_labels(columns: Columns, bounds: Bounds) -> dict[int, Mapping[float, object]]:
    """By column and cell, the categories in `bounds` that the model has not seen."""
    found: dict[int, Mapping[float, object]] = {}
    for j, given in by_position(columns, bounds, "bounds").items():
        if given is not None and (known := columns[j].categories) is not None:
            values = listed_values(given)
            cells = columns[j].read(pd.Series(values, dtype=object).infer_objects())
            if new := {c: v for c, v in zip(cells, values, strict=True) if c >= len(known)}:
                found[j], (first, *others) = new, new.values()
                warn_of_data(
                    f"In column {columns[j].name!r}, {unseen(first, known)}; it counts as untried"
                    + f", as do {listed(others)}" * bool(others)
                )
    return found


def _warn_of_broken(words: str, reason: str) -> None:
    warn_of_data(
        f"Every training row has {words}, but {reason}, so the predictions here are guesses"
    )
