"""Options of the form COL=VALUE, about the columns of a fitted model."""

import math
import re
from argparse import Namespace
from collections.abc import Sequence
from difflib import get_close_matches

import pandas as pd

from bnnmc.cli.messages import listed
from bnnmc.cli.predictions import Network, input_names
from bnnmc.cli.reading.notes import TableNotes
from bnnmc.cli.reading.table import Table
from bnnmc.cli.reading.values import ValueReader
from bnnmc.cli.saved_network import input_columns
from bnnmc.data.parsing.words import loosely
from bnnmc.decisions.ranges import Range
from bnnmc.experiments.designs import between


def find_name(flag: str, name: str, names: Sequence[str]) -> int:
    """The position of `name`. Spaces and letter case count only if they tell two names apart."""
    if (found := _matching(name, names)) is not None:
        return found
    close = get_close_matches(name, names, n=1)
    hint = f"; did you mean {close[0]!r}?" if close else ""
    raise ValueError(f"{flag} names {name!r}, which is not one of {listed(names, 12)}{hint}")


def _matching(name: str, names: Sequence[str]) -> int | None:
    for key in (str, loosely):
        if len(found := [j for j, own in enumerate(names) if key(own) == key(name)]) == 1:
            return found[0]
    return None


def split_assignment(flag: str, text: str, names: Sequence[str]) -> tuple[int, str]:
    """The position of the name, and the text of the value. Either may hold an equals sign."""
    cuts = [place for place, letter in enumerate(text) if letter == "="]
    if not cuts:
        raise ValueError(f"{flag} needs COL=VALUE, not {text!r}")
    cut = max((c for c in cuts if _matching(text[:c], names) is not None), default=cuts[0])
    return find_name(flag, text[:cut], names), text[cut + 1 :].strip()


def assigned_number(flag: str, text: str, names: Sequence[str]) -> tuple[int, float]:
    position, written = split_assignment(flag, text, names)
    return position, typed_number(f"{flag} {text}", names[position], written)


def typed_number(where: str, name: str, written: object, decimal: str | None = ".") -> float:
    value = float(_reader(where, name, [str(written)], None, decimal).numbers(0).iloc[0])
    if not math.isfinite(value):
        raise ValueError(f"{where}: {written!r} is not a number")
    return value


def typed_range(name: str, written: str) -> Range:
    """From LOW..HIGH, or LOW..HIGH/STEP."""
    where = f"--range {name}={written}"
    if not (parts := re.fullmatch(r"([^/]+?)\.\.([^/]+)(?:/(.+))?", written)):
        raise ValueError(f"--range needs COL=LOW..HIGH, not {written!r} for {name!r}")
    numbers = [typed_number(where, name, part) for part in parts.groups() if part]
    ends = [
        int(text) if _is_whole(text) else numbers[i] for i, text in enumerate(parts.group(1, 2))
    ]
    try:
        return Range(ends[0], ends[1], numbers[2]) if parts[3] else between(*ends)
    except ValueError as error:
        raise ValueError(f"{where}: {error}") from None


def _is_whole(text: str) -> bool:
    return bool(re.fullmatch(r"\s*-?\d+\s*", text))


def typed_values(model: Network, position: int, texts: Sequence[str], flag: str) -> list[object]:
    """Values of one input, read as the cells of a file would be."""
    column, name = input_columns(model)[position], input_names(model)[position]
    if column.kind == "unused":
        raise ValueError(f"{flag} names {name!r}, which the model leaves out")
    values = _reader(flag, name, texts, TableNotes.of(model)).like(0, column)
    for text, value in zip(texts, values, strict=True):
        if pd.isna(value):
            kind = "category" if column.categories else column.kind
            raise ValueError(f"{flag}, column {name!r}: {text!r} is not a {kind}")
    return list(values)


def _reader(
    flag: str,
    name: str,
    texts: Sequence[str],
    notes: TableNotes | None = None,
    decimal: str | None = ".",
) -> ValueReader:
    cells = pd.DataFrame({0: [text.strip() for text in texts]}, dtype=object)
    return ValueReader(
        Table(flag, [name], cells, {}, "," if decimal else None, decimal, None), notes
    )


def requested_bounds(args: Namespace, model: Network) -> dict[str | int, object]:
    """The bounds that --range, --choices and --set give, by column position."""
    names, bounds = input_names(model), dict[str | int, object]()
    for flag, given in ("--range", args.range), ("--choices", args.choices), ("--set", args.set):
        for text in given:
            j, written = split_assignment(flag, text, names)
            if j in bounds:
                raise ValueError(f"{flag} {text}: the values of {names[j]!r} were already given")
            if flag == "--range":
                bounds[j] = _ends(model, j, written)
            else:
                parts = written.split(",") if flag == "--choices" else [written]
                bounds[j] = set(typed_values(model, j, parts, flag))
    return bounds


def _ends(model: Network, position: int, written: str) -> Range | tuple[object, ...]:
    name, texts = input_names(model)[position], written.split("..")
    if input_columns(model)[position].categories is not None:
        raise ValueError(f"--range names {name!r}, which holds categories: use --choices")
    if "/" in written and input_columns(model)[position].kind == "number":
        return typed_range(name, written)
    if len(texts) != 2:
        raise ValueError(f"--range needs COL=LOW..HIGH, not {written!r} for {name!r}")
    low, high = typed_values(model, position, texts, "--range")
    if low > high:  # type: ignore[operator]
        raise ValueError(f"--range {name}={written}: the lower end comes first")
    is_whole = isinstance(low, float) and all(map(_is_whole, texts))
    return tuple(map(int, texts)) if is_whole else (low, high)
