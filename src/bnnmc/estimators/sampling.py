"""`bnnmc.sample`: the network's samplers on a user's own log-density."""

import warnings
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from bnnmc._core.targets.function import FunctionTarget, PythonTarget
from bnnmc.data.checks import Floats, as_numbers
from bnnmc.data.settings import Seed, check_count, resolve_setting, seed_sequence
from bnnmc.inference.mcmc.chain import Window
from bnnmc.inference.mcmc.run import MAX_CHAINS, MAX_WARMUP, Run
from bnnmc.inference.mcmc.runner import complete_run
from bnnmc.inference.own_density import function_target, function_windows
from bnnmc.inference.samplers.choices import SAMPLERS
from bnnmc.inference.samplers.sampler import Sampler
from bnnmc.results.diagnostics import SamplingWarning
from bnnmc.results.posterior import Posterior


def sample(
    log_density: Any,
    start: ArrayLike,
    sampler: str | Sampler = "hmc",
    *,
    gradient: Any = None,
    n_chains: int = 4,
    n_warmup: int | None = None,
    n_draws: int | None = None,
    thin: int = 1,
    n_jobs: int | None = None,
    progress: bool | str = "auto",
    random_state: Seed = None,
) -> Posterior:
    """Draws from a density that is known up to a constant.

    Parameters
    ----------
    log_density : callable
        A function of a 1-D array, -inf where the density is zero. Or a compiled
        `double f(int n, double *x, double *gradient, void *data)`, from ctypes, Numba or
        scipy.LowLevelCallable, which runs without the GIL; `gradient` there may be NULL.
    start : array of shape (coordinate,) or (chain, coordinate)
    sampler : {"hmc", "metropolis"}, HMC or Metropolis
    gradient : callable, optional
        Of the log-density. Without one, HMC uses differences, which is exact but slower.
    n_chains, n_warmup, n_draws : int
        The lengths are for each chain, and 1,000 each by default.
    thin, n_jobs, progress, random_state
        As in BNNRegressor.

    Returns
    -------
    Posterior
        Its `draws["x"]` is (chain, draw, coordinate).

    Examples
    --------
    >>> posterior = bnnmc.sample(lambda x: -x @ x / 2, [0.0], gradient=np.negative, n_draws=200)
    >>> posterior.draws["x"].shape
    (4, 200, 1)
    """
    settings = resolve_setting("sampler", sampler, SAMPLERS)
    starts = _starts(start, check_count("n_chains", n_chains, maximum=MAX_CHAINS))
    n_warmup = check_count("n_warmup", 1000 if n_warmup is None else n_warmup, 0, MAX_WARMUP)
    n_draws = check_count("n_draws", 1000 if n_draws is None else n_draws)
    chain_seeds, proposal_seeds = (s.spawn(n_chains) for s in seed_sequence(random_state).spawn(2))
    size = starts.shape[1]
    make_windows = partial(
        _windows, log_density, gradient, size, settings, n_warmup, proposal_seeds
    )
    transition = make_windows(0, 1)[-1].transition
    target = cast(FunctionTarget, transition.target)
    for point in starts:
        energy = target.energy_and_gradient(point)[0]
        if target.error:
            raise target.error
        if not np.isfinite(energy):
            raise ValueError(f"log_density is {-energy} at the start {point}: it must be finite")
    thin = check_count("thin", thin)
    run = Run.begin(transition, lambda k, _: starts[k], chain_seeds, n_warmup, n_draws, thin)
    # Python functions hold the GIL, so further threads would only get in each other's way.
    complete_run(
        make_windows,
        run,
        1 if n_jobs is None and isinstance(target, PythonTarget) else n_jobs,
        progress,
    )
    posterior = Posterior(run)
    if problems := posterior.diagnostics.problems:
        warnings.warn(" ".join(problems), SamplingWarning, stacklevel=2)
    return posterior


def _windows(
    log_density: Any,
    gradient: Any,
    size: int,
    sampler: Sampler,
    n_warmup: int,
    seeds: list[np.random.SeedSequence],
    chain: int,
    n_workers: int,
) -> list[Window]:
    target = function_target(log_density, gradient, size)
    return function_windows(target, sampler, n_warmup, seeds[chain])


def _starts(start: ArrayLike, n_chains: int) -> Floats:
    points = np.atleast_2d(as_numbers("start", start))
    if points.ndim > 2 or points.size == 0 or len(points) not in (1, n_chains):
        raise ValueError(f"start must be one point or {n_chains}, not of shape {points.shape}")
    return np.broadcast_to(points, (n_chains, points.shape[1])).copy()
