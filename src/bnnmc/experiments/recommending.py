"""What to make now: the best recipe, or for several goals a front of them."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np
import pandas as pd

from bnnmc.data.checks import Floats, warn_of_data
from bnnmc.data.columns import Columns
from bnnmc.data.frames import TableLike, as_pandas
from bnnmc.data.settings import Seed, check_count, check_fraction, seed_sequence
from bnnmc.decisions.spans import Bounds
from bnnmc.decisions.subject import Names, central, network_fit, thinned
from bnnmc.estimators.base import NetworkEstimator
from bnnmc.estimators.regressor import BNNRegressor
from bnnmc.experiments.acquisition import NO_GAIN, TINY, Improvement
from bnnmc.experiments.designs import MOST_RUNS
from bnnmc.experiments.feasibility import Feasibility, failed_cells
from bnnmc.experiments.goals import Goal, Goals, Limits, StatedLimits
from bnnmc.experiments.hypervolume import FRONT_SIZE, undominated
from bnnmc.experiments.lab_book import LabBook
from bnnmc.experiments.options import Options, Rules
from bnnmc.experiments.search import Known
from bnnmc.families.regression import Regression
from bnnmc.results.ensemble import Ensemble
from bnnmc.results.network_predictive import NetworkPredictive

DRAWS = 1000
CAUTION = 1.0  # a recipe is valued this many posterior sds below its mean
# Of the chance that a usual successful run had: the least, and the least if the limits need it.
LEAST_SUCCESS, RISKY_SUCCESS = 0.9, 0.5


class Assurance(Improvement):
    """Improvement in what a recipe can be counted on to give, as if that were the only draw."""

    def __init__(
        self,
        ensemble: Ensemble,
        goals: Goals,
        chance: float,
        reference: Floats,
        rng: np.random.Generator,
    ) -> None:
        self.chance = chance
        super().__init__(ensemble, goals, reference, rng)

    def valued(self, cells: Floats) -> tuple[Floats, Floats]:
        outputs = self.ensemble.function_draws(cells)
        gains = self.goals.gains(outputs, cells)
        cautious = gains.mean(axis=0) - CAUTION * gains.std(axis=0)
        # A joint chance is slow to find. Bonferroni's bound is safe, and close where it is high.
        each = [self.chances(cells, outputs, {k: own}) for k, own in self.goals.limits.items()]
        chances = np.reshape(each, (len(each), len(cells)))
        gaps = np.log(np.maximum(chances.prod(axis=0), TINY) / self.chance)
        is_sure = (1 - chances).sum(axis=0) <= 1 - self.chance
        return cautious[None], np.where(is_sure, np.abs(gaps), -np.abs(gaps) - TINY)[None, None]

    def chances(self, cells: Floats, outputs: Floats, limits: Limits) -> Floats:
        """That a new result, with its noise, is within the limits."""
        if not isinstance(family := self.ensemble.model.family, Regression):
            return replace(self.goals, limits=limits).chances(outputs)
        above, below = ({k: own[i] for k, own in limits.items()} for i in (0, 1))
        # A result that equals its lower limit, as a count may, meets it.
        above = {
            k: min(low, float(family.outcomes[k]._limit(np.array(low), including=False)))
            for k, low in above.items()
        }
        return NetworkPredictive.at(self.ensemble, cells, True).probability(above, below)


def best(
    model: NetworkEstimator | TableLike,
    goal: Goal = "max",
    limits: StatedLimits = None,
    chance: float = 0.95,
    *,
    output: Hashable = None,
    candidates: TableLike | None = None,
    bounds: Bounds = None,
    constraints: Rules = None,
    failed: TableLike | None = None,
    identities: bool = True,
    n: int = FRONT_SIZE,
    level: float = 0.9,
    estimator: BNNRegressor | None = None,
    random_state: Seed = 0,
) -> pd.DataFrame:
    """The recipe to make now or, for several goals, recipes along their Pareto front.

    The best of many tends to be one on which the measurements or the model were lucky. So a recipe
    is valued by its posterior mean, less its posterior sd.

    Parameters
    ----------
    model, goal : as in `suggest`
        A goal may name a numeric input, such as a cost.
    limits : dict, optional
        By output, `(low, high)`, with None for an open end.
    chance : float
        The least probability that a new result, noise included, is within all the limits. If no
        recipe has it, there is a warning, and the likeliest is returned.
    output, candidates, bounds, constraints, failed, identities : as in `suggest`
    n : int
        The most recipes on a front.
    level : float
        The probability in each interval.
    estimator, random_state : as in `suggest`

    Returns
    -------
    pandas.DataFrame
        A row for each recipe: its inputs, and then for each output such as `gain`, `gain_mean`
        and the interval of that mean, `gain_lower` and `gain_upper`. With limits comes their
        `chance`; with failed runs, `chance_of_result`; and for a front, `chance_undominated`, that
        no other row is truly better in every goal.

    See Also
    --------
    suggest : The next runs.
    plot.front : Draws the recipes.

    Notes
    -----
    Several limits are judged by Bonferroni's bound, which is on the safe side. If runs have failed,
    a recipe needs a 90% chance of a result, or with a warning 50% if only that meets the limits.

    Examples
    --------
    >>> X = np.linspace(0, 1, 12)[:, None]
    >>> quick = dict(hidden=2, noise="gaussian", n_chains=1, n_warmup=60, n_draws=20)
    >>> model = bnnmc.BNNRegressor(**quick, random_state=0).fit(X, X[:, 0])
    >>> list(bnnmc.best(model, "max", candidates=[[0.1], [0.9], [0.5]]))
    [0, 'y_mean', 'y_lower', 'y_upper']
    """
    n, rng = check_count("n", n, 1, MOST_RUNS), np.random.default_rng(seed_sequence(random_state))
    chance, level = check_fraction("chance", chance), check_fraction("level", level)
    if (table := as_pandas(model)) is not None:
        book = LabBook.of(table, bounds, goal, output, limits).with_runs(None, failed)
        model, failed = book.fitted(estimator, rng), None
        bounds = book.space.bounds if candidates is None else None
    elif estimator is not None:
        raise ValueError("estimator is for a lab book, and not for a model that is fitted already")
    fitted, model = network_fit(model).model, cast(NetworkEstimator, model)
    goals = Goals.read(goal, output, limits, names := Names.of(model), fitted.columns)
    if not goals.objectives:
        raise ValueError("the best recipe needs a goal: 'max', 'min' or a value to hit")
    options = Options.of(model, candidates, bounds, constraints, identities, 1, rng)
    feasibility = Feasibility(model, lost := failed_cells(model, failed), rng)

    def search(least_success: float) -> tuple[pd.DataFrame, dict[str, Floats]]:
        reference = feasibility.likely(options.starts, least_success)
        assurance = Assurance(thinned(model, DRAWS), goals, chance, reference, rng)
        penalties = partial(feasibility.penalties, least=least_success)
        recipes, cells = _recipes(assurance, options, penalties, lost, n)
        risks = {"chance_of_result": feasibility.chances(cells)} if len(lost) else {}
        return recipes, _figures(assurance, names, cells, level) | risks

    recipes, figures = search(LEAST_SUCCESS)
    if goals.limits and (likeliest := figures["chance"].max()) < chance:
        if len(lost) and (risky := search(RISKY_SUCCESS))[1]["chance"].max() >= chance:
            recipes, figures = risky
            warn_of_data("The limits are met only where runs may fail: see chance_of_result")
        else:
            which = "recipe" + " that is likely to give a result" * bool(len(lost))
            warn_of_data(
                f"No {which} has a {chance:.0%} chance of meeting the limits: the likeliest has "
                f"{likeliest:.1%}"
            )
    result = pd.concat([recipes, pd.DataFrame(figures, recipes.index)], axis=1)
    result = result.reset_index(drop=True) if candidates is None else result
    result.attrs = {
        "identities": options.kept,
        "level": level,
        "goals": _goal_columns(goals, fitted.columns, names),
    }
    return result


def _recipes(
    assurance: Assurance,
    options: Options,
    penalties: Callable[[Floats], Floats],
    failed: Floats,
    n: int,
) -> tuple[pd.DataFrame, Floats]:
    """As a table and as cells, in order of the first goal."""

    def score(cells: Floats) -> Floats:
        # A slight risk of failure moves no recipe: only the penalty for a large one counts.
        return assurance.scores(cells) + penalties(cells).round(-3)

    chosen: list[Floats] = []
    for point in options.picks(score, Known(failed[:0], failed[:0], failed)):
        if chosen and score(point[None])[0] <= NO_GAIN:
            break
        chosen.append(point)
        assurance.add(point[None])
        if len(chosen) == n or len(assurance.goals.objectives) == 1:
            break
    if not chosen:
        raise ValueError("there is nothing to make: every setting that is allowed has failed")
    values = assurance.valued(cells := np.array(chosen))[0][0]
    order = [i for i in np.argsort(-values[:, 0], kind="stable") if undominated(values)[i]]
    return options.frame(cells).iloc[order], cells[order]


def _figures(assurance: Assurance, names: Names, cells: Floats, level: float) -> dict[str, Floats]:
    outputs, goals = assurance.ensemble.function_draws(cells), assurance.goals
    found: dict[str, Floats] = {}
    for k, name in enumerate(names.outputs):
        figures = outputs[..., k].mean(axis=0), *central(outputs[..., k], level)
        found |= {
            f"{name}_{e}": own for e, own in zip(("mean", "lower", "upper"), figures, strict=True)
        }
    if goals.limits:
        found["chance"] = assurance.chances(cells, outputs, goals.limits)
    if len(goals.objectives) > 1:
        found["chance_undominated"] = np.mean([*map(undominated, goals.gains(outputs, cells))], 0)
    return found


def _goal_columns(goals: Goals, columns: Columns, names: Names) -> list[str | int]:
    return [
        columns[each.position].name if each.is_input else str(names.outputs[each.position])
        for each in goals.objectives
    ]
