"""Bayesian linear regression, in closed form."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from bnnmc.classical.linear.fit import LinearFit
from bnnmc.classical.linear.posterior import LinearPosterior
from bnnmc.classical.linear.predictive import LinearPredictive
from bnnmc.data.checks import (
    Floats,
    check_aligned,
    check_inputs,
    check_sample_weight,
    check_targets,
)
from bnnmc.data.frames import target_names
from bnnmc.data.scaling import Scaling
from bnnmc.data.settings import Seed, check_count, check_flag, check_positive, seed_sequence
from bnnmc.data.stored import require
from bnnmc.data.weights import relative_scale, warn_of_weights
from bnnmc.results.predictive import Predictive
from bnnmc.storage.saveable import Saveable

# A model file holds only arrays and exported classes, so these are saved as their fields.
_PARTS = {"_posterior_": LinearPosterior, "_x_scaling_": Scaling, "_y_scaling_": Scaling}


class BayesianLinearRegression(Saveable, MultiOutputMixin, RegressorMixin, BaseEstimator):
    """y = `coef_` x + `intercept_` + Gaussian noise, whose covariance is unknown.

    Parameters
    ----------
    alpha : float, optional
        The ridge penalty on standardised inputs, which is the coefficients' prior precision over
        the noise's. None averages over it, as the data direct.

    Attributes
    ----------
    coef_, intercept_ : ndarray
        Posterior means. `coef_` is (inputs,), or (outputs, inputs) for a 2D y.
    coef_cov_ : ndarray
        The posterior covariance of `coef_`, with its shape twice over.
    coef_ml_, intercept_ml_ : ndarray
        Maximum likelihood, which is least squares.
    coef_map_, intercept_map_ : ndarray
        The posterior mode at the most probable penalty.
    alpha_ : float
        That penalty.
    noise_cov_ : ndarray of shape (outputs, outputs)
        The posterior mean of the noise covariance.
    log_evidence_ : float
        The log marginal likelihood of y, in its own units.
    loo_log_density_ : ndarray of shape (rows,)
        Each training row's log-density, given the other rows.

    See Also
    --------
    BNNRegressor : Allows curves and interactions.
    compare : Sets the two against each other.

    Notes
    -----
    The prior is on standardised data, with p inputs, K outputs and a share r of noise. The noise
    covariance S is inverse Wishart(K + 1, 8 r I), the intercepts are N(0, S / r), and each input's
    coefficients are N(0, S / alpha) with alpha = p r / (1 - r). The root of r is uniform on 117
    points from r = 1e-10 to 1. Each point is conjugate, so every result is an exact sum.

    Outputs share r, so with few rows, fit one that is far more precise than the others by itself.
    `y` may have no gaps. Leave-one-out keeps the standardisation of the whole table, and leaves out
    all of a row's weight.

    References
    ----------
    - Bishop (2006). Pattern Recognition and Machine Learning, chapter 3. Springer.

    Examples
    --------
    >>> X = np.linspace(0, 1, 20)[:, None]
    >>> model = bnnmc.BayesianLinearRegression().fit(X, 3 * X[:, 0] + 1)
    >>> print(model.coef_.round(2), round(model.intercept_, 2))
    [3.] 1.0
    """

    _names_: list[str] | None = None  # the targets' names, which older model files lack

    def __init__(self, alpha: float | None = None) -> None:
        self.alpha = alpha

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Find the posterior, which is exact.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            The inputs.
        y : array-like of shape (rows,) or (rows, outputs)
            The targets, none of them missing.
        sample_weight : array-like of shape (rows,), optional
            A weight of 2 is a repeated row, and 0 a dropped one.

        Returns
        -------
        self

        Examples
        --------
        >>> X = np.linspace(0, 1, 20)[:, None]
        >>> bnnmc.BayesianLinearRegression().fit(X, np.hstack([X, X**2])).coef_.shape
        (2, 1)
        """
        alpha = None if self.alpha is None else check_positive("alpha", self.alpha)
        check_aligned(X, y=y, sample_weight=sample_weight)
        inputs = check_inputs(self, X, reset=True)
        targets = check_targets(y, len(inputs))
        weights = check_sample_weight(sample_weight, len(inputs))
        warn_of_weights(weights)
        weights = weights * relative_scale(weights)
        self._flat_, self._names_ = targets.ndim == 1, target_names(y)
        targets = targets.reshape(len(inputs), -1)
        used = weights > 0
        self._x_scaling_ = Scaling.of(inputs[used], weights[used])
        self._y_scaling_ = Scaling.of(targets[used], weights[used])
        fit = LinearFit(
            self._x_scaling_.standardize(inputs[used]),
            self._y_scaling_.standardize(targets[used]),
            weights[used],
            alpha,
        )
        self._posterior_ = posterior = fit.posterior
        best = posterior.log_weights.argmax()
        self.alpha_ = float(posterior.alphas[best])
        self.intercept_, self.coef_ = self._line(*posterior.on_inputs(posterior.mean_weights()))
        self.intercept_map_, self.coef_map_ = self._line(
            *posterior.on_inputs(posterior.means[best])
        )
        self.intercept_ml_, self.coef_ml_ = self._line(*posterior.on_inputs(fit.least_squares))
        scale = self._y_scaling_.scale
        self.noise_cov_ = posterior.weighted_noise_covs().sum(axis=0) * np.outer(scale, scale)
        self.log_evidence_ = fit.log_evidence - float(weights.sum() * np.log(scale).sum())
        self.loo_log_density_ = np.empty(len(inputs))
        self.loo_log_density_[used] = fit.loo_log_density() - np.log(scale).sum()
        if not used.all():
            self.loo_log_density_[~used] = self._predictive(inputs[~used]).logpdf(targets[~used])
        return self

    @property
    def coef_cov_(self) -> Floats:
        """The posterior covariance of `coef_`, with its shape twice over."""
        check_is_fitted(self)
        units = self._y_scaling_.scale[:, None] / self._x_scaling_.scale
        cov = self._posterior_.coefficient_cov() * np.multiply.outer(units, units)
        return cov.reshape(self.coef_.shape * 2)

    def predict(self, X: ArrayLike, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """The predictive mean.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            The inputs.
        return_std : bool
            Whether to give the sd of a new observation too.

        Returns
        -------
        ndarray, or a pair of them
            (rows,) or (rows, outputs), as y was.

        Examples
        --------
        >>> X = np.linspace(0, 1, 20)[:, None]
        >>> bnnmc.BayesianLinearRegression().fit(X, 3 * X[:, 0]).predict([[2.0]]).round(2)
        array([6.])
        """
        if return_std:
            predictive = self.predictive(X)
            return predictive.mean, predictive.std
        check_is_fitted(self)
        inputs = self._x_scaling_.standardize(check_inputs(self, X, reset=False))
        intercepts, coefficients = self._posterior_.on_inputs(self._posterior_.mean_weights())
        mean = self._y_scaling_.restore(inputs @ coefficients + intercepts)
        return mean[:, 0] if self._flat_ else mean

    def predictive(self, X: ArrayLike, noise: bool = True) -> Predictive:
        """The distribution of a new observation at each row.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            The inputs.
        noise : bool
            False gives the distribution of the line alone.

        Returns
        -------
        Predictive

        Examples
        --------
        >>> X = np.linspace(0, 1, 20)[:, None]
        >>> model = bnnmc.BayesianLinearRegression().fit(X, np.exp(X[:, 0]))
        >>> lower, upper = model.predictive([[0.5]]).interval(0.9)
        """
        check_is_fitted(self)
        inputs = check_inputs(self, X, reset=False)
        return self._predictive(inputs, check_flag("noise", noise))._indexed_as(X)

    def sample_posterior(self, n_draws: int = 1000, random_state: Seed = None) -> dict[str, Floats]:
        """Independent draws of the parameters.

        Parameters
        ----------
        n_draws : int
            How many.
        random_state : int or NumPy generator, optional
            Fixes the result.

        Returns
        -------
        dict of ndarray
            "coef", "intercept" and "noise_cov", each with the draws along a first axis.

        Examples
        --------
        >>> X = np.linspace(0, 1, 20)[:, None]
        >>> model = bnnmc.BayesianLinearRegression().fit(X, np.exp(X[:, 0]))
        >>> model.sample_posterior(100)["coef"].shape
        (100, 1)
        """
        check_is_fitted(self)
        rng = np.random.default_rng(seed_sequence(random_state))
        intercepts, coefficients, roots = self._posterior_.draw(
            check_count("n_draws", n_draws), rng
        )
        intercept, coef = self._line(intercepts, coefficients)
        roots = roots * self._y_scaling_.scale
        return {"coef": coef, "intercept": intercept, "noise_cov": roots.mT @ roots}

    def _predictive(self, inputs: Floats, noise: bool = True) -> Predictive:
        standardized = self._x_scaling_.standardize(inputs)
        return LinearPredictive(
            self._posterior_, standardized, self._y_scaling_, noise, self._flat_, self._names_
        )

    def _line(self, intercepts: Floats, coefficients: Floats) -> tuple[Any, Any]:
        """Convert intercepts and coefficients to the user's units and scikit-learn's shapes."""
        coef = (coefficients * self._y_scaling_.scale).mT / self._x_scaling_.scale
        intercept = self._y_scaling_.restore(intercepts) - coef @ self._x_scaling_.center
        return (intercept.take(0, -1), coef.take(0, -2)) if self._flat_ else (intercept, coef)

    def _saved_state(self) -> dict[str, Any]:
        return {k: vars(v) if k in _PARTS else v for k, v in super()._saved_state().items()}

    def _restore(self, state: dict[str, Any]) -> None:
        fields = [name for name in _PARTS if isinstance(state.get(name), dict)]
        super()._restore(state | {name: _PARTS[name](**state[name]) for name in fields})

    def _check_loaded(self) -> None:
        predictive = self._predictive(self._x_scaling_.center.reshape(1, self.n_features_in_))
        names = self._names_
        require(names is None or list(map(type, names)) == [str] * predictive._n_outputs, "names")
        if not np.isfinite(predictive.logpdf(predictive.mean)).all():
            raise ValueError("its parameters give no density")
