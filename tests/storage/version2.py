"""Networks whose tables release 0088aed read otherwise than later ones do.

Under that release, `python -m tests.storage.version2` wrote version2.tar.xz: a model file, a slim
file and pickles of each, with the answers. Never write it again.
"""

import json
import pickle
import tarfile
import tempfile
import warnings
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd

import bnnmc
from bnnmc.cli.main import main

ARCHIVE = Path(__file__).resolve().with_suffix(".tar.xz")
ROWS = np.arange(30)
X = pd.DataFrame(
    {
        "x": np.where(ROWS % 11, np.sin(ROWS), -999),
        "day": [f"{13 + k % 15}/03/{40 + 2 * k}" for k in ROWS],
        "digits": 20210301 + ROWS,
        "soil": np.resize(["clay", "Clay", "sand", "NA"], 30),
        "solvent": [f"s{k % 12}" for k in ROWS],
        "id": ROWS,
    }
)
Y = pd.Series(np.cos(ROWS) + 3, name="y")
LABELS = pd.Series(np.resize(["yes", "Yes", "no"], 30), name="y")
TINY = {"hidden": 2, "n_chains": 2, "n_warmup": 10, "n_draws": 6, "n_jobs": 1, "random_state": 0}
N_FITTED = 12


def from_command_line():
    X[["x"]].assign(y=Y, died=ROWS % 2)[:N_FITTED].to_csv("table.csv", index=False)
    line = "fit table.csv --target y --censored died=0 --hidden 2 --warmup 10 --draws 6 -o cli.bnn"
    assert main(line.split()) == 0
    return bnnmc.load("cli.bnn")


NETWORKS = {
    "weighted": lambda: bnnmc.BNNRegressor(**TINY).fit(X[:N_FITTED], Y[:N_FITTED], 1 / 16),
    "classes": lambda: bnnmc.BNNClassifier(**TINY).fit(X[:N_FITTED], LABELS[:N_FITTED]),
    "censored": from_command_line,
}


def answer(model):
    return model.function_draws(X[model.feature_names_in_])


def write():
    answers = {}
    for name, make in NETWORKS.items():
        model = make()
        model.save(f"stored/{name}.bnn")
        model.save(f"stored/{name}.slim", slim=True)
        Path(f"stored/{name}.pickle").write_bytes(pickle.dumps(model))
        answers[name] = answer(model).tolist()
    Path("stored/predictive.pickle").write_bytes(pickle.dumps(NETWORKS["weighted"]().predictive(X)))
    Path("stored/answers.json").write_text(json.dumps(answers))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as work, chdir(work):
        Path("stored").mkdir()
        write()
        with tarfile.open(ARCHIVE, "x:xz") as archive:
            archive.add("stored")
