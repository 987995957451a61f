"""Coordinates for a trajectory, in which the random effects make up for the network's change.

With the effects held, the network could hardly move in any direction that they can fit too: a
trend, or an input that is constant within groups. So each effect in turn subtracts its smoother's
fit to the change in the outputs. That shear keeps volume. Under Gaussian noise and one effect, the
weights then move exactly as if it were integrated out.

In the terms of effect.pyx, a change d at the knots gives a = (K + 1 / D)^-1 d, and the smoother's
fit is s = d - a / D. The prior energy of totals e then rises by a . (s / 2 - e).
"""

from cython cimport final
from libc.string cimport memcpy

from bnnmc._core.base.buffers cimport Memory
from bnnmc._core.base.kernels cimport arrays
from bnnmc._core.effects.effect cimport Effect
from bnnmc._core.effects.gibbs cimport Effects


@final
cdef class Following:
    """`probe` is a typical change of an output at each row. It shows how much curvature is left.

    The effects couple the rows, so every tile keeps a workspace of its own.
    """

    def __cinit__(self, Effects effects not None, probe):
        self.effects, self.likelihood, self.network = effects, effects.likelihood, effects.network
        self.memory = Memory()
        cdef Py_ssize_t n = self.network.n_rows, k
        self.probe, self.rows = self.memory.copy(probe, n), self.memory.doubles(n)
        self.precisions = self.memory.doubles(effects.n_targets * n)
        self.start = self.memory.doubles(effects.n_targets * n)
        self.shares = self.memory.doubles(effects.n_targets)
        self.workspaces = <char**>self.memory.zeros(self.network.n_tiles, sizeof(char*))
        for k in range(self.network.n_tiles):
            self.workspaces[k] = self.network.new_workspace()

    cdef void condition(self, const double* state) noexcept nogil:
        """Make the smoothers. Neither they nor `shares` depend on the weights or the values."""
        cdef Py_ssize_t n = self.network.n_rows, n_each = self.effects.n_each, target, k
        cdef double* precisions
        cdef double whole, left
        for target in range(self.effects.n_targets):
            precisions, left = self.precisions + target * n, 0
            self.likelihood.row_curvatures(target, precisions)
            memcpy(self.rows, self.probe, n * sizeof(double))
            whole = arrays.weighted_squares(precisions, self.rows, n)
            for k in range(target * n_each, (target + 1) * n_each):
                make_smoother(<Effect>self.effects.each[k], state, self.rows, precisions)
                self.absorb(<Effect>self.effects.each[k], precisions)
                left += own_curvature(<Effect>self.effects.each[k])
            left += arrays.weighted_squares(precisions, self.rows, n)
            self.shares[target] = min(left / whole, 1) if left > 0 else 1

    cdef void begin(self, const double* weights) noexcept nogil:
        cdef Py_ssize_t target
        self.forward(weights, 0)
        for target in range(self.effects.n_targets):
            self.read_rows(target, self.start + target * self.network.n_rows)

    cdef double energy(self, const double* weights) noexcept nogil:
        """That of the tempered likelihood, plus the rise in the effects' own."""
        cdef Py_ssize_t index
        self.forward(weights, 0)
        cdef double rise = self.follow(), total = self.likelihood.constant
        for index in range(self.network.n_tiles):
            total += self.likelihood.tile_energy(
                index, self.outputs(index, 0), self.effects.scratch, False
            )
        return rise + self.likelihood.beta * total

    cdef void add_gradient(
        self, const double* weights, double* gradient, Py_ssize_t n_done
    ) noexcept nogil:
        """The first `n_done` tiles already have their outputs, and are left with their slopes."""
        cdef Py_ssize_t n_each = self.effects.n_each, index, target, k
        self.forward(weights, n_done)
        self.follow()
        for index in range(self.network.n_tiles):
            self.likelihood.tile_energy(index, self.outputs(index, 0), self.effects.scratch, True)
        for target in range(self.effects.n_targets):
            self.read_rows(target, self.rows)
            for k in range((target + 1) * n_each - 1, target * n_each - 1, -1):
                self.pull_back(
                    <Effect>self.effects.each[k], self.precisions + target * self.network.n_rows
                )
            self.write_rows(target)
        for index in range(n_done, self.network.n_tiles):
            self.network.backward(index, self.workspaces[index], gradient, self.outputs(index, 0))

    cdef void arrive(self, double* state) noexcept nogil:
        """Move the effects to where they are at the state's weights."""
        cdef Py_ssize_t k
        self.forward(state, 0)
        self.follow()
        for k in range(self.effects.n_targets * self.effects.n_each):
            subtract_fit(<Effect>self.effects.each[k], state)
        self.effects.load(state)

    cdef void forward(self, const double* weights, Py_ssize_t n_done) noexcept nogil:
        cdef Py_ssize_t index
        self.network.set_weights(weights, self.network.n_weights)
        for index in range(n_done, self.network.n_tiles):
            self.network.forward(index, self.workspaces[index], self.network.n_layers)

    cdef char* outputs(self, Py_ssize_t index, Py_ssize_t target) noexcept nogil:
        cdef Py_ssize_t line = self.network.layers[self.network.n_layers - 1].first_line + target
        return self.workspaces[index] + line * self.network.line_bytes

    cdef void read_rows(self, Py_ssize_t target, double* rows) noexcept nogil:
        cdef Py_ssize_t index
        for index in range(self.network.n_tiles):
            self.network.kernels.to_double(
                rows + index * self.network.tile_rows, self.outputs(index, target),
                self.network.rows_in(index),
            )

    cdef void write_rows(self, Py_ssize_t target) noexcept nogil:
        cdef Py_ssize_t index
        for index in range(self.network.n_tiles):
            self.network.kernels.from_double(
                self.outputs(index, target), self.rows + index * self.network.tile_rows,
                self.network.rows_in(index),
            )

    cdef double follow(self) noexcept nogil:
        """Take the effects' fits off the outputs. Gives the rise in the effects' prior energy."""
        cdef Py_ssize_t n = self.network.n_rows, n_each = self.effects.n_each, target, k
        cdef double rise = 0
        for target in range(self.effects.n_targets):
            self.read_rows(target, self.rows)
            arrays.add_scaled(self.rows, -1, self.start + target * n, n)
            for k in range(target * n_each, (target + 1) * n_each):
                rise += self.absorb(<Effect>self.effects.each[k], self.precisions + target * n)
            arrays.add_scaled(self.rows, 1, self.start + target * n, n)
            self.write_rows(target)
        return rise

    cdef double absorb(self, Effect effect, const double* precisions) noexcept nogil:
        """Subtract one effect's fit from `rows`. It keeps a in `solved`, and s in `line`."""
        cdef Py_ssize_t n = effect.n_knots, k
        cdef const double* variances = effect.data
        cdef double* fit = effect.line
        cdef double* rows = self.rows
        effect.gather(rows, precisions, fit)
        arrays.add_product(fit, NULL, 1, fit, variances, n)
        memcpy(effect.solved, fit, n * sizeof(double))
        effect.solve(effect.solved)
        arrays.add_product(fit, fit, -1, effect.solved, variances, n)
        for k in range(effect.n_rows):
            rows[k] -= fit[effect.knots[k]]
        return arrays.dot(effect.solved, fit, n) / 2 - arrays.dot(effect.solved, effect.totals, n)

    cdef void pull_back(self, Effect effect, const double* precisions) noexcept nogil:
        """From the energy's slopes in `rows` after `absorb`, to those before it."""
        cdef Py_ssize_t n = effect.n_knots, k
        cdef const double* variances = effect.data
        cdef double* slopes = effect.solved
        cdef double* line = effect.line
        cdef double* rows = self.rows
        effect.gather(rows, NULL, slopes)
        arrays.add_scaled(line, -1, effect.totals, n)
        arrays.add_product(line, line, 1, slopes, variances, n)
        effect.solve(line)
        arrays.add_scaled(line, -1, slopes, n)
        arrays.add_product(line, NULL, 1, line, variances, n)
        for k in range(effect.n_rows):
            rows[k] += precisions[k] * line[effect.knots[k]]


cdef void make_smoother(
    Effect effect, const double* state, const double* rows, const double* precisions
) noexcept nogil:
    """During a trajectory, the effect's `data` are 1 / D, or 0 at a knot without rows."""
    cdef Py_ssize_t k
    effect.take_data(rows, precisions)
    effect.condition(state + effect.first)
    for k in range(effect.n_knots):
        effect.data[k] = 1 / effect.precision[k] if effect.precision[k] > 0 else 0


cdef double own_curvature(Effect effect) noexcept nogil:
    return arrays.dot(effect.solved, effect.line, effect.n_knots)


cdef void subtract_fit(Effect effect, double* state) noexcept nogil:
    effect.add_response(effect.solved, -1, state + effect.first + effect.n_parameters + 1)
