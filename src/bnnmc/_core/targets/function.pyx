"""A user's own log-density as a target, and a user's own proposal as a transition."""

from cpython.pycapsule cimport PyCapsule_GetContext, PyCapsule_GetName, PyCapsule_GetPointer
from libc.math cimport INFINITY, NAN, cbrt, exp, fabs, fmax, isfinite, isnan, log, tanh
from libc.string cimport memcpy

from bnnmc._core.base.buffers cimport StopFlag, read_doubles, write_doubles
from bnnmc._core.targets.metric cimport Metric
from bnnmc._core.base.random cimport Stream, accept, acceptance
from bnnmc._core.targets.target cimport Target
from bnnmc._core.samplers.transition cimport Tally, Transition

import numpy as np

ctypedef double (*Callback)(int, const double*, double*, void*) noexcept nogil


cdef object as_array(const double* values, Py_ssize_t size):
    array = np.empty(size)
    memcpy(write_doubles(array, size), values, size * sizeof(double))
    return array


cdef int copy_array(double* out, object values, Py_ssize_t size, str name) except -1:
    array = np.ascontiguousarray(values, dtype=np.float64)
    if array.size != size:
        raise ValueError(f"{name} gave {array.size} values for a point of {size}")
    memcpy(out, read_doubles(array, size), size * sizeof(double))
    return 0


cdef inline double bounded(
    double free, double lower, double upper, double* slope, double* dlog_slope
) noexcept nogil:
    """Maps the real line into the bounds. `dlog_slope` is the derivative of log `slope`."""
    cdef double near, width = upper - lower
    if isfinite(lower) and isfinite(upper):
        near = 1 / (1 + exp(fabs(free)))
        slope[0], dlog_slope[0] = width * near * (1 - near), -tanh(free / 2)
        # Measured from the middle or the nearer bound, so that wide bounds cost no digits.
        if fabs(free) < 1:
            return (lower + upper) / 2 - width / 2 * dlog_slope[0]
        return lower + width * near if free < 0 else upper - width * near
    if isfinite(lower):
        slope[0], dlog_slope[0] = exp(free), 1
        return lower + slope[0]
    if isfinite(upper):
        slope[0], dlog_slope[0] = exp(-free), -1
        return upper - slope[0]
    slope[0], dlog_slope[0] = 1, 0
    return free


cdef class FunctionTarget(Target):
    """`scales`, written in place, set the relative step sizes. `error` is what stopped the chain.

    Samplers move a position, and the user's functions see a point. The two differ only under
    `set_bounds(..., mapped=True)`. No function is called at a point on or beyond a bound.
    """

    cdef readonly object scales, error
    cdef bint mapped
    cdef double* scale
    cdef double* nearby
    cdef double* least
    cdef double* most
    cdef double* point
    cdef double* slope
    cdef double* dlog_slope

    cdef int allocate(self, Py_ssize_t size) except -1:
        self.size = self.state_size = size
        self.scales = np.ones(size)
        self.scale = write_doubles(self.scales, size)
        self.nearby, self.point = self.memory.doubles(size), self.memory.doubles(size)
        self.slope, self.dlog_slope = self.memory.doubles(size), self.memory.doubles(size)
        self.least = self.memory.copy(np.full(size, -np.inf), size)
        self.most = self.memory.copy(np.full(size, np.inf), size)
        return 0

    def set_bounds(self, lower, upper, bint mapped):
        """If `mapped`, positions are the logs or logits of points. If not, they reflect."""
        self.least = self.memory.copy(lower, self.size)
        self.most = self.memory.copy(upper, self.size)
        self.mapped = mapped
        self.lower = NULL if mapped else self.least
        self.upper = NULL if mapped else self.most

    def points(self, positions):
        """The points for an array of positions, whose last axis is the coordinate."""
        points = np.array(positions, dtype=np.float64, order="C")
        cdef Py_ssize_t row, n_rows = points.size // self.size
        cdef double* values = write_doubles(points, n_rows * self.size)
        for row in range(n_rows):
            self.locate(values + row * self.size)
            memcpy(values + row * self.size, self.point, self.size * sizeof(double))
        return points

    def energy_at(self, position):
        """Raises what the user's function raises."""
        energy = self.energy(read_doubles(position, self.size))
        if self.failed:
            raise self.error
        return energy

    cdef double log_density(self) noexcept nogil:
        """The user's function, at `point`."""
        return NAN

    cdef bint log_density_gradient(self, double* out) noexcept nogil:
        """The user's gradient, at `point`. False if there is none."""
        return False

    cdef void fail(self, object error) noexcept:
        if not self.failed:
            self.failed, self.error = True, error

    cdef bint locate(self, const double* position) noexcept nogil:
        """Sets `point`, and says whether it is within the bounds, which NaN and infinity aren't."""
        cdef bint inside = True
        cdef Py_ssize_t i
        for i in range(self.size):
            self.point[i] = position[i]
            if self.mapped:
                self.point[i] = bounded(
                    position[i], self.least[i], self.most[i], self.slope + i, self.dlog_slope + i
                )
            inside &= self.least[i] < self.point[i] < self.most[i]
        return inside

    cdef double energy(self, const double* position) noexcept nogil:
        if not self.locate(position):
            return INFINITY
        cdef double energy = -self.log_density()
        cdef Py_ssize_t i
        for i in range(self.size if self.mapped else 0):
            energy -= log(self.slope[i])
        return energy

    cdef double refresh(self, double* state, Stream* stream) noexcept nogil:
        return self.log_density() if self.locate(state) else -INFINITY

    cdef void fill_metric(self, Metric metric) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.size):
            metric.mass[i] = 1 / (self.scale[i] * self.scale[i])
        metric.time_scale = 1

    cdef void gradient(self, const double* position, double* out) noexcept nogil:
        cdef Py_ssize_t i
        if not (self.locate(position) and self.log_density_gradient(out)):
            self.differences(position, out)
            return
        for i in range(self.size):
            out[i] = -(out[i] * self.slope[i] + self.dlog_slope[i]) if self.mapped else -out[i]

    cdef void differences(self, const double* position, double* out) noexcept nogil:
        """Central differences, or one-sided at an edge. The accept step corrects their error."""
        cdef Py_ssize_t i
        cdef double gap, above, below
        memcpy(self.nearby, position, self.size * sizeof(double))
        for i in range(self.size):
            gap = fmax(cbrt(1e-15) * self.scale[i], 1e-12 * fabs(position[i]))
            self.nearby[i] = position[i] + gap
            above = self.energy(self.nearby)
            self.nearby[i] = position[i] - gap
            below = self.energy(self.nearby)
            self.nearby[i] = position[i]
            if isfinite(above) == isfinite(below):
                out[i] = (above - below) / (2 * gap)
            elif isfinite(above):
                out[i] = (above - self.energy(position)) / gap
            else:
                out[i] = (self.energy(position) - below) / gap


