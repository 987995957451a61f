"""Saving a run as it goes, without spoiling a better model that is already at its path."""

import math
import os
import time
import warnings
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from bnnmc.inference.mcmc.run import Run
from bnnmc.storage.atomic import FilePath, KeptElsewhereError, is_stream, partial_path
from bnnmc.storage.saveable import Saveable, load


class Checkpoints:
    """A run is saved beside `path` until it is finished or has as many draws as that file."""

    def __init__(self, model: Saveable, run: Run, path: FilePath | None, seconds: float) -> None:
        self._model, self._run, self._path, self._seconds = model, run, path, seconds
        self._last_saved = time.monotonic()
        self._diverted: Path | None = None  # the last save that could not take its proper name

    def save_if_due(self) -> None:
        if time.monotonic() - self._last_saved > self._seconds:
            try:
                self.save()
            except OSError as error:  # the disk may have room again by the end
                warnings.warn(f"no checkpoint was written: {error}", stacklevel=1)
            self._last_saved = time.monotonic()

    def save(self) -> None:
        if not self._path:
            return
        if self._run.n_complete < self._run.n_draws:
            if is_stream(self._path):
                return
            if _count_draws(self._run) < self._draws_at_path:
                self._write(partial_path(self._path))
                return
        self._write(self._path)
        with suppress(OSError):
            partial_path(self._path).unlink()

    @cached_property
    def _draws_at_path(self) -> float:
        assert self._path
        if not os.path.isfile(self._path) or not os.path.getsize(self._path):
            return 0
        try:
            with warnings.catch_warnings(action="ignore"):  # of an earlier partial run
                return _count_draws(load(self._path)._fitted.run)
        except (OSError, ValueError, AttributeError):  # not a network, so not to be compared
            return math.inf

    def _write(self, path: FilePath) -> None:
        outdated = self._diverted
        try:
            self._model.save(path)
            self._diverted = None
        except KeptElsewhereError as error:
            self._diverted = error.kept
            raise
        finally:
            if outdated and outdated != self._diverted:
                outdated.unlink(missing_ok=True)


def _count_draws(run: Run) -> int:
    return run.n_complete * len(run.chains)
