"""The spread of the results when the inputs have tolerances, with the model's uncertainty apart."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bnnmc.data.checks import Floats, as_numbers
from bnnmc.data.frames import TableLike
from bnnmc.data.settings import Seed, check_flag, seed_sequence
from bnnmc.decisions.averages import by_chunks
from bnnmc.decisions.quantity import Quantity
from bnnmc.decisions.sensitivities import DRAWS, GROUPS, rounded_points
from bnnmc.decisions.spans import Bounds
from bnnmc.decisions.subject import Names, network_fit, thinned
from bnnmc.decisions.tolerances import Tolerances
from bnnmc.estimators.base import NetworkEstimator
from bnnmc.families.distributions.counts import NegativeBinomial
from bnnmc.families.distributions.location_scale import LocationScale
from bnnmc.families.draws import Draws
from bnnmc.families.function_values import FunctionValues
from bnnmc.families.prediction import Prediction
from bnnmc.families.regression import Regression
from bnnmc.inference.threads import map_threads
from bnnmc.model.known import Trials
from bnnmc.model.model import Model
from bnnmc.results import bounds
from bnnmc.results.ensemble import Ensemble
from bnnmc.results.memory import check_room
from bnnmc.results.tables import PrintsAsTable, Table, interval_table

# For each group of draws. Student and count noise are slow to sum, but smooth over fewer points.
POINTS, STUDENT_POINTS, COUNT_POINTS, FEWEST_POINTS = 2**14, 2**12, 2**10, 2**8
MOST_CELLS = 2**24  # in all the groups' points, by default
MOST_OUTPUTS = 2**22  # the values held at once on each thread
SHOWN_LEVELS = 0.001, 0.05, 0.5, 0.95, 0.999

Results = Prediction | FunctionValues


class Propagation(PrintsAsTable):
    """What `bnnmc.propagate` returns: the distribution of the results, under each posterior draw.

    Attributes
    ----------
    noise : bool
        Whether a result has the noise of a new observation. A class's probability has none.
    identities : list of str
        The training rows' identities that were kept.

    See Also
    --------
    propagate : Makes it.
    plot.propagation : Draws it.

    Examples
    --------
    >>> from scipy import stats
    >>> X = np.random.default_rng(0).random((30, 2))
    >>> quick = dict(hidden=2, noise="gaussian", n_chains=1, n_warmup=60, n_draws=20)
    >>> model = bnnmc.BNNRegressor(**quick, random_state=0).fit(X, X[:, 1])
    >>> found = bnnmc.propagate(model, {1: stats.norm(0.5, 0.1)}, n_points=256)
    >>> round(found.sd.mean, 1)
    0.1
    """

    def __init__(
        self,
        names: Names,
        ensemble: Ensemble,
        samples: list[tuple[Floats, Floats]],
        noise: bool,
        identities: list[str],
        notes: list[str],
    ) -> None:
        self._names, self._ensemble, self._samples, self._notes = names, ensemble, samples, notes
        self.noise, self.identities = noise, identities

    def _of_each_draw(self, figures: Callable[[Results], ArrayLike]) -> Floats:
        whole = self._ensemble
        groups = zip(np.array_split(whole.states, len(self._samples)), self._samples, strict=True)

        def of_group(job: tuple[Floats, tuple[Floats, Floats]]) -> Floats:
            return np.array([*map(figures, _results(whole.model, job[0], *job[1], self.noise))])

        return np.concatenate(map_threads(of_group, groups, whole.n_threads))

    def _labelled(self, kinds: list[str], draws: Floats) -> Quantity:
        """From draws that end in an axis of outputs."""
        outputs = [self._names.label(k) for k in range(len(self._names.outputs))]
        labels = [f"{kind} of {output}" for kind in kinds for output in outputs]
        return Quantity(self._title, labels, self._names.shaped(draws))

    @property
    def _title(self) -> str:
        if self._names.are_classes:
            return "Over the inputs' tolerances"
        return f"Over the inputs' tolerances{' and the' if self.noise else ', without'} noise"

    @cached_property
    def _moments(self) -> Floats:
        return self._of_each_draw(lambda results: results.moments())[:, :, 0]

    @property
    def average(self) -> Quantity:
        """The mean result; for a classifier, each class's probability."""
        return self._labelled(["average"], self._moments[:, 0])

    @property
    def sd(self) -> Quantity:
        """The standard deviation of the results."""
        return self._labelled(["sd"], np.sqrt(self._moments[:, 1]))

    def probability(
        self, above: bounds.Bounds | None = None, below: bounds.Bounds | None = None
    ) -> Quantity:
        """The chance that `above < y <= below`, for all outputs at once.

        For a classifier, give no bounds to get the chance of each class. Bounds are on a class's
        probability: `above={"fail": 0.5}` is the share of inputs that are more likely to fail.

        Parameters
        ----------
        above, below : float, list or dict, optional
            A bound; for several outputs, a dict by name or position, or a bound or None for each.
            For a classifier, a number bounds the last class.

        Returns
        -------
        Quantity

        Examples
        --------
        >>> X = np.random.default_rng(0).random((30, 2))
        >>> quick = dict(hidden=2, noise="gaussian", n_chains=1, n_warmup=60, n_draws=20)
        >>> model = bnnmc.BNNRegressor(**quick, random_state=0).fit(X, X[:, 1])
        >>> found = bnnmc.propagate(model, {1: (0.0, 1.0)}, n_points=256)
        >>> round(found.probability(above=0.8).mean, 1)
        0.2
        """
        names = self._names
        labels = [names.label(k) for k in range(len(names.outputs))]
        if names.are_classes:
            if above is None and below is None:
                return Quantity(self._title, labels, self._moments[:, 0])
            above, below = _by_class(names, "above", above), _by_class(names, "below", below)
        known = labels if names.are_classes else self._ensemble.model.target_names
        lower, upper = bounds.read_bounds(above, below, (1, len(labels)), known)
        draws = self._of_each_draw(lambda results: results.probability(lower, upper)[0])
        words = [
            f"{label} {sign} {end:g}"
            for label, *ends in zip(labels, lower[0], upper[0], strict=True)
            for sign, end in zip((">", "<="), ends, strict=True)
            if np.isfinite(end)
        ]
        return Quantity(self._title, [f"P({', '.join(words)})"], draws.clip(0, 1))

    def quantile(self, q: ArrayLike) -> Quantity:
        """The value that a share `q` of the results do not exceed.

        Parameters
        ----------
        q : float or list of float

        Returns
        -------
        Quantity
            With an axis for any list `q`, then one of outputs if `y` had columns, or of classes.

        Examples
        --------
        >>> X = np.random.default_rng(0).random((30, 2))
        >>> quick = dict(hidden=2, noise="gaussian", n_chains=1, n_warmup=60, n_draws=20)
        >>> model = bnnmc.BNNRegressor(**quick, random_state=0).fit(X, X[:, 1])
        >>> bnnmc.propagate(model, {1: (0.0, 1.0)}, n_points=256).quantile([0.2, 0.7]).mean.round(1)
        array([0.2, 0.7])
        """
        given = as_numbers("q", q)
        levels = given.ravel()
        if given.ndim > 1 or not len(levels) or not ((levels > 0) & (levels < 1)).all():
            raise ValueError(f"q must be one or more numbers between 0 and 1, not {q!r}")
        draws = self._of_each_draw(lambda results: results.quantiles(levels)[0])
        kinds = [f"{100 * level:g}% quantile" for level in levels]
        return self._labelled(kinds, draws if given.ndim else draws[:, 0])

    @cached_property
    def _shown(self) -> list[Quantity]:
        if self._names.are_classes:
            return [self.probability()]
        return [self.average, self.sd, self.quantile(SHOWN_LEVELS)]

    def to_frame(self, level: float = 0.9) -> pd.DataFrame:
        """The average, the sd and five quantiles; or each class's probability. All have intervals.

        Parameters
        ----------
        level : float

        Returns
        -------
        pandas.DataFrame

        Examples
        --------
        >>> model = bnnmc.BNNRegressor(hidden=2, n_draws=20).fit([[0], [1], [2]], [0.1, 1.2, 1.9])
        >>> bnnmc.propagate(model, {0: 1}, n_points=2).to_frame().shape
        (7, 3)
        """
        return pd.concat([each.to_frame(level) for each in self._shown])

    def summary(self, level: float = 0.9) -> Table:
        """`to_frame` as text, with notes on how the inputs varied.

        Parameters
        ----------
        level : float

        Returns
        -------
        Table

        Examples
        --------
        >>> model = bnnmc.BNNRegressor(hidden=2, n_draws=20).fit([[0], [1], [2]], [0.1, 1.2, 1.9])
        >>> bnnmc.propagate(model, {}, n_points=2).summary().splitlines()[-1]
        "As in the training rows: 'x'."
        """
        return interval_table(self._title, self.to_frame(level), level, *self._notes)


