"""The samplers that a user chooses from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from bnnmc.data.settings import (
    check_choice,
    check_count,
    check_flag,
    check_fraction,
    check_positive,
)


@dataclass(frozen=True)
class HMC:
    """Hamiltonian Monte Carlo on the weights, with Gibbs updates of everything else.

    n_steps: leapfrog steps in a trajectory; None suits them to the posterior, within a budget.
    step: the starting factor on the step sizes that the model suggests.
    adapt: tune that factor in warm-up, until `target_accept` of trajectories are accepted.
    """

    n_steps: int | None = None
    step: float | None = None
    adapt: bool = True
    target_accept: float = 0.8

    def __post_init__(self) -> None:
        _check_steps(self)
        check_fraction("target_accept", self.target_accept)


@dataclass(frozen=True)
class Metropolis:
    """Random-walk Metropolis, the paper's sampler.

    output_weights: "integrated" (exactly, under a Gaussian prior), "sampled" (like the others) or
        "least_squares" (the paper's; overfits when wide). None integrates where that is possible.
    step: the sd of a proposal, the same for every weight; None scales it weight by weight.
    adapt: tune the step in warm-up, into 25 to 50% acceptance.
    proposal: "unit" (one hidden unit at a time) or "joint" (all weights, as in the paper). None is
        "unit" for one hidden layer with no `step` given. For `bnnmc.sample` it may be a function
        of (x, rng) that gives a new point and log q(x | new) - log q(new | x).
    n_steps: proposals (for each unit, if by unit) between updates of the noise and the scales.
    keep_rejected: keep each draw's last proposal too, for `predictive(X, rejected=True)`.
    """

    output_weights: str | None = None
    step: float | None = None
    adapt: bool = True
    proposal: str | Callable[..., Any] | None = None
    n_steps: int | None = None
    keep_rejected: bool = False

    def __post_init__(self) -> None:
        _check_steps(self)
        check_flag("keep_rejected", self.keep_rejected)
        if self.output_weights is not None:
            modes = ("integrated", "sampled", "least_squares")
            check_choice("output_weights", self.output_weights, modes)
        if self.proposal is not None and not callable(self.proposal):
            check_choice("proposal", self.proposal, ("unit", "joint"))


Sampler = HMC | Metropolis
SAMPLERS = {"hmc": HMC, "metropolis": Metropolis}


def _check_steps(sampler: Sampler) -> None:
    check_flag("adapt", sampler.adapt)
    if sampler.n_steps is not None:
        check_count("n_steps", sampler.n_steps)
    if sampler.step is not None:
        check_positive("step", sampler.step)
