"""The weights' prior: Gaussian or modified Jeffreys groups, with hierarchical scales and bounds."""

from libc.math cimport INFINITY, M_PI, copysign, exp, isfinite, log, log1p, sqrt
from libc.string cimport memcpy

from bnnmc._core.base.kernels cimport arrays
from bnnmc._core.base.random cimport Stream, uniform
from bnnmc._core.base.slice_sampling cimport SliceSampler, scale_energy
from bnnmc._core.base.special cimport log_normal_mass

# Bounds at least this far from zero on both sides are distant: standardised weights seldom get
# there. So a move that cannot reflect off them loses little by rejecting what lies beyond.
DISTANT_BOUND = 10.0


cdef inline double jeffreys_integral(double x, double cutoff) noexcept nogil:
    return copysign(log1p(x * x / (cutoff * cutoff)) / 2, x)


cdef double log_mass(Group* group, double sd) noexcept nogil:
    """The log probability that a normal of mean zero lies between the group's bounds."""
    cdef double total = log_normal_mass(group.lower / sd, group.upper / sd)
    # A scale so extreme that the mass rounds to nothing is ruled out, not made certain.
    return total if total > -INFINITY else INFINITY


cdef double log_normalizer(Group* group, double scale) noexcept nogil:
    """The log normalising constant of one weight's density, between the group's bounds."""
    if group.jeffreys:
        return log(jeffreys_integral(group.upper, scale) - jeffreys_integral(group.lower, scale))
    return log(sqrt(2 * M_PI) * scale) + log_mass(group, scale)


