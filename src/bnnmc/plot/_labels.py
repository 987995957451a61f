"""The user's names for inputs and outputs: finding one, and showing it as plain text."""

from collections.abc import Hashable, Iterable

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from bnnmc.decisions.names import position, target_names
from bnnmc.decisions.subject import Names
from bnnmc.plot._axes import Axes
from bnnmc.plot._shortening import lines, shortened

LONGEST_LABEL = 40  # letters; about the side of a small figure
LETTER_WIDTH = 0.55  # over the font's size


def _escaped(text: str) -> str:
    return text.replace("$", r"\$")


def literals(names: Iterable[object], letters: int = LONGEST_LABEL, n_lines: int = 1) -> list[str]:
    """Names that matplotlib draws as they are written, shortened to fit but still distinct."""
    texts = [str(name).replace("\n", " ") for name in names]
    # A line that ends at a space wastes some letters, so less is tried until all the lines fit.
    for total in range(letters * n_lines, letters - 1, -2):
        broken = [lines(text, letters) for text in shortened(texts, total)]
        if max(map(len, broken), default=0) <= n_lines:
            break
    return [_escaped("\n".join(own)) for own in broken]


def literal(name: object, among: Iterable[object] = ()) -> str:
    """One name, told apart from those that other figures may show."""
    return literals([name, *among])[0]


def output_label(names: Names, output: int) -> str:
    return names.label(output, lambda name: literal(name, names.outputs))


def room(ax: Axes, side: str) -> int:
    """How many letters fit along the "x" or "y" side of the axes."""
    from matplotlib import rcParams

    pixels = ax.bbox.width if side == "x" else ax.bbox.height
    return max(int(72 * pixels / ax.figure.dpi / (LETTER_WIDTH * rcParams["font.size"])), 20)


def wrapped(text: str, letters: int) -> str:
    """Text that `literal` has escaped, on as many lines as it needs."""
    given = text.replace(r"\$", "$").split("\n")
    return _escaped("\n".join(line for own in given for line in lines(own, letters)))


def label_axes(ax: Axes, **labels: str) -> None:
    """Set the "x" or "y" label, or both, on more than one line where it would pass the axes."""
    for side, text in labels.items():
        getattr(ax, f"set_{side}label")(wrapped(text, room(ax, side)))


def choose_output(
    model: BaseEstimator, output: Hashable, n_outputs: int, y: ArrayLike | None = None
) -> tuple[int, str]:
    """The position and label of one target or class. None is the first target, or last class."""
    if hasattr(model, "classes_"):
        classes = model.classes_.tolist()
        k = len(classes) - 1 if output is None else position("output", output, classes)
        return k, f"probability of {literal(classes[k], classes)}"
    names = target_names(model, n_outputs, y)
    k = 0 if output is None else position("output", output, names)
    return k, literal(names[k], names)
