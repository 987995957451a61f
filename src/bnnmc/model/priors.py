"""The priors that a user chooses from. Their scales and bounds are in standardised units."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from bnnmc.data.checks import Floats
from bnnmc.data.settings import check_flag, check_positive
from bnnmc.model.constraints import Constraint
from bnnmc.model.layout import Block, Layout
from bnnmc.model.weight_prior import Group, Scale, WeightPrior


@dataclass(frozen=True)
class Hyperprior:
    """Each inferred scale is its median times |Cauchy| to the power of one of these widths.

    The amplitudes are factors on the medians. These defaults are for the paper's network, and were
    not learned from any table.
    """

    layer_width: float = 0.5
    relevance_width: float = 1.0  # of each input's own scale: wider, so that it can be switched off
    input_amplitude: float = 1.0
    hidden_amplitude: float = 1.0
    output_amplitude: float = 1.0
    noise_amplitude: float = 0.5  # of the outputs that describe the noise
    linear_amplitude: float = 0.5
    feature_amplitude: float = 0.5  # of a column's further features, over its main one
    target_factors: tuple[float, ...] = ()  # on the output amplitude of each target


class BlockPrior(NamedTuple):
    """A prior on one block. Its sd, or cut-off, is `factor` times the last of `scales`."""

    scales: list[Scale]  # each is the parent of the next
    factor: float = 1.0
    jeffreys: bool = False
    maximum: float = math.inf


CAUCHY = 1.0  # the width of a plain half-Cauchy
UNSHRUNK_SD = 3.0  # of a treatment's own slope: far more than a standardised target can show

# Looked-up values are standard normal: the weights that they pass through give them their size.
STANDARD = BlockPrior([Scale("lookup", -1, 0, 0)])


# The Jeffreys density is drawn out to this many cut-offs, so that its dip at zero can be seen.
CUTOFFS_SHOWN, SDS_SHOWN = 20, 4


class Density(NamedTuple):
    """Of one weight, before any constraints, for a plot."""

    pdf: Callable[[Floats], Floats]
    reach: float
    label: str


class Prior(ABC):
    """What the public priors share. A new one gives a prior for each block of weights."""

    constraints: Sequence[Constraint]
    # Whether all its weights are Gaussian.
    _is_gaussian: ClassVar[bool] = True
    # Whether it is defined for the blocks and outputs that "auto" settings add.
    _takes_auto: ClassVar[bool] = False

    def __post_init__(self) -> None:
        given = self.constraints
        constraints = tuple(given) if isinstance(given, list | tuple) else (given,)
        if not all(isinstance(constraint, Constraint) for constraint in constraints):
            raise ValueError(f"constraints must be a list of Constraint objects, not {given!r}")
        object.__setattr__(self, "constraints", constraints)

    @abstractmethod
    def _of_block(
        self, block: Block, layout: Layout, gaussian_outputs: bool, hyper: Hyperprior
    ) -> BlockPrior:
        """With `gaussian_outputs`, it must make the output weights Gaussian."""

    def _noise_terms(self) -> tuple[float, float, float] | None:
        """The log cut-off, its width and the maximum, if noise variances have Jeffreys' prior."""
        return None

    @property
    def _states_gaussian_outputs(self) -> bool:
        return self._is_gaussian

    def _density(self) -> Density:
        raise ValueError(
            "a prior with inferred scales has no one density: draw its functions, with "
            "plot.prior(estimator, X, y)"
        )

    def _lay_out(self, layout: Layout, gaussian_outputs: bool, hyper: Hyperprior) -> WeightPrior:
        blocks = list(layout.blocks())
        for constraint in self.constraints:
            if not any(map(constraint._binds, blocks)):
                raise ValueError(f"{constraint} matches no weight of this network")
        scales: dict[Scale, int] = {}
        groups: list[Group] = []
        for block in blocks:
            is_lookup, index = block.role == "lookup", -1
            own = STANDARD if is_lookup else self._of_block(block, layout, gaussian_outputs, hyper)
            for scale in own.scales:
                index = scales.setdefault(scale._replace(parent=index), len(scales))
            binding = [c for c in self.constraints if c._binds(block)]
            lower = float(max([-own.maximum, *(c.lower for c in binding)]))
            upper = float(min([own.maximum, *(c.upper for c in binding)]))
            lower, upper = (
                max(lower, 0) if block.sign > 0 else lower,
                min(upper, 0) if block.sign < 0 else upper,
            )
            if lower >= upper:
                raise ValueError(f"the bounds on the {block.role!r} weights leave them no value")
            first, size = int(block.weights[0]), len(block.weights)
            step = int(block.weights[1] - first) if size > 1 else 1
            group = Group(first, size, step, index, own.jeffreys, own.factor, lower, upper)
            # Groups that touch are joined, since each costs a logarithm a step.
            if groups and groups[-1].is_continued_by(group):
                groups[-1] = groups[-1]._replace(size=groups[-1].size + size)
            else:
                groups.append(group)
        return WeightPrior(layout.n_weights, groups, list(scales))


