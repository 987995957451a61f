"""Weighted networks that stand for a distribution: a chain's draws, a grid, or the prior's."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bnnmc._core.targets.sweep import Sweep
from bnnmc.data.checks import Floats
from bnnmc.data.rows import Rows
from bnnmc.families.likelihoods import ClassLikelihood
from bnnmc.inference.model import Problem
from bnnmc.inference.threads import map_threads, thread_count

# Rows go through in chunks of about this many (draw, output, row) values, on at most this many
# threads, so that memory stays bounded however many rows, draws and cores there are.
CHUNK_VALUES = 2**19
MOST_THREADS = 8
# The noise's local size is cut off here, for networks that grow without bound far from the data.
LARGEST_LOG_SD = 30


@dataclass(frozen=True)
class Ensemble:
    problem: Problem
    states: Floats  # (draw, state)
    shares: Floats  # (draw,), summing to 1
    n_jobs: int | None = None

    @classmethod
    def of_draws(cls, problem: Problem, states: Floats, n_jobs: int | None = None) -> "Ensemble":
        """Equal shares for (..., state) draws."""
        states = np.ascontiguousarray(states).reshape(-1, states.shape[-1])
        return cls(problem, states, np.full(len(states), 1 / len(states)), n_jobs)

    def outputs(self, X: Floats) -> Floats:
        """(draw, network output, row), standardised, for inputs in the user's units."""
        return self.problem.architecture.network(self.problem.inputs.standardize(X)).outputs(
            self.states
        )

    def functions(self, X: Floats) -> Floats:
        """(draw, target or class, row): standardised means, or class probabilities."""
        likelihood, outputs = self.problem.likelihood, self.outputs(X)
        if isinstance(likelihood, ClassLikelihood):
            return likelihood.probabilities(outputs)
        return outputs[:, : likelihood.n_targets]

    def split_outputs(self, X: Floats) -> tuple[Floats, Floats]:
        """Means, and factors on the noise's sds: both (draw, target, row), or (draw, target, 1)."""
        outputs, n = self.outputs(X), self.problem.likelihood.n_targets
        if outputs.shape[1] == n:
            return outputs, np.ones((len(outputs), n, 1))
        return outputs[:, :n], np.exp(np.clip(outputs[:, n:], -LARGEST_LOG_SD, LARGEST_LOG_SD))

    def noise_matrices(self) -> Floats:
        """(draw, target, target): the standardised scale matrices."""
        likelihood: Any = self.problem.likelihood
        parameters = np.ascontiguousarray(self.states[:, self.problem.noise_start :])
        return likelihood.covariance().matrices(parameters)

    def log_densities(self, rows: Rows) -> Floats:
        """(draw, row), for rows in the user's units."""
        problem = self.problem
        standard = rows.standardized(problem.inputs, problem.targets)
        likelihood = problem.likelihood.core(problem.architecture.network(standard.X), standard)
        units = (~np.isnan(rows.y) * np.log(problem.targets.scale)).sum(axis=1)
        return Sweep(likelihood, 1).log_densities(self.states) - units

    def average(self, values: Floats) -> Floats:
        """Over a first axis of draws."""
        return np.einsum("d,d...->...", self.shares, values)

    def by_chunks(self, n_rows: int, work: Callable[[slice], Floats]) -> Floats:
        """`work` on slices of the rows, on threads. Each result has the rows first."""
        per_row = len(self.states) * self.problem.likelihood.n_outputs
        size = max(1, CHUNK_VALUES // per_row)
        size -= size % 16 if size > 16 else 0
        first = work(slice(0, size))
        if n_rows <= size:
            return first
        result = np.empty((n_rows, *first.shape[1:]))
        result[:size] = first

        def fill(start: int) -> None:
            result[start : start + size] = work(slice(start, start + size))

        map_threads(fill, range(size, n_rows, size), min(thread_count(self.n_jobs), MOST_THREADS))
        return result

    def function_draws(self, X: Floats) -> Floats:
        """(draw, row, target or class), in the user's units."""
        values = self.by_chunks(len(X), lambda rows: self.functions(X[rows]).transpose(2, 0, 1))
        values *= self.problem.targets.scale
        values += self.problem.targets.center
        return values.transpose(1, 0, 2)

    def function_moments(self, X: Floats) -> tuple[Floats, Floats]:
        """The mean and sd of `functions`, each (row, target or class)."""

        def moments(rows: slice) -> Floats:
            values = self.functions(X[rows])
            mean = self.average(values)
            return np.stack([mean, np.sqrt(self.average((values - mean) ** 2))]).transpose(2, 0, 1)

        both = self.by_chunks(len(X), moments)
        return both[:, 0], both[:, 1]
