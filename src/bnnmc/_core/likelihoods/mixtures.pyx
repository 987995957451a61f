"""The distribution function of mixtures of normals, one mixture for each row."""

from bnnmc._core.base.buffers cimport read_doubles, write_doubles
from bnnmc._core.base.kernels cimport arrays

import numpy as np


def normal_mixture(values, means, sds, weights):
    """(cdf, pdf) at `values`. `means` is (row, draw); `sds` is that too, or (draw,) for all."""
    cdef Py_ssize_t rows = len(values), count = len(weights), row
    cdef Py_ssize_t sd_step = count if sds.ndim == 2 else 0
    result = np.empty((rows, 2))
    cdef const double* value = read_doubles(values, rows)
    cdef const double* mean = read_doubles(means, rows * count)
    cdef const double* sd = read_doubles(sds, rows * count if sd_step else count)
    cdef const double* weight = read_doubles(weights, count)
    cdef double* out = write_doubles(result, 2 * rows)
    with nogil:
        for row in range(rows):
            arrays.normal_mixture(
                out + 2 * row, value[row], mean + row * count, sd + row * sd_step, weight, count
            )
    return result[:, 0], result[:, 1]
