"""The entry point: parse, run one command, and turn whatever happens into an exit code."""

import gc
import io
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from types import FrameType, ModuleType

from bnnmc.cli.arguments import parse
from bnnmc.cli.messages import discard, say, warn, with_flags

BAD_INPUT = 1
SIGNAL_BASE = 128  # shells report death by signal N as 128 + N
BROKEN_PIPE = SIGNAL_BASE + 13


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line on `argv`, and return its exit code."""
    _prepare_streams()
    try:
        args = parse(argv)
    except SystemExit as stop:
        return int(stop.code or 0)
    with _interrupt_on_termination() as received, _plain_warnings():
        try:
            _import_command(args.command, owns_process=argv is None).run(args)
            if sys.stdout:
                sys.stdout.flush()
        except KeyboardInterrupt as interrupt:
            say("; ".join(["stopped", *getattr(interrupt, "__notes__", [])]))
            return SIGNAL_BASE + (received[0] if received else signal.SIGINT)
        except BrokenPipeError:
            discard(sys.stdout)
            return BROKEN_PIPE
        except (ValueError, OSError, ImportError, MemoryError) as error:
            say(f"error: {with_flags(str(error)) or 'out of memory'}")
            return BAD_INPUT
        finally:
            _flush_messages()
    return 0


def _import_command(name: str, owns_process: bool) -> ModuleType:
    """Import a command after parsing, so that --help and usage errors do not wait for NumPy."""
    if not owns_process:
        return import_module(f"bnnmc.cli.commands.{name}")
    # Imports leave little garbage, yet collecting during them takes a sixth of a short command.
    gc.disable()
    try:
        return _import_command(name, owns_process=False)
    finally:
        gc.freeze()
        gc.enable()


def _prepare_streams() -> None:
    if sys.stderr is None:  # closed by the shell; `print` would fall back on stdout
        sys.stderr = open(os.devnull, "w", errors="replace")  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A column's name must not crash a run in a terminal that cannot show it.
        sys.stdout.reconfigure(errors="backslashreplace")


def _flush_messages() -> None:
    """Flush stderr now, so that a broken pipe there cannot change the exit code."""
    try:
        sys.stderr.flush()
    except OSError:
        discard(sys.stderr)


@contextmanager
def _interrupt_on_termination() -> Iterator[list[int]]:
    """SIGTERM and a closed terminal act as Ctrl-C does, so that a fit saves its draws."""
    received: list[int] = []

    def interrupt(number: int, frame: FrameType | None) -> None:
        received.append(number)
        if len(received) == 1:  # a repeat must not break off the saving
            raise KeyboardInterrupt

    names = "SIGTERM", "SIGHUP", "SIGBREAK"  # the last is Ctrl-Break, on Windows
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    if threading.current_thread() is not threading.main_thread():
        numbers = []
    # A signal that is ignored, as under nohup, stays so.
    numbers = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, interrupt)
    try:
        yield received
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


@contextmanager
def _plain_warnings() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: warn(with_flags(str(message)))
        yield
