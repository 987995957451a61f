"""The readout's regressions on a changing set of features, with the coefficients integrated out.

With features F, regression j has the precision A = s F'F + ridge and b = F't. Its part of the
energy is log|A| / 2 - b' inv(A) b / 2. Here it is held as a root R, with R'R = inv(A), and
z = R b. The inverse itself would lose twice the digits, and updates to R would pile up errors.
"""

from cython cimport final
from libc.math cimport INFINITY, isfinite, log, sqrt
from libc.string cimport memcpy, memset

from bnnmc._core.base.buffers cimport Memory
from bnnmc._core.base.kernels cimport LINEAR, Tile, arrays
from bnnmc._core.base.random cimport Stream, normal
from bnnmc._core.targets.readout cimport LEAST_RIDGE, Readout


cdef enum:
    BAND = 3  # the lines that one product makes
    GRAIN = 8  # doubles in the widest vector
    GRAM_COLUMNS = 256
    GRAM_LINES = 6


cdef inline void combine(
    Basis basis, double* out, const double* lines, Py_ssize_t columns, Py_ssize_t stride,
    const double* weights, Py_ssize_t n_in, Py_ssize_t n_out,
) noexcept nogil:
    """out = weights' lines, over whole vectors."""
    cdef Tile tile = Tile((columns + GRAIN - 1) & -GRAIN, stride)
    basis.readout.kernels64.forward(tile, out, lines, weights, NULL, n_in, n_out, LINEAR)


cdef inline double* products(Basis basis, Py_ssize_t feature) noexcept nogil:
    """This feature's row of the Gram matrix. Its products with the targets come just before."""
    return basis.gram + (basis.n + feature) * basis.n_lines + basis.n


cdef inline double right_side(Basis basis, Py_ssize_t j, Py_ssize_t feature) noexcept nogil:
    cdef const double* with_targets = products(basis, feature) - basis.n
    cdef double total = 0
    cdef Py_ssize_t k
    for k in range(basis.n):
        total += basis.readout.target_loadings[j * basis.n + k] * with_targets[k]
    return total


cdef inline double square(Basis basis, Py_ssize_t j, Py_ssize_t feature) noexcept nogil:
    return basis.readout.eigenvalues[j] * products(basis, feature)[feature]


cdef inline double ridge(Basis basis, Py_ssize_t j, Py_ssize_t feature) noexcept nogil:
    cdef double least = LEAST_RIDGE * square(basis, j, feature)
    cdef double value = 1 if feature else 1 / basis.constant_variance
    return value if value > least else least


cdef inline void eliminate_band(
    Basis basis, Py_ssize_t j, Py_ssize_t first, Py_ssize_t count
) noexcept nogil:
    """Cholesky's elimination on [b | A | I], which ends as [z | L' | R].

    R grows from the left of a line as L' is used up, so the two share it.
    """
    cdef Py_ssize_t m = basis.m, stride = basis.n * basis.width, row, k, c
    cdef double* root = basis.roots + j * basis.width
    cdef double eigenvalue = basis.readout.eigenvalues[j], factor
    cdef const double* gram
    cdef double* line
    for k in range(first):
        for c in range(count):
            basis.picked[k * count + c] = -root[k * stride + 1 + first + c]
    if first:
        combine(basis, root + first * stride, root, m + 1, stride, basis.picked, first, count)
    for k in range(first):
        for c in range(count):
            root[k * stride + 1 + first + c] = 0
    for row in range(first, first + count):
        line, gram = root + row * stride, products(basis, row)
        if first == 0:
            memset(line, 0, basis.width * sizeof(double))
        for c in range(first, row):
            line[1 + c] = 0
        line[0] += right_side(basis, j, row)
        for c in range(row, m):
            line[1 + c] += eigenvalue * gram[c]
        line[1 + row] += ridge(basis, j, row)
        for k in range(first, row):
            arrays.add_scaled(line, -root[k * stride + 1 + row], root + k * stride, basis.width)
            root[k * stride + 1 + row] = 0
        factor, line[1 + row] = 1 / sqrt(line[1 + row]), 1
        for c in range(m + 1):
            line[c] *= factor


