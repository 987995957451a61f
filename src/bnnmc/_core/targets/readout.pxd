from bnnmc._core.base.buffers cimport Memory
from bnnmc._core.base.kernels cimport TileKernels
from bnnmc._core.network.perceptron cimport Network
from bnnmc._core.likelihoods.elliptical cimport PlainNoise
from bnnmc._core.base.random cimport Stream


cdef double LEAST_RIDGE


cdef class Readout:
    cdef Memory memory
    cdef Network network
    cdef PlainNoise noise
    cdef const TileKernels* kernels64
    cdef bint least_squares
    cdef Py_ssize_t first_weight, n_features, n_targets, n_lines, stride
    cdef Py_ssize_t* order
    cdef char* workspace
    cdef double* targets  # [row][target], less any offsets
    cdef double* root_weight
    cdef double* lines
    cdef double* gram
    cdef double* ridge
    cdef double* eigenvalues
    cdef double* directions
    cdef double* target_loadings
    cdef double* factors
    cdef double* solved
    cdef double* partial
    cdef double* spare

    cdef void take_targets(self) noexcept nogil
    cdef void condition(self, const double* prior_precision) noexcept nogil
    cdef void store_line(self, Py_ssize_t line, Py_ssize_t index, char* values) noexcept nogil
    cdef void subtract_linear_path(self, Py_ssize_t index) noexcept nogil
    cdef void set_features(self, const double* weights) noexcept nogil
    cdef void set_feature(self, const double* weights, Py_ssize_t unit) noexcept nogil
    cdef void put_last(self, Py_ssize_t feature) noexcept nogil
    cdef double eliminate(self, Py_ssize_t first_row) noexcept nogil
    cdef void draw(self, double* weights, Stream* stream) noexcept nogil
