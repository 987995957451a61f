"""A multilayer perceptron (the paper's equation 2) and its inputs: forward and backward passes.

Rows go through in tiles that fit the first-level cache. A line is one input's or one unit's values
on the rows of a tile.
"""

from cython cimport final
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from bnnmc._core.base.buffers cimport Memory, read_doubles, read_indices, write_doubles
from bnnmc._core.base.kernels cimport COARSE_TANH, LINEAR, LOGISTIC, RELU, TANH, Tile, tile_kernels
from bnnmc._core.network.lookups cimport Lookup, Lookups, number_at
from bnnmc._core.network.sparse cimport SparseInputs

import numpy as np

from bnnmc._core.network.sparse import find_sparse

ACTIVATIONS = {"tanh": TANH, "logistic": LOGISTIC, "relu": RELU}


cdef enum:
    TILE_BYTES = 24576  # what a tile's activations may take of the first-level cache
    LINE_GRAIN = 256
    SHORTEST_LINE = 1024  # in bytes, so that summing a gradient across lanes is a small cost
    LONGEST_LINE = 2048


@final
cdef class Network:
    """`layout` is a network.layout.Layout, which says where weights lie; `X` is (rows, inputs).

    `offsets`, of shape (rows, k), are known values that add to the first k outputs.

    Each layer's weights are an (n_in + 1, n_out) matrix with the biases last. In a workspace, a
    line of ones follows each layer's activations, so biases need no gradient code of their own.
    The linear path's lines come first. After the outputs come two spare lines, for the derivatives
    in looked-up inputs, and the scratch of any sparse inputs.

    While `coarse` is set, a forward pass may use a faster tanh, accurate to 1e-4.
    """

    def __cinit__(self, layout, X, lookups=None, offsets=None):
        if X.ndim != 2 or len(X) < 1 or X.shape[1] != layout.widths[0]:
            raise ValueError(f"no network of widths {layout.widths} takes X of shape {X.shape}")
        self.memory = Memory()
        self.kernels = tile_kernels(layout.dtype)
        self.activation = ACTIVATIONS[layout.activation]
        self.n_layers, self.n_weights = len(layout.matrices), layout.n_weights
        self.n_rows, self.n_inputs = X.shape
        self.layers = <Layer*>self.memory.zeros(self.n_layers, sizeof(Layer))
        cdef Py_ssize_t depth, lines = layout.linear_path.n_columns
        self.n_outputs = self.n_inputs
        for depth, (first, n_rows, n_out) in enumerate(layout.matrices):
            fits = n_rows == self.n_outputs + 1 and 0 <= first <= self.n_weights - n_rows * n_out
            if not (fits and 1 <= min(n_rows - 1, n_out) <= n_out <= 2**24 and self.n_layers > 1):
                raise ValueError(f"no network has the layers {layout.matrices}")
            self.layers[depth] = Layer(self.n_outputs, n_out, first, lines)
            self.n_outputs = n_out
            self.n_layer_weights += n_rows * n_out
            lines += n_out + 1
        first, n_rows, n_out = layout.linear_path
        last = self.layers[self.n_layers - 1].first_weight
        if n_rows != self.n_inputs or not 0 <= n_out <= self.n_outputs or not (
            0 <= first <= last - n_rows * n_out
        ):
            raise ValueError(f"no network has the linear path {layout.linear_path}")
        self.linear, self.spare_line = Layer(n_rows, n_out, first, 0), lines
        self.first_missing, self.n_missing = layout.missing_cells.start, len(layout.missing_cells)
        if not 0 <= self.first_missing <= last - self.n_missing:
            raise ValueError("the missing cells lie outside the network")

        cdef Py_ssize_t itemsize = self.kernels.itemsize, lanes = self.kernels.lanes
        cdef Py_ssize_t span = TILE_BYTES // lines // LINE_GRAIN * LINE_GRAIN
        self.tile_rows = max(min(span, LONGEST_LINE), SHORTEST_LINE) // itemsize
        if self.n_rows < 2 * self.tile_rows:  # a short second tile would be mostly overhead
            self.tile_rows = (self.n_rows + lanes - 1) // lanes * lanes
        self.n_tiles = (self.n_rows + self.tile_rows - 1) // self.tile_rows
        # Lines a power of two apart would compete for the same few cache sets.
        self.line_bytes = ((self.tile_rows * itemsize + 63) // 64 | 1) * 64
        self.stride = self.line_bytes // itemsize
        self.weights = <char*>self.memory.zeros(self.n_weights, itemsize)
        take_inputs(self, X, lookups, layout.dtype)
        if offsets is not None:
            take_offsets(self, np.asarray(offsets, dtype=np.float64))

    cdef char* pack(self, object table) except NULL:
        return self.pack_as(table, self.kernels.itemsize)

    cdef char* pack_as(self, object table, Py_ssize_t itemsize) except NULL:
        return self.pack_tiles(table, self.n_tiles, itemsize)

    cdef char* pack_tiles(self, object table, Py_ssize_t n_tiles, Py_ssize_t itemsize) except NULL:
        """The leading tiles' (rows, lines) table as [tile][line][row], padded with zeros."""
        table = np.ascontiguousarray(table, dtype=np.float64)
        cdef Py_ssize_t lines = table.shape[1], index, line, column, cell = 0
        cdef const double* values = read_doubles(
            table, min(self.n_rows, n_tiles * self.tile_rows) * lines
        )
        cdef void* packed = self.memory.zeros(n_tiles * lines * self.stride, itemsize)
        for index in range(n_tiles):
            for line in range(lines):
                for column in range(self.rows_in(index)):
                    if itemsize == 4:
                        (<float*>packed)[cell + column] = <float>values[column * lines + line]
                    else:
                        (<double*>packed)[cell + column] = values[column * lines + line]
                cell += self.stride
            values += self.rows_in(index) * lines
        return <char*>packed

    cdef char* new_workspace(self) except NULL:
        cdef Py_ssize_t size = (self.spare_line + 2) * self.line_bytes, depth
        if self.sparse is not None:
            size += self.sparse.scratch_bytes
        cdef char* workspace = <char*>self.memory.zeros(size, 1)
        ones = np.ones(self.stride)
        for depth in range(1, self.n_layers):
            self.kernels.from_double(
                workspace + (self.layers[depth].first_line - 1) * self.line_bytes,
                read_doubles(ones, self.stride), self.stride,
            )
        return workspace

    cdef void set_weights(self, const double* weights, Py_ssize_t count) noexcept nogil:
        self.kernels.from_double(self.weights, weights, count)
        if self.sparse is not None:
            self.sparse.kernels.set_weights(
                &self.sparse.layer, self.weights + self.layers.first_weight * self.kernels.itemsize,
                self.weights + self.linear.first_weight * self.kernels.itemsize,
            )
        if self.lookups is not None:  # the first weight's bits seed this draw's unsampled values
            memcpy(&self.lookups.salt, weights, sizeof(double))

    cdef void set_offsets(self, Py_ssize_t output, double* values) noexcept nogil:
        """One output's, by row. This negates `values`."""
        cdef Py_ssize_t k
        for k in range(self.n_rows):
            self.offsets[k * self.n_offsets + output], values[k] = values[k], -values[k]
        for k in range(self.n_tiles):
            self.kernels.from_double(
                self.negated_offsets + (k * self.n_offsets + output) * self.line_bytes,
                values + k * self.tile_rows, self.rows_in(k),
            )

    cdef Py_ssize_t rows_in(self, Py_ssize_t index) noexcept nogil:
        return min(self.tile_rows, self.n_rows - index * self.tile_rows)

    cdef Tile tile(self, Py_ssize_t index) noexcept nogil:
        cdef Py_ssize_t spare = self.kernels.lanes - 1
        return Tile((self.rows_in(index) + spare) & ~spare, self.stride)

    cdef char* forward(self, Py_ssize_t index, char* workspace, Py_ssize_t depth) noexcept nogil:
        """Pass one tile through the first `depth` layers, and give the last one's lines."""
        cdef Tile tile = self.tile(index)
        cdef char* below = NULL
        cdef char* above
        cdef Py_ssize_t k
        for k in range(depth):
            below = self.forward_layer(index, tile, workspace, k)
        if depth < self.n_layers:
            return below
        if self.linear.n_out:
            above = self.linear_outputs(index, workspace)
            for k in range(self.linear.n_out):
                add_line(self, tile, below + k * self.line_bytes, above + k * self.line_bytes)
        for k in range(self.n_offsets):
            above = self.negated_offsets + (index * self.n_offsets + k) * self.line_bytes
            self.kernels.residual(below + k * self.line_bytes, above, NULL, 1, tile.columns)
        return below

    cdef char* forward_layer(
        self, Py_ssize_t index, Tile tile, char* workspace, Py_ssize_t depth
    ) noexcept nogil:
        """One layer's lines, once the layers below have been through. `tile` may be cut short."""
        cdef Layer* layer = self.layers + depth
        cdef char* below = self.inputs + index * (self.n_inputs + 1) * self.line_bytes
        cdef char* above = workspace + layer.first_line * self.line_bytes
        cdef char* weights = self.weights + layer.first_weight * self.kernels.itemsize
        cdef int kind = COARSE_TANH if self.coarse and self.activation == TANH else self.activation
        if depth:
            below = workspace + layer[-1].first_line * self.line_bytes
        elif self.lookups is not None:
            self.lookups.fill(index, below, self.weights)
        if depth == 0 and self.sparse is not None:
            self.sparse.kernels.forward(
                tile, workspace, below, &self.sparse.layer, index * self.sparse.panels_a_tile,
                kind, workspace + (self.spare_line + 2) * self.line_bytes,
            )
        else:
            self.kernels.forward(
                tile, above, below, weights,
                weights + layer.n_in * layer.n_out * self.kernels.itemsize,
                layer.n_in, layer.n_out, kind if depth + 1 < self.n_layers else LINEAR,
            )
        return above

    cdef double offset(self, Py_ssize_t row, Py_ssize_t output) noexcept nogil:
        return self.offsets[row * self.n_offsets + output] if output < self.n_offsets else 0

    cdef char* linear_outputs(self, Py_ssize_t index, char* workspace) noexcept nogil:
        """The linear path's share of the outputs, for a tile that has been through `forward`."""
        if self.sparse is None:  # or else it came with the first layer
            self.kernels.forward(
                self.tile(index), workspace,
                self.inputs + index * (self.n_inputs + 1) * self.line_bytes,
                self.weights + self.linear.first_weight * self.kernels.itemsize, NULL,
                self.n_inputs, self.linear.n_out, LINEAR,
            )
        return workspace

    cdef void backward(
        self, Py_ssize_t index, char* workspace, double* gradient, const char* path_slopes
    ) noexcept nogil:
        """Add a tile's gradient, once the output lines hold the energy's derivatives.

        `path_slopes` holds the derivatives to pass along the linear path to looked-up inputs.
        """
        cdef Tile tile = self.tile(index)
        cdef char* outputs = workspace + self.layers[self.n_layers - 1].first_line * self.line_bytes
        cdef char* inputs = self.inputs + index * (self.n_inputs + 1) * self.line_bytes
        cdef char* above = outputs
        cdef char* below
        cdef Layer* layer
        cdef Py_ssize_t k
        for k in range(self.n_layers - 1, 0, -1):
            layer = self.layers + k
            below = workspace + self.layers[k - 1].first_line * self.line_bytes
            self.kernels.outer(
                tile, gradient + layer.first_weight, below, above, layer.n_in + 1, layer.n_out
            )
            self.kernels.backward(
                tile, below, above, self.weights + layer.first_weight * self.kernels.itemsize,
                layer.n_in, layer.n_out, self.activation,
            )
            above = below
        cdef double* of_units = gradient + self.layers.first_weight
        cdef double* of_path = gradient + self.linear.first_weight
        if self.sparse is not None:
            memcpy(workspace, outputs, self.linear.n_out * self.line_bytes)
            self.sparse.kernels.gradient(
                tile, of_units, of_path, workspace, inputs, &self.sparse.layer,
                index * self.sparse.panels_a_tile,
                workspace + (self.spare_line + 2) * self.line_bytes,
            )
        else:
            self.kernels.outer(tile, of_units, inputs, above, self.n_inputs + 1, self.layers.n_out)
            if self.linear.n_out:
                self.kernels.outer(tile, of_path, inputs, outputs, self.n_inputs, self.linear.n_out)
        if self.lookups is not None:
            self.backward_to_lookups(index, workspace, gradient, path_slopes)

    cdef void backward_to_lookups(
        self, Py_ssize_t index, char* workspace, double* gradient, const char* path_slopes
    ) noexcept nogil:
        """Entries are sorted by input, so each input's derivatives are computed once."""
        cdef Py_ssize_t k, line = -1, size = self.kernels.itemsize
        cdef char* by_units = workspace + self.spare_line * self.line_bytes
        cdef char* direct = by_units + self.line_bytes
        cdef Layer* first = self.layers
        cdef Lookup* entry
        cdef double slope
        for k in range(self.lookups.starts[index], self.lookups.starts[index + 1]):
            entry = self.lookups.entries + k
            if entry.line != line:
                line = entry.line
                self.kernels.backward(
                    self.tile(index), by_units, workspace + first.first_line * self.line_bytes,
                    self.weights + (first.first_weight + line * first.n_out) * size,
                    1, first.n_out, LINEAR,
                )
                if self.linear.n_out:
                    self.kernels.backward(
                        self.tile(index), direct, path_slopes,
                        self.weights + (self.linear.first_weight + line * self.linear.n_out) * size,
                        1, self.linear.n_out, LINEAR,
                    )
            slope = number_at(by_units, entry.column, size == 4)
            if self.linear.n_out:
                slope += number_at(direct, entry.column, size == 4)
            if entry.index >= 0:
                gradient[entry.index] += entry.factor * slope

    cdef void set_unit(self, const double* weights, Py_ssize_t unit) noexcept nogil:
        """Take one first-layer unit's weights for `forward_unit`, in place of the network's."""
        cdef Py_ssize_t i
        for i in range(self.n_inputs + 1):
            self.kernels.from_double(
                self.weights + self.input_lines[i] * self.kernels.itemsize,
                weights + i * self.layers[0].n_out + unit, 1,
            )

    cdef void forward_unit(self, Py_ssize_t index, char* line) noexcept nogil:
        self.kernels.forward(
            self.tile(index), line, self.inputs + index * (self.n_inputs + 1) * self.line_bytes,
            self.weights, self.weights + self.n_inputs * self.kernels.itemsize,
            self.n_inputs, 1, self.activation,
        )

    def outputs(self, states):
        """(draw, output, row) for a (draw, value) array whose rows start with the weights."""
        cdef Py_ssize_t count = states.shape[0], width = states.shape[1], draw, index, k
        if width < self.n_weights:
            raise ValueError(f"the network has {self.n_weights} weights, not {width}")
        result = np.empty((count, self.n_outputs, self.n_rows))
        cdef const double* state = read_doubles(states, count * width)
        cdef double* out = write_doubles(result, count * self.n_outputs * self.n_rows)
        cdef char* workspace = self.new_workspace()
        cdef char* lines
        with nogil:
            for draw in range(count):
                self.set_weights(state + draw * width, self.n_weights)
                for index in range(self.n_tiles):
                    lines = self.forward(index, workspace, self.n_layers)
                    for k in range(self.n_outputs):
                        self.kernels.to_double(
                            out + k * self.n_rows + index * self.tile_rows,
                            lines + k * self.line_bytes, self.rows_in(index),
                        )
                out += self.n_outputs * self.n_rows
        return result

    def input_gradients(self, states, slopes):
        """Backpropagate (draw, output, row) derivatives to (draw, input, row) ones."""
        cdef Py_ssize_t count = states.shape[0], width = states.shape[1], draw, index, k, first
        if width < self.n_weights:
            raise ValueError(f"the network has {self.n_weights} weights, not {width}")
        result = np.empty((count, self.n_inputs, self.n_rows))
        cdef const double* state = read_doubles(states, count * width)
        cdef const double* slope = read_doubles(slopes, count * self.n_outputs * self.n_rows)
        cdef double* out = write_doubles(result, count * self.n_inputs * self.n_rows)
        cdef char* workspace = self.new_workspace()
        cdef char* found = <char*>self.memory.zeros(2 * self.n_inputs, self.line_bytes)
        cdef char* lines
        with nogil:
            for draw in range(count):
                self.set_weights(state + draw * width, self.n_weights)
                for index in range(self.n_tiles):
                    first = index * self.tile_rows
                    lines = self.forward(index, workspace, self.n_layers)
                    for k in range(self.n_outputs):
                        self.kernels.from_double(
                            lines + k * self.line_bytes, slope + k * self.n_rows + first,
                            self.rows_in(index),
                        )
                    backward_to_inputs(self, self.tile(index), workspace, found)
                    for k in range(self.n_inputs):
                        self.kernels.to_double(
                            out + k * self.n_rows + first, found + k * self.line_bytes,
                            self.rows_in(index),
                        )
                slope += self.n_outputs * self.n_rows
                out += self.n_inputs * self.n_rows
        return result


cdef int take_inputs(Network net, object X, object lookups, str dtype) except -1:
    """Store the inputs in tiles, with any sparse ones first."""
    cdef Py_ssize_t n_lines = net.n_inputs + 1, n_units = net.layers.n_out
    table, lines = np.column_stack([X, np.ones(net.n_rows)]), np.arange(n_lines, dtype=np.int64)
    looked_up = [] if lookups is None else np.intersect1d(lookups.lines, lines[:net.n_inputs])
    inputs, usual = find_sparse(X, net.linear.n_out + n_units, looked_up)
    if len(inputs):
        net.sparse = SparseInputs(
            X, inputs, usual, net.linear.n_out, n_units, net.tile_rows, net.kernels.lanes, dtype
        )
        table = table.take(net.sparse.order, axis=1)
        lines[net.sparse.order] = np.arange(n_lines)
    net.inputs = net.pack(table)
    net.input_lines = <int64_t*>net.memory.zeros(n_lines, sizeof(int64_t))
    memcpy(net.input_lines, read_indices(lines, n_lines, n_lines), lines.nbytes)
    if lookups is not None and len(lookups.rows):
        net.lookups = Lookups(
            lookups, X, lines, net.layers[net.n_layers - 1].first_weight, net.tile_rows, net.stride,
            net.kernels.itemsize == 4,
        )
    return 0


cdef int take_offsets(Network net, object offsets) except -1:
    if offsets.ndim != 2 or len(offsets) != net.n_rows or offsets.shape[1] > net.n_outputs:
        raise ValueError(
            f"a network of {net.n_rows} rows and {net.n_outputs} outputs takes no offsets of "
            f"shape {offsets.shape}"
        )
    net.n_offsets = offsets.shape[1]
    net.offsets, net.negated_offsets = net.memory.copy(offsets, offsets.size), net.pack(-offsets)
    return 0


cdef void backward_to_inputs(Network net, Tile tile, char* workspace, char* found) noexcept nogil:
    """Backpropagate the output lines to `found`: a line for each input, then as many spare."""
    cdef Py_ssize_t k, size = net.kernels.itemsize, step = net.line_bytes
    cdef char* direct = found + net.n_inputs * step
    cdef Layer* layer
    for k in range(net.n_layers - 1, -1, -1):
        layer = net.layers + k
        net.kernels.backward(
            tile, workspace + net.layers[k - 1].first_line * step if k else found,
            workspace + layer.first_line * step, net.weights + layer.first_weight * size,
            layer.n_in, layer.n_out, net.activation if k else LINEAR,
        )
    if net.linear.n_out:
        net.kernels.backward(
            tile, direct, workspace + net.layers[net.n_layers - 1].first_line * step,
            net.weights + net.linear.first_weight * size, net.n_inputs, net.linear.n_out, LINEAR,
        )
        for k in range(net.n_inputs):
            add_line(net, tile, found + k * step, direct + k * step)


cdef inline void add_line(Network net, Tile tile, char* total, char* line) noexcept nogil:
    """Add `line` to `total`. This negates `line`, since the kernel only subtracts."""
    net.kernels.residual(line, NULL, NULL, -1, tile.columns)
    net.kernels.residual(total, line, NULL, 1, tile.columns)
