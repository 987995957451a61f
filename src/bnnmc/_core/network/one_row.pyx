"""A fast float64 forward pass for a single row, vectorised over units instead of rows."""

from libc.string cimport memcpy

from bnnmc._core.base.buffers cimport Memory, read_doubles, write_doubles
from bnnmc._core.base.kernels cimport LINEAR, Tile
from bnnmc._core.network.perceptron cimport Layer, Network

import numpy as np


def outputs(Network net not None, states):
    """The same as `Network.outputs`, to which it leaves several rows or float32."""
    cdef Py_ssize_t count = states.shape[0], width = states.shape[1], k, _
    if net.n_rows > 1 or net.kernels.itemsize != sizeof(double) or width < net.n_weights:
        return net.outputs(states)
    # Room for any layer's values, after a 1 and rounded up to whole vectors.
    cdef Py_ssize_t room = max([net.layers[k].n_out for k in range(net.n_layers)])
    room += 1 + net.kernels.lanes
    cdef Memory memory = Memory()
    result = np.empty((count, net.n_outputs, 1))
    cdef const double* weights = read_doubles(states, count * width)
    cdef double* out = write_doubles(result, count * net.n_outputs)
    cdef double* inputs = memory.doubles(1 + net.n_inputs)
    cdef double* lines = memory.doubles(2 * room)
    cdef double* tile = memory.doubles(net.n_weights + net.kernels.lanes)
    cdef double* below
    cdef double* above
    inputs[0] = lines[0] = lines[room] = 1
    with nogil:
        for _ in range(count):
            if net.lookups is not None:
                net.set_weights(weights, net.n_weights)
                net.lookups.fill(0, net.inputs, net.weights)
            for k in range(net.n_inputs):
                inputs[1 + k] = (<double*>net.inputs)[k * net.stride]
            below = inputs
            for k in range(net.n_layers):
                above = lines + k % 2 * room
                apply(net, net.layers[k], 1, k + 1 < net.n_layers, above + 1, below, weights, tile)
                below = above
            memcpy(out, below + 1, net.n_outputs * sizeof(double))
            if net.linear.n_out:
                apply(net, net.linear, 0, False, lines + 1, inputs + 1, weights, tile)
                for k in range(net.linear.n_out):
                    out[k] += lines[1 + k]
            for k in range(net.n_offsets):
                out[k] += net.offsets[k]
            out += net.n_outputs
            weights += width
    return result


cdef inline void apply(
    Network net, Layer layer, int n_biases, bint is_hidden, double* above, const double* below,
    const double* weights, double* tile,
) noexcept nogil:
    """One layer, by the tile kernel with the roles of weights and activations swapped.

    The biases go first, so that each sum is rounded just as it is in a tile of rows.
    """
    cdef Py_ssize_t spare = net.kernels.lanes - 1, size = layer.n_in * layer.n_out
    weights += layer.first_weight
    memcpy(tile, weights + size, n_biases * layer.n_out * sizeof(double))
    memcpy(tile + n_biases * layer.n_out, weights, size * sizeof(double))
    net.kernels.forward(
        Tile((layer.n_out + spare) & ~spare, layer.n_out), above, tile, below, NULL,
        layer.n_in + n_biases, 1, net.activation if is_hidden else LINEAR,
    )
