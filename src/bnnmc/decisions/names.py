"""The user's names for a model's inputs and outputs."""

from collections.abc import Hashable, Sequence
from numbers import Integral

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from bnnmc.data import frames
from bnnmc.data.checks import listed

MOST_LISTED = 12  # so that an error stays one line


def position(argument: str, choice: Hashable, names: Sequence[Hashable]) -> int:
    """Where `choice` is among `names`. A name comes first, since classes may be numbers."""
    if isinstance(choice, str | float | Integral) and choice in names:
        return list(names).index(choice)
    if isinstance(choice, Integral) and 0 <= int(choice) < len(names):
        return int(choice)
    raise ValueError(
        f"{argument} must be one of {listed(names, MOST_LISTED)} or an index below {len(names)}, "
        f"not {choice!r}"
    )


def input_names(model: BaseEstimator, n_inputs: int) -> list[str]:
    if hasattr(model, "feature_names_in_"):
        return list(model.feature_names_in_)
    return ["x"] if n_inputs == 1 else [f"x{i}" for i in range(n_inputs)]


def target_names(model: BaseEstimator, n_outputs: int, y: ArrayLike | None = None) -> list[str]:
    """The names that the model was fitted with, else those of `y`, else y0, y1 and so on."""
    given = None if y is None else frames.target_names(y)
    known = getattr(model, "target_names_", None) or given
    return known or (["y"] if n_outputs == 1 else [f"y{k}" for k in range(n_outputs)])
