"""The columns that say what was observed of the targets, and the row fields read from them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import pandas as pd

from bnnmc.cli.reading import censoring
from bnnmc.cli.reading.markers import Marker, check_value_occurs
from bnnmc.cli.reading.notes import TableNotes
from bnnmc.cli.reading.table import Table
from bnnmc.cli.reading.values import ValueReader
from bnnmc.data.fields import Fields

# The arguments of those of `options.FIELD_OPTIONS` that were given.
FieldOptions = Mapping[str, Sequence[Any]]


@dataclass(frozen=True)
class FieldColumns:
    options: FieldOptions
    markers: list[Marker]

    @classmethod
    def find(
        cls, table: Table, options: FieldOptions, remembered: FieldOptions | None = None
    ) -> Self:
        """An option that is not stated stays as the model `remembered` it."""
        known = remembered or {}
        both = {**known, **options}
        try:
            markers = [Marker.find(table, *each) for each in both.get("censored", ())]
            found = cls(both, markers)
        except ValueError as error:
            if both != known:
                raise
            raise ValueError(
                f"the model needs the column that marks censored rows, but {error}"
            ) from None
        for option, marker in zip(both.get("censored", ()), markers, strict=True):
            if option not in known.get("censored", ()):
                check_value_occurs(table, marker)
        return found

    @property
    def columns(self) -> list[int]:
        return [marker.column for marker in self.markers]

    def noted(self, notes: TableNotes, table: Table) -> TableNotes:
        names = list(dict.fromkeys(table.names[column] for column in self.columns))
        return replace(notes, field_options=dict(self.options), field_columns=names)

    def read(
        self,
        reader: ValueReader,
        targets: list[int],
        read_target: Callable[[int], pd.Series],
        sides: Mapping[int, pd.Series],
        has_classes: bool,
    ) -> tuple[list[pd.Series], dict[str, pd.DataFrame]]:
        """The targets and their fields, by line. `sides` are of cells such as <0.05."""
        fields = {}
        y = list(map(read_target, targets))
        reader.require(y)
        if sides := censoring.with_markers(reader, sides, targets, self.markers, has_classes):
            fields["censored"] = pd.DataFrame(sides).reindex(columns=targets).fillna(0)
        return y, fields


def at_lines(fields: Mapping[str, pd.DataFrame], lines: pd.Index) -> Fields:
    return {name: values.loc[lines].to_numpy(float) for name, values in fields.items()}
