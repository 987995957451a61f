"""`bnnmc.grid_posterior`: the paper's equation 3, on a coarse grid and then on ever finer ones."""

import math
import warnings
from functools import cached_property
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from bnnmc.data.checks import Floats
from bnnmc.data.frames import TableLike
from bnnmc.data.settings import check_choice, check_count
from bnnmc.estimators.base import NetworkEstimator
from bnnmc.inference.points import complete_states, even_picks
from bnnmc.inference.quadrature.axes import GridAxes, count_axes
from bnnmc.inference.quadrature.lattice import Lattice
from bnnmc.model.model import Model
from bnnmc.results.diagnostics import SamplingWarning
from bnnmc.results.tables import Table
from bnnmc.results.weights import name_weights, user_weights
from bnnmc.selection.arguments import model_of
from bnnmc.selection.networks import N_NETWORKS, Networks

FEWEST_DIVISIONS = 8
# Cells of about one sd integrate accurately. The weights' axes are refined further, for plots.
ROUGH_ENOUGH_TO_SUM, ROUGH_ENOUGH_TO_DRAW, TOO_ROUGH = 1.3, 0.3, 2.0
MARGINAL_POINTS, MARGINAL_TAIL = 2**18, 0.002


def grid_posterior(
    estimator: NetworkEstimator,
    X: TableLike,
    y: TableLike,
    *,
    sample_weight: ArrayLike | None = None,
    max_points: int = 500_000,
    **fields: ArrayLike | None,
) -> "GridPosterior":
    """The posterior of a very small network on a grid, with no chain and every branch kept.

    Where the noise and the output weights' prior are Gaussian, those weights are integrated out,
    and the grid is over the hidden ones. Otherwise it is over all.

    Parameters
    ----------
    estimator : BNNRegressor or BNNClassifier
        It gives the network and the priors, and is left unfitted.
    X, y : tables of shapes (row, column) and (row,) or (row, output)
    sample_weight : array of shape (row,), optional
        As in `fit`.
    max_points : int
        The most cells to hold at once, counting the axes of the noise.
    **fields : arrays, optional
        The other arguments of `fit`, such as `y_err` and `censored`.

    Returns
    -------
    GridPosterior

    See Also
    --------
    importance_sample : Suits a few more weights.
    plot.grid : Draws two weights' density.

    Notes
    -----
    It halves a coarse grid's roughest axis in turn, and keeps the cells within 10 nats of the best
    and the 64 best peaks. By default it allows six axes, noise and scales included, and refuses
    more with the cost.

    References
    ----------
    - Goodrich. Markov Chain Monte Carlo Bayesian learning for neural networks. Old Dominion
      University.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3]], [0.1, 0.8, 2.2, 2.9]
    >>> model = bnnmc.BNNRegressor(1, prior="gaussian", noise=bnnmc.GaussianNoise(1.0))
    >>> grid = bnnmc.grid_posterior(model, X, y)
    >>> grid.names
    ['hidden_weights[0, 0]', 'hidden_biases[0]']
    """
    check_count("max_points", max_points, maximum=10**8)
    estimator, model = model_of(estimator, X, y, sample_weight, fields)
    model = model.with_output_weights("integrated", "sampled")
    n_weights, n_others = count_axes(model)
    n_axes = n_weights + n_others
    digits = n_axes * math.log10(FEWEST_DIVISIONS)
    if digits > math.log10(max_points):
        raise ValueError(
            f"a grid in {n_axes:,} dimensions ({n_weights:,} weights, {n_others} for noise and "
            f"scales) needs {10 ** (digits % 1):.1f}e{int(digits)} points at only "
            f"{FEWEST_DIVISIONS} an axis, and max_points is {max_points:,}: use fewer hidden "
            "units or inputs, or fit by MCMC"
        )
    axes = GridAxes(model, estimator.n_jobs)
    lattice = Lattice(axes.log_density, n_axes, max_points)
    if lattice.logs.max() == -np.inf:
        raise ValueError("no point of the grid gives the data a likelihood above zero")
    lattice.refine(np.full(n_axes, ROUGH_ENOUGH_TO_SUM))
    lattice.refine(np.repeat([ROUGH_ENOUGH_TO_DRAW, ROUGH_ENOUGH_TO_SUM], [n_weights, n_others]))
    grid = GridPosterior(estimator, model, axes, lattice)
    if not grid.reliable:
        warnings.warn(grid._verdict()[0], SamplingWarning, stacklevel=2)
    return grid


