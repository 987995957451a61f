"""The public data sets that the benchmarks use: found on disk, or downloaded and checked."""

import gzip
import hashlib
import io
import os
import re
import tempfile
import zlib
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

import numpy as np
import pandas as pd

import bnnmc
from benchmarks.data_sources import CHECKSUMS, UCI_SETS, URLS

BESIDE_CHECKOUT = Path(__file__).resolve().parents[2] / "shared" / "data"


class DataUnavailable(Exception):
    """A data set is not on disk and could not be downloaded."""


def data_path(relative: str) -> Path:
    """The file in $BNNMC_DATA, beside the checkout or in the cache, downloading it if need be."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "bnnmc"
    for folder in filter(None, [os.environ.get("BNNMC_DATA"), BESIDE_CHECKOUT, cache]):
        if (path := Path(folder) / relative).is_file():
            return path
    if relative not in URLS:
        raise DataUnavailable(f"{relative} is not in $BNNMC_DATA, and has no known download")
    content = _download(relative)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as partial:
        partial.write(gzip.compress(content, 1) if relative.endswith(".gz") else content)
    return Path(partial.name).replace(path)


def _download(relative: str) -> bytes:
    url = URLS[relative]
    try:
        with urlopen(url, timeout=30) as response:
            content = response.read()
        content = _as_stored(relative, gzip.decompress(content) if url.endswith(".gz") else content)
    except (OSError, HTTPException, EOFError, ValueError, zlib.error) as error:
        raise DataUnavailable(
            f"{relative} is not in $BNNMC_DATA, and {url} failed: {error}"
        ) from error
    if checksum(relative, content) != CHECKSUMS[relative]:
        raise DataUnavailable(f"{url} does not hold the expected {relative}: its checksum differs")
    return content


def _as_stored(relative: str, content: bytes) -> bytes:
    """Without the columns that the benchmarks never use: R's row names, and second targets."""
    if relative.startswith("classification/"):
        return pd.read_csv(io.BytesIO(content), index_col=0).to_csv(index=False).encode()
    if relative.startswith("uci/"):
        columns = UCI_SETS[relative.split("/")[1]].columns
        rows = filter(None, map(bytes.split, content.splitlines()))
        return b"".join(b" ".join(row[:columns]) + b"\n" for row in rows)
    return content


def checksum(relative: str, content: bytes) -> str:
    """Of uncompressed content. A table's is of its values, however they are spaced or written."""
    if not relative.startswith("mnist/"):
        content = b" ".join(map(_plain_cell, re.findall(rb'[^\s,"]+', content)))
    return hashlib.sha256(content).hexdigest()[:32]


def _plain_cell(cell: bytes) -> bytes:
    try:
        return b"%.12g" % float(cell)
    except ValueError:
        return cell


def mnist() -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """(X_train, y_train, X_test, y_test): rows of 784 pixels from 0 to 255, and digits."""

    def read(name: str, header: int) -> np.ndarray:
        content = gzip.decompress(data_path(f"mnist/{name}-ubyte.gz").read_bytes())
        return np.frombuffer(content, np.uint8, offset=header)

    return (
        read("train-images-idx3", 16).reshape(-1, 784),
        read("train-labels-idx1", 8),
        read("t10k-images-idx3", 16).reshape(-1, 784),
        read("t10k-labels-idx1", 8),
    )


def slump() -> tuple[np.ndarray, np.ndarray]:
    """Seven ingredients of concrete, and its slump, flow and strength."""
    table = bnnmc.load_dataset("slump").to_numpy()
    return table[:, :7], table[:, 7:]


def uci(name: str) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    """(X, y, the test rows of each split) of Hernandez-Lobato and Adams (2015)."""
    table = np.loadtxt(data_path(f"uci/{name}/{UCI_SETS[name].file}"))
    # This is how the published splits were drawn, and NumPy keeps RandomState's stream fixed.
    random, n = np.random.RandomState(1), len(table)
    splits = [random.permutation(n)[round(0.9 * n) :] for _ in range(UCI_SETS[name].splits)]
    return table[:, :-1], table[:, -1], splits


def neal(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Neal's "rdata" or "odata" (regression), or "bdata" or "cdata" (classes)."""
    table = np.loadtxt(data_path(f"neal/{name}"))
    return table[:, :-1], table[:, -1].astype(int if name in ("bdata", "cdata") else float)


def ripley(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Ripley's "synth.tr", "synth.te", "Pima.tr", "Pima.te" or "fgl"."""
    table = pd.read_csv(data_path(f"classification/{name}.csv"))
    return table.iloc[:, :-1].to_numpy(float), np.array(table.iloc[:, -1].tolist())