@dataclass(frozen=True)
class HierarchicalPrior(Prior):
    """Gaussian weights whose scales are inferred: one for each input, layer and output.

    Parameters
    ----------
    constraints : sequence of Constraint

    See Also
    --------
    GaussianPrior, JeffreysPrior : Priors without a scale for each input.
    prior_predictive : Draws networks from a prior.

    References
    ----------
    - Neal (1996). Bayesian Learning for Neural Networks. Springer.

    Examples
    --------
    >>> model = bnnmc.BNNRegressor(prior=bnnmc.HierarchicalPrior())
    """

    constraints: Sequence[Constraint] = ()
    _takes_auto: ClassVar[bool] = True

    def _of_block(
        self, block: Block, layout: Layout, gaussian_outputs: bool, hyper: Hyperprior
    ) -> BlockPrior:
        """The factors keep a function's size the same at any width."""

        def inferred(name: str, median: float = 1, width: float = hyper.layer_width) -> Scale:
            return Scale(name, -1, math.log(median), width)

        gain = 2.0 if layout.activation == "logistic" else 1.0
        fan_in = 1 / math.sqrt(layout.fan_in(block.depth))
        of_inputs = inferred("input_scale", hyper.input_amplitude * gain * fan_in)
        match block.role:
            case "input":
                own = inferred(f"input_scales {block.which}", block.factor, hyper.relevance_width)
                return BlockPrior([of_inputs, own])
            case "feature":
                own = inferred(
                    f"feature_scales {block.which}", hyper.feature_amplitude, hyper.relevance_width
                )
                return BlockPrior([of_inputs, own])
            case "linear":
                shared = inferred("linear_scale", hyper.linear_amplitude * fan_in, CAUCHY)
                return BlockPrior([shared, inferred(f"linear_scales {block.which}", block.factor)])
            case "unshrunk":
                return BlockPrior([Scale("treatment_scale", -1, math.log(UNSHRUNK_SD), 0)])
            case "hidden":
                own = inferred(f"hidden_scales {block.depth}", hyper.hidden_amplitude)
                return BlockPrior([own], gain * gain * fan_in)
            case "bias":
                return BlockPrior([inferred(f"bias_scales {block.depth}")], gain)
        amplitude = hyper.noise_amplitude if block.describes_noise else hyper.output_amplitude
        # The bias of a log sd would only compete with the covariance.
        is_free = block.role == "output_bias" and not block.describes_noise
        factor = dict(enumerate(hyper.target_factors)).get(block.which, 1)
        own = inferred(f"output_scales {block.which}", gain * amplitude * factor)
        return BlockPrior([own], 1 / factor if is_free else fan_in)


@dataclass(frozen=True)
class GaussianPrior(Prior):
    """An independent N(0, scale^2) on every weight and bias.

    Parameters
    ----------
    scale : float
    constraints : sequence of Constraint

    See Also
    --------
    HierarchicalPrior : The default.

    Examples
    --------
    >>> model = bnnmc.BNNRegressor(prior=bnnmc.GaussianPrior(scale=2))
    """

    scale: float = 1.0
    constraints: Sequence[Constraint] = ()

    def __post_init__(self) -> None:
        _check_scale("scale", self.scale)
        super().__post_init__()

    def _of_block(
        self, block: Block, layout: Layout, gaussian_outputs: bool, hyper: Hyperprior
    ) -> BlockPrior:
        return BlockPrior([Scale("scale", -1, math.log(self.scale), 0)])

    def _density(self) -> Density:
        def pdf(weights: Floats) -> Floats:
            return np.exp(-((weights / self.scale) ** 2) / 2) / (
                self.scale * math.sqrt(2 * math.pi)
            )

        return Density(pdf, SDS_SHOWN * self.scale, f"Gaussian, sd {self.scale:g}")


