"""The base class of likelihoods: the probability of the targets, given the network's outputs."""

from libc.math cimport fmax
from libc.string cimport memcpy

from bnnmc._core.network.perceptron cimport Network
from bnnmc._core.base.random cimport Stream
from bnnmc._core.base.slice_sampling cimport SliceSampler

import numpy as np


cdef class Likelihood(SliceSampler):
    """Energies here are -log likelihood. `constant` is the term that is free of the outputs.

    Tempering raises the likelihood to the power `beta`. Derivatives and curvatures include that
    factor, and energies do not.
    """

    cdef int attach(self, Network network, object row_weights) except -1:
        if network is None:
            raise TypeError("a likelihood needs a network")
        self.network = network
        self.row_weight = self.memory.copy(row_weights, network.n_rows)
        self.total_weight = np.sum(row_weights)
        self.scratch_size = (network.n_outputs + 1) * network.stride
        self.curvatures, self.beta = self.memory.doubles(network.n_outputs), 1
        return 0

    cdef int reserve(self, Py_ssize_t n_parameters, Py_ssize_t more_scratch) except -1:
        """Allocate the likelihood's own parameters, and the scratch that `float64_energy` needs."""
        self.n_parameters, self.parameters = n_parameters, self.memory.doubles(n_parameters)
        self.scratch_size += more_scratch
        self.scratch = self.memory.doubles(self.scratch_size)
        return 0

    cdef void derive(self) noexcept nogil:
        """Recompute the cached values that depend on the parameters."""

    cdef void load(self, const double* parameters) noexcept nogil:
        if self.n_parameters:
            memcpy(self.parameters, parameters, self.n_parameters * sizeof(double))
            self.derive()

    cdef double prior_energy(self) noexcept nogil:
        """-log of the normalised prior density of the likelihood's own parameters."""
        return 0

    cdef void fill_curvature(self, double* out) noexcept nogil:
        """The energy's typical second derivative in each output, summed over the rows.

        It sets step sizes, so it must not depend on the outputs, or HMC would not be reversible.
        """

    cdef void row_curvatures(self, Py_ssize_t target, double* out) noexcept nogil:
        """Each row's part of one output's curvature."""
        cdef Py_ssize_t i
        self.fill_curvature(self.curvatures)
        for i in range(self.network.n_rows):
            out[i] = self.curvatures[target] * self.row_weight[i] / self.total_weight

    cdef bint augment(
        self, Py_ssize_t target, const double* fitted, Augmented* rows, Stream* stream
    ) noexcept nogil:
        """Draw whatever makes one target's rows Gaussian given the outputs, if anything does."""
        return False

    cdef double slope_scale(self, bint differentiate) noexcept nogil:
        """The `scale` to pass to a kernel. 0 asks for the energy, so beta is kept above 0."""
        return fmax(self.beta, 1e-30) if differentiate else 0

    cdef double float64_energy(
        self, Py_ssize_t index, double* outputs, double* scratch, double scale, double* each
    ) noexcept nogil:
        """A tile's weighted energy. Each row's unweighted one goes to `each`, unless that is NULL.

        If `scale` is not 0, instead overwrite the outputs with `scale` times the derivatives.
        """
        return 0

    cdef void row_energies(
        self, Py_ssize_t index, double* fitted, double* scratch, double* out
    ) noexcept nogil:
        """The unweighted energy of each row of a tile whose outputs are `fitted`."""
        self.float64_energy(index, fitted, scratch + self.network.stride, 0, scratch)
        memcpy(out, scratch, self.network.rows_in(index) * sizeof(double))

    cdef double tile_energy(
        self, Py_ssize_t index, char* outputs, double* scratch, bint differentiate
    ) noexcept nogil:
        """A tile's energy, or its derivatives in place of the outputs. Both may overwrite them."""
        cdef Py_ssize_t size = self.network.n_outputs * self.network.stride
        self.network.kernels.to_double(scratch, outputs, size)
        cdef double energy = self.float64_energy(
            index, scratch, scratch + size, self.slope_scale(differentiate), NULL
        )
        if differentiate:
            self.network.kernels.from_double(outputs, scratch, size)
        return energy

    cdef double fitted_energy(self) noexcept nogil:
        """The energy of all rows, at the outputs stored in `fitted`."""
        cdef Py_ssize_t size = self.network.n_outputs * self.network.stride, index
        cdef double total = 0
        for index in range(self.network.n_tiles):
            total += self.float64_energy(index, self.fitted + index * size, self.scratch, 0, NULL)
        return total

    cdef double conditional_energy(self, Py_ssize_t index, double value) noexcept nogil:
        self.parameters[index] = value
        self.derive()
        return self.prior_energy() + self.beta * self.fitted_energy()

    cdef void refresh(self, double* parameters, double* fitted, Stream* stream) noexcept nogil:
        """If it `learns`: update the parameters, given all outputs as [tile][output][pattern]."""
