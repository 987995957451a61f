"""Checks of the settings that give a column a role: time, group, treatment, and the like."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from bnnmc.data.columns import Columns
from bnnmc.data.columns.table import Reference
from bnnmc.planning.request import Roles, Settings

Several = Reference | Sequence[Reference] | None
SINGLE = "exposure", "trials", "entry"
AMOUNTS = "_amounts"  # an attribute for the columns that a lab book gives ranges of numbers


def stated_amounts(estimator: Any) -> dict[str, object]:
    """By setting, the columns that hold amounts, whatever their names suggest."""
    found = {name: getattr(estimator, name, None) for name in SINGLE}
    monotone = estimator.monotone if isinstance(estimator.monotone, dict) else None
    time = None if _is_auto(estimator.time) else estimator.time
    return found | {"time": time, "monotone": monotone, "bounds": getattr(estimator, AMOUNTS, None)}


def stated_roles(estimator: Any, columns: Columns) -> Roles:
    def position(name: str) -> int | None:
        given = getattr(estimator, name, None)
        return None if given is None else columns.position(given, name)

    finds_time = _is_auto(estimator.time)
    roles = Roles(
        None if finds_time else position("time"),
        finds_time,
        columns.positions(estimator.group, "group"),
        columns.positions(estimator.treatment, "treatment"),
        *map(position, SINGLE),
    )
    for column, count in Counter(roles.named).items():
        if count > 1:
            raise ValueError(f"column {columns[column].name!r} is given two roles")
    if roles.time is not None and (own := columns[roles.time]).kind in ("category", "ordered"):
        raise ValueError(f"time needs dates or numbers, but column {own.name!r} holds labels")
    if sum(each is not None for each in (roles.exposure, roles.trials, roles.entry)) > 1:
        raise ValueError("only one of exposure, trials and entry can be given")
    return roles


def check_roles(settings: Settings, columns: Columns) -> None:
    """Raises if another setting rules a role out."""
    roles = settings.roles
    for column in set(settings.signs).intersection(roles.named).difference(roles.treatments):
        raise ValueError(f"monotone names {columns[column].name!r}, which has a role of its own")
    stated = {"time": roles.time is not None, "group": roles.groups, "treatment": roles.treatments}
    for name in (name for name, given in stated.items() if given):
        if settings.for_exact_method:
            raise ValueError(f"exact methods are for the paper's model, which has no {name}")
        needs = settings.obstacles + ['inputs="auto"'] * settings.has_standard_inputs
        if name != "treatment":
            needs = [each for each in needs if each in ("the default sampler", "standardize=True")]
        if needs:
            raise ValueError(f"{name} needs {' and '.join(needs)}")


def _is_auto(time: object) -> bool:
    return isinstance(time, str) and time == "auto"
