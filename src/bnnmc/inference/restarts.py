"""Independent runs of a chain, in threads and under one progress bar."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

import numpy as np

from bnnmc._core.base.buffers import StopFlag
from bnnmc.inference.progress import progress_bar
from bnnmc.inference.threads import map_threads


class CountsSteps(Protocol):
    steps_done: int


Chain = TypeVar("Chain", bound=CountsSteps)
Result = TypeVar("Result")


def run_restarts(
    new_chain: Callable[[np.random.SeedSequence, StopFlag], Chain],
    work: Callable[[Chain], Result],
    seeds: Sequence[np.random.SeedSequence],
    *,
    steps_each: int,
    label: str,
    n_jobs: int | None,
    progress: bool | str,
) -> list[Result]:
    """`work` on a new chain for each seed, so that no result depends on the threads."""
    stop = StopFlag()
    chains: list[Chain] = []

    def run(seed: np.random.SeedSequence) -> Result:
        chain = new_chain(seed, stop)
        chains.append(chain)
        return work(chain)

    with progress_bar(progress, steps_each * len(seeds), label) as bar:

        def show_progress() -> None:
            bar.n = sum(chain.steps_done for chain in chains)
            bar.update(0)

        return map_threads(run, seeds, n_jobs, stop, show_progress)
