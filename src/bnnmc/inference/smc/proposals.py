"""Fixed distributions from which to propose whole states, and the weights of their draws."""

import math
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from bnnmc.data.checks import Floats
from bnnmc.inference.points import evaluate_states, even_picks
from bnnmc.inference.smc.marginal_likelihood import temper
from bnnmc.inference.smc.populations import SMCSampler
from bnnmc.model.model import Model

# A share of the draws comes from the prior, which bounds the weights where the fit has no mass.
PRIOR_SHARE, DEGREES_OF_FREEDOM = 0.1, 5
MOST_COMPONENTS, FITTED_STATES = 8, 2000
EXPLORING_EFFORT, EXPLORING_TOLERANCE = 0.2, 0.3


def from_prior(
    model: Model, n: int, seed: np.random.SeedSequence, n_jobs: int | None
) -> tuple[Floats, Floats]:
    """States, and the log of posterior over proposal, whose mean is the evidence."""
    states = model.draw_prior(np.random.default_rng(seed), n)
    return states, evaluate_states(model, states, n_jobs)[1]


def from_fitted_mixture(
    model: Model, n: int, seed: np.random.SeedSequence, n_jobs: int | None
) -> tuple[Floats, Floats]:
    """Likewise, from Student's t distributions fitted to the modes that tempering finds."""
    exploring, drawing = seed.spawn(2)
    rng, free = np.random.default_rng(drawing), _free_coordinates(model)
    runs = temper(
        SMCSampler(model), exploring, EXPLORING_TOLERANCE, EXPLORING_EFFORT, n_jobs, False
    )
    found = runs.states()[even_picks(runs.shares(), FITTED_STATES)][:, free]
    centre, spread = found.mean(axis=0), np.maximum(found.std(axis=0), 1e-3)
    shares, components = _fit_components((found - centre) / spread, rng)
    states = model.draw_prior(rng, n)
    sources = rng.choice(len(shares) + 1, n, p=[*shares, PRIOR_SHARE])
    for index, component in enumerate(components):
        rows = np.flatnonzero(sources == index)
        draws = component.rvs(len(rows), rng).reshape(len(rows), len(free))
        states[np.ix_(rows, free)] = centre + spread * draws
    log_prior, log_likelihood = evaluate_states(model, states, n_jobs)
    standard, log_volume = (states[:, free] - centre) / spread, np.log(spread).sum()
    densities = [np.reshape(component.logpdf(standard), n) - log_volume for component in components]
    log_proposal = logsumexp([*densities, log_prior], 0, np.append(shares, PRIOR_SHARE)[:, None])
    return states, log_prior + log_likelihood - log_proposal


PROPOSALS = {"fitted": from_fitted_mixture, "prior": from_prior}


def _free_coordinates(model: Model) -> NDArray[np.intp]:
    moved = np.arange(model.layout.n_weights) < model.n_moved_weights
    return np.flatnonzero(np.hstack([moved, model.prior.free_scales, model.family.parameters.free]))


def _fit_components(points: Floats, rng: np.random.Generator) -> tuple[Floats, list[Any]]:
    from scipy.stats import multivariate_t
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture
    from threadpoolctl import threadpool_limits

    n_distinct = len(np.unique(points, axis=0))
    n_components = min(MOST_COMPONENTS, math.ceil(n_distinct / 8 / points.shape[1]))
    mixture = GaussianMixture(
        n_components, reg_covar=1e-4, init_params="k-means++", random_state=rng.integers(2**32)
    )
    # A fit that has not converged makes a worse proposal, but the weights correct for any.
    with (
        threadpool_limits(1),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        mixture.fit(points)
    components = [
        multivariate_t(mean, cov, DEGREES_OF_FREEDOM)
        for mean, cov in zip(mixture.means_, mixture.covariances_, strict=True)
    ]
    return (1 - PRIOR_SHARE) * mixture.weights_, components
