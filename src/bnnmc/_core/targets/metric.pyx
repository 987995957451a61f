"""The mass matrix of HMC, which also scales the steps of a random walk."""

from libc.math cimport NAN, exp, fmod, sqrt
from libc.string cimport memset

from bnnmc._core.base.buffers cimport Memory
from bnnmc._core.base.kernels cimport arrays
from bnnmc._core.base.linalg cimport cholesky, invert_factored
from bnnmc._core.base.random cimport Stream, fill_normal


cdef enum:
    MOST_REFLECTIONS = 1000  # of one column in one step; a trajectory that needs more is rejected


cdef inline void reflect_one(
    double* x, double* velocity, double lower, double upper
) noexcept nogil:
    """Fold a coordinate with a diagonal mass back into its bounds, however often it met them."""
    cdef double width = upper - lower
    cdef double beyond = lower - x[0] if x[0] < lower else x[0] - upper
    cdef double inside = fmod(beyond, 2 * width)
    if inside > width:
        inside = 2 * width - inside
    else:
        velocity[0] = -velocity[0]
    x[0] = lower + inside if x[0] < lower else upper - inside


cdef void reflect_column(
    Block block, double* x, double* velocity, const double* lower, const double* upper
) noexcept nogil:
    """The same under a dense mass, for the column at which the four pointers start.

    Bounds are taken in the order in which they were crossed. Each changes one coordinate of the
    momentum, by the amount that reverses its velocity and so conserves the kinetic energy.
    """
    cdef Py_ssize_t i, k, crossed, _reflection
    cdef double since, longest, impulse
    cdef const double* response
    for _reflection in range(MOST_REFLECTIONS):
        crossed, longest = -1, 0
        for i in range(block.rows):
            k = i * block.width
            if x[k] < lower[k] or x[k] > upper[k]:
                since = (x[k] - (lower[k] if x[k] < lower[k] else upper[k])) / velocity[k]
                if since > longest:
                    crossed, longest = i, since
        if crossed < 0:
            return
        response = block.inverse + crossed * block.rows
        impulse = -2 * velocity[crossed * block.width] / response[crossed]
        for i in range(block.rows):
            velocity[i * block.width] += impulse * response[i]
            x[i * block.width] += longest * impulse * response[i]
    x[0] = NAN


cdef inline void whiten_row(
    Block block, Py_ssize_t row, const double* velocity, double* out
) noexcept nogil:
    memset(out, 0, block.width * sizeof(double))
    arrays.eliminate(
        out, -1, block.matrix + row * (block.rows + 1), 1,
        velocity + block.first + row * block.width, block.width, block.rows - row, block.width,
    )


