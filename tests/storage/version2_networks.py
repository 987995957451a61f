"""A network of each kind that release 0088aed could fit, with its rows. See version2.py."""

from datetime import time
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

import bnnmc
from bnnmc import HMC, Constraint, GaussianNoise, JeffreysPrior, Metropolis, MixtureNoise, Outcome

SMALL = {"hidden": 2, "n_chains": 2, "n_warmup": 40, "n_draws": 6, "n_jobs": 1, "random_state": 0}
OPEN_ENDED = {"n_warmup": None, "n_draws": None}
N_NEW = 6


class Network(NamedTuple):
    settings: dict
    data: dict  # the arguments of `fit`, with N_NEW further rows

    def unfitted(self, **more):
        has_classes = np.asarray(self.data["y"]).dtype.kind != "f"
        kind = bnnmc.BNNClassifier if has_classes else bnnmc.BNNRegressor
        return kind(**SMALL | self.settings | more)

    def fitted(self):
        return self.unfitted().fit(**self.rows)

    @property
    def rows(self):
        return {name: values[:-N_NEW] for name, values in self.data.items()}

    @property
    def new_rows(self):
        return {name: values[-N_NEW:] for name, values in self.data.items()}


def network(X, y, **options):
    more = {k: options.pop(k) for k in ("sample_weight", "y_err", "censored") if k in options}
    return Network(options, {"X": X, "y": y} | more)


