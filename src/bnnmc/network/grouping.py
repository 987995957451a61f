"""Which weights share which scale under each prior, and the bounds that constraints put on them."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnnmc.network.layout import Architecture
from bnnmc.network.priors import Constraint, GaussianPrior, JeffreysPrior, Prior
from bnnmc.network.weight_prior import Group, Scale, WeightPrior

# Each inferred scale is its median times |Cauchy| to one of these powers.
LAYER_WIDTH = 0.5
RELEVANCE_WIDTH = 1.0
CUTOFF_WIDTH = 1.0
# The prior median of the outputs that give the log of the noise's local size, against a mean's.
LOG_SD_AMPLITUDE = 0.5


class Part(NamedTuple):
    """Evenly spaced weights that every prior and constraint treats alike."""

    role: str  # as in Constraint.group
    depth: int
    which: int  # the input column or the output, where the role has them
    weights: NDArray[np.int64]


def lay_out_prior(
    prior: Prior,
    architecture: Architecture,
    source: NDArray[np.int64],
    n_targets: int,
    gaussian_outputs: bool,
) -> WeightPrior:
    """`source` is each network input's column. Outputs past `n_targets` describe the noise."""
    parts = list(_parts(architecture, source))
    for constraint in prior.constraints:
        if not any(_applies(constraint, part, n_targets) for part in parts):
            raise ValueError(f"{constraint} matches no weight of this network")
    scales: dict[Scale, int] = {}
    groups: list[Group] = []
    for part in parts:
        lower, upper = _bounds(prior, part, n_targets)
        is_output = part.role in ("output", "output_bias")
        jeffreys, factor = False, 1.0
        if isinstance(prior, GaussianPrior):
            scale = Scale("scale", -1, math.log(prior.scale), 0)
        elif not isinstance(prior, JeffreysPrior):
            scale, factor = _hierarchical_scale(part, architecture, n_targets, scales)
        elif not (gaussian_outputs and is_output):
            scale = Scale("cutoff", -1, math.log(prior.cutoff), CUTOFF_WIDTH * prior.infer_cutoffs)
            jeffreys, lower, upper = True, max(lower, -prior.maximum), min(upper, prior.maximum)
        elif prior.output_scale is None:
            scale, factor = _hierarchical_scale(part, architecture, n_targets, scales)
        else:
            scale = Scale("output_scale", -1, math.log(prior.output_scale), 0)
        if lower >= upper:
            raise ValueError(f"the bounds on the {part.role!r} weights leave them no value")
        step = int(part.weights[1] - part.weights[0]) if len(part.weights) > 1 else 1
        index = scales.setdefault(scale, len(scales))
        first, size = int(part.weights[0]), len(part.weights)
        _append(groups, Group(first, size, step, index, jeffreys, factor, lower, upper))
    return WeightPrior(architecture.n_weights, groups, list(scales))


def _parts(architecture: Architecture, source: NDArray[np.int64]) -> Iterator[Part]:
    *hidden, output = architecture.layer_indices()
    for depth, layer in enumerate(hidden):
        if depth == 0:
            for column in np.unique(source):
                yield Part("input", 0, int(column), layer[:-1][source == column].ravel())
        else:
            yield Part("hidden", depth, 0, layer[:-1].ravel())
        yield Part("bias", depth, 0, layer[-1])
    for k in range(output.shape[1]):
        yield Part("output", len(hidden), k, output[:-1, k])
        yield Part("output_bias", len(hidden), k, output[-1:, k])


def _hierarchical_scale(
    part: Part, architecture: Architecture, n_targets: int, scales: dict[Scale, int]
) -> tuple[Scale, float]:
    """A part's scale and factor. The factors keep a function's size the same at any width."""
    gain = 2.0 if architecture.activation == "logistic" else 1.0
    fan_in = 1 / math.sqrt(architecture.widths[part.depth])
    if part.role == "input":
        shared = Scale("input_scale", -1, math.log(gain * fan_in), LAYER_WIDTH)
        parent = scales.setdefault(shared, len(scales))
        return Scale(f"input_scales {part.which}", parent, 0, RELEVANCE_WIDTH), 1
    if part.role == "hidden":
        return Scale(f"hidden_scales {part.depth}", -1, 0, LAYER_WIDTH), gain * gain * fan_in
    if part.role == "bias":
        return Scale(f"bias_scales {part.depth}", -1, 0, LAYER_WIDTH), gain
    amplitude = gain if part.which < n_targets else gain * LOG_SD_AMPLITUDE
    scale = Scale(f"output_scales {part.which}", -1, math.log(amplitude), LAYER_WIDTH)
    if part.role == "output":
        return scale, fan_in
    # The bias of a log sd would only compete with the covariance.
    return scale, 1 if part.which < n_targets else fan_in


def _applies(constraint: Constraint, part: Part, n_targets: int) -> bool:
    describes_noise = part.role.startswith("output") and part.which >= n_targets
    named = constraint.group == part.role and constraint.index in (None, part.which)
    return named and not describes_noise


def _bounds(prior: Prior, part: Part, n_targets: int) -> tuple[float, float]:
    binding = [c for c in prior.constraints if _applies(c, part, n_targets)]
    return (
        max((float(c.lower) for c in binding), default=-math.inf),
        min((float(c.upper) for c in binding), default=math.inf),
    )


def _append(groups: list[Group], group: Group) -> None:
    """Add a group, joined to the last where they touch: each costs a logarithm a step."""
    last = groups[-1] if groups else None
    if last and last.step == 1 and last[2:] == group[2:] and last.first + last.size == group.first:
        groups[-1] = last._replace(size=last.size + group.size)
    else:
        groups.append(group)
