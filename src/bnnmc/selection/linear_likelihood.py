"""The posterior mean of linear regression's log-likelihood, which its Occam factor needs."""

import math

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import digamma

from bnnmc.classical.linear.posterior import log_det
from bnnmc.classical.linear.regression import BayesianLinearRegression
from bnnmc.data.checks import as_numbers
from bnnmc.data.dataset import Dataset
from bnnmc.data.weights import relative_scale

NEGLIGIBLE_SHARE = 1e-12


def mean_log_likelihood(model: BayesianLinearRegression, data: Dataset) -> float:
    """In closed form, for a model fitted to `data`.

    It works on standardised triangular roots: a covariance in the user's units would lose outputs
    that are collinear, or of very different sizes.
    """
    posterior, X = model._posterior_, as_numbers("X", data.X)
    y = model._y_scaling_.standardize(as_numbers("y", data.y).reshape(len(X), -1))
    features = posterior.features(model._x_scaling_.standardize(X))
    weights, n_outputs = data.weights, y.shape[1]
    weights = weights * relative_scale(weights)
    dof = posterior.dof + n_outputs - 1  # of the inverse Wishart
    shares, total = np.exp(posterior.log_weights), 0.0
    for point in np.flatnonzero(shares > NEGLIGIBLE_SHARE):
        root = posterior.scatter_roots[point]
        white = solve_triangular(root, (y - features @ posterior.means[point]).T, trans="T")
        leverages = features**2 @ (1 / posterior.precisions[point])
        each_row = log_det(root) + dof * (white**2).sum(axis=0) + n_outputs * leverages
        total += shares[point] * (weights @ each_row)
    constant = n_outputs * math.log(math.pi) - digamma((dof - np.arange(n_outputs)) / 2).sum()
    return float(
        -total / 2 - weights.sum() * (constant / 2 + np.log(model._y_scaling_.scale).sum())
    )
