"""A weighted sample of networks, from chains, a grid or the prior, and its predictions."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bnnmc._core.targets.sweep import Sweep
from bnnmc.data.checks import Floats
from bnnmc.data.dataset import Dataset
from bnnmc.inference.threads import map_threads, thread_count
from bnnmc.migrations.pickles import restore_ensemble
from bnnmc.model.model import Model
from bnnmc.results.memory import check_room

# Rows go through in chunks of about this many (draw, output, row) values, on at most this many
# threads, so that memory stays bounded however many rows, draws and cores there are.
CHUNK_VALUES = 2**19
MOST_THREADS = 8
# Each network is loaded once per chunk, so a chunk may grow to spread that cost over more rows.
WANTED_ROWS, MOST_GROWTH = 256, 2


@dataclass(frozen=True)
class Ensemble:
    model: Model
    states: Floats  # (draw, state)
    weights: Floats  # (draw,), summing to 1
    n_jobs: int | None = None

    __setstate__ = restore_ensemble

    @classmethod
    def of_draws(cls, model: Model, states: Floats, n_jobs: int | None = None) -> "Ensemble":
        """Equal weights for (..., state) draws."""
        states = np.ascontiguousarray(states).reshape(-1, states.shape[-1])
        return cls(model, states, np.full(len(states), 1 / len(states)), n_jobs)

    @property
    def n_threads(self) -> int:
        return min(thread_count(self.n_jobs), MOST_THREADS)

    @cached_property
    def parameters(self) -> Floats:
        """The observation family's parameters for each draw, such as the noise scale."""
        return self.model.family.parameters.unpack(self.states[:, self.model.noise_start :])

    def outputs(self, cells: Floats, noise: bool = False, apart: bool = False) -> Floats:
        """(draw, output, row), standardised. The flags are those of `Model.at`."""
        return self.model.at(cells, self.states, noise, apart).outputs()

    def functions(self, cells: Floats) -> Floats:
        """(draw, target or class, row): standardised means, or class probabilities."""
        return self.model.family.functions(self.outputs(cells), self.parameters)

    def log_densities(self, rows: Dataset) -> Floats:
        """(draw, row), for rows in the user's units."""
        family, extended = self.model.family, self.model.at(rows.X, self.states, noise=True)
        rows = self.model.with_fields(rows)
        likelihood = family.core(extended.network, family.standardized(rows))
        found = Sweep(likelihood, 1).log_densities(extended.states, extended.effects)
        return found + family.log_jacobians(rows)

    def average(self, values: Floats) -> Floats:
        """The weighted mean over a first axis of draws."""
        return np.einsum("d,d...->...", self.weights, values)

    def by_chunks(
        self, n_rows: int, work: Callable[[slice], Floats], by_pairs: bool = False
    ) -> Floats:
        """`work` on slices of the rows, on threads. Each result has the rows first.

        `by_pairs` is for work that holds a value for each pair of targets.
        """
        family = self.model.family
        per_row = len(self.states) * max(family.n_outputs, by_pairs * family.n_targets**2)
        size = max(
            1, CHUNK_VALUES // per_row, min(WANTED_ROWS, MOST_GROWTH * CHUNK_VALUES // per_row)
        )
        size -= size % 16 if size > 16 else 0
        first = work(slice(0, size))
        if n_rows <= size:
            return first
        result = np.empty((n_rows, *first.shape[1:]))
        result[:size] = first

        def fill(start: int) -> None:
            result[start : start + size] = work(slice(start, start + size))

        map_threads(fill, range(size, n_rows, size), self.n_threads)
        return result

    def function_draws(self, cells: Floats) -> Floats:
        """(draw, row, target or class), in the user's units."""
        check_room(
            self.functions(cells[:1]).size * len(cells),
            f"the functions of {len(self.states):,} draws at {len(cells):,} rows",
            "pass fewer rows at a time, or use predictive or predict_proba, which keep no draws",
        )
        values = self.by_chunks(
            len(cells), lambda rows: self.functions(cells[rows]).transpose(2, 0, 1)
        )
        values *= self.model.family.targets.scale
        values += self.model.family.targets.center
        return values.transpose(1, 0, 2)

    def function_moments(self, cells: Floats) -> tuple[Floats, Floats]:
        """The mean and sd of `functions`, each (row, target or class)."""

        def moments(rows: slice) -> Floats:
            values = self.functions(cells[rows])
            mean = self.average(values)
            return np.stack([mean, np.sqrt(self.average((values - mean) ** 2))]).transpose(2, 0, 1)

        both = self.by_chunks(len(cells), moments)
        return both[:, 0], both[:, 1]
