"""The user's names for inputs and outputs: finding one, and showing it as plain text."""

from collections.abc import Hashable
from unicodedata import east_asian_width

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from bnnmc.decisions.names import position, target_names

LONGEST_LABEL = 40  # characters; about the side of a small figure


def literal(name: object) -> str:
    """A name that matplotlib draws as it is written, shortened if it would crowd the axes out."""
    text = str(name)
    if len(text) > LONGEST_LABEL:
        half = LONGEST_LABEL // 2
        text = f"{text[: half - 1]}…{text[-half:]}"
    return text.replace("$", r"\$")


def width(text: str) -> int:
    """The display width in Latin letters. A Chinese, Japanese or Korean character takes two."""
    return sum(1 + (east_asian_width(letter) in "WF") for letter in text)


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
