"""`bnnmc.prior_predictive`: what a model expects before it learns from the data."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnnmc.data.checks import Floats
from bnnmc.data.settings import Seed, check_count
from bnnmc.results.tables import Table
from bnnmc.selection.networks import Networks
from bnnmc.selection.task import Data, Task

MOST_VALUES = 2 * 10**8


def prior_predictive(
    estimator: Any, X: Any, y: Any, *, n_draws: int = 200, random_state: Seed = None
) -> "PriorPredictive":
    """Networks drawn from the prior. `y` gives only the targets' units, or the classes."""
    task = Task.of(estimator, Data(X, y), random_state=random_state)
    problem = task.problem
    if problem.assumptions.output_weights == "least_squares":
        raise ValueError("least-squares output weights have no prior: use 'integrated'")
    values_each = max(problem.state_size, len(problem.given) * problem.likelihood.n_outputs)
    check_count("n_draws", n_draws, maximum=MOST_VALUES // values_each)
    rng = np.random.default_rng(task.seed())
    return PriorPredictive(task, problem.draw_prior(rng, n_draws), X, rng)


class PriorPredictive(Networks):
    """Its methods take any rows. These two are (draw, row, ...), at the rows that were given:

    functions: each network's values, or its class probabilities.
    observations: a data set made by each network, with that draw's noise; or class labels.
    """

    def __init__(self, task: Task, states: Floats, X: Any, rng: np.random.Generator) -> None:
        super().__init__(task, states)
        self.functions = self.function_draws(X)
        self.observations = self._labels(rng) if self._has_classes else self._values(X, rng)

    def summary(self) -> Table:
        title = f"{len(self.functions):,} draws from the prior of {self._subject()}"
        if self._has_classes:
            drawn = {"largest probability": self.functions.max(axis=2)}
        else:
            shape = (*self.functions.shape[:2], -1)
            kinds = {"function": self.functions, "observation": self.observations}
            drawn = {
                kind if values.ndim == 2 else f"{kind} [{k}]": column
                for kind, values in kinds.items()
                for k, column in enumerate(values.reshape(shape).T)
            }
        rows = [(name, *np.quantile(values, [0.05, 0.5, 0.95])) for name, values in drawn.items()]
        return Table.of(title, ("", "5%", "median", "95%"), rows)

    def _values(self, X: Any, rng: np.random.Generator) -> Floats:
        predictive: Any = self.predictive(X)
        return predictive._shaped(predictive._sample_from(np.arange(len(self.functions)), rng))

    def _labels(self, rng: np.random.Generator) -> NDArray[Any]:
        levels = rng.random((*self.functions.shape[:2], 1))
        passed = self.functions.cumsum(axis=2)[..., :-1] < levels
        return self._task.estimator.classes_[passed.sum(axis=2)]
