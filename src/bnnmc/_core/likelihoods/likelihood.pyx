"""What the network's outputs say of the targets: the general form, and classes."""

from libc.math cimport exp, fabs, fmax, log, log1p
from libc.stdint cimport int64_t

from bnnmc._core.base.buffers cimport read_indices
from bnnmc._core.network.perceptron cimport Network
from bnnmc._core.base.random cimport Stream
from bnnmc._core.base.slice_sampling cimport SliceSampler

import numpy as np

# Smaller derivatives steer nothing, and their products are subnormal, which is very slow on Intel.
cdef double LEAST_SLOPE = 1e-14


cdef class Likelihood(SliceSampler):
    """Energies here are -log likelihood. `constant` is the part that no output changes.

    Tempering raises the likelihood to the power `beta`. Derivatives and curvatures include that
    factor, and energies do not.
    """

    cdef int attach(self, Network network, object row_weights) except -1:
        if network is None:
            raise TypeError("a likelihood needs a network")
        self.network = network
        self.row_weight = self.memory.copy(row_weights, network.n_rows)
        self.total_weight = np.sum(row_weights)
        self.scratch_size = network.n_outputs * network.stride
        self.beta = 1
        return 0

    cdef void load(self, const double* parameters) noexcept nogil:
        pass

    cdef double prior_energy(self) noexcept nogil:
        """Of the likelihood's own parameters, normalised."""
        return 0

    cdef void fill_curvature(self, double* out) noexcept nogil:
        """The energy's typical second derivative in each output, summed over the rows."""

    cdef double row_energy(
        self, Py_ssize_t row, double* outputs, double* scratch, double scale
    ) noexcept nogil:
        """One row's energy; or, given a scale, that times its derivatives in place of the outputs.

        The outputs lie the network's stride apart.
        """
        return 0

    cdef double tile_energy(
        self, Py_ssize_t index, char* outputs, double* scratch, bint differentiate
    ) noexcept nogil:
        """A tile's energy, or its derivatives in place of the outputs. Either may spoil them."""
        cdef Py_ssize_t stride = self.network.stride, size = self.network.n_outputs * stride
        cdef Py_ssize_t first = index * self.network.tile_rows, rows = self.network.rows_in(index)
        cdef Py_ssize_t column, k
        cdef double total = 0, weight
        self.network.kernels.to_double(scratch, outputs, size)
        if not differentiate:
            for column in range(rows):
                total += self.row_weight[first + column] * self.row_energy(
                    first + column, scratch + column, scratch + size, 0
                )
            return total
        for column in range(stride):
            weight = self.beta * self.row_weight[first + column] if column < rows else 0
            if weight > 0:
                self.row_energy(first + column, scratch + column, scratch + size, weight)
            else:
                for k in range(self.network.n_outputs):
                    scratch[k * stride + column] = 0
        for k in range(size):
            scratch[k] = 0 if fabs(scratch[k]) < LEAST_SLOPE else scratch[k]
        self.network.kernels.from_double(outputs, scratch, size)
        return 0

    cdef void refresh(self, double* parameters, double* fitted, Stream* stream) noexcept nogil:
        """If it `learns`: update the parameters, given all outputs as [tile][output][pattern]."""


cdef class Categorical(Likelihood):
    """A softmax over the outputs; a single output is the log-odds of class 1 against class 0."""

    cdef object labels
    cdef const int64_t* label

    def __cinit__(self, Network network, labels, row_weights):
        self.attach(network, row_weights)
        self.labels = np.array(labels, dtype=np.int64)
        self.label = read_indices(self.labels, network.n_rows, max(2, network.n_outputs))

    cdef void fill_curvature(self, double* out) noexcept nogil:
        cdef Py_ssize_t k, count = self.network.n_outputs
        for k in range(count):
            out[k] = self.beta * self.total_weight * 0.25 / max(2, count)

    cdef double row_energy(
        self, Py_ssize_t row, double* outputs, double* scratch, double scale
    ) noexcept nogil:
        cdef Py_ssize_t k, count = self.network.n_outputs, stride = self.network.stride
        cdef Py_ssize_t label = self.label[row]
        cdef double largest = outputs[0], total = 0
        if count == 1:
            if scale == 0:
                return fmax(largest, 0) + log1p(exp(-fabs(largest))) - label * largest
            outputs[0] = scale * (1 / (1 + exp(-largest)) - label)
            return 0
        for k in range(1, count):
            largest = max(largest, outputs[k * stride])
        if scale == 0:
            for k in range(count):
                total += exp(outputs[k * stride] - largest)
            return log(total) + largest - outputs[label * stride]
        for k in range(count):
            outputs[k * stride] = exp(outputs[k * stride] - largest)
            total += outputs[k * stride]
        for k in range(count):
            outputs[k * stride] *= scale / total
        outputs[label * stride] -= scale
        return 0
