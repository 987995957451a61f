"""The pass over all rows, for the likelihood's energy or its gradient."""

from cython cimport final
from libc.string cimport memset

from bnnmc._core.base.buffers cimport Memory, read_doubles, write_doubles
from bnnmc._core.base.work_queue cimport WorkQueue
from bnnmc._core.base.kernels cimport arrays
from bnnmc._core.likelihoods.likelihood cimport Likelihood

import numpy as np


cdef enum:
    MOST_STRIPES = 16
    STRIPE_WORK = 500000  # rows x weights, below which sharing costs more than it saves


@final
cdef class Sweep(WorkQueue):
    """A large table is cut into stripes of tiles, which up to `n_workers` threads may share.

    The stripes depend on the table alone and are summed in order, so the threads change nothing.
    `draft` is the same likelihood in cheaper arithmetic, for gradients that may be approximate.
    """

    def __cinit__(
        self, Likelihood likelihood not None, Py_ssize_t n_workers, Likelihood draft=None
    ):
        if likelihood.network is None:
            raise ValueError("the likelihood has no network")
        self.likelihood, self.network, self.memory = likelihood, likelihood.network, Memory()
        cdef Py_ssize_t worker, work = self.network.n_rows * self.network.n_layer_weights
        self.n_stripes = max(1, min(work // STRIPE_WORK, self.network.n_tiles, MOST_STRIPES))
        self.n_workers = max(1, min(n_workers, self.n_stripes // 2))
        self.stripe_size = (self.network.n_weights + 7) // 8 * 8
        self.stripe_sums = self.memory.doubles(self.n_stripes * self.stripe_size)
        if draft is not None:
            self.draft = Sweep(draft, n_workers)
            if (draft.network.n_weights, draft.network.n_offsets, draft.n_parameters) != (
                self.network.n_weights, self.network.n_offsets, likelihood.n_parameters
            ):
                raise ValueError("the draft is of another model")
            self.n_workers = min(self.n_workers, self.draft.n_workers)
        self.workspaces = <Workspace*>self.memory.zeros(self.n_workers, sizeof(Workspace))
        for worker in range(self.n_workers):
            self.workspaces[worker].lines = self.network.new_workspace()
            self.workspaces[worker].scratch = self.memory.doubles(likelihood.scratch_size)

    cdef double tiles(
        self, Py_ssize_t first, Py_ssize_t last, Py_ssize_t worker, double* gradient
    ) noexcept nogil:
        """The energy of some tiles; or, unless `gradient` is NULL, their gradient added to it."""
        cdef Workspace space = self.workspaces[worker]
        cdef double total = 0
        cdef char* outputs
        cdef Py_ssize_t index
        for index in range(first, last):
            outputs = self.network.forward(index, space.lines, self.network.n_layers)
            total += self.likelihood.tile_energy(index, outputs, space.scratch, gradient != NULL)
            if gradient != NULL:
                self.network.backward(index, space.lines, gradient, outputs)
        return total

    cdef void work_on(self, Py_ssize_t part, Py_ssize_t worker) noexcept nogil:
        cdef Py_ssize_t count = self.network.n_tiles - self.n_skipped
        cdef Py_ssize_t first = self.n_skipped + part * count // self.n_stripes
        cdef Py_ssize_t last = self.n_skipped + (part + 1) * count // self.n_stripes
        cdef double* sums = self.stripe_sums + part * self.stripe_size
        if self.drafting:
            self.draft.work_on(part, worker)
        elif self.differentiating:
            memset(sums, 0, self.stripe_size * sizeof(double))
            self.tiles(first, last, worker, sums)
        else:
            sums[0] = self.tiles(first, last, worker, NULL)

    cdef double energy(self, const double* weights) noexcept nogil:
        """-log likelihood, untempered."""
        cdef double total = self.likelihood.constant
        cdef Py_ssize_t stripe
        self.network.set_weights(weights, self.network.n_weights)
        if self.n_stripes == 1:
            return total + self.tiles(0, self.network.n_tiles, 0, NULL)
        self.differentiating, self.n_skipped = False, 0
        self.share(self.n_stripes)
        for stripe in range(self.n_stripes):
            total += self.stripe_sums[stripe * self.stripe_size]
        return total

    cdef void add_gradient(
        self, const double* weights, double* gradient, bint draft, Py_ssize_t n_skipped
    ) noexcept nogil:
        """Add the tempered energy's gradient on all but the first `n_skipped` tiles."""
        if draft:
            self.drafting = True
            self.draft.share_gradient(weights, gradient, self, n_skipped)
            self.drafting = False
        else:
            self.share_gradient(weights, gradient, self, n_skipped)

    cdef void share_gradient(
        self, const double* weights, double* gradient, WorkQueue queue, Py_ssize_t n_skipped
    ) noexcept nogil:
        cdef Py_ssize_t stripe, size = self.network.n_weights
        self.network.set_weights(weights, size)
        if self.n_stripes == 1 or self.network.n_tiles - n_skipped < 2:
            self.tiles(n_skipped, self.network.n_tiles, 0, gradient)
            return
        self.differentiating, self.n_skipped = True, n_skipped
        queue.share(self.n_stripes)
        for stripe in range(self.n_stripes):
            arrays.add_scaled(gradient, 1, self.stripe_sums + stripe * self.stripe_size, size)

    cdef void store_outputs(self, const double* weights, double* fitted) noexcept nogil:
        """Write every output as [tile][output][row]."""
        cdef Py_ssize_t index, size = self.network.n_outputs * self.network.stride
        cdef char* outputs
        self.network.set_weights(weights, self.network.n_weights)
        for index in range(self.network.n_tiles):
            outputs = self.network.forward(index, self.workspaces[0].lines, self.network.n_layers)
            self.network.kernels.to_double(fitted + index * size, outputs, size)

    def log_densities(self, states, offsets=None):
        """Unweighted, as (draw, row). States start with weights and end with noise parameters.

        `offsets`, of shape (draw, k, row), add to the first k outputs.
        """
        cdef Py_ssize_t count = states.shape[0], width = states.shape[1], _draw, index
        cdef Py_ssize_t rows = self.network.n_rows, tile_rows = self.network.tile_rows
        cdef Py_ssize_t size = self.network.n_outputs * self.network.stride
        if width < self.network.n_weights + self.likelihood.n_parameters:
            raise ValueError(f"a state of {width} values is too short for this model")
        result, outputs = np.empty((count, rows)), np.empty(self.network.n_tiles * size)
        cdef const double* state = read_doubles(states, count * width)
        cdef double* out = write_doubles(result, count * rows)
        cdef double* fitted = write_doubles(outputs, self.network.n_tiles * size)
        offsets = np.zeros((count, 0, rows)) if offsets is None else offsets
        cdef Py_ssize_t n_offsets = min(offsets.shape[1], self.network.n_outputs), k
        cdef const double* offset = read_doubles(offsets, count * n_offsets * rows)
        with nogil:
            for _draw in range(count):
                self.likelihood.load(state + width - self.likelihood.n_parameters)
                self.store_outputs(state, fitted)
                for index in range(self.network.n_tiles):
                    for k in range(n_offsets):
                        arrays.add_scaled(
                            fitted + index * size + k * self.network.stride, 1,
                            offset + k * rows + index * tile_rows, self.network.rows_in(index),
                        )
                    self.likelihood.row_energies(
                        index, fitted + index * size, self.workspaces[0].scratch,
                        out + index * tile_rows,
                    )
                state += width
                offset += n_offsets * rows
                out += rows
        return np.negative(result, out=result)
