from bnnmc._core.base.random cimport Stream
from bnnmc._core.base.slice_sampling cimport SliceSampler


cdef struct Group:
    Py_ssize_t first, count, step, scale
    bint jeffreys
    double factor, lower, upper
    double squares
    Py_ssize_t next  # under the same scale, or -1


cdef struct Scale:
    Py_ssize_t parent, count
    double log_median, width
    Py_ssize_t first_group, first_child, next_sibling  # -1 ends a list


cdef class Prior(SliceSampler):
    cdef readonly Py_ssize_t n_weights, n_scales
    cdef Py_ssize_t n_groups
    cdef Group* groups
    cdef Scale* scales
    cdef bint bounded, has_jeffreys, augmented
    cdef double* log_scale
    cdef double* precision
    cdef double* lower
    cdef double* upper
    cdef double* gathered
    cdef const double* weights

    cdef void load(self, const double* log_scales) noexcept nogil
    cdef void derive_precisions(self) noexcept nogil
    cdef void set_precision(self, Group* group, double precision) noexcept nogil
    cdef double group_scale(self, Group* group) noexcept nogil
    cdef double jeffreys_energy(
        self, Group* group, const double* weights, double cutoff
    ) noexcept nogil
    cdef bint allows(self, const double* weights, Py_ssize_t count) noexcept nogil
    cdef double unbounded_energy(self, const double* weights, Py_ssize_t count) noexcept nogil
    cdef double truncation_energy(self) noexcept nogil
    cdef double truncation_rise(self, Py_ssize_t index, double log_factor) noexcept nogil
    cdef double energy(self, const double* weights, Py_ssize_t count) noexcept nogil
    cdef double hyper_energy(self, Py_ssize_t count) noexcept nogil
    cdef double own_energy(self, Py_ssize_t index) noexcept nogil
    cdef void gradient(self, const double* weights, double* out) noexcept nogil
    cdef void augment(self, const double* weights, Stream* stream) noexcept nogil
    cdef void refresh(
        self, const double* weights, double* log_scales, Stream* stream
    ) noexcept nogil
    cdef void stretch(self, double* weights, Py_ssize_t index, double log_factor) noexcept nogil
