"""A `Dataset` that was read from a table, and remembers how."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from bnnmc.cli.messages import in_table_terms
from bnnmc.cli.reading.notes import TableNotes
from bnnmc.data.dataset import Dataset
from bnnmc.data.fields import Fields


@dataclass(frozen=True)
class TableRows(Dataset):
    """Rows are indexed by their line in the file. Text columns have a categorical dtype."""

    notes: TableNotes = field(default_factory=TableNotes)
    line_words: str = "row"  # what goes before a line's number in a message
    # The estimator's settings that name columns, by the table's own names.
    settings: Mapping[str, Any] = field(default_factory=dict)
    failed: pd.DataFrame = field(default_factory=pd.DataFrame)  # the inputs of FAILED runs

    @classmethod
    def of(cls, X: pd.DataFrame, y: pd.DataFrame, fields: Fields, **source: Any) -> "TableRows":
        return cls(X, y.iloc[:, 0] if y.shape[1] == 1 else y, np.ones(len(X)), fields, **source)

    @property
    def y_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.y)

    @property
    def has_classes(self) -> bool:
        return isinstance(self.y_frame.dtypes.iloc[0], pd.CategoricalDtype)

    def naming_lines(self) -> AbstractContextManager[None]:
        return in_table_terms(self.line_words, self.X.index, list(self.y_frame))
