from cython cimport final
from libc.stdint cimport int64_t

from bnnmc._core.base.buffers cimport Memory
from bnnmc._core.base.kernels cimport Tile, TileKernels
from bnnmc._core.network.lookups cimport Lookups
from bnnmc._core.network.sparse cimport SparseInputs


cdef struct Layer:
    Py_ssize_t n_in, n_out
    Py_ssize_t first_weight
    Py_ssize_t first_line  # of its results, in a workspace


@final
cdef class Network:
    cdef Memory memory
    cdef const TileKernels* kernels
    cdef Layer* layers
    cdef Layer linear  # straight from the inputs to the first outputs, if its n_out is not 0
    cdef Lookups lookups
    cdef readonly SparseInputs sparse
    cdef int64_t* input_lines  # each input's line in a tile
    cdef Py_ssize_t spare_line  # the first after the outputs, in a workspace
    cdef Py_ssize_t first_missing, n_missing  # the weights that are missing cells
    cdef Py_ssize_t n_layer_weights
    cdef int activation
    cdef public bint coarse
    cdef readonly Py_ssize_t n_layers, n_inputs, n_outputs, n_weights, n_rows
    cdef Py_ssize_t n_tiles, tile_rows, stride, line_bytes
    cdef char* inputs
    cdef char* weights
    cdef Py_ssize_t n_offsets
    cdef double* offsets  # [row][offset]
    cdef bint has_moving_offsets
    cdef char* negated_offsets  # in tiles, for a kernel that only subtracts

    cdef char* pack(self, object table) except NULL
    cdef char* pack_as(self, object table, Py_ssize_t itemsize) except NULL
    cdef char* pack_tiles(self, object table, Py_ssize_t n_tiles, Py_ssize_t itemsize) except NULL
    cdef char* new_workspace(self) except NULL
    cdef void set_weights(self, const double* weights, Py_ssize_t count) noexcept nogil
    cdef void set_offsets(self, Py_ssize_t output, double* values) noexcept nogil
    cdef Tile tile(self, Py_ssize_t index) noexcept nogil
    cdef Py_ssize_t rows_in(self, Py_ssize_t index) noexcept nogil
    cdef char* forward(self, Py_ssize_t index, char* workspace, Py_ssize_t depth) noexcept nogil
    cdef char* forward_layer(
        self, Py_ssize_t index, Tile tile, char* workspace, Py_ssize_t depth
    ) noexcept nogil
    cdef double offset(self, Py_ssize_t row, Py_ssize_t output) noexcept nogil
    cdef char* linear_outputs(self, Py_ssize_t index, char* workspace) noexcept nogil
    cdef void backward_to_lookups(
        self, Py_ssize_t index, char* workspace, double* gradient, const char* path_slopes
    ) noexcept nogil
    cdef void backward(
        self, Py_ssize_t index, char* workspace, double* gradient, const char* path_slopes
    ) noexcept nogil
    cdef void set_unit(self, const double* weights, Py_ssize_t unit) noexcept nogil
    cdef void forward_unit(self, Py_ssize_t index, char* line) noexcept nogil
