"""Why a prediction is what it is: each column's Shapley value, with error bars."""

from collections.abc import Callable, Hashable
from functools import partial

import numpy as np
import pandas as pd

from bnnmc.data.checks import Floats, count_rows
from bnnmc.data.columns import Columns
from bnnmc.data.frames import TableLike
from bnnmc.data.settings import Seed, check_count, seed_sequence
from bnnmc.decisions.averages import background_rows, chunks
from bnnmc.decisions.measures import Measure, predicted_means
from bnnmc.decisions.shapley import Coalitions
from bnnmc.decisions.subject import Names, central, network_fit
from bnnmc.estimators.base import NetworkEstimator
from bnnmc.inference.threads import map_threads
from bnnmc.results.ensemble import Ensemble
from bnnmc.results.memory import check_room
from bnnmc.results.tables import PrintsAsTable, Table, interval_table

# Predictions for each row, by default: the most for an exact answer, and those of a sample.
EXACT_POINTS, SAMPLED_POINTS = 2**13, 2**11
REFERENCE_FACTOR = 16  # the one row that is a control variate gets this many times the points
ESTIMATES = 8  # independent ones, whose spread gives the sampling error
MOST_COLUMNS, MOST_ROWS = 300, 10_000
SHOWN = 12  # columns in a summary


class Contributions(PrintsAsTable):
    """Each column's part in each row's prediction. `base + mean.sum(axis=1)` is the prediction.

    Each array ends in an axis of outputs if `y` had columns, or of classes for a classifier.

    Attributes
    ----------
    inputs : list of str
        The columns, in order.
    mean : array of shape (row, column)
    base : float
        The mean prediction over the background rows.
    draws : array
        A first axis of posterior draws, then as `mean`. A sum within a draw gives the uncertainty
        of several columns together.
    is_exact : bool
        Whether every coalition was tried on every background row.

    See Also
    --------
    contributions : Makes it.
    plot.contributions : Draws it.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((30, 2))
    >>> quick = dict(hidden=2, noise="gaussian", n_chains=1, n_warmup=60, n_draws=20)
    >>> model = bnnmc.BNNRegressor(**quick).fit(X, X[:, 1])
    >>> found = bnnmc.contributions(model, X[:3])
    >>> np.allclose(found.base + found.mean.sum(axis=1), model.predict(X[:3]))
    True
    """

    def __init__(
        self,
        names: Names,
        columns: Columns,
        cells: pd.DataFrame,
        draws: Floats,
        bases: Floats,
        is_exact: bool,
    ) -> None:
        self._names, self._columns, self._cells = names, columns, cells
        self._draws, self._bases = draws, bases
        self.inputs, self.is_exact, self.draws = names.inputs, is_exact, names.shaped(draws)
        self.mean, base = self.draws.mean(axis=0), bases.mean(axis=0)
        self.base = float(base[0]) if names.flat else base

    def interval(self, level: float = 0.9) -> tuple[Floats, Floats]:
        """The ends of each contribution's central interval, which includes any sampling error.

        Parameters
        ----------
        level : float

        Returns
        -------
        two arrays, shaped as `mean`

        Examples
        --------
        >>> model = bnnmc.BNNRegressor(hidden=2, n_draws=20).fit([[0], [1], [2]], [0.1, 1.2, 1.9])
        >>> lower, upper = bnnmc.contributions(model, [[2]]).interval(0.9)
        """
        lower, upper = central(self.draws, level)
        return lower, upper

    def to_frame(self, level: float = 0.9) -> pd.DataFrame:
        """The mean and the interval, indexed by the row of `X`, the input and any output.

        Parameters
        ----------
        level : float

        Returns
        -------
        pandas.DataFrame

        Examples
        --------
        >>> model = bnnmc.BNNRegressor(hidden=2, n_draws=20).fit([[0], [1], [2]], [0.1, 1.2, 1.9])
        >>> bnnmc.contributions(model, [[0], [2]]).to_frame().index.tolist()
        [(0, 'x'), (1, 'x')]
        """
        rows = pd.MultiIndex.from_product(
            [self._cells.index.to_flat_index(), self.inputs, self._names.outputs],
            names=["row", "input", "output"],
        )
        figures = np.reshape([self.mean, *self.interval(level)], (3, -1)).T
        rows = rows.droplevel(-1) if self._names.flat else rows
        return pd.DataFrame(figures, rows, ["mean", "lower", "upper"])

    def _steps(
        self, row: int, output: int, top: int, written: Callable[[object], str] = str
    ) -> tuple[list[str], Floats]:
        """Labels and (draw, step) values: the base, the columns by size, and the prediction."""
        if check_count("row", row, 0) >= len(self._cells):
            raise ValueError(f"row must be a position below {len(self._cells):,}, not {row}")
        draws, cells = self._draws[:, row, :, output], self._cells.to_numpy()[row]
        ranked = np.argsort(-np.abs(draws.mean(axis=0)), kind="stable").tolist()
        ranked = [j for j in ranked if self._columns[j].kind != "unused"]
        n = len(ranked) if len(ranked) <= check_count("top", top) + 1 else top
        labels = [written(f"{self.inputs[j]} = {self._words(j, cells[j])}") for j in ranked[:n]]
        steps = [self._bases[:, output], *draws.T[ranked[:n]]]
        if rest := ranked[n:]:
            labels.append(f"{len(rest)} other columns")
            steps.append(draws[:, rest].sum(axis=1))
        return ["base", *labels, "prediction"], np.column_stack([*steps, np.sum(steps, axis=0)])

    def _words(self, j: int, cell: float) -> str:
        column = self._columns[j]
        if np.isnan(cell):
            return "missing"
        is_new = column.categories is not None and cell >= len(column.categories)
        return "a new level" if is_new else column.words(np.array([cell]))[0]

    def summary(self, row: int = 0, output: Hashable = None, level: float = 0.9) -> Table:
        """One row's way from the base to its prediction, the largest contribution first.

        Parameters
        ----------
        row : int
            A position in `X`.
        output : int or str, optional
            A target or a class. By default the first target, or the last class.
        level : float

        Returns
        -------
        Table

        Examples
        --------
        >>> model = bnnmc.BNNRegressor(hidden=2, n_draws=20).fit([[0], [1], [2]], [0.1, 1.2, 1.9])
        >>> bnnmc.contributions(model, [[2]]).summary().to_frame().index.tolist()
        ['base', 'x = 2', 'prediction']
        """
        labels, draws = self._steps(row, k := self._names.output(output), SHOWN)
        figures = np.transpose([draws.mean(axis=0), *central(draws, level)])
        frame = pd.DataFrame(figures, labels, ["mean", "lower", "upper"])
        notes = ["Coalitions were sampled, and the intervals include that error."]
        notes = [] if self.is_exact else notes
        if len(self._cells) > 1:
            notes.append(f"This is one of {count_rows(len(self._cells))}: to_frame() has them all.")
        title = f"Contributions to {self._names.label(k)} in row {self._cells.index[row]}"
        return interval_table(title, frame, level, *notes)


