"""Many fits as joblib jobs, each saved as it ends so that a killed run can be taken up again."""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar, cast

import joblib
from joblib.parallel import get_active_backend

from bnnmc.data.notices import muted, warn_user
from bnnmc.inference.progress import progress_bar
from bnnmc.selection.job_keys import job_key
from bnnmc.storage.atomic import FilePath, check_writable
from bnnmc.storage.permissions import RestrictedPath
from bnnmc.storage.saveable import load_value, save_value

SUFFIX = ".bnnjob"

Result = TypeVar("Result")
Job = tuple[object, ...]  # the arguments of one call


def checkpoint_folder(checkpoint: FilePath | None) -> Path | None:
    """Create the folder now, so that an unwritable one is refused before any work."""
    if checkpoint is None:
        return None
    if not isinstance(checkpoint, str | os.PathLike):
        raise ValueError(f"checkpoint must be a folder or None, not {checkpoint!r}")
    folder = Path(checkpoint)
    if folder.exists() and not folder.is_dir():
        raise NotADirectoryError(f"the checkpoint {folder} is a file, and must be a folder")
    folder.mkdir(0o700, parents=True, exist_ok=True)
    check_writable(folder / f"first{SUFFIX}")
    return folder


def run_jobs(
    work: Callable[..., Result],
    jobs: Sequence[Job],
    progress: bool | str,
    label: str,
    folder: Path | None = None,
) -> list[Result]:
    """Run the jobs with warnings muted: in turn, unless `joblib.parallel_config` says otherwise.

    With a `folder`, a result must be something that a model file can hold.
    """
    paths = [folder / f"{job_key(work, job)}{SUFFIX}" for job in jobs] if folder else []
    results = {k: found for k, path in enumerate(paths) if (found := _load(path)) is not None}
    # Dask would keep a large argument on one worker alone, and lose it if that worker died.
    calls = [partial(_run_job, k, work, *job) for k, job in enumerate(jobs) if k not in results]
    # Other libraries change the warning filters as they work, and on threads may leave them so.
    with progress_bar(progress, len(calls), label) as bar, warnings.catch_warnings():
        for k, result in _as_they_end(calls):
            results[k] = result
            if paths:
                _save(result, paths[k])
            bar.update()
    return [cast(Result, results[k]) for k in range(len(jobs))]


def _run_job(number: int, work: Callable[..., Result], *arguments: object) -> tuple[int, Result]:
    with muted():
        return number, work(*arguments)


def _as_they_end(calls: Sequence[Callable[[], Result]]) -> Iterator[Result]:
    tasks = [joblib.delayed(call)() for call in calls]
    if get_active_backend()[0].supports_return_generator:
        yield from joblib.Parallel(return_as="generator_unordered", batch_size=1)(tasks)
        return
    with joblib.Parallel(batch_size=1) as parallel:
        size = joblib.effective_n_jobs(parallel.n_jobs)
        for start in range(0, len(tasks), size):
            yield from parallel(tasks[start : start + size])


def _load(path: Path) -> object:
    try:
        return load_value(path) if path.exists() else None
    except (OSError, ValueError) as error:
        warn_user(
            f"a checkpoint could not be read, so that fit is made again: {error}", UserWarning
        )
        return None


def _save(result: object, path: Path) -> None:
    try:
        # It holds training rows, and there is no source file to copy permissions from.
        save_value(result, RestrictedPath(path, owner_only=True))
    except (OSError, TypeError, ValueError) as error:  # the result itself is still good
        warn_user(f"no checkpoint was written: {error}", UserWarning)
