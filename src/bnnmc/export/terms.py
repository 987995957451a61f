"""The sum of a model's terms at one row, as `Model.at` gives it; and the terms that are refused."""

import numpy as np

from bnnmc.data.checks import Floats
from bnnmc.export.control import looked_up
from bnnmc.export.encoding import encoded
from bnnmc.export.hashes import hashed_normals
from bnnmc.export.network import added_to_first, bent, first_sums, network_outputs
from bnnmc.export.tensor import Array
from bnnmc.families.categorical import Categorical
from bnnmc.families.regression import Regression
from bnnmc.model.effects.effect import Drawn
from bnnmc.model.effects.levels import Groups, SharedErrors
from bnnmc.model.effects.process import Process
from bnnmc.model.known import MOST_TRIALS, Entry, Exposure, Trials
from bnnmc.model.model import Model
from bnnmc.model.propensity import Treatment
from bnnmc.model.terms import Bends, LinearPath, Perceptron

EXPORTED = Perceptron, LinearPath, Bends, Groups, SharedErrors, Treatment, Exposure, Trials


def check_terms(model: Model) -> None:
    """Raises at a term that the graph would not reproduce."""
    names = model.columns.names
    for process in model.terms_of(Process):
        raise ValueError(
            f"cannot export the drift in time, from the column {names[process.column]!r}, whose "
            "paths are simulated at prediction: fit with time=None, which makes it a plain input"
        )
    for entry in model.terms_of(Entry):
        raise ValueError(
            f"cannot export the late entry, from the column {names[entry.column]!r}, which "
            "truncates each prediction: deploy a slim file, and predict with bnnmc"
        )
    for term in model.terms:
        if type(term) not in EXPORTED:
            raise ValueError(
                f"cannot export the term {str(term)!r}: deploy a slim file, and predict with bnnmc"
            )


def is_refused(model: Model, cells: Array) -> Array:
    """Whether `Model.check_cells` would raise."""
    row, found = cells[0], np.False_
    for exposure in model.terms_of(Exposure):
        found = found | ~(row[exposure.column] > 0)
    for trials in model.terms_of(Trials):
        own = row[trials.column]
        found = found | ~((own >= 0) & (own <= MOST_TRIALS) & (own % 1 == 0))
    for treatment in model.terms_of(Treatment):
        found = found | np.isnan(row[treatment.column])
    return found


def model_outputs(model: Model, states: Floats, cells: Array) -> Array:
    """(draw, output, 1), with the errors that repeats share."""
    layout, treatments = model.layout, model.terms_of(Treatment)
    means, inputs = encoded(model.encoding, cells, layout, states, [t.column for t in treatments])
    for further in (_propensity(term, cells) for term in treatments if term.encoding):
        means = np.hstack([means, further])
        inputs = np.hstack([inputs, np.broadcast_to(further, (len(states), len(further)))])
    sums = first_sums(layout, states, inputs)
    for bends in model.terms_of(Bends):
        sums = bent(layout, states, bends, means, sums) if bends.lines else sums
    outputs = network_outputs(layout, states, sums)
    for term in model.terms:
        if (offsets := term.offsets(cells)) is not None:
            outputs = added_to_first(outputs, offsets)
    if model.effects.terms:
        outputs = added_to_first(outputs, _effects(model, states, cells))
    return outputs[:, :, None]


def _propensity(term: Treatment, cells: Array) -> Array:
    """(input,), as `Treatment.inputs` has them."""
    assert term.encoding is not None
    layout, is_read = term._layout, np.isin(range(cells.shape[1]), term.encoding.input_columns)
    inputs = encoded(term.encoding, np.where(is_read, cells, np.nan), layout, term.draws)[1]
    found = network_outputs(layout, term.draws, first_sums(layout, term.draws, inputs))
    if term.arms:
        chances = Categorical(len(term.arms)).functions(found, np.zeros(0))
        found = chances[:, -term._width :] - term.centres[-term._width :]
    return term._gain * found.sum(axis=0) / len(found)


def _effects(model: Model, states: Floats, cells: Array) -> Array:
    """(draw, target): the sum of the random effects."""
    each = list(model.effects.each(states))
    total = np.zeros(())
    for term in model.terms_of(Groups):
        total = total + _levels(term, [d for own, _, d in each if own is term], cells, model.dtype)
    if isinstance(model.family, Regression) and model.family.identities is not None:
        normals = model.family.identities[:, :-1]
        return total - total @ (normals.T @ normals)
    return total


def _levels(term: Groups, drawn: list[Drawn], cells: Array, dtype: str) -> Array:
    """(draw, target), as `Groups.at` has them, from what was drawn for each target."""
    key = term.keys_of(cells, term.columns, False)
    salts = np.stack([own.salts for own in drawn], axis=1)
    normals = hashed_normals(salts.ravel(), term._new_keys(key, False)).reshape(salts.shape)
    sds = np.exp(np.hstack([own.parameters for own in drawn]))
    known = np.stack([own.values.T for own in drawn], axis=2).astype(dtype)
    return looked_up(term.keys, known, key, sds * normals)
