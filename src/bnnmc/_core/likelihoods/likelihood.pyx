"""What the network's outputs say of the targets."""

from libc.math cimport fabs
from libc.string cimport memcpy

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

    cdef int reserve(self, Py_ssize_t n_parameters, Py_ssize_t more_scratch) except -1:
        """Room for parameters of its own, and for what `row_energy` works out."""
        self.n_parameters, self.parameters = n_parameters, self.memory.doubles(n_parameters)
        self.scratch_size += more_scratch
        self.scratch = self.memory.doubles(self.scratch_size)
        return 0

    cdef void derive(self) noexcept nogil:
        """Work out whatever follows from the parameters."""

    cdef void load(self, const double* parameters) noexcept nogil:
        if self.n_parameters:
            memcpy(self.parameters, parameters, self.n_parameters * sizeof(double))
            self.derive()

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

    cdef void row_energies(
        self, Py_ssize_t index, double* fitted, double* scratch, double* out
    ) noexcept nogil:
        """Unweighted, for each row of a tile whose outputs are `fitted`."""
        cdef Py_ssize_t column, first = index * self.network.tile_rows
        for column in range(self.network.rows_in(index)):
            out[column] = self.row_energy(first + column, fitted + column, scratch, 0)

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

    cdef double fitted_energy(self) noexcept nogil:
        """Of all rows, at the outputs in `fitted`."""
        cdef Py_ssize_t size = self.network.n_outputs * self.network.stride, index, column, row = 0
        cdef double total = 0
        for index in range(self.network.n_tiles):
            for column in range(self.network.rows_in(index)):
                total += self.row_weight[row] * self.row_energy(
                    row, self.fitted + index * size + column, self.scratch, 0
                )
                row += 1
        return total

    cdef double conditional_energy(self, Py_ssize_t index, double value) noexcept nogil:
        self.parameters[index] = value
        self.derive()
        return self.prior_energy() + self.beta * self.fitted_energy()

    cdef void refresh(self, double* parameters, double* fitted, Stream* stream) noexcept nogil:
        """If it `learns`: update the parameters, given all outputs as [tile][output][pattern]."""
