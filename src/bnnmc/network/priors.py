"""The priors that a user chooses from. Their scales and bounds are in standardised units."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

from bnnmc.data.settings import check_choice, check_count, check_flag, check_positive


@dataclass(frozen=True)
class Constraint:
    """Bounds on a group of weights; `lower=0` or `upper=0` fixes their sign.

    group: "input" (from the inputs), "hidden" (between hidden layers), "output" (to the outputs),
        "bias" (of hidden units) or "output_bias".
    index: the position of the one input column, or the one output, to constrain; None is all.
    """

    group: str
    lower: float = -math.inf
    upper: float = math.inf
    index: int | None = None

    def __post_init__(self) -> None:
        check_choice("group", self.group, ("input", "hidden", "output", "bias", "output_bias"))
        numbers = isinstance(self.lower, Real) and isinstance(self.upper, Real)
        if not (numbers and self.lower < self.upper):
            raise ValueError(f"lower must be below upper, not {self.lower!r} and {self.upper!r}")
        if self.index is not None:
            check_count("index", self.index, 0)
            if self.group in ("hidden", "bias"):
                raise ValueError(f"the group {self.group!r} takes no index")


def _freeze_constraints(prior: "Prior") -> None:
    given: Any = prior.constraints
    constraints = tuple(given) if isinstance(given, list | tuple) else (given,)
    if not all(isinstance(constraint, Constraint) for constraint in constraints):
        raise ValueError(f"constraints must be a list of Constraint objects, not {given!r}")
    object.__setattr__(prior, "constraints", constraints)


@dataclass(frozen=True)
class HierarchicalPrior:
    """Gaussian weights whose scales are inferred: one for each input, layer and output."""

    constraints: Sequence[Constraint] = ()

    def __post_init__(self) -> None:
        _freeze_constraints(self)


@dataclass(frozen=True)
class GaussianPrior:
    """An independent N(0, scale^2) on every weight and bias."""

    scale: float = 1.0
    constraints: Sequence[Constraint] = ()

    def __post_init__(self) -> None:
        _check_scale("scale", self.scale)
        _freeze_constraints(self)


@dataclass(frozen=True)
class JeffreysPrior:
    """Goodrich's modified Jeffreys prior, on the weights and on the noise variances.

    A weight has density proportional to |w| / (w^2 + cutoff^2) up to |w| = maximum; a variance
    likewise, with `noise_cutoff` and `noise_maximum`.
    infer_cutoffs: treat both cut-offs as unknown, with the given values as prior medians.
    output_scale: output weights that Metropolis integrates out are Gaussian with this sd; None
        infers one for each output.
    """

    cutoff: float = 0.01
    maximum: float = 10.0
    noise_cutoff: float = 1e-4
    noise_maximum: float = 10.0
    infer_cutoffs: bool = False
    output_scale: float | None = None
    constraints: Sequence[Constraint] = ()

    def __post_init__(self) -> None:
        for low, high in (("cutoff", "maximum"), ("noise_cutoff", "noise_maximum")):
            cutoff, maximum = (_check_scale(name, getattr(self, name)) for name in (low, high))
            if cutoff >= maximum:
                raise ValueError(f"{low} must be below {high}, not {cutoff} and {maximum}")
        check_flag("infer_cutoffs", self.infer_cutoffs)
        if self.output_scale is not None:
            _check_scale("output_scale", self.output_scale)
        _freeze_constraints(self)


def _check_scale(name: str, value: Any) -> float:
    if not 1e-12 <= check_positive(name, value) <= 1e12:
        raise ValueError(f"{name} must lie between 1e-12 and 1e12, not {value!r}")
    return float(value)


Prior = HierarchicalPrior | GaussianPrior | JeffreysPrior
PRIORS = {"hierarchical": HierarchicalPrior, "jeffreys": JeffreysPrior, "gaussian": GaussianPrior}
