"""The network on new rows, with the bends that it may take beyond the training range.

Past each end of an input's range, every first-layer unit gets a further weight on the distance from
that end. No training row says anything of those weights, so their posterior is their prior, and
each draw takes its own from that when it predicts. Their sd follows the column's own weights, and
the linear path bends only as far as it has steps or ramps. So a line goes on as a line, while a
curve grows as uncertain as a Gaussian process does.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.sparse import csr_array

from bnnmc._core.network import one_row
from bnnmc._core.network.perceptron import Network
from bnnmc.data.checks import Floats
from bnnmc.data.encoding.lookups import Indices, Lookups, made_up
from bnnmc.model.layout import MAX_UNITS, InputGroup, Layout
from bnnmc.model.terms import Bends

# A bend sets in over this many of the input's sds, so that slopes stay continuous.
ONSET = 0.25
STRAIGHT = 0.5  # a weight under this leaves a unit nearly straight over its input's sd
# A draw's weights for one end are a run of these, at a place hashed from the draw and the end.
N_PLACES = 2**14
NORMALS = np.random.RandomState(0).standard_normal(N_PLACES + MAX_UNITS)  # a stream that is frozen


@dataclass(frozen=True)
class Extended:
    """A network and its states, with a further input for each end that some row has passed."""

    network: Network
    states: Floats
    lines: Indices  # the input of each end
    slopes: Floats  # (end, row): the derivative of the further input in that one
    effects: Floats | None = None  # (draw, target, row), which add to the outputs
    known_outputs: Floats | None = None  # (row, output)

    @classmethod
    def of(
        cls,
        layout: Layout,
        bends: Bends | None,
        encoded: tuple[Floats, Lookups | None],
        offsets: Floats | None,
        states: Floats,
    ) -> "Extended":
        inputs, lookups = encoded
        distances = np.zeros((len(inputs), 0)) if bends is None else bends.distances(inputs)
        if bends is None or not len(ends := np.flatnonzero(distances.any(axis=0))):
            return cls(layout.network(*encoded, offsets), states, np.zeros(0, int), np.zeros(0))
        sides, which = np.divmod(ends, len(bends.lines))
        lines, distances = np.array(bends.lines)[which], distances[:, ends]
        path, n_units = layout.linear_path, layout.hidden[0]
        places = (made_up(states[:, :1], ends) >> 32) % N_PLACES
        normals = bends.amplitude * sliding_window_view(NORMALS, n_units + 1)[places]
        own, rough = _sources(layout, bends, lines)
        units, direct = layout.layers(states)[0][:, :-1], path.of(states)
        squares = _averaged(own + rough, np.mean(units**2, axis=2, keepdims=True))
        # Units with small weights are nearly straight, and so give no reason to expect a bend.
        to_units = normals[..., :-1] * squares / np.sqrt(squares + STRAIGHT**2)
        # One factor serves all the outputs, which keeps any linear identity between them.
        to_outputs = normals[..., -1:] * _averaged(rough, direct * np.sign(direct[..., :1]))
        first, rest = np.split(states, [path.first - n_units], axis=1)
        parts = first, to_units, rest[:, : n_units + path.end - path.first], to_outputs
        states = np.hstack(
            [*(each.reshape(len(states), -1) for each in parts), states[:, path.end :]]
        )
        wider = replace(layout, inputs=(*layout.inputs, InputGroup(-1, len(ends))))
        shares = distances / (distances + ONSET)
        network = wider.network(np.hstack([inputs, distances * shares]), lookups, offsets)
        return cls(network, states, lines, (shares * (2 - shares) * (2 * sides - 1)).T)

    def outputs(self) -> Floats:
        """(draw, output, row)."""
        return completed(
            one_row.outputs(self.network, self.states), self.effects, self.known_outputs
        )

    def input_gradients(self, slopes: Floats) -> Floats:
        """From derivatives in the (draw, output, row) outputs to those in the encoded inputs."""
        slopes = np.ascontiguousarray(slopes[:, : self.network.n_outputs])
        found = self.network.input_gradients(self.states, slopes)
        found, of_ends = np.split(found, [found.shape[1] - len(self.lines)], axis=1)
        for end, line in enumerate(self.lines):
            found[:, line] += of_ends[:, end] * self.slopes[end]
        return found


def completed(outputs: Floats, effects: Floats | None, known: Floats | None) -> Floats:
    """A network's (draw, output, row) outputs, with what the other terms give, in place."""
    if effects is not None:
        outputs[:, : effects.shape[1]] += effects
    if known is None or not known.size:
        return outputs
    return np.hstack([outputs, np.broadcast_to(known.T, (len(outputs), *known.T.shape))])


def _sources(layout: Layout, bends: Bends, lines: Indices) -> tuple[csr_array, csr_array]:
    """(end, input) shares that take an end's own input, and the means of its steps and ramps."""
    widths = [group.width for group in layout.inputs]
    columns = np.repeat([group.column for group in layout.inputs], widths)
    inputs = np.arange(len(columns))
    shares = np.isin(inputs, bends.rough) / np.repeat(widths, widths)
    by_column = csr_array((shares, (columns, inputs)))
    return csr_array((np.ones(len(inputs)), (inputs, inputs)))[lines], by_column[columns[lines]]


def _averaged(shares: csr_array, values: Floats) -> Floats:
    """(draw, end, k), from (draw, input, k)."""
    found: Floats = shares @ values.swapaxes(0, 1).reshape(values.shape[1], -1)
    return found.reshape(len(found), len(values), -1).swapaxes(0, 1)
