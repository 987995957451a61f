"""The target and the warm-up for a user's own log-density."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np
from scipy import LowLevelCallable

from bnnmc._core.samplers.metropolis import RandomWalk
from bnnmc._core.samplers.transition import Transition
from bnnmc._core.targets.function import CompiledTarget, FunctionTarget, PythonTarget
from bnnmc.data.checks import Floats
from bnnmc.inference.bounds import Bounds
from bnnmc.inference.mcmc.chain import Window, tuning_gains
from bnnmc.inference.probing import approach, are_apart, climb, probed_scales
from bnnmc.inference.samplers.sampler import Sampler

SIGNATURE = "double (int, double *, double *, void *)"
# Warm-up's windows, as shares of it. All but the last end by measuring each coordinate's spread.
WINDOW_ENDS = np.cumsum([0, 0.05, 0.05, 0.05, 0.1, 0.2, 0.35, 0.2])
FEWEST_TO_MEASURE = 10
# A random walk whose draws correlate more than on a round Gaussian makes more proposals for each,
# up to this many times as many. Fewer draws than the last figure cannot show that.
SLOW_CORRELATION, WANTED_CORRELATION, MOST_LENGTHENING, FEWEST_TO_LENGTHEN = 0.72, 0.3, 6, 50
# A start on a bound is moved in by the first of these shares at which the density is positive.
INWARD_SHARES = 1e-1, 1e-4, 1e-8, 1e-14
# An edge of the support is looked for this many sds past the last draw.
EDGE_GAP = 0.25
# A mode matters unless its mass seems this many nats below that of the draws' own.
NEGLIGIBLE_MODE = 4


@dataclass(frozen=True)
class OwnDensity:
    """A user's functions and bounds, as one sampler is to see them.

    Bounded coordinates are sampled as logs or logits, which also tames a density that is infinite
    at a bound. Moves whose size the user gave stay in the user's units, and meet bounds as walls.
    """

    log_density: Any
    gradient: Any
    bounds: Bounds
    sampler: Sampler

    def target(self) -> FunctionTarget:
        target = _function_target(self.log_density, self.gradient, len(self.bounds.lower))
        target.set_bounds(self.bounds.lower, self.bounds.upper, not self.sampler._moves_as_given)
        return target

    def start(self, point: Floats) -> tuple[Floats, Floats]:
        """The position from which a chain sets out, and its first step-size hints."""
        self.bounds.check_holds(point)
        target, as_given = self.target(), self.sampler._moves_as_given
        for share in INWARD_SHARES:
            inside = self.bounds.inward(point, share)
            position = inside if as_given else self.bounds.freed(inside)
            if np.isfinite(energy := target.energy_at(position)):
                return (position, target.scales) if as_given else approach(target, position)
        raise ValueError(
            f"log_density is {-energy} at the start {point}: it must be finite. If that is on the "
            "edge of the support, start inside it or give the edge in bounds"
        )

    def edges(self, positions: Floats) -> list[tuple[int, float]]:
        """The coordinates and values at which the draws end at a bound that was not declared."""
        # Their function may raise at places that only their own proposals avoid.
        if self.sampler._moves_as_given:
            return []
        target, positions = self.target(), positions.reshape(-1, positions.shape[-1])
        found = []
        for i, values in enumerate(positions.T):
            for sign, bound in (-1, self.bounds.lower[i]), (1, self.bounds.upper[i]):
                last = positions[np.argmax(sign * values)]
                beyond = last.copy()
                beyond[i] += sign * EDGE_GAP * values.std()
                if np.isinf(bound) and not np.isfinite(target.energy_at(beyond)):
                    found.append((i, float(target.points(last)[i])))
        return found

    def lost_modes(self, starts: Sequence[Floats], positions: Floats) -> list[int]:
        """The starts near a mode that no draw visits, as when warm-up's long steps left it."""
        if self.sampler._moves_as_given or not np.ptp(starts, axis=0).any():
            return []
        target, least, most = self.target(), positions.min(axis=(0, 1)), positions.max(axis=(0, 1))
        own_peak, own_mass = climb(target, positions[0, -1])
        peaks = (climb(target, start) for start in starts)
        return [
            k
            for k, (peak, mass) in enumerate(peaks)
            if np.any((peak < least) | (peak > most))
            and mass > own_mass - NEGLIGIBLE_MODE
            and are_apart(target, peak, own_peak)
        ]

    def windows(self, scales: Floats, n_warmup: int, seed: np.random.SeedSequence) -> list[Window]:
        target = self.target()
        target.scales[:] = scales
        return _windows(self.sampler._density_transition(target, seed), self.sampler, n_warmup)


