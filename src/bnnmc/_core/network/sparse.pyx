"""Inputs that seldom leave their usual value, such as the dummies of rare levels.

They cost only their other cells. Which inputs count as sparse depends on the rows at hand, so
another batch may round a prediction differently.
"""

from cython cimport final
from libc.stdint cimport int64_t

from bnnmc._core.base.buffers cimport Memory, address, read_indices
from bnnmc._core.base.kernels cimport PANEL_ROWS, Cell, active

import numpy as np

# Measured costs, in 16-lane multiply-adds: of an unusual cell, of that cell for each vector of
# results, and of transposing one row's vector of results.
CELL_COST, CELL_VECTOR_COST, TRANSPOSING_COST = 3, 2, 12
# With fewer rows, gathering the weights takes as long as the pass.
FEWEST_ROWS = 64
# Cells are stored as differences from the usual value, so a large one would cost digits.
LARGEST_USUAL = 2
SAMPLED_ROWS = 255


def find_sparse(X, n_results, looked_up):
    """The inputs for which sparse arithmetic is faster, if any, and their usual values."""
    sample = X[::len(X) // SAMPLED_ROWS + 1]
    usual = np.partition(sample, len(sample) // 2, axis=0)[len(sample) // 2]
    vectors = (n_results + 15) // 16
    gains = n_results / 16 - (X != usual).mean(axis=0) * (CELL_COST + CELL_VECTOR_COST * vectors)
    gains[looked_up] = 0
    inputs = np.flatnonzero((gains > 0) & (np.abs(usual) <= LARGEST_USUAL))
    if len(X) < FEWEST_ROWS or gains[inputs].sum() < TRANSPOSING_COST * vectors:
        inputs = inputs[:0]
    return inputs, usual[inputs]


@final
cdef class SparseInputs:
    """`order` gives the input on each line of a tile: the sparse, the dense, then the ones."""

    def __cinit__(
        self, X, inputs, usual, Py_ssize_t n_linear, Py_ssize_t n_units, Py_ssize_t tile_rows,
        Py_ssize_t lanes, str dtype,
    ):
        cdef Py_ssize_t n_sparse = len(inputs), n_lines = X.shape[1] + 1
        cdef Py_ssize_t itemsize = np.dtype(dtype).itemsize
        cdef Py_ssize_t width = (n_linear + n_units + lanes - 1) // lanes * lanes
        self.memory = Memory()
        self.kernels = active.sparse32 if itemsize == 4 else active.sparse64
        self.order = np.concatenate([inputs, np.setdiff1d(np.arange(n_lines), inputs)])
        self.order = self.order.astype(np.int64)
        self.panels_a_tile = (tile_rows + PANEL_ROWS - 1) // PANEL_ROWS
        self.scratch_bytes = width * (
            (PANEL_ROWS + n_sparse) * itemsize + (n_lines - n_sparse) * sizeof(double)
        )

        rows, lines = np.nonzero(X[:, inputs] != usual)
        tiles, columns = np.divmod(rows, tile_rows)
        panels = tiles * self.panels_a_tile + columns // PANEL_ROWS
        # Interleave the rows' cells, so that no addition waits for the one just before it.
        turn = np.lexsort([np.arange(len(rows)) - np.searchsorted(rows, rows), panels])
        cells = np.column_stack([columns % PANEL_ROWS, lines])[turn].astype(np.int32, order="C")
        values = (X[rows, inputs[lines]] - usual[lines])[turn].astype(dtype)
        n_panels = (len(X) + tile_rows - 1) // tile_rows * self.panels_a_tile
        starts = np.searchsorted(panels, np.arange(n_panels + 1)).astype(np.int64)
        usual = usual.astype(dtype)
        self.kept = cells, values, starts, usual

        self.layer.n_sparse, self.layer.n_dense = n_sparse, n_lines - 1 - n_sparse
        self.layer.n_linear, self.layer.n_units, self.layer.width = n_linear, n_units, width
        self.layer.inputs = read_indices(self.order, n_lines, n_lines)
        self.layer.usual = address(usual, dtype, n_sparse, False)
        self.layer.starts = <int64_t*>address(starts, "int64", n_panels + 1, False)
        self.layer.cells = <Cell*>address(cells, "int32", 2 * len(rows), False)
        self.layer.values = address(values, dtype, len(rows), False)
        self.layer.weights = self.memory.zeros(n_lines * width, itemsize)
