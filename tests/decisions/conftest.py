import numpy as np
import pandas as pd
import pytest

import bnnmc
from tests.estimators.small_fits import fit_quietly, short, tiny

QUICK = {"n_warmup": 100, "n_draws": 100, "sampler": bnnmc.HMC(n_steps=30)}


@pytest.fixture(scope="session")
def runs():
    """Yield peaks at heat 0.6 in solvent b. Waste is 4 heat + stirs / 2."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "heat": rng.random(70),
            "stirs": rng.integers(1, 7, 70),
            "solvent": rng.choice(["a", "b", "c"], 70),
        }
    )
    gain = 10 - 12 * (X.heat - 0.6) ** 2 + 2 * (X.solvent == "b")
    Y = pd.DataFrame({"yield": gain, "waste": 4 * X.heat + X.stirs / 2})
    return X, Y + rng.normal(0, 0.1, Y.shape)


@pytest.fixture(scope="session")
def reactor(runs):
    return fit_quietly(short(outcome="real", noise="gaussian", **QUICK), *runs)


@pytest.fixture(scope="session")
def grader(runs):
    X, _ = runs
    grades = np.array(["cold", "fine", "hot"])[np.digitize(X.heat, [0.33, 0.66])]
    return fit_quietly(short(bnnmc.BNNClassifier, **QUICK), X, grades)


@pytest.fixture(scope="session")
def blend():
    """Three parts that sum to 1, of which c is the best and a the worst."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.dirichlet([1, 1, 1], 30), columns=["a", "b", "c"])
    y = X @ [0, 1, 3] + rng.normal(0, 0.05, 30)
    return fit_quietly(short(outcome="real", noise="gaussian", **QUICK), X, y)


@pytest.fixture(scope="session")
def untidy():
    """A column of every kind, with gaps."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "size": np.where(rng.random(40) < 0.2, np.nan, rng.random(40)),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 99, 40), "D"),
            "hour": pd.to_datetime(60 * rng.integers(0, 1440, 40), unit="s").time,
            "wait": pd.to_timedelta(rng.integers(1, 500, 40), "min"),
            "grade": pd.Categorical(rng.choice(["lo", "hi"], 40), ["lo", "mid", "hi"], True),
            "lid": rng.random(40) < 0.5,
            "blank": np.nan,
        }
    )
    with pytest.warns(bnnmc.DataWarning, match="left out"):
        return fit_quietly(tiny(outcome="count", noise="gaussian"), X, rng.poisson(3, 40))
