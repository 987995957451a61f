"""Bounds that a user puts on weights."""

import math
from dataclasses import dataclass
from numbers import Real

from bnnmc.data.settings import check_choice, check_count
from bnnmc.model.layout import Block


@dataclass(frozen=True)
class Constraint:
    """Bounds on a group of weights; `lower=0` or `upper=0` fixes their sign.

    Parameters
    ----------
    group : {"input", "hidden", "output", "bias", "output_bias"}
        The weights from the inputs, between hidden layers, or to the outputs; or the biases of the
        hidden units, or of the outputs.
    lower, upper : float
        In standardised units.
    index : int, optional
        The position of the one input column, or the one output, to constrain. None is all.

    See Also
    --------
    BNNRegressor : Its `monotone` setting constrains an input's whole effect.

    Examples
    --------
    >>> prior = bnnmc.HierarchicalPrior([bnnmc.Constraint("input", lower=0, index=1)])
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

    @property
    def _shapes_response(self) -> bool:
        """Whether it fixes the sign of the outputs' change with the inputs, or keeps it small."""
        return self.group in ("input", "hidden", "output") and (self.lower > -1 or self.upper < 1)

    def _binds(self, block: Block) -> bool:
        if block.column is not None:
            return self.group == "input" and self.index in (None, block.column)
        named = self.group == block.role and self.index in (None, block.which)
        return named and not block.describes_noise
