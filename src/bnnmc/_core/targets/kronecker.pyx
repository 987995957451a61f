"""A metric that follows the weights along a trajectory, and keeps HMC exact.

A layer's curvature is about the Kronecker product of its inputs' second moments with its units'
sensitivities (Martens and Grosse 2015). Both change as the chain moves, so a fixed metric must
allow for the stiffest direction everywhere, and then the later layers hardly move.

Here a layer's weights W and whitened momenta P obey

    dW/dt = inv(R) P G,    dP/dt = -inv(R') gradient G,

which conserves the energy for any R and G. R'R is the Gram matrix of the layer's inputs on some
leading rows, and G holds the units' gains, from the weights above. Neither depends on W itself. So
moving one layer is a shear, which keeps volume, and no determinant or derivative is needed. Layers
move in a palindrome, which makes a step reversible. Leimkuhler, Matthews and Weare (2018) use the
same device with an ensemble of chains in place of the other layers.

The first layer's inputs never change, so it keeps the base class's dense block for R.

With one hidden layer, a Gram matrix would cost more than it gains, so the output layer keeps its
diagonal. The stiffest directions are then those in which all units move in proportion to their
output weights, and G also deflates those.
"""

from cython cimport final
from libc.math cimport fmax, sqrt
from libc.string cimport memcpy, memset

from bnnmc._core.base.kernels cimport arrays
from bnnmc._core.network.perceptron cimport Layer
from bnnmc._core.targets.curvature cimport Curvature
from bnnmc._core.targets.metric cimport Metric


cdef enum:
    PROBE_ROWS = 128  # or twice as many, for a layer of over a quarter as many units

# A mass over the Kronecker product: for each unit of a middle layer, and for the output layer.
cdef double MIDDLE_SHARE = 0.22, OUTPUT_SHARE = 0.5
# The product is only an approximation, so no direction or unit gets less than this share of the
# mean mass.
cdef double LEAST_OF_INPUTS = 0.02, LEAST_OF_UNITS = 0.2
cdef double DEFLATION = 4  # a deflated direction's further mass, over the others'
cdef double LEAST_CURVATURE = 1e-20  # a likelihood may be tempered away


cdef void factor_inputs(
    KroneckerMetric metric, Py_ssize_t depth, const double* position
) noexcept nogil:
    """Set a layer's R. This must have been done for the layer below, at its present weights."""
    cdef Factors* layer = metric.layers + depth
    cdef Py_ssize_t n = layer.rows, i, j, start
    cdef double* gram = metric.gram
    cdef double* row = gram + (n - 1) * n  # the bias's
    cdef double least = 0, pivot
    # Looked-up values feed the first layer, but lie just before the last.
    metric.network.set_weights(position, metric.layers[metric.last].first)
    cdef char* lines = metric.network.forward_layer(0, metric.probe, metric.workspace, depth - 1)
    memset(gram, 0, n * n * sizeof(double))
    metric.network.kernels.outer(metric.probe, gram, lines, lines, n, n)
    for i in range(n):
        least += LEAST_OF_INPUTS * gram[i * (n + 1)] / n
    if depth == metric.last and metric.curvature.is_reparameterized:
        # The output biases then make up for the mean activations.
        for i in range(n - 1):
            arrays.add_scaled(gram + i * n, (LEAST_OF_INPUTS - 1) * row[i] / row[n - 1], row, n - 1)
            gram[i * n + n - 1] = 0
        row[n - 1] /= OUTPUT_SHARE
    # Cholesky's method, on rows that start and end at whole vectors.
    for i in range(n):
        row, start = layer.root + i * layer.stride, i & ~7
        memcpy(row + start, gram + i * n + start, (n - start) * sizeof(double))
        row[i] += least + layer.ridge[i]
        arrays.eliminate(
            row + start, 1, layer.root + i, layer.stride, layer.root + start, layer.stride, i,
            layer.stride - start,
        )
        pivot = layer.pivots[i] = 1 / sqrt(row[i])
        for j in range(start, n):
            row[j] *= pivot


