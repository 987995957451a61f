"""The next experiments to run."""

from collections.abc import Hashable
from itertools import islice
from typing import cast

import numpy as np
import pandas as pd

from bnnmc.data.checks import Floats, warn_of_data
from bnnmc.data.frames import TableLike, as_pandas
from bnnmc.data.settings import Seed, check_count, seed_sequence
from bnnmc.decisions.spans import Bounds
from bnnmc.decisions.subject import Names, network_fit, thinned
from bnnmc.estimators.base import NetworkEstimator
from bnnmc.estimators.regressor import BNNRegressor
from bnnmc.experiments.acquisition import (
    CHUNK,
    Acquisition,
    Improvement,
    Learning,
    NormalImprovement,
)
from bnnmc.experiments.designs import MOST_RUNS
from bnnmc.experiments.feasibility import Feasibility, failed_cells
from bnnmc.experiments.goals import Goal, Goals, StatedLimits
from bnnmc.experiments.lab_book import LabBook
from bnnmc.experiments.options import STARTS, Options, Rules, run_cells
from bnnmc.experiments.search import Known

DRAWS = 1000  # a gain that one draw in a thousand sees still counts
FRONT_DRAWS = 256  # with several goals, each of which has many rays
REFERENCE = 256  # the size of the subsample that represents all the candidates
UNLIKELY = 0.05  # warn if no suggestion has this chance of meeting the limits
LEAST_SUCCESS = 0.7  # of the chance that a usual successful run had


