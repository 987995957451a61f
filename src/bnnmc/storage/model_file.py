"""The model file's container: a zip of one JSON manifest and .npy arrays. Nothing is pickled."""

import json
import math
import os
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import BinaryIO

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from bnnmc.storage.atomic import FilePath, atomic_write

FORMAT = "bnnmc"
FORMAT_VERSION = 3
MANIFEST = "manifest.json"
ARRAY_KINDS = "biufcUSMm"
MAX_MANIFEST_BYTES = 2**26
MAX_UNPACKED_GB = 8.0
LIMIT_VARIABLE = "BNNMC_MAX_MODEL_GB"

Arrays = Mapping[str, NDArray[np.generic]]
Json = bool | int | float | str | Sequence["Json"] | Mapping[str, "Json"] | None


class ModelFileError(ValueError):
    """A file that cannot be loaded, with the reason in words for the user."""


def write_model_file(path: FilePath, content: Json, arrays: Arrays) -> None:
    manifest = {"format": FORMAT, "version": FORMAT_VERSION, "content": content}
    # Draws hardly compress, and a checkpoint must be quick, so members are stored as they are.
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(MANIFEST), json.dumps(manifest, allow_nan=False))
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                npy.write_array(member, array, version=(1, 0), allow_pickle=False)


def read_model_file(path: FilePath) -> tuple[Json, Arrays, int]:
    """The manifest's content, the arrays by name, and the format version."""
    name = os.fspath(path)
    limit = _limit_in_gb()
    with _open(name) as file, reporting_damage(name):
        if file.read(4) != b"PK\x03\x04":
            raise ModelFileError(f"{name} is not a bnnmc model file")
        if not zipfile.is_zipfile(file):
            raise ValueError("its end is missing, as after an unfinished copy")
        with zipfile.ZipFile(file) as archive:
            _check_size(name, archive, limit)
            content, version = _read_manifest(name, archive)
            members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
            return content, {m.filename: _read_array(archive, m) for m in members}, version


@contextmanager
def reporting_damage(name: str) -> Iterator[None]:
    """Turn any failure to read a file's content into a `ModelFileError`."""
    try:
        yield
    except ModelFileError:
        raise
    except MemoryError:
        raise ModelFileError(f"there is not enough memory to load {name}") from None
    except Exception as error:  # zipfile, json and NumPy raise a dozen kinds between them
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        cause = " ".join(cause.split())[:300] or type(error).__name__
        raise ModelFileError(f"{name} is damaged: {cause}") from error


def _open(name: str) -> BinaryIO:
    try:
        return open(name, "rb")
    except OSError as error:
        raise type(error)(f"cannot read {name}: {error.strerror}") from None


def _limit_in_gb() -> float:
    text = os.environ.get(LIMIT_VARIABLE)
    try:
        return float(text) if text else MAX_UNPACKED_GB
    except ValueError:
        raise ValueError(f"{LIMIT_VARIABLE} must be a number of gigabytes, not {text!r}") from None


def _check_size(name: str, archive: zipfile.ZipFile, limit: float) -> None:
    members = archive.infolist()
    size = sum(member.file_size for member in members) / 1e9
    if size > limit:
        raise ModelFileError(
            f"{name} unpacks to {size:,.3g} GB, above the limit of {limit:g} GB; "
            f"if you trust it, set the environment variable {LIMIT_VARIABLE}={math.ceil(size)}"
        )
    # zipfile unpacks the other methods without heeding the size that a member declares.
    if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
        raise ValueError("it uses a compression method other than deflate")


def _read_manifest(name: str, archive: zipfile.ZipFile) -> tuple[Json, int]:
    if MANIFEST not in archive.namelist():
        raise ModelFileError(f"{name} is not a bnnmc model file: it has no {MANIFEST}")
    size = archive.getinfo(MANIFEST).file_size
    if size > MAX_MANIFEST_BYTES:
        raise ValueError(f"{MANIFEST} is larger than {MAX_MANIFEST_BYTES:,} bytes")
    with archive.open(MANIFEST) as member:
        manifest = json.loads(member.read(size))
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise ModelFileError(f"{name} is not a bnnmc model file")
    return manifest["content"], check_version(name, manifest["version"])


def check_version(name: str, version: object) -> int:
    if type(version) is not int or version < 1:
        raise ValueError(f"{version!r} is not a format version")
    if version > FORMAT_VERSION:
        raise ModelFileError(
            f"{name} has format version {version}, newer than this bnnmc reads "
            f"({FORMAT_VERSION}): upgrade bnnmc"
        )
    return version


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> NDArray[np.generic]:
    with archive.open(member) as file:
        if npy.read_magic(file) != (1, 0):
            raise ValueError(f"{member.filename} is not in version 1.0 of the .npy format")
        shape, _, dtype = npy.read_array_header_1_0(file)
        if dtype.kind not in ARRAY_KINDS or dtype.itemsize == 0:
            raise ValueError(f"{member.filename} holds {dtype}, not numbers or text")
        # NumPy allocates what the header asks for, so the header is checked first.
        if math.prod(shape) * dtype.itemsize != member.file_size - file.tell():
            raise ValueError(f"the size of {member.filename} does not match its shape {shape}")
        file.seek(0)
        return npy.read_array(file, allow_pickle=False).astype(dtype.newbyteorder("="), copy=False)
