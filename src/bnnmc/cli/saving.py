"""Locking and saving the model file for `fit`, `update` and `resume`, keeping stopped runs."""

import os
import shlex
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

from bnnmc.cli.messages import say
from bnnmc.cli.overwriting import check_model_output
from bnnmc.cli.predictions import Network
from bnnmc.cli.saved_network import as_network, how_to_resume, is_finished
from bnnmc.estimators.checkpoints import ENDS_SLIM, Checkpoints, Destination
from bnnmc.estimators.stopped_runs import has_forked, has_overtaken, holds_rows_of
from bnnmc.storage.atomic import check_writable, is_stream
from bnnmc.storage.locks import lock_path, locked
from bnnmc.storage.partial import is_to_replace, partial_path
from bnnmc.storage.saveable import load_model


@contextmanager
def new_model_file(output: str, table: str, is_slim: bool = False) -> Iterator[Destination]:
    """Lock `output` for a fresh fit."""
    check_model_output(output, table)
    with ExitStack() as writing:
        _lock_to_write(writing, output)
        yield _destination(output, table, is_slim)


@contextmanager
def changing_model(
    path: str, output: str | None, table: str | None = None
) -> Iterator[tuple[Network, Destination]]:
    """Lock `output`, and load the model or stopped run to continue. `table` is for an update."""
    output = output or path
    with ExitStack() as writing:
        with ExitStack() as reading:
            # Every command locks in the same order, so that none can deadlock.
            for _, name in sorted({lock_path(name): name for name in (path, output)}.items()):
                if name == output:
                    _lock_to_write(writing, name)
                else:
                    with suppress(OSError):  # a model in a read-only folder may still be read
                        _lock(reading, name)
            model, source = _latest(path, is_update=table is not None)
        check_model_output(output, *filter(None, [table]))
        yield model, _destination(output, table, hasattr(model, ENDS_SLIM), path, source)


@contextmanager
def saving_to(destination: Destination, model: Network) -> Iterator[None]:
    """Checkpoint `model` while it samples. On an interruption, save it and say how to resume."""
    model.set_params(checkpoint=destination)
    try:
        yield
    except KeyboardInterrupt as interrupt:
        if model.__sklearn_is_fitted__():
            # The signal may have cut a save short.
            if is_finished(model) or not destination.saved_in:
                Checkpoints(model, model._fitted.run, destination, 0).save()
            interrupt.add_note(_where_it_is_saved(destination))
        raise


def _where_it_is_saved(destination: Destination) -> str:
    path, saved_in = os.fspath(destination), destination.saved_in
    if saved_in is None:
        return f"an unfinished run cannot be saved to {path}"
    if saved_in == path and destination.is_slim:
        return f"the fit was finished, and is saved in {path}"
    if saved_in == path:
        return f"the work so far is saved: {how_to_resume(path)}"
    if destination.is_slim:
        return (
            f"the work so far is saved in {saved_in}, with the training rows: "
            f"{how_to_resume(path)}, which writes the slim file and deletes that one"
        )
    return (
        f"the work so far is saved in {saved_in}, and {path} is unchanged: "
        f"{how_to_resume(path)}, or delete {saved_in} to give it up"
    )


def _destination(output: str, table: str | None, is_slim: bool, *models: str) -> Destination:
    """A new model file is as private as its table. An existing one keeps its permissions."""
    tables = [table] if table and not os.path.exists(output) else []
    return Destination(output, (*models, *tables), keeps_backup=True, is_slim=is_slim)


def _latest(path: str, is_update: bool) -> tuple[Network, str]:
    """Load the model at `path`, or the stopped run due to replace it. Also returns its path."""
    beside = str(partial_path(path))
    if not os.path.isfile(beside):
        return as_network(load_model(path), path), path
    try:
        stopped = as_network(load_model(beside), beside)
    except ValueError as error:
        raise ValueError(f"{error}; move it away to go on with {path} alone") from None
    try:
        model = load_model(path)
    except (FileNotFoundError, ValueError):  # the run is all that there is to go on from
        model = None
    if model is not None:
        if not is_to_replace(stopped, path) and has_overtaken(model, stopped):
            return as_network(model, path), path
        if not holds_rows_of(stopped, model) if is_update else has_forked(model, stopped, path):
            finish = shlex.join(["bnnmc", "resume", beside, "-o", path])
            raise ValueError(
                f"{path} has rows that the stopped run in {beside} lacks, so say which is to go "
                f"on: move {beside} away to keep {path}, or finish that run with `{finish}`"
            )
    say(f"going on with the unfinished fit in {beside}")
    return stopped, beside


def _lock_to_write(held: ExitStack, path: str) -> None:
    try:
        _lock(held, path)
    except OSError as error:
        check_writable(path)  # it has better messages for the usual causes
        raise OSError(f"cannot lock {path} against other commands: {error}") from None


def _lock(held: ExitStack, path: str) -> None:
    if not is_stream(path):
        words = f"waiting for another command to finish with {path}; Ctrl-C gives up"
        held.enter_context(locked(path, partial(say, words)))
