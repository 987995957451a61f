"""From the user's table to cells, one number for each row and column. A file for each kind."""

from bnnmc.data.columns.category import MAX_CATEGORIES, unseen
from bnnmc.data.columns.column import Column, Label
from bnnmc.data.columns.detection import is_mostly_numbers
from bnnmc.data.columns.table import Categories, Columns

__all__ = [
    "MAX_CATEGORIES",
    "Categories",
    "Column",
    "Columns",
    "Label",
    "is_mostly_numbers",
    "unseen",
]
