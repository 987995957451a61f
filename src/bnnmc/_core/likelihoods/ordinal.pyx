"""The likelihood of ordered classes: a logistic value, cut at learned points (McCullagh 1980)."""

from libc.math cimport INFINITY, M_PI, log, sqrt
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from bnnmc._core.base.buffers cimport read_indices
from bnnmc._core.base.kernels cimport LARGEST_LOG_SCALE, ClassKernels, Tile, active
from bnnmc._core.base.random cimport Stream
from bnnmc._core.likelihoods.likelihood cimport Likelihood
from bnnmc._core.network.perceptron cimport Network

import numpy as np

LOG_SCALE_LIMIT = LARGEST_LOG_SCALE


cdef enum:
    WEIGHT, LOWER, UPPER, N_LINES
    LANES = 8  # the most that a kernel has in float64

cdef double FAR = 1e15  # the outer edges of the first and the last class


cdef class Ordinal(Likelihood):
    """The two outputs are the logistic's location and its log scale. `ranks` count from 0.

    The parameters are the cutpoints, which are sorted normal values with sd `prior_sd`. One affects
    only the two classes beside it, so it is sampled on a copy of the rows in order of class.
    """

    cdef const ClassKernels* kernels
    cdef const int64_t* ranks
    cdef const int64_t* places  # of each row in that copy, where each class fills whole vectors
    cdef const int64_t* starts  # of each class there
    cdef object kept
    cdef Py_ssize_t n_places
    cdef char* rows
    cdef double* wide_rows
    cdef double* sorted_rows
    cdef double* sorted_outputs
    cdef double* edges  # the cutpoints, between two far ends
    cdef double prior_sd, information

    def __cinit__(self, Network network, ranks, Py_ssize_t n_classes, row_weights, double prior_sd):
        self.attach(network, row_weights)
        if network.n_outputs != 2 or n_classes < 2 or not prior_sd > 0:
            raise ValueError("ordered classes need two outputs, two classes and a prior")
        cdef Py_ssize_t n = network.n_rows, row
        ranks = np.array(ranks, dtype=np.int64)
        self.ranks = read_indices(ranks, n, n_classes)
        counts = np.bincount(ranks, minlength=n_classes)
        padding = np.append(0, np.cumsum(-counts % LANES))
        starts = (np.append(0, np.cumsum(counts)) + padding).astype(np.int64)
        places = (np.argsort(np.argsort(ranks, kind="stable")) + padding[ranks]).astype(np.int64)
        self.kept, self.n_places = (ranks, places, starts), starts[n_classes]
        self.places = read_indices(places, n, self.n_places)
        self.starts = read_indices(starts, n_classes + 1, self.n_places + 1)
        lines = np.column_stack([row_weights, np.zeros(n), np.ones(n)])
        self.rows, self.wide_rows = network.pack(lines), <double*>network.pack_as(lines, 8)
        self.sorted_rows = self.memory.doubles(N_LINES * self.n_places)
        self.sorted_outputs = self.memory.doubles(2 * self.n_places)
        for row in range(n):
            self.sorted_rows[self.places[row]] = self.row_weight[row]
        self.kernels = active.classes32 if network.kernels.itemsize == 4 else active.classes64
        # A row's information, were the inputs to explain half of it.
        shares = np.bincount(ranks, row_weights) / max(self.total_weight, 1e-300)
        self.information = (1.01 - np.sum(shares**3)) / 6
        self.prior_sd, self.learns = prior_sd, True
        self.reserve(n_classes - 1, 0)
        self.edges = self.memory.doubles(n_classes + 1)
        self.edges[0], self.edges[n_classes] = -FAR, FAR

    cdef void derive(self) noexcept nogil:
        cdef Py_ssize_t stride = self.network.stride, size = N_LINES * stride, index, i
        cdef const int64_t* ranks
        cdef double* rows
        memcpy(self.edges + 1, self.parameters, self.n_parameters * sizeof(double))
        for index in range(self.network.n_tiles):
            ranks, rows = self.ranks + index * self.network.tile_rows, self.wide_rows + index * size
            for i in range(self.network.rows_in(index)):
                rows[LOWER * stride + i] = self.edges[ranks[i]]
                rows[UPPER * stride + i] = self.edges[ranks[i] + 1]
        self.network.kernels.from_double(self.rows, self.wide_rows, self.network.n_tiles * size)

    cdef double prior_energy(self) noexcept nogil:
        cdef Py_ssize_t k
        cdef double total = 0
        for k in range(self.n_parameters):
            if not self.edges[k] < self.edges[k + 1]:
                return INFINITY
            total += (self.parameters[k] / self.prior_sd) ** 2 / 2
            total += log(self.prior_sd * sqrt(2 * M_PI) / (k + 1))
        return total

    cdef void fill_curvature(self, double* out) noexcept nogil:
        out[0] = self.beta * self.total_weight * self.information
        out[1] = 4 * out[0]

    cdef double float64_energy(
        self, Py_ssize_t index, double* outputs, double* scratch, double scale, double* each
    ) noexcept nogil:
        cdef double* rows = self.wide_rows + N_LINES * index * self.network.stride
        return active.classes64.ordered(self.network.tile(index), outputs, rows, scale, each)

    cdef double tile_energy(
        self, Py_ssize_t index, char* outputs, double* scratch, bint differentiate
    ) noexcept nogil:
        return self.kernels.ordered(
            self.network.tile(index), outputs,
            self.rows + N_LINES * index * self.network.line_bytes,
            self.slope_scale(differentiate), NULL,
        )

    cdef double conditional_energy(self, Py_ssize_t index, double value) noexcept nogil:
        cdef Py_ssize_t first = self.starts[index], rank, k
        self.parameters[index] = self.edges[index + 1] = value
        if not self.edges[index] < value < self.edges[index + 2]:
            return INFINITY
        for rank in range(index, index + 2):
            for k in range(self.starts[rank], self.starts[rank + 1]):
                self.sorted_rows[LOWER * self.n_places + k] = self.edges[rank]
                self.sorted_rows[UPPER * self.n_places + k] = self.edges[rank + 1]
        return (value / self.prior_sd) ** 2 / 2 + self.beta * active.classes64.ordered(
            Tile(self.starts[index + 2] - first, self.n_places), self.sorted_outputs + first,
            self.sorted_rows + first, 0, NULL,
        )

    cdef void refresh(self, double* parameters, double* fitted, Stream* stream) noexcept nogil:
        cdef Py_ssize_t stride = self.network.stride, size = self.network.tile_rows, k, cell
        cdef double width = 8 / sqrt(4 + self.beta * self.total_weight)
        for k in range(self.network.n_rows):
            cell = k // size * 2 * stride + k % size
            self.sorted_outputs[self.places[k]] = fitted[cell]
            self.sorted_outputs[self.n_places + self.places[k]] = fitted[cell + stride]
        for k in range(self.n_parameters):
            self.slice(k, self.parameters[k], width, stream)
        memcpy(parameters, self.parameters, self.n_parameters * sizeof(double))
        self.derive()
