from bnnmc._core.base.kernels cimport NoiseKernels
from bnnmc._core.likelihoods.likelihood cimport Likelihood


cdef class Noise(Likelihood):
    cdef Py_ssize_t n_targets, sliced_at_once
    cdef bint heteroscedastic, factored
    cdef double df, log_determinant
    cdef const NoiseKernels* kernels
    cdef const double* rows  # packed for the kernel
    cdef const double* targets
    cdef const double* errors
    cdef const double* normalizer
    cdef double* start
    cdef double* matrix
    cdef double* factor
    cdef double* precision

    cdef void summarize(self) noexcept nogil


cdef class PlainNoise(Noise):
    cdef char* packed_targets
    cdef char* packed_weights
    cdef char* whitener
    cdef double* scatter
