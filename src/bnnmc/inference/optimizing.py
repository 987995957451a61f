"""A single best state, by SciPy's conjugate gradients on the core's energy and gradient."""

import math
from typing import Any, NamedTuple

import numpy as np

from bnnmc._core.base.buffers import StopFlag
from bnnmc.data.checks import Floats
from bnnmc.model.model import Model

NOISE_ROUNDS = 4
GRADIENT_TOLERANCE = 1e-6  # for each row


class Optimum(NamedTuple):
    state: Floats
    energy: float
    n_iterations: int
    converged: bool


class Optimizer:
    """The prior's scales are held, since the joint density grows without limit as they fall."""

    def __init__(self, model: Model, stop: StopFlag) -> None:
        self._model, self._target, self._stop = model, model.target(), stop
        self._n_weights, self._n_rows = model.layout.n_weights, model.rows.weights.sum()
        self._lower, self._upper = np.empty((2, self._n_weights))
        for group in model.prior.groups:
            self._lower[group.weights], self._upper[group.weights] = group.lower, group.upper

    def within_bounds(self, state: Floats) -> Floats:
        n = self._n_weights
        return np.append(np.clip(state[:n], self._lower, self._upper), state[n:])

    def weights(self, state: Floats, max_iter: int) -> Optimum:
        """The best weights from this start, with the rest of the state held."""
        from scipy.optimize import Bounds, minimize

        state, n = state.copy(), self._n_weights

        def energy_and_gradient(weights: Floats) -> tuple[float, Floats]:
            # Conjugate gradients know no bounds, so beyond one they are led back by a spring.
            state[:n] = np.clip(weights, self._lower, self._upper)
            beyond = weights - state[:n]
            energy, gradient = self._target.energy_and_gradient(state)
            slope = np.where(beyond == 0, gradient / self._n_rows, beyond)
            return energy / self._n_rows + float((beyond**2).sum()) / 2, slope

        def end_if_stopped(_: Floats) -> None:
            if self._stop.is_set():
                raise StopIteration

        def descend(method: str, n_iterations: int, bounds: Any = None, **options: float) -> Any:
            options |= {"maxiter": n_iterations, "gtol": GRADIENT_TOLERANCE}
            found = minimize(
                energy_and_gradient,
                state[:n].copy(),
                jac=True,
                method=method,
                bounds=bounds,
                options=options,
                callback=end_if_stopped,
            )
            state[:n] = np.clip(found.x, self._lower, self._upper)
            return found

        found = descend("CG", max_iter)
        done = found.nit
        # Line searches stall at the kink that a bound makes, short of the minimum along it.
        if not found.success and done < max_iter and np.isfinite([self._lower, self._upper]).any():
            found = descend("L-BFGS-B", max_iter - done, Bounds(self._lower, self._upper), ftol=0)
            done += found.nit
        downhill = np.clip(state[:n] - found.jac, self._lower, self._upper) - state[:n]
        is_level = bool(np.abs(downhill).max() < 100 * GRADIENT_TOLERANCE)
        return Optimum(state, self._energy(state), done, is_level)

    def noise(self, state: Floats) -> Floats:
        """With the best noise for these weights. The cut-off of its prior is held too."""
        from scipy.optimize import minimize

        state = state.copy()
        free = self._model.noise_start + np.flatnonzero(self._model.family.parameters.free[:-1])

        def energy(values: Floats) -> float:
            state[free] = values
            return min(self._energy(state) / self._n_rows, 1e30)

        if len(free):
            bounds = [(-25, 25)] * len(free)  # keeps the covariance finite
            state[free] = minimize(energy, state[free], method="L-BFGS-B", bounds=bounds).x
        return state

    def both(self, state: Floats, max_iter: int) -> Optimum:
        """The noise and the weights by turns."""
        rounds, n_iterations = NOISE_ROUNDS if self._model.family.parameters.free.any() else 1, 0
        for _ in range(rounds):
            found = self.weights(self.noise(state), math.ceil(max_iter / rounds))
            state, n_iterations = found.state, n_iterations + found.n_iterations
        return found._replace(n_iterations=n_iterations)

    def _energy(self, state: Floats) -> float:
        energy = -float(np.sum(self._target.evaluate(state[None])))
        return math.inf if math.isnan(energy) else energy
