"""The fully connected Boltzmann machine (Ackley, Hinton and Sejnowski, 1985)."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import threadpool_limits

from bnnmc._core.base.buffers import StopFlag
from bnnmc.classical.base import DensityModel
from bnnmc.classical.belief.boltzmann.learning import Learner, Phases
from bnnmc.classical.belief.boltzmann.queries import Clamped, Machine
from bnnmc.classical.spins.system import SpinSystem
from bnnmc.data.checks import Floats, as_numbers, check_inputs, refuse_cells
from bnnmc.data.settings import Seed, check_count, check_positive, seed_sequence
from bnnmc.inference.restarts import run_restarts

COMPARED_ROWS = 200  # for ranking the restarts; each row costs a partition function


class BoltzmannMachine(DensityModel):
    """Binary units, visible and hidden, with a symmetric weight between any two.

    Rows of X hold 0 and 1, or -1 and +1. NaN leaves a unit unclamped, in `fit` too.

    Parameters
    ----------
    n_hidden : int
        The number of hidden units, which may be 0.
    connections : array-like of shape (units, units), optional
        A symmetric boolean matrix, visible units first, of the pairs that may have a weight. By
        default, all.
    n_iter : int
        Updates of the weights.
    n_init : int
        Independent fits, of which the likeliest is kept, since there are local maxima.
    learning_rate : float
        The step size times the root of the number of units. It tapers to zero.
    batch_size, n_sweeps : int
        The chains of each phase in one update, and their Gibbs sweeps.
    binarize : float, optional
        A threshold above which a value is on. Without it, X must be binary.
    n_jobs : int, optional
        Threads, which do not affect the result. By default, one for each core.
    progress : bool or "auto"
        Whether to show a bar. "auto" shows one only if the work lasts.
    random_state : int or NumPy generator, optional
        Fixes the fit, and the answers that are sampled.

    Attributes
    ----------
    weights_, biases_ : ndarray of shapes (units, units) and (units,)
        Visible units first, for states of -1 and +1.
    levels_ : ndarray of shape (2,)
        The values of off and on in X.

    See Also
    --------
    RBM : Suits many hundreds of units.

    Notes
    -----
    Answers are exact while at most 20 units are unclamped. Beyond that they come from annealed
    chains, which can misjudge the shares of deep wells.

    Learning uses persistent Gibbs chains and centred units. The free chains also jump by the
    difference of two patterns, so that they cross between wells. A sweep costs the square of the
    number of units.

    References
    ----------
    - Ackley, Hinton and Sejnowski (1985). A learning algorithm for Boltzmann machines. Cognitive
      Science 9.

    Examples
    --------
    >>> machine = bnnmc.BoltzmannMachine(0, n_iter=50).fit([[0, 0], [1, 1]])
    >>> print(machine.weights_[0, 1] > 0)
    True
    """

    def __init__(
        self,
        n_hidden: int = 4,
        *,
        connections: ArrayLike | None = None,
        n_iter: int = 500,
        n_init: int = 4,
        learning_rate: float = 0.3,
        batch_size: int = 100,
        n_sweeps: int = 3,
        binarize: float | None = None,
        n_jobs: int | None = None,
        progress: bool | str = "auto",
        random_state: Seed = None,
    ) -> None:
        self.n_hidden = n_hidden
        self.connections = connections
        self.n_iter = n_iter
        self.n_init = n_init
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.n_sweeps = n_sweeps
        self.binarize = binarize
        self.n_jobs = n_jobs
        self.progress = progress
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Raise the likelihood of the rows of X by alternating clamped and free phases.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            Off and on, or NaN for a unit that is not clamped.
        y : None
            Ignored.

        Returns
        -------
        self

        Examples
        --------
        >>> bnnmc.BoltzmannMachine(1, n_iter=50).fit([[0, 0], [1, 1]]).weights_.shape
        (3, 3)
        """
        n_hidden = check_count("n_hidden", self.n_hidden, 0)
        n_iter, n_init = check_count("n_iter", self.n_iter), check_count("n_init", self.n_init)
        n_sweeps = check_count("n_sweeps", self.n_sweeps)
        batch_size = check_count("batch_size", self.batch_size)
        learning_rate = check_positive("learning_rate", self.learning_rate)
        table = check_inputs(self, X, reset=True, allow_nan=True)
        levels = np.array([-1.0 if self.binarize is None and (table == -1).any() else 0.0, 1.0])
        patterns = np.pad(self._as_spins(table, levels, X), ((0, 0), (0, n_hidden)))
        connections = _check_connections(self.connections, patterns.shape[1])

        def new_learner(seed: np.random.SeedSequence, stop: StopFlag) -> Learner:
            phases = Phases(patterns, batch_size, seed, stop)
            return Learner(phases, connections, n_sweeps, learning_rate)

        for_queries, *seeds = seed_sequence(self.random_state).spawn(1 + n_init)
        with threadpool_limits(1, "blas"):
            fits = run_restarts(
                new_learner,
                lambda learner: learner.run(n_iter),
                seeds,
                steps_each=n_iter,
                label="Boltzmann machine",
                n_jobs=self.n_jobs,
                progress=self.progress,
            )
        self.levels_, self.query_seed_ = levels, int(for_queries.generate_state(1)[0])
        if n_init > 1:
            rows = np.random.default_rng(for_queries).permutation(len(patterns))[:COMPARED_ROWS]
            fits.sort(key=lambda fit: -self._machine(*fit).log_probabilities(patterns[rows]).mean())
        self.weights_, self.biases_ = fits[0]
        return self

    @property
    def system_(self) -> SpinSystem:
        """All the units as a spin system, whose equilibrium at temperature 1 is the model."""
        check_is_fitted(self)
        return SpinSystem(self.weights_, self.biases_)

    def transform(self, X: ArrayLike) -> Floats:
        """The probability that each hidden unit is on, given each row.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            Off and on, or NaN for a unit that is not clamped.

        Returns
        -------
        ndarray of shape (rows, n_hidden)

        Examples
        --------
        >>> bnnmc.BoltzmannMachine(3, n_iter=50).fit([[0, 0], [1, 1]]).transform([[1, 1]]).shape
        (1, 3)
        """
        means = self._fitted().each(self._patterns(X), Clamped.means)
        return (1 + means[:, self.n_features_in_ :]) / 2

    def complete(self, X: ArrayLike) -> Floats:
        """Each row with its NaNs replaced by the values that are jointly the most probable.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            Off and on, or NaN for a unit that is not clamped.

        Returns
        -------
        ndarray of shape (rows, columns)

        Examples
        --------
        >>> machine = bnnmc.BoltzmannMachine(0, n_iter=50).fit([[0, 0], [1, 1]])
        >>> machine.complete([[1, np.nan]])
        array([[1., 1.]])
        """
        machine, patterns = self._fitted(), self._patterns(X)
        return self._as_data(machine.each(patterns, lambda row: row.likeliest(self.n_features_in_)))

    def impute(self, X: ArrayLike) -> Floats:
        """Each row with its NaNs replaced by their means given the rest.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            Off and on, or NaN for a unit that is not clamped.

        Returns
        -------
        ndarray of shape (rows, columns)

        Examples
        --------
        >>> machine = bnnmc.BoltzmannMachine(0, n_iter=50).fit([[0, 0], [1, 1]])
        >>> print(machine.impute([[1, np.nan]])[0, 1] > 0.9)
        True
        """
        return self._as_data(self._fitted().each(self._patterns(X), Clamped.means))

    def score_samples(self, X: ArrayLike) -> Floats:
        """The log-probability of each row's known values.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            Off and on, or NaN for a unit that is not clamped.

        Returns
        -------
        ndarray of shape (rows,)

        Examples
        --------
        >>> machine = bnnmc.BoltzmannMachine(0, n_iter=50).fit([[0, 0], [1, 1]])
        >>> np.exp(machine.score_samples([[0, np.nan], [1, np.nan]])).sum().round(6).item()
        1.0
        """
        return self._fitted().log_probabilities(self._patterns(X))

    def sample(self, n_samples: int = 1, random_state: Seed = None) -> Floats:
        """Independent patterns from the machine running free.

        Parameters
        ----------
        n_samples : int
            How many.
        random_state : int or NumPy generator, optional
            Fixes the result.

        Returns
        -------
        ndarray of shape (n_samples, columns)

        Examples
        --------
        >>> machine = bnnmc.BoltzmannMachine(0, n_iter=50).fit([[0, 0], [1, 1]])
        >>> machine.sample(5).shape
        (5, 2)
        """
        count = check_count("n_samples", n_samples)
        return self._as_data(self._fitted().free().draws(count, random_state))

    def _machine(self, weights: Floats, biases: Floats) -> Machine:
        return Machine(weights, biases, self.query_seed_, self.n_jobs)

    def _fitted(self) -> Machine:
        check_is_fitted(self)
        return self._machine(self.weights_, self.biases_)

    def _patterns(self, X: ArrayLike) -> Floats:
        spins = self._as_spins(check_inputs(self, X, reset=False, allow_nan=True), self.levels_, X)
        return np.pad(spins, ((0, 0), (0, self._n_features_out)))

    def _as_spins(self, table: Floats, levels: Floats, source: ArrayLike) -> Floats:
        """-1 for off, +1 for on and 0 for unknown."""
        known = ~np.isnan(table)
        if self.binarize is None:
            problem = f"must be {levels[0]:g}, 1 or NaN; for other data set binarize to a threshold"
            refuse_cells("X", known & ~np.isin(table, levels), problem, source)
            threshold = levels.mean()
        else:
            threshold = as_numbers("binarize", self.binarize)
            if threshold.ndim or isinstance(self.binarize, bool):
                raise ValueError(f"binarize must be a threshold or None, not {self.binarize!r}")
        return np.ascontiguousarray(np.where(known, np.where(table > threshold, 1.0, -1.0), 0.0))

    def _as_data(self, spins: Floats) -> Floats:
        return np.interp(spins[:, : self.n_features_in_], [-1, 1], self.levels_)

    @property
    def _n_features_out(self) -> int:
        return len(self.biases_) - self.n_features_in_

    def _check_loaded(self) -> None:
        shapes_agree = self.biases_.shape == (self.system_.n_spins,) and self.levels_.shape == (2,)
        if not shapes_agree or self._n_features_out < 0:
            raise ValueError("the sizes of the Boltzmann machine disagree")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "weights_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _check_connections(connections: ArrayLike | None, n_units: int) -> NDArray[np.bool_]:
    if connections is None:
        return np.ones((n_units, n_units), dtype=bool)
    allowed = as_numbers("connections", connections) != 0
    if allowed.shape != (n_units, n_units):
        raise ValueError(
            f"connections must have shape ({n_units}, {n_units}), for the visible and then the "
            f"hidden units, not {allowed.shape}"
        )
    refuse_cells("connections", allowed & ~allowed.T, "a connection must go both ways")
    return allowed
