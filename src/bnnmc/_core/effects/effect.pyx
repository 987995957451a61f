"""A random effect: Gaussian values that add to one output. Its simplest kind is a group's effect.

Each row belongs to a knot, such as a level or a time, and the rows of a knot share one total. The
totals have the prior covariance K. Whatever the likelihood, an effect sees only Gaussian data at
its knots, whose precisions are the diagonal matrix D.
"""

from cython cimport final
from libc.math cimport INFINITY, exp, fabs, sqrt
from libc.string cimport memcpy, memset

from bnnmc._core.base.buffers cimport Memory, read_doubles, read_indices, write_doubles
from bnnmc._core.base.kernels cimport arrays
from bnnmc._core.base.random cimport RandomStream, Stream, fill_normal
from bnnmc._core.base.slice_sampling cimport scale_energy

import numpy as np

# A parameter is kept this near its median, so that no variance overflows or vanishes.
cdef double FURTHEST = 20
PARAMETER_REACH = FURTHEST


cdef class Effect:
    """Its parameters are logarithms, each with the prior of `scale_energy`."""

    cdef int attach(self, object knots, Py_ssize_t n_knots, object priors) except -1:
        self.memory, self.kept = Memory(), np.array(knots, dtype=np.int64)
        self.n_rows, self.n_knots, self.n_parameters = len(knots), n_knots, len(priors)
        self.knots = read_indices(self.kept, self.n_rows, n_knots)
        self.priors = self.memory.copy(priors, 2 * self.n_parameters)
        self.totals, self.precision = self.memory.doubles(n_knots), self.memory.doubles(n_knots)
        self.data, self.line = self.memory.doubles(n_knots), self.memory.doubles(n_knots)
        self.solved = self.memory.doubles(n_knots)
        return 0

    cdef double prior_energy(self, const double* parameters) noexcept nogil:
        cdef Py_ssize_t k
        cdef double total = 0, distance
        for k in range(self.n_parameters):
            distance = parameters[k] - self.priors[2 * k]
            if fabs(distance) > FURTHEST:
                return INFINITY
            total += scale_energy(distance, self.priors[2 * k + 1])
        return total

    cdef void gather(self, const double* rows, const double* weights, double* line) noexcept nogil:
        """Sum the rows' values by knot, each times its weight unless those are NULL."""
        cdef const int64_t* knots = self.knots
        cdef Py_ssize_t i
        memset(line, 0, self.n_knots * sizeof(double))
        for i in range(self.n_rows):
            line[knots[i]] += rows[i] if weights == NULL else rows[i] * weights[i]

    cdef void take_data(self, const double* rows, const double* precisions) noexcept nogil:
        """Pool the rows' Gaussian observations of the effect."""
        cdef Py_ssize_t k
        self.gather(precisions, NULL, self.precision)
        self.gather(rows, precisions, self.data)
        for k in range(self.n_knots):
            self.data[k] = self.data[k] / self.precision[k] if self.precision[k] > 0 else 0

    cdef void draw(self, double* values, Stream* stream) noexcept nogil:
        """From the posterior after `condition`, by correcting a draw from the prior.

        This is the simulation smoother of Durbin and Koopman (2002).
        """
        cdef Py_ssize_t k
        self.fill_prior(values, stream)
        self.sum_values(values, self.totals)
        fill_normal(stream, self.line, self.n_knots)
        for k in range(self.n_knots):
            self.line[k] = self.line[k] / sqrt(self.precision[k]) if self.precision[k] > 0 else 0
            self.line[k] += self.data[k] - self.totals[k]
        self.solve(self.line)
        self.add_response(self.line, 1, values)
        self.sum_values(values, self.totals)

    cdef double condition(self, const double* parameters) noexcept nogil:
        """Take the parameters and `precision`, which hold for the next three methods.

        Gives the energy of `data` with the effect integrated out, plus log det(D) / 2.
        """
        return 0

    cdef void solve(self, double* line) noexcept nogil:
        """Multiply by the inverse of K + 1 / D."""

    cdef void add_response(self, const double* line, double factor, double* values) noexcept nogil:
        """Add `factor` times the covariance of the values with the totals, times `line`."""

    cdef void fill_prior(self, double* values, Stream* stream) noexcept nogil:
        """Draw the values from their prior."""

    cdef void sum_values(self, const double* values, double* line) noexcept nogil:
        """Each knot's total."""

    def conditional(self, parameters, data, precisions, RandomStream random not None):
        """For the rows' data: the energy of `condition`, and a draw of the values and totals."""
        values = np.empty(self.n_values)
        self.take_data(read_doubles(data, self.n_rows), read_doubles(precisions, self.n_rows))
        energy = self.condition(read_doubles(parameters, self.n_parameters))
        self.draw(write_doubles(values, self.n_values), random.stream)
        totals = np.empty(self.n_knots)
        memcpy(write_doubles(totals, self.n_knots), self.totals, self.n_knots * sizeof(double))
        return energy, values, totals


@final
cdef class Levels(Effect):
    """An independent value for each knot. The one parameter is their log sd."""

    cdef double variance
    cdef double* gains

    def __cinit__(self, knots, Py_ssize_t n_knots, priors):
        self.attach(knots, n_knots, priors)
        if self.n_parameters != 1:
            raise ValueError("independent levels have one parameter")
        self.n_values, self.gains = n_knots, self.memory.doubles(n_knots)

    cdef double condition(self, const double* parameters) noexcept nogil:
        cdef Py_ssize_t k
        cdef double squares = 0, ratio
        cdef LogSum logs = LogSum(0, 1)
        self.variance = exp(2 * parameters[0])
        for k in range(self.n_knots):
            ratio = 1 + self.variance * self.precision[k]
            self.gains[k] = self.precision[k] / ratio
            squares += self.gains[k] * self.data[k] * self.data[k]
            add_log(&logs, ratio)
        return (squares + log_sum(logs)) / 2

    cdef void solve(self, double* line) noexcept nogil:
        arrays.add_product(line, NULL, 1, line, self.gains, self.n_knots)

    cdef void add_response(self, const double* line, double factor, double* values) noexcept nogil:
        arrays.add_scaled(values, factor * self.variance, line, self.n_knots)

    cdef void fill_prior(self, double* values, Stream* stream) noexcept nogil:
        cdef Py_ssize_t k
        cdef double sd = sqrt(self.variance)
        fill_normal(stream, values, self.n_knots)
        for k in range(self.n_knots):
            values[k] *= sd

    cdef void sum_values(self, const double* values, double* line) noexcept nogil:
        memcpy(line, values, self.n_knots * sizeof(double))
