"""Network targets for random walks, on which a change to one hidden unit costs that unit alone.

With one hidden layer, block h must be unit h. Other blocks, and deeper networks, take full passes.
"""

from libc.math cimport INFINITY
from libc.string cimport memcpy

from bnnmc._core.base.kernels cimport LINEAR
from bnnmc._core.targets.metric cimport Metric
from bnnmc._core.targets.posterior cimport NetworkTarget
from bnnmc._core.base.random cimport Stream

import numpy as np


cdef inline Py_ssize_t unit_of(NetworkTarget target, Py_ssize_t block) noexcept nogil:
    """The hidden unit that a block stands for, or -1."""
    return block if target.network.n_layers == 2 and block < target.network.layers[0].n_out else -1


cdef class IntegratedTarget(NetworkTarget):
    """The position is the hidden weights: the output weights are integrated out, or solved for."""

    cdef Py_ssize_t unit

    def __cinit__(self, *arguments):
        if self.readout is None:
            raise ValueError("integrating out the output weights needs a readout")
        self.size = self.readout.first_weight

    cdef double tempered_energy(self, const double* position) noexcept nogil:
        self.readout.set_features(position)
        return self.readout.eliminate(0)

    cdef void gradient(self, const double* position, double* out) noexcept nogil:
        """Not implemented: random walks need none."""

    cdef void stochastic_gradient(
        self, const double* position, double* out, Stream* stream
    ) noexcept nogil:
        pass

    cdef void fill_metric(self, Metric metric) noexcept nogil:
        """The output weights absorb most of a change, so steps follow the prior's scale."""
        cdef Py_ssize_t i
        for i in range(self.size):
            metric.mass[i] = self.curvature.precision(i)

    cdef double focus(self, const double* position, Py_ssize_t block, bint is_first) noexcept nogil:
        cdef bint is_stale = is_first or self.unit < 0
        self.unit = unit_of(self, block)
        if self.unit < 0:
            return self.energy(position)
        if is_stale:
            self.readout.set_features(position)
        self.readout.put_last(self.unit)
        return self.prior.energy(position, self.size) + self.readout.eliminate(0)

    cdef double block_energy(self, const double* position) noexcept nogil:
        if self.unit < 0:
            return self.energy(position)
        self.readout.set_feature(position, self.unit)
        return (
            self.prior.energy(position, self.size)
            + self.readout.eliminate(self.readout.n_features - 1)
        )

    cdef void release(self, const double* position) noexcept nogil:
        if self.unit >= 0:
            self.readout.set_feature(position, self.unit)

    cdef void complete(self, double* state, Stream* stream) noexcept nogil:
        self.readout.draw(state, stream)


cdef class SampledTarget(NetworkTarget):
    """The position is every weight. A unit's block holds its weights in and out."""

    cdef Py_ssize_t unit, tile_bytes
    cdef char* rest  # for each tile: the outputs without the unit in focus, then that unit's line
    cdef char* outputs
    cdef char* mixer
    cdef double* mixing

    def __cinit__(self, *arguments):
        cdef Py_ssize_t n = self.network.n_outputs
        self.tile_bytes = (n + 1) * self.network.line_bytes
        self.rest = <char*>self.memory.zeros(self.network.n_tiles, self.tile_bytes)
        self.outputs = <char*>self.memory.zeros(n, self.network.line_bytes)
        self.mixing = self.memory.copy(np.eye(n + 1, n), (n + 1) * n)
        self.mixer = <char*>self.memory.doubles((n + 1) * n)

    cdef double add_unit(self, const double* position, double sign, bint keep) noexcept nogil:
        """Add the unit's share to the other outputs, and keep the sum or give its energy."""
        cdef Py_ssize_t n = self.network.n_outputs, line = self.network.line_bytes, k, index
        cdef const double* outgoing = position + self.network.layers[1].first_weight + self.unit * n
        cdef double total = self.likelihood.constant
        cdef char* rest
        for k in range(n):
            self.mixing[n * n + k] = sign * outgoing[k]
        self.network.kernels.from_double(self.mixer, self.mixing, (n + 1) * n)
        self.network.set_unit(position, self.unit)
        for index in range(self.network.n_tiles):
            rest = self.rest + index * self.tile_bytes
            self.network.forward_unit(index, rest + n * line)
            self.network.kernels.forward(
                self.network.tile(index), self.outputs, rest, self.mixer, NULL, n + 1, n, LINEAR
            )
            if keep:
                memcpy(rest, self.outputs, n * line)
            else:
                total += self.likelihood.tile_energy(
                    index, self.outputs, self.sweep.workspaces[0].scratch, False
                )
        return total

    cdef double focus(self, const double* position, Py_ssize_t block, bint is_first) noexcept nogil:
        cdef Py_ssize_t index
        # Afresh in each round, so that rounding errors do not pile up.
        cdef bint is_stale = is_first or self.unit < 0
        self.unit = unit_of(self, block)
        if self.unit >= 0 and is_stale:
            self.network.set_weights(position, self.n_weights)
            for index in range(self.network.n_tiles):
                memcpy(
                    self.rest + index * self.tile_bytes,
                    self.network.forward(index, self.sweep.workspaces[0].lines, 2),
                    self.network.n_outputs * self.network.line_bytes,
                )
        if self.unit >= 0:
            self.add_unit(position, -1, True)
        return self.block_energy(position)

    cdef double block_energy(self, const double* position) noexcept nogil:
        if self.unit < 0:
            return self.energy(position)
        cdef double energy = self.prior.energy(position, self.size)
        if energy < INFINITY:
            energy += self.likelihood.beta * self.add_unit(position, 1, False)
        return energy

    cdef void release(self, const double* position) noexcept nogil:
        if self.unit >= 0:
            self.add_unit(position, 1, True)
