"""`update`: the model that a fresh fit to all rows would have, entered from the present chains."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bnnmc.data.checks import Floats, check_sample_weight, check_targets, warn_of_data
from bnnmc.data.columns.growing import grown_columns, recoded
from bnnmc.data.frames import TableLike, target_names
from bnnmc.data.notices import warn_user
from bnnmc.data.rows import Rows
from bnnmc.data.settings import resolve_setting, seed_sequence
from bnnmc.estimators.fit import Fit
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
# Rows seem to be given twice if this share of the smaller table is in the other, unless the
# earlier rows already repeat each other more than the second share.
REPEATED_SHARE, USUAL_REPEATS = 0.5, 0.05


def begin_update(
    estimator: "NetworkEstimator",
    X: TableLike,
    y: TableLike,
    sample_weight: ArrayLike | None = None,
    y_err: ArrayLike | None = None,
    censored: ArrayLike | None = None,
) -> None:
    """Gives the estimator a run that is yet to be made, or raises and leaves it whole."""
    before = estimator._fitted
    old = before.model

    def model_of_all(draft: "NetworkEstimator") -> Model:
        table = old.columns, len(old.given)
        columns, cells = grown_columns(*table, draft, X, draft.categorical, old.encoding.auto)
        weights = check_sample_weight(sample_weight, len(cells))
        earlier = replace(old.given, X=recoded(old.given.X, old.columns, columns))
        new = cells, y, weights, y_err, censored
        rows, observations = draft._observe_more(earlier, *new)
        model = draft._model_on(columns, rows, observations, old.target_names, old.flat)
        _warn_of_repeats(earlier, rows.take(slice(len(earlier), None)))
        return model

    def chosen(draft: "NetworkEstimator", model: Model) -> Model:
        kept = draft._chosen_as(old, model)
        if not kept or _obstacle(before, kept, draft):
            return draft._chosen(model)
        kept.starts_smooth = "smooth" in before.tuning
        return kept

    estimator._begin(model_of_all, chosen, lambda fresh: _continued(before, fresh, estimator))


def like_targets(model: Model, y: TableLike, n_rows: int) -> TableLike:
    """New real targets with the names and shape of the model's."""
    values = check_targets(y, n_rows, allow_nan=True).reshape(n_rows, -1)
    names, known, n_targets = target_names(y), model.target_names, model.family.n_targets
    if values.shape[1] != n_targets:
        raise ValueError(f"y has {values.shape[1]} columns, but the model has {n_targets}")
    if names and known and names != known:
        raise ValueError(f"y has the columns {names}, but the model has {known}, in that order")
    table = pd.DataFrame(values, columns=known)
    return table.iloc[:, 0] if model.flat else table


def joined_rows(earlier: Rows, new: Rows) -> Rows:
    """Errors or censoring that only one of them has are 0 in the other."""

    def joined(name: str) -> Floats | None:
        parts = [(getattr(rows, name), np.zeros(rows.y.shape)) for rows in (earlier, new)]
        if all(own is None for own, _ in parts):
            return None
        return np.vstack([zeros if own is None else own for own, zeros in parts])

    X, y = np.vstack([earlier.X, new.X]), np.vstack([earlier.y, new.y])
    return Rows(X, y, np.append(earlier.weights, new.weights), joined("errors"), joined("censored"))


def _warn_of_repeats(earlier: Rows, new: Rows) -> None:
    """As when rows were added to the first table, and all of it is given again."""
    tables = (np.nan_to_num(np.hstack([rows.X, rows.y]), nan=np.inf) for rows in (earlier, new))
    known, given = ([row.tobytes() for row in table] for table in tables)
    distinct = set(known)
    count = sum(row in distinct for row in given)
    is_rare = len(distinct) >= (1 - USUAL_REPEATS) * len(known)
    if is_rare and count >= max(2, REPEATED_SHARE * min(len(known), len(given))):
        warn_of_data(
            f"{count:,} of the {len(given):,} new rows are the same as rows that the model has, "
            "and now count twice: an update takes only the rows that are new"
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
