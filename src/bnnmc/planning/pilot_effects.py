"""What random effects change in the reading of a pilot run."""

from dataclasses import replace

import numpy as np

from bnnmc.data.checks import Floats
from bnnmc.model.effects.process import Process
from bnnmc.model.model import Model
from bnnmc.planning.pilot_fit import PilotFit


def beside_effects(fit: PilotFit, model: Model, states: Floats) -> PilotFit:
    shared, cells = np.zeros(model.family.n_targets), model.distinct.X
    for term, target, drawn in model.effects.each(states):
        shared[target] += term.is_noise * np.exp(drawn.parameters[:, 0]).mean()
    fit = replace(fit, shared=shared)
    if kept := [j for term in model.effects.terms for j in term.read_columns]:
        shuffled = np.roll(cells, 1, axis=0)
        shuffled[:, kept] = cells[:, kept]
        own, other = (model.at(each, states[-1:]).outputs() for each in (cells, shuffled))
        changes = (own - other)[0, : len(shared)]
        fit = replace(fit, signals=np.minimum(np.sqrt((changes**2).mean(axis=1) / 2), 1))
    finest = model.terms_of(Process)[-1:]
    if finest and 2 * len(np.unique(finest[0].knots_of(cells))) > len(cells):
        return _with_forecasts(fit, model, finest[0], states)
    return fit


def _with_forecasts(fit: PilotFit, model: Model, process: Process, states: Floats) -> PilotFit:
    """Each error is scaled to the usual size, since the first of a series are far larger."""
    cells, rows = model.distinct.X, model.rows
    core, knots = process.core(cells), process.knots_of(cells)
    means, sds = fit.means.copy(), fit.sds.copy()
    for term, k, drawn in model.effects.each(states):
        y, is_known = np.nan_to_num(rows.y[:, k]), ~np.isnan(rows.y[:, k])
        if term is not process or not is_known.any():
            continue
        data = y - means[:, k] + process.at(cells, drawn, apart=True)
        for draw, parameters in enumerate(drawn.parameters.copy()):
            precisions = is_known * rows.weights / sds[draw, k] ** 2
            errors, sizes = core.innovations(parameters, data[draw], precisions)
            sds[draw, k] = np.median(sizes[knots[is_known]])
            means[draw, k] = y - (errors / sizes)[knots] * sds[draw, k]
    return replace(fit, means=means, sds=sds, is_forecast=True)
