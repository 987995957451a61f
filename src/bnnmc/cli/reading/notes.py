"""What a model file remembers of how its table was read, for the tables that come after."""

from dataclasses import asdict, dataclass, field
from typing import Any

NOTES = "_table_notes_"  # like any attribute that ends so, it is saved with the model


@dataclass(frozen=True)
class TableNotes:
    n_dropped: int = 0
    day_first: dict[str, bool] = field(default_factory=dict)  # by column, as are the next two
    decimal: dict[str, str] = field(default_factory=dict)
    currency: dict[str, str] = field(default_factory=dict)
    # The options that name the columns of row fields. None if they were never noted.
    field_options: dict[str, Any] | None = None
    field_columns: list[str] = field(default_factory=list)
    file_name: str | None = None
    file_format: dict[str, Any] = field(default_factory=dict)  # what was stated of that file

    @classmethod
    def of(cls, model: object) -> "TableNotes":
        return cls(**getattr(model, NOTES, {}))

    def keep_in(self, model: object) -> None:
        setattr(model, NOTES, asdict(self))