rng = np.random.RandomState(0)  # NumPy keeps this stream the same in every release
N = 60 + N_NEW
ROWS = np.arange(N)
X = rng.uniform(-1, 1, (N, 2)) * [2, 30] + [0, 100]
X[-N_NEW:] = 0.8 * X[-N_NEW:] + [0, 20]  # so that the new targets lie among the others
NOISE = rng.normal(0, 0.3, (N, 2)) @ [[1, 0.7], [0, 0.7]]
Z = np.column_stack([np.tanh(1.5 * X[:, 0]), (X[:, 1] - 100) / 20]) + NOISE
z = Z[:, 0]
# Far from standard units, so that a lost scaling shows.
Y = Z * [5, 0.1] + [-20, 3]
y = Y[:, 0]
NAMED = pd.DataFrame(Y, columns=["yield", "cost"])
GAPPY = np.where(np.arange(2 * N).reshape(N, 2) % 7, Y, np.nan)
ERRORS = rng.uniform(0.1, 0.3, (N, 2)) * [5, 0.1]
COUNTS = rng.poisson(np.exp(1 + Z)).astype(float)
SKEWED = y + rng.exponential(1, N) ** 2
CLIPPED = np.clip(Y, [-25, 2.9], [-15, 3.1])
SIDES = np.sign(Y - CLIPPED)
GRADES = pd.Series(np.array(["a", "b", "c"])[np.digitize(z, [-0.6, 0.6])], name="grade")
FRAME = pd.DataFrame({"depth": X[:, 0], "soil": np.resize(["clay", "sand", "silt"], N)})
GAPS = FRAME.assign(rain=np.where(ROWS % 8, X[:, 1], np.nan))
SIZES = ["small", "medium", "large"]
TABLE = GAPS.assign(
    soil=FRAME["soil"].where(ROWS % 13 > 0),
    income=np.exp(rng.normal(0, 2, N)),
    wild=np.where(ROWS == 5, 80, rng.normal(size=N)),
    sparse=np.where(ROWS % 3, np.nan, rng.normal(size=N)),
    size=pd.Categorical(rng.choice(SIZES, N), SIZES, ordered=True),
    site=ROWS % 35,
    wet=ROWS % 4 == 1,
    day=pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.randint(0, 800, N), "D"),
    stamp=pd.Timestamp("2021-03-01", tz="UTC") + pd.to_timedelta(rng.randint(0, 99, N), "h"),
    clock=[time(hour, 30) for hour in rng.randint(0, 24, N)],
    wait=pd.to_timedelta(rng.randint(1, 999, N), "s"),
    name=[f"plot {k}" for k in ROWS],
    empty=np.nan,
)
LEVELS = FRAME.assign(farm=[f"farm {k % 34}" if k % 17 else None for k in ROWS])
# Each of 33 designs is measured twice, and the two share most of their error.
REPEATED = y[ROWS // 2] + rng.normal(0, 0.3, N)
# From 2,000 rows, warm-up begins with descent. These values take little room.
LONG_X = np.arange(2048 + N_NEW)[:, None] * 821 % 2063 / 1024 - 1
LONG_Y = np.round(8 * LONG_X[:, 0] + rng.normal(0, 2, len(LONG_X))) / 8
JUMPING = 3.0 * (LONG_X[:206, 0] > 0.2) + rng.normal(0, 0.3, 206)

BOUNDS = [Constraint("input", lower=0, index=0), Constraint("bias", -2, 3)]
OUTPUT_BOUNDS = [Constraint("output", upper=0), Constraint("output_bias", -1, 4)]
PLAIN = {"inputs": "standard", "outcome": "real", "noise": "gaussian"}
UNEVEN, SHARE = {"noise": "heteroscedastic"}, Outcome(0, 1, inclusive=False)
KNOWN, BOTH_KNOWN = {"noise": GaussianNoise(1.5)}, {"noise": GaussianNoise([1.5, 0.03])}
CENSORED = {"y": CLIPPED[:, 0], "censored": SIDES[:, 0]}
WALKING = {"n_warmup": 150}

NETWORKS = {
    # Classes
    "two_classes": network(GAPS, z > 0, monotone={"depth": 1}),
    "three_classes": network(LEVELS, GRADES, sample_weight=1.0 + ROWS % 2),
    "default_classes": network(X, z > 0, hidden=1, **OPEN_ENDED),
    "walked_classes": network(FRAME, GRADES, sampler="metropolis", prior="jeffreys", **WALKING),
    # Elliptical and Laplace noise
    "gaussian": network(FRAME, y, **PLAIN, sample_weight=1.0 * (ROWS % 3)),
    "gaussian_two": network(GAPS, NAMED, **PLAIN, hidden=(2, 2), activation="logistic"),
    "gaussian_errors": network(X, GAPPY, y_err=ERRORS, dtype="float64"),
    "known": network(X, y, **KNOWN, activation="relu"),
    "known_two": network(X, GAPPY, **BOTH_KNOWN, y_err=ERRORS),
    "student": network(X, y, noise="student", inputs="standard", thin=2),
    "student_two": network(X, GAPPY, noise=bnnmc.StudentNoise(6), y_err=ERRORS),
    "uneven": network(X, y, **UNEVEN),
    "uneven_two": network(FRAME, GAPPY, **UNEVEN, y_err=ERRORS),
    "laplace": network(X, y, noise="laplace"),
    "laplace_two": network(X, GAPPY, noise=bnnmc.LaplaceNoise()),
    # Warps
    "default": network(FRAME, y, **OPEN_ENDED),
    "logarithmic": network(X, np.exp(2 * z), outcome="positive"),
    "share": network(X, expit(3 * z), outcome=SHARE, noise="gaussian"),
    "warped_two": network(X, np.exp(2 * Z), outcome="positive"),
    "warped_plain": network(X, np.exp(2 * Z), **PLAIN | {"outcome": ["positive", "real"]}),
    # Latent values and mixtures
    "counts": network(X, COUNTS[:, 0], outcome="count", noise="gaussian"),
    "default_counts": network(GAPS, COUNTS[:, 0], **OPEN_ENDED),
    "zeros": network(X, np.maximum(z, 0), outcome=Outcome(lower=0), noise="gaussian"),
    "ratings": network(X, np.clip(np.round(3 + 1.5 * z), 1, 5), outcome=Outcome(1, 5, step=1)),
    "censored": network(X, **CENSORED, noise="gaussian"),
    "censored_known": network(X, **CENSORED, **KNOWN),
    "censored_errors": network(X, **CENSORED, y_err=ERRORS[:, 0]),
    "censored_two": network(X, CLIPPED + 0 * GAPPY, censored=SIDES * ~np.isnan(GAPPY), **PLAIN),
    "censored_jeffreys": network(X, **CENSORED, prior="jeffreys"),
    "uneven_bounded": network(X, np.clip(z, -1, 1), outcome=Outcome(-1, 1), **UNEVEN),
    "mixture": network(X, SKEWED, noise="mixture"),
    "mixture_two": network(X, COUNTS, noise=MixtureNoise(2), outcome=["count", "real"]),
    "mixture_errors": network(X, SKEWED, noise=MixtureNoise(2), y_err=ERRORS[:, 0]),
    "monotone_mixture": network(X, SKEWED, noise=MixtureNoise(2), monotone={0: 1, 1: -1}),
    "bounded_mixture": network(X, SKEWED, noise="mixture", prior=bnnmc.HierarchicalPrior(BOUNDS)),
    # Inputs
    "table": network(TABLE, y, categorical=["site"]),
    "standard_table": network(TABLE.drop(columns=["name", "site"]), y, **PLAIN),
    "steps": network(LONG_X[:206], JUMPING),
    "monotone_layers": network(FRAME, y, monotone={"depth": 1}, hidden=(2, 2)),
    "repeats": network(X[ROWS // 2], REPEATED),
    "smooth_start": network(LONG_X[:646], LONG_Y[:646], hidden=(10, 10), n_chains=1),
    "raw": network(X / [1, 100], z, standardize=False, random_state=np.random.SeedSequence(1)),
    # Priors and samplers
    "gaussian_prior": network(X, y, prior=bnnmc.GaussianPrior(0.7), sampler=HMC(20, 0.1)),
    "cutoffs": network(X, Y, prior=JeffreysPrior(infer_cutoffs=True, constraints=BOUNDS)),
    "bounded_outputs": network(X, y, prior=bnnmc.HierarchicalPrior(OUTPUT_BOUNDS)),
    "integrated": network(FRAME, Y, sampler="metropolis", prior="jeffreys", **WALKING),
    "least_squares": network(X, y, sampler=Metropolis("least_squares"), **WALKING),
    "rejected": network(
        X, y, sampler=Metropolis("sampled", proposal="joint", keep_rejected=True), **WALKING
    ),
}
# These are made in other ways, to the same settings and rows.
NETWORKS["updated"] = network(GAPS, np.exp(z))
NETWORKS["subclass"] = network(FRAME, y)
COMMANDS = {
    "cli_regressor": "--target y --monotone depth=up",
    "cli_classifier": "--target y",
}
NETWORKS["cli_regressor"], NETWORKS["cli_classifier"] = network(GAPS, y), network(GAPS, GRADES)

# After how many iterations of both chains together each run was stopped.
STOPPED = {
    "in_warmup": (network(GAPS, Y, **PLAIN), 31),
    "in_sampling": (network(GAPS, COUNTS[:, 0]), 87),
    "in_descent": (network(LONG_X, LONG_Y, **PLAIN, n_warmup=20, sampler=HMC(10)), 7),
    "in_metropolis": (NETWORKS["walked_classes"], 307),
    "default_in_warmup": (NETWORKS["default"], 31),
    "default_in_sampling": (NETWORKS["default"], 101),
    "default_past_a_check": (NETWORKS["default"], 151),
}
