"""Each draw's mean prediction over all the rows of a table, with some columns set to other values.

Where every draw at every row would take too long, a few draws make a control variate. They see all
the rows, and each draw's small difference from them is averaged over a sample. Groups of draws have
their own samples, so the error that is left averages out of the mean and widens any interval, also
that of a difference between settings.
"""

from collections.abc import Callable, Iterator, Sized
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import gen_batches

from bnnmc.data.checks import Floats
from bnnmc.data.frames import TableLike
from bnnmc.decisions.measures import Measure
from bnnmc.decisions.subject import asked_rows, network_fit
from bnnmc.estimators.base import NetworkEstimator
from bnnmc.inference.threads import map_threads
from bnnmc.model.model import ACTIVATION_COST, SlimModelError
from bnnmc.results.ensemble import CHUNK_VALUES, WANTED_ROWS, Ensemble

WORK = 5 * 10**10  # multiplications: about two seconds on one core
FEWEST_ROWS = 1000  # in a sample, whatever the work
CONTROL_DRAWS, GROUPS = 4, 10
TAIL_COST = 2000  # of a tail probability, in multiplications


class _Sample(NamedTuple):
    draws: Ensemble
    rows: NDArray[np.intp]
    weights: Floats


def averages(
    ensemble: Ensemble,
    cells: Floats,
    weights: Floats,
    varied: list[int],
    settings: Floats,
    measure: Measure,
    with_room: Callable[[Floats], tuple[Floats, NDArray[np.bool_]]] | None = None,
) -> Floats:
    """(draw, setting, output) in the user's units. Each setting fills the varied columns.

    `with_room` then moves other columns, and says which rows are possible. Unless all are, the
    setting gets NaN.
    """
    cells, weights = _merged(cells, weights, varied)
    model, n_draws = ensemble.model, len(ensemble.states)
    cost = model.layout.n_products + ACTIVATION_COST * sum(model.layout.hidden)
    cost += TAIL_COST * measure.n_times
    size = max(FEWEST_ROWS, WORK // (cost * n_draws * len(settings)))
    is_sampled = n_draws * size + CONTROL_DRAWS * len(cells) < n_draws * len(cells)
    samples = _samples(ensemble, weights, size) if is_sampled else []
    picks = np.linspace(0, n_draws - 1, CONTROL_DRAWS).astype(np.intp)
    control = Ensemble.of_draws(model, ensemble.states[picks])

    def at(setting: Floats) -> Floats:
        rows = cells.copy()
        rows[:, varied] = setting
        if with_room:
            rows, is_possible = with_room(rows)
            if not is_possible.all():
                return np.full((n_draws, 1), np.nan)
        if not samples:
            return _average(ensemble, rows, weights, measure)
        usual = np.hstack(
            [measure.values(control, rows[s]).mean(axis=0) for s in chunks(control, rows, measure)]
        )
        differences = [
            _average(draws, rows[some], own, measure) - usual[:, some] @ own
            for draws, some, own in samples
        ]
        return usual @ weights + np.vstack(differences)

    found = np.broadcast_arrays(*map_threads(at, settings, ensemble.n_threads))
    return measure.restored(model, np.stack(found, axis=1))


def background_rows(
    model: NetworkEstimator, background: TableLike | None, need: str
) -> tuple[Floats, Floats]:
    """The distinct cells and normalised weights of a table, or of the training rows."""
    if background is None and network_fit(model).model.training is None:
        raise SlimModelError(
            f"this model was saved with slim=True, so it has no training rows: pass background= "
            f"for {need}"
        )
    try:
        cells, weights, _ = asked_rows(model, background)
    except ValueError as error:
        raise type(error)(f"in background, {error}") from None
    return _merged(cells, weights, [])


def _merged(cells: Floats, weights: Floats, varied: list[int]) -> tuple[Floats, Floats]:
    """Merge rows that differ only in the varied columns. Returns them with normalised weights."""
    keys = np.nan_to_num(cells, nan=np.inf)
    keys[:, varied] = 0
    _, first, same = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    return cells[first], np.bincount(same.ravel(), weights) / weights.sum()


def _samples(ensemble: Ensemble, weights: Floats, size: int) -> list[_Sample]:
    """A sample of rows for each group of draws, stratified so that heavy rows are in all."""
    rng, samples = np.random.default_rng(0), []
    for states in np.array_split(ensemble.states, min(GROUPS, len(ensemble.states))):
        rows, counts = np.unique(stratified(weights, size, rng), return_counts=True)
        samples.append(_Sample(Ensemble.of_draws(ensemble.model, states), rows, counts / size))
    return samples


def stratified(weights: Floats, size: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """A row from each of `size` equal shares of the normalised weights."""
    return np.searchsorted(np.cumsum(weights)[:-1], (np.arange(size) + rng.random(size)) / size)


def _average(ensemble: Ensemble, cells: Floats, weights: Floats, measure: Measure) -> Floats:
    """The weighted mean prediction over the rows: (draw, output), standardised."""
    chunk_sums = (
        np.einsum("dor,r->do", measure.values(ensemble, cells[some]), weights[some])
        for some in chunks(ensemble, cells, measure)
    )
    return reduce(np.add, chunk_sums)


def chunks(ensemble: Ensemble, cells: Sized, measure: Measure) -> Iterator[slice]:
    """Slices of the rows, small enough that neither inputs nor outputs take much memory."""
    layout = ensemble.model.layout
    per_row = max(len(ensemble.states) * (layout.n_outputs + measure.n_times), layout.widths[0])
    return gen_batches(len(cells), max(WANTED_ROWS, CHUNK_VALUES // per_row))


def by_chunks(ensemble: Ensemble, cells: Floats, work: Callable[[Floats], Floats]) -> Floats:
    """`work` on `chunks` of the cells, in this thread. Each result has the rows last."""
    return np.concatenate([work(cells[s]) for s in chunks(ensemble, cells, Measure())], axis=-1)
