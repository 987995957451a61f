"""The user's names for inputs and outputs: finding one, and showing it as plain text."""

from collections.abc import Hashable, Sequence
from numbers import Integral
from unicodedata import east_asian_width

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from bnnmc.data import frames

MOST_LISTED = 12  # so that an error stays one line
LONGEST_LABEL = 40  # characters; about the side of a small figure


def literal(name: object) -> str:
    """A name that matplotlib draws as it is written, shortened if it would crowd the axes out."""
    text = str(name)
    if len(text) > LONGEST_LABEL:
        half = LONGEST_LABEL // 2
        text = f"{text[: half - 1]}…{text[-half:]}"
    return text.replace("$", r"\$")


def width(text: str) -> int:
    """In Latin letters, of which a Chinese, Japanese or Korean character takes two."""
    return sum(1 + (east_asian_width(letter) in "WF") for letter in text)


def listed(names: Sequence[Hashable]) -> str:
    return ", ".join(map(repr, names[:MOST_LISTED])) + ", ..." * (len(names) > MOST_LISTED)


def position(argument: str, choice: Hashable, names: Sequence[Hashable]) -> int:
    """Where `choice` is among `names`. A name comes first, since classes may be numbers."""
    if isinstance(choice, str | float | Integral) and choice in names:
        return list(names).index(choice)
    if isinstance(choice, Integral) and 0 <= int(choice) < len(names):
        return int(choice)
    raise ValueError(
        f"{argument} must be one of {listed(names)} or an index below {len(names)}, not {choice!r}"
    )


def input_names(model: BaseEstimator, n_inputs: int) -> list[str]:
    if hasattr(model, "feature_names_in_"):
        return list(model.feature_names_in_)
    return ["x"] if n_inputs == 1 else [f"x{i}" for i in range(n_inputs)]


def target_names(model: BaseEstimator, n_outputs: int, y: ArrayLike | None = None) -> list[str]:
    """Those that the model was fitted with, else those of `y`, else made up."""
    given = None if y is None else frames.target_names(y)
    known = getattr(model, "target_names_", None) or given
    return known or (["y"] if n_outputs == 1 else [f"y{k}" for k in range(n_outputs)])


def choose_output(
    model: BaseEstimator, output: Hashable, n_outputs: int, y: ArrayLike | None = None
) -> tuple[int, str]:
    """The position and label of one target or class. None is the first target, or last class."""
    if hasattr(model, "classes_"):
        classes = model.classes_.tolist()
        k = len(classes) - 1 if output is None else position("output", output, classes)
        return k, f"probability of {literal(classes[k])}"
    names = target_names(model, n_outputs, y)
    k = 0 if output is None else position("output", output, names)
    return k, literal(names[k])
