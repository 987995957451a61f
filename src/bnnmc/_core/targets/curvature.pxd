from bnnmc._core.base.buffers cimport Memory
from bnnmc._core.likelihoods.likelihood cimport Likelihood
from bnnmc._core.targets.metric cimport Block, Metric
from bnnmc._core.network.perceptron cimport Network
from bnnmc._core.network.prior cimport Prior


cdef class Curvature:
    cdef Memory memory
    cdef Network network
    cdef Likelihood likelihood
    cdef Prior prior
    cdef Py_ssize_t dense_rows
    cdef const double* squares
    cdef const double* moments
    cdef double* activity
    cdef double* slope
    cdef double* above
    cdef double* below
    cdef double* of_inputs
    cdef double* of_weights  # the likelihood's, in each weight of a layer by itself
    cdef double* of_units  # for each layer, in a typical unit's summed input
    cdef double* of_outputs
    cdef const double* shares  # of the offset outputs' curvatures that effects leave, or NULL
    cdef bint is_reparameterized, is_deflated

    cdef void measure_lookups(self, double* spread) noexcept nogil
    cdef double usage(self, Py_ssize_t tile, Py_ssize_t entry) noexcept nogil
    cdef double precision(self, Py_ssize_t weight) noexcept nogil
    cdef double share(self, Py_ssize_t depth) noexcept nogil
    cdef void propagate_signal(self) noexcept nogil
    cdef void fill_block(self, Block block, double curvature) noexcept nogil
    cdef void fill_linear_path(self, Metric metric) noexcept nogil
    cdef void fill_lookups(self, Metric metric, const double* of_units) noexcept nogil
    cdef void fill(self, Metric metric) noexcept nogil
