"""What to try when intervals miss: only what the fit does not do already, and would accept."""

import numpy as np

from bnnmc.data.rows import numbered
from bnnmc.data.settings import resolve_setting
from bnnmc.estimators.base import NetworkEstimator
from bnnmc.families.bends import Values
from bnnmc.families.latent import LatentMixture
from bnnmc.families.request import Request
from bnnmc.families.support import read_outcome
from bnnmc.inference.model import Model
from bnnmc.inference.samplers.choices import SAMPLERS
from bnnmc.inference.samplers.sampler import Sampler
from bnnmc.selection.held_out import HeldOut

LOOK = "Look for wrong values and for rows of another kind"


def interval_advice(estimator: NetworkEstimator, held_out: HeldOut) -> str:
    """`estimator` has the user's settings, which those of the folds' copies are not."""
    if (advice := _for_folds(held_out)) is not None:
        return advice
    models = [each._fitted.model for each in held_out.models]
    if estimator.__sklearn_is_fitted__():
        models = [estimator._fitted.model]
    setting = _untried_setting(estimator, models)
    return f"{LOOK}, or try {setting}." if setting else f"{LOOK}, and for further inputs."


def _for_folds(held_out: HeldOut) -> str | None:
    groups, model = held_out.groups, held_out.models[0]._fitted.model
    if groups is None:
        return None
    if not len(held_out.folds[0].train):  # rows that were kept out of the fit
        return "Look for inputs that tell the groups apart."
    if all(groups[f.train].max() < groups[f.test].min() for f in held_out.folds):
        return "Look for inputs that account for the change over time, and refit as rows come in."
    rows, n_groups = held_out.rows, len(np.unique(groups[held_out.rows]))
    groups, cells = groups[rows], model.given.X[rows]
    if n_groups == len(rows):
        return None
    if numbered(np.c_[groups, cells, model.given.y[rows]]).max() < n_groups:
        return "Drop the rows that repeat another, unless they are separate observations."
    has_label = any(
        column.kind == "category"
        and numbered(own).max() == numbered(np.c_[groups, own]).max() == n_groups - 1
        for column, own in zip(model.columns, cells.T, strict=True)
    )
    other = "add more groups" if has_label else "make their label a category"
    return f"Look for inputs that tell the groups apart, or {other}."


def _untried_setting(estimator: NetworkEstimator, models: list[Model]) -> str | None:
    model = models[0]
    request = Request.of(estimator.outcome, estimator.noise, model.given, model.target_names)
    has_mixture = any(isinstance(m.family, LatentMixture) and m.family.n_parts > 1 for m in models)
    if model.given.errors is None:  # with known errors, "auto" is plain Gaussian noise
        untried = ['outcome="auto"'] * _hides_bounds_or_steps(request, model)
        untried += ['noise="auto"'] * (request.noise is not None and not has_mixture)
        if untried or not has_mixture:
            untried += _lacking_defaults(estimator, model)
        if untried:
            return " and ".join(untried)
    # Output weights that the user has asked to integrate out need Gaussian noise.
    is_refused = model.hides_output_weights and _sampler(estimator)._output_weights != "auto"
    return None if has_mixture or is_refused else 'noise="mixture"'


def _hides_bounds_or_steps(request: Request, model: Model) -> bool:
    rows = model.distinct
    return any(
        read_outcome(Values.of(*rows.target(k), rows.weights))[0]._has_atoms
        for k, stated in enumerate(request.outcomes)
        if stated is not None and not stated._has_atoms
    )


def _lacking_defaults(estimator: NetworkEstimator, model: Model) -> list[str]:
    """Without all of these, "auto" chooses nothing."""
    prior = model.prior_settings
    lacking = {
        "the default prior": not prior._takes_auto or prior.constraints,
        "the default sampler": not _sampler(estimator)._takes_auto,
        "standardize=True": not model.standardize,
    }
    return [name for name, is_lacking in lacking.items() if is_lacking]


def _sampler(estimator: NetworkEstimator) -> Sampler:
    return resolve_setting("sampler", estimator.sampler, SAMPLERS)
