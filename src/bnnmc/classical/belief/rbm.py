"""The restricted Boltzmann machine as an estimator."""

import warnings
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from bnnmc.classical.base import DensityModel
from bnnmc.classical.belief.annealing import Path, exact_log_partition
from bnnmc.classical.belief.base import BeliefModel
from bnnmc.classical.belief.contrastive import Contrast
from bnnmc.classical.belief.layer import Layer
from bnnmc.classical.belief.restoration import fill_missing, remove_noise
from bnnmc.classical.belief.units import Reals
from bnnmc.data.checks import Floats
from bnnmc.data.settings import Seed, check_count, check_flag, check_fraction, check_positive
from bnnmc.inference.smc.tempering import LogNormalizer

ANNEALING_STEPS = (2_000, 20_000)  # a quick try, then a long one if its error is too large
WANTED_STDERR = 0.1  # of log Z: about a 10% error in each row's probability
# An update moves a hidden unit's input by up to the rate times the columns. With more columns than
# this, persistent chains fall behind at the full rate, and spurious modes remain in the model.
FULL_RATE_COLUMNS = 100


class RBM(BeliefModel, DensityModel):
    """A restricted Boltzmann machine: a density model with one layer of binary hidden units.

    Parameters
    ----------
    n_hidden : int
        The number of hidden units.
    visible : {"binary", "gaussian"}
        For values from 0 to 1, or for real values in any units.
    n_gibbs_steps : int
        The k of CD-k.
    persistent : bool
        Keep the Gibbs chains between updates, which gives the better density. Otherwise they
        restart at the data, which often gives better features.
    n_epochs : int, optional
        By default 10, or more if that is needed for 2,000 updates.
    batch_size : int
        The most rows in one update.
    learning_rate : float, optional
        Adam's highest rate. By default 1 / sqrt(updates), at most 0.1. With `persistent` and
        over 100 columns, that times 100 / columns.
    weight_decay : float
        The penalty on half the squared weights, against the mean log-likelihood.
    dtype : {"float32", "float64"}
        The arithmetic of training and sampling. Results are float64.
    n_jobs : int, optional
        BLAS threads. None leaves them as they are.
    progress : bool or "auto"
        Whether to show a bar. "auto" shows one only if the work lasts.
    random_state : int or NumPy generator, optional
        Fixes the fit, and all later results that get no seed of their own.

    Attributes
    ----------
    weights_, visible_bias_, hidden_bias_ : ndarray
        W (columns, n_hidden), a and b of the energy -v'Wh - a'v - b'h.
    log_precision_ : ndarray of shape (columns,), or None
        For Gaussian units, the log of p in a further term sum(p v²) / 2.
    center_, scale_ : ndarray of shape (columns,)
        v is `(x - center_) / scale_`.

    See Also
    --------
    DBN : Stacks them, and classifies.
    BoltzmannMachine : Joins all pairs of units.

    Notes
    -----
    Binary units accept grey levels, but `score_samples` is a probability only for rows of 0 and 1.
    The density of CD-k gains much from a larger `weight_decay`. Ctrl-C keeps the weights learnt so
    far.

    Gibbs chains seldom cross between well-separated clusters, so training can misjudge their
    shares; Gaussian units on nearly noiseless data can score below a single Gaussian. A large RBM
    can also keep a mode that holds none of the data, which forward annealing misses. So bracket
    `log_partition` before using it as a density, and raise `weight_decay` to about 2e-4 if the two
    ends are far apart.

    When three quarters of a layer's units are off, its products skip the zeros on one core, and
    gain nothing from more.

    References
    ----------
    - Tieleman (2008). Training restricted Boltzmann machines using approximations to the likelihood
      gradient. ICML.
    - Salakhutdinov and Murray (2008). On the quantitative analysis of deep belief networks. ICML.

    Examples
    --------
    >>> rbm = bnnmc.RBM(4, random_state=0).fit([[1, 1, 0, 0], [0, 0, 1, 1]] * 20)
    >>> rbm.impute([[1, np.nan, 0, 0]]).round()
    array([[1., 1., 0., 0.]])
    """

    _log_partition: LogNormalizer | None = None

    def __init__(
        self,
        n_hidden: int = 64,
        *,
        visible: str = "binary",
        n_gibbs_steps: int = 1,
        persistent: bool = True,
        n_epochs: int | None = None,
        batch_size: int = 100,
        learning_rate: float | None = None,
        weight_decay: float = 1e-5,
        dtype: DTypeLike = "float32",
        n_jobs: int | None = None,
        progress: bool | str = "auto",
        random_state: Seed = None,
    ) -> None:
        self.n_hidden = n_hidden
        self.visible = visible
        self.n_gibbs_steps = n_gibbs_steps
        self.persistent = persistent
        self.n_epochs = n_epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.dtype = dtype
        self.n_jobs = n_jobs
        self.progress = progress
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Train by contrastive divergence. Ctrl-C keeps what has been learnt.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            Values of the visible units.
        y : None
            Ignored.

        Returns
        -------
        self

        Examples
        --------
        >>> bnnmc.RBM(2, n_epochs=50).fit(np.eye(4)).weights_.shape
        (4, 2)
        """
        n_hidden = check_count("n_hidden", self.n_hidden)
        n_steps = check_count("n_gibbs_steps", self.n_gibbs_steps)
        persistent = check_flag("persistent", self.persistent)
        data = self._begin_fit(X)
        schedule = self._schedule("n_epochs", self.n_epochs, len(data))
        random = self._random(purpose=1)
        layer = Layer.untrained(data, n_hidden, self._units, random)
        self.independent_bias_ = layer.visible_bias.copy()
        # Training changes these in place, so Ctrl-C keeps what has been learnt.
        self.weights_, self.visible_bias_, self.hidden_bias_ = layer.parameters()[:3]
        self._log_partition = None
        with self._threads():
            Contrast(layer, n_steps, persistent, random).train(data, schedule, "RBM")
        return self

    def _default_rate(self, n_updates: int) -> float:
        fraction = min(1, FULL_RATE_COLUMNS / self.n_features_in_) if self.persistent else 1
        return fraction * super()._default_rate(n_updates)

    def transform(self, X: ArrayLike) -> Floats:
        """The probability that each hidden unit is on.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            Values of the visible units.

        Returns
        -------
        ndarray of shape (rows, n_hidden)

        Examples
        --------
        >>> bnnmc.RBM(2, n_epochs=50).fit(np.eye(4)).transform([[1, 0, 0, 0]]).shape
        (1, 2)
        """
        return self._by_blocks(self._layer.astype(float).hidden_mean, self._states(X))

    def free_energy(self, X: ArrayLike) -> Floats:
        """-log p(x) - log Z for each row, which ranks rows without the cost of finding Z.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            Values of the visible units.

        Returns
        -------
        ndarray of shape (rows,)

        Examples
        --------
        >>> rbm = bnnmc.RBM(4, random_state=0).fit([[1, 1, 0, 0], [0, 0, 1, 1]] * 20)
        >>> seen, unseen = rbm.free_energy([[1, 1, 0, 0], [1, 0, 1, 0]])
        >>> print(seen < unseen)
        True
        """
        energies = self._by_blocks(self._layer.astype(float).free_energy, self._states(X))
        return energies + np.log(self.scale_).sum()

    def log_partition(
        self,
        n_runs: int = 100,
        n_steps: int | None = None,
        *,
        reverse_from: ArrayLike | None = None,
    ) -> LogNormalizer:
        """log Z: exact if a binary layer has up to 20 units, else by annealed importance sampling.

        Parameters
        ----------
        n_runs : int
            Independent runs of annealing.
        n_steps : int, optional
            The steps in each. By default 2,000, then 20,000 if the error is above 0.1.
        reverse_from : array-like of shape (rows, columns), optional
            Anneal backwards, each run from one of these rows, such as held-out data. Forward runs
            err low, and these err high if the rows are typical of the model, so the two bracket
            log Z.

        Returns
        -------
        LogNormalizer
            With `value`, `stderr` and `reliable`.

        Examples
        --------
        >>> bnnmc.RBM(2, n_epochs=50).fit(np.eye(4)).log_partition().stderr
        0.0
        >>> rbm = bnnmc.RBM(25, n_epochs=20, random_state=0).fit(np.eye(25))
        >>> low = rbm.log_partition(n_steps=200)
        >>> high = rbm.log_partition(n_steps=200, reverse_from=np.eye(25))
        >>> abs(high.value - low.value) < 0.5
        True
        """
        layer = self._layer
        n_runs = check_count("n_runs", n_runs, 2)
        attempts = ANNEALING_STEPS if n_steps is None else [check_count("n_steps", n_steps)]
        rows = None if reverse_from is None else self._states(reverse_from)
        with self._threads():
            if exact := exact_log_partition(layer):
                return exact
            path = Path(layer, self.independent_bias_, self._random(purpose=2))
            anneal = partial(path.log_partition, n_runs)
            if rows is not None:
                chosen = np.resize(np.argsort(path.random.uniform(len(rows))), n_runs)
                starts = rows[chosen].astype(layer.weights.dtype, order="C")
                anneal = partial(path.reverse_log_partition, starts)
            for length in attempts:
                estimate = anneal(length, self.progress)
                if estimate.stderr <= WANTED_STDERR:
                    break
        return estimate

    def score_samples(self, X: ArrayLike) -> Floats:
        """The normalised log-probability of each row; a log-density for Gaussian units.

        The first call finds `log_partition()`, and later ones reuse it.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            Values of the visible units.

        Returns
        -------
        ndarray of shape (rows,)

        Examples
        --------
        >>> bnnmc.RBM(2, n_epochs=50).fit(np.eye(4)).score_samples(np.eye(4)).shape
        (4,)
        """
        energies = self.free_energy(X)
        if self._log_partition is None:
            self._log_partition = self.log_partition()
        if not self._log_partition.reliable:
            warnings.warn(
                f"log Z is {self._log_partition}, so scores may be too high: "
                "use -free_energy(X) - log_partition(n_runs, n_steps).value with more of each",
                ConvergenceWarning,
                stacklevel=2,
            )
        return -energies - self._log_partition.value

    def sample(
        self, n_samples: int = 1, *, n_steps: int = 1000, random_state: Seed = None
    ) -> Floats:
        """New rows, each the end of its own Gibbs chain.

        Parameters
        ----------
        n_samples : int
            How many.
        n_steps : int
            The length of each chain, the first half of which anneals.
        random_state : int or NumPy generator, optional
            By default, a seed that the fit fixed.

        Returns
        -------
        ndarray of shape (n_samples, columns)

        Examples
        --------
        >>> bnnmc.RBM(2, n_epochs=50).fit(np.eye(4)).sample(3).shape
        (3, 4)
        """
        path = Path(self._layer, self.independent_bias_, self._random(random_state))
        rows, n_steps = range(check_count("n_samples", n_samples)), check_count("n_steps", n_steps)
        states = self._by_blocks(lambda block: path.sample(len(block), n_steps), rows)
        return self._scaling.restore(states)

    def impute(self, X: ArrayLike, *, n_steps: int = 200, random_state: Seed = None) -> Floats:
        """X with each NaN replaced by its mean given the rest of the row, by Gibbs sampling.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            NaN marks a missing value.
        n_steps : int
            The length of each row's Gibbs chain.
        random_state : int or NumPy generator, optional
            By default, a seed that the fit fixed.

        Returns
        -------
        ndarray of shape (rows, columns)

        Examples
        --------
        >>> rbm = bnnmc.RBM(4, random_state=0).fit([[1, 1, 0, 0], [0, 0, 1, 1]] * 20)
        >>> rbm.impute([[0, 0, 1, np.nan]]).round()
        array([[0., 0., 1., 1.]])
        """
        filled = self._table(X, allow_nan=True).copy()
        layer, random = self._layer, self._random(random_state)
        n_steps = check_count("n_steps", n_steps)
        missing = np.isnan(filled)
        rows = missing.any(axis=1)
        states = self._as_states(filled, X)[rows].astype(layer.weights.dtype)
        if rows.any():
            guess = layer.units.mean(np.zeros_like(states[:1]), self.independent_bias_)
            means = self._by_blocks(
                lambda block: fill_missing(layer, block, guess, n_steps, random), states
            )
            filled[missing] = self._scaling.restore(means)[missing[rows]]
        return filled

    def denoise(
        self,
        X: ArrayLike,
        noise: float | None = None,
        *,
        n_steps: int = 200,
        random_state: Seed = None,
    ) -> Floats:
        """The mean of the clean rows behind X, by Gibbs sampling.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            Values of the visible units.
        noise : float, optional
            The chance that a binary value was flipped, or the sd of the errors in real values.
            Without it, X is rebuilt in one pass through the hidden units.
        n_steps : int
            The length of each row's Gibbs chain.
        random_state : int or NumPy generator, optional
            By default, a seed that the fit fixed.

        Returns
        -------
        ndarray of shape (rows, columns)

        Examples
        --------
        >>> rbm = bnnmc.RBM(4, random_state=0).fit([[1, 1, 0, 0], [0, 0, 1, 1]] * 20)
        >>> rbm.denoise([[1, 1, 0, 1]], noise=0.2).round()
        array([[1., 1., 0., 0.]])
        """
        states, layer = self._states(X), self._layer.astype(float)
        random, n_steps = self._random(random_state), check_count("n_steps", n_steps)
        if noise is not None:
            check = check_fraction if self.log_precision_ is None else check_positive
            levels = check("noise", noise) / self.scale_

        def clean(block: Floats) -> Reals:
            if noise is None:
                return layer.visible_mean(layer.hidden_mean(block))
            return remove_noise(layer, block, levels, n_steps, random)

        return self._scaling.restore(self._by_blocks(clean, states))

    @property
    def _layer(self) -> Layer:
        check_is_fitted(self)
        return Layer(self.weights_, self.visible_bias_, self.hidden_bias_, self._units)

    @property
    def _n_features_out(self) -> int:
        return len(self.hidden_bias_)

    def _check_loaded(self) -> None:
        visible, hidden = self.n_features_in_, len(self.hidden_bias_)
        self._check_arrays(
            [self.weights_, self.visible_bias_, self.independent_bias_, self.hidden_bias_],
            [(visible, hidden), (visible,), (visible,), (hidden,)],
        )
