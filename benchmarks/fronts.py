"""Campaigns with two or three goals: what hypervolume do 60 runs reach, and how soon?

    python -m benchmarks.fronts [PROBLEM ...] [--methods bnnmc unaided botorch sobol] [--seeds 10]

A campaign starts from 12 Sobol points, the same for each method, and adds 12 batches of 4. Every
goal is minimised. The methods have one core, and are told that results are exact. They are given
the reference point too, except "unaided", which is bnnmc without it. "botorch" is qLogNEHVI with a
default Gaussian process for each goal, and needs `pip install botorch`. Each campaign is added to
output/fronts.jsonl as it ends, and is not run again.
"""

import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import qmc

from benchmarks.replays import replayed

N_START, BATCH, N_RUNS = 12, 4, 60


def branin_currin(unit):
    (u, v), (a, b) = unit.T, (15 * unit - [5, 0]).T
    branin = (b - 5.1 * a**2 / (4 * np.pi**2) + 5 * a / np.pi - 6) ** 2
    branin += 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10
    ratio = np.polyval([2300, 1900, 2092, 60], u) / np.polyval([100, 500, 4, 20], u)
    return np.column_stack([branin, -np.expm1(-0.5 / np.maximum(v, 1e-12)) * ratio])


def dtlz2(unit):
    """Deb, Thiele, Laumanns and Zitzler (2002), with two goals."""
    radius, angle = 1 + ((unit[:, 1:] - 0.5) ** 2).sum(axis=1), unit[:, 0] * np.pi / 2
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])


def vehicle_safety(unit):
    """Mass, deceleration and intrusion in a crash, as fitted by Liao et al. (2008)."""
    x = 1 + 2 * unit
    a, b, c, d, e = x.T
    mass = 1640.2823 + x @ [2.3573285, 2.3220035, 4.5688768, 7.7213633, 4.4559504]
    deceleration = 6.5856 + x @ [1.15, -1.0427, 0.9738, 0.8364, 0]
    deceleration += -0.3695 * a * d + 0.0861 * a * e + 0.3628 * b * d
    deceleration += -0.1106 * a**2 - 0.3437 * c**2 + 0.1764 * d**2
    intrusion = -0.0551 + x @ [0.0181, 0.1024, 0.0421, 0, 0] - 0.0073 * a * b + 0.024 * b * c
    intrusion += -0.0118 * b * d - 0.0204 * c * d - 0.008 * c * e - 0.0241 * b**2 + 0.0109 * d**2
    return np.column_stack([mass, deceleration, intrusion])


class Problem(NamedTuple):
    function: Callable
    n_inputs: int
    reference: list[float]  # BoTorch's


PROBLEMS = {
    "branin_currin": Problem(branin_currin, 2, [18, 6]),
    "dtlz2": Problem(dtlz2, 6, [1.1, 1.1]),
    "vehicle_safety": Problem(vehicle_safety, 5, [1864.72022, 11.81993945, 0.2903999384]),
}


def hypervolume(Y, reference):
    """The volume that the rows dominate, slice by slice along the last goal."""
    Y = Y[(reference > Y).all(axis=1)]
    if len(Y) == 0 or Y.shape[1] == 1:
        return float(reference[0] - Y.min(initial=reference[0]))
    Y = Y[np.argsort(Y[:, -1])]
    depths = np.diff(Y[:, -1], append=reference[-1])
    return sum(d * hypervolume(Y[: i + 1, :-1], reference[:-1]) for i, d in enumerate(depths))


def by_network(problem, X, Y, seed, has_limits=True):
    import bnnmc

    model = bnnmc.BNNRegressor(noise="none", n_jobs=1, random_state=seed).fit(X, Y)
    goal, bounds = dict.fromkeys(range(Y.shape[1]), "min"), [(0.0, 1.0)] * X.shape[1]
    limits = {k: (None, end) for k, end in enumerate(problem.reference) if has_limits}
    question = {"bounds": bounds, "goal": goal, "limits": limits}
    return bnnmc.suggest(model, n=BATCH, random_state=seed, **question).to_numpy()


def by_botorch(problem, X, Y, seed):
    """The settings are those of BoTorch's tutorial on several objectives."""
    import torch
    from botorch.acquisition.multi_objective.logei import qLogNoisyExpectedHypervolumeImprovement
    from botorch.fit import fit_gpytorch_mll
    from botorch.models import ModelListGP, SingleTaskGP
    from botorch.optim import optimize_acqf
    from botorch.sampling import SobolQMCNormalSampler
    from gpytorch.mlls import SumMarginalLogLikelihood

    torch.set_num_threads(1)
    torch.manual_seed(seed)
    X, gains = torch.tensor(X), torch.tensor(-Y).T[..., None]
    model = ModelListGP(*(SingleTaskGP(X, y, torch.ones_like(y) * 1e-6 * y.var()) for y in gains))
    fit_gpytorch_mll(SumMarginalLogLikelihood(model.likelihood, model))
    acquisition = qLogNoisyExpectedHypervolumeImprovement(
        model,
        [-end for end in problem.reference],
        X,
        SobolQMCNormalSampler(torch.Size([128])),
        prune_baseline=True,
    )
    bounds = torch.tensor([[0.0], [1.0]], dtype=X.dtype).expand(2, X.shape[1])
    options = {"batch_limit": 5, "maxiter": 200}
    return optimize_acqf(acquisition, bounds, BATCH, 10, 512, options, sequential=True)[0].numpy()


def at_random(problem, X, Y, seed):
    return qmc.Sobol(X.shape[1], seed=seed // N_RUNS).fast_forward(len(X)).random(BATCH)


METHODS = {
    "bnnmc": by_network,
    "unaided": partial(by_network, has_limits=False),
    "botorch": by_botorch,
    "sobol": at_random,
}


def campaign(problem, choose, seed):
    """The hypervolume of all the runs, and the processor seconds that choosing them took."""
    with warnings.catch_warnings(action="ignore"):
        X, start = qmc.Sobol(problem.n_inputs, seed=seed).random(N_START), time.process_time()
        while len(X) < N_RUNS:
            X = np.vstack([X, choose(problem, X, problem.function(X), seed * N_RUNS + len(X))])
    volume = hypervolume(problem.function(X), np.array(problem.reference))
    return {"hypervolume": volume, "seconds": time.process_time() - start, "runs": X.tolist()}


def main(argv=None):
    def play(name, choose, seed):
        return campaign(PROBLEMS[name], choose, seed)

    results = replayed(
        argv, __doc__, "problem", PROBLEMS, METHODS, "output/fronts.jsonl", play, "hypervolume"
    )
    figures = {"hypervolume": ["mean", "sem", "count"], "seconds": "mean"}
    print(pd.DataFrame(results).groupby(["problem", "method"]).agg(figures).round(4))


if __name__ == "__main__":
    main()
