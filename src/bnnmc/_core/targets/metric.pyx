"""The mass matrix, through which a target hints at the step size of each coordinate."""

from libc.math cimport sqrt
from libc.string cimport memset

from bnnmc._core.base.buffers cimport Memory
from bnnmc._core.base.kernels cimport arrays
from bnnmc._core.base.linalg cimport cholesky, invert_factored, solve_transposed
from bnnmc._core.base.random cimport Stream, fill_normal


cdef class Metric:
    """Diagonal, but for the first rows x width coordinates, whose columns share one dense block.

    A target sets `mass`, `block` and `slowest`, the time in which its loosest directions turn by
    a radian; `factor` derives the rest.
    """

    def __cinit__(self, Py_ssize_t size, Py_ssize_t rows, Py_ssize_t width):
        if rows < 0 or width < 0 or <object>rows * width > size:
            raise ValueError("the dense block does not fit the metric")
        self.size, self.rows, self.width = size, rows, width
        self.memory = Memory()
        self.mass = self.memory.doubles(size)
        self.inverse = self.memory.doubles(size)
        self.root_inverse = self.memory.doubles(size)
        self.block = self.memory.doubles(rows * rows)
        self.block_inverse = self.memory.doubles(rows * rows)
        self.line = self.memory.doubles(max(rows, width))

    cdef void factor(self) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.size):
            self.inverse[i] = 1 / self.mass[i]
            self.root_inverse[i] = sqrt(self.inverse[i])
        if not cholesky(self.block, self.rows):
            memset(self.block, 0, self.rows * self.rows * sizeof(double))
            for i in range(self.rows):
                self.block[i * self.rows + i] = sqrt(self.mass[i * self.width])
        invert_factored(self.block, self.block_inverse, self.rows)

    cdef void draw_velocity(self, double* velocity, Stream* stream) noexcept nogil:
        cdef Py_ssize_t i, j, dense = self.rows * self.width
        for j in range(self.width):
            fill_normal(stream, self.line, self.rows)
            solve_transposed(self.block, self.line, self.rows)
            for i in range(self.rows):
                velocity[i * self.width + j] = self.line[i]
        fill_normal(stream, velocity + dense, self.size - dense)
        for i in range(dense, self.size):
            velocity[i] *= self.root_inverse[i]

    cdef double kinetic_energy(self, const double* velocity) noexcept nogil:
        cdef Py_ssize_t i, k, dense = self.rows * self.width
        cdef double total = arrays.weighted_squares(
            self.mass + dense, velocity + dense, self.size - dense
        )
        for i in range(self.rows):
            memset(self.line, 0, self.width * sizeof(double))
            for k in range(i, self.rows):
                arrays.add_scaled(
                    self.line, self.block[k * self.rows + i], velocity + k * self.width, self.width
                )
            total += arrays.dot(self.line, self.line, self.width)
        return total / 2

    cdef void kick(self, double* velocity, double time, const double* gradient) noexcept nogil:
        cdef Py_ssize_t dense = self.rows * self.width
        if dense:
            arrays.add_matrix_product(
                velocity, -time, self.block_inverse, gradient, self.rows, self.width
            )
        arrays.add_product(
            velocity + dense, velocity + dense, -time, self.inverse + dense, gradient + dense,
            self.size - dense,
        )
