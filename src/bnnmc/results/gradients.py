"""Each draw's gradient of the prediction with respect to the user's columns, by the chain rule."""

import numpy as np
from sklearn.utils import gen_batches

from bnnmc.data.checks import Floats
from bnnmc.data.encoding.slopes import cell_gradients
from bnnmc.inference.threads import map_threads
from bnnmc.model.effects.process import Process
from bnnmc.model.model import Model
from bnnmc.model.propensity import Treatment
from bnnmc.results.ensemble import CHUNK_VALUES, Ensemble
from bnnmc.results.memory import check_room

# The core's SIMD vectors hold up to this many rows, so smaller chunks would save no time.
FEWEST_ROWS = 16


def gradient_draws(ensemble: Ensemble, cells: Floats) -> Floats:
    """(draw, row, column, target or class), in the user's units."""
    model, states = ensemble.model, ensemble.states
    n_functions = ensemble.functions(cells[:1]).shape[1]
    check_room(
        len(states) * cells.size * n_functions,
        f"the gradients of {len(states):,} draws at {len(cells):,} rows",
        "pass fewer rows at a time",
    )
    found = np.empty((len(states), *cells.shape, n_functions))

    def fill(rows: slice) -> None:
        networks = model.at(cells[rows], states)
        outputs = networks.outputs()
        for k in range(n_functions):
            slopes = model.family.function_slopes(outputs, ensemble.parameters, k)
            of_inputs = networks.input_gradients(slopes)
            found[:, rows, :, k] = _of_cells(model, cells[rows], states, slopes, of_inputs)

    per_row = len(states) * (model.layout.widths[0] + model.layout.n_outputs)
    chunk_size = FEWEST_ROWS * (1 + CHUNK_VALUES // per_row // FEWEST_ROWS)
    map_threads(fill, list(gen_batches(len(cells), chunk_size)), ensemble.n_threads)
    found *= model.family.targets.scale
    return found


def _of_cells(
    model: Model, cells: Floats, states: Floats, of_outputs: Floats, of_inputs: Floats
) -> Floats:
    """(draw, row, column), by way of the encoding and of every term that reads a column itself."""
    first = len(model.encoding.scaling.scale)
    found = cell_gradients(model.encoding, cells, of_inputs[:, :first])
    for treatment in model.terms_of(Treatment):
        for group in treatment.input_groups:
            found += treatment.cell_gradients(cells, of_inputs[:, first : first + group.width])
            first += group.width
    for term in model.terms:
        for column, own in term.column_slopes(cells, of_outputs).items():
            found[..., column] += own
    for effect, target, drawn in model.effects.each(states):
        if isinstance(effect, Process):
            found[..., effect.column] += of_outputs[:, target] * effect.slopes(cells, drawn)
    found[..., [j for j in model.roles if model.encoding.n_levels[j]]] = np.nan
    return found
