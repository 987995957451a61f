"""The .partial file, which holds an unfinished run so that it does not replace a finished model."""

import hashlib
import os
from pathlib import Path

from bnnmc.storage.atomic import FilePath, followed

SUFFIX = ".partial"
# The attribute of an unfinished run that holds the digest of the file that it is to replace.
REPLACES = "_replaces_"


def partial_path(path: FilePath) -> Path:
    """The partial file: beside a link's target, unless there is already one beside the link."""
    beside = Path(f"{os.fspath(path)}{SUFFIX}")
    return beside if os.path.exists(beside) else Path(f"{followed(path)}{SUFFIX}")


def digest(path: FilePath) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_to_replace(stopped: object, path: FilePath) -> bool | None:
    """Whether `path` is as it was when the run was stopped. None if the run does not say."""
    noted = getattr(stopped, REPLACES, None)
    return None if noted is None else noted == digest(path)
