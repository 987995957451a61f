"""A table's decimal mark and date order, used to settle a column that is ambiguous alone."""

import re
from functools import cached_property

import pandas as pd

from bnnmc.data.parsing.dates import evident_order
from bnnmc.data.parsing.kinds import kind_of
from bnnmc.data.parsing.numbers import evident_mark

# Nobody writes $4,800 for under five dollars.
THOUSANDS_OF_MONEY = re.compile(r".*[$£¥₹₩] *[-(]?\d+,|.*€[-(]?\d+,\d\d0")


class Conventions:
    def __init__(self, table: pd.DataFrame) -> None:
        self._table = table

    def decimal_mark(self, example: str, usual: str | None, *, is_csv: bool = False) -> str | None:
        """The decimal mark of an ambiguous number such as 1,234: the table's, or else `usual`.

        Where commas separate cells, a quoted 1,2 may be a list, and cannot overrule a point.
        """
        if is_csv and "." in example and self._marks == {","}:
            return usual if usual == "," else None
        if len(self._marks) == 1:
            return next(iter(self._marks))
        return "." if THOUSANDS_OF_MONEY.match(example) else usual

    def decimal_mark_in_python(self, example: str) -> str | None:
        """`decimal_mark` for a data frame, where a point is a decimal point by default."""
        return self.decimal_mark(example, "." if "." in example else None)

    def day_first(self) -> bool | None:
        return next(iter(self._orders)) if len(self._orders) == 1 else None

    @cached_property
    def _marks(self) -> set[str]:
        marks = set(map(evident_mark, self._texts("number")))
        # A reader that parsed other columns as floats, but not this one, expected a point.
        if (self._table.select_dtypes("floating") % 1 > 0).any(axis=None):
            marks.add(".")
        return set(filter(None, marks))

    @cached_property
    def _orders(self) -> set[bool]:
        return {order for order in map(evident_order, self._texts("date")) if order is not None}

    def _texts(self, kind: str) -> list[pd.Series]:
        texts = (column for _, column in self._table.items() if column.dtype.kind == "O")
        return [column for column in texts if kind_of(column) == kind]
