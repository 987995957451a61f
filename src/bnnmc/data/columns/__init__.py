"""From the user's table to cells, one number for each row and column. A file for each kind."""

from bnnmc.data.columns.category import MAX_CATEGORIES, unseen
from bnnmc.data.columns.column import Column
from bnnmc.data.columns.table import Categories, Columns
from bnnmc.data.parsing.labels import Label

__all__ = ["MAX_CATEGORIES", "Categories", "Column", "Columns", "Label", "unseen"]
