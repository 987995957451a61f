from cython cimport final

from bnnmc._core.base.kernels cimport Tile
from bnnmc._core.network.perceptron cimport Network
from bnnmc._core.targets.curvature cimport Curvature
from bnnmc._core.targets.metric cimport Metric


cdef struct Factors:
    Py_ssize_t first, rows, width  # of the layer's weights
    Py_ssize_t stride, padded_width  # `rows` and `width`, rounded up to whole vectors
    double gain  # of a typical unit
    double floor  # the share of a unit's mass that is not its sensitivity's
    double* ridge  # the prior's precisions, on the scale of the Gram matrix
    double* root  # R, in the upper triangle
    double* pivots  # the reciprocals of its diagonal
    double* sensitivities  # the curvature in each unit's summed input
    double* gains  # G's diagonal factor


@final
cdef class KroneckerMetric(Metric):
    cdef Curvature curvature
    cdef Network network
    cdef Tile probe
    cdef char* workspace
    cdef Factors* layers
    cdef Py_ssize_t last
    cdef Py_ssize_t top  # the last layer that has factors
    cdef Py_ssize_t n_directions
    cdef double* directions  # G's further factors, each I - u u', for a lone hidden layer
    cdef double damping  # u'u
    cdef double* gram
    cdef double* panel
    cdef double* force
