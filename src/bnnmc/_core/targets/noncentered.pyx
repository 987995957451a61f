"""A network's posterior with the prior's scales in the trajectory, moved in a non-centred way.

Given its weights, a scale is fixed to within a few percent, although the data determine only some
of them. Here a scale that moves stretches its weights, which takes the undetermined ones along,
while the trajectory keeps the fit. The weights' own motion stays centred: dividing them by their
scales would spoil a metric that relies on correlated inputs to cancel.

The metric depends on the scales, and may not depend on the position. So each trajectory first draws
an anchor near each log scale, and takes its metric from those. An anchor is an auxiliary variable,
and its normal density is part of the energy.
"""

from cython cimport final
from libc.math cimport exp, tanh
from libc.string cimport memcpy, memset

from bnnmc._core.base.kernels cimport arrays
from bnnmc._core.base.random cimport Stream, normal
from bnnmc._core.network.perceptron cimport Layer
from bnnmc._core.network.prior cimport Group, Prior, Scale
from bnnmc._core.targets.metric cimport Metric, Stretch
from bnnmc._core.targets.posterior cimport NetworkTarget
from bnnmc._core.targets.target cimport Target

# A log scale's mass, over the curvature that the prior expects along its stretch.
cdef double MASS_SHARE = 2
# A later layer's scale multiplies the curvature of all below it, so its anchor stays this close.
cdef double LATER_SHARE = 0.5


cdef struct Anchor:
    double count  # of the weights that the scale stretches; with none, it does not move
    double value, sd
    double force, stiffness  # the slope and curvature there of the scale's own energy
    double shrinkage  # the scale's precision over its anchor's


cdef inline double dot(const double* a, const double* b, Group* group) noexcept nogil:
    cdef Py_ssize_t k
    cdef double total = 0
    if group.step == 1:
        return arrays.dot(a + group.first, b + group.first, group.count)
    for k in range(group.count):
        total += a[group.first + k * group.step] * b[group.first + k * group.step]
    return total


