from bnnmc._core.base.buffers cimport Memory
from bnnmc._core.targets.metric cimport Metric
from bnnmc._core.base.random cimport Stream


cdef class Target:
    cdef Memory memory
    cdef readonly Py_ssize_t size, state_size
    cdef list dense_shapes  # as Metric takes them
    cdef const double* lower
    cdef const double* upper
    cdef bint failed

    cdef void load(self, const double* state) noexcept nogil
    cdef bint allows(self, const double* position) noexcept nogil
    cdef double energy(self, const double* position) noexcept nogil
    cdef void gradient(self, const double* position, double* out) noexcept nogil
    cdef void stochastic_gradient(
        self, const double* position, double* out, Stream* stream
    ) noexcept nogil
    cdef void begin_trajectory(self, const double* position, Stream* stream) noexcept nogil
    cdef Metric new_metric(self, Py_ssize_t size)
    cdef void fill_metric(self, Metric metric) noexcept nogil
    cdef void enter(self, double* position) noexcept nogil
    cdef void leave(self, double* position) noexcept nogil
    cdef void arrive(self, double* state) noexcept nogil
    cdef double focus(self, const double* position, Py_ssize_t block, bint is_first) noexcept nogil
    cdef double block_energy(self, const double* position) noexcept nogil
    cdef void release(self, const double* position) noexcept nogil
    cdef void complete(self, double* state, Stream* stream) noexcept nogil
    cdef double refresh(self, double* state, Stream* stream) noexcept nogil
