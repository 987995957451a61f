"""Fits a treatment's propensity: a short run of a smaller network on the other columns."""

from dataclasses import replace

import numpy as np

from bnnmc.data.dataset import Dataset, numbered
from bnnmc.data.encoding.encoding import count_levels
from bnnmc.families.categorical import Categorical
from bnnmc.families.family import Family
from bnnmc.inference.samplers.hmc import HMC
from bnnmc.model.priors import HierarchicalPrior
from bnnmc.model.propensity import Treatment
from bnnmc.model.terms import refuse_values
from bnnmc.model.training import Training, Weighting
from bnnmc.planning.defaults import Defaults
from bnnmc.planning.drafts import draft_model
from bnnmc.planning.family import first_family
from bnnmc.planning.pilot import short_chain
from bnnmc.planning.plan import Findings
from bnnmc.planning.request import Problem, Roles, Settings

LEAST_LEFT = 1e-6


def treatment_term(
    problem: Problem, rows: Dataset, column: int, settings: Settings, defaults: Defaults
) -> Treatment:
    """`rows` are the distinct ones. It never sees the targets."""
    given, own = problem.rows, problem.columns[column]
    is_bad = np.isnan(given.X[:, column]) & given.is_informative
    refuse_values(problem.columns, column, is_bad, "a treatment must be known")
    values, codes = np.unique(rows.X[:, column], return_inverse=True)
    if len(values) < 2:
        raise ValueError(f"the treatment {own.name!r} has one value, so its effect cannot be seen")
    if own.categories and len(own.categories) > defaults.inputs.most_dummies:
        raise ValueError(
            f"the treatment {own.name!r} has {len(own.categories):,} levels and the limit is "
            f"{defaults.inputs.most_dummies}: for the spread of many, name it in group="
        )
    arms = tuple(values.tolist()) if own.categories or len(values) == 2 else ()
    y = codes.astype(np.float64) if arms else rows.X[:, column]
    table = Dataset(_confounders(rows.X, column, settings.roles), y[:, None], rows.weights)
    family: Family
    if arms:
        family, centres = (
            Categorical(len(arms)),
            np.bincount(codes, rows.weights) / rows.weights.sum(),
        )
    else:
        family = first_family(table, None, HierarchicalPrior(), True, defaults)
        centres = np.array([family.targets.center[0], family.targets.scale[0], 1])
    if np.isnan(table.X).all():
        return Treatment(column, arms, None, (), np.zeros((0, 0)), centres)

    own_defaults = defaults.changed(
        {
            "inputs.most_sampled_cells": 0,
            "pilot.n_draws": defaults.propensity.n_draws,
            "pilot.warmup_range": (defaults.propensity.n_warmup,) * 2,
        }
    )
    # The targets set the order of the distinct rows, and must not reach the propensity by it.
    table = Weighting().applied(table.merged(count_levels(problem.columns) > 0))
    table = table.take(slice(defaults.propensity.most_rows))
    model = draft_model(
        Problem(problem.columns, table, None, True, len(arms)),
        Training(table, Weighting(), table),
        family,
        [],
        _inner_settings(settings, defaults),
        own_defaults,
        {},
    )
    states = short_chain(model, Findings(), own_defaults)
    if not arms:
        centres[2] = max(np.exp(states[:, model.noise_start]).mean(), LEAST_LEFT)
    draws = states[:, : model.layout.n_weights].copy()
    return Treatment(column, arms, model.encoding, model.layout.hidden, draws, centres)


def _confounders(cells: np.ndarray, column: int, roles: Roles) -> np.ndarray:
    """With NaN in the other columns. A group that is treated as a whole would give it away."""
    whole = [
        j
        for j in roles.groups
        if numbered(cells[:, [j, column]]).max() == numbered(cells[:, j]).max()
    ]
    cells = cells.copy()
    cells[:, [*roles.treatments, *whole]] = np.nan
    return cells


def _inner_settings(settings: Settings, defaults: Defaults) -> Settings:
    return replace(
        settings,
        hidden=defaults.propensity.hidden,
        activation="tanh",
        dtype="float32",
        prior=HierarchicalPrior(),
        sampler=HMC(),
        signs={},
        roles=Roles(),
    )
