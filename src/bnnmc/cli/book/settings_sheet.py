"""The sheet of settings, which a person may edit."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from bnnmc.cli.assignments import typed_number
from bnnmc.cli.book.settings import Settings, listed_entry
from bnnmc.cli.messages import listed
from bnnmc.cli.reading.cells import UNCALCULATED, Cell, is_filled
from bnnmc.cli.reading.row import Row
from bnnmc.cli.reading.values import NEVER_CALCULATED
from bnnmc.data.parsing.numbers import is_number
from bnnmc.data.parsing.words import loosely
from bnnmc.decisions.ranges import Range
from bnnmc.experiments.designs import Entry
from bnnmc.families.noise import NOISES

TITLE = "settings"
HEADER = "setting", "name", "low", "high", "step", "scale", "values"
HELP = (
    "# bnnmc reads this sheet at every call. Change, add or delete rows as the work needs.",
    "# input: low and high, with any step, on a linear or log scale. Or values, one in each cell.",
    "# maximize, minimize, aim (at its value) or measure: a result, which low and high may limit.",
    "# constraint: linear in the inputs, such as a + 2 b <= 100. noise: auto, or none if exact.",
    "# In the runs, leave a result empty while it is pending, and write FAILED if there is none.",
)
WORDS = {"max": "maximize", "min": "minimize", "learn": "measure"}
GOALS = {word: goal for goal, word in WORDS.items()} | {"maximise": "max", "minimise": "min"}
SCALES = {"": None, "linear": False, "log": True}
# The cells that each kind of row may fill. A value in another is a slip, and must not be ignored.
USED = {
    "input": HEADER,
    "aim": (*HEADER[:4], "values"),
    "constraint": HEADER[:2],
    "noise": HEADER[:2],
}
USED |= dict.fromkeys(GOALS, HEADER[:4])


def settings_rows(settings: Settings) -> Iterator[Sequence[object]]:
    yield from ([line] for line in HELP)
    yield list(HEADER)
    for name, own in settings.inputs.items():
        if isinstance(own, Range):
            yield ["input", name, own.low, own.high, own.step, "log" if own.log else "linear"]
        else:
            is_split = len(own) == 1 and _split(own[0]) != own
            yield ["input", name, *[None] * 4, *([_quoted(own[0])] if is_split else own)]
    for name, goal in settings.goals.items():
        limits = settings.limits.get(name, (None, None))
        is_word = isinstance(goal, str)
        yield (
            [WORDS[str(goal)], name, *limits]
            if is_word
            else ["aim", name, *limits, None, None, goal]
        )
    yield from (["constraint", text] for text in settings.constraints)
    yield ["noise", settings.noise]


def is_header(row: Row) -> bool:
    return {*HEADER} <= {*map(loosely, row.cells)}


def read_settings(path: str, rows: list[Row]) -> Settings:
    source = f"{path}, sheet {TITLE!r}"
    rows = [row for row in rows if not row.is_empty and not str(row.cells[0]).startswith("#")]
    start = next((i for i, row in enumerate(rows) if is_header(row)), None)
    if start is None:
        raise ValueError(f"{source} has lost its header, which names {listed(HEADER)}")
    names, settings = list(map(loosely, rows[start].cells)), Settings()
    first = names.index("values")
    last = next((j for j in range(first + 1, len(names)) if names[j]), len(names))
    for row in rows[start + 1 :]:
        cells = {name: row.cells[names.index(name)] for name in HEADER}
        where, values = (
            f"{source}, row {row.line}",
            list(takewhile(is_filled, row.cells[first:last])),
        )
        # Beside a range or a goal, a cell further on is a note. Beside values it could be either.
        further = list(filter(is_filled, row.cells[first + len(values) : last]))
        if further and loosely(cells["setting"]) == "input" and not is_filled(cells["low"]):
            raise ValueError(
                f"{where}: there is a gap before {further[0]!r}. Close it if that is a value, or "
                "give its column a header if it is a note"
            )
        if any(map(is_filled, cells.values())):
            settings = _with_row(settings, where, cells, values)
    for name in settings.limits.keys() & settings.inputs.keys():
        raise ValueError(f"{source}: limits are for results, so narrow the input {name!r} instead")
    return settings.checked(source)


def _with_row(
    settings: Settings, where: str, cells: dict[str, Cell], values: list[Cell]
) -> Settings:
    kind, name = loosely(cells["setting"]), str(cells["name"])
    if UNCALCULATED in [*cells.values(), *values]:
        raise ValueError(f"{where} has a formula {NEVER_CALCULATED}")
    if kind not in USED:
        kinds = ["input", *WORDS.values(), "aim", "constraint", "noise"]
        raise ValueError(f"{where}: the setting {cells['setting']!r} is none of {listed(kinds)}")
    if not name:
        raise ValueError(f"{where}: {kind} needs something in the column 'name'")
    if stray := [each for each in HEADER if is_filled(cells[each]) and each not in USED[kind]]:
        raise ValueError(f"{where}: {kind} takes nothing in the column {stray[0]!r}")
    if kind == "constraint":
        return replace(settings, constraints=[*settings.constraints, name])
    if kind == "noise":
        if loosely(name) not in ("auto", *NOISES):
            raise ValueError(f"{where}: the noise {name!r} is none of {listed(['auto', *NOISES])}")
        return replace(settings, noise=loosely(name))
    known = {loosely(each): each for each in [*settings.goals, *settings.inputs]}
    if (name := known.get(loosely(name), name)) in (
        settings.inputs if kind == "input" else settings.goals
    ):
        raise ValueError(f"{where}: an earlier row has {name!r} already")
    low, high, step = (
        typed_number(where, each, cells[each], None) if is_filled(cells[each]) else None
        for each in ("low", "high", "step")
    )
    if kind == "input":
        entry = _input(where, name, (low, high, step), loosely(cells["scale"]), values)
        return replace(settings, inputs=settings.inputs | {name: entry})
    if kind == "aim" and len(values) != 1:
        raise ValueError(f"{where}: aim needs one number in the column 'values'")
    if low is not None and high is not None and low >= high:
        raise ValueError(f"{where}: low must be below high")
    goal = typed_number(where, "values", values[0], None) if kind == "aim" else GOALS[kind]
    limits = {} if low is None and high is None else {name: (low, high)}
    return replace(settings, goals=settings.goals | {name: goal}, limits=settings.limits | limits)


def _input(
    where: str, name: str, numbers: tuple[float | None, ...], scale: str, values: list[Cell]
) -> Entry:
    low, high, step = numbers
    if values and low is None and high is None:
        return listed_entry(where, name, _split(values[0]) if len(values) == 1 else values)
    if values or low is None or high is None:
        raise ValueError(f"{where}: an input needs either low and high, or values")
    if scale not in SCALES:
        raise ValueError(f"{where}: the scale is linear or log, not {scale!r}")
    try:
        return Range(low, high, step, SCALES[scale])
    except ValueError as error:
        raise ValueError(f"{where}: {error}") from None


def _split(cell: object) -> list[object]:
    """Values that were typed into one cell. A comma without a space may be a decimal mark."""
    if not isinstance(cell, str) or is_number(cell):
        return [cell]
    mark = ";" if ";" in cell else ","
    return [*next(csv.reader(io.StringIO(cell), delimiter=mark, skipinitialspace=True))]


def _quoted(label: object) -> str:
    return '"' + str(label).replace('"', '""') + '"'
