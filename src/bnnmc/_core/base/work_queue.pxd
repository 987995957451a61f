cdef class WorkQueue:
    cdef Py_ssize_t unclaimed, unfinished, dismissed
    cdef readonly Py_ssize_t n_workers

    cdef void work_on(self, Py_ssize_t part, Py_ssize_t worker) noexcept nogil
    cdef bint claim(self, Py_ssize_t worker) noexcept nogil
    cdef void share(self, Py_ssize_t n_parts) noexcept nogil
