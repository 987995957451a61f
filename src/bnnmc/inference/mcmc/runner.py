"""Runs chains to their end: on threads, or on a Dask cluster when joblib is set to use one."""

from collections import deque
from collections.abc import Callable
from functools import partial

from joblib import Parallel, delayed
from joblib.parallel import get_active_backend

from bnnmc._core.base.buffers import StopFlag
from bnnmc.inference.mcmc.chain import Chain
from bnnmc.inference.mcmc.program import Program
from bnnmc.inference.mcmc.run import Run
from bnnmc.inference.progress import progress_bar
from bnnmc.inference.threads import map_threads, thread_count

# Builds one chain's program, given its number and the threads that may share its work.
Recipe = Callable[[int, int], Program]


def complete_run(
    recipe: Recipe,
    run: Run,
    n_jobs: int | None,
    progress: bool | str,
    while_waiting: Callable[[], None] = lambda: None,
) -> None:
    """Fill in `run`, which is consistent at every moment, so that an interruption loses little."""
    with progress_bar(progress, len(run.chains) * run.n_iterations, "Sampling") as bar:

        def report() -> None:
            bar.update(sum(chain.done for chain in run.chains) - bar.n)
            while_waiting()

        if n_jobs != 1 and type(get_active_backend()[0]).__name__ == "DaskDistributedBackend":
            _run_on_cluster(recipe, run, report)
        else:
            _run_on_threads(recipe, run, thread_count(n_jobs), report)


def _run_on_threads(recipe: Recipe, run: Run, n_threads: int, report: Callable[[], None]) -> None:
    """Chains take turns, so all have draws after Ctrl-C, and no core idles near the end."""
    n_chains = len(run.chains)
    chains = [Chain(recipe(k, max(1, n_threads // n_chains)), run, k) for k in range(n_chains)]
    waiting = deque(chain for chain in chains if not chain.finished)
    crews = [chain.program.crew for chain in waiting if chain.program.crew]
    stop = StopFlag()

    def take_turns() -> None:
        while not stop.is_set():
            try:
                chain = waiting.popleft()
            except IndexError:
                return
            if chain.advance(stop) and not chain.finished:
                waiting.append(chain)
            elif chain.program.crew:
                chain.program.crew.dismiss()

    def work() -> None:
        try:
            take_turns()
        except BaseException:
            stop.set()
            raise
        finally:
            for crew in crews if stop.is_set() else []:
                crew.dismiss()

    tasks: list[Callable[[], None]] = [work] * min(n_threads, n_chains)
    tasks += [partial(crew.help, k) for crew in crews for k in range(1, crew.n_workers)]
    map_threads(lambda task: task(), tasks, len(tasks), stop, report)


def _run_on_cluster(recipe: Recipe, run: Run, report: Callable[[], None]) -> None:
    """In rounds of growing length, so that progress shows and checkpoints have something new."""
    # What a stage learns by observing is not in a snapshot, so such a chain goes in one round.
    observes = any(stage.observe for stage in recipe(0, 1).warmup)
    length = run.n_iterations if observes else 128
    while run.n_complete < run.n_draws:
        goal = min(chain.done for chain in run.chains) + length
        tasks = (
            delayed(_run_part)(recipe, k, run.of_chain(k), goal) for k in range(len(run.chains))
        )
        for number, part in enumerate(Parallel(n_jobs=-1, batch_size=1)(tasks)):
            run.draws[number], run.stats[number] = part.draws[0], part.stats[0]
            run.chains[number] = part.chains[0]
        report()
        length *= 2


def _run_part(recipe: Recipe, number: int, run: Run, goal: int) -> Run:
    # A copy: the task may be run again if its worker dies, and its arrays may be read-only.
    run = run.resized(run.n_draws)
    chain, stop = Chain(recipe(number, 1), run, 0), StopFlag()
    while not chain.finished and chain.done < goal:
        chain.advance(stop)
    return run