cdef void factor_units(
    KroneckerMetric metric, Py_ssize_t depth, const double* position
) noexcept nogil:
    """Set a hidden layer's G. This must have been done for the layer above."""
    cdef Factors* layer = metric.layers + depth
    cdef Factors* above = layer + 1
    cdef double typical = fmax(metric.curvature.of_units[depth], LEAST_CURVATURE)
    cdef double slope = metric.curvature.slope[depth], share = (1 - layer.floor) / typical
    cdef Py_ssize_t j, k
    cdef double* direction
    cdef double size
    for j in range(layer.width):
        layer.sensitivities[j] = slope * arrays.weighted_squares(
            above.sensitivities, position + above.first + j * above.width, above.width
        )
    for j in range(layer.width):
        layer.gains[j] = layer.gain / sqrt(layer.floor + share * layer.sensitivities[j])
    for k in range(metric.n_directions):
        direction = metric.directions + k * layer.width
        for j in range(layer.width):
            direction[j] = layer.gains[j] * position[above.first + j * above.width + k]
        size = sqrt(metric.damping / (arrays.dot(direction, direction, layer.width) + 1e-300))
        for j in range(layer.width):
            direction[j] *= size


cdef void factor_all_units(
    KroneckerMetric metric, Py_ssize_t lowest, const double* position
) noexcept nogil:
    cdef Py_ssize_t depth
    for depth in range(metric.last - 1, lowest - 1, -1):
        factor_units(metric, depth, position)


cdef inline void deflate(KroneckerMetric metric, double* row, Py_ssize_t k) noexcept nogil:
    cdef Py_ssize_t width = metric.layers.width
    cdef double* direction = metric.directions + k * width
    arrays.add_scaled(row, -arrays.dot(row, direction, width), direction, width)


cdef void drift_layer(
    KroneckerMetric metric, Py_ssize_t depth, double* position, double time, const double* velocity
) noexcept nogil:
    cdef Factors* layer = metric.layers + depth
    cdef Py_ssize_t n = layer.rows, width = layer.width, padded = layer.padded_width, i, k, first
    cdef const double* row
    cdef double* solved
    if depth > metric.top:
        arrays.add_scaled(position + layer.first, time, velocity + layer.first, n * width)
        return
    for i in range(n - 1, -1, -1):
        first = layer.first + i * width
        row = velocity + first
        if depth:
            row = solved = metric.panel + i * padded
            memcpy(solved, velocity + first, width * sizeof(double))
            arrays.eliminate(
                solved, layer.pivots[i], layer.root + i * (layer.stride + 1) + 1, 1,
                solved + padded, padded, n - i - 1, padded,
            )
        elif metric.n_directions:
            row = <double*>memcpy(metric.panel, row, width * sizeof(double))
            for k in range(metric.n_directions):
                deflate(metric, metric.panel, k)
        arrays.add_product(position + first, position + first, time, row, layer.gains, width)


cdef void condition_layer(KroneckerMetric metric, Py_ssize_t depth) noexcept nogil:
    """Set what depends on the scales and the noise alone, and so holds for a whole trajectory."""
    cdef Factors* layer = metric.layers + depth
    cdef const double* precision = metric.curvature.prior.precision + layer.first
    cdef const double* of_outputs = metric.curvature.of_outputs
    cdef Py_ssize_t i, k, stiffest = 0
    cdef double curvature = MIDDLE_SHARE * layer.width * metric.curvature.of_units[depth]
    cdef double prior_share = 0
    if depth == metric.last:
        for k in range(layer.width):
            if of_outputs[k] / precision[k] > of_outputs[stiffest] / precision[stiffest]:
                stiffest = k
        curvature = OUTPUT_SHARE * of_outputs[stiffest]
    curvature = fmax(curvature, LEAST_CURVATURE) / metric.probe.columns
    layer.gain = 1 / sqrt(curvature) if depth else 1
    for i in range(layer.rows):
        k = i * layer.width + stiffest
        layer.ridge[i] = precision[k] / curvature
        prior_share += precision[k] / metric.mass[layer.first + k] / layer.rows
    layer.floor = fmax(LEAST_OF_UNITS, prior_share)
    for k in range(layer.width if depth == metric.last else 0):
        layer.gains[k] = layer.gain * sqrt(precision[stiffest] / precision[k])
        layer.sensitivities[k] = of_outputs[k]
    if depth == 0:
        metric.damping = 1 - 1 / sqrt(1 + DEFLATION * fmax(0, 1 - prior_share))
    for i in range(layer.rows * layer.width if 0 < depth <= metric.top else 0):
        metric.mass[layer.first + i] = 1


