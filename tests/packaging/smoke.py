"""Uses an installed bnnmc as a newcomer would. Run it from outside the checkout."""

import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import bnnmc
from bnnmc._core.base import kernels
from bnnmc.cli.report.markup import render

assert Path(bnnmc.__file__).is_relative_to(sysconfig.get_path("platlib")), bnnmc.__file__
for name in set(bnnmc.__all__) - {"plot"}:
    getattr(bnnmc, name)

X = np.linspace(-2, 2, 50)[:, None]
truth = np.sin(2 * X[:, 0])
y = truth + np.random.default_rng(0).normal(0, 0.1, 50)
for instruction_set in kernels.supported():
    kernels.use(instruction_set)
    model = bnnmc.BNNRegressor(hidden=4, n_chains=2, n_draws=50, random_state=0).fit(X, y)
    assert np.std(model.predict(X) - truth) < 0.1, instruction_set

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "model.bnn")
    model.save(path)
    assert np.array_equal(bnnmc.load(path).predict(X), model.predict(X))

assert "font-variant" in render("explain.html", title="", outputs=[])  # the templates are shipped

command = shutil.which("bnnmc", path=sysconfig.get_path("scripts"))
with tempfile.TemporaryDirectory() as folder:
    bnnmc.load_dataset("slump").to_csv(Path(folder, "mixes.csv"), index=False)
    for line in "fit mixes.csv --target strength -o m.bnn", "predict m.bnn mixes.csv -o new.csv":
        subprocess.run([command, *line.split()], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    assert pd.read_csv(Path(folder, "new.csv"))["strength_mean"].between(10, 70).sum() == 103
print(f"bnnmc {bnnmc.__version__} works on Python {sys.version.split()[0]}:", *kernels.supported())
