"""A campaign's inputs, goals and constraints, and how the command line's options change them."""

import math
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from bnnmc.cli.assignments import find_name, split_assignment, typed_number, typed_range
from bnnmc.cli.questions import requested_goals, requested_limits
from bnnmc.data.columns import Label
from bnnmc.data.parsing.labels import as_label
from bnnmc.data.parsing.numbers import is_number
from bnnmc.data.parsing.words import loosely, tidy
from bnnmc.decisions.ranges import Range
from bnnmc.experiments.designs import Entry, Space, with_scale

RUN = "run"
PREDICTIONS = "predicted", "lower", "upper"


@dataclass(frozen=True)
class Settings:
    inputs: dict[str, Entry] = field(default_factory=dict)
    # For every result, and for any input that has a goal. "learn" is a result without one.
    goals: dict[str, str | float] = field(default_factory=dict)
    limits: dict[str, tuple[float | None, float | None]] = field(default_factory=dict)
    constraints: list[str] = field(default_factory=list)
    noise: str = "auto"

    @property
    def results(self) -> list[str]:
        return [name for name in self.goals if name not in self.inputs]

    @property
    def space(self) -> Space:
        return Space.of(Space(dict(self.inputs.items())).bounds)

    @property
    def columns(self) -> list[str]:
        """Of a new sheet of runs."""
        predictions = [f"{name}_{each}" for name in self.results for each in PREDICTIONS]
        return [RUN, *self.inputs, *self.results, *predictions]

    def checked(self, source: str) -> "Settings":
        if not self.inputs or not self.results:
            wanted = "a result to measure" if self.inputs else "an input to vary"
            raise ValueError(f"{source} must name {wanted}")
        keys = list(map(loosely, self.columns))
        if twice := [name for name in self.columns if keys.count(loosely(name)) > 1]:
            raise ValueError(f"{source}: two columns of the runs would be named {twice[-1]!r}")
        return self

    @classmethod
    def of_options(cls, args: Namespace) -> "Settings":
        """For a new book, whose names are those that the options bring up."""
        given = [*args.range, *args.choices, *args.set]
        inputs = _distinct([text.partition("=")[0] for text in given])
        limited = [text.rpartition("=")[0] for text in [*args.aim, *args.above, *args.below]]
        named = _distinct([*inputs, *args.maximize, *args.minimize, *args.target, *limited])
        blank = cls({name: [] for name in inputs}, dict.fromkeys(named[len(inputs) :], "learn"))
        return replace(blank, noise=args.noise).with_options(args).checked("the options")

    def with_options(self, args: Namespace) -> "Settings":
        """Goals replace all the book's own, constraints add to them, and the rest go by name."""
        names, goals = [*self.results, *self.inputs], self.goals
        if (stated := requested_goals(args, names)) or getattr(args, "learn", False):
            goals = {
                **dict.fromkeys(self.results, "learn"),
                **{names[k]: stated[k] for k in stated},
            }
        lows, highs = requested_limits(args, self.results)
        limits = dict(self.limits)
        for k in sorted(lows | highs):
            low, high = limits.get(self.results[k], (None, None))
            limits[self.results[k]] = lows.get(k, low), highs.get(k, high)
        constraints = [*self.constraints, *args.constraint]
        return Settings(self._inputs(args), goals, limits, constraints, self.noise)

    def _inputs(self, args: Namespace) -> dict[str, Entry]:
        names, found = list(self.inputs), dict[str, Entry]()
        for flag, texts in (
            ("--range", args.range),
            ("--choices", args.choices),
            ("--set", args.set),
        ):
            for text in texts:
                j, written = split_assignment(flag, text, names)
                if names[j] in found:
                    raise ValueError(
                        f"{flag} {text}: the values of {names[j]!r} were already given"
                    )
                if flag == "--range":
                    own, ends = self.inputs[names[j]], typed_range(names[j], written)
                    if isinstance(own, Range) and "/" not in written:
                        ends = _within(own, ends)
                    found[names[j]] = ends
                else:
                    parts = written.split(",") if flag == "--choices" else [written]
                    found[names[j]] = listed_entry(flag, names[j], parts)
        found = self.inputs | found
        for flag in "log", "linear":
            for text in getattr(args, flag, ()):
                name = names[find_name(f"--{flag}", text, names)]
                if not isinstance(own := found[name], Range):
                    raise ValueError(f"--{flag} names {text!r}, which has no --range")
                found[name] = replace(own, log=flag == "log")
        return {
            name: with_scale(own) if isinstance(own, Range) else own for name, own in found.items()
        }


def _within(own: Range, ends: Range) -> Range:
    """Other ends, with the same steps."""
    low = ends.low
    if own.step:
        low = round(own.low + own.step * math.ceil((low - own.low) / own.step - 1e-9), 12)
    if low > ends.high:
        raise ValueError(f"no step of {own.step:g} lies from {ends.low:g} to {ends.high:g}")
    high = low if own.step and low + own.step > ends.high + 1e-9 * own.step else ends.high
    return Range(low, high, own.step, own.log and low > 0)


def listed_entry(where: str, name: str, values: Sequence[object]) -> list[Label]:
    """Numbers if they all are, and otherwise labels."""
    texts = [tidy(str(as_label(value))) for value in values]
    if not texts or not all(texts):
        raise ValueError(f"{where}: {name!r} lacks a value")
    if all(map(is_number, texts)):
        return sorted(
            {as_label(typed_number(where, name, text, None)) for text in texts}, key=float
        )
    return list(_distinct(texts))


def _distinct(names: Sequence[str]) -> list[str]:
    """In their first spelling."""
    found: dict[str, str] = {}
    for name in names:
        if not tidy(name):
            raise ValueError("a column needs a name")
        found.setdefault(loosely(name), tidy(name))
    return list(found.values())