@final
cdef class KroneckerMetric(Metric):
    """In a later layer with factors, a "velocity" is P itself. Nothing is reflected at a bound."""

    def __cinit__(self, Py_ssize_t size, dense_shapes, Curvature curvature not None):
        self.curvature, self.network = curvature, curvature.network
        self.last, self.workspace = self.network.n_layers - 1, self.network.new_workspace()
        if self.last > 1:
            self.top = self.last
        else:
            self.n_directions, curvature.is_deflated = self.network.n_outputs, True
            self.directions = self.memory.doubles(self.n_directions * self.network.layers.n_out)
        self.layers = <Factors*>self.memory.zeros(self.last + 1, sizeof(Factors))
        cdef Py_ssize_t depth, widest = 0, largest = 0
        cdef Layer shape
        cdef Factors* layer
        for depth in range(self.last + 1):
            shape, layer = self.network.layers[depth], self.layers + depth
            layer.first, layer.rows, layer.width = shape.first_weight, shape.n_in + 1, shape.n_out
            layer.stride, layer.padded_width = (layer.rows + 7) & ~7, (layer.width + 7) & ~7
            layer.ridge = self.memory.doubles(layer.rows)
            layer.sensitivities = self.memory.doubles(layer.width)
            layer.gains = self.memory.doubles(layer.width)
            largest = max(largest, layer.padded_width)
            if 0 < depth <= self.top:
                layer.root = self.memory.doubles(layer.rows * layer.stride)
                layer.pivots = self.memory.doubles(layer.rows)
                widest = max(widest, shape.n_in)
                largest = max(largest, layer.rows * layer.padded_width)
        self.gram = self.memory.doubles((widest + 1) * (widest + 1))
        self.panel, self.force = self.memory.doubles(largest), self.memory.doubles(size)
        self.probe = self.network.tile(0)
        self.probe.columns = min(self.probe.columns, PROBE_ROWS * (1 + (4 * widest > PROBE_ROWS)))

    cdef void factor(self) noexcept nogil:
        cdef Py_ssize_t depth
        for depth in range(self.last + 1):
            condition_layer(self, depth)
        Metric.factor(self)

    cdef void locate(self, const double* position) noexcept nogil:
        cdef Py_ssize_t depth
        for depth in range(1, self.top + 1):
            factor_inputs(self, depth, position)
        factor_all_units(self, 0, position)

    cdef void drift(
        self, double* position, double time, double* velocity, const double* lower,
        const double* upper,
    ) noexcept nogil:
        cdef Py_ssize_t depth, start, end
        for depth in range(self.last, 0, -1):
            drift_layer(self, depth, position, time / 2, velocity)
            if depth > 1:
                factor_units(self, depth - 1, position)
        self.set_stretches(time / 2, velocity)
        self.stretch(position)
        factor_all_units(self, 0, position)
        drift_layer(self, 0, position, time, velocity)
        for depth in range(self.last + 1):  # whatever lies between the layers, or after them
            start = self.layers[depth].first + self.layers[depth].rows * self.layers[depth].width
            end = self.layers[depth + 1].first if depth < self.last else self.size
            arrays.add_scaled(position + start, time, velocity + start, end - start)
        self.stretch(position)
        factor_all_units(self, 1, position)
        for depth in range(1, self.last + 1):
            if depth <= self.top:
                factor_inputs(self, depth, position)
            drift_layer(self, depth, position, time / 2, velocity)
        factor_all_units(self, 0, position)

    cdef void kick(self, double* velocity, double time, const double* gradient) noexcept nogil:
        cdef Py_ssize_t depth, i, k, width, padded
        cdef Factors* layer
        cdef double* force
        cdef double* row
        memcpy(self.force, gradient, self.size * sizeof(double))
        for depth in range(self.top + 1):
            layer = self.layers + depth
            width, padded = layer.width, layer.padded_width
            for i in range(layer.rows):
                force = self.force + layer.first + i * width
                row = self.panel + i * padded if depth else force
                arrays.add_product(row, NULL, 1, force, layer.gains, width)
                if depth:
                    arrays.eliminate(
                        row, layer.pivots[i], layer.root + i, layer.stride, self.panel, padded, i,
                        padded,
                    )
                    memcpy(force, row, width * sizeof(double))
                for k in range(self.n_directions - 1, -1, -1):
                    deflate(self, force, k)
        Metric.kick(self, velocity, time, self.force)
