"""What `-o` may replace: an earlier result of the same kind, but never the user's data."""

import os
import re
import shutil
import zipfile
from pathlib import Path

from bnnmc.cli.messages import warn
from bnnmc.storage.atomic import check_writable, is_stream, unused_name

HEADER_BYTES = 1_000_000
PREDICTION_NAMES = ((b"_mean", b"_sd", b"_lower", b"_upper"), (b"_predicted", b"_p_"))
PREDICTION_SHEET = "predictions"


def check_path(path: str, *inputs: str) -> None:
    """Refuse, before any long work, a path that cannot be written or that the command reads."""
    if path == "-":
        raise ValueError("-o needs the name of a file")
    for source in inputs:
        if os.path.isfile(path) and os.path.isfile(source) and os.path.samefile(path, source):
            raise ValueError(f"-o {path} would overwrite an input of this command: name another")
    check_writable(path)


def check_model_output(path: str, *inputs: str) -> None:
    check_path(path, *inputs)
    if _has_content(path) and Path(path).suffix.lower() != ".bnn" and not holds_model(path):
        raise ValueError(f"-o {path} would overwrite a file that is not a model: name another")


def check_page_output(path: str, *inputs: str) -> None:
    check_path(path, *inputs)
    is_named_as_page = Path(path).suffix.lower() in (".html", ".htm")
    if _has_content(path) and not is_named_as_page and b"<html" not in _start(path).lower():
        raise ValueError(f"-o {path} would overwrite a file that is not a page: name another")


def holds_model(path: str) -> bool:
    return _has_content(path) and _member(path, "manifest.json") is not None


def back_up_unless_predictions(path: str) -> None:
    """A table may be meant to go, so it is copied rather than refused."""
    if _has_content(path) and not _holds_predictions(path):
        copy = shutil.copy2(path, unused_name(Path(path), "old"))
        warn(f"{path} held something other than predictions, which is kept as {copy}")


def _holds_predictions(path: str) -> bool:
    if (book := _member(path, "xl/workbook.xml")) is not None:
        return re.findall(rb'<sheet [^>]*name="([^"]*)"', book) == [PREDICTION_SHEET.encode()]
    header = _start(path).partition(b"\n")[0]
    return any(all(name in header for name in names) for names in PREDICTION_NAMES)


def _has_content(path: str) -> bool:
    return not is_stream(path) and os.path.isfile(path) and os.path.getsize(path) > 0


def _start(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read(HEADER_BYTES)


def _member(path: str, name: str) -> bytes | None:
    try:
        with zipfile.ZipFile(path) as archive, archive.open(name) as member:
            return member.read(HEADER_BYTES)
    except (zipfile.BadZipFile, KeyError, RuntimeError):  # the last is for a password
        return None
