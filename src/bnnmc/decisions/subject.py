"""Access to a fitted network's draws and names, for the decision functions and plots."""

from collections.abc import Callable, Hashable
from typing import NamedTuple

import numpy as np

from bnnmc.data.checks import Floats
from bnnmc.data.settings import check_fraction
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
    picks = np.linspace(0, len(states) - 1, min(most, len(states))).round().astype(int)
    return Ensemble.of_draws(fit.model, states[picks], model.n_jobs)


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
        return "probability of " * self.are_classes + written(self.outputs[output])

    def shaped(self, values: Floats) -> Floats:
        return values[..., 0] if self.flat else values
