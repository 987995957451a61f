"""Whatever release d65c82a stored opens whole, answers as it did, and goes on as it would have."""

import json
import pickle
import subprocess
import sys
import tarfile
from pathlib import Path

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

import bnnmc
from bnnmc.data import scaling
from bnnmc.families import covariance
from bnnmc.inference import model
from bnnmc.inference.samplers import hmc
from bnnmc.storage.saveable import Saveable
from tests import seeded_runs
from tests.storage import released
from tests.storage.released import NETWORKS, STOPPED, THINGS, UNFITTED, X, draws, y

pytestmark = pytest.mark.filterwarnings("ignore::bnnmc.SamplingWarning")

OPENERS = {
    ".bnn": bnnmc.load,
    ".pickle": lambda path: pickle.loads(path.read_bytes()),
    ".joblib": joblib.load,
}
with tarfile.open(released.ARCHIVE) as archive:
    FILES = [Path(Path(name).name) for name in archive.getnames()]
    ANSWERS = json.load(archive.extractfile("stored/answers.json"))


def files_of(names):
    return pytest.mark.parametrize("file", [file for file in FILES if file.stem in names], ids=str)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("released")
    with tarfile.open(released.ARCHIVE) as archive:
        archive.extractall(root, filter="data")
    return root / "stored"


@pytest.fixture
def opened(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # a pickle keeps its checkpoint

    def open_(file):
        if sys.platform == "win32" and str(file) in ("used.pickle", "used.joblib"):
            pytest.skip("its checkpoint is a PosixPath, which Windows cannot unpickle")
        return OPENERS[Path(file).suffix](folder / file)

    return open_


def assert_answers(thing, name):
    assert_allclose(released.numbers(THINGS[name][1](thing)), ANSWERS[name], rtol=1e-4, atol=1e-5)


def assert_draws(model, name):
    """A chain is chaotic, so under other arithmetic only the number of draws can agree."""
    if seeded_runs.other_arithmetic():
        assert len(draws(model)) == len(ANSWERS[name])
    else:
        assert_allclose(draws(model), ANSWERS[name], atol=1e-4)  # the kernels now round otherwise


@files_of(THINGS)
def test_it_answers_as_it_did(opened, file):
    thing = opened(file)
    # A dump's content is a pickle's, so the dumps serve to show that it can be pickled anew.
    assert_answers(
        pickle.loads(pickle.dumps(thing)) if file.suffix == ".joblib" else thing, file.stem
    )


@files_of(NETWORKS)
def test_a_network_resumes_as_it_would_have(opened, file):
    assert_draws(opened(file).resume(2), f"{file.stem} resumed")


@files_of(STOPPED)
def test_a_stopped_run_ends_as_the_unbroken_one(opened, file):
    assert_draws(opened(file).resume(), file.stem)


@files_of(UNFITTED)
def test_an_unfitted_network_fits_as_it_would_have(opened, file):
    assert_draws(opened(file).fit(X, y > 1), file.stem)


@files_of({"in_warmup", "in_metropolis"})
def test_the_settings_of_a_network_reproduce_it(opened, file):
    assert_draws(clone(opened(file)).fit(*STOPPED[file.stem][1:3]), file.stem)


@pytest.mark.parametrize("file", [Path("uneven.bnn"), Path("y_err.pickle")], ids=str)
def test_a_change_of_the_constants_changes_no_stored_network(opened, file, monkeypatch):
    name, migrated = file.stem, pickle.dumps(opened(file))
    before = draws(NETWORKS[name]())
    other = type(model.HYPERPRIOR)(*(2 * value for value in model.HYPERPRIOR))
    monkeypatch.setattr(model, "HYPERPRIOR", other)
    monkeypatch.setattr(covariance, "HYPERPRIOR", other)
    monkeypatch.setattr(covariance, "NOISE_FLOOR", 0.3)
    monkeypatch.setattr(covariance, "VARIANCE_PRIOR", (3, 1))
    monkeypatch.setattr(hmc, "LONGEST_LENGTH", 0.5)
    assert not np.array_equal(draws(NETWORKS[name]()), before)
    for network in opened(file), pickle.loads(migrated):
        assert_answers(network, name)
        assert_draws(network.resume(2), f"{name} resumed")


def test_format_2_does_not_work_out_the_scaling_again(opened, monkeypatch):
    opened("hmc.bnn").save("migrated.bnn")
    monkeypatch.setattr(scaling, "CONSTANT_SPREAD", 10)
    assert_answers(bnnmc.load("migrated.bnn"), "hmc")


@files_of({"settings"})
def test_settings_and_unfitted_models_are_the_same(opened, file):
    for stored, made in zip(opened(file), released.SETTINGS, strict=True):
        assert (type(stored), vars(stored)) == (type(made), vars(made))


def test_a_pickle_keeps_its_class_its_own_attributes_and_its_checkpoint(opened):
    own = opened("subclass.pickle")
    assert (type(own), own.note) == (released.OwnRegressor, "mine")
    assert opened("used.pickle").checkpoint == Path("own.bnn")
    assert opened("used.bnn").checkpoint is None


@files_of({"hmc"})
def test_a_message_names_the_column(opened, file):
    with pytest.raises(ValueError, match="column 'depth'"):
        opened(file).predict(released.NEW.assign(depth="deep"))


def test_a_dump_opens_with_its_arrays_mapped_read_only(folder):
    assert_draws(joblib.load(folder / "hmc.joblib", mmap_mode="r").resume(2), "hmc resumed")


def test_a_pickle_opens_before_bnnmc_is_imported(folder):
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).summary())"
    data = (folder / "grid.pickle").read_bytes()
    assert b"1-1-1 tanh" in subprocess.check_output([sys.executable, "-c", code], input=data)


def test_every_class_that_saves_has_a_file(opened):
    exported = [getattr(bnnmc, name) for name in bnnmc.__all__]
    saveable = {kind for kind in exported if isinstance(kind, type) and issubclass(kind, Saveable)}
    assert {type(opened(file)) for file in FILES if file.suffix == ".bnn"} == saveable