def contributions(
    model: NetworkEstimator,
    X: TableLike,
    background: TableLike | None = None,
    *,
    n_points: int | None = None,
    random_state: Seed = 0,
) -> Contributions:
    """Each column's Shapley value in each row's `predict`, or `predict_proba`, for every draw.

    A column that is left out of a coalition takes its values from the background rows, whatever
    the other columns hold (interventional Shapley values). No row depends on the others in `X`.

    Parameters
    ----------
    model : BNNRegressor or BNNClassifier
        A fitted network, of at most 300 columns.
    X : table of shape (row, column)
        At most 10,000 rows.
    background : table, optional
        The rows to compare with. By default the training rows, by their weights; a slim model
        lacks them.
    n_points : int, optional
        About how many predictions to make for each row. The values are exact if 2 ** columns times
        the distinct background rows is no more. By default 8,192 if that is exact, and else 2,048.
    random_state : int, Generator or None
        For any sample.

    Returns
    -------
    Contributions

    See Also
    --------
    effect : An input's effect over all rows.
    plot.contributions : Draws one row as a waterfall.

    Notes
    -----
    A group, time, exposure or treatment counts as any other column. Sampled values still add up to
    the prediction, and their intervals include that error. Coalitions mix the cells of two rows, so
    they keep neither correlations nor identities.

    References
    ----------
    - Lundberg and Lee (2017). A unified approach to interpreting model predictions. NeurIPS.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((30, 2))
    >>> quick = dict(hidden=2, noise="gaussian", n_chains=1, n_warmup=60, n_draws=20)
    >>> model = bnnmc.BNNRegressor(**quick, random_state=0).fit(X, X @ [1, -1])
    >>> bnnmc.contributions(model, [[0.9, 0.7]], background=[[0.5, 0.5]]).mean.round(1)
    array([[ 0.4, -0.2]])
    """
    columns, names = network_fit(model).model.columns, Names.of(model)
    players = [j for j, column in enumerate(columns) if column.kind != "unused"]
    if len(players) > MOST_COLUMNS:
        raise ValueError(
            f"contributions are for at most {MOST_COLUMNS} columns, and the model has "
            f"{len(players):,}: fit it to those of greatest relevance_"
        )
    cells, ensemble = model._cells(X), model._ensemble()
    if len(cells) > MOST_ROWS:
        raise ValueError(
            f"contributions are for at most {MOST_ROWS:,} rows at a time, not {len(cells):,}, "
            "since each takes thousands of predictions"
        )
    shape = len(ensemble.states), len(cells), len(columns), len(names.outputs)
    request = f"the contributions of {shape[0]:,} draws to {count_rows(len(cells))}"
    check_room(2 * int(np.prod(shape)), request, "pass fewer rows at a time")
    rows, weights = background_rows(model, background, "rows to compare with")
    rng = np.random.default_rng(seed_sequence(random_state))
    game, draws = _Game(ensemble, players, rows, weights, n_points, rng), np.zeros(shape)
    targets = ensemble.model.family.targets

    def explain(row: int) -> None:
        draws[:, row, players] = game.values(cells[row]).swapaxes(0, 1) * targets.scale

    map_threads(explain, range(len(cells)), ensemble.n_threads)
    table = pd.DataFrame(cells, X.index if isinstance(X, pd.DataFrame) else None)
    return Contributions(names, columns, table, draws, targets.restore(game.bases), game.is_exact)


