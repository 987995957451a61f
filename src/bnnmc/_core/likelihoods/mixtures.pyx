"""Distribution functions of mixtures of normals, and moments of transformed normals."""

from bnnmc._core.base.buffers cimport read_doubles, write_doubles
from bnnmc._core.base.kernels cimport Piece, active, arrays

import numpy as np


cdef enum:
    HALVINGS = 44


def normal_mixture(values, means, sds, weights):
    """(cdf, pdf) at `values`. `means` is (row, draw); the others are that too, or (draw,)."""
    cdef Py_ssize_t rows = len(values), count = means.shape[1], row
    cdef Py_ssize_t weight_step = count if weights.ndim == 2 else 0
    cdef Py_ssize_t sd_step = count if sds.ndim == 2 else 0
    result = np.empty((rows, 2))
    cdef const double* value = read_doubles(values, rows)
    cdef const double* mean = read_doubles(means, rows * count)
    cdef const double* sd = read_doubles(sds, rows * count if sd_step else count)
    cdef const double* weight = read_doubles(weights, rows * count if weight_step else count)
    cdef double* out = write_doubles(result, 2 * rows)
    with nogil:
        for row in range(rows):
            arrays.normal_mixture(
                out + 2 * row, value[row], mean + row * count, sd + row * sd_step,
                weight + row * weight_step, count
            )
    return result[:, 0], result[:, 1]


def transformed_moments(means, sds, pieces, bint with_variances):
    """The means and variances of transformed normals. Without `with_variances` the latter are 0.

    Each row of `pieces` is one piece of the transformation, as `bnn_piece` in simd/kernels.h.
    """
    cdef Py_ssize_t count = means.size, n_pieces = len(pieces)
    first, second = np.empty(means.shape), np.zeros(means.shape if with_variances else ())
    cdef const double* mean = read_doubles(means, count)
    cdef const double* sd = read_doubles(sds, count)
    cdef const Piece* table = read_pieces(pieces)
    cdef double* out = write_doubles(first, count)
    cdef double* spread = write_doubles(second, count) if with_variances else NULL
    with nogil:
        active.transformation.moments(out, spread, mean, sd, count, table, n_pieces)
    return first, second


def centres_for_means(wanted, centres, reaches, sds, weights, pieces):
    """For each row, the latent centre at which a transformed mixture has the `wanted` mean.

    The components have that one centre, (row, component) `sds` and (component,) `weights`. It is
    found by bisection, within `reaches` of `centres`.
    """
    cdef Py_ssize_t rows = len(wanted), count = len(weights), n_pieces = len(pieces), row, k, _
    result, scratch = np.array(centres), np.empty(2 * count)
    cdef const double* goal = read_doubles(wanted, rows)
    cdef const double* reach = read_doubles(reaches, rows)
    cdef const double* sd = read_doubles(sds, rows * count)
    cdef const double* weight = read_doubles(weights, count)
    cdef const Piece* table = read_pieces(pieces)
    cdef double* centre = write_doubles(result, rows)
    cdef double* latent = write_doubles(scratch, 2 * count)
    cdef double* transformed = latent + count
    cdef double step, mean
    with nogil:
        for row in range(rows):
            step = reach[row]
            for _ in range(HALVINGS):
                for k in range(count):
                    latent[k] = centre[row]
                active.transformation.moments(
                    transformed, NULL, latent, sd + row * count, count, table, n_pieces
                )
                mean, step = arrays.dot(transformed, weight, count), step / 2
                centre[row] += step * ((goal[row] > mean) - (goal[row] < mean))
    return result


cdef const Piece* read_pieces(object pieces) except NULL:
    return <const Piece*>read_doubles(pieces, len(pieces) * sizeof(Piece) // sizeof(double))
