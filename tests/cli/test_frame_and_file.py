"""A table gives the same fit as a frame and as a CSV."""

import warnings
from contextlib import chdir

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

import bnnmc
from bnnmc.cli.main import main
from tests.estimators.small_fits import assert_same_draws

N_ROWS = 24
SETTINGS = {"hidden": 2, "n_chains": 1, "n_warmup": 4, "n_draws": 4, "n_jobs": 1, "random_state": 0}
FLAGS = ["--hidden=2", "--chains=1", "--warmup=4", "--draws=4", "--jobs=1", "--quiet"]


def days(rng):
    return pd.Timestamp("2020-01-13") + pd.to_timedelta(rng.integers(0, 900, N_ROWS), "D")


NUMBERS = {
    "floats": lambda rng: rng.normal(size=N_ROWS),
    "whole": lambda rng: rng.integers(0, 9, N_ROWS),
    "dollars": lambda rng: [f"${v:,}" for v in rng.integers(500, 9000, N_ROWS)],
    "percent": lambda rng: [f"{v:.1f}%" for v in rng.uniform(0, 100, N_ROWS)],
    "sentinels": lambda rng: np.where(np.arange(N_ROWS) % 9, rng.random(N_ROWS), -999),
}
LABELS = {
    "labels": lambda rng: np.resize(["clay", "Löss", "+ve", "a, b"], N_ROWS),
    "spellings": lambda rng: np.resize(["yes", "Yes", "no", " NO", "yes", "no"], N_ROWS),
    "truths": lambda rng: np.arange(N_ROWS) % 3 == 0,
}
OTHERS = {
    "regions": lambda rng: rng.choice(["EU", "NA", "US"], N_ROWS),
    "codes": lambda rng: np.resize(["1", "2", "10", "3+"], N_ROWS),
    "names": lambda rng: [f"part {k}" for k in range(N_ROWS)],
    "id": lambda rng: np.arange(N_ROWS),
    "empty": lambda rng: np.full(N_ROWS, np.nan),
    "dates": days,
    "digits": lambda rng: days(rng).strftime("%Y%m%d").astype(int),
    "day first": lambda rng: days(rng).strftime("%d/%m/%y"),
    "quarters": lambda rng: days(rng).to_period("Q").astype(str),
    "months": lambda rng: days(rng).strftime("%Y %b"),
    "times": lambda rng: [f"{hour}:30" for hour in rng.integers(0, 24, N_ROWS)],
    "durations": lambda rng: pd.to_timedelta(rng.integers(0, 99, N_ROWS), "h"),
}
TARGETS, COLUMNS = NUMBERS | LABELS, NUMBERS | LABELS | OTHERS


@settings(max_examples=60)
@given(
    names=st.lists(st.sampled_from(list(COLUMNS)), min_size=2, max_size=6, unique=True),
    target=st.sampled_from(list(TARGETS)),
    gap=st.sampled_from([None, "", "N/A", "#N/A"]),
    separator=st.sampled_from(",;\t"),
    seed=st.integers(0, 99),
)
def test_the_draws_are_the_same(tmp_path_factory, names, target, gap, separator, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"x": rng.random(N_ROWS)} | {name: COLUMNS[name](rng) for name in names})
    X[names[0]] = X[names[0]].astype(object).mask(X.index % 7 == 3, gap)
    y = pd.Series(TARGETS[target](rng), name="y")
    kind = bnnmc.BNNClassifier if target in LABELS else bnnmc.BNNRegressor
    with chdir(tmp_path_factory.mktemp("both")), warnings.catch_warnings(action="ignore"):
        X.assign(y=y).to_csv("table.csv", sep=separator, index=False)
        assert main(["fit", "table.csv", "--target=y", "-o", "m.bnn", *FLAGS]) == 0
        from_file, from_frame = bnnmc.load("m.bnn"), kind(**SETTINGS).fit(X, y)
    assert from_file.inputs_["kind"].tolist() == from_frame.inputs_["kind"].tolist()
    assert_same_draws(from_file, from_frame)
