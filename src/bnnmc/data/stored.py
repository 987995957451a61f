"""Parts that are stored as plain data, and checks of that data: compiled code will trust it."""

from typing import Any, Self

import numpy as np

from bnnmc.data.checks import Floats
from bnnmc.storage.model_file import FORMAT_VERSION, check_version
from bnnmc.storage.saved_values import Saved as Saved


class Stored:
    """Is pickled as it is saved, so that no pickle depends on the classes inside it."""

    def to_saved(self) -> Saved:
        raise NotImplementedError

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        raise NotImplementedError

    def __reduce__(self) -> tuple[Any, ...]:
        return unpickled, (type(self), FORMAT_VERSION, self.to_saved())


def unpickled(kind: type[Stored], version: int, saved: Saved) -> Stored:
    check_version("this pickle", version)
    return kind.from_saved(saved)


def require(holds: object, what: str) -> None:
    if not holds:
        raise ValueError(f"something is wrong with its {what}")


def stored_floats(
    values: Floats, shape: tuple[int, ...], what: str, above: float = -np.inf
) -> Floats:
    require(values.shape == shape and values.dtype == np.float64, what)
    require(((above < values) & (values < np.inf)).all(), what)
    return values
