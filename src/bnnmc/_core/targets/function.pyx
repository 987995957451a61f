"""A user's own log-density as a target, and a user's own proposal as a transition."""

from cpython.pycapsule cimport PyCapsule_GetContext, PyCapsule_GetName, PyCapsule_GetPointer
from libc.math cimport NAN, cbrt, fabs, fmax, isfinite, isnan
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


cdef class FunctionTarget(Target):
    """`scales`, written in place, are the step-size hints. `error` is what stopped the chain."""

    cdef readonly object scales, error
    cdef double* scale
    cdef double* nearby

    cdef int allocate(self, Py_ssize_t size) except -1:
        self.size = self.state_size = size
        self.scales = np.ones(size)
        self.scale = write_doubles(self.scales, size)
        self.nearby = self.memory.doubles(size)
        return 0

    cdef void fail(self, object error) noexcept:
        if not self.failed:
            self.failed, self.error = True, error

    cdef bint is_lost(self, const double* position) noexcept nogil:
        """A diverging trajectory can reach NaN, at which a user's function might well raise."""
        cdef Py_ssize_t i
        for i in range(self.size):
            if not isfinite(position[i]):
                return True
        return False

    cdef void fill_metric(self, Metric metric) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.size):
            metric.mass[i] = 1 / (self.scale[i] * self.scale[i])
        metric.slowest = 1

    cdef void gradient(self, const double* position, double* out) noexcept nogil:
        """Central differences: the accept step makes up for their error."""
        cdef Py_ssize_t i
        cdef double gap
        memcpy(self.nearby, position, self.size * sizeof(double))
        for i in range(self.size):
            gap = fmax(cbrt(1e-15) * self.scale[i], 1e-12 * fabs(position[i]))
            self.nearby[i] = position[i] + gap
            out[i] = self.energy(self.nearby)
            self.nearby[i] = position[i] - gap
            out[i] = (out[i] - self.energy(self.nearby)) / (2 * gap)
            self.nearby[i] = position[i]


cdef class PythonTarget(FunctionTarget):
    cdef object log_density, log_density_gradient
    cdef bint has_gradient

    def __cinit__(self, Py_ssize_t size, log_density, gradient):
        self.allocate(size)
        self.log_density, self.log_density_gradient = log_density, gradient
        self.has_gradient = gradient is not None

    cdef double energy(self, const double* position) noexcept nogil:
        if self.is_lost(position):
            return NAN
        with gil:
            try:
                return -float(self.log_density(as_array(position, self.size)))
            except BaseException as error:
                self.fail(error)
                return NAN

    cdef void gradient(self, const double* position, double* out) noexcept nogil:
        if not self.has_gradient or self.is_lost(position):
            FunctionTarget.gradient(self, position, out)
            return
        with gil:
            try:
                slope = self.log_density_gradient(as_array(position, self.size))
                copy_array(out, np.negative(slope), self.size, "gradient")
            except BaseException as error:
                self.fail(error)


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

    cdef double energy(self, const double* position) noexcept nogil:
        return -self.callback(<int>self.size, position, NULL, self.data)

    cdef void gradient(self, const double* position, double* out) noexcept nogil:
        cdef Py_ssize_t i
        out[0] = NAN
        self.callback(<int>self.size, position, out, self.data)
        if isnan(out[0]):  # the callback has no gradient to give
            FunctionTarget.gradient(self, position, out)
            return
        for i in range(self.size):
            out[i] = -out[i]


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