class GridPosterior(Networks):
    """The weights' posterior, summed over the noise and the prior's scales.

    Attributes
    ----------
    names : list of str
        Of the weights, as in `posterior_.draws`.
    points : array of shape (cell, weight)
        In the user's units.
    probabilities : array of shape (cell,)
        They sum to 1. Cells of negligible probability are left out.
    log_evidence : float
        The sum over the cells, as a density in the units of y.
    reliable : bool
        Whether the cells became fine enough within `max_points`.

    See Also
    --------
    grid_posterior : Makes it.
    plot.grid : Draws it.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3]], [0.1, 0.8, 2.2, 2.9]
    >>> model = bnnmc.BNNRegressor(1, prior="gaussian", noise=bnnmc.GaussianNoise(1.0))
    >>> grid = bnnmc.grid_posterior(model, X, y)
    >>> round(float(grid.probabilities.sum()), 6)
    1.0
    """

    def __init__(
        self, estimator: NetworkEstimator, model: Model, axes: GridAxes, lattice: Lattice
    ) -> None:
        masses = lattice.probabilities()
        picked = axes.states(lattice.centres(lattice.keys[even_picks(masses, N_NETWORKS)]))
        super().__init__(
            estimator, model, complete_states(model, picked, np.random.SeedSequence(0))
        )
        self._axes, self._n_evaluations = axes, lattice.n_evaluations
        self.log_evidence = lattice.log_integral + model.log_jacobian
        self.reliable = bool(lattice.is_whole and lattice.roughness().max() < TOO_ROUGH)
        cells = lattice.keys // math.prod(lattice.shape[axes.n_weights :])
        starts = np.unique(cells, return_index=True)[1]
        self.probabilities: Floats = np.add.reduceat(masses, starts)
        self._places = lattice.centres(lattice.keys[starts])[:, : axes.n_weights]
        self._widths = 1 / np.array(lattice.shape[: axes.n_weights])
        self.names = _weight_names(model)[: axes.n_weights]
        self.points = self._weights(self._places)

    @cached_property
    def cell_sizes(self) -> Floats:
        """(cell, weight), in the user's units. Cells grow away from zero."""
        sizes = [
            self._weights(self._places + half)[:, k] - self._weights(self._places - half)[:, k]
            for k, half in enumerate(np.diag(self._widths / 2))
        ]
        return np.column_stack(sizes)

    def marginal(
        self, first: int | str = 0, second: int | str = 1, bins: int = 100
    ) -> tuple[Floats, Floats, Floats]:
        """Two weights' joint density. The outermost 0.2% on each side of each may be cut off.

        Parameters
        ----------
        first, second : int or str
            The weights, by position or name.
        bins : int
            Along each.

        Returns
        -------
        first_edges, second_edges : arrays of shape (bins + 1,)
        density : array of shape (first's bin, second's bin)

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3]], [0.1, 0.8, 2.2, 2.9]
        >>> model = bnnmc.BNNRegressor(1, prior="gaussian", noise=bnnmc.GaussianNoise(1.0))
        >>> grid = bnnmc.grid_posterior(model, X, y)
        >>> grid.marginal(bins=20)[2].shape
        (20, 20)
        """
        from scipy.stats.qmc import Sobol

        pair = [self._position("first", first), self._position("second", second)]
        bins = check_count("bins", bins, maximum=4096)
        # Cells are slanted in the user's units, so each is spread evenly and then binned.
        offsets = Sobol(len(self.names), scramble=False).random(MARGINAL_POINTS) - 0.5
        places = self._places[even_picks(self.probabilities, MARGINAL_POINTS)]
        weights = self._weights(places + offsets * self._widths)[:, pair]
        edges = []
        for column in weights.T:
            low, high = np.quantile(column, [MARGINAL_TAIL, 1 - MARGINAL_TAIL])
            edges.append(np.linspace(low - (high - low) / 20, high + (high - low) / 20, bins + 1))
        counts = np.histogram2d(weights[:, 0], weights[:, 1], edges)[0]
        areas = np.outer(np.diff(edges[0]), np.diff(edges[1]))
        return edges[0], edges[1], counts / MARGINAL_POINTS / areas

    def summary(self) -> Table:
        """Each weight's mode and 90% interval.

        Returns
        -------
        Table

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3]], [0.1, 0.8, 2.2, 2.9]
        >>> model = bnnmc.BNNRegressor(1, prior="gaussian", noise=bnnmc.GaussianNoise(1.0))
        >>> grid = bnnmc.grid_posterior(model, X, y)
        >>> list(grid.summary().to_frame())
        ['mode', '5%', '95%']
        """
        best = self.points[np.argmax(self.probabilities / self.cell_sizes.prod(axis=1))]
        ends = np.quantile(
            self.points, [0.05, 0.95], axis=0, weights=self.probabilities, method="inverted_cdf"
        )
        title = (
            f"Posterior of {self._model.layout} on {len(self.points):,} cells, "
            f"from {self._n_evaluations:,} evaluations"
        )
        rows = list(zip(self.names, best, *ends, strict=True))
        notes = [f"Log evidence: {self.log_evidence:.2f}.", *self._verdict()]
        return Table.of(title, ("", "mode", "5%", "95%"), rows, notes)

    def _verdict(self) -> list[str]:
        advice = "The grid is too coarse for this posterior: raise max_points, or fit by MCMC."
        if self._model.prior.groups[-1].jeffreys:
            advice += " sampler=Metropolis('integrated') takes the output weights off the grid."
        return [] if self.reliable else [advice]

    def _position(self, argument: str, weight: int | str) -> int:
        if isinstance(weight, Integral):
            return check_count(argument, weight, 0, len(self.names) - 1)
        return self.names.index(check_choice(argument, weight, self.names))

    def _weights(self, places: Floats) -> Floats:
        """(place, weight), in the user's units."""
        return user_weights(self._model, self._axes.states(places))[:, : places.shape[1]]


def _weight_names(model: Model) -> list[str]:
    positions = name_weights(model, np.arange(float(model.layout.n_weights)))
    names = {
        position: f"{name}{list(index)}"
        for name, layer in positions.items()
        for index, position in np.ndenumerate(layer)
    }
    return [names[position] for position in sorted(names)]
