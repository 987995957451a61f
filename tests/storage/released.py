"""What the archives of all releases share: how they are written and opened.

Only `stopped` knows a release's internals, and it runs only under that release.
"""

import json
import pickle
import tarfile
import tempfile
import warnings
from contextlib import chdir, suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from unittest import mock

import joblib
import numpy as np

import bnnmc


class OwnRegressor(bnnmc.BNNRegressor):
    """A user's subclass, with a constructor of its own. Stored pickles name it by this module."""

    def __init__(self, width=2):
        super().__init__(width, n_chains=2, n_warmup=4, n_draws=4, n_jobs=1, random_state=0)
        self.width, self.note = width, "mine"


def numbers(*values):
    return np.concatenate([np.ravel(np.asarray(value, dtype=float)) for value in values])


def stopped(model, data, n_iterations, chain_module):
    """The model, after Ctrl-C at this many iterations of all its chains together."""
    chain = import_module(chain_module)
    advance, budget = chain.Chain.advance, iter(range(n_iterations))

    def interrupted(self, stop):
        if next(budget, None) is None:
            raise KeyboardInterrupt
        return advance(self, stop)

    with (
        mock.patch.object(chain, "LONGEST_CHUNK", 1),
        mock.patch.object(chain.Chain, "advance", interrupted),
        suppress(KeyboardInterrupt),
    ):
        model.fit(**data)
    return model


def dump(thing, path):
    if path.suffix == ".joblib":
        joblib.dump(thing, path)
    else:
        path.write_bytes(pickle.dumps(thing))


def opened(path):
    if path.suffix == ".joblib":
        return joblib.load(path)
    return pickle.loads(path.read_bytes()) if path.suffix == ".pickle" else bnnmc.load(path)


def write_archive(path, write):
    """`write` fills a folder and returns the answers. An archive that exists is never replaced."""
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as work, chdir(work):
        (folder := Path("stored")).mkdir()
        (folder / "answers.json").write_text(json.dumps(write(folder)))
        with tarfile.open(path, "x:xz") as archive:
            archive.add(folder)


@cache
def contents(path):
    """Each file of an archive, by its name there."""
    with tarfile.open(path) as archive:
        files = [member for member in archive if member.isfile()]
        return {f.name.removeprefix("stored/"): archive.extractfile(f).read() for f in files}


@cache
def answers(path):
    return json.loads(contents(path)["answers.json"])


def unpacked(path, name):
    """A copy of one file in the working folder, which a test may then change."""
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(contents(path)[name])
    return Path(name)


def n_rows_of(model):
    """The training rows that have a weight and a target."""
    return model.posterior_.to_arviz()["log_likelihood"]["y"].shape[2]
