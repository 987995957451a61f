"""Each draw's pass through the layers and the linear path, with any bends."""

import numpy as np
from scipy import special

from bnnmc.data.checks import Floats
from bnnmc.data.encoding.lookups import made_up
from bnnmc.export.control import Arrays, for_each_true
from bnnmc.export.tensor import Array, cast, take
from bnnmc.model.extrapolation import N_PLACES, NORMALS, ONSET, STRAIGHT, _averaged, _sources
from bnnmc.model.layout import Layout
from bnnmc.model.terms import Bends

ACTIVATIONS = {"tanh": np.tanh, "logistic": special.expit, "relu": lambda x: np.maximum(x, 0)}


def first_sums(layout: Layout, states: Floats, inputs: Array) -> Array:
    """(draw, 1, unit) from (draw, input): the first layer's sums, and then the linear path's."""
    path = np.pad(layout.linear_path.of(states), [(0, 0), (0, 1), (0, 0)])
    weights = np.concatenate([layout.layers(states)[0], path], axis=2)
    return _affine(cast(inputs, layout.dtype)[:, None], weights)


def network_outputs(layout: Layout, states: Floats, sums: Array) -> Array:
    """(draw, output), from the `first_sums`."""
    values, path = sums[:, :, : layout.hidden[0]], sums[:, 0, layout.hidden[0] :]
    for weights in layout.layers(states)[1:]:
        values = _affine(ACTIVATIONS[layout.activation](values), weights)
    return added_to_first(values[:, 0].astype(float), path)


def added_to_first(outputs: Array, values: Array) -> Array:
    """(draw, output), with (draw or 1, k) values added to the first k."""
    if not (k := values.shape[1]):
        return outputs
    return np.hstack([outputs[:, :k] + values, outputs[:, k:]])


def _affine(values: Array, weights: Floats) -> Array:
    return values @ weights[:, :-1].astype(values.dtype) + weights[:, -1:].astype(values.dtype)


def bent(layout: Layout, states: Floats, bends: Bends, means: Array, sums: Array) -> Array:
    """The `first_sums`, with what `Extended.of` adds for each end that the inputs' means pass.

    The file holds the sizes of those weights and their places among the normals, which take far
    less room than the weights.
    """
    n_units, lines = layout.hidden[0], np.tile(bends.lines, 2)
    places = (made_up(states[:, :1], np.arange(len(lines))) >> 32) % N_PLACES
    own, rough = _sources(layout, bends, lines)
    units, direct = layout.layers(states)[0][:, :-1], layout.linear_path.of(states)
    squares = _averaged(own + rough, np.mean(units**2, axis=2, keepdims=True))
    to_outputs = _averaged(rough, direct * np.sign(direct[..., :1]))
    sizes = np.concatenate([squares / np.sqrt(squares + STRAIGHT**2), to_outputs], axis=2)
    sizes = (bends.amplitude * sizes).swapaxes(0, 1).astype(layout.dtype)
    normals, sum_numbers = NORMALS[: N_PLACES + n_units].astype(layout.dtype), range(sums.shape[2])
    distances = bends.distances(means[None])[0]
    further = (distances * distances / (distances + ONSET)).astype(layout.dtype)

    def add(end: Array, total: Array) -> Arrays:
        starts = take(places.T.astype(np.int32), end)[:, None]
        drawn = take(normals, starts + np.minimum(sum_numbers, n_units))
        size = take(sizes, end)[:, np.maximum(np.subtract(sum_numbers, n_units - 1), 0)]
        return [total + (further[end] * size * drawn)[:, None]]

    return for_each_true(distances > 0, add, sums)[0]
