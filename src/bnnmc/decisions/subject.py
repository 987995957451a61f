"""Access to a fitted network's draws and names, for the decision functions and plots."""

from collections.abc import Callable, Hashable
from typing import NamedTuple, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bnnmc.data.checks import Floats
from bnnmc.data.frames import TableLike
from bnnmc.data.settings import check_fraction
from bnnmc.data.thinning import evenly_spaced
from bnnmc.decisions.names import input_names, position, target_names
from bnnmc.estimators.base import NetworkEstimator
from bnnmc.estimators.fit import Fit
from bnnmc.results.ensemble import Ensemble


def network_fit(model: object) -> Fit:
    if not isinstance(model, NetworkEstimator):
        raise TypeError(
            f"model must be a fitted BNNRegressor or BNNClassifier, not a {type(model).__name__}"
        )
    return model._fitted


def thinned(model: NetworkEstimator, most: int) -> Ensemble:
    """Draws spread evenly over all the chains."""
    fit, states = network_fit(model), model._ensemble().states
    picks = evenly_spaced(len(states), most)
    return Ensemble.of_draws(fit.model, states[picks], model.n_jobs)


def asked_rows(
    model: NetworkEstimator, rows: TableLike | None, unset: tuple[int, float] | None = None
) -> tuple[Floats, Floats, pd.Index]:
    """The cells, normalised weights and labels of a table, or of some or all training rows.

    `unset` is a column that the caller will set, and a cell for it where a table has none.
    """
    fitted = network_fit(model).model
    if rows is not None and np.ndim(cast(ArrayLike, rows)) == 2:
        if unset and isinstance(rows, pd.DataFrame) and rows.shape[1] < len(fitted.columns):
            column, table = fitted.columns[unset[0]], rows.copy()
            if column.name not in table:
                values = column.values(np.full(len(table), unset[1])).array
                table.insert(unset[0], column.name, values)
            rows = table
        cells = model._cells(rows)
        index = rows.index if isinstance(rows, pd.DataFrame) else pd.RangeIndex(len(cells))
        return cells, np.full(len(cells), 1 / len(cells)), index
    given = fitted.given
    positions = np.arange(len(given))
    if rows is not None:
        chosen = np.atleast_1d(np.asarray(rows))
        is_mask = len(chosen) == len(given) > 2 and np.isin(chosen, (0, 1)).all()
        try:
            positions = positions[chosen.astype(bool) if is_mask else chosen]
        except IndexError:
            raise ValueError(
                f"rows must be a table, or a mask or positions of the {len(given):,} training rows"
            ) from None
    positions = positions[given.is_informative[positions]]
    if not len(positions):
        raise ValueError("rows selects no training row that has a target and a weight")
    weights = given.weights[positions]
    return given.X[positions], weights / weights.sum(), pd.Index(positions)


def central(draws: Floats, level: float) -> Floats:
    """The ends of the central interval, over a first axis of draws."""
    tail = (1 - check_fraction("level", level)) / 2
    return np.quantile(draws, [tail, 1 - tail], axis=0)


def latent_moments(ensemble: Ensemble, cells: Floats) -> tuple[Floats, Floats]:
    """(draw, output, row) means and noise variances; for classes, p and p (1 - p)."""
    return ensemble.model.family.latent_moments(ensemble.outputs(cells), ensemble.parameters)


def id_columns(model: NetworkEstimator) -> list[int]:
    """The columns of near-unique ids, whose labels a page must not list."""
    fitted = network_fit(model).model
    return [j for j, c in enumerate(fitted.columns) if c.identifies_rows(fitted.given.X[:, j])]


class Names(NamedTuple):
    inputs: list[str]
    outputs: list[Hashable]  # targets, or classes
    are_classes: bool
    flat: bool  # results have no axis of outputs
    wording: str = "{}"  # a format for a target's name, where a result is not its mean

    @classmethod
    def of(cls, model: NetworkEstimator) -> "Names":
        fitted = network_fit(model).model
        inputs = input_names(model, len(fitted.columns))
        if hasattr(model, "classes_"):
            return cls(inputs, model.classes_.tolist(), True, False)
        return cls(inputs, [*target_names(model, fitted.family.n_targets)], False, fitted.flat)

    def output(self, choice: Hashable, argument: str = "output") -> int:
        """The position of an output. None is the first target, or the last class."""
        if choice is None:
            return len(self.outputs) - 1 if self.are_classes else 0
        return position(argument, choice, self.outputs)

    def label(self, output: int, written: Callable[[object], str] = str) -> str:
        return "probability of " * self.are_classes + self.wording.format(
            written(self.outputs[output])
        )

    def shaped(self, values: Floats) -> Floats:
        return values[..., 0] if self.flat else values
