"""Models of format 2 read new rows as they did, though tables are now read otherwise."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bnnmc
from bnnmc.cli.main import main
from tests.storage.released import answers, n_rows_of, opened, unpacked
from tests.storage.version2_tables import ARCHIVE, LABELS, N_FITTED, NETWORKS, ROWS, X, Y, answer

pytestmark = pytest.mark.filterwarnings(
    "ignore::bnnmc.SamplingWarning", "ignore::bnnmc.DataWarning"
)


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def stored(file):
    return opened(unpacked(ARCHIVE, file))


@pytest.mark.parametrize("suffix", [".bnn", ".slim", ".pickle"])
@pytest.mark.parametrize("name", NETWORKS)
def test_it_predicts_as_it_did_also_once_it_is_saved_again(name, suffix):
    stored(name + suffix).save("again.bnn")
    for model in stored(name + suffix), bnnmc.load("again.bnn"):
        assert_allclose(answer(model), answers(ARCHIVE)[name], rtol=1e-4, atol=1e-5)


def test_a_pickled_result_answers_as_its_model_does():
    wanted = stored("weighted.bnn").predictive(X)
    assert_allclose(stored("predictive.pickle").interval(), wanted.interval())


def test_a_resumed_run_keeps_the_weights_that_it_had():
    """Its rows weigh 1/16 each. Counted in full, they would have 16 times the log-likelihood."""
    model = stored("weighted.bnn").resume(20)
    pointwise = model.predictive(X[:N_FITTED]).logpdf(Y[:N_FITTED])
    found = np.median(model.posterior_.stats["log_likelihood"][:, 6:])
    assert pointwise.sum() / 4 < found < 0


@pytest.mark.parametrize(("name", "y"), [("weighted", Y), ("classes", LABELS)])
def test_an_update_knows_its_rows_and_reads_all_of_them_as_today(name, y):
    model = stored(f"{name}.pickle").update(X, y)
    assert n_rows_of(model) == len(X)
    assert model.input_range_[0, 0] > -1
    assert model.inputs_.loc["solvent", ["kind", "missing"]].tolist() == ["category", 0]


def test_the_command_line_asks_once_how_rows_are_censored():
    table = X[["x"]].assign(y=Y, died=ROWS % 2)
    update = ["update", str(unpacked(ARCHIVE, "censored.bnn")), "table.csv", "--jobs=1"]
    table[:20].to_csv("table.csv", index=False)
    assert (main(update), main([*update, "--event=died"])) == (1, 0)
    table.to_csv("table.csv", index=False)
    assert main(update) == 0
    # Each row's likelihood shows whether the model takes it as censored.
    model = bnnmc.load("censored.bnn")
    pointwise = model.posterior_.to_arviz()["log_likelihood"]["y"].to_numpy()
    found = np.log(np.exp(pointwise).mean(axis=(0, 1)))
    predictive, is_known = model.predictive(X[["x"]]), ROWS % 11 > 0
    right, wrong = (predictive.logpdf(Y, censored=flags) for flags in (1 - ROWS % 2, ROWS % 2))
    assert (abs(found - right) < abs(found - wrong))[is_known].mean() > 0.9
    assert len(found) == len(X)
