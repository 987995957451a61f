"""The columns that say what was observed of the targets, and the row fields read from them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from bnnmc.cli.reading import censoring
from bnnmc.cli.reading.markers import Marker, check_value_occurs
from bnnmc.cli.reading.notes import TableNotes
from bnnmc.cli.reading.table import Table
from bnnmc.cli.reading.values import ValueReader
from bnnmc.data.fields import Fields, with_finite_ends

# The arguments of those of `options.FIELD_OPTIONS` that were given.
FieldOptions = Mapping[str, Sequence[Any]]


@dataclass(frozen=True)
class FieldColumns:
    options: FieldOptions
    markers: list[Marker]
    uppers: list[int]  # for each target, the upper ends of its intervals
    errors: list[int]  # for each target, the sds of its measurements

    @classmethod
    def find(
        cls, table: Table, options: FieldOptions, remembered: FieldOptions | None = None
    ) -> Self:
        """An option that is not stated stays as the model `remembered` it."""
        known = remembered or {}
        both = {**known, **options}
        try:
            markers = [Marker.find(table, *each) for each in both.get("censored", ())]
            uppers = list(map(table.find, both.get("upper", ())))
        except ValueError as error:
            if both != known:
                raise
            raise ValueError(
                f"the model needs the column that marks censored rows, but {error}; for exact "
                "values alone, pass --uncensored"
            ) from None
        for option, marker in zip(both.get("censored", ()), markers, strict=True):
            if option not in known.get("censored", ()):
                check_value_occurs(table, marker)
        return cls(both, markers, uppers, list(map(table.find, both.get("error", ()))))

    @property
    def columns(self) -> list[int]:
        return [*self.uppers, *self.errors, *(marker.column for marker in self.markers)]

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
        for flag, columns in ("--upper", self.uppers), ("--error", self.errors):
            if columns and has_classes:
                raise ValueError(f"{flag} is for numbers, but the target holds classes")
            if columns and (len(columns) != len(targets) or set(columns) & set(targets)):
                raise ValueError(
                    f"give {flag} once for each --target, in order, with another column"
                )
        if not self.uppers:
            y = list(map(read_target, targets))
        else:
            ends = [
                _interval_ends(reader, *pair) for pair in zip(targets, self.uppers, strict=True)
            ]
            y, fields["y_upper"] = [own for own, _ in ends], pd.concat([e for _, e in ends], axis=1)
        if self.errors:
            pairs = zip(y, self.errors, strict=True)
            fields["y_err"] = pd.concat([_errors(reader, *pair) for pair in pairs], axis=1)
        reader.require(y)
        if sides := censoring.with_markers(reader, sides, targets, self.markers, has_classes):
            fields["censored"] = pd.DataFrame(sides).reindex(columns=targets).fillna(0)
        return y, fields


def _interval_ends(reader: ValueReader, target: int, column: int) -> tuple[pd.Series, pd.Series]:
    """The finite end, and the other. A blank could mean an open end or an exact value."""
    lower, upper = (reader.numbers(each, allow_inf=True) for each in (target, column))
    reader.refuse(target, lower.isna() & upper.notna(), "is no lower end: write one, or -inf")
    reader.refuse(target, lower == np.inf, "cannot be a lower end")
    reader.refuse(
        column, upper.isna() & lower.notna(), "is no upper end: write inf, or repeat an exact value"
    )
    reader.refuse(column, (upper < lower) | (upper == -np.inf), "is below the lower end")
    finite, fields = with_finite_ends(lower, {"y_upper": upper})
    return pd.Series(finite, lower.index), pd.Series(fields["y_upper"], lower.index)


def _errors(reader: ValueReader, values: pd.Series, column: int) -> pd.Series:
    sds = reader.numbers(column)
    reader.refuse(column, values.notna() & ~(sds >= 0), "is no sd: write one, or 0 if it is exact")
    return sds.where(values.notna(), 0)


def at_lines(fields: Mapping[str, pd.DataFrame], lines: pd.Index) -> Fields:
    return {name: values.loc[lines].to_numpy(float) for name, values in fields.items()}
