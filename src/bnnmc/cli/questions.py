"""The options that fix inputs, bound targets and set goals."""

from argparse import Namespace
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from bnnmc.cli.assignments import assigned_number, find_name, split_assignment, typed_values
from bnnmc.cli.messages import warn
from bnnmc.cli.predictions import Network, input_names, outcomes, target_names
from bnnmc.cli.saved_network import input_columns
from bnnmc.data.columns import unseen


class Event(NamedTuple):
    """The bounds on the targets, by position."""

    above: dict[int, float]
    below: dict[int, float]


def requested_event(args: Namespace, model: Network) -> Event | None:
    if not (args.above or args.below):
        return None
    if not (n_targets := len(outcomes(model))):
        raise ValueError(
            "--above and --below are for numbers: each class already has a probability"
        )
    return requested_limits(args, target_names(model, n_targets))


def requested_limits(args: Namespace, names: Sequence[str]) -> Event:
    event = Event(_bounds("--above", args.above, names), _bounds("--below", args.below, names))
    for k in event.above.keys() & event.below.keys():
        if event.above[k] >= event.below[k]:
            raise ValueError(
                f"no value of {names[k]!r} is above {event.above[k]:g} and at most "
                f"{event.below[k]:g}: give --above the smaller number"
            )
    return event


def requested_goals(args: Namespace, names: Sequence[str]) -> dict[int, str | float]:
    """From --maximize, --minimize and --aim, by position."""
    stated: list[tuple[int, str | float]] = [
        *((find_name("--maximize", name, names), "max") for name in args.maximize),
        *((find_name("--minimize", name, names), "min") for name in args.minimize),
        *(assigned_number("--aim", text, names) for text in args.aim),
    ]
    if stated and getattr(args, "learn", False):
        raise ValueError("--learn cannot go with another goal")
    for k, count in Counter(k for k, _ in stated).items():
        if count > 1:
            raise ValueError(f"{names[k]!r} is given two goals")
    return dict(stated)


def _bounds(flag: str, given: Sequence[str], names: Sequence[str]) -> dict[int, float]:
    bounds: dict[int, float] = {}
    for text in given:
        k, value = assigned_number(flag, text, names)
        if k in bounds:
            raise ValueError(f"{flag} names {names[k]!r} twice")
        bounds[k] = value
    return bounds


def set_inputs(given: Sequence[str], model: Network) -> dict[int, object]:
    """The values from --set, by column position. `COL=` gives None, for unknown."""
    names, values = input_names(model), dict[int, object]()
    for text in given:
        j, written = split_assignment("--set", text, names)
        if j in values:
            raise ValueError(f"--set names {names[j]!r} twice")
        values[j] = typed_values(model, j, [written], "--set")[0] if written else None
        known = input_columns(model)[j].categories
        if written and known is not None and values[j] not in known:
            warn(f"--set, column {names[j]!r}: {unseen(values[j], known)}")
    return values
