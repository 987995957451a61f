"""A hidden layer as features for the readout, in which saturated units cost nothing.

A wide network fits a simple function by saturating most of its units. Such a unit is constant over
the rows, and so only widens the prior of the output's bias. The other units are called active.
A unit's side is the limit at which it is saturated, LOW or HIGH, or else ACTIVE.
"""

from cython cimport final
from libc.math cimport INFINITY, atanh, fabs
from libc.string cimport memset

from bnnmc._core.base.buffers cimport Memory
from bnnmc._core.base.kernels cimport LOGISTIC, RELU, arrays
from bnnmc._core.targets.basis cimport Basis
from bnnmc._core.targets.readout cimport Readout

import numpy as np


cdef inline int side_at(HiddenLayer layer, double centre, double reach) noexcept nogil:
    if centre - reach > layer.high_edge:
        return HIGH
    return LOW if centre + reach < layer.low_edge else ACTIVE


cdef void bound_units(HiddenLayer layer, const double* weights) noexcept nogil:
    cdef Py_ssize_t units = layer.n_units, i, unit
    cdef double* reaches = layer.reaches
    cdef double radius
    memset(layer.centres, 0, units * sizeof(double))
    memset(reaches, 0, units * sizeof(double))
    for i in range(layer.n_lines):
        arrays.add_scaled(layer.centres, layer.middle[i], weights + i * units, units)
        radius = layer.radius[i]
        for unit in range(units):
            reaches[unit] += radius * fabs(weights[i * units + unit])


cdef void append_units(HiddenLayer layer, const double* weights, Py_ssize_t count) noexcept nogil:
    """Compute the units with these (line, count) weights, as the basis's next features."""
    cdef Py_ssize_t m = layer.basis.m, rows = layer.basis.tile.columns, k, row
    cdef const double* root = layer.readout.root_weight
    cdef double low = layer.low, high = layer.high, value
    cdef const double* hidden
    cdef double* line
    layer.readout.kernels64.forward(
        layer.basis.tile, layer.hidden, layer.inputs, weights, NULL, layer.n_lines, count,
        layer.activation,
    )
    for k in range(count):
        hidden, line = layer.hidden + k * layer.readout.stride, layer.basis.line(m + k)
        for row in range(rows):
            value = hidden[row] if hidden[row] > low else low
            line[row] = root[row] * (value if value < high else high)
    layer.basis.update_gram(m, m + count)
    layer.basis.work += count * rows * (2 * layer.n_lines + 30)


cdef double* times_slope(HiddenLayer layer, Py_ssize_t k, const double* line) noexcept nogil:
    """Replace the k-th appended unit's activations by their derivative times `line`."""
    cdef double* hidden = layer.hidden + k * layer.readout.stride
    cdef double one = 1
    layer.readout.kernels64.backward(layer.basis.tile, hidden, line, &one, 1, 1, layer.activation)
    return hidden


