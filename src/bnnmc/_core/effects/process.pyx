"""A process in time, for one series or many.

A knot's total is a level, plus an autocorrelated error, plus a regression on known functions of
time such as seasons. The regression's coefficients drift too, but only from one epoch to the next,
so that a draw need not hold them at every knot.
"""

from cython cimport final
from libc.math cimport exp, sqrt
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from bnnmc._core.base.buffers cimport read_doubles, read_indices, write_doubles
from bnnmc._core.base.kernels cimport arrays
from bnnmc._core.base.random cimport Stream, fill_normal
from bnnmc._core.effects.dynamics cimport (
    ERROR, LEVEL, N_DYNAMICS, N_MOVING, SLOPE, Dynamics, Step, advance, color, dynamics_of, retreat,
    step_of,
)
from bnnmc._core.effects.effect cimport Effect
from bnnmc._core.effects.kalman cimport WIDEST, Filter, innovate, run_filter, smooth

import numpy as np


@final
cdef class Process(Effect):
    """The knots are in order of series, then of time.

    For each knot, `gaps` has the time since the last one, or -1 if it starts a series; `ages` the
    time since the last epoch, or 0 within one; and `basis` the known functions. `sds` is
    (2, function, parameter): times the parameters, it gives each coefficient's log sd at the start,
    and that of its drift in a unit of time. Only the functions that `drift` marks do so.

    The values are (knot, 3) moving ones, then (epoch, function) coefficients.
    """

    cdef Filter filter
    cdef Py_ssize_t n_functions, n_gaps
    cdef const double* gaps  # the distinct ones
    cdef const int64_t* places  # of each knot's coefficients, among the values
    cdef const double* sds
    cdef const double* drifts
    cdef object indices
    cdef double* shocks  # laid out as the values are

    def __cinit__(self, knots, priors, gaps, ages, basis, sds, drift):
        self.attach(knots, len(gaps), priors)
        cdef Py_ssize_t n = self.n_knots, m = len(drift)
        cdef Py_ssize_t width = 8 if m <= 8 else WIDEST
        is_start = np.asarray(gaps) < 0
        if self.n_parameters < N_DYNAMICS or not (n and is_start[0] and np.min(ages) >= 0):
            raise ValueError("a process needs its parameters, and a knot to start at")
        if m > WIDEST or np.shape(basis) != (n, m) or np.shape(ages) != (n,):
            raise ValueError(f"a process takes up to {WIDEST} functions, and an age, at each knot")
        distinct, gap_of = np.unique(gaps, return_inverse=True)
        ages = np.where(is_start, -1.0, ages)
        epochs = np.cumsum(ages != 0) - 1
        self.n_functions, self.n_values = m, N_MOVING * n + m * (epochs[n - 1] + 1)
        self.n_gaps, self.gaps = len(distinct), self.memory.copy(distinct, len(distinct))
        self.indices = gap_of.astype(np.int64), (N_MOVING * n + m * epochs).astype(np.int64)
        self.places = read_indices(self.indices[1], n, self.n_values + 1)
        self.sds = self.memory.copy(sds, 2 * m * self.n_parameters)
        self.drifts, self.shocks = self.memory.copy(drift, m), self.memory.doubles(self.n_values)
        self.filter.n_knots, self.filter.width = n, width
        self.filter.steps = <Step*>self.memory.zeros(self.n_gaps, sizeof(Step))
        self.filter.gap_of = read_indices(self.indices[0], n, self.n_gaps)
        self.filter.ages = self.memory.copy(ages, n)
        self.filter.basis = self.memory.copy(np.pad(basis, [(0, 0), (0, width - m)]), n * width)
        self.filter.gains = self.memory.doubles(n * width)
        self.filter.moving_gains = self.memory.doubles(n * N_MOVING)
        self.filter.inverses = self.memory.doubles(n)
        self.filter.matrix = self.memory.doubles((5 + width) * width)

    cdef double condition(self, const double* parameters) noexcept nogil:
        cdef Py_ssize_t m = self.n_functions, n = self.n_parameters, k
        cdef Dynamics dynamics = dynamics_of(parameters)
        for k in range(self.n_gaps):
            self.filter.steps[k] = step_of(&dynamics, self.gaps[k])
        for k in range(m):
            self.filter.starting[k] = exp(2 * arrays.dot(self.sds + k * n, parameters, n))
            self.filter.drifting[k] = exp(2 * arrays.dot(self.sds + (m + k) * n, parameters, n))
            self.filter.drifting[k] *= self.drifts[k]
        return run_filter(&self.filter, self.data, self.precision)

    cdef void solve(self, double* line) noexcept nogil:
        innovate(&self.filter, line)
        smooth(&self.filter, line)

    cdef inline const Step* step(self, Py_ssize_t knot) noexcept nogil:
        return self.filter.steps + self.filter.gap_of[knot]

    cdef inline double shock_variance(self, Py_ssize_t knot, Py_ssize_t function) noexcept nogil:
        """Of a coefficient, at the first knot of an epoch."""
        if self.filter.ages[knot] < 0:
            return self.filter.starting[function]
        return self.filter.ages[knot] * self.filter.drifting[function]

    cdef void add_response(self, const double* line, double factor, double* values) noexcept nogil:
        cdef Py_ssize_t m = self.n_functions, k, j
        cdef const Step* step
        cdef double* shock
        cdef double[3] moving = [0, 0, 0]
        cdef double[WIDEST] adjoint
        memset(adjoint, 0, sizeof(adjoint))
        for k in range(self.n_knots - 1, -1, -1):
            step, shock = self.step(k), self.shocks + N_MOVING * k
            moving[LEVEL] += line[k]
            moving[ERROR] += line[k]
            shock[LEVEL] = step.level * moving[LEVEL] + step.cross * moving[SLOPE]
            shock[SLOPE] = step.cross * moving[LEVEL] + step.slope * moving[SLOPE]
            shock[ERROR] = step.error * moving[ERROR]
            retreat(step, moving)
            for j in range(m):
                adjoint[j] += line[k] * self.filter.basis[k * self.filter.width + j]
            for j in range(m if self.filter.ages[k] else 0):
                self.shocks[self.places[k] + j] = self.shock_variance(k, j) * adjoint[j]
                adjoint[j] *= step.keep
        self.accumulate(self.shocks)
        arrays.add_scaled(values, factor, self.shocks, self.n_values)

    cdef void fill_prior(self, double* values, Stream* stream) noexcept nogil:
        cdef Py_ssize_t k, j
        fill_normal(stream, values, self.n_values)
        for k in range(self.n_knots):
            color(self.step(k), values + N_MOVING * k)
            for j in range(self.n_functions if self.filter.ages[k] else 0):
                values[self.places[k] + j] *= sqrt(self.shock_variance(k, j))
        self.accumulate(values)

    cdef void accumulate(self, double* values) noexcept nogil:
        """From each step's shocks to the values that they lead to."""
        cdef Py_ssize_t m = self.n_functions, k, j
        cdef double[3] moving = [0, 0, 0]
        for k in range(self.n_knots):
            advance(self.step(k), moving)
            for j in range(N_MOVING):
                moving[j] += values[N_MOVING * k + j]
                values[N_MOVING * k + j] = moving[j]
            for j in range(m if self.filter.ages[k] > 0 else 0):
                values[self.places[k] + j] += values[self.places[k] + j - m]

    cdef void sum_values(self, const double* values, double* line) noexcept nogil:
        cdef Py_ssize_t k, j
        cdef double total
        for k in range(self.n_knots):
            total = values[N_MOVING * k + LEVEL] + values[N_MOVING * k + ERROR]
            for j in range(self.n_functions):
                total += values[self.places[k] + j] * self.filter.basis[k * self.filter.width + j]
            line[k] = total

    def innovations(self, parameters, data, precisions):
        """For the rows' data: each knot's error of prediction from earlier knots, and its sd."""
        cdef size_t size = self.n_knots * sizeof(double)
        errors, inverses = np.empty((2, self.n_knots))
        self.take_data(read_doubles(data, self.n_rows), read_doubles(precisions, self.n_rows))
        self.condition(read_doubles(parameters, self.n_parameters))
        innovate(&self.filter, self.data)
        memcpy(write_doubles(errors, self.n_knots), self.data, size)
        memcpy(write_doubles(inverses, self.n_knots), self.filter.inverses, size)
        with np.errstate(divide="ignore"):
            return errors, inverses**-0.5
