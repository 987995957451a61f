from bnnmc._core.base.buffers cimport Memory


cdef class Covariance:
    cdef Memory memory
    cdef readonly Py_ssize_t size, n_parameters
    cdef bint known, jeffreys
    cdef double floor, shape, rate, maximum, log_cutoff, cutoff_width, constant
    cdef double* root

    cdef void build(self, const double* parameters, double* matrix) noexcept nogil
    cdef double prior_energy(self, const double* parameters) noexcept nogil
    cdef double summed_prior_energy(self, const double* parameters, Py_ssize_t n) noexcept nogil