cdef class Prior(SliceSampler):
    """Groups are (first, count, step, scale index, jeffreys, factor, lower, upper).

    A weight's sd, or its cut-off c in |w| / (w^2 + c^2), is its group's factor times its scale.
    Scales are (parent index or -1, log median, width): a scale is its parent times the median
    times |Cauchy|^width, and so is fixed if its width is zero.
    """

    def __cinit__(self, Py_ssize_t n_weights, groups, scales):
        self.n_weights, self.n_groups, self.n_scales = n_weights, len(groups), len(scales)
        self.groups = <Group*>self.memory.zeros(self.n_groups, sizeof(Group))
        self.scales = <Scale*>self.memory.zeros(self.n_scales, sizeof(Scale))
        self.log_scale = self.memory.doubles(self.n_scales)
        self.precision = self.memory.doubles(n_weights)
        self.lower = self.memory.doubles(n_weights)
        self.upper = self.memory.doubles(n_weights)
        self.gathered = self.memory.doubles(n_weights)
        cdef Py_ssize_t index, k
        for index, (parent, log_median, width) in enumerate(scales):
            if not -1 <= parent < index:
                raise ValueError("a scale must come after its parent")
            self.scales[index] = Scale(parent, 0, log_median, width, -1, -1, -1)
        for index, (first, count, step, scale, jeffreys, factor, lower, upper) in enumerate(groups):
            inside = min(first, count - 1, step - 1) >= 0 and first + (count - 1) * step < n_weights
            if not inside or not 0 <= scale < self.n_scales:
                raise ValueError("a group of weights lies outside the network")
            self.groups[index] = Group(
                first, count, step, scale, jeffreys, factor, lower, upper, 0, -1
            )
            self.scales[<Py_ssize_t>scale].count += count
            self.has_jeffreys |= self.groups[index].jeffreys
            self.bounded |= isfinite(lower) or isfinite(upper)
            for k in range(first, first + count * step, step):
                self.lower[k], self.upper[k] = lower, upper
        # Linked lists, since a search for each scale would be quadratic in the inputs.
        for index in range(self.n_groups - 1, -1, -1):
            k = self.groups[index].scale
            self.groups[index].next, self.scales[k].first_group = self.scales[k].first_group, index
        for index in range(self.n_scales - 1, -1, -1):
            k = self.scales[index].parent
            if k >= 0:
                self.scales[index].next_sibling = self.scales[k].first_child
                self.scales[k].first_child = index

    cdef double group_scale(self, Group* group) noexcept nogil:
        return group.factor * exp(self.log_scale[group.scale])

    cdef void load(self, const double* log_scales) noexcept nogil:
        memcpy(self.log_scale, log_scales, self.n_scales * sizeof(double))
        self.derive_precisions()

    cdef void derive_precisions(self) noexcept nogil:
        cdef Group* group
        cdef Py_ssize_t index
        self.augmented = False
        for index in range(self.n_groups):
            group = self.groups + index
            self.set_precision(group, 0 if group.jeffreys else 1 / (self.group_scale(group) ** 2))

    cdef void set_precision(self, Group* group, double precision) noexcept nogil:
        cdef double* first = self.precision + group.first
        cdef Py_ssize_t k, step = group.step
        for k in range(group.count):
            first[k * step] = precision

    cdef double jeffreys_energy(
        self, Group* group, const double* weights, double cutoff
    ) noexcept nogil:
        cdef Py_ssize_t k
        if group.step == 1:
            return arrays.jeffreys_energy(weights + group.first, cutoff, group.count)
        for k in range(group.count):
            self.gathered[k] = weights[group.first + k * group.step]
        return arrays.jeffreys_energy(self.gathered, cutoff, group.count)

    cdef bint allows(self, const double* weights, Py_ssize_t count) noexcept nogil:
        """Whether the first `count` weights are within their bounds."""
        cdef Py_ssize_t k
        for k in range(count if self.bounded else 0):
            if weights[k] < self.lower[k] or weights[k] > self.upper[k]:
                return False
        return True

    cdef double energy(self, const double* weights, Py_ssize_t count) noexcept nogil:
        """-log density of the first `count` weights given the scales, without the normalisers."""
        return self.unbounded_energy(weights, count) if self.allows(weights, count) else INFINITY

    cdef double unbounded_energy(self, const double* weights, Py_ssize_t count) noexcept nogil:
        cdef double total = arrays.weighted_squares(self.precision, weights, count) / 2
        cdef Group* group
        cdef Py_ssize_t k
        if self.has_jeffreys:
            for k in range(self.n_groups):
                group = self.groups + k
                if not group.jeffreys or group.first >= count:
                    continue
                if self.augmented:  # with no cut-off, the sum is that of log|w|
                    total -= self.jeffreys_energy(group, weights, 0)
                else:
                    total += self.jeffreys_energy(group, weights, self.group_scale(group))
        return total

    cdef double hyper_energy(self, Py_ssize_t count) noexcept nogil:
        """The rest of -log prior: those weights' normalisers, and the scales' hyperprior."""
        cdef double total = 0
        cdef Group* group
        cdef Py_ssize_t k, inside
        for k in range(self.n_groups):
            group = self.groups + k
            if group.first < count:  # it may run on past them, into the output layer
                inside = min(group.count, (count - group.first - 1) // group.step + 1)
                total += inside * log_normalizer(group, self.group_scale(group))
        for k in range(self.n_scales):
            total += self.own_energy(k)
        return total

    cdef double truncation_energy(self) noexcept nogil:
        """What the bounds add to the log normalisers of Gaussian weights."""
        cdef double total = 0
        cdef Group* group
        cdef Py_ssize_t k
        for k in range(self.n_groups if self.bounded else 0):
            group = self.groups + k
            total += group.count * log_mass(group, self.group_scale(group))
        return total

    cdef double truncation_rise(self, Py_ssize_t index, double log_factor) noexcept nogil:
        """The change in `truncation_energy` if one scale were multiplied by a factor."""
        cdef Group* group
        cdef Py_ssize_t k = self.scales[index].first_group
        cdef double total = 0, sd
        while self.bounded and k >= 0:
            group = self.groups + k
            sd = self.group_scale(group)
            total += group.count * (log_mass(group, sd * exp(log_factor)) - log_mass(group, sd))
            k = group.next
        return total

    cdef double own_energy(self, Py_ssize_t index) noexcept nogil:
        """-log hyperprior of one log scale, given its parent."""
        cdef Scale* scale = self.scales + index
        cdef double centre = scale.log_median
        if scale.width == 0:
            return 0
        if scale.parent >= 0:
            centre += self.log_scale[scale.parent]
        return scale_energy(self.log_scale[index] - centre, scale.width)

    cdef void gradient(self, const double* weights, double* out) noexcept nogil:
        cdef Group* group
        cdef Py_ssize_t index, k, i
        cdef double square
        arrays.add_product(out, NULL, 1, self.precision, weights, self.n_weights)
        if not self.has_jeffreys:
            return
        for index in range(self.n_groups):
            group = self.groups + index
            if not group.jeffreys:
                continue
            square = self.group_scale(group) ** 2
            for k in range(group.count):
                i = group.first + k * group.step
                out[i] -= 1 / weights[i]
                if not self.augmented:
                    out[i] += 2 * weights[i] / (weights[i] * weights[i] + square)

    cdef void augment(self, const double* weights, Stream* stream) noexcept nogil:
        """Draw an auxiliary precision for each Jeffreys weight, which holds until the next `load`.

        1 / (w^2 + c^2) is the integral over p of exp(-p (w^2 + c^2) / 2) / 2. Given p, a weight
        has a definite scale, from which a trajectory can take its step size.
        """
        cdef Group* group
        cdef Py_ssize_t index, k, i
        cdef double square
        self.augmented = True
        for index in range(self.n_groups):
            group = self.groups + index
            if group.jeffreys:
                square = self.group_scale(group) ** 2
                for k in range(group.count):
                    i = group.first + k * group.step
                    self.precision[i] = -2 * log(uniform(stream)) / (weights[i] ** 2 + square)

    cdef double conditional_energy(self, Py_ssize_t index, double value) noexcept nogil:
        cdef Group* group
        cdef Py_ssize_t k
        cdef double total, scale
        self.log_scale[index] = value
        total = self.own_energy(index)
        k = self.scales[index].first_child
        while k >= 0:
            total += self.own_energy(k)
            k = self.scales[k].next_sibling
        k = self.scales[index].first_group
        while k >= 0:
            group = self.groups + k
            scale = self.group_scale(group)
            if group.jeffreys:
                total += group.count * log_normalizer(group, scale)
                total += self.jeffreys_energy(group, self.weights, scale)
            else:
                total += group.count * (value + (log_mass(group, scale) if self.bounded else 0))
                total += group.squares / (2 * scale * scale)
            k = group.next
        return total

    cdef void refresh(
        self, const double* weights, double* log_scales, Stream* stream
    ) noexcept nogil:
        """Slice-sample each scale that is not fixed, given the weights."""
        cdef Group* group
        cdef Py_ssize_t index, k
        self.weights = weights
        for index in range(self.n_groups):
            group = self.groups + index
            group.squares = 0
            for k in range(group.count):
                group.squares += weights[group.first + k * group.step] ** 2
        for index in range(self.n_scales - 1, -1, -1):
            if self.scales[index].width:
                log_scales[index] = self.slice(
                    index, log_scales[index], 3 / sqrt(2 + self.scales[index].count), stream
                )
        self.load(log_scales)

    cdef void stretch(self, double* weights, Py_ssize_t index, double log_factor) noexcept nogil:
        """Multiply the weights under one scale by a factor."""
        cdef Group* group
        cdef Py_ssize_t g = self.scales[index].first_group, k
        cdef double factor = exp(log_factor)
        while g >= 0:
            group = self.groups + g
            for k in range(group.count):
                weights[group.first + k * group.step] *= factor
            g = group.next