def _function_target(log_density: Any, gradient: Any, size: int) -> FunctionTarget:
    compiled = getattr(log_density, "ctypes", log_density)  # a Numba cfunc carries one
    if hasattr(compiled, "argtypes"):
        compiled = LowLevelCallable(compiled)
    if not isinstance(compiled, LowLevelCallable):
        for name, function in {"log_density": log_density, "gradient": gradient or len}.items():
            if not callable(function):
                raise ValueError(f"{name} must be a function, not {function!r}")
        return PythonTarget(size, log_density, gradient)
    if compiled.signature != SIGNATURE:
        raise ValueError(f"a compiled log_density must be {SIGNATURE}, not {compiled.signature}")
    if gradient is not None:
        raise ValueError("a compiled log_density gives its own gradient, in its third argument")
    return CompiledTarget(size, compiled)


def _windows(transition: Transition, sampler: Sampler, n_warmup: int) -> list[Window]:
    measures = sampler.adapt and not sampler._moves_as_given
    lengths = np.diff(np.round(WINDOW_ENDS * n_warmup)).astype(int)
    measure = partial(_measure, transition)
    windows = [
        Window(
            transition,
            tuning_gains(length, 2.0 if sampler.adapt else 0),
            observe=_Whole(measure) if measures and number < len(lengths) else _ignore,
        )
        for number, length in enumerate(lengths, 1)
    ]
    if measures and sampler.n_steps is None and isinstance(transition, RandomWalk):
        windows[-1] = replace(windows[-1], observe=_Whole(partial(_lengthen, transition)))
    return [*windows, Window(transition, np.zeros(0))]


def _ignore(states: Floats, ended: bool) -> None:
    """Marks a window as one that cannot be resumed: a proposal's generator is in no snapshot."""


class _Whole:
    """Gathers a window's chunks, and hands all its states on at its end."""

    def __init__(self, use: Callable[[Floats], None]) -> None:
        self._use = use
        self._states: list[Floats] = []

    def __call__(self, states: Floats, ended: bool) -> None:
        self._states.append(states)
        if ended:
            seen, self._states = np.concatenate(self._states), []
            self._use(seen)


def _measure(transition: Transition, seen: Floats) -> None:
    """Makes each coordinate's spread its step-size hint."""
    target = cast(FunctionTarget, transition.target)
    spread = seen[len(seen) // 4 :].std(axis=0)
    if len(seen) >= FEWEST_TO_MEASURE and np.all((spread > 0) & np.isfinite(spread)):
        # A chain that has only begun to diffuse along an axis has seen too little of it.
        spread = np.maximum(spread, probed_scales(target, seen[-1], spread))
        # The narrowest direction set the old step, so keep its step as it was.
        transition.log_steps[:] -= np.log((spread / target.scales).min())
        target.scales[:] = spread


def _lengthen(walk: RandomWalk, seen: Floats) -> None:
    if len(seen) < FEWEST_TO_LENGTHEN or not np.all(seen.var(axis=0) > 0):
        return
    correlation = 1 - np.min(np.mean(np.diff(seen, axis=0) ** 2, axis=0) / seen.var(axis=0)) / 2
    if correlation > SLOW_CORRELATION:
        walk.repeats *= round(
            min(np.log(WANTED_CORRELATION) / np.log(correlation), MOST_LENGTHENING)
        )
