"""Python threads over work that releases the GIL. OpenMP would hang after fork and delay Ctrl-C."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from numbers import Integral
from typing import TypeVar

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from bnnmc._core.base.buffers import StopFlag

Item = TypeVar("Item")
Result = TypeVar("Result")

POLL_SECONDS = 0.1
STOPPING = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")


def thread_count(n_jobs: int | None) -> int:
    """None is every core this process may use; negative numbers count back from that."""
    if n_jobs is None:
        return cpu_count()
    if isinstance(n_jobs, bool) or not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}")
    return int(n_jobs) if n_jobs > 0 else max(1, cpu_count() + 1 + int(n_jobs))


@cache
def thread_pools() -> ThreadpoolController:
    """Those of BLAS and OpenMP. Finding them takes longer than a small table's fits."""
    return ThreadpoolController()


def map_threads(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    n_jobs: int | None,
    stop: StopFlag | None = None,
    while_waiting: Callable[[], None] | None = None,
) -> list[Result]:
    """`work` on each item, in order. The calling thread stays free to take signals.

    On Ctrl-C or an error, `stop` is set, the work under way is awaited, and the exception goes on.
    """
    pool = ThreadPoolExecutor(thread_count(n_jobs), thread_name_prefix="bnnmc")
    try:
        with _deferred_signals() as handle_signals:
            futures = [pool.submit(work, item) for item in items]
            pending = set(futures)
            while pending:
                done, pending = wait(pending, POLL_SECONDS, FIRST_EXCEPTION)
                handle_signals()
                for future in done:
                    future.result()
                if while_waiting:
                    while_waiting()
            return [future.result() for future in futures]
    except BaseException:
        if stop:
            stop.set()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def _deferred_signals() -> Iterator[Callable[[], None]]:
    """Their handlers run only when the caller says so, and at the end.

    Raised just anywhere, KeyboardInterrupt may leave a future locked, so that its thread never
    ends, or be swallowed by a finalizer.
    """
    is_main = threading.current_thread() is threading.main_thread()
    numbers = [getattr(signal, name) for name in STOPPING if is_main and hasattr(signal, name)]
    handlers = {number: own for number in numbers if callable(own := signal.getsignal(number))}
    received: list[int] = []

    def handle() -> None:
        while received:
            number = received.pop(0)
            handlers[number](number, None)

    try:
        for number in handlers:
            signal.signal(number, lambda number, _: received.append(number))
        yield handle
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        handle()
