"""Runs chains to their end: on threads, or on a Dask cluster when joblib is set to use one."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import cache, partial

from joblib import Parallel, delayed
from joblib.parallel import get_active_backend

from bnnmc._core.base.buffers import StopFlag
from bnnmc.inference.mcmc.chain import Chain, MakeWindows, Window
from bnnmc.inference.mcmc.run import Run
from bnnmc.inference.mcmc.settling import Settling
from bnnmc.inference.progress import progress_bar
from bnnmc.inference.threads import map_threads, thread_count


def complete_run(
    make_windows: MakeWindows,
    run: Run,
    n_jobs: int | None,
    progress: bool | str,
    while_waiting: Callable[[], None] = lambda: None,
    checks: Sequence[int] = (),
    is_enough: Callable[[], bool] = lambda: False,
    settling: Settling | None = None,
) -> None:
    """Fill in `run`, which is consistent at every moment, so that an interruption loses little.

    The chains wait for each other at the numbers of draws in `checks`, and the run ends at the
    first where it `is_enough`. With `settling`, they do so in warm-up too.
    """
    # Compiling a target for every round would be a tenth of a small fit. One that spare threads
    # have shared cannot serve again.
    unshared = cache(lambda chain: make_windows(chain, 1))

    def windows(chain: int, n_workers: int) -> list[Window]:
        return unshared(chain) if n_workers == 1 else make_windows(chain, n_workers)

    with progress_bar(progress, len(run.chains) * run.n_iterations, "Sampling") as bar:

        def report() -> None:
            bar.update(sum(chain.done for chain in run.chains) - bar.n)
            while_waiting()

        def run_until(goal: int) -> None:
            if n_jobs != 1 and type(get_active_backend()[0]).__name__ == "DaskDistributedBackend":
                _run_on_cluster(make_windows, run, goal, report)
            else:
                _run_on_threads(windows, run, goal, thread_count(n_jobs), report)

        while settling and (goal := settling.next_goal(run)):
            run_until(goal)
        furthest = max(chain.done for chain in run.chains)
        for goal in (run.n_warmup + n_draws for n_draws in checks):
            if furthest <= goal < run.n_iterations:
                run_until(goal)
                if is_enough():
                    run.end()
                    bar.total = bar.n
                    return
        run_until(run.n_iterations)


def _run_on_threads(
    make_windows: MakeWindows, run: Run, goal: int, n_threads: int, report: Callable[[], None]
) -> None:
    """Chains take turns, so all have draws after Ctrl-C, and no core idles near the end."""
    n_chains = len(run.chains)
    chains = [
        Chain(make_windows(k, max(1, n_threads // n_chains)), run, k, goal) for k in range(n_chains)
    ]
    waiting = deque(chain for chain in chains if not chain.finished)
    queues = [chain.work_queue for chain in waiting if chain.work_queue]
    stop = StopFlag()

    def take_turns() -> None:
        while not stop.is_set():
            try:
                chain = waiting.popleft()
            except IndexError:
                return
            if chain.advance(stop) and not chain.finished:
                waiting.append(chain)
            elif chain.work_queue:
                chain.work_queue.dismiss()

    def work() -> None:
        try:
            take_turns()
        except BaseException:
            stop.set()
            raise
        finally:
            for queue in queues if stop.is_set() else []:
                queue.dismiss()

    tasks: list[Callable[[], None]] = [work] * min(n_threads, n_chains)
    tasks += [partial(queue.help, k) for queue in queues for k in range(1, queue.n_workers)]
    map_threads(lambda task: task(), tasks, len(tasks), stop, report)


def _run_on_cluster(
    make_windows: MakeWindows, run: Run, goal: int, report: Callable[[], None]
) -> None:
    """In rounds of growing length, so that progress shows and checkpoints have something new."""
    # What a window learns by observing is not in a snapshot, so such a chain goes in one round.
    observes = any(window.observe for window in make_windows(0, 1))
    length = run.n_iterations if observes else 128
    while (done := min(chain.done for chain in run.chains)) < goal:
        tasks = (
            delayed(_run_part)(make_windows, k, run.of_chain(k), goal, done + length)
            for k in range(len(run.chains))
        )
        for number, part in enumerate(Parallel(n_jobs=-1, batch_size=1)(tasks)):
            run.draws[number], run.stats[number] = part.draws[0], part.stats[0]
            if run.trace is not None and part.trace is not None:
                run.trace[number] = part.trace[0]
            run.chains[number] = part.chains[0]
        report()
        length *= 2


def _run_part(make_windows: MakeWindows, number: int, run: Run, goal: int, enough: int) -> Run:
    # A copy: the task may be run again if its worker dies, and its arrays may be read-only.
    run = run.resized(run.n_draws)
    chain, stop = Chain(make_windows(number, 1), run, 0, goal), StopFlag()
    while not chain.finished and chain.done < enough:
        chain.advance(stop)
    return run