def suggest(
    model: NetworkEstimator | TableLike,
    candidates: TableLike | None = None,
    *,
    bounds: Bounds = None,
    n: int = 1,
    goal: Goal = "max",
    output: Hashable = None,
    limits: StatedLimits = None,
    constraints: Rules = None,
    pending: TableLike | None = None,
    failed: TableLike | None = None,
    identities: bool = True,
    estimator: BNNRegressor | None = None,
    random_state: Seed = None,
) -> pd.DataFrame:
    """A batch of experiments, chosen together, from a table or within bounds.

    Parameters
    ----------
    model : BNNRegressor, BNNClassifier or table
        A fitted network, where a classifier's outputs are its classes' probabilities. Or a lab
        book: the runs so far, whose results are numbers, FAILED, or missing while pending.
    candidates : table, optional
        The rows to choose from. It may have more columns than the model's.
    bounds : dict, optional
        By column: `(low, high)`, a `Range` or `range`, a list or set of values, or one value.
        Without candidates, other columns cover their training range or levels. Integer ends give
        whole numbers if the training values were whole. Of a lab book, these are the inputs.
    n : int
        The size of the batch, up to 1,000.
    goal : {"max", "min", "learn"}, float or dict
        "learn" reduces the uncertainty of the whole function. A number is a value to hit. A dict
        has such a goal for each of several outputs or numeric inputs, whose trade-off is sought.
    output : int or str, optional
        What a single goal is for. By default the first target without limits, or the second of two
        classes; for "learn", all.
    limits : dict, optional
        By output, `(low, high)` for its mean, with None for an open end.
    constraints : str, tuple or a list of them, optional
        Linear in numeric inputs: `"a + b + c = 1"`, or `({"a": 1, "b": 2}, "<=", 5)`.
    pending : table, optional
        Experiments under way, which the batch should not repeat.
    failed : table, optional
        Experiments that gave no result, beside any that the model was given as FAILED.
    identities : bool
        Keep any sum, or other linear identity, that the inputs of every training row obey.
    estimator : BNNRegressor, optional
        For a lab book, the settings to fit it with, such as `noise="none"`.
    random_state : int, Generator or None

    Returns
    -------
    pandas.DataFrame
        `n` rows, the most promising first: of `candidates`, with their index, or else new ones.
        Fewer, with a warning, if all others have failed or are known exactly.

    See Also
    --------
    design : The first runs.
    best : The recipe to make.

    Notes
    -----
    A batch is built a point at a time, on up to 1,000 draws, and `pending` rows count as its start.
    For one goal, the next point has the greatest expected improvement on each draw's own best among
    the rows run or chosen so far, so a lucky measurement is no gain. Rows outside the bounds set no
    record. For up to 8 goals, it adds the most expected hypervolume to each draw's own Pareto
    front; a limit on a goal is the reference point, which otherwise lies a little beyond the
    predicted front. "learn" removes the most posterior variance, and counts only if there is no
    other goal.

    A gain counts only in the draws whose means keep to the `limits`, so a run may be a gamble.
    There is a warning if none has a 5% chance. Gains are multiplied by the chance that a run does
    not fail, and a point with under 70% of the chance that a usual success had comes last.

    Within bounds the search is random and local, from 2,048 even points and the training rows, so
    it may miss a narrow peak among many inputs. Points differ by at least 3% of some input's range
    while there is room, and are rounded to about four digits of it. A category that no run has
    tried is searched too, with a warning. Any identities that were kept are in
    `attrs["identities"]`.

    References
    ----------
    - Daulton, Balandat and Bakshy (2021). Parallel Bayesian optimization of multiple noisy
      objectives with expected hypervolume improvement. NeurIPS.

    Examples
    --------
    >>> X = np.linspace(0, 1, 12)[:, None]
    >>> quick = dict(hidden=2, noise="gaussian", n_chains=1, n_warmup=60, n_draws=20)
    >>> model = bnnmc.BNNRegressor(**quick, random_state=0).fit(X, X[:, 0])
    >>> bnnmc.suggest(model, [[0.1], [1.2], [0.5]]).index.tolist()
    [1]
    >>> bnnmc.suggest(model, bounds={0: (0, 1.5)}, n=3, goal="learn").shape
    (3, 1)
    """
    n, rng = check_count("n", n, 1, MOST_RUNS), np.random.default_rng(seed_sequence(random_state))
    if (table := as_pandas(model)) is not None:
        book = LabBook.of(table, bounds, goal, output, limits).with_runs(pending, failed)
        if book.lacking and candidates is None:
            warn_of_data(f"These runs only fill the space further, since {book.lacking}")
            return book.further_design(n, constraints, rng)
        model, pending, failed = book.fitted(estimator, rng), book.pending, None
        bounds = book.space.bounds if candidates is None else None
    elif estimator is not None:
        raise ValueError("estimator is for a lab book, and not for a model that is fitted already")
    fitted, model = network_fit(model).model, cast(NetworkEstimator, model)
    goals = Goals.read(goal, output, limits, Names.of(model), fitted.columns)
    options = Options.of(model, candidates, bounds, constraints, identities, n, rng)
    run, waiting, lost = fitted.distinct.X, run_cells(model, pending), failed_cells(model, failed)
    is_exact = getattr(model, "noise", None) == "none"
    known = Known(
        run if goals.objectives else run[:0],  # to learn, it may be best to repeat a row
        np.vstack([waiting, lost]),
        np.vstack([run, waiting, lost]) if is_exact else lost,
        is_exact,
    )
    feasibility = Feasibility(model, lost, rng)
    acquisition = _acquisition(model, goals, options, feasibility, waiting, rng)

    def score(cells: Floats) -> Floats:
        return acquisition.scores(cells) + feasibility.penalties(cells, LEAST_SUCCESS)

    chosen = []
    for point in islice(options.picks(score, known), n):
        chosen.append(point)
        acquisition.add(point[None])
    why = "has failed" + " or is known exactly" * is_exact
    if not chosen:
        raise ValueError(f"there is nothing left to try: every setting that is allowed {why}")
    if len(chosen) < n:
        warn_of_data(f"Only {len(chosen)} of {n:,} runs are suggested: every other setting {why}")
    chance = goals.chances(acquisition.ensemble.function_draws(np.array(chosen))).max()
    if chance < UNLIKELY:
        warn_of_data(f"No suggestion is likely to meet the limits: the best chance is {chance:.1%}")
    result = options.frame(np.array(chosen))
    result.attrs["identities"] = options.kept
    return result


def _acquisition(
    model: NetworkEstimator,
    goals: Goals,
    options: Options,
    feasibility: Feasibility,
    pending: Floats,
    rng: np.random.Generator,
) -> Acquisition:
    """With the rows so far added to it."""
    has_front = len(goals.objectives) > 1
    ensemble = thinned(model, FRONT_DRAWS if has_front else DRAWS)
    reference = rng.permutation(options.starts)[: 2 * STARTS if has_front else REFERENCE]
    reference = feasibility.likely(reference, LEAST_SUCCESS)
    rivals, rows = options.rivals(ensemble.model.distinct.X), pending
    if not goals.objectives:
        found: Acquisition = Learning(ensemble, goals, reference)
    elif len(rivals) and NormalImprovement.suits(ensemble, goals):
        found = NormalImprovement(ensemble, goals, rivals)
    else:
        found, rows = Improvement(ensemble, goals, reference, rng), np.vstack([rivals, pending])
    for start in range(0, len(rows), CHUNK):
        found.add(rows[start : start + CHUNK])
    return found
