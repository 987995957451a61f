"""Factorisations of small row-major matrices.

LAPACK would start threads of its own inside a chain's, and costs 0.4 s to import from SciPy.
"""

from libc.math cimport copysign, fabs, hypot, log, sqrt
from libc.string cimport memset

from bnnmc._core.base.kernels cimport arrays


cdef inline double dot(const double* a, const double* b, Py_ssize_t n) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t i
    if n >= 8:
        return arrays.dot(a, b, n)
    for i in range(n):
        total += a[i] * b[i]
    return total


cdef bint cholesky_row(double* matrix, Py_ssize_t n, Py_ssize_t row) noexcept nogil:
    """Extend by one row the Cholesky factor that the rows above hold. False if there is none."""
    cdef double* line = matrix + row * n
    cdef Py_ssize_t j
    for j in range(row):
        line[j] = (line[j] - dot(line, matrix + j * n, j)) / matrix[j * n + j]
    line[row] = sqrt(line[row] - dot(line, line, row))
    return line[row] > 0


cdef bint cholesky(double* matrix, Py_ssize_t n) noexcept nogil:
    """Replace the lower triangle with its Cholesky factor. False if not positive definite.

    The upper triangle is overwritten with the transpose, whose rows suit vectors.
    """
    cdef Py_ssize_t i, j
    cdef double* row
    cdef double pivot
    for i in range(n):
        row = matrix + i * n
        for j in range(i + 1, n):
            row[j] = matrix[j * n + i]
        arrays.eliminate(row + i, 1, row, 1, matrix + i, n, i, n - i)
        pivot = row[i] = sqrt(row[i])
        if not pivot > 0:
            return False
        pivot = 1 / pivot
        for j in range(i + 1, n):
            row[j] = matrix[j * n + i] = pivot * row[j]
    return True


cdef double log_diagonal(const double* lower, Py_ssize_t n) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(n):
        total += log(lower[i * n + i])
    return total


cdef void solve_lower(const double* lower, double* x, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        x[i] = (x[i] - dot(lower + i * n, x, i)) / lower[i * n + i]


cdef void solve_transposed(const double* lower, double* x, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i, j
    for i in range(n - 1, -1, -1):
        x[i] /= lower[i * n + i]
        for j in range(i):
            x[j] -= x[i] * lower[i * n + j]


cdef void invert_factored(const double* lower, double* inverse, Py_ssize_t n) noexcept nogil:
    """The inverse of the matrix whose Cholesky factor is `lower`."""
    cdef Py_ssize_t i, j
    cdef double* row
    cdef double pivot, diagonal
    # From the last row up, by Takahashi's recurrence.
    memset(inverse, 0, n * n * sizeof(double))
    for i in range(n - 1, -1, -1):
        row = inverse + i * n
        pivot = diagonal = 1 / lower[i * n + i]
        if i + 1 < n:
            arrays.eliminate(
                row + i + 1, pivot, lower + (i + 1) * n + i, n, row + n + i + 1, n, n - i - 1,
                n - i - 1,
            )
        for j in range(i + 1, n):
            diagonal -= row[j] * lower[j * n + i]
            inverse[j * n + i] = row[j]
        row[i] = pivot * diagonal


cdef void rotate(
    double* a, double* b, Py_ssize_t n, Py_ssize_t step, double cosine, double sine
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        a[i * step], b[i * step] = (
            cosine * a[i * step] - sine * b[i * step], sine * a[i * step] + cosine * b[i * step]
        )


cdef void diagonalize(double* matrix, double* vectors, Py_ssize_t n) noexcept nogil:
    """Jacobi's method: eigenvalues end on the diagonal, eigenvectors in the rows of `vectors`."""
    cdef Py_ssize_t p, q, _sweep
    cdef double off, half_gap, tangent, cosine
    cdef bint rotated
    memset(vectors, 0, n * n * sizeof(double))
    for p in range(n):
        vectors[p * n + p] = 1
    for _sweep in range(50):
        rotated = False
        for p in range(n):
            for q in range(p + 1, n):
                off = matrix[p * n + q]
                if not fabs(off) > 1e-15 * sqrt(fabs(matrix[p * n + p] * matrix[q * n + q])):
                    continue
                half_gap = (matrix[q * n + q] - matrix[p * n + p]) / (2 * off)
                tangent = copysign(1, half_gap) / (fabs(half_gap) + hypot(half_gap, 1))
                cosine = 1 / hypot(tangent, 1)
                rotate(matrix + p * n, matrix + q * n, n, 1, cosine, cosine * tangent)
                rotate(matrix + p, matrix + q, n, n, cosine, cosine * tangent)
                rotate(vectors + p * n, vectors + q * n, n, 1, cosine, cosine * tangent)
                rotated = True
        if not rotated:
            return
