"""The target and the warm-up for a user's own log-density."""

from typing import Any, cast

import numpy as np
from scipy import LowLevelCallable

from bnnmc._core.samplers.transition import Transition
from bnnmc._core.targets.function import CompiledTarget, FunctionTarget, PythonTarget
from bnnmc.data.checks import Floats
from bnnmc.inference.mcmc.chain import Window, tuning_gains
from bnnmc.inference.samplers.sampler import Sampler

SIGNATURE = "double (int, double *, double *, void *)"
# Warm-up's windows, as shares of it. All but the last end by measuring each coordinate's spread.
WINDOW_ENDS = np.cumsum([0, 0.05, 0.05, 0.05, 0.1, 0.2, 0.35, 0.2])
FEWEST_TO_MEASURE = 10


def function_target(log_density: Any, gradient: Any, size: int) -> FunctionTarget:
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


def function_windows(
    target: FunctionTarget, sampler: Sampler, n_warmup: int, seed: np.random.SeedSequence
) -> list[Window]:
    transition = sampler._density_transition(target, seed)
    # A step that is given is the same for every coordinate.
    measures = sampler.adapt and sampler.step is None
    lengths = np.diff(np.round(WINDOW_ENDS * n_warmup)).astype(int)
    windows = [
        Window(
            transition,
            tuning_gains(length, 2.0 if sampler.adapt else 0),
            observe=_Measure(transition) if measures and number < len(lengths) else _ignore,
        )
        for number, length in enumerate(lengths, 1)
    ]
    return [*windows, Window(transition, np.zeros(0))]


def _ignore(states: Floats, ended: bool) -> None:
    """Marks a window as one that cannot be resumed: a proposal's generator is in no snapshot."""


class _Measure:
    """At the end of a window, makes each coordinate's spread its step-size hint."""

    def __init__(self, transition: Transition) -> None:
        self._transition = transition
        self._states: list[Floats] = []

    def __call__(self, states: Floats, ended: bool) -> None:
        self._states.append(states)
        if not ended:
            return
        target = cast(FunctionTarget, self._transition.target)
        seen, self._states = np.concatenate(self._states), []
        spread = seen[len(seen) // 4 :].std(axis=0)
        if len(seen) >= FEWEST_TO_MEASURE and np.all((spread > 0) & np.isfinite(spread)):
            # The narrowest direction set the old step, so keep its step as it was.
            self._transition.log_steps[:] -= np.log((spread / target.scales).min())
            target.scales[:] = spread
