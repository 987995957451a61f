"""When `-o` names an existing file: refuse, or keep a backup unless nothing would be lost.

A file's name or first bytes can show that `-o` is a mistake, but never that it is safe to lose.
"""

import hashlib
import os
import zipfile
from contextlib import nullcontext, suppress
from pathlib import Path

from bnnmc.cli.messages import warn
from bnnmc.storage.atomic import FilePath, atomic_write, check_writable, has_content, is_stream
from bnnmc.storage.backups import backed_up
from bnnmc.storage.model_file import FORMAT, MANIFEST
from bnnmc.storage.partial import digest

HEADER_BYTES = 1_000_000
# An extended attribute, with the digest of what bnnmc wrote. After any edit it no longer matches.
WRITTEN_DIGEST = "user.bnnmc.sha256"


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
    if has_content(path) and Path(path).suffix.lower() != ".bnn" and not holds_model(path):
        raise ValueError(f"-o {path} would overwrite a file that is not a model: name another")


def check_page_output(path: str, *inputs: str) -> None:
    check_path(path, *inputs)
    is_named_as_page = Path(path).suffix.lower() in (".html", ".htm")
    if has_content(path) and not is_named_as_page and b"<html" not in _start(path).lower():
        raise ValueError(f"-o {path} would overwrite a file that is not a page: name another")


def holds_model(path: str) -> bool:
    if not has_content(path):
        return False
    try:
        with zipfile.ZipFile(path) as archive, archive.open(MANIFEST) as manifest:
            return f'"{FORMAT}"'.encode() in manifest.read(HEADER_BYTES)
    except (zipfile.BadZipFile, KeyError, RuntimeError):  # the last is for a password
        return False


def write_result(content: bytes, path: FilePath, *, is_disposable: bool) -> None:
    """Write `path`, backing up what it held unless that was a disposable result, never edited."""
    new = hashlib.sha256(content).hexdigest()
    is_at_risk = has_content(path) and digest(path) not in (new, _written_digest(path))
    with backed_up(path) if is_at_risk else nullcontext() as backup, atomic_write(path) as file:
        file.write(content)
    if backup:
        warn(f"what {os.fspath(path)} held before is kept as {backup}")
    if is_disposable and not is_stream(path):
        with suppress(OSError, AttributeError):  # Python has extended attributes only on Linux
            os.setxattr(path, WRITTEN_DIGEST, new.encode())


def _written_digest(path: FilePath) -> str | None:
    with suppress(OSError, AttributeError):
        return os.getxattr(path, WRITTEN_DIGEST).decode(errors="replace")
    return None


def _start(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read(HEADER_BYTES)
