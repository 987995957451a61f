"""Saving a run as it goes, without spoiling a model or a stopped run at its path."""

import copy
import os
import time
import warnings
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bnnmc.data.notices import warn_user
from bnnmc.estimators.stopped_runs import Fitted, continues, has_overtaken, has_rows, holds_rows_of
from bnnmc.inference.mcmc.run import Run
from bnnmc.storage.atomic import FilePath, KeptElsewhereError, has_content, is_stream, unused_name
from bnnmc.storage.backups import backed_up
from bnnmc.storage.partial import REPLACES, digest, partial_path
from bnnmc.storage.permissions import RestrictedPath, set_permissions
from bnnmc.storage.saveable import load_value

# The attribute of an unfinished run that is to end as a slim file.
ENDS_SLIM = "_ends_slim_"


@dataclass
class Destination:
    """A checkpoint path with what the command line adds to one."""

    path: FilePath
    sources: tuple[FilePath, ...] = ()  # the files that the model's rows come from
    keeps_backup: bool = False  # of a file at the path, unless the model has all its rows
    is_slim: bool = False  # then the path never holds the rows, and only the partial file does
    saved_in: FilePath | None = None  # where the last save went

    def __fspath__(self) -> str:
        return os.fspath(self.path)


class Checkpoints:
    """Until it is finished, a run is saved beside any file at `path` that it does not continue."""

    def __init__(self, model: Fitted, run: Run, path: FilePath | None, seconds: float) -> None:
        self._model, self._run, self._seconds = model, run, seconds
        self._to = path if isinstance(path, Destination) else Destination(path or "")
        self._last_saved = time.monotonic()
        self._diverted: Path | None = None  # the last save that could not take its proper name
        self._owns_path, self._owns_partial = self._to.saved_in == self._to.path, False
        for name in REPLACES, ENDS_SLIM:  # they are true only of the partial file that had them
            vars(model).pop(name, None)

    def save_if_due(self) -> None:
        if time.monotonic() - self._last_saved > self._seconds:
            try:
                self.save()
            except OSError as error:  # the disk may have room again by the end
                warnings.warn(f"no checkpoint was written: {error}", stacklevel=1)
            self._last_saved = time.monotonic()

    def save(self) -> None:
        path, is_finished = self._to.path, self._run.n_complete == self._run.n_draws
        if not path:
            return
        if is_stream(path):
            if is_finished:
                self._model.save(path, self._to.is_slim)
        elif is_finished or (not self._to.is_slim and self._continues_file):
            self._save_at_path()
        else:
            self._save_beside()

    def _save_at_path(self) -> None:
        path = self._to.path
        is_at_risk = self._to.keeps_backup and not self._owns_path and has_content(path)
        is_at_risk = is_at_risk and not holds_rows_of(self._model, _read(path))
        has_partial = os.path.isfile(self._partial) and not self._owns_partial
        is_lengthened = has_partial and self._is_same_run
        with backed_up(path) if is_at_risk else nullcontext() as backup:
            self._write(
                self._model, RestrictedPath(path, sources=self._to.sources), self._to.is_slim
            )
        self._owns_path = True
        if is_lengthened:  # which is no reason to give up another run
            if has_overtaken(self._model, _read(self._partial)):
                self._partial.unlink(missing_ok=True)
        else:
            self._set_other_rows_aside()
            with suppress(OSError):
                self._partial.unlink()
        if backup:
            warnings.warn(f"{path} held data that this model lacks: kept as {backup}", stacklevel=1)

    def _save_beside(self) -> None:
        self._set_other_rows_aside()
        waiting = copy.copy(self._model)
        setattr(waiting, REPLACES, self._digest)
        if self._to.is_slim:
            setattr(waiting, ENDS_SLIM, True)
        self._write(waiting, RestrictedPath(self._partial, self._to.path, self._to.sources))
        self._owns_partial = True

    def _set_other_rows_aside(self) -> None:
        """Rename a partial file that holds rows which this run does not."""
        if self._owns_partial or not os.path.isfile(self._partial):
            return
        if holds_rows_of(self._model, _read(self._partial)):
            return
        kept = self._partial.rename(unused_name(self._partial, "old"))
        set_permissions(kept, RestrictedPath(kept, like=self._to.path))
        warnings.warn(
            f"{self._partial} held a stopped run with rows that this model lacks: kept as {kept}",
            stacklevel=1,
        )

    @cached_property
    def _partial(self) -> Path:
        return partial_path(self._to.path)

    @cached_property
    def _digest(self) -> str | None:
        return digest(self._to.path) if has_content(self._to.path) else None

    @cached_property
    def _continues_file(self) -> bool:
        return not has_content(self._to.path) or self._is_same_run

    @cached_property
    def _is_same_run(self) -> bool:
        return continues(self._model, _read(self._to.path))

    def _write(self, model: Fitted, path: RestrictedPath, slim: bool = False) -> None:
        outdated = self._diverted
        try:
            model.save(path, slim)
            self._diverted, self._to.saved_in = None, path.path
        except KeptElsewhereError as error:
            self._diverted = error.kept
            raise
        finally:
            if outdated and outdated != self._diverted:
                outdated.unlink(missing_ok=True)


def take_up_stopped_update(model: Fitted) -> None:
    """Before an update, give the model the rows that a stopped one left beside its checkpoint."""
    path = model.get_params()["checkpoint"]
    if not isinstance(path, str | os.PathLike):
        return
    stopped = _read(beside := partial_path(path))
    if type(stopped) is not type(model) or not has_rows(stopped):
        return
    is_alike = stopped._fit.model.columns.names == model._fit.model.columns.names
    if is_alike and holds_rows_of(stopped, model) and not holds_rows_of(model, stopped):
        warn_user(f"The update goes on from the stopped one in {beside}.", UserWarning)
        left_out = {*model.get_params(), REPLACES, ENDS_SLIM}
        vars(model).update({k: v for k, v in vars(stopped).items() if k not in left_out})


def _read(path: FilePath) -> object:
    """None for a file that cannot be read, of which nothing is known."""
    try:
        return load_value(path)
    except (OSError, ValueError):
        return None
