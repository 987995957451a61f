"""How much of a prediction's variance each input causes, with error bars."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from bnnmc.data.checks import Floats, listed, warn_of_data
from bnnmc.data.settings import Seed, check_choice, check_count, seed_sequence
from bnnmc.decisions.balance import Balance
from bnnmc.decisions.dependence import dependent_inputs
from bnnmc.decisions.distributions import is_distribution, read_distribution, warn_of_far_tails
from bnnmc.decisions.sobol import Indices, sobol_indices
from bnnmc.decisions.spans import (
    Bounds,
    Span,
    by_position,
    even_points,
    read_bounds,
    spread,
    varying,
)
from bnnmc.decisions.subject import Names, central, network_fit, thinned
from bnnmc.estimators.base import NetworkEstimator
from bnnmc.estimators.fit import Fit
from bnnmc.inference.threads import map_threads
from bnnmc.results.ensemble import Ensemble
from bnnmc.results.memory import check_room
from bnnmc.results.tables import Number, PrintsAsTable, Table

DRAWS = 200
# Each group of draws gets its own points, so that their error averages out of the means, and
# shows in the intervals.
GROUPS = 10
# By default, as many points as keep a draw's evaluations within the budget.
FEWEST_POINTS, MOST_POINTS, EVALUATIONS = 128, 4096, 2**16
MOST_INPUTS = 300  # time and memory grow with the square of their number
NOTABLE_PAIR, PAIRS_SHOWN = 0.01, 5


class Sensitivity(PrintsAsTable):
    """What `bnnmc.sensitivity` returns: Sobol indices, as shares of the variance of the mean.

    Each array ends in an axis of outputs if `y` had columns, or of classes for a classifier.

    Attributes
    ----------
    inputs : list of str
        The columns, in order.
    first, total : array of shape (input,)
        Posterior means of the share due to an input alone, and with all its interactions.
    pairs : array of shape (input, input)
        The same for the interaction of two inputs alone. It is symmetric, with a diagonal of 0.
    correlated : list of str
        Inputs that depend on the others in the training rows, which makes the indices mislead.
    logarithmic : list of str
        Inputs that span decades, and so were varied evenly on a log scale.
    identities : list of str
        The training rows' identities that were kept.

    See Also
    --------
    sensitivity : Makes it.
    plot.sensitivity : Draws it.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((30, 2))
    >>> quick = dict(hidden=2, noise="gaussian", n_chains=1, n_warmup=60, n_draws=20)
    >>> model = bnnmc.BNNRegressor(**quick, random_state=0).fit(X, X[:, 1])
    >>> bnnmc.sensitivity(model, n_points=256).total.round(1)
    array([0., 1.])
    """

    logarithmic: Sequence[str] = ()  # a result that an earlier release pickled has none
    identities: Sequence[str] = ()
    _notes: Sequence[str] = ()

    def __init__(
        self, names: Names, spans: list[Span], draws: Indices, correlated: list[int]
    ) -> None:
        self._names, self._varied, self._draws = names, varying(spans), draws
        self.logarithmic = [
            name
            for name, span in zip(names.inputs, spans, strict=True)
            if span.scale.is_log and span.choices is None
        ]
        self.inputs, self.correlated = names.inputs, [names.inputs[j] for j in correlated]
        self.first, self.total, self.pairs = (
            names.shaped(self._of_all_inputs(each.mean(axis=0))) for each in draws
        )

    def _of_all_inputs(self, values: Floats) -> Floats:
        """Expand values for the varied inputs to all inputs, with 0 for those held fixed."""
        n_axes = values.ndim - 1
        whole = np.zeros((len(self.inputs),) * n_axes + values.shape[-1:])
        whole[np.ix_(*[self._varied] * n_axes)] = values
        return whole

    def _figures(self, index: str, level: float) -> Floats:
        """The mean and the interval's ends, along a first axis, with an axis of outputs."""
        draws = getattr(self._draws, check_choice("index", index, Indices._fields))
        figures = draws.mean(axis=0), *central(draws, level)
        return np.array([self._of_all_inputs(each) for each in figures])

    def interval(self, level: float = 0.9, index: str = "total") -> tuple[Floats, Floats]:
        """The lower and upper ends of each index's central interval.

        Parameters
        ----------
        level : float
        index : {"total", "first", "pairs"}

        Returns
        -------
        two arrays, shaped as that attribute

        Examples
        --------
        >>> X = np.random.default_rng(0).random((30, 2))
        >>> quick = dict(hidden=2, noise="gaussian", n_chains=1, n_warmup=60, n_draws=20)
        >>> model = bnnmc.BNNRegressor(**quick).fit(X, X[:, 1])
        >>> lower, upper = bnnmc.sensitivity(model, n_points=64).interval(0.9, "first")
        """
        _, lower, upper = self._names.shaped(self._figures(index, level))
        return lower, upper

    def to_frame(self, level: float = 0.9) -> pd.DataFrame:
        """A row for each input, or each output and input: both indices and their intervals.

        Parameters
        ----------
        level : float

        Returns
        -------
        pandas.DataFrame

        Examples
        --------
        >>> X = np.random.default_rng(0).random((30, 2))
        >>> quick = dict(hidden=2, noise="gaussian", n_chains=1, n_warmup=60, n_draws=20)
        >>> model = bnnmc.BNNRegressor(**quick).fit(X, X[:, 1])
        >>> list(bnnmc.sensitivity(model, n_points=64).to_frame())
        ['first', 'first_lower', 'first_upper', 'total', 'total_lower', 'total_upper']
        """
        figures = {
            index + end: values.T.ravel()
            for index in ("first", "total")
            for end, values in zip(
                ("", "_lower", "_upper"), self._figures(index, level), strict=True
            )
        }
        rows = pd.MultiIndex.from_product(
            [self._names.outputs, self.inputs], names=["output", "input"]
        )
        return pd.DataFrame(figures, rows.droplevel(0) if self._names.flat else rows)

    def summary(self, output: Hashable = None, level: float = 0.9) -> Table:
        """The inputs, the most important first, with the strongest interactions.

        Parameters
        ----------
        output : int or str, optional
            A target or a class. By default the first target, or the last class.
        level : float

        Returns
        -------
        Table

        Examples
        --------
        >>> X = np.random.default_rng(0).random((30, 2))
        >>> quick = dict(hidden=2, noise="gaussian", n_chains=1, n_warmup=60, n_draws=20)
        >>> model = bnnmc.BNNRegressor(**quick, random_state=0).fit(X, X[:, 1])
        >>> bnnmc.sensitivity(model, n_points=64).summary().to_frame().index[0]
        'x1'
        """
        k = self._names.output(output)
        first, total, pairs = (self._figures(index, level)[..., k] for index in Indices._fields)
        indices = np.maximum(np.vstack([first, total]), 0)
        ranked = sorted(self._varied, key=lambda j: -total[0, j])
        rows = [[self.inputs[j], *(Number(s, "{:.1%}") for s in indices[:, j])] for j in ranked]
        ends = [f" {100 * (1 + side * level) / 2:g}%" for side in (-1, 1)]
        header = ["", *(kind + end for kind in ("first", "total") for end in ("", *ends))]
        notes = [*self._interactions(pairs), *self._notes, *self._cautions()]
        if self.logarithmic:
            notes.append(f"Varied on a log scale: {listed(self.logarithmic, 12)}.")
        title = f"Shares of the variance of {self._names.label(k)}"
        return Table.of(title, header, rows, notes)

    def _interactions(self, figures: Floats) -> list[str]:
        mean, lower, upper = np.maximum(figures, 0)
        notable = np.argwhere(np.triu(mean) >= NOTABLE_PAIR).tolist()
        return [
            f"{self.inputs[i]!r} with {self.inputs[j]!r}: {mean[i, j]:.1%} "
            f"({lower[i, j]:.1%} to {upper[i, j]:.1%})"
            for i, j in sorted(notable, key=lambda pair: -mean[*pair])[:PAIRS_SHOWN]
        ]

    def _cautions(self) -> list[str]:
        if not self.correlated:
            return []
        return [
            f"Some inputs are correlated in the training rows: {listed(self.correlated, 12)}. "
            "Sobol indices vary each input on its own, so these rest on combinations unlike any "
            "that were seen, and may mislead."
        ]