class _Game:
    """All rows share one set of coalitions, and each goes through the networks by itself."""

    def __init__(
        self,
        ensemble: Ensemble,
        players: list[int],
        rows: Floats,
        weights: Floats,
        n_points: int | None,
        rng: np.random.Generator,
    ) -> None:
        self._ensemble, self._players, self._rows = ensemble, players, rows
        self._function, n = partial(predicted_means, ensemble), len(players)
        slices = chunks(ensemble, rows, Measure())
        self.bases = np.sum([self._function(rows[s]) @ weights[s] for s in slices], axis=0)
        n_points = None if n_points is None else check_count("n_points", n_points, 1, 2**20)
        self.is_exact = 2**n * len(rows) <= (n_points or EXACT_POINTS)
        if self.is_exact:
            self._coalitions = Coalitions.every(n, weights)
            return
        size = (n_points or SAMPLED_POINTS) / (2 * n * ESTIMATES)
        self._coalitions, many = (
            Coalitions.sampled(n, weights, ESTIMATES, max(round(factor * size), 1), rng)
            for factor in (1, REFERENCE_FACTOR)
        )
        # Most of the error lies in which background rows were picked, and is alike for every row.
        # So it is measured at a typical row, against a larger sample, and taken off.
        typical = np.sort(rows, axis=0)[(~np.isnan(rows)).sum(axis=0) // 2, range(rows.shape[1])]
        better = self._estimates(many, typical)
        better = self._closed(better, typical, better.mean(axis=2).var(axis=0))
        self._correction = better - self._estimates(self._coalitions, typical)
        # Each draw gets one value of the error that is left, from Student's t. They cancel.
        scores = rng.standard_normal((len(ensemble.states), ESTIMATES))
        scores /= np.sqrt(ESTIMATES * rng.chisquare(ESTIMATES - 1, (len(scores), 1)))
        self._scores = scores - scores.mean(axis=0)

    def values(self, row: Floats) -> Floats:
        """(player, draw, output), standardised."""
        found = self._estimates(self._coalitions, row)
        if not self.is_exact:
            each = (found := found + self._correction).mean(axis=2)
            errors = np.einsum("de,epo->pdo", self._scores, each - each.mean(axis=0))
            found = found.mean(axis=0, keepdims=True) + errors
        # Only float32's rounding is left to share out.
        return self._closed(found, row, np.abs(found[0].mean(axis=1)))[0]

    def _estimates(self, coalitions: Coalitions, row: Floats) -> Floats:
        """(estimate, player, draw, output)."""
        slices = chunks(self._ensemble, coalitions.members, Measure())
        return coalitions.estimates(self._function, row, self._rows, self._players, slices)

    def _closed(self, estimates: Floats, row: Floats, sizes: Floats) -> Floats:
        """Made to add up to the row's prediction, by changes in proportion to these `sizes`."""
        gaps = self._function(row[None])[..., 0] - self.bases - estimates.sum(axis=1)
        sizes = sizes + np.finfo(float).tiny
        return estimates + gaps[:, None] * (sizes / sizes.sum(axis=0))[:, None]
