"""Networks whose tables release 0088aed read otherwise than later ones do.

Under that release, this module wrote version2.tar.xz: a model file, a slim file and a pickle of
each, with the answers. Never write it again.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import bnnmc
from bnnmc.cli.main import main
from tests.storage.released import dump, write_archive

ARCHIVE = Path(__file__).resolve().with_name("version2.tar.xz")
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


def write(folder):
    answers = {}
    for name, make in NETWORKS.items():
        model = make()
        model.save(folder / f"{name}.bnn")
        model.save(folder / f"{name}.slim", slim=True)
        dump(model, folder / f"{name}.pickle")
        answers[name] = answer(model).tolist()
    dump(NETWORKS["weighted"]().predictive(X), folder / "predictive.pickle")
    return answers


if __name__ == "__main__":
    write_archive(ARCHIVE, write)
