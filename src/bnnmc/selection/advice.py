"""Advice for miscalibrated intervals: only settings that the fit lacks and would accept."""

import numpy as np

from bnnmc.data.dataset import numbered
from bnnmc.data.fields import Kind
from bnnmc.estimators.base import NetworkEstimator
from bnnmc.families.distributions.mixture import NormalMixture
from bnnmc.model.model import Model
from bnnmc.planning.defaults import Defaults
from bnnmc.planning.outcomes import read_outcome
from bnnmc.planning.request import Problem, Settings
from bnnmc.planning.values import Values
from bnnmc.selection.held_out import HeldOut

LOOK = "Look for wrong values and for rows of another kind"


def interval_advice(estimator: NetworkEstimator, held_out: HeldOut) -> str:
    """Advice based on `estimator`, since the folds' copies have had their settings changed."""
    if (advice := _advice_for_groups(held_out)) is not None:
        return advice
    models = [each._fitted.model for each in held_out.models]
    if estimator.__sklearn_is_fitted__():
        models = [estimator._fitted.model]
    setting = _untried_setting(estimator, models)
    return f"{LOOK}, or try {setting}." if setting else f"{LOOK}, and for further inputs."


def _advice_for_groups(held_out: HeldOut) -> str | None:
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
    settings = estimator._settings(
        Problem(model.columns, model.given, model.target_names, model.flat)
    )
    has_mixture = any(map(_has_mixture, models))
    if not model.given.has(Kind.ERROR):  # with known errors, "auto" is plain Gaussian noise
        untried = ['outcome="auto"'] * _hides_bounds_or_steps(settings, model, estimator._defaults)
        untried += ['noise="auto"'] * (settings.noise is not None and not has_mixture)
        if untried or not has_mixture:
            untried += settings.obstacles
        if untried:
            return " and ".join(untried)
    # Output weights that the user has asked to integrate out need Gaussian noise.
    is_refused = model.hides_output_weights and len(settings.sampler._output_weights) == 1
    return None if has_mixture or is_refused else 'noise="mixture"'


def _has_mixture(model: Model) -> bool:
    distribution = getattr(model.family, "distribution", None)
    return isinstance(distribution, NormalMixture) and distribution.n_components > 1


def _hides_bounds_or_steps(settings: Settings, model: Model, defaults: Defaults) -> bool:
    return any(
        read_outcome(Values.of(model.distinct, k), defaults.outcomes)[0]._has_point_masses
        for k, stated in enumerate(settings.outcomes)
        if stated is not None and not stated._has_point_masses
    )
