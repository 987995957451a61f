"""`update`: the model that a fresh fit to all rows would have, entered from the present chains."""

import copy
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from bnnmc.data.checks import Floats, check_names, count_rows, warn_of_data
from bnnmc.data.columns.growing import grown_columns, id_columns, reconsidered
from bnnmc.data.fields import GivenFields, check_repeated
from bnnmc.data.frames import TableLike
from bnnmc.data.notices import warn_user
from bnnmc.data.overlap.joining import Joined, join
from bnnmc.data.overlap.matching import Overlap, find_overlap, last_rows_again
from bnnmc.data.settings import check_flag, seed_sequence
from bnnmc.estimators.arguments import given_rows, refuse_shares_of_trials
from bnnmc.estimators.cautions import warn_of_slips
from bnnmc.estimators.checkpoints import take_up_stopped_update
from bnnmc.estimators.fit import Fit
from bnnmc.estimators.roles import stated_amounts
from bnnmc.estimators.stopped_runs import note_origin
from bnnmc.inference.mcmc.run import Run
from bnnmc.model.model import Model
from bnnmc.planning.planner import Planner
from bnnmc.planning.request import Problem
from bnnmc.planning.updates import plan_update, warm_plan
from bnnmc.planning.warm_start import mapped_states
from bnnmc.results.diagnostics import SamplingWarning
from bnnmc.results.ensemble import Ensemble

if TYPE_CHECKING:
    from bnnmc.estimators.base import NetworkEstimator


def begin_update(
    estimator: "NetworkEstimator",
    X: TableLike,
    y: TableLike,
    sample_weight: ArrayLike | None,
    fields: GivenFields,
    all_new: bool,
) -> Joined:
    """Gives the estimator a run that is yet to be made, unless the table has nothing new.

    If it raises, the estimator is as it was.
    """
    take_up_stopped_update(latest := copy.copy(estimator))
    before, draft = latest._fitted, copy.copy(latest)
    old, given = before.model, before.model.given
    table = given_rows(draft, X, y, sample_weight, fields)
    if sample_weight is None and old.weighting.scale != 1 and given.is_weighted:
        raise ValueError("the model was fitted with relative weights, so new rows need them too")
    refuse_shares_of_trials(draft, table)
    check_repeated(given.fields, table.fields, "new rows need")
    check_names(draft, frame := table.X, reset=False)
    columns, old_cells, cells = grown_columns(old.columns, given.X, frame, draft.missing_values)
    earlier, table = draft._with_further_targets(
        replace(given, X=old_cells), replace(table, X=cells)
    )
    old.check_rows(columns, table)
    if check_flag("all_new", all_new):
        # The update that was stopped may be given again.
        is_stopped = before.run.n_complete < before.run.n_draws
        overlap = last_rows_again(earlier, table) if is_stopped else Overlap.none(len(table))
    else:
        overlap = find_overlap(earlier, table, id_columns(columns, frame))
    joined = join(earlier, table, overlap, has_weights=sample_weight is not None)
    codes = columns.codes(draft.categorical, draft.group)
    amounts = {
        j for name, own in stated_amounts(draft).items() for j in columns.positions(own, name)
    }
    columns, cells = reconsidered(columns, joined, frame, codes, amounts)
    _warn_of_overlap(joined)
    # Cells change as a column comes into use.
    is_recoded = not np.array_equal(cells, given.X[given.is_informative], equal_nan=True)
    if joined.n_new or joined.n_revised or is_recoded:
        draft._check_running_settings()
        rows = replace(joined.rows, X=cells).pruned()
        problem = Problem(columns, rows, old.target_names, old.flat, *draft._classes)
        planner = Planner(problem, draft._settings(problem), draft._defaults)
        warn_of_slips(planner.draft)
        draft._fit = _continued(before, planner, draft)
        note_origin(draft, None if overlap.has_corrections else latest)
        latest = draft
    estimator.__dict__ = latest.__dict__
    return joined


def _warn_of_overlap(joined: Joined) -> None:
    if joined.n_unchanged:
        warn_of_data(
            f"The model already has {count_rows(joined.n_unchanged)} of the table, and counts each "
            "once. If equal rows are new results, give only those, with all_new=True"
        )
    if joined.n_revised:
        warn_of_data(
            f"The table completes or corrects {count_rows(joined.n_revised)} of the model, which "
            "now has only the new values"
        )


def _continued(before: Fit, planner: Planner, estimator: "NetworkEstimator") -> Fit:
    """A fit whose chains are the old ones, near the end of their warm-up, or else a fresh one."""
    plan, obstacle = plan_update(planner, before.plan, before.run.n_complete > 0)
    fresh, chains, defaults = estimator._begun(plan), before.run.chains, planner.defaults.update
    if not obstacle and chains[0].log_steps.shape != fresh.run.chains[0].log_steps.shape:
        obstacle = "the sampler now needs other moves"
    if obstacle:
        warn_user(f"The update is a fresh fit, and takes as long: {obstacle}.", SamplingWarning)
        return fresh
    rng, run = np.random.default_rng(seed_sequence(estimator.random_state)), fresh.run
    states, surprise = _warm_states(before, plan.model, defaults.candidates, rng)
    length = (plan := warm_plan(plan, surprise, defaults)).length
    warm = [
        new._replace(
            state=state, stream=old.stream, log_steps=old.log_steps, done=length.skipped_warmup
        )
        for new, old, state in zip(run.chains, chains, states, strict=True)
    ]
    trace = run.trace if length.settling else None
    empty = Run(length.n_warmup, run.thin, warm, run.draws[:, :0], run.stats[:, :0], trace)
    return Fit(plan, empty.resized(length.n_draws))


def _warm_states(
    before: Fit, model: Model, n_candidates: int, rng: np.random.Generator
) -> tuple[Floats, float]:
    """(chain, state): of each chain's later draws, the one that best fits all the rows.

    Also by how much the new rows lower those states' mean log density.
    """
    draws, rows = before.states(), model.given.take(model.given.is_informative)
    rows = model.weighting.without_slips(rows)
    picks = np.linspace(draws.shape[1] // 2, draws.shape[1] - 1, n_candidates).astype(np.intp)
    states = mapped_states(before.model, model, np.vstack(list(draws[:, picks])), rng)
    ensemble = Ensemble.of_draws(model, states, n_jobs=1)
    densities = ensemble.by_chunks(
        len(rows), lambda some: ensemble.log_densities(rows.take(some)).T
    )
    fits = np.einsum("r,rd->d", rows.weights, densities)
    best = fits.reshape(-1, n_candidates).argmax(axis=1) + n_candidates * np.arange(len(draws))
    earlier = slice(int(before.model.given.is_informative.sum()))
    usual = np.average(densities[earlier, best], 0, rows.weights[earlier])
    return states[best], float(np.mean(usual - fits[best] / rows.weights.sum()))
