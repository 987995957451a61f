"""A plain-text progress bar on stderr, which needs no widgets and does not flood a log."""

import io
import sys
from contextlib import suppress

from tqdm import tqdm

QUIET_SECONDS = 2.0
LOG_SECONDS = 30.0


class _Bar(tqdm):
    monitor_interval = 0  # tqdm's watcher thread would outlive the bar and make fork unsafe


class _LogLines(io.TextIOBase):
    """Turns each redrawing of the bar into a line."""

    def write(self, text: str) -> int:
        if text.strip():
            with suppress(OSError, ValueError):  # a log that nobody reads must not end the work
                print(text.strip(), file=sys.stderr, flush=True)
        return len(text)


def check_progress(progress: object) -> None:
    if not isinstance(progress, bool) and progress != "auto":
        raise ValueError(f"progress must be True, False or 'auto', not {progress!r}")


def progress_bar(progress: bool | str, total: float, label: str) -> tqdm:
    """A context manager with `update(amount)`. With "auto" it appears only if the work lasts."""
    check_progress(progress)
    is_open = sys.stderr is not None and not getattr(sys.stderr, "closed", False)
    redraws = "ipykernel" in sys.modules or (is_open and sys.stderr.isatty())
    return _Bar(
        total=total,
        desc=label,
        disable=progress is False or not is_open,
        delay=0 if progress is True else QUIET_SECONDS if redraws else LOG_SECONDS / 3,
        mininterval=0.2 if redraws else LOG_SECONDS,
        miniters=0,
        file=sys.stderr if redraws else _LogLines(),
        bar_format="{desc}: {percentage:3.0f}%|{bar:24}| {elapsed}<{remaining}{postfix}",
    )
