"""Weighing, thinning and completing states that a global rule chose, rather than a chain."""

import numpy as np
from numpy.typing import NDArray

from bnnmc._core.base.random import RandomStream
from bnnmc.data.checks import Floats
from bnnmc.inference.threads import map_threads
from bnnmc.model.model import Model

# A chunk is some tens of milliseconds, in the units of `pass_cost`, so that Ctrl-C is taken soon.
CHUNK_WORK, POINT_OVERHEAD = 5e8, 2e4


def evaluate_states(model: Model, states: Floats, n_jobs: int | None) -> Floats:
    """(2, state): the log prior and the log-likelihood, with -inf where they overflow."""

    def evaluate(chunk: Floats) -> Floats:
        return np.array(model.target().evaluate(chunk))

    chunks = _chunks(model, states)
    parts = map_threads(evaluate, chunks, n_jobs) if len(chunks) > 1 else [evaluate(states)]
    logs = np.hstack(parts)
    return np.where(np.isfinite(logs), logs, -np.inf)


def even_picks(shares: Floats, n: int) -> NDArray[np.intp]:
    """`n` indices at evenly spaced levels of the cumulative shares."""
    totals = np.cumsum(shares)
    return np.searchsorted(totals, (np.arange(n) + 0.5) / n * totals[-1])


def complete_states(model: Model, states: Floats, seed: np.random.SeedSequence) -> Floats:
    """A copy, with any output weights that were integrated out drawn from their conditional."""
    states = np.array(states, order="C")
    if model.hides_output_weights:
        target, random = model.target(), RandomStream(seed)
        for chunk in _chunks(model, states):
            target.set_output_weights(chunk, random)
    return states


def point_cost(model: Model) -> float:
    gram = len(model.rows) * model.layout.hidden[-1] ** 2
    return model.pass_cost + 2 * gram * model.hides_output_weights + POINT_OVERHEAD


def _chunks(model: Model, states: Floats) -> list[Floats]:
    size = max(8, int(CHUNK_WORK / point_cost(model)))
    return [states[start : start + size] for start in range(0, len(states), size)]
