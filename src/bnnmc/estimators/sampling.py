"""`bnnmc.sample`: the network's samplers on a user's own log-density."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bnnmc._core.targets.function import PythonTarget
from bnnmc.data.checks import Floats, as_numbers
from bnnmc.data.notices import warn_user
from bnnmc.data.settings import Seed, check_count, resolve_setting, seed_sequence
from bnnmc.inference.bounds import Bounds, Pairs
from bnnmc.inference.mcmc.chain import Window
from bnnmc.inference.mcmc.run import MAX_CHAINS, MAX_WARMUP, Run
from bnnmc.inference.mcmc.runner import complete_run
from bnnmc.inference.own_density import OwnDensity
from bnnmc.inference.samplers.choices import SAMPLERS
from bnnmc.inference.samplers.sampler import Sampler
from bnnmc.results.density_posterior import DensityPosterior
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
    bounds: Pairs | None = None,
) -> Posterior:
    """Draws from a density that is known up to a constant.

    Parameters
    ----------
    log_density : callable
        A function of a 1-D array, -inf where the density is zero. Or a compiled
        `double f(int n, double *x, double *gradient, void *data)`, from ctypes, Numba or
        scipy.LowLevelCallable, which runs without the GIL; `gradient` there may be NULL.
    start : array of shape (coordinate,) or (chain, coordinate)
        Only starts that are spread out can reveal separate modes.
    sampler : {"hmc", "metropolis"}, HMC or Metropolis
    gradient : callable, optional
        Of the log-density. Without one, HMC uses differences, which is exact but slower.
    n_chains, n_warmup, n_draws : int
        The lengths are for each chain, and 1,000 each by default.
    thin, n_jobs, progress, random_state
        As in BNNRegressor.
    bounds : sequence of (lower, upper), optional
        A pair for each coordinate, with None for no bound. `log_density` is called only strictly
        within them, and needs no Jacobian. A start may be on a bound.

    Returns
    -------
    Posterior
        Its `draws["x"]` is (chain, draw, coordinate). Each of its `diagnostics.problems` is also
        given as a SamplingWarning.

    See Also
    --------
    HMC, Metropolis : The samplers' settings.

    Notes
    -----
    A Python function runs on one thread, and not on a Dask cluster, unless `n_jobs` is given.
    `Metropolis(step=s)` and `HMC(step=s, adapt=False)` move by `s` in the density's own units. By
    default Metropolis moves all coordinates at once, as many times in an iteration as there are
    coordinates, or up to six times that if the walk is slow.

    A bounded coordinate is sampled as its log or logit, so the density may be infinite at a bound.
    Moves in the density's own units meet bounds as walls instead. HMC also turns back at a bound
    that was not declared, which is exact but mixes worse. Warm-up learns each coordinate's scale,
    but no correlations. Unless its step or length is fixed, a trajectory that diverges is tried
    again in steps a quarter as long.

    A run is not `converged` if it has any of the following.

    - A divergence, or an E-BFMI below 0.3 in a chain.
    - A rank-normalised R-hat above 1.025 for a coordinate, or 1.05 for the log-density.
    - A bulk or tail ESS below 400 for a coordinate, or a bulk ESS below 200 for the log-density.
    - Tails so heavy that a coordinate seems to have no variance.
    - A separate peak of fair mass, reached by a climb from one of the starts, that the draws leave
      out.
    - A chain that accepts under 5% of its proposals, or never moves a coordinate.

    No check can see a mode that no start is near. The checks vouch for quantiles more than for
    moments.

    References
    ----------
    - Vehtari et al. (2021). Rank-normalization, folding, and localization: an improved R-hat for
      assessing convergence of MCMC. Bayesian Analysis 16(2).

    Examples
    --------
    >>> posterior = bnnmc.sample(lambda x: -x @ x / 2, [0.0], gradient=np.negative, n_draws=200)
    >>> posterior.draws["x"].shape
    (4, 200, 1)
    >>> exponential = bnnmc.sample(lambda x: -x[0], [0.0], bounds=[(0, None)])
    >>> round(exponential.draws["x"].mean())
    1
    """
    settings = resolve_setting("sampler", sampler, SAMPLERS)
    starts = _starts(start, check_count("n_chains", n_chains, maximum=MAX_CHAINS))
    n_warmup = check_count("n_warmup", 1000 if n_warmup is None else n_warmup, 0, MAX_WARMUP)
    n_draws = check_count("n_draws", 1000 if n_draws is None else n_draws)
    chain_seeds, proposal_seeds = (s.spawn(n_chains) for s in seed_sequence(random_state).spawn(2))
    thin = check_count("thin", thin)
    density = OwnDensity(log_density, gradient, Bounds.of(bounds, starts.shape[1]), settings)
    target = density.target()
    transition = settings._density_transition(target, proposal_seeds[0])
    begun = [density.start(point) for point in starts]
    positions, scales = zip(*begun * (n_chains // len(begun)), strict=True)
    run = Run.begin(transition, lambda k, _: positions[k], chain_seeds, n_warmup, n_draws, thin)
    # Python functions hold the GIL, so further threads would only get in each other's way.
    complete_run(
        partial(_windows, density, scales, n_warmup, proposal_seeds),
        run,
        1 if n_jobs is None and isinstance(target, PythonTarget) else n_jobs,
        progress,
    )
    unseen = density.edges(run.draws), density.lost_modes(positions, run.draws)
    posterior = DensityPosterior(run, target.points(run.draws), *unseen)
    if problems := posterior.diagnostics.problems:
        warn_user(" ".join(problems), SamplingWarning)
    return posterior


def _windows(
    density: OwnDensity,
    scales: Sequence[Floats],
    n_warmup: int,
    seeds: list[np.random.SeedSequence],
    chain: int,
    n_workers: int,
) -> list[Window]:
    return density.windows(scales[chain], n_warmup, seeds[chain])


def _starts(start: ArrayLike, n_chains: int) -> Floats:
    points = np.atleast_2d(as_numbers("start", start))
    if points.ndim > 2 or points.size == 0 or len(points) not in (1, n_chains):
        raise ValueError(f"start must be one point or {n_chains}, not of shape {points.shape}")
    return np.ascontiguousarray(points)
