"""The verdict's misses and false alarms: `python -m benchmarks.verdict [SEED]`.

Each kind of case is run twice. First a fit to 150 rows is judged on 200 others, with the default
network if the case is sound. Then a small network is cross-validated on 200 rows, unless the fault
lies in the new rows.
"""

import sys
import time
import warnings
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, softmax
from threadpoolctl import threadpool_limits

import bnnmc

N_FITTED, N_TESTED = 150, 200
N_ROWS = N_FITTED + N_TESTED
SMALL = {"hidden": 6, "n_chains": 2, "n_draws": 150}
PLAIN = {"outcome": "real", "noise": "gaussian"}


class Case(NamedTuple):
    X: pd.DataFrame
    y: np.ndarray
    settings: dict | None = None
    fitting: dict | None = None  # arguments of fit, with a value for each row
    judging: dict | None = None  # the same for verdict
    needs_new_rows: bool = False


def _parts(rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """Three inputs, a smooth function of two with an sd near 1, and standard normal noise."""
    X = pd.DataFrame(rng.uniform(-2, 2, (N_ROWS, 3)), columns=["a", "b", "idle"])
    return X, (np.sin(1.5 * X["a"]) + 0.6 * X["b"]).to_numpy(), rng.normal(size=N_ROWS)


def _labels(chances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.where(rng.random(N_ROWS) < chances, "yes", "no")


def sound(rng: np.random.Generator) -> Iterator[tuple[str, Case]]:
    X, f, z = _parts(rng)
    yield "a line", Case(X, X["a"].to_numpy() + 0.5 * z)
    X, f, z = _parts(rng)
    yield "a curve", Case(X, f + 0.2 * z)
    X, f, z = _parts(rng)
    yield "a weak signal", Case(X, f + 1.3 * z)
    X, f, z = _parts(rng)
    yield "no noise", Case(X, f)
    X, f, z = _parts(rng)
    yield "log-normal", Case(X, np.exp(f + 0.5 * z))
    X, f, z = _parts(rng)
    yield "counts", Case(X, rng.poisson(np.exp(f)))
    X, f, z = _parts(rng)
    yield "half zeros", Case(X, np.maximum(f + 0.5 * z, 0))
    X, f, z = _parts(rng)
    yield "ratings", Case(X, np.clip(np.round(3 + f + 0.6 * z), 1, 5))
    X, f, z = _parts(rng)
    yield "growing noise", Case(X, f + 0.3 * np.exp(0.6 * f) * z)
    X, f, z = _parts(rng)
    yield "heavy tails", Case(X, f + 0.2 * rng.standard_t(3, N_ROWS))
    X, f, z = _parts(rng)
    truth, ends = f + 0.4 * z, rng.normal(0.5, 1, N_ROWS)
    sides = {"censored": ends < truth}
    yield "censored", Case(X, np.minimum(truth, ends), None, sides, sides)
    X, f, z = _parts(rng)
    yield "missing inputs", Case(X.mask(rng.random(X.shape) < 0.1), f + 0.3 * z)
    X, f, z = _parts(rng)
    yield "two outputs", Case(X, np.c_[f + 0.3 * z, X["b"] + 0.3 * z + rng.normal(0, 0.2, N_ROWS)])
    X, f, z = _parts(rng)
    subjects = np.arange(N_ROWS) // 5
    y = f + 0.5 * rng.normal(size=N_ROWS)[subjects] + 0.2 * z
    X["subject"] = pd.Categorical(subjects)
    yield "new subjects", Case(X, y, judging={"groups": subjects})
    X, f, z = _parts(rng)
    yield "two classes", Case(X, _labels(expit(2 * f), rng))
    X, f, z = _parts(rng)
    yield "a rare class", Case(X, _labels(expit(3 * f - 4.5), rng))
    X, f, z = _parts(rng)
    chances = softmax(2 * np.c_[f, -f, X["a"]], axis=1)
    yield "three classes", Case(X, np.array(["p", "q", "r"])[rng.multinomial(1, chances).argmax(1)])
    X, f, z = _parts(rng)
    shops = rng.integers(0, 20, N_ROWS)
    X["shop"] = pd.Categorical(shops)
    yield "a category of 20 levels", Case(X, f + rng.normal(size=20)[shops] + 0.3 * z)
    X, f, z = _parts(rng)
    X = pd.DataFrame({"variety": np.arange(N_ROWS) % 10, "dose": np.arange(N_ROWS) // 10 % 5})
    y = (rng.normal(size=10)[X["variety"]] + np.sqrt(X["dose"]) + 0.3 * z).to_numpy()
    yield "a replicated design", Case(X.astype({"variety": "category"}), y)
    X, f, z = _parts(rng)
    yield "an idle counter", Case(X.assign(idle=rng.permutation(N_ROWS)), f + 0.3 * z)


def spoiled(rng: np.random.Generator) -> Iterator[tuple[str, Case]]:
    settings = {
        "no warm-up": {"sampler": "metropolis", "n_warmup": 0, "n_draws": 25},
        "too few draws": {"n_draws": 8},
        "steps far too long": {"sampler": bnnmc.Metropolis("sampled", step=30, adapt=False)},
        "steps far too short": {"sampler": bnnmc.HMC(step=1e-4, n_steps=5, adapt=False)},
        "divergences": {"sampler": bnnmc.HMC(target_accept=0.2)},
        "stated noise half the truth": {"noise": bnnmc.GaussianNoise(0.15)},
        "stated noise twice the truth": {"noise": bnnmc.GaussianNoise(0.6)},
        "a prior that allows no signal": {"prior": bnnmc.GaussianPrior(0.01)},
    }
    for name, chosen in settings.items():
        X, f, z = _parts(rng)
        yield name, Case(X, f + 0.3 * z, chosen)
    X, f, z = _parts(rng)
    yield "Gaussian for skewed noise", Case(X, f + 0.2 * np.exp(1.5 * z), PLAIN)
    X, f, z = _parts(rng)
    yield "Gaussian for growing noise", Case(X, f + 0.2 * np.exp(f) * z, PLAIN)
    X, f, z = _parts(rng)
    yield (
        "Gaussian for 80% zeros",
        Case(X, (rng.random(N_ROWS) < expit(f - 1.6)) * np.exp(z), PLAIN),
    )
    X, f, z = _parts(rng)
    yield "a shuffled target", Case(X, rng.permutation(f + 0.3 * z))
    X, f, z = _parts(rng)
    yield "shuffled labels", Case(X, rng.permutation(_labels(expit(2 * f), rng)))
    X, f, z = _parts(rng)
    subjects = np.arange(N_ROWS) // 10
    y = f + rng.normal(size=N_ROWS)[subjects] + 0.1 * z
    X["idle"] = rng.normal(size=N_ROWS)[subjects]
    yield "subjects learnt by heart", Case(X, y, {"hidden": 12}, judging={"groups": subjects})
    is_new = np.arange(N_ROWS) >= N_FITTED
    X, f, z = _parts(rng)
    yield "new rows shifted by an sd", Case(X, f + 0.3 * (z + is_new), needs_new_rows=True)
    X, f, z = _parts(rng)
    yield (
        "a class grown commoner",
        Case(X, _labels(expit(2 * f - 1 + 2 * is_new), rng), needs_new_rows=True),
    )
    X, f, z = _parts(rng)
    truth, ends = f + 0.4 * z, rng.normal(0.5, 1, N_ROWS)
    sides = {"censored": ends < truth}
    yield "censoring ignored", Case(X, np.minimum(truth, ends), judging=sides, needs_new_rows=True)
    yield from leaky(rng)


def leaky(rng: np.random.Generator) -> Iterator[tuple[str, Case]]:
    """Tables on which only a leak can show any skill."""
    X, _, z = _parts(rng)
    subjects = rng.permutation(N_ROWS) // 10
    y = 2 * rng.normal(size=N_ROWS)[subjects] + 0.3 * z
    traits = X[["a", "b"]].iloc[subjects].set_axis(X.index).assign(idle=X["idle"])
    yield "subjects without an id", Case(traits, y, {"hidden": 12})
    yield "subjects with an id", Case(X.assign(hen=pd.Categorical(subjects)), y)
    X, _, z = _parts(rng)
    joined = rng.permutation(N_ROWS) // 7
    yield "rows copied by a join", Case(X.iloc[joined], z[joined], {"hidden": 12})
    X, _, z = _parts(rng)
    yield "a counter in sorted rows", Case(X.assign(entry=z.argsort().argsort()), z)
    X, _, z = _parts(rng)
    days = pd.Timestamp("2024") + pd.to_timedelta(z.argsort().argsort(), "D")
    yield "a date in sorted classes", Case(X.assign(day=days), np.where(z > 0, "yes", "no"))


def judged(case: Case, network: dict, by_folds: bool, seed: int) -> bnnmc.Verdict:
    def of(rows: slice, arguments: dict | None) -> dict:
        return {name: values[rows] for name, values in (arguments or {}).items()}

    kind = bnnmc.BNNClassifier if case.y.dtype.kind == "U" else bnnmc.BNNRegressor
    model = kind(**network | (case.settings or {}), n_jobs=1, progress=False, random_state=seed)
    fitted, new = slice(N_TESTED if by_folds else N_FITTED), slice(N_FITTED, None)
    model.fit(case.X[fitted], case.y[fitted], **of(fitted, case.fitting))
    if by_folds:
        return bnnmc.verdict(model, groups=of(fitted, case.judging).get("groups"))
    return bnnmc.verdict(model, case.X[new], case.y[new], **of(new, case.judging))


def count_errors(cases: Callable[..., Iterator[tuple[str, Case]]], seed: int) -> tuple[int, int]:
    """The wrong verdicts, and all of them. Prints a line for each."""
    wrong = []
    for second in False, True:
        for name, case in cases(np.random.default_rng([seed, second, cases is sound])):
            network = {} if cases is sound and not second else SMALL
            by_folds, start = second and not case.needs_new_rows, time.process_time()
            found = judged(case, network, by_folds, seed)
            wrong.append(found.trusted != (cases is sound))
            seconds = time.process_time() - start
            print(
                f"{'WRONG' if wrong[-1] else 'right'} {seconds:4.1f} s  {name}, "
                f"on {'folds' if by_folds else 'new rows'}: {' '.join(found.findings)[:200]}",
                flush=True,
            )
    return sum(wrong), len(wrong)


def main(seed: int = 0) -> None:
    warnings.simplefilter("ignore", UserWarning)
    with threadpool_limits(1):
        missed, alarms = count_errors(spoiled, seed), count_errors(sound, seed)
    print("Spoiled fits that were trusted: {} of {}".format(*missed))
    print("Sound fits that were doubted: {} of {}".format(*alarms))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