@final
cdef class NoncenteredTarget(Target):
    """The position is the weights, then the log scales. Everything else is left to `centered`.

    A larger `anchor_sd` lets a trajectory move the scales further, under a worse metric.
    The linear path's scales stay put, since each has so few weights that Gibbs steps mix well.
    Nothing is reflected at a bound.
    """

    cdef readonly NetworkTarget centered
    cdef Prior prior
    cdef Py_ssize_t n_weights
    cdef double anchor_sd
    cdef Anchor* anchors
    cdef double* precisions  # of each group, at its anchor
    cdef Stretch* stretches

    def __cinit__(self, NetworkTarget centered not None, double anchor_sd):
        if centered.prior.has_jeffreys or centered.size != centered.n_weights:
            raise ValueError("non-centred coordinates need Gaussian weights, all in the position")
        self.centered, self.prior, self.n_weights = centered, centered.prior, centered.n_weights
        if not anchor_sd > 0:
            raise ValueError("an anchor needs a positive sd")
        self.anchor_sd = anchor_sd
        self.size, self.state_size = centered.effects_start, centered.state_size
        self.anchors = <Anchor*>self.memory.zeros(self.prior.n_scales, sizeof(Anchor))
        self.precisions = self.memory.doubles(self.prior.n_groups)
        self.stretches = <Stretch*>self.memory.zeros(self.prior.n_groups, sizeof(Stretch))

    @property
    def work_queue(self):
        return self.centered.work_queue

    cdef Metric new_metric(self, Py_ssize_t size):
        return self.centered.new_metric(size)

    cdef bint allows(self, const double* position) noexcept nogil:
        return self.centered.allows(position)

    cdef void load(self, const double* state) noexcept nogil:
        self.centered.load(state)
        self.anchor(state + self.n_weights, NULL)

    cdef double refresh(self, double* state, Stream* stream) noexcept nogil:
        self.centered.load(state)
        return self.centered.refresh(state, stream)

    cdef void begin_trajectory(self, const double* position, Stream* stream) noexcept nogil:
        self.centered.begin_effects(position)
        self.anchor(position + self.n_weights, stream)

    cdef void anchor(self, const double* log_scales, Stream* stream) noexcept nogil:
        """Draw the anchors, and give the prior their precisions. With no stream they are exact."""
        cdef Layer path = self.centered.network.linear
        cdef Py_ssize_t k
        cdef Group* group
        cdef Scale* scale
        cdef Anchor* anchor
        cdef double centre, slope
        memset(self.anchors, 0, self.prior.n_scales * sizeof(Anchor))
        for k in range(0 if self.centered.hold_scales else self.prior.n_groups):
            group = self.prior.groups + k
            self.anchors[group.scale].sd = self.anchor_sd * (
                1 if group.first < path.first_weight else LATER_SHARE
            )
            if self.prior.scales[group.scale].width and not (
                0 <= group.first - path.first_weight < path.n_in * path.n_out
            ):
                self.anchors[group.scale].count = self.prior.scales[group.scale].count
        for k in range(self.prior.n_scales):
            scale, anchor = self.prior.scales + k, self.anchors + k
            anchor.value = log_scales[k]
            if anchor.count:
                anchor.value += 0 if stream == NULL else anchor.sd * normal(stream)
                centre = scale.log_median
                centre += self.anchors[scale.parent].value if scale.parent >= 0 else 0
                slope = tanh((anchor.value - centre) / scale.width)
                anchor.force = slope / scale.width
                anchor.stiffness = (1 - slope * slope) / scale.width**2 + anchor.sd**-2
            self.prior.log_scale[k] = anchor.value
        self.prior.derive_precisions()
        for k in range(self.prior.n_groups):
            self.precisions[k] = self.prior.precision[self.prior.groups[k].first]

    cdef void fill_metric(self, Metric metric) noexcept nogil:
        cdef const double* curvature = self.centered.curvature.of_weights
        cdef double* mass = metric.mass + self.n_weights
        cdef Py_ssize_t k, i
        cdef Group* group
        self.centered.fill_metric(metric)
        metric.stretches, metric.n_stretches = self.stretches, 0
        memset(mass, 0, self.prior.n_scales * sizeof(double))
        for k in range(self.prior.n_groups):
            group = self.prior.groups + k
            for i in range(group.count):
                mass[group.scale] += curvature[group.first + i * group.step] / self.precisions[k]
            if self.anchors[group.scale].count:
                self.stretches[metric.n_stretches] = Stretch(
                    group.first, group.count, group.step, self.n_weights + group.scale, 1
                )
                metric.n_stretches += 1
        for k in range(self.prior.n_scales):
            mass[k] *= MASS_SHARE
            mass[k] += self.anchors[k].sd**-2 / 2 if self.anchors[k].count else 1

    cdef void take_scales(self, const double* position) noexcept nogil:
        cdef Py_ssize_t k
        cdef Anchor* anchor
        cdef Group* group
        for k in range(self.prior.n_scales):
            anchor = self.anchors + k
            if anchor.count:
                self.prior.log_scale[k] = position[self.n_weights + k]
                anchor.shrinkage = exp(2 * (anchor.value - self.prior.log_scale[k]))
        for k in range(self.prior.n_groups):
            group = self.prior.groups + k
            anchor = self.anchors + group.scale
            if anchor.count:
                self.prior.set_precision(group, self.precisions[k] * anchor.shrinkage)

    cdef void enter(self, double* position) noexcept nogil:
        self.centered.enter(position)

    cdef void leave(self, double* position) noexcept nogil:
        cdef size_t size = self.prior.n_scales * sizeof(double)
        self.take_scales(position)
        # Scales that do not move have drifted freely, without any effect.
        memcpy(position + self.n_weights, self.prior.log_scale, size)
        self.centered.leave(position)

    cdef void arrive(self, double* state) noexcept nogil:
        self.centered.arrive(state)

    cdef double energy(self, const double* position) noexcept nogil:
        cdef Py_ssize_t k
        cdef Anchor* anchor
        self.take_scales(position)
        cdef double offset, total = self.centered.energy(position)
        for k in range(self.prior.n_scales):
            anchor = self.anchors + k
            if anchor.count:
                offset = self.prior.log_scale[k] - anchor.value
                total += (offset / anchor.sd) ** 2 / 2
                total -= anchor.count * offset  # the stretches' Jacobian
        return total + self.prior.hyper_energy(self.n_weights)

    cdef void gradient(self, const double* position, double* out) noexcept nogil:
        """For a log scale, it is the slope along the stretch.

        The hyperprior's part is linearised about the anchor, and any truncation is left out.
        """
        cdef double* force = out + self.n_weights
        cdef Py_ssize_t k
        cdef Anchor* anchor
        cdef Group* group
        self.take_scales(position)
        self.centered.gradient(position, out)
        cdef const double* weights = self.centered.weights_of_gradient
        for k in range(self.prior.n_scales):
            anchor = self.anchors + k
            force[k] = anchor.force + anchor.stiffness * (self.prior.log_scale[k] - anchor.value)
        for k in range(self.prior.n_groups):
            group = self.prior.groups + k
            if self.anchors[group.scale].count:
                force[group.scale] += dot(position, out, group) - (
                    self.prior.precision[group.first] * dot(weights, weights, group)
                )
