"""Programs that sample a user's own log-density."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import LowLevelCallable

from bnnmc._core.samplers.hmc import Hamiltonian
from bnnmc._core.samplers.metropolis import RandomWalk
from bnnmc._core.samplers.transition import Transition
from bnnmc._core.targets.function import CompiledTarget, FunctionTarget, Hastings, PythonTarget
from bnnmc.data.checks import Floats
from bnnmc.inference.mcmc.program import Program, Stage, tuning_gains
from bnnmc.inference.policy import HMC_JITTER, HMC_STEP, METROPOLIS_ACCEPTANCE
from bnnmc.inference.samplers import HMC, Sampler

SIGNATURE = "double (int, double *, double *, void *)"
# Warm-up's stages, as shares of it. All but the last end by measuring each coordinate's spread.
STAGES = np.cumsum([0, 0.05, 0.05, 0.05, 0.1, 0.2, 0.35, 0.2])
FEWEST_TO_MEASURE = 10
# A trajectory turns by this many radians on average, which suits a Gaussian of the measured spread.
TURN, MOST_LEAPFROGS = 2.0, 256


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


def function_program(
    target: FunctionTarget, sampler: Sampler, n_warmup: int, seed: np.random.SeedSequence
) -> Program:
    transition = _transition(target, sampler, seed)
    # A step that is given is the same for every coordinate.
    measures = sampler.adapt and sampler.step is None
    lengths = np.diff(np.round(STAGES * n_warmup)).astype(int)
    stages = [
        Stage(
            transition,
            tuning_gains(length, 2.0 if sampler.adapt else 0),
            observe=_Measure(transition) if measures and number < len(lengths) else _ignore,
        )
        for number, length in enumerate(lengths, 1)
    ]
    return Program(stages, transition)


def _transition(
    target: FunctionTarget, sampler: Sampler, seed: np.random.SeedSequence
) -> Transition:
    if isinstance(sampler, HMC):
        fewest, most = sampler.n_steps or 1, sampler.n_steps or MOST_LEAPFROGS
        step = sampler.step or HMC_STEP
        return Hamiltonian(target, fewest, most, TURN, step, HMC_JITTER, sampler.target_accept)
    if sampler.output_weights or sampler.keep_rejected:
        raise ValueError("output_weights and keep_rejected are for networks, not bnnmc.sample")
    if callable(sampler.proposal):
        propose: Callable[..., Any] = sampler.proposal
        rng = np.random.default_rng(seed)
        return Hastings(target, lambda x: propose(x, rng), sampler.n_steps or 1)
    blocks = list(np.arange(target.size)[:, None]) if sampler.proposal == "unit" else None
    step = sampler.step or 2 / math.sqrt(1 if blocks else target.size)
    repeats = sampler.n_steps or (1 if blocks else target.size)
    return RandomWalk(target, blocks, repeats, step, True, 0, METROPOLIS_ACCEPTANCE)


def _ignore(states: Floats, ended: bool) -> None:
    """Marks a stage as one that cannot be resumed: a proposal's generator is in no snapshot."""


class _Measure:
    """At the end of a stage, makes each coordinate's spread its step-size hint."""

    def __init__(self, transition: Transition) -> None:
        self._transition = transition
        self._states: list[Floats] = []

    def __call__(self, states: Floats, ended: bool) -> None:
        self._states.append(states)
        if not ended:
            return
        target: Any = self._transition.target
        seen, self._states = np.concatenate(self._states), []
        spread = seen[len(seen) // 4 :].std(axis=0)
        if len(seen) >= FEWEST_TO_MEASURE and np.all((spread > 0) & np.isfinite(spread)):
            # The narrowest direction set the old step, so keep its step as it was.
            self._transition.log_steps[:] -= np.log((spread / target.scales).min())
            target.scales[:] = spread