@final
cdef class Basis:
    """Holds `m` features, each a `line` times the root of the row weights. The first is constant.

    The readout supplies the targets and noise. A coefficient's prior variance is that of a hidden
    unit's, but for the constant's, which is `constant_variance` times that. `roots` is
    [row][regression][z, then R], with a spare row after the last. `work` counts multiplications.
    """

    def __cinit__(self, Readout readout not None):
        cdef Py_ssize_t m = readout.n_features, n = readout.n_targets, stride = readout.stride
        cdef Py_ssize_t width = (m + GRAIN) & -GRAIN
        self.readout, self.memory, self.m, self.n, self.n_lines = readout, Memory(), 1, n, n + m
        self.tile = Tile((readout.network.n_rows + GRAIN - 1) & -GRAIN, stride)
        self.lines = self.memory.doubles((n + m) * stride)
        self.gram = self.memory.doubles((n + m) * (n + m))
        self.roots = self.memory.doubles((m + 1) * n * width)
        self.band = self.memory.doubles(BAND * width)
        self.picked = self.memory.doubles(GRAM_LINES * (m + 1) * n)
        self.mixing = self.memory.doubles((n + m) * max(m, n))
        memcpy(self.lines, readout.lines + m * stride, n * stride * sizeof(double))
        memcpy(self.line(0), readout.root_weight, stride * sizeof(double))
        self.update_gram(-n, 1)

    cdef double* line(self, Py_ssize_t feature) noexcept nogil:
        return self.lines + (self.n + feature) * self.tile.stride

    cdef void update_gram(self, Py_ssize_t first, Py_ssize_t end) noexcept nogil:
        """Add these features' products, with each other and all before them, to the Gram matrix."""
        cdef Py_ssize_t count, reach, start, i, k
        while first < end:
            count = min(GRAM_LINES, end - first)
            reach, start = self.n + first + count, 0
            memset(self.picked, 0, count * reach * sizeof(double))
            while start < self.tile.columns:
                self.readout.kernels64.outer(
                    Tile(min(GRAM_COLUMNS, self.tile.columns - start), self.tile.stride),
                    self.picked, self.line(first) + start, self.lines + start, count, reach,
                )
                start += GRAM_COLUMNS
            for i in range(reach - count, reach):
                for k in range(i + 1):
                    self.gram[i * self.n_lines + k] = self.gram[k * self.n_lines + i] = (
                        self.picked[(i - reach + count) * reach + k]
                    )
            self.work += count * reach * self.tile.columns
            first += count

    cdef void remove(self, Py_ssize_t feature) noexcept nogil:
        """Drop a feature, and move the last into its place."""
        self.m -= 1
        if feature < self.m:
            memcpy(self.line(feature), self.line(self.m), self.tile.stride * sizeof(double))
            products(self, self.m)[feature] = products(self, self.m)[self.m]
            copy_products(self, feature, self.m)

    cdef void factor(self) noexcept nogil:
        """Factor for the current features, noise and scales. The methods below need this first."""
        cdef Py_ssize_t first = 0, j
        self.width = (self.m + GRAIN) & -GRAIN
        while first < self.m:
            for j in range(self.n):
                eliminate_band(self, j, first, min(BAND, self.m - first))
            first += BAND
        self.work += self.n * self.m * (self.m * self.m + 1500)

    cdef double energy(self) noexcept nogil:
        """-log of the tempered marginal likelihood."""
        cdef Py_ssize_t n = self.n, row, j
        cdef const double* line
        cdef double total = 2 * self.readout.noise.constant
        for row in range(n):
            total += arrays.dot(
                self.readout.noise.precision + row * n, self.gram + row * self.n_lines, n
            )
        total *= self.readout.noise.beta
        for row in range(self.m):
            for j in range(n):
                line = self.roots + (row * n + j) * self.width
                total -= log(line[1 + row] * line[1 + row] * ridge(self, j, row))
                total -= line[0] * line[0]
        return total / 2 if isfinite(total) else INFINITY

    cdef double energy_of_next(self) noexcept nogil:
        """What feature `m`, which is already in the Gram matrix, would add to the energy."""
        cdef Py_ssize_t m = self.m, n = self.n, j, row
        cdef double total = 0, projection, rest, fit
        memset(self.band, 0, self.width * sizeof(double))
        memcpy(self.band + 1, products(self, m), m * sizeof(double))
        memset(self.picked, 0, m * n * sizeof(double))
        self.readout.kernels64.outer(
            Tile(self.width, self.width), self.picked, self.band, self.roots, 1, m * n
        )
        for j in range(n):
            # The Schur complement: what is left of A and b after projecting on the others.
            rest, fit = square(self, j, m) + ridge(self, j, m), right_side(self, j, m)
            for row in range(m):
                projection = self.readout.eigenvalues[j] * self.picked[row * n + j]
                rest -= projection * projection
                fit -= projection * self.roots[(row * n + j) * self.width]
            total += log(rest / ridge(self, j, m)) - fit * fit / rest
        self.work += n * m * (m + 100)
        return total / 2 if isfinite(total) else INFINITY

    cdef void differentiate(self, double* slopes) noexcept nogil:
        """The energy's derivatives in each line after the constant.

        With the means u = R'z, they are the sum over regressions of s F (R'R + u u') - t u'.
        """
        cdef Py_ssize_t m = self.m, n = self.n, units = m - 1, first = 0, count, row, j, k
        cdef double* means = solve(self, NULL)
        cdef double* of_features = self.mixing + n * units
        cdef const double* line
        cdef double eigenvalue
        memset(self.mixing, 0, n * units * sizeof(double))
        for j in range(n):
            for k in range(n):
                arrays.add_scaled(
                    self.mixing + k * units, -self.readout.target_loadings[j * n + k],
                    means + j * self.width + 2, units,
                )
        # The lower triangle, a band at a time. The means count as a last row of each root.
        while first < m:
            count, line = min(BAND, m - first), self.roots + first * n * self.width
            for j in range(n):
                eigenvalue = self.readout.eigenvalues[j]
                for row in range(m + 1 - first):
                    for k in range(count):
                        self.picked[(row * n + j) * count + k] = (
                            eigenvalue * line[(row * n + j) * self.width + 1 + first + k]
                        )
            combine(
                self, self.band, line, 1 + first + count, self.width, self.picked,
                (m + 1 - first) * n, count,
            )
            for row in range(first, first + count):
                line = self.band + (row - first) * self.width + 1
                for k in range(row):
                    of_features[row * units + k] = line[k + 1]
                    of_features[k * units + row - 1] = line[k]
            first += count
        combine(
            self, slopes, self.lines, self.tile.columns, self.tile.stride, self.mixing, n + m, units
        )
        self.work += (n + m) * m * self.tile.columns + n * m * m * m / 2

    cdef void fill_mean_squares(self, double* out) noexcept nogil:
        """The posterior mean square of each feature's coefficients, in units of the noise."""
        cdef Py_ssize_t row, j, k
        cdef const double* line
        cdef double eigenvalue
        solve(self, NULL)
        memset(out, 0, self.m * sizeof(double))
        for row in range(self.m + 1):
            for j in range(self.n):
                line = self.roots + (row * self.n + j) * self.width + 1
                eigenvalue = self.readout.eigenvalues[j]
                for k in range(min(row + 1, self.m)):
                    out[k] += eigenvalue * line[k] * line[k]

    cdef void draw(self, double* outputs, Stream* stream) noexcept nogil:
        """Draw each output's line from its conditional, times the root of the row weights."""
        cdef Py_ssize_t n = self.n, i, j, k
        cdef const double* drawn = solve(self, stream)
        memset(self.mixing, 0, self.m * n * sizeof(double))
        for j in range(n):
            for i in range(self.m):
                for k in range(n):
                    self.mixing[i * n + k] += (
                        drawn[j * self.width + 1 + i] * self.readout.directions[j * n + k]
                    )
        combine(
            self, outputs, self.line(0), self.tile.columns, self.tile.stride, self.mixing, self.m, n
        )


cdef void copy_products(Basis basis, Py_ssize_t feature, Py_ssize_t source) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(-basis.n, basis.m):
        products(basis, feature)[k] = products(basis, k)[feature] = products(basis, source)[k]


cdef double* solve(Basis basis, Stream* stream) noexcept nogil:
    """Fills the spare row with coefficients: a draw, or with no stream their mean."""
    cdef Py_ssize_t m = basis.m, stride = basis.n * basis.width, row, j
    cdef double* spare = basis.roots + m * stride
    cdef const double* root
    for j in range(basis.n):
        root = basis.roots + j * basis.width
        for row in range(m):
            basis.picked[row] = root[row * stride] + (0 if stream == NULL else normal(stream))
        combine(basis, spare + j * basis.width, root, m + 1, stride, basis.picked, m, 1)
    return spare
