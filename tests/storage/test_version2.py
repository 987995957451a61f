"""Models of format 2 read new rows as they did, and can be resumed and updated."""

import json
import pickle
import tarfile

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bnnmc
from bnnmc.cli.main import main
from tests.storage.version2 import ARCHIVE, LABELS, N_FITTED, NETWORKS, ROWS, X, Y, answer

pytestmark = pytest.mark.filterwarnings(
    "ignore::bnnmc.SamplingWarning", "ignore::bnnmc.DataWarning"
)


@pytest.fixture
def folder(tmp_path):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / "stored"


def opened(path):
    return pickle.loads(path.read_bytes()) if path.suffix == ".pickle" else bnnmc.load(path)


@pytest.mark.parametrize("suffix", [".bnn", ".slim", ".pickle"])
@pytest.mark.parametrize("name", NETWORKS)
def test_it_predicts_as_it_did_also_once_it_is_saved_again(folder, name, suffix):
    opened(folder / (name + suffix)).save(folder / "again.bnn")
    wanted = json.loads((folder / "answers.json").read_text())[name]
    for file in name + suffix, "again.bnn":
        assert_allclose(answer(opened(folder / file)), wanted, rtol=1e-4, atol=1e-5)


def test_a_pickled_result_answers_as_its_model_does(folder):
    wanted = opened(folder / "weighted.bnn").predictive(X)
    assert_allclose(opened(folder / "predictive.pickle").interval(), wanted.interval())


def test_a_resumed_run_keeps_the_weights_that_it_had(folder):
    model = opened(folder / "weighted.bnn").resume(2)
    assert model._fit.model.distinct.weights.sum() == N_FITTED / 16


@pytest.mark.parametrize(("name", "y"), [("weighted", Y), ("classes", LABELS)])
def test_an_update_knows_its_rows_and_reads_all_of_them_as_today(folder, name, y):
    model = opened(folder / f"{name}.pickle").update(X, y)
    assert len(model._fit.model.given) == len(X)
    assert model.input_range_[0, 0] > -1
    assert model.inputs_.loc["solvent", ["kind", "missing"]].tolist() == ["category", 0]


def test_the_command_line_asks_once_how_rows_are_censored(folder):
    table = folder / "table.csv"
    update = ["update", str(folder / "censored.bnn"), str(table), "--jobs=1"]
    X[["x"]].assign(y=Y, died=ROWS % 2)[:20].to_csv(table, index=False)
    assert (main(update), main([*update, "--event=died"])) == (1, 0)
    X[["x"]].assign(y=Y, died=ROWS % 2).to_csv(table, index=False)
    assert main(update) == 0
    np.testing.assert_equal(bnnmc.load(update[1])._fit.model.given.censored[:, 0], 1 - ROWS % 2)