def sensitivity(
    model: NetworkEstimator,
    bounds: Bounds = None,
    *,
    identities: bool = True,
    n_points: int | None = None,
    random_state: Seed = 0,
) -> Sensitivity:
    """First-order, total and pairwise Sobol indices of each of up to 200 posterior draws.

    The inputs vary independently: by any distribution given, or else evenly, on a log scale for
    one that spans decades. A `DataWarning` says if those of the training rows are not independent.

    Parameters
    ----------
    model : BNNRegressor or BNNClassifier
        A fitted network. A classifier's indices are those of each class's probability.
    bounds : dict, optional
        By column: `(low, high)`, a `range`, a list or set of values, or one value at which to
        hold it; or a `scipy.stats` distribution, or a dict of values' chances. Other columns cover
        their training range or levels.
    identities : bool
        Whether to keep a sum or other linear identity of the training rows. The parts of a mixture
        are then drawn independently and rescaled to its total, so a part's index is that of
        changing it while the others make room in proportion.
    n_points : int, optional
        The base sample, rounded up to a power of 2. A draw is evaluated at 2 (inputs + 1) times as
        many points. By default 4,096 for a few inputs, down to 128 for hundreds.
    random_state : int, Generator or None
        For the points.

    Returns
    -------
    Sensitivity

    See Also
    --------
    effect : How an input matters.
    propagate : The distribution of the results.
    plot.sensitivity : Draws the indices.

    Notes
    -----
    At most 300 inputs may vary. The intervals include the error of the scrambled Sobol points,
    which can put an index slightly below 0. Inputs count as dependent if a linear fit on the
    others, by value or by rank, explains over a quarter of one and chance would not.

    References
    ----------
    - Saltelli et al. (2010). Variance based sensitivity analysis of model output. Computer Physics
      Communications 181.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((30, 2))
    >>> quick = dict(hidden=2, noise="gaussian", n_chains=1, n_warmup=60, n_draws=20)
    >>> model = bnnmc.BNNRegressor(**quick, random_state=0).fit(X, X.sum(axis=1))
    >>> bnnmc.sensitivity(model, bounds={0: 0.5}, n_points=64).first.round(2)
    array([0., 1.])
    """
    fit, names = network_fit(model), Names.of(model)
    spans, stated = _read_spans(fit, bounds)
    varied = varying(spans)
    if not 0 < len(varied) <= MOST_INPUTS:
        raise ValueError(
            f"Sobol indices need from 1 to {MOST_INPUTS} inputs that vary, not {len(varied):,}: "
            "choose them with bounds"
        )
    size, ensemble = _sample_size(n_points, len(varied)), thinned(model, DRAWS)
    n_draws, n_threads = len(ensemble.states), ensemble.n_threads
    each_draw = len(names.outputs) * len(varied)
    check_room(
        n_draws * each_draw * (2 * len(varied) + 2 * size * n_threads // GROUPS),
        f"Sobol indices of {len(varied)} inputs and {len(names.outputs)} outputs",
        "lower n_points, or hold some inputs fixed with bounds",
    )
    groups = np.array_split(ensemble.states, min(GROUPS, n_draws))
    balance = Balance.of(fit.model, identities, [*varied, *stated])

    def kept(cells: Floats) -> Floats:
        return balance.kept(cells, names.inputs, stated, spans)[0]

    def of_group(job: tuple[Floats, np.random.SeedSequence]) -> Indices:
        unit = even_points(size, 2 * len(varied), np.random.default_rng(job[1]))
        A, B = spread(spans, unit[:, ::2]), spread(spans, unit[:, 1::2])
        functions = Ensemble.of_draws(fit.model, job[0]).functions
        return sobol_indices(lambda cells: functions(kept(cells)), A, B, varied)

    jobs = zip(groups, seed_sequence(random_state).spawn(len(groups)), strict=True)
    draws = Indices(*map(np.concatenate, zip(*map_threads(of_group, jobs, n_threads), strict=True)))
    # What an identity ties together is not varied on its own, and so does not mislead.
    own = [j for j in varied if j not in balance.derived]
    dependent = dependent_inputs(fit.model.columns, fit.model.distinct.X, own) if own else []
    result = Sensitivity(names, spans, draws, [j for j in dependent if j not in balance.parts])
    result.identities = balance.identities.words(names.inputs)
    result._notes = balance.notes(names.inputs, stated)
    for caution in result._cautions():
        warn_of_data(caution)
    return result


def _read_spans(fit: Fit, bounds: Bounds) -> tuple[list[Span], dict[int, Span]]:
    """Those of all columns, and those that the user stated."""
    columns = fit.model.columns
    given = {j: e for j, e in by_position(columns, bounds, "bounds").items() if e is not None}
    spans = read_bounds(fit, {j: e for j, e in given.items() if not is_distribution(e)})
    for j, entry in given.items():
        if is_distribution(entry):
            spans[j] = read_distribution(columns[j], entry, "bounds")
    warn_of_far_tails(fit, stated := {j: spans[j] for j in given})
    return spans, stated


def rounded_points(n_points: int) -> int:
    """Up to a power of 2, at which Sobol points are even."""
    return 1 << (check_count("n_points", n_points, 2, 2**24) - 1).bit_length()


def _sample_size(n_points: int | None, n_inputs: int) -> int:
    if n_points is not None:
        return rounded_points(n_points)
    affordable = 1 << (EVALUATIONS // (2 * n_inputs + 2)).bit_length() - 1
    return min(max(affordable, FEWEST_POINTS), MOST_POINTS)
