cdef bint cholesky_row(double* matrix, Py_ssize_t n, Py_ssize_t row) noexcept nogil
cdef bint cholesky(double* matrix, Py_ssize_t n) noexcept nogil
cdef double log_diagonal(const double* lower, Py_ssize_t n) noexcept nogil
cdef void solve_lower(const double* lower, double* x, Py_ssize_t n) noexcept nogil
cdef void solve_transposed(const double* lower, double* x, Py_ssize_t n) noexcept nogil
cdef void invert_factored(const double* lower, double* inverse, Py_ssize_t n) noexcept nogil
cdef void diagonalize(double* matrix, double* vectors, Py_ssize_t n) noexcept nogil