cdef class Metric:
    """Diagonal, but for leading (rows, width) matrices, whose columns each share one dense block.

    A target sets `mass`, each block's `matrix`, and `time_scale`, the time in which its widest
    directions oscillate by a radian; `factor` derives the rest. It may also set `stretches`:
    coordinates that a drift multiplies as it moves their scale. The energy must allow for that.
    """

    def __cinit__(self, Py_ssize_t size, dense_shapes, *_of_subclass):
        self.size, self.n_blocks, self.memory = size, len(dense_shapes), Memory()
        self.blocks = <Block*>self.memory.zeros(self.n_blocks, sizeof(Block))
        cdef Py_ssize_t k, longest = 0
        for k, (rows, width) in enumerate(dense_shapes):
            if rows < 0 or width < 0 or self.n_dense + rows * width > size:
                raise ValueError("the dense block does not fit the metric")
            self.blocks[k] = Block(
                self.n_dense, rows, width,
                self.memory.doubles(rows * rows), self.memory.doubles(rows * rows),
            )
            self.n_dense += rows * width
            longest = max(longest, rows, width)
        self.mass = self.memory.doubles(size)
        self.inverse = self.memory.doubles(size)
        self.root_inverse = self.memory.doubles(size)
        self.line = self.memory.doubles(longest)

    cdef void factor(self) noexcept nogil:
        cdef Py_ssize_t i, k
        cdef Block block
        for i in range(self.size):
            self.inverse[i] = 1 / self.mass[i]
            self.root_inverse[i] = sqrt(self.inverse[i])
        for k in range(self.n_blocks):
            block = self.blocks[k]
            if not cholesky(block.matrix, block.rows):
                memset(block.matrix, 0, block.rows * block.rows * sizeof(double))
                for i in range(block.rows):
                    block.matrix[i * (block.rows + 1)] = sqrt(
                        self.mass[block.first + i * block.width]
                    )
            invert_factored(block.matrix, block.inverse, block.rows)

    cdef void draw_velocity(self, double* velocity, Stream* stream) noexcept nogil:
        fill_normal(stream, velocity, self.size)
        self.color(velocity)

    cdef void color(self, double* values) noexcept nogil:
        """From independent standard normals to a velocity, in place."""
        cdef Py_ssize_t i, k
        cdef Block block
        cdef double* row
        cdef const double* diagonal
        for k in range(self.n_blocks):
            block = self.blocks[k]
            for i in range(block.rows - 1, -1, -1):
                row = values + block.first + i * block.width
                diagonal = block.matrix + i * (block.rows + 1)
                arrays.eliminate(
                    row, 1 / diagonal[0], diagonal + 1, 1, row + block.width, block.width,
                    block.rows - i - 1, block.width,
                )
        for i in range(self.n_dense, self.size):
            values[i] *= self.root_inverse[i]

    cdef void whiten(self, const double* velocity, double* out) noexcept nogil:
        """The inverse of `color`."""
        cdef Py_ssize_t i, k
        cdef Block block
        for k in range(self.n_blocks):
            block = self.blocks[k]
            for i in range(block.rows):
                whiten_row(block, i, velocity, out + block.first + i * block.width)
        for i in range(self.n_dense, self.size):
            out[i] = velocity[i] / self.root_inverse[i]

    cdef double kinetic_energy(self, const double* velocity) noexcept nogil:
        cdef Py_ssize_t i, k, dense = self.n_dense
        cdef Block block
        cdef double total = arrays.weighted_squares(
            self.mass + dense, velocity + dense, self.size - dense
        )
        for k in range(self.n_blocks):
            block = self.blocks[k]
            for i in range(block.rows):
                whiten_row(block, i, velocity, self.line)
                total += arrays.dot(self.line, self.line, block.width)
        return total / 2

    cdef void reflect(
        self, double* position, double* velocity, const double* lower, const double* upper
    ) noexcept nogil:
        """Correct a straight step for the bounds that it crossed. Reversible, and keeps volume."""
        cdef Py_ssize_t i, k
        cdef Block block
        for k in range(self.n_blocks):
            block = self.blocks[k]
            for i in range(block.first, block.first + block.width):
                reflect_column(block, position + i, velocity + i, lower + i, upper + i)
        for i in range(self.n_dense, self.size):
            if position[i] < lower[i] or position[i] > upper[i]:
                reflect_one(position + i, velocity + i, lower[i], upper[i])

    cdef void locate(self, const double* position) noexcept nogil:
        """Take the position at which a trajectory starts. `drift` follows it from there."""

    cdef void set_stretches(self, double time, const double* velocity) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(self.n_stretches):
            self.stretches[k].factor = exp(time * velocity[self.stretches[k].scale])

    cdef void stretch(self, double* position) noexcept nogil:
        cdef Py_ssize_t k, i
        cdef Stretch* group
        cdef double* values
        for k in range(self.n_stretches):
            group = self.stretches + k
            values = position + group.first
            if group.step == 1:
                arrays.add_scaled(values, group.factor - 1, values, group.count)
            for i in range(0 if group.step == 1 else group.count):
                values[i * group.step] *= group.factor

    cdef void drift(
        self, double* position, double time, double* velocity, const double* lower,
        const double* upper,
    ) noexcept nogil:
        """The position's part of a leapfrog step, within bounds that may be NULL."""
        if self.n_stretches:
            self.set_stretches(time / 2, velocity)
            self.stretch(position)
        arrays.add_scaled(position, time, velocity, self.size)
        if self.n_stretches:
            self.stretch(position)
        if lower != NULL:
            self.reflect(position, velocity, lower, upper)

    cdef void kick(self, double* velocity, double time, const double* gradient) noexcept nogil:
        cdef Py_ssize_t i, k, dense = self.n_dense
        cdef Block block
        for k in range(self.n_blocks):
            block = self.blocks[k]
            if block.width == 1:  # a single column would fill no vector
                for i in range(block.rows):
                    self.line[i] = time * gradient[block.first + i]
                arrays.eliminate(
                    velocity + block.first, 1, self.line, 1, block.inverse, block.rows, block.rows,
                    block.rows,
                )
            elif block.rows:
                arrays.add_matrix_product(
                    velocity + block.first, -time, block.inverse, gradient + block.first,
                    block.rows, block.width,
                )
        arrays.add_product(
            velocity + dense, velocity + dense, -time, self.inverse + dense, gradient + dense,
            self.size - dense,
        )