def propagate(
    model: NetworkEstimator,
    inputs: Bounds,
    *,
    noise: bool = True,
    background: TableLike | None = None,
    identities: bool = True,
    n_points: int | None = None,
    random_state: Seed = 0,
) -> Propagation:
    """The distribution of the results as the inputs vary, for each of up to 200 posterior draws.

    Parameters
    ----------
    model : BNNRegressor or BNNClassifier
        A fitted network.
    inputs : dict
        By column: a `scipy.stats` distribution, one value, a dict of values' chances, a list of
        equally likely values, or `(low, high)`. They vary independently.
    noise : bool
        Whether a result includes the noise of a new observation, as a part that is made does.
        Pass False if the noise is only an error of measurement.
    background : table, optional
        The rows from which the columns that are not named are drawn, together. By default the
        training rows, which a slim model lacks.
    identities : bool
        Whether to keep a sum or other linear identity of the training rows. The columns that are
        not named make room; if all parts of a mixture are named, they are rescaled to its total.
    n_points : int, optional
        The points that each draw sees, rounded up to a power of 2. By default 16,384, or fewer for
        a wide table, Student noise or counts. Half lean towards the tails, for small chances.
    random_state : int, Generator or None
        For the points.

    Returns
    -------
    Propagation

    See Also
    --------
    sensitivity : Which tolerance matters most.
    plot.propagation : Draws the tails.

    Notes
    -----
    A late `entry` is ignored, and `trials` must be one number. There is a warning if 0.1% of a
    distribution lies over a quarter of the training range beyond it.

    The noise is summed exactly, and the inputs are importance-sampled. Ten groups of draws have
    their own points, so that error is part of the interval. It is a few per cent at a chance of
    0.001, and more for an event in no single output's tail. A chance under about 1e-7 may come out
    as 0.

    Examples
    --------
    >>> from scipy import stats
    >>> X = np.random.default_rng(0).random((30, 2))
    >>> quick = dict(hidden=2, noise="gaussian", n_chains=1, n_warmup=60, n_draws=20)
    >>> model = bnnmc.BNNRegressor(**quick, random_state=0).fit(X, X.sum(axis=1))
    >>> found = bnnmc.propagate(model, {0: stats.norm(0.5, 0.1), 1: 0.3}, n_points=256)
    >>> lower, upper = found.probability(above=1.1).interval(0.9)
    >>> 0 < lower < upper < 0.01
    True
    """
    fitted, names = network_fit(model).model, Names.of(model)
    noise = check_flag("noise", noise) and not names.are_classes
    tolerances = Tolerances.read(model, inputs, background, identities)
    size, ensemble = _sample_size(fitted, n_points, noise), thinned(model, DRAWS)
    check_room(
        size * ((GROUPS + 4) * len(names.inputs) + 8 * fitted.family.n_outputs),
        f"{size:,} points of {len(names.inputs):,} columns",
        "lower n_points",
    )
    seeds = seed_sequence(random_state).spawn(1 + min(GROUPS, len(ensemble.states)))
    samples = tolerances.samples(model, size, seeds)
    for term in fitted.terms_of(Trials) if noise else ():
        if any(np.ptp(cells[:, term.column]) for cells, _ in samples):
            raise ValueError(
                f"inputs must give one number of trials in {names.inputs[term.column]!r}, or else "
                "pass noise=False"
            )
    notes = tolerances.notes("training" if background is None else "background")
    kept = tolerances.balance.identities.words(names.inputs)
    return Propagation(names, ensemble, samples, noise, kept, notes)


