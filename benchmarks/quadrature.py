"""The posterior of a 1-1-1 tanh network by a sum over its four weights, in plain NumPy.

Only the prior's layout comes from the package. The tests use this as their exact answer too.
"""

from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.special import logsumexp, softmax

from bnnmc import BNNRegressor
from bnnmc.families.distributions.covariance import CovariancePrior
from bnnmc.model.weight_prior import WeightPrior
from bnnmc.selection.arguments import model_of

# Cells grow beyond the knee. Each is cut into slices, to find its centre of prior mass.
KNEE, SLICES, SCALE_NODES = 0.5, 16, 2048
# In prior sds. The data leave the hidden weights their long tails, but not the output weights.
FIXED_REACH, INFERRED_REACHES = 6, (80, 80, 8, 8)


class Exact(NamedTuple):
    """In the user's units. All but the first are means over the posterior."""

    log_evidence: float
    log_likelihood: float
    noise_sd: float
    mean: np.ndarray  # of the function at each probe
    std: np.ndarray


def integrate(
    estimator: BNNRegressor,
    X: np.ndarray,
    y: np.ndarray,
    probes=(),
    *,
    n_cells: int = 48,
    without: int | None = None,
) -> Exact:
    """The work grows as the fourth power of `n_cells`, which sharp posteriors need more of.

    The row `without` is left out of the likelihood, though not of the standardisation.
    """
    model = model_of(estimator, X, y, None, {})[1]
    assert model.layout.widths == (1, 1, 1)
    x, t, at = stats.zscore(X[:, 0]), stats.zscore(y), (np.ravel(probes) - X.mean()) / X.std()
    if without is not None:
        x, t = np.delete([x, t], without, axis=1)
    (slopes, shifts, heights, offsets), masses = _weight_cells(model.prior, n_cells)
    hidden_prior, output_prior = (masses[k].T @ masses[k + 1] / SCALE_NODES for k in (0, 2))
    log_squares = np.linspace(-8, 10, 4000)
    evidence_given, *means_given = _integrate_noise(
        model.family.parameters, np.exp(log_squares), len(t)
    )
    v, v0, sums = heights[:, None, None], offsets[:, None], 0.0
    flat_squares = ((t - v0) ** 2).sum(axis=1, keepdims=True)
    for slope, shift_prior in zip(slopes, hidden_prior, strict=True):
        h = np.tanh(slope * x + shifts[:, None])
        squares = v * (v * (h * h).sum(1) - 2 * h @ t + 2 * v0 * h.sum(1)) + flat_squares
        where = np.log(squares)
        joint = np.exp(np.interp(where, log_squares, evidence_given))
        joint *= output_prior[:, :, None] * shift_prior
        functions = [v * np.tanh(slope * probe + shifts) + v0 for probe in at]
        values = [1, *(np.interp(where, log_squares, given) for given in means_given)]
        values += [f**power for power in (1, 2) for f in functions]
        sums += np.array([(joint * value).sum() for value in values])
    _, fit, noise_sd, *moments = sums / sums[0]
    mean, square = np.reshape(moments, (2, -1))
    units = -len(t) * np.log(y.std())
    return Exact(
        np.log(sums[0]) + units,
        fit + units,
        noise_sd * y.std(),
        y.mean() + mean * y.std(),
        np.sqrt(square - mean**2) * y.std(),
    )


def _weight_cells(prior: WeightPrior, n_cells: int) -> tuple[np.ndarray, np.ndarray]:
    """(weight, cell) centres, and (weight, node, cell) masses given equally likely scales."""
    levels = stats.qmc.Sobol(len(prior.scales), seed=0).random(SCALE_NODES)
    scales = np.ones((SCALE_NODES, len(prior.scales) + 1))  # the last is the parent of orphans
    for k, scale in enumerate(prior.scales):
        own = np.exp(scale.log_median) * stats.halfcauchy.ppf(levels[:, k]) ** scale.width
        scales[:, k] = own * scales[:, scale.parent]
    centres, masses = np.empty((4, n_cells)), np.empty((4, SCALE_NODES, n_cells))
    for group in prior.groups:
        scale = group.factor * scales[:, [group.scale]]
        for k in range(4)[group.weights]:
            reach = INFERRED_REACHES[k] if np.ptp(scale) else FIXED_REACH * scale[0, 0]
            ends = np.array([group.lower, group.upper])
            span = np.arcsinh((ends if group.jeffreys else ends.clip(-reach, reach)) / KNEE)
            edges = KNEE * np.sinh(np.linspace(*span, n_cells * SLICES + 1))
            middles = (edges[1:] + edges[:-1]).reshape(n_cells, SLICES) / 2
            edges[[0, -1]] = ends
            cdf = _jeffreys_mass if group.jeffreys else stats.norm.cdf
            slices = np.diff(cdf(edges / scale)).reshape(SCALE_NODES, n_cells, SLICES)
            slices /= slices.sum(axis=(1, 2), keepdims=True)
            centres[k], masses[k] = np.average(middles, 1, slices.mean(axis=0)), slices.sum(axis=2)
    return centres, masses


def _jeffreys_mass(ratios: np.ndarray) -> np.ndarray:
    """From zero to so many cut-offs, up to a factor."""
    return np.sign(ratios) * np.log1p(ratios**2)


def _integrate_noise(
    noise: CovariancePrior, squares: np.ndarray, n_rows: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each sum of squared residuals: the log evidence, mean log-likelihood and mean sd."""
    if noise.known_sd is not None:
        variances, masses = noise.known_sd**2, np.ones(1)
    else:
        edges = np.geomspace(1e-12, noise.jeffreys[2] if noise.jeffreys else 100, 601)
        if noise.jeffreys:
            cdf = _jeffreys_mass(edges / np.exp(noise.jeffreys[0]))
        else:
            cdf = stats.gamma.cdf(edges * noise.gamma[1], noise.gamma[0])
        variances, masses = np.sqrt(edges[1:] * edges[:-1]) + noise.floor**2, np.diff(cdf) / cdf[-1]
    fits = -(squares[:, None] / variances + n_rows * np.log(2 * np.pi * variances)) / 2
    joint = fits[:, masses > 0] + np.log(masses[masses > 0])
    shares = softmax(joint, axis=1)
    mean_fit = (shares * fits[:, masses > 0]).sum(axis=1)
    return logsumexp(joint, axis=1), mean_fit, shares @ np.sqrt(variances[masses > 0])
