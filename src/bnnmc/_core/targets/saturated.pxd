from cython cimport final

from bnnmc._core.base.buffers cimport Memory
from bnnmc._core.targets.basis cimport Basis
from bnnmc._core.targets.readout cimport Readout


cdef enum:
    LOW = -1
    ACTIVE = 0
    HIGH = 1


@final
cdef class HiddenLayer:
    cdef Memory memory
    cdef Readout readout
    cdef Basis basis
    cdef Py_ssize_t n_units, n_lines
    cdef int activation
    cdef double low, high, low_edge, high_edge  # clipped activations, and their pre-activations
    cdef Py_ssize_t* unit_of  # for each feature
    cdef const double* inputs
    cdef const double* middle  # of each input's range
    cdef const double* radius
    cdef double* gathered
    cdef double* hidden
    cdef double* slopes
    cdef double* centres  # a unit's pre-activation is within its reach of its centre
    cdef double* reaches

    cdef void set_gap(self, double gap) noexcept nogil
    cdef double saturated_square(self, int side) noexcept nogil
    cdef int side_of(self, const double* unit) noexcept nogil
    cdef void set_features(self, const double* weights) noexcept nogil
    cdef double energy(self, const double* weights) noexcept nogil
    cdef void add_gradient(self, const double* weights, double* out) noexcept nogil
    cdef void fill_curvatures(self, double* out) noexcept nogil
    cdef int take_out(self, Py_ssize_t unit) noexcept nogil
    cdef double energy_of_unit(self, const double* weights, int side) noexcept nogil
    cdef void put_back(self, Py_ssize_t unit, const double* weights, int side) noexcept nogil
    cdef Py_ssize_t stretch_saturated(self, double* weights, const double* factors) noexcept nogil
