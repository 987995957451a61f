"""A table of runs as it stands during a campaign: some done, some failed and some pending."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.base import clone

from bnnmc.data.checks import listed
from bnnmc.data.columns.detection import are_ids
from bnnmc.data.frames import TableLike, as_pandas
from bnnmc.data.parsing.words import is_failure, is_missing_number
from bnnmc.decisions.spans import Bounds
from bnnmc.estimators.regressor import BNNRegressor
from bnnmc.estimators.roles import AMOUNTS
from bnnmc.experiments.designs import Space
from bnnmc.experiments.goals import Goal, StatedLimits
from bnnmc.experiments.options import Rules

FEWEST_RESULTS = 4  # with fewer, a model's advice is its prior's


@dataclass(frozen=True)
class LabBook:
    X: pd.DataFrame
    Y: pd.DataFrame  # as written: numbers, bounds such as <5, FAILED, or missing
    space: Space

    @classmethod
    def of(
        cls, table: pd.DataFrame, bounds: Bounds, goal: Goal, output: Hashable, limits: StatedLimits
    ) -> "LabBook":
        """The keys of `bounds` are the inputs, and the other keys of the goals the results."""
        if not isinstance(bounds, Mapping):
            raise ValueError("a lab book needs bounds: a dict whose keys name its inputs")
        named = [*(goal if isinstance(goal, Mapping) else [output]), *(limits or {})]
        results = [name for name in dict.fromkeys(named) if name not in (None, *bounds)]
        if not results:
            raise ValueError("a lab book needs a goal that names a result: goal={'gain': 'max'}")
        for name in [*bounds, *results]:
            if (count := list(table.columns).count(name)) != 1 or not isinstance(name, str):
                raise ValueError(
                    f"the lab book needs one column with the name {name!r}, and has {count} among "
                    f"{listed(list(table.columns), 20)}"
                )
        table = table.reset_index(drop=True)
        return cls(table[list(bounds)], table[results], Space.of(bounds))

    def with_runs(self, pending: TableLike | None, failed: TableLike | None) -> "LabBook":
        book = self
        for rows, result in (pending, np.nan), (failed, "FAILED"):
            if rows is None:
                continue
            if (frame := as_pandas(rows)) is None or not set(self.X) <= set(frame):
                raise ValueError(f"pending and failed must be frames with {listed(list(self.X))}")
            X = pd.concat([book.X, frame[list(self.X)]], ignore_index=True)
            Y = pd.concat([book.Y, pd.DataFrame(result, frame.index, list(self.Y), object)])
            book = replace(book, X=X, Y=Y.set_axis(X.index))
        return book

    @cached_property
    def is_blank(self) -> pd.DataFrame:
        return self.Y.isna() | self.Y.astype(object).map(is_missing_number).astype(bool)

    @cached_property
    def is_failed(self) -> pd.DataFrame:
        return self.Y.astype(object).map(is_failure).astype(bool)

    @property
    def pending(self) -> pd.DataFrame:
        return self.X[(self.is_blank.all(axis=1) & self.X.notna().any(axis=1)).to_numpy()]

    @property
    def scarce(self) -> dict[str, int]:
        """The results that have too few values for a model, and how many."""
        counts = (~(self.is_blank | self.is_failed)).sum()
        return counts[counts < FEWEST_RESULTS].to_dict()

    @property
    def lacking(self) -> str | None:
        """Why no model can be fitted yet, if none can."""
        for name, count in self.scarce.items():
            return f"{name!r} has {count} of the {FEWEST_RESULTS} results that a model needs"
        run = self.X[~self.is_blank.all(axis=1).to_numpy()]
        for column in self.space.columns:
            if column.categories and are_ids(run[column.name].dropna()):
                return f"hardly any value of {column.name!r} has been tried twice"
        return None

    def further_design(self, n: int, constraints: Rules, rng: np.random.Generator) -> pd.DataFrame:
        is_run = self.X.notna().any(axis=1)
        outcomes = np.where(self.is_failed.any(axis=1), -1, ~self.is_blank.all(axis=1))[is_run]
        return self.space.filled(n, constraints, self.X[is_run], rng, outcomes)

    def fitted(self, estimator: BNNRegressor | None, rng: np.random.Generator) -> BNNRegressor:
        """A model of the results, which knows of the failed runs."""
        if self.lacking:
            raise ValueError(f"the lab book is too short: {self.lacking}")
        if not isinstance(estimator, BNNRegressor | None):
            raise TypeError(f"estimator must be a BNNRegressor, not a {type(estimator).__name__}")
        for name, is_empty in self.X[~self.is_blank.all(axis=1)].isna().all().items():
            if is_empty:
                raise ValueError(
                    f"the input {name!r} is empty in every run with a result: fill in the value "
                    "that those runs had"
                )
        model = BNNRegressor() if estimator is None else clone(estimator)
        columns, X = self.space.columns, self.X.copy()
        labels = [column for column in columns if column.categories]
        for column in labels:  # in the spelling of the bounds, and 1 and "1" alike
            codes = column.read(X[column.name])
            is_known = codes < len(column.categories or ())
            X[column.name] = np.where(is_known, column.values(codes).astype(object), X[column.name])
        model.set_params(categorical=[column.name for column in labels])
        model.set_params(random_state=rng if model.random_state is None else model.random_state)
        setattr(model, AMOUNTS, [column.name for column in columns if not column.categories])
        # Blank rows stay in, so that an error names a row by its place in the book.
        return model.fit(X.mask(self.is_blank.all(axis=1), axis=0), self.Y)