@dataclass(frozen=True)
class JeffreysPrior(Prior):
    """Goodrich's modified Jeffreys prior, on the weights and on the noise variances.

    Parameters
    ----------
    cutoff, maximum : float
        A weight has density proportional to `|w| / (w^2 + cutoff^2)`, up to `|w| = maximum`.
    noise_cutoff, noise_maximum : float
        The same for a noise variance.
    infer_cutoffs : bool
        Treat both cut-offs as unknown, with the given values as prior medians.
    output_scale : float, optional
        Makes the output weights Gaussian with this sd instead, under every sampler. Without it,
        `Metropolis("integrated")` makes them Gaussian with an inferred sd for each output.
    constraints : sequence of Constraint

    See Also
    --------
    HierarchicalPrior : The default.
    plot.prior : Draws its density.

    References
    ----------
    - Goodrich. Markov Chain Monte Carlo Bayesian learning for neural networks. Old Dominion
      University.
    - Jeffreys (1961). Theory of Probability, third edition. Oxford University Press.

    Examples
    --------
    >>> model = bnnmc.BNNRegressor(prior=bnnmc.JeffreysPrior(cutoff=0.1))
    """

    cutoff: float = 0.01
    maximum: float = 10.0
    noise_cutoff: float = 1e-4
    noise_maximum: float = 10.0
    infer_cutoffs: bool = False
    output_scale: float | None = None
    constraints: Sequence[Constraint] = ()
    _is_gaussian: ClassVar[bool] = False

    def __post_init__(self) -> None:
        for low, high in (("cutoff", "maximum"), ("noise_cutoff", "noise_maximum")):
            cutoff, maximum = (_check_scale(name, getattr(self, name)) for name in (low, high))
            if cutoff >= maximum:
                raise ValueError(f"{low} must be below {high}, not {cutoff} and {maximum}")
        check_flag("infer_cutoffs", self.infer_cutoffs)
        if self.output_scale is not None:
            _check_scale("output_scale", self.output_scale)
        super().__post_init__()

    def _of_block(
        self, block: Block, layout: Layout, gaussian_outputs: bool, hyper: Hyperprior
    ) -> BlockPrior:
        if not (gaussian_outputs and block.is_output):
            width = CAUCHY * self.infer_cutoffs
            return BlockPrior(
                [Scale("cutoff", -1, math.log(self.cutoff), width)], 1, True, self.maximum
            )
        if self.output_scale is None:
            return HierarchicalPrior()._of_block(block, layout, gaussian_outputs, hyper)
        return BlockPrior([Scale("output_scale", -1, math.log(self.output_scale), 0)])

    @property
    def _states_gaussian_outputs(self) -> bool:
        return self.output_scale is not None

    def _noise_terms(self) -> tuple[float, float, float]:
        return math.log(self.noise_cutoff), CAUCHY * self.infer_cutoffs, self.noise_maximum

    def _density(self) -> Density:
        if self.infer_cutoffs:
            return super()._density()
        cutoff, maximum = self.cutoff, self.maximum

        def pdf(weights: Floats) -> Floats:
            shape = (np.abs(weights) <= maximum) * np.abs(weights) / (weights**2 + cutoff**2)
            return shape / np.log1p((maximum / cutoff) ** 2)

        label = f"Jeffreys, cut-off {cutoff:g}, out to ±{maximum:g}"
        return Density(pdf, min(maximum, CUTOFFS_SHOWN * cutoff), label)


def _check_scale(name: str, value: float) -> float:
    if not 1e-12 <= check_positive(name, value) <= 1e12:
        raise ValueError(f"{name} must lie between 1e-12 and 1e12, not {value!r}")
    return float(value)


PRIORS: dict[str, type[Prior]] = {
    "hierarchical": HierarchicalPrior,
    "jeffreys": JeffreysPrior,
    "gaussian": GaussianPrior,
}
