"""What `outcome=` and `noise=` ask for, and which of their combinations can be had."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bnnmc.data.checks import refuse_cells
from bnnmc.data.rows import Rows
from bnnmc.data.settings import check_choice, resolve_setting
from bnnmc.families.automatic import FamilyChoice
from bnnmc.families.bends import Values
from bnnmc.families.choices import NOISES
from bnnmc.families.elliptical import GaussianNoise
from bnnmc.families.latent import MixtureNoise
from bnnmc.families.link_choice import LinkChoice
from bnnmc.families.linked import Linked
from bnnmc.families.outcome import NAMED, REAL, Outcome
from bnnmc.families.regression import Noise, Regression, Shape
from bnnmc.families.support import read_outcome
from bnnmc.families.trial import Trial
from bnnmc.network.priors import Prior

OutcomeSetting = str | Outcome | Sequence[str | Outcome] | Mapping[str | int, str | Outcome]


@dataclass(frozen=True)
class Request:
    """None stands for "auto"."""

    outcomes: list[Outcome | None]
    noise: Noise | None

    @classmethod
    def of(
        cls, outcome: OutcomeSetting, noise: str | Noise, rows: Rows, names: list[str] | None
    ) -> "Request":
        """Raises at a target that its stated outcome rules out."""
        outcomes = [_resolve_outcome(each) for each in _for_each(outcome, rows.y.shape[1], names)]
        for k, stated in enumerate(outcomes):
            if stated is not None:
                _check_values(stated, rows, k)
        if isinstance(noise, str) and check_choice("noise", noise, ["auto", *NOISES]) == "auto":
            return cls(outcomes, None)
        return cls(outcomes, resolve_setting("noise", noise, NOISES))

    def plain(self) -> "Request":
        """With whatever is "auto" as a real target and Gaussian noise."""
        return Request([each or REAL for each in self.outcomes], self.noise or GaussianNoise())

    def _family(self, rows: Rows, standardize: bool, prior: Prior) -> Regression:
        """The family of a real target, from which `chosen` starts."""
        noise = GaussianNoise() if self.noise is None else self.noise
        return noise._family(rows, standardize, prior)

    def chosen(
        self,
        first: Regression,
        rows: Rows,
        standardize: bool,
        may_vary: bool,
        try_out: Callable[[Linked], Trial],
    ) -> Regression:
        """Unless it `may_vary`, the noise's shape must be the same for all inputs."""
        noise, request = self.noise, self
        is_mixture = isinstance(noise, MixtureNoise)
        # Known errors, and the other kinds of noise, are stated in the target's own units.
        if rows.errors is not None or not (noise in (None, GaussianNoise()) or is_mixture):
            request = self.plain()
        is_real = all(each == REAL for each in request.outcomes)
        if is_real and rows.censored is None and request.noise is not None and not is_mixture:
            return first
        shape = request._shape(may_vary, is_real)
        assert first.noise is not None
        may_bend = rows.errors is None and first.noise.known_sd is None
        choices = []
        for k, stated in enumerate(request.outcomes):
            values = Values.of(*rows.target(k), rows.weights)
            outcomes = read_outcome(values) if stated is None else (stated, stated)
            # A value that is censored at or beyond a bound says nothing.
            values = values.take(
                np.flatnonzero(
                    replace(outcomes[1], step=None)._holds(values.y) | outcomes[1]._holds(values.y)
                )
            )
            if len(values.y) == 0:
                raise ValueError(
                    f"y, column {k}: every value is censored at a bound, and so says nothing"
                )
            choices.append(LinkChoice(values, *outcomes, stated is not None, may_bend, standardize))
        return FamilyChoice(rows, first.targets, first.noise, choices, shape, may_vary).family(
            try_out
        )

    def _shape(self, may_vary: bool, is_real: bool) -> Shape | None:
        if self.noise is None:
            return None
        if (shape := self.noise._shape) is None:
            raise ValueError(
                f"{self.noise} cannot be combined with bounds, steps or censoring, whose "
                "probabilities are worked out for normals: noise='mixture' has heavy tails too"
            )
        if shape.varying and shape.n_parts == 1 and not (may_vary or is_real):
            raise ValueError(
                "with bounds or steps, heteroscedastic noise moves the mean, which then could not "
                "keep to its constraints: use noise='auto'"
            )
        return shape if may_vary or shape.n_parts == 1 else shape._replace(varying=False)


def _for_each(outcome: OutcomeSetting, n: int, names: list[str] | None) -> list[object]:
    if isinstance(outcome, Mapping):
        places = {name: k for k, name in enumerate(names or [])} | {k: k for k in range(n)}
        if unknown := [key for key in outcome if key not in places]:
            known = names or f"numbered 0 to {n - 1}"
            raise ValueError(f"outcome names {unknown[0]!r}, but the outputs are {known}")
        given = {places[key]: value for key, value in outcome.items()}
        return [given.get(k, "auto") for k in range(n)]
    if not isinstance(outcome, list | tuple):
        return [outcome] * n
    if len(outcome) != n:
        raise ValueError(f"outcome has {len(outcome)} entries, but y has {n} columns")
    return list(outcome)


def _resolve_outcome(outcome: object) -> Outcome | None:
    if isinstance(outcome, Outcome):
        return replace(outcome)
    return NAMED.get(check_choice("outcome", outcome, ["auto", *NAMED]))


def _check_values(outcome: Outcome, rows: Rows, target: int) -> None:
    y, censored = rows.target(target)
    bad = np.zeros(rows.y.shape, dtype=bool)
    bad[:, target] = ~outcome._allows(y, censored) & ~np.isnan(y) & (rows.weights > 0)
    if bad.any():
        row = int(bad[:, target].argmax())
        side = (
            "" if censored is None else ["", "a value above ", "a value below "][int(censored[row])]
        )
        hint = (
            ": Outcome(lower=0) allows zeros" if y[row] == 0 == outcome.lower and not side else ""
        )
        problem = f"{side}{y[row]:g} is impossible, since the outcome is {outcome}{hint}"
        refuse_cells("y", bad if len(bad.T) > 1 else bad[:, 0], problem)
