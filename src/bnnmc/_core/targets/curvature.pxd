from bnnmc._core.base.buffers cimport Memory
from bnnmc._core.likelihoods.likelihood cimport Likelihood
from bnnmc._core.targets.metric cimport Metric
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

    cdef double precision(self, Py_ssize_t weight) noexcept nogil
    cdef void propagate_signal(self) noexcept nogil
    cdef void fill(self, Metric metric) noexcept nogil
