"""A tiny fit for each path through the what-if panel."""

import numpy as np
import pandas as pd

import bnnmc
from tests.estimators.small_fits import tiny
from tests.estimators.structured import TABLES, estimator

HOSTILE = "</script><!--<script><img src=x onerror=\"document.title='run'\">&amp; \u2028 強度"


def every_kind(rng, n=40):
    def spans(most):
        return pd.to_timedelta(rng.integers(1, most, n), "min")

    return pd.DataFrame(
        {
            "fixed": 7.25,
            "small": rng.uniform(-2, 2, n),
            "large": np.linspace(0, 3000, n),
            "only": "one",
            "day": pd.Timestamp("2024") + spans(500_000),
            "clock": (pd.Timestamp("2024") + spans(1440)).time,
            "wait": spans(4000),
        }
    )


def sum_of_all(kinds):
    numbers = kinds[["small", "large", "day", "wait", "clock"]].rank()
    return numbers.sum(axis=1) + np.sin(np.arange(len(kinds)))


def blends(rng, n=150):
    """Parts that sum to 100, a correlated pair, a near sum, and categories that exclude things."""
    parts = np.round(100 * rng.dirichlet([1, 1, 1], n), 1)
    X = pd.DataFrame({"sand": parts[:, 0], "clay": parts[:, 1]})
    X["silt"] = np.round(100 - X["sand"] - X["clay"], 1)
    X["height"] = rng.uniform(150, 200, n)
    X["weight"] = X["height"] - 100 + rng.normal(0, 3, n)
    X["oven"] = np.resize(["gas", "gas", "coal", "solar"], n)
    X["heat"] = np.where(X["oven"] == "gas", 100, 300) + rng.uniform(0, 50, n)
    X["shift"] = np.where((X["oven"] == "solar") | (rng.random(n) < 0.4), "day", "night")
    X[["u", "v", "w"]] = rng.uniform(0, 1, (n, 3))
    return X.assign(total=X["u"] + X["v"] + X["w"] + rng.normal(0, 0.03, n))


def fitted_models():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({HOSTILE: rng.uniform(-2, 2, 60), "__proto__": [HOSTILE, "<b>", " b"] * 20})
    y = (np.sin(X[HOSTILE]) + rng.normal(0, 0.3, 60)).rename(HOSTILE + "y")
    two = pd.DataFrame({"a": y, "b": 1e6 + 50 * y**2})
    rich = pd.DataFrame({"skewed": np.exp(2 * rng.normal(size=240)), "jump": rng.random(240)})
    rich["when"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(240) * 5, "h")
    rich["site"] = [f"s{k % 40}" for k in range(240)]
    rich["size"] = pd.Categorical(["S", "L", "M"] * 80, ["S", "M", "L"], ordered=True)
    rich["gaps"] = np.where(np.arange(240) % 9, rng.integers(0, 9, 240), np.nan)
    rich["id"] = [f"row {k}" for k in range(240)]
    jumping = 4.0 * (rich["jump"] > 0.5) + rng.normal(0, 0.1, 240)
    few = X[:4], np.exp(y[:4] / 3) / 100
    visits = X.assign(who=[f"person {k % 45}" for k in range(60)])
    shared = rng.normal(0, 1, 60)
    linked = pd.DataFrame(
        {k: shared * sign + y / 2 for k, sign in zip("abc", (1, -1, 1), strict=True)}
    )
    linked += rng.normal(0, 0.3, linked.shape)
    hours = X.assign(hours=10 ** rng.uniform(0, 4, 60))
    failures = rng.poisson(hours["hours"] * np.exp(y) / 5)
    arms = X.assign(arm=np.array(["a", "b", "c"])[np.digitize(y, [-0.5, 0.5])])
    plain = {"noise": "gaussian", "outcome": "real"}
    kinds = every_kind(rng)
    long = pd.DataFrame({"x": rng.uniform(-2, 2, 500)})  # enough rows for ramps
    return {
        "kinds": tiny(time=None, **plain).fit(kinds, sum_of_all(kinds)),
        "blends": tiny(**plain).fit(blends(rng), rng.normal(size=150)),
        "curved": tiny(**plain).fit(long, np.sin(2 * long["x"]) + rng.normal(0, 0.05, 500)),
        "correlated": tiny(n_warmup=40, **plain).fit(X, linked),
        "exposure": tiny(exposure="hours").fit(hours, failures),
        "trials": estimator("trials").fit(*TABLES["trials"][:2]),
        "treatment": estimator("treatment").fit(*TABLES["treatment"][:2]),
        "arms": tiny(treatment="arm", **plain).fit(arms, y),
        "series": estimator("series", **plain).fit(*TABLES["series"][:2]),
        "ids": tiny(n_draws=100, **plain).fit(visits, y),
        "default": tiny().fit(X, y),
        "dilutions": tiny().fit(X, 2 ** np.round(2 * y)),
        "features": tiny(**plain).fit(rich, jumping),
        # Repeats show that there is no noise, so between the rows predictions have added tails.
        "tails": tiny(n_warmup=60, n_draws=150).fit(X[:4], y[:4], sample_weight=10),
        "warped": tiny(outcome="positive").fit(*few),
        "counts": tiny(outcome="count").fit(X, np.round(np.exp(y + 1))),
        "bounds": tiny(outcome=bnnmc.Outcome(-0.5, 0.5)).fit(X, y.clip(-0.5, 0.5)),
        "mixture": tiny(noise="mixture", outcome="real").fit(X, two),
        "student": tiny(noise="student", activation="relu", hidden=(3, 2)).fit(X, linked),
        "laplace": tiny(noise="laplace", activation="logistic", inputs="standard").fit(X, y),
        "varying": tiny(noise="heteroscedastic", monotone={0: 1}).fit(X, two),
        "panel": estimator("panel").fit(*TABLES["panel"][:2]),
        "groups": estimator("two targets").fit(*TABLES["two targets"][:2]),
        "ordered": estimator("ordered").fit(*TABLES["ordered"][:2]),
        "binary": tiny(bnnmc.BNNClassifier).fit(X, np.where(y > 0, HOSTILE, "no")),
        "classes": tiny(bnnmc.BNNClassifier).fit(X, np.digitize(y, [-0.5, 0.5])),
    }
