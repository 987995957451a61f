"""Where `cv`, `compare` and `report` keep their finished fits until the command is done."""

import hashlib
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bnnmc.cli.messages import counted, say, warn
from bnnmc.selection.jobs import SUFFIX, checkpoint_folder

# These may differ when a command is rerun, since they change no fit.
FREE_OPTIONS = {"jobs", "quiet", "output", "level"}


@contextmanager
def kept_fits(args: Namespace) -> Iterator[Path | None]:
    """Yield the checkpoint folder. The default one is deleted once the command has succeeded."""
    folder = checkpoint_folder(args.checkpoint) or _default_folder(args)
    if folder is None:
        yield None
        return
    if found := _fits_in(folder):
        say(
            f"found {counted(len(found), 'finished fit')} in {folder}, to use where nothing changed"
        )
    try:
        yield folder
    except KeyboardInterrupt as interrupt:
        if found := _fits_in(folder):
            kept = counted(len(found), "finished fit")
            interrupt.add_note(f"kept {kept} in {folder}: run the same command to go on")
        raise
    else:
        for path in [] if args.checkpoint else _fits_in(folder):
            path.unlink(missing_ok=True)
    finally:
        if not args.checkpoint:
            with suppress(OSError):  # it is not empty
                folder.rmdir()


def _default_folder(args: Namespace) -> Path | None:
    """A name hashed from the options, so that concurrent commands use different folders."""
    options = sorted((name, v) for name, v in vars(args).items() if name not in FREE_OPTIONS)
    digest = hashlib.sha256(ascii(options).encode()).hexdigest()[:8]
    try:
        return checkpoint_folder(f".bnnmc-{args.command}-{digest}")
    except OSError:
        warn("this folder is read-only, so a kill would lose every fit: name a --checkpoint")
        return None


def _fits_in(folder: Path) -> list[Path]:
    return list(folder.glob(f"*{SUFFIX}"))