cdef class PythonTarget(FunctionTarget):
    cdef object function, derivative
    cdef bint has_gradient

    def __cinit__(self, Py_ssize_t size, log_density, gradient):
        self.allocate(size)
        self.function, self.derivative = log_density, gradient
        self.has_gradient = gradient is not None

    cdef double log_density(self) noexcept nogil:
        with gil:
            try:
                return float(self.function(as_array(self.point, self.size)))
            except BaseException as error:
                self.fail(error)
                return NAN

    cdef bint log_density_gradient(self, double* out) noexcept nogil:
        if not self.has_gradient:
            return False
        with gil:
            try:
                slope = self.derivative(as_array(self.point, self.size))
                copy_array(out, slope, self.size, "gradient")
            except BaseException as error:
                self.fail(error)
        return True


cdef class CompiledTarget(FunctionTarget):
    """Calls `double f(int n, double *x, double *gradient, void *data)`; gradient may be NULL."""

    cdef object owner
    cdef Callback callback
    cdef void* data

    def __cinit__(self, Py_ssize_t size, low_level_callable):
        self.allocate(size)
        self.owner = low_level_callable
        capsule = tuple.__getitem__(low_level_callable, 0)
        self.callback = <Callback>PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule))
        self.data = PyCapsule_GetContext(capsule)

    cdef double log_density(self) noexcept nogil:
        return self.callback(<int>self.size, self.point, NULL, self.data)

    cdef bint log_density_gradient(self, double* out) noexcept nogil:
        out[0] = NAN  # stays so if the callback has no gradient to give
        self.callback(<int>self.size, self.point, out, self.data)
        return not isnan(out[0])


cdef class Hastings(Transition):
    """`propose(x)` gives a new point and log q(x | new) - log q(new | x)."""

    cdef object propose
    cdef Py_ssize_t repeats
    cdef double* proposal

    def __cinit__(self, FunctionTarget target, propose, Py_ssize_t repeats):
        self.attach(target, [])
        self.propose, self.repeats = propose, repeats
        self.proposal = self.memory.doubles(target.size)

    cdef double call_proposal(self, const double* state) noexcept with gil:
        try:
            point, log_ratio = self.propose(as_array(state, self.target.size))
            copy_array(self.proposal, point, self.target.size, "the proposal")
            return log_ratio
        except BaseException as error:
            (<FunctionTarget>self.target).fail(error)
            return NAN

    cdef void move(
        self, double* state, double gain, Stream* stream, StopFlag stop, Tally* tally
    ) noexcept nogil:
        cdef double energy = self.target.energy(state), log_ratio, proposed_energy, rise
        cdef Py_ssize_t _repeat
        for _repeat in range(self.repeats):
            log_ratio = self.call_proposal(state)
            if stop.raised or self.target.failed:
                return
            proposed_energy = self.target.energy(self.proposal)
            rise = proposed_energy - energy - log_ratio
            if accept(stream, rise):
                memcpy(state, self.proposal, self.target.size * sizeof(double))
                energy = proposed_energy
            tally.acceptance += acceptance(rise)
            tally.proposals += 1
            tally.steps += 1
