"""The generative topographic map (Bishop, Svensén and Williams, 1998), by EM."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lstsq
from scipy.spatial.distance import cdist
from sklearn.utils.extmath import cartesian

from bnnmc.classical.latent.base import Batch, LatentModel
from bnnmc.data.checks import Floats
from bnnmc.data.settings import check_count, check_positive

NOISE_FLOOR = 1e-8  # of the mean variance of a column; a map through every row would reach zero
LEAST_LOG_RATIO = -200.0  # smaller responsibilities change nothing, and subnormal ones are slow
MAX_NODES = 100_000  # every step weighs each row against each node


def _grid(points_per_side: int, n_axes: int) -> Floats:
    return cartesian([np.linspace(-1, 1, points_per_side)] * n_axes)


class GTM(LatentModel):
    """The generative topographic map: a smooth sheet through the data.

    A grid of latent nodes in [-1, 1] is mapped, by radial basis functions and a linear term, to the
    centres of an equal mixture of Gaussians.

    Parameters
    ----------
    n_components : {1, 2, 3}
        The dimension of the sheet.
    grid_size : int
        Nodes on each side of the grid.
    n_basis : int
        Basis functions on each side. More of them let the sheet bend more.
    basis_width : float
        Their sd, in units of their spacing.
    alpha : float
        The prior precision of the map's weights, with X in units of its own spread.
    max_iter : int
        The most steps of EM.
    tol : float
        EM stops when the log-posterior per observed cell gains less than this.
    progress : bool or "auto"
        Whether to show a bar. "auto" shows one only if the work lasts.

    Attributes
    ----------
    nodes_ : ndarray of shape (nodes, components)
        The latent grid. `inverse_transform` gives the nodes' centres.
    noise_variance_ : float
        The variance of each column about a centre.
    n_iter_, converged_ : int, bool
        How EM ended.

    See Also
    --------
    PPCA : The linear counterpart, whose notes hold here too.
    plot.gtm_map : Draws rows on the map.

    Notes
    -----
    EM starts from the principal plane and finds a local optimum, so it does not unroll a tight
    spiral. Raise `grid_size` if points line up on the grid.

    References
    ----------
    - Bishop, Svensén and Williams (1998). GTM: the generative topographic mapping. Neural
      Computation 10(1).

    Examples
    --------
    >>> angle = np.linspace(0, 3, 50)
    >>> arc = np.column_stack([np.cos(angle), np.sin(angle)])
    >>> bnnmc.GTM(1).fit_transform(arc).shape
    (50, 1)
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        grid_size: int = 20,
        n_basis: int = 5,
        basis_width: float = 1.0,
        alpha: float = 10.0,
        max_iter: int = 500,
        tol: float = 1e-4,
        progress: bool | str = "auto",
    ) -> None:
        self.n_components = n_components
        self.grid_size = grid_size
        self.n_basis = n_basis
        self.basis_width = basis_width
        self.alpha = alpha
        self.max_iter = max_iter
        self.tol = tol
        self.progress = progress

    def responsibilities(self, X: ArrayLike) -> Floats:
        """Each row's posterior over `nodes_`. It shows when `transform` averages distant modes.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            NaN marks a missing value.

        Returns
        -------
        ndarray of shape (rows, nodes)

        Examples
        --------
        >>> X = np.random.default_rng(0).normal(size=(50, 3))
        >>> bnnmc.GTM(grid_size=5).fit(X).responsibilities(X).shape
        (50, 25)
        """
        return np.concatenate([self._posterior(b)[0] for b in self._batches(self._check(X))])

    def magnification(self, Z: ArrayLike) -> Floats:
        """The length, area or volume of sheet for each unit of latent space, at latent points.

        Parameters
        ----------
        Z : array-like of shape (rows, components)
            Latent values.

        Returns
        -------
        ndarray of shape (rows,)

        Examples
        --------
        >>> X = np.random.default_rng(0).normal(size=(50, 3))
        >>> model = bnnmc.GTM(grid_size=5).fit(X)
        >>> model.magnification(model.nodes_).shape
        (25,)
        """
        latent = self._check_latent(Z)
        towards = (self._basis_centres_[None] - latent[:, None]) / self._basis_sd_**2
        slopes = towards * self._bumps(latent)[:, :, None]
        size = latent.shape[1]
        linear = np.broadcast_to(np.eye(size), (len(latent), size, size))
        slopes = np.concatenate([slopes, linear], axis=1)
        metric = slopes.mT @ (self._weights_[:-1] @ self._weights_[:-1].T) @ slopes
        return self._scale_**size * np.sqrt(np.maximum(np.linalg.det(metric), 0))

    def _start(self, X: Floats) -> None:
        """Start as a plane on the principal axes, with noise that spans the gaps between nodes."""
        size = check_count("n_components", self.n_components, 1, 3)
        grid_size = check_count("grid_size", self.grid_size, 2, int(MAX_NODES ** (1 / size)))
        n_basis = check_count("n_basis", self.n_basis, 2)
        if n_basis > grid_size:
            raise ValueError(f"n_basis={n_basis} must not be more than grid_size={grid_size}")
        check_positive("alpha", self.alpha)
        self.nodes_ = _grid(grid_size, size)
        self._basis_centres_ = _grid(n_basis, size)
        self._basis_sd_ = check_positive("basis_width", self.basis_width) * 2 / (n_basis - 1)
        variances, axes, _ = self._principal_axes(X, size + 1)
        half_sides = np.sqrt(variances[:size]) / self.nodes_.std(axis=0)
        self._weights_ = np.zeros((len(self._basis_centres_) + size + 1, X.shape[1]))
        self._weights_[-size - 1 : -1] = (axes[:, :size] * half_sides).T
        self._node_centres_ = self._decode(self.nodes_)
        half_gap = half_sides[0] / (grid_size - 1)
        self._noise_ = max(float(variances[size]), float(half_gap) ** 2, NOISE_FLOOR)

    def _bumps(self, latent: Floats) -> Floats:
        return np.exp(
            -cdist(latent, self._basis_centres_, "sqeuclidean") / (2 * self._basis_sd_**2)
        )

    def _basis(self, latent: Floats) -> Floats:
        return np.column_stack([self._bumps(latent), latent, np.ones(len(latent))])

    def _posterior(self, batch: Batch) -> tuple[Floats, Floats]:
        """The responsibilities, (rows, nodes), and the log-density of each row."""
        centres = self._node_centres_
        responsibilities = batch.values / self._noise_ @ centres.T
        responsibilities -= batch.observed / (2 * self._noise_) @ (centres**2).T
        peak = responsibilities.max(axis=1)
        responsibilities -= peak[:, None]
        np.maximum(responsibilities, LEAST_LOG_RATIO, out=responsibilities)
        np.exp(responsibilities, out=responsibilities)
        total = responsibilities.sum(axis=1)
        responsibilities /= total[:, None]
        log_density = peak - (batch.values**2).sum(axis=1) / (2 * self._noise_)
        log_density += np.log(total / len(centres))
        log_density -= batch.observed.sum(axis=1) * np.log(2 * np.pi * self._noise_) / 2
        return responsibilities, log_density

    def _em_step(self, X: Floats) -> float:
        objective = -self.alpha * float(np.vdot(self._weights_, self._weights_)) / 2
        mass = np.zeros(len(self.nodes_))
        observed_mass, sums = np.zeros((2, *self._node_centres_.shape))
        squares = 0.0
        for batch in self._batches(X):
            responsibilities, log_density = self._posterior(batch)
            mass += responsibilities.sum(axis=0)
            observed_mass += batch.sum_by_column(responsibilities).T
            sums += responsibilities.T @ batch.values
            squares += np.vdot(batch.values, batch.values)
            objective += log_density.sum()
        # A missing cell is expected at its node's centre, so all columns share one linear system.
        filled_sums = sums + (mass[:, None] - observed_mass) * self._node_centres_
        basis = self._basis(self.nodes_)
        gram = basis.T * mass @ basis + self.alpha * self._noise_ * np.eye(basis.shape[1])
        self._weights_ = lstsq(gram, basis.T @ filled_sums, lapack_driver="gelsy")[0]
        self._node_centres_ = centres = basis @ self._weights_
        squares += np.vdot(centres, observed_mass * centres - 2 * sums)
        self._noise_ = max(float(squares / observed_mass.sum()), NOISE_FLOOR)
        return objective

    def _cells_per_row(self) -> int:
        return len(self.nodes_)

    def _latent_mean(self, batch: Batch) -> Floats:
        return self._posterior(batch)[0] @ self.nodes_

    def _signal(self, batch: Batch) -> tuple[Floats, Floats]:
        responsibilities, _ = self._posterior(batch)
        mean = responsibilities @ self._node_centres_
        return mean, responsibilities @ self._node_centres_**2 - mean**2

    def _decode(self, latent: Floats) -> Floats:
        return self._basis(latent) @ self._weights_

    def _draw_latent(self, n: int, rng: np.random.Generator) -> Floats:
        return rng.choice(self.nodes_, n)
