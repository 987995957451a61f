"""The effect of a treatment: each row's prediction under one value, against that under another."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bnnmc.data.checks import Floats, warn_of_data
from bnnmc.data.columns.table import Reference
from bnnmc.data.frames import TableLike
from bnnmc.data.settings import check_choice
from bnnmc.decisions.averages import chunks
from bnnmc.decisions.measures import Measure
from bnnmc.decisions.overlap import overlap_notes
from bnnmc.decisions.spans import read_values
from bnnmc.decisions.subject import Names, asked_rows, central, network_fit, thinned
from bnnmc.estimators.base import NetworkEstimator
from bnnmc.inference.threads import map_threads
from bnnmc.model.model import Model
from bnnmc.model.propensity import Treatment
from bnnmc.results.tables import PrintsAsTable, Table

# Every draw is used until they take this many multiplications, and never fewer than these.
WORK, FEWEST_DRAWS = 5 * 10**10, 200
TINY = 1e-100  # a smaller chance has no ratio
UNMEASURED = (
    "This is a causal effect only if the table holds every common cause of treatment and target: "
    "the interval does not cover unmeasured confounding."
)


class Contrast(PrintsAsTable):
    """A treatment's effect, on average and in each row.

    Attributes
    ----------
    column : str
    values : pair
        The second is set against the first.
    mean : float
        Of the average over the rows. For two classes, it is of the second's probability. With
        more, or if `y` had columns, it has an entry for each.
    draws : array
        A first axis of posterior draws, then as `mean`.
    by_row : DataFrame
        Each row's own `mean`, with the `lower` and `upper` ends of its 90% interval. For a column
        named in `treatment=`, `overlap` says whether rows like it got both values.
    notes : list of str
        Where the groups do not overlap, and what the interval leaves out.

    See Also
    --------
    contrast : Makes it.
    plot.contrast : Draws it.

    Examples
    --------
    >>> X = np.column_stack([np.linspace(0, 1, 40), np.arange(40) % 2])
    >>> y = np.random.default_rng(0).normal(X[:, 0] + 2 * X[:, 1], 0.1)
    >>> model = bnnmc.BNNRegressor(hidden=2, treatment=1, random_state=0).fit(X, y)
    >>> round(bnnmc.contrast(model, 1).mean)
    2
    """

    def __init__(
        self,
        names: Names,
        column: str,
        values: pd.Series,
        scale: str,
        draws: Floats,
        by_row: pd.DataFrame,
        notes: list[str],
    ) -> None:
        self._names, self._scale, self._draws = names, scale, draws
        self.column, self.values, self.by_row, self.notes = column, tuple(values), by_row, notes
        self.draws = names.shaped(draws)
        self.mean = self.draws.mean(axis=0)

    def interval(self, level: float = 0.9) -> tuple[Floats, Floats]:
        """The ends of the average's central interval.

        Parameters
        ----------
        level : float

        Returns
        -------
        lower, upper : each shaped as `mean`

        Examples
        --------
        >>> X = np.column_stack([np.linspace(0, 1, 40), np.arange(40) % 2])
        >>> y = np.random.default_rng(0).normal(X[:, 0] + 2 * X[:, 1], 0.1)
        >>> model = bnnmc.BNNRegressor(hidden=2, treatment=1, random_state=0).fit(X, y)
        >>> lower, upper = bnnmc.contrast(model, 1).interval(0.95)
        """
        lower, upper = central(self.draws, level)
        return lower, upper

    def summary(self, level: float = 0.9) -> Table:
        """The average with its interval, and the notes. It prints as a table.

        Parameters
        ----------
        level : float

        Returns
        -------
        Table

        Examples
        --------
        >>> X = np.column_stack([np.linspace(0, 1, 40), np.arange(40) % 2])
        >>> y = np.random.default_rng(0).normal(X[:, 0] + 2 * X[:, 1], 0.1)
        >>> model = bnnmc.BNNRegressor(hidden=2, treatment=1, random_state=0).fit(X, y)
        >>> bnnmc.contrast(model, 1).summary().to_frame().shape
        (1, 3)
        """
        figures = np.transpose([self._draws.mean(axis=0), *central(self._draws, level)]).tolist()
        rows = [[self._names.label(k), *own] for k, own in enumerate(figures)]
        title = f"Average effect of {self._words}, with a {100 * level:g}% interval"
        return Table.of(title, ["", self._scale, "lower", "upper"], rows, self.notes)

    @property
    def _words(self) -> str:
        first, second = (f"{each:g}" if isinstance(each, float) else each for each in self.values)
        return f"{self.column} = {second} against {first}"


def contrast(
    model: NetworkEstimator,
    column: Reference,
    rows: TableLike | None = None,
    values: ArrayLike | None = None,
    of: str = "auto",
    scale: str = "difference",
    *,
    horizon: ArrayLike | None = None,
) -> Contrast:
    """How the prediction changes when one column is set to a second value instead of a first.

    Parameters
    ----------
    model : BNNRegressor or BNNClassifier
        A fitted network, with the column named in `treatment=`.
    column : str or int
    rows : table, or mask or positions of training rows, optional
        Those to average over. By default all the training rows, by their weights.
    values : pair, optional
        By default the column's two values, in sorted order.
    of : {"auto", "mean", "restricted_mean", "survival"}
        The mean; the mean of the least of the target and `horizon`; or the chance of exceeding it.
        "auto" is the restricted mean if some rows were censored from above, and otherwise the mean.
    scale : {"difference", "ratio"}
        The average's ratio is that of the two averages. A row that may be 0 or less has NaN.
    horizon : float, optional
        By default the time that a twentieth of the rows are known to have reached.

    Returns
    -------
    Contrast

    See Also
    --------
    effect : The curve for a dose.
    plot.contrast : Draws each row's effect.

    Notes
    -----
    The effect is causal only if the table holds every common cause of the treatment and the target.

    A row lacks `overlap` where a value's chance is under a tenth of its overall share, or a dose
    lies in the outer 1% for such rows. Its effect is then extrapolated, and from a tenth of the
    rows there is a warning.

    References
    ----------
    - Hahn, Murray and Carvalho (2020). Bayesian regression tree models for causal inference.
      Bayesian Analysis 15(3).

    Examples
    --------
    >>> X = np.column_stack([np.linspace(0, 1, 40), np.arange(40) % 2])
    >>> y = np.random.default_rng(0).normal(1 + 2 * X[:, 1], 0.1)
    >>> model = bnnmc.BNNRegressor(hidden=2, treatment=1, random_state=0).fit(X, y)
    >>> round(bnnmc.contrast(model, 1, rows=X[:, 1] == 1, scale="ratio").mean)
    3
    """
    fitted, names = network_fit(model).model, Names.of(model)
    j, scale = (
        fitted.columns.position(column, "column"),
        check_choice("scale", scale, ("difference", "ratio")),
    )
    measure, pair = Measure.asked(fitted, of, horizon), _pair(fitted, j, values)
    cells, weights, index = asked_rows(model, rows, unset=(j, pair[0]))
    names = names._replace(wording=measure.wording)
    shown = slice(1, None) if names.are_classes and len(names.outputs) == 2 else slice(None)
    if shown.start:
        names = names._replace(outputs=names.outputs[shown], flat=True)
    ensemble = thinned(
        model, max(FEWEST_DRAWS, WORK // (2 * len(cells) * fitted.layout.n_products))
    )

    def compared(both: Floats) -> Floats:
        if scale == "difference":
            return both[1] - both[0]
        return both[1] / np.where((both[0] > TINY) & (both[1] >= 0), both[0], np.nan)

    def of_chunk(some: slice) -> tuple[Floats, Floats]:
        each = (np.where(np.arange(cells.shape[1]) == j, value, cells[some]) for value in pair)
        both = measure.restored(
            fitted, np.array([measure.values(ensemble, own).mT for own in each])
        )
        both = both[..., shown]
        own = compared(both)
        return np.einsum("vdro,r->vdo", both, weights[some]), np.stack(
            [own.mean(axis=0), *central(own, 0.9)], -1
        )

    sums, figures = zip(
        *map_threads(of_chunk, list(chunks(ensemble, cells, measure)), ensemble.n_threads),
        strict=True,
    )
    labels = (
        index
        if names.flat
        else pd.MultiIndex.from_product([index, names.outputs], names=[index.name, "output"])
    )
    by_row = pd.DataFrame(
        np.concatenate(figures).reshape(-1, 3), labels, ["mean", "lower", "upper"]
    )
    name, treatment = (
        names.inputs[j],
        next((t for t in fitted.terms_of(Treatment) if t.column == j), None),
    )
    if treatment is None:
        notes = [
            f"{name!r} was not named in treatment=, so its effect is shrunk, and may stand for "
            "those of other inputs."
        ]
        warn_of_data(notes[0])
    else:
        overlaps = treatment.overlaps(cells, pair)
        by_row["overlap"] = overlaps.repeat(len(names.outputs))
        notes = overlap_notes(fitted, names, j, cells, weights, overlaps)
    if np.isnan(draws := compared(np.sum(sums, axis=0))).any():
        raise ValueError('a ratio needs averages above 0: use scale="difference"')
    return Contrast(
        names, name, fitted.columns[j].values(pair), scale, draws, by_row, [*notes, UNMEASURED]
    )


def _pair(model: Model, j: int, values: ArrayLike | None) -> Floats:
    column, own = model.columns[j], model.distinct.X[:, j]
    if values is not None:
        pair = read_values(column, np.atleast_1d(np.asarray(values, object)).tolist(), "values")
        if len(pair) != 2:
            raise ValueError(f"values must be a pair, not {values!r}")
        return pair
    if len(seen := np.unique(own[~np.isnan(own)])) != 2:
        raise ValueError(
            f"column {column.name!r} has {len(seen):,} values: name the two to compare, as "
            "values=(first, second)"
        )
    return seen
