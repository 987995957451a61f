"""What every random effect has, and where each one's parameters and values lie in a state."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnnmc._core.effects.effect import Effect
from bnnmc._core.targets.posterior import NetworkTarget
from bnnmc.data.checks import Floats
from bnnmc.data.dataset import numbered
from bnnmc.data.encoding.lookups import Indices, made_up
from bnnmc.data.stored import require, stored_floats
from bnnmc.model.terms import Term


class Drawn(NamedTuple):
    """One effect on one target, in each draw."""

    parameters: Floats  # (draw, parameter)
    values: Floats  # (draw, value)

    @property
    def salts(self) -> Floats:
        """What seeds each draw's values at places that no training row had."""
        return np.ascontiguousarray(self.values[:, 0])


@dataclass(frozen=True, eq=False)
class RandomEffect(Term):
    """It adds to each target's output, with scales and values of its own for each."""

    kind = "effect"
    # Whether it belongs to an observation, and not to the function.
    is_noise: ClassVar[bool] = False

    name: str  # in `variance_components_`
    priors: Floats  # (parameter, 2): each one's log median and width, as a `Scale` has them

    def __post_init__(self) -> None:
        stored_floats(self.priors, (len(self.priors), 2), "effects")
        require(isinstance(self.name, str) and (self.priors[:, 1] > 0).all(), "effects")

    @property
    def n_values(self) -> int:
        raise NotImplementedError

    @property
    def filter_cost(self) -> int:
        """Of integrating it out once, in a network's multiplications."""
        raise NotImplementedError

    def core(self, cells: Floats) -> Effect:
        """On training rows."""
        raise NotImplementedError

    def at(self, cells: Floats, drawn: Drawn, apart: bool) -> Floats:
        """(draw, row). Unless they are kept `apart`, rows that lack a label share one new level."""
        raise NotImplementedError

    def sds(self, cells: Floats, drawn: Drawn) -> dict[str, Floats]:
        """Each draw's sd of what it adds to these training rows, by name."""
        raise NotImplementedError


def level_keys(cells: Floats, columns: tuple[int, ...], apart: bool) -> Indices:
    """A hash of each row's labels in these columns. Kept `apart`, an unlabelled row is its own."""
    own = cells[:, list(columns)]
    keys, is_unlabelled = made_up(own, np.zeros(1, np.int64))[:, 0], np.isnan(own).any(axis=1)
    if apart and is_unlabelled.any():
        keys[is_unlabelled] = made_up(cells[is_unlabelled], np.ones(1, np.int64))[:, 0]
    return keys


class KeyTable:
    """The keys keep the order of their rows, so that no draw depends on the value of a hash."""

    def __init__(self, keys: Indices) -> None:
        require(keys.dtype == np.int64 and keys.ndim == 1 and len(keys), "effects")
        self._order = np.argsort(keys)
        self._sorted = keys[self._order]

    def places(self, keys: Indices) -> NDArray[np.intp]:
        """-1 for a new one."""
        nearest = np.minimum(np.searchsorted(self._sorted, keys), len(self._sorted) - 1)
        return np.where(self._sorted[nearest] == keys, self._order[nearest], -1)


@dataclass(frozen=True)
class Effects:
    """In a state, target by target, each has its parameters, a tuned damping, and its values."""

    terms: tuple[RandomEffect, ...]
    n_targets: int
    first: int

    @cached_property
    def _starts(self) -> list[int]:
        return np.cumsum([0, *(len(t.priors) + 1 + t.n_values for t in self.terms)]).tolist()

    @property
    def span(self) -> slice:
        return slice(self.first, self.first + self.n_targets * self._starts[-1])

    def each(self, states: Floats) -> Iterator[tuple[RandomEffect, int, Drawn]]:
        """With its target, and views of (draw, state) states."""
        for target in range(self.n_targets):
            for term, start in zip(self.terms, self._starts, strict=False):
                own, n = (
                    states[:, self.first + target * self._starts[-1] + start :],
                    len(term.priors),
                )
                yield term, target, Drawn(own[:, :n], own[:, n + 1 : n + 1 + term.n_values])

    def start(self) -> Floats:
        """With median parameters, and values of 0."""
        states = np.zeros((1, self.span.stop))
        for term, _, drawn in self.each(states):
            drawn.parameters[:] = term.priors[:, 0]
        return states[0, self.span]

    def at(self, cells: Floats, states: Floats, noise: bool, apart: bool) -> Floats:
        """(draw, target, row): their sum, with those that are `noise` or without."""
        total = np.zeros((len(states), self.n_targets, len(cells)))
        for term, target, drawn in self.each(states):
            if noise or not term.is_noise:
                total[:, target] += term.at(cells, drawn, apart)
        return total

    def add_to(self, target: NetworkTarget, cells: Floats) -> None:
        cores = [[term.core(cells) for term in self.terms] for _ in range(self.n_targets)]
        designs = numbered(cells)
        # No change of the network can tell the repeats of one design apart.
        probe = np.random.RandomState(0).standard_normal(designs.max() + 1)[designs]
        target.add_effects(cores, probe)
