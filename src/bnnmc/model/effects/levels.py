"""Effects with an independent value for each level: of a group, a design or a day of the month."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bnnmc._core.effects import effect
from bnnmc._core.effects.paths import hashed_normals
from bnnmc.data.checks import Floats
from bnnmc.data.clock import months_and_days
from bnnmc.data.encoding.lookups import Indices
from bnnmc.data.stored import require
from bnnmc.model.effects.effect import Drawn, KeyTable, RandomEffect, level_keys


@dataclass(frozen=True, eq=False)
class Groups(RandomEffect):
    """A level is a combination of labels in its `columns`. A new one is drawn from their spread."""

    kind = "groups"

    columns: tuple[int, ...]
    keys: Indices  # of the training rows' levels

    def __post_init__(self) -> None:
        super().__post_init__()
        require(len(self.priors) == 1 and self._table, "effects")

    def __str__(self) -> str:
        return f"effects of {self.name}"

    @property
    def roles(self) -> dict[int, str]:
        return dict.fromkeys(self.columns, "group")

    @property
    def read_columns(self) -> tuple[int, ...]:
        return self.columns

    @cached_property
    def _table(self) -> KeyTable:
        return KeyTable(self.keys)

    @property
    def n_values(self) -> int:
        return len(self.keys)

    @property
    def filter_cost(self) -> int:
        return 60 * len(self.keys)

    @classmethod
    def keys_of(cls, cells: Floats, columns: tuple[int, ...], apart: bool) -> Indices:
        return level_keys(cells, columns, apart)

    def _new_keys(self, keys: Indices, apart: bool) -> Indices:
        return keys

    def core(self, cells: Floats) -> effect.Levels:
        places = self._table.places(self.keys_of(cells, self.columns, True))
        return effect.Levels(places, len(self.keys), self.priors)

    def at(self, cells: Floats, drawn: Drawn, apart: bool) -> Floats:
        keys = self.keys_of(cells, self.columns, apart)
        places = self._table.places(keys)
        found = drawn.values.take(places, axis=1)
        if (is_new := places < 0).any():
            normals = hashed_normals(drawn.salts, self._new_keys(keys[is_new], apart))
            found[:, is_new] = np.exp(drawn.parameters) * normals
        return found

    def sds(self, cells: Floats, drawn: Drawn) -> dict[str, Floats]:
        return {self.name: np.exp(drawn.parameters[:, 0])}


@dataclass(frozen=True, eq=False)
class SharedErrors(Groups):
    """The error that rows with the very same inputs have in common. It reads every column."""

    kind = "repeats"
    is_noise = True

    def __str__(self) -> str:
        return "errors shared by repeats"

    @classmethod
    def keys_of(cls, cells: Floats, columns: tuple[int, ...], apart: bool) -> Indices:
        return level_keys(cells, tuple(range(cells.shape[1])), False)

    def _new_keys(self, keys: Indices, apart: bool) -> Indices:
        """One value for all new designs keeps a prediction smooth in the inputs."""
        return keys * apart


@dataclass(frozen=True, eq=False)
class DaysOfMonth(Groups):
    kind = "days"

    def __str__(self) -> str:
        return "days of the month"

    @property
    def roles(self) -> dict[int, str]:
        return {}

    @classmethod
    def keys_of(cls, cells: Floats, columns: tuple[int, ...], apart: bool) -> Indices:
        return np.nan_to_num(months_and_days(cells[:, columns[0]])[1]).astype(np.int64)