def _sample_size(model: Model, n_points: int | None, noise: bool) -> int:
    if n_points is not None:
        return rounded_points(n_points)
    distribution, most = cast(Regression, model.family).distribution if noise else None, POINTS
    if isinstance(distribution, NegativeBinomial):
        most = COUNT_POINTS
    elif isinstance(distribution, LocationScale) and distribution.standard.df:
        most = STUDENT_POINTS
    affordable = max(MOST_CELLS // (GROUPS * len(model.columns)), FEWEST_POINTS)
    return min(most, 1 << affordable.bit_length() - 1)


def _results(
    model: Model, states: Floats, cells: Floats, weights: Floats, noise: bool
) -> Iterator[Results]:
    """Each draw's results, as a prediction for one row: a mixture over the weighted points.

    So the noise is summed exactly, and is not sampled. The tails that allow for missed functions
    are the model's uncertainty, and are left out.
    """
    family = cast(Regression, model.family)
    family = replace(family, tails=None) if noise else family
    step = max(1, MOST_OUTPUTS // (len(cells) * family.n_outputs))
    for start in range(0, len(states), step):
        some = Ensemble.of_draws(model, states[start : start + step])
        outputs = by_chunks(some, cells, partial(some.outputs, noise=noise, apart=noise))
        for own, parameters in zip(outputs, some.parameters, strict=True):
            shared = np.broadcast_to(parameters, (len(cells), *parameters.shape))
            draws = Draws(family, own.T[..., None], shared, weights)
            yield Prediction(draws) if noise else FunctionValues(draws)


def _by_class(names: Names, side: str, given: bounds.Bounds | None) -> bounds.Bounds | None:
    if isinstance(given, Mapping):
        return {names.output(label, f"a key of {side}"): end for label, end in given.items()}
    return {names.output(None): cast(float, given)} if np.isscalar(given) else given
