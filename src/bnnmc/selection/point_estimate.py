"""`bnnmc.backpropagation`: the conventional baseline, one network at a minimum of its error."""

from dataclasses import replace
from typing import Any

import numpy as np

from bnnmc._core.base.buffers import StopFlag
from bnnmc.data.settings import Seed, check_choice, check_count
from bnnmc.families.noise import GaussianNoise
from bnnmc.inference.mcmc.run import MAX_CHAINS
from bnnmc.inference.model import Problem
from bnnmc.inference.optimizing import Optimizer, Optimum
from bnnmc.inference.threads import map_threads
from bnnmc.network.priors import GaussianPrior
from bnnmc.results.network_posterior import name_weights, user_weights
from bnnmc.results.tables import Table
from bnnmc.selection.networks import Networks
from bnnmc.selection.task import Data, Task

FLAT_SCALE = 1e12
# The Jeffreys prior is zero at w = 0, so the likelihood alone must first settle the signs.
FREE_ITERATIONS = 50


def backpropagation(
    estimator: Any,
    X: Any,
    y: Any,
    objective: str = "least_squares",
    *,
    max_iter: int = 1000,
    sample_weight: Any = None,
    y_err: Any = None,
    random_state: Seed = None,
) -> "PointEstimate":
    """The best of `n_chains` descents by conjugate gradients, from random starts.

    objective: "least_squares" (the paper's equation 8 on standardised targets; for classes, the
        cross-entropy), or "map", the mode of the weights and the noise under the estimator's
        prior, with its scales at their medians.
    """
    check_choice("objective", objective, ("least_squares", "map"))
    check_count("max_iter", max_iter)
    task = Task.of(estimator, Data(X, y, sample_weight, y_err), random_state=random_state)
    n_starts = check_count("n_chains", task.estimator.n_chains, maximum=MAX_CHAINS)
    flat = GaussianPrior(FLAT_SCALE, task.problem.assumptions.prior.constraints)
    problem = _variant(task.problem)
    unpenalized = _variant(problem, prior=flat, noise=problem.assumptions.noise and GaussianNoise())
    stop = StopFlag()

    def least_squares(seed: np.random.SeedSequence, n_iterations: int) -> Optimum:
        start = unpenalized.start(np.random.default_rng(seed))
        optimizer = Optimizer(unpenalized, stop)
        # Beside known errors, the noise's size decides how much each row counts.
        return (optimizer.weights if y_err is None else optimizer.both)(start, n_iterations)

    def mode(seed: np.random.SeedSequence) -> Optimum:
        start = problem.start(np.random.default_rng(seed))
        if problem.likelihood.n_outputs == unpenalized.likelihood.n_outputs:
            n = problem.architecture.n_weights
            start[:n] = least_squares(seed, FREE_ITERATIONS).state[:n]
        optimizer = Optimizer(problem, stop)
        return optimizer.both(optimizer.within_bounds(start), max_iter)

    descend = mode if objective == "map" else lambda seed: least_squares(seed, max_iter)
    optima = map_threads(descend, task.seed().spawn(n_starts), task.estimator.n_jobs, stop)
    best = min(optima, key=lambda optimum: optimum.energy)
    if objective == "map":
        return PointEstimate(task.with_problem(problem), best, "Posterior mode")
    best = best._replace(state=Optimizer(unpenalized, stop).noise(best.state))
    title = "Cross-entropy fit" if task.posed.targets.n_classes else "Least-squares fit"
    return PointEstimate(task.with_problem(unpenalized), best, title)


class PointEstimate(Networks):
    """One network. Its `predictive` holds the noise alone, and so is too narrow.

    weights: by name and in the user's units, as one draw of `posterior_.draws`.
    converged: whether the gradient vanished, after `n_iter` iterations.
    """

    def __init__(self, task: Task, optimum: Optimum, title: str) -> None:
        super().__init__(task, optimum.state[None])
        problem, self._title = task.problem, title
        self.weights = name_weights(problem, user_weights(problem, optimum.state))
        self.n_iter, self.converged = optimum.n_iterations, optimum.converged
        fit = problem.target().evaluate(optimum.state[None])[1][0]
        self.log_likelihood = float(fit + problem.log_jacobian)

    def summary(self) -> Table:
        rows = [("log-likelihood", self.log_likelihood), ("iterations", self.n_iter)]
        notes = [] if self.converged else ["The descent ended before the gradient vanished."]
        return Table.of(f"{self._title} of {self._subject()}", ("", ""), rows, notes)


def _variant(problem: Problem, **changes: Any) -> Problem:
    """A line search needs float64, and every weight is moved."""
    assumptions = replace(problem.assumptions, dtype="float64", output_weights="sampled", **changes)
    return Problem(assumptions, problem.given, problem.source)
