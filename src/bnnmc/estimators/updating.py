"""`update`: the model that a fresh fit to all rows would have, entered from the present chains."""

import copy
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from bnnmc.data.checks import (
    Floats,
    check_aligned,
    check_names,
    check_sample_weight,
    count_rows,
    warn_of_data,
)
from bnnmc.data.columns.growing import grown_columns, id_columns, reconsidered
from bnnmc.data.columns.opening import open_table
from bnnmc.data.frames import TableLike, target_names
from bnnmc.data.notices import warn_user
from bnnmc.data.overlap.joining import Joined, join
from bnnmc.data.overlap.matching import Overlap, find_overlap, last_rows_again
from bnnmc.data.settings import check_flag, resolve_setting, seed_sequence
from bnnmc.data.targets import read_targets
from bnnmc.estimators.checkpoints import take_up_stopped_update
from bnnmc.estimators.fit import Fit
from bnnmc.estimators.stopped_runs import note_origin
from bnnmc.inference.carrying import carried_states, obstacle_to_carrying
from bnnmc.inference.model import Model
from bnnmc.inference.samplers.choices import SAMPLERS
from bnnmc.results.diagnostics import SamplingWarning
from bnnmc.results.ensemble import Ensemble

if TYPE_CHECKING:
    from bnnmc.estimators.base import NetworkEstimator

# The shares of a fresh fit's warm-up and draws that an update makes, and the fewest of each.
WARMUP_SHARE, DRAWS_SHARE, FEWEST_WARMUP, FEWEST_DRAWS = 0.15, 0.2, 6, 16
# If the new rows lower the mean log density of all rows by this many nats, the chains have far to
# go, and make this share of a warm-up.
SURPRISE, SURPRISED_SHARE = 1.0, 0.8
# Beyond this many times the rows, the old chains know too little to shorten the run.
LARGEST_GROWTH = 2
# A chain goes on from the best of this many of its draws. One that is far off at the new rows
# would take them for noise, and may then lose what it had learnt.
CANDIDATES = 24


def begin_update(
    estimator: "NetworkEstimator",
    X: TableLike,
    y: TableLike,
    sample_weight: ArrayLike | None = None,
    y_err: ArrayLike | None = None,
    censored: ArrayLike | None = None,
    *,
    all_new: bool = False,
) -> Joined:
    """Gives the estimator a run that is yet to be made, unless the table has nothing new.

    If it raises, the estimator is as it was.
    """
    take_up_stopped_update(latest := copy.copy(estimator))
    before, draft = latest._fitted, copy.copy(latest)
    old, given = before.model, before.model.given
    check_aligned(X, y=y, sample_weight=sample_weight, y_err=y_err, censored=censored)
    if sample_weight is None and old.weight_scale != 1 and given.is_weighted:
        raise ValueError("the model was fitted with relative weights, so new rows need them too")
    check_names(draft, frame := open_table(X), reset=False)
    columns, old_cells, cells = grown_columns(old.columns, given.X, frame, draft.missing_values)
    fields = y, check_sample_weight(sample_weight, len(cells)), y_err, censored
    earlier, table, observations = draft._observe_more(replace(given, X=old_cells), cells, *fields)
    if check_flag("all_new", all_new):
        # The update that was stopped may be given again.
        is_stopped = before.run.n_complete < before.run.n_draws
        overlap = last_rows_again(earlier, table) if is_stopped else Overlap.none(len(table))
    else:
        overlap = find_overlap(earlier, table, id_columns(columns, frame))
    joined = join(earlier, table, overlap, has_weights=sample_weight is not None)
    columns, cells = reconsidered(columns, joined, frame, draft.categorical, old.encoding.auto)
    rows = replace(joined.rows, X=cells)

    def chosen(draft: "NetworkEstimator", model: Model) -> Model:
        kept = draft._chosen_as(old, model)
        if not kept or _obstacle(before, kept, draft):
            return draft._chosen(model)
        kept.starts_smooth = "smooth" in before.tuning
        return kept

    _warn_of_overlap(joined)
    # Cells change as a column comes into use.
    is_recoded = not np.array_equal(cells, given.X[given.is_informative], equal_nan=True)
    if joined.n_new or joined.n_revised or is_recoded:
        draft._begin(
            lambda draft: draft._model_on(columns, rows, observations, old.target_names, old.flat),
            chosen,
            lambda fresh: _continued(before, fresh, draft),
        )
        note_origin(draft, None if overlap.has_corrections else latest)
        latest = draft
    estimator.__dict__ = latest.__dict__
    return joined


