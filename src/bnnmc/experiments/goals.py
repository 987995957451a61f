"""What a campaign is after: objectives, and limits on the outputs."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import TypeAlias

import numpy as np

from bnnmc.data.checks import Floats
from bnnmc.data.columns import Columns
from bnnmc.data.parsing.values import Mask
from bnnmc.decisions.subject import Names

Goal: TypeAlias = str | float | Mapping[Hashable, str | float]
StatedLimits: TypeAlias = Mapping[Hashable, tuple[float | None, float | None]] | None
Limits: TypeAlias = Mapping[int, tuple[float, float]]  # by output

SIGNS = {"max": 1, "min": -1}
MOST_OBJECTIVES = 8  # beyond a few, nearly every point is on the front


@dataclass(frozen=True)
class Objective:
    position: int
    sign: int = 1
    target: float | None = None
    is_input: bool = False  # as a cost may be

    def __call__(self, outputs: Floats, cells: Floats) -> Floats:
        """(draw, row), from (draw, row, output) means. Higher is better."""
        own = (cells if self.is_input else outputs)[..., self.position]
        gains = self.sign * own if self.target is None else -np.abs(own - self.target)
        return np.broadcast_to(gains, outputs.shape[:2])


@dataclass(frozen=True)
class Goals:
    objectives: list[Objective]  # none, to learn
    limits: Limits
    learnt: list[int]

    @classmethod
    def read(
        cls, goal: Goal, output: Hashable, limits: StatedLimits, names: Names, columns: Columns
    ) -> "Goals":
        checked = _read_limits(limits, names)
        if not isinstance(goal, Mapping):
            _check_goal(goal, "goal")
            if goal == "learn" and output is None:
                return cls([], checked, list(range(len(names.outputs))))
            goal = {names.outputs[_chosen_output(output, checked, names)]: goal}
        elif output is not None or not goal:
            raise ValueError("a dict of goals names one output or more, and takes no output=")
        objectives, learnt = [], []
        for name, wanted in goal.items():
            if _check_goal(wanted, f"goal[{name!r}]") == "learn":
                learnt.append(names.output(name, "a key of goal"))
            else:
                objectives.append(_objective(name, wanted, names, columns))
        if len({(each.position, each.is_input) for each in objectives}) < len(objectives):
            raise ValueError("goal gives an output twice, by its name and by its position")
        if len(objectives) > MOST_OBJECTIVES:
            raise ValueError(
                f"there are {len(objectives)} goals, and the most is {MOST_OBJECTIVES}: "
                "give some as limits"
            )
        return cls(objectives, checked, learnt)

    def gains(self, outputs: Floats, cells: Floats) -> Floats:
        """(draw, row, objective)."""
        return np.stack([each(outputs, cells) for each in self.objectives], axis=2)

    def are_known(self, cells: Floats) -> Mask:
        """Whether each row has all the inputs that are goals."""
        inputs = [each.position for each in self.objectives if each.is_input]
        return np.asarray(~np.isnan(cells[:, inputs]).any(axis=1))

    def margins(self, outputs: Floats) -> Floats:
        """(limit, draw, row): how far inside each limit the (draw, row, output) means are."""
        found = [
            np.minimum(outputs[..., k] - low, high - outputs[..., k])
            for k, (low, high) in self.limits.items()
        ]
        return np.reshape(found, (len(found), *outputs.shape[:2]))

    def chances(self, outputs: Floats) -> Floats:
        """The posterior probability that each row's means are within all the limits."""
        return (self.margins(outputs) >= 0).all(axis=0).mean(axis=0)

    @property
    def least_gains(self) -> Floats:
        """For each objective, the worst that a limit on its own output allows."""
        found = np.full(len(self.objectives), -np.inf)
        for i, each in enumerate(self.objectives):
            if not each.is_input and each.position in self.limits:
                ends = np.reshape(self.limits[each.position], (1, 2, 1)).repeat(
                    each.position + 1, 2
                )
                found[i] = each(ends, ends).min()
        return found


def _check_goal(goal: object, where: str) -> object:
    is_value = isinstance(goal, Real) and not isinstance(goal, bool) and math.isfinite(goal)
    if not is_value and not (isinstance(goal, str) and goal in [*SIGNS, "learn"]):
        raise ValueError(f"{where} must be 'max', 'min', 'learn' or a number, not {goal!r}")
    return goal


def _chosen_output(output: Hashable, limits: Limits, names: Names) -> int:
    if output is None and not names.are_classes:
        return min(set(range(len(names.outputs))) - set(limits), default=0)
    if output is None and len(names.outputs) > 2:
        raise ValueError("with more than two classes, output must say which the goal is for")
    return names.output(output)


def _objective(name: Hashable, wanted: str | float, names: Names, columns: Columns) -> Objective:
    if is_input := name in names.inputs and name not in names.outputs:
        if columns[position := names.inputs.index(str(name))].kind != "number":
            raise ValueError(f"goal names the input {name!r}, which is not a number")
    else:
        position = names.output(name, "a key of goal")
    if isinstance(wanted, str):
        return Objective(position, SIGNS[wanted], None, is_input)
    if names.are_classes and not is_input and not 0 <= wanted <= 1:
        raise ValueError(f"a classifier's goal is a probability, from 0 to 1, not {wanted!r}")
    return Objective(position, 1, float(wanted), is_input)


def _read_limits(limits: object, names: Names) -> Limits:
    if not isinstance(limits, Mapping | None):
        raise ValueError(f"limits must be a dict of (low, high) by output, not {limits!r}")
    found = {}
    for name, given in (limits or {}).items():
        match given.tolist() if isinstance(given, np.ndarray) else given:
            case (Real() | None as least, Real() | None as most):
                low = -math.inf if least is None else float(least)
                high = math.inf if most is None else float(most)
            case _:
                low = high = math.nan
        if not low < high or (math.isinf(low) and math.isinf(high)):
            raise ValueError(
                f"limits[{name!r}] must be (low, high), with None for one open end, not {given!r}"
            )
        found[names.output(name, "a key of limits")] = low, high
    return found