@final
cdef class HiddenLayer:
    """Its weights are (line, unit), and the last line of `inputs` is the ones that biases take."""

    def __cinit__(self, Readout readout not None, inputs):
        cdef Py_ssize_t units = readout.n_features - 1, stride = readout.stride
        cdef Py_ssize_t lines = readout.network.n_inputs + 1
        if readout.least_squares or readout.first_weight != units * lines:
            raise ValueError("this is for one plain hidden layer, whose readout has a prior")
        self.readout, self.basis, self.memory = readout, Basis(readout), Memory()
        self.n_units, self.n_lines, self.activation = units, lines, readout.network.activation
        padded = np.pad(inputs.T, [(0, 0), (0, stride - readout.network.n_rows)])
        self.inputs = self.memory.copy(padded, lines * stride)
        self.middle = self.memory.copy((inputs.max(axis=0) + inputs.min(axis=0)) / 2, lines)
        self.radius = self.memory.copy(np.ptp(inputs, axis=0) / 2, lines)
        self.unit_of = <Py_ssize_t*>self.memory.zeros(units + 1, sizeof(Py_ssize_t))
        self.gathered = self.memory.doubles(lines * units)
        self.hidden = self.memory.doubles(units * stride)
        self.slopes = self.memory.doubles((units + 1) * stride)
        self.centres, self.reaches = self.memory.doubles(units), self.memory.doubles(units)

    cdef void set_gap(self, double gap) noexcept nogil:
        """Clip activations short of their limits, by this share of half their range."""
        self.low, self.high, self.high_edge = gap - 1, 1 - gap, atanh(1 - gap)
        if self.activation == LOGISTIC:
            self.low, self.high, self.high_edge = gap / 2, 1 - gap / 2, 2 * self.high_edge
        self.low_edge = -self.high_edge
        if self.activation == RELU:
            self.low, self.high, self.low_edge, self.high_edge = 0, INFINITY, 0, INFINITY

    cdef double saturated_square(self, int side) noexcept nogil:
        """The square of a saturated unit's activation."""
        return self.high * self.high if side == HIGH else self.low * self.low

    cdef int side_of(self, const double* unit) noexcept nogil:
        cdef double centre = 0, reach = 0
        cdef Py_ssize_t i
        for i in range(self.n_lines):
            centre += self.middle[i] * unit[i]
            reach += self.radius[i] * fabs(unit[i])
        return side_at(self, centre, reach)

    cdef void set_features(self, const double* weights) noexcept nogil:
        cdef Py_ssize_t units = self.n_units, count = 0, unit, i, k
        cdef int side
        self.basis.m, self.basis.constant_variance = 1, 1 / self.readout.ridge[units]
        bound_units(self, weights)
        for unit in range(units):
            side = side_at(self, self.centres[unit], self.reaches[unit])
            if side == ACTIVE:
                count += 1
                self.unit_of[count] = unit
            else:
                self.basis.constant_variance += self.saturated_square(side)
        for i in range(self.n_lines):
            for k in range(count):
                self.gathered[i * count + k] = weights[i * units + self.unit_of[1 + k]]
        if count:
            append_units(self, self.gathered, count)
        self.basis.m += count

    cdef double energy(self, const double* weights) noexcept nogil:
        """-log of the tempered likelihood, with the output weights integrated out."""
        self.set_features(weights)
        self.basis.factor()
        return self.basis.energy()

    cdef void add_gradient(self, const double* weights, double* out) noexcept nogil:
        """Add the energy's gradient, ignoring the clipping of active units."""
        self.set_features(weights)
        cdef Py_ssize_t count = self.basis.m - 1, stride = self.readout.stride, i, k
        cdef double* weighted = self.slopes + count * stride
        if count == 0:
            return
        self.basis.factor()
        self.basis.differentiate(self.slopes)
        for k in range(count):
            arrays.add_product(
                weighted, NULL, 1, self.slopes + k * stride, self.readout.root_weight,
                self.basis.tile.columns,
            )
            times_slope(self, k, weighted)
        memset(self.gathered, 0, self.n_lines * count * sizeof(double))
        self.readout.kernels64.outer(
            self.basis.tile, self.gathered, self.inputs, self.hidden, self.n_lines, count
        )
        for i in range(self.n_lines):
            for k in range(count):
                out[i * self.n_units + self.unit_of[1 + k]] += self.gathered[i * count + k]

    cdef void fill_curvatures(self, double* out) noexcept nogil:
        """The energy's rough curvature in each unit's pre-activation. Call it after `energy`."""
        cdef const double* line
        cdef Py_ssize_t k
        self.basis.fill_mean_squares(self.slopes)
        memset(out, 0, self.n_units * sizeof(double))
        for k in range(1, self.basis.m):
            line = times_slope(self, k - 1, self.readout.root_weight)
            out[self.unit_of[k]] = self.slopes[k] * arrays.dot(line, line, self.basis.tile.columns)

    cdef int take_out(self, Py_ssize_t unit) noexcept nogil:
        """Remove a unit, at most once after `set_features`, and give its side. Factor next."""
        cdef int side = side_at(self, self.centres[unit], self.reaches[unit])
        cdef Py_ssize_t feature = 1
        if side != ACTIVE:
            self.basis.constant_variance -= self.saturated_square(side)
            return side
        while self.unit_of[feature] != unit:
            feature += 1
        self.basis.remove(feature)
        self.unit_of[feature] = self.unit_of[self.basis.m]
        return side

    cdef double energy_of_unit(self, const double* weights, int side) noexcept nogil:
        """What a unit with these weights would add to the energy of the others."""
        cdef Py_ssize_t m = self.basis.m
        if side == ACTIVE:
            append_units(self, weights, 1)
        else:
            memset(self.basis.line(m), 0, self.basis.tile.columns * sizeof(double))
            arrays.add_scaled(
                self.basis.line(m), self.high if side == HIGH else self.low, self.basis.line(0),
                self.basis.tile.columns,
            )
            self.basis.update_gram(m, m + 1)
        return self.basis.energy_of_next()

    cdef void put_back(self, Py_ssize_t unit, const double* weights, int side) noexcept nogil:
        if side == ACTIVE:
            append_units(self, weights, 1)
            self.unit_of[self.basis.m] = unit
            self.basis.m += 1
        else:
            self.basis.constant_variance += self.saturated_square(side)

    cdef Py_ssize_t stretch_saturated(self, double* weights, const double* factors) noexcept nogil:
        """Multiply each line of the saturated units' weights by its factor. Counts the active.

        In place of a unit's bias, its margin beyond the edge is scaled, so that it stays saturated.
        """
        cdef Py_ssize_t units = self.n_units, last = self.n_lines - 1, count = 0, unit, i
        cdef double bias, margin, weight
        cdef int side
        bound_units(self, weights)
        for unit in range(units):
            side = side_at(self, self.centres[unit], self.reaches[unit])
            if side == ACTIVE:
                count += 1
                continue
            bias = self.high_edge if side == HIGH else self.low_edge
            margin = side * (self.centres[unit] - bias) - self.reaches[unit]
            bias += side * margin * factors[last]
            for i in range(last):
                weight = weights[i * units + unit] * factors[i]
                weights[i * units + unit] = weight
                bias += side * self.radius[i] * fabs(weight) - self.middle[i] * weight
            weights[last * units + unit] = bias
        return count