def like_targets(model: Model, y: TableLike, n_rows: int) -> Floats:
    """(row, target), if they have the number and names of the model's."""
    values = read_targets(y, n_rows).reshape(n_rows, -1)
    names, known, n_targets = target_names(y), model.target_names, model.family.n_targets
    if values.shape[1] != n_targets:
        raise ValueError(f"y has {values.shape[1]} columns, but the model has {n_targets}")
    if names and known and names != known:
        raise ValueError(f"y has the columns {names}, but the model has {known}, in that order")
    return values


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


def _continued(before: Fit, fresh: Fit, estimator: "NetworkEstimator") -> Fit:
    """`fresh` has not begun. Its chains become the old ones, near the end of their warm-up."""
    run, chains = fresh.run, before.run.chains
    reason = _obstacle(before, fresh.model, estimator)
    if not reason and chains[0].log_steps.shape != run.chains[0].log_steps.shape:
        reason = "the sampler now needs other moves"
    if reason:
        warn_user(f"The update is a fresh fit, and takes as long: {reason}.", SamplingWarning)
        return fresh
    rng = np.random.default_rng(seed_sequence(estimator.random_state))
    states, surprise = _starts(before, fresh.model, rng)
    share = WARMUP_SHARE if surprise < SURPRISE else SURPRISED_SHARE
    done = run.n_warmup - _shortened(run.n_warmup, share, FEWEST_WARMUP)
    carried = [
        new._replace(state=state, stream=old.stream, log_steps=old.log_steps, done=done)
        for new, old, state in zip(run.chains, chains, states, strict=True)
    ]
    empty = replace(run, chains=carried, draws=run.draws[:, :0], stats=run.stats[:, :0])
    tuning = dict(fresh.tuning)
    if "check_every" in tuning:
        tuning |= {"check_every": FEWEST_DRAWS, "budget": DRAWS_SHARE * tuning["budget"]}
    n_draws = _shortened(run.n_draws, DRAWS_SHARE, FEWEST_DRAWS)
    return replace(fresh, tuning=tuning, run=empty.resized(n_draws))


def _starts(before: Fit, model: Model, rng: np.random.Generator) -> tuple[Floats, float]:
    """(chain, state): of each chain's later draws, the one that best fits all the rows.

    Also by how much the new rows lower those states' mean log density.
    """
    draws, rows = before.states(), model.given.take(model.given.is_informative)
    picks = np.linspace(draws.shape[1] // 2, draws.shape[1] - 1, CANDIDATES).astype(np.intp)
    states = carried_states(before.model, model, np.vstack(list(draws[:, picks])), rng)
    ensemble = Ensemble.of_draws(model, states, n_jobs=1)
    densities = ensemble.by_chunks(
        len(rows), lambda some: ensemble.log_densities(rows.take(some)).T
    )
    fits = np.einsum("r,rd->d", rows.weights, densities)
    best = fits.reshape(-1, CANDIDATES).argmax(axis=1) + CANDIDATES * np.arange(len(draws))
    earlier = slice(int(before.model.given.is_informative.sum()))
    usual = np.average(densities[earlier, best], 0, rows.weights[earlier])
    return states[best], float(np.mean(usual - fits[best] / rows.weights.sum()))


def _shortened(length: int, share: float, fewest: int) -> int:
    return max(round(share * length), min(length, fewest))


def _obstacle(before: Fit, new: Model, estimator: "NetworkEstimator") -> str | None:
    old, sampler = before.model, resolve_setting("sampler", estimator.sampler, SAMPLERS)
    if before.run.n_complete == 0:
        return "the last fit was stopped before its first draw"
    earlier, total = (m.given.weights[m.given.is_informative].sum() for m in (old, new))
    if total > LARGEST_GROWTH * earlier:
        return "the new rows outnumber the earlier ones"
    if (before.sampler, len(before.run.chains)) != (sampler, estimator.n_chains):
        return "the settings have changed"
    return obstacle_to_carrying(old, new)
