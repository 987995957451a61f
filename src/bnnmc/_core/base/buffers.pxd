from libc.stdint cimport int64_t


cdef void* address(object array, str dtype, Py_ssize_t size, bint writable) except NULL
cdef const double* read_doubles(object array, Py_ssize_t size) except NULL
cdef double* write_doubles(object array, Py_ssize_t size) except NULL
cdef const int64_t* read_indices(object array, Py_ssize_t size, Py_ssize_t limit) except NULL


cdef class Memory:
    cdef list blocks

    cdef void* zeros(self, Py_ssize_t count, Py_ssize_t itemsize) except NULL
    cdef double* doubles(self, Py_ssize_t count) except NULL
    cdef double* copy(self, object values, Py_ssize_t count) except NULL


cdef class StopFlag:
    cdef volatile bint raised
