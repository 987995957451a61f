"""What is averaged over rows: the mean; or for lifetimes, something that the data can show."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from bnnmc.data.checks import Floats, as_numbers
from bnnmc.data.settings import check_choice
from bnnmc.families.components import Components
from bnnmc.families.distributions.counts import NegativeBinomial
from bnnmc.families.draws import Draws
from bnnmc.families.outcome import Outcome
from bnnmc.families.regression import Regression
from bnnmc.families.transformation import Transformation
from bnnmc.families.truncation import TruncatedPrediction
from bnnmc.model.known import Entry
from bnnmc.model.model import Model
from bnnmc.results.ensemble import Ensemble

MEASURES = "auto", "mean", "restricted_mean", "survival"
FOLLOWED_SHARE = 0.05  # of the rows are still observed at the default horizon


def has_lifetimes(model: Model) -> bool:
    """Whether some target is known only to exceed its value. Its mean then rests on a guess."""
    return isinstance(model.family, Regression) and bool(
        np.isposinf(model.distinct.observed.upper).any()
    )


def follow_up(model: Model) -> Floats:
    """(target,): a time that a fair number of rows are known to have reached."""
    observed = model.distinct.observed
    reached = np.where(np.isfinite(observed.lower), observed.lower, observed.y)
    weights = np.broadcast_to(model.distinct.weights[:, None], reached.shape)
    return np.nanquantile(reached, 1 - FOLLOWED_SHARE, 0, method="inverted_cdf", weights=weights)


@dataclass(frozen=True)
class Measure:
    of: str = "mean"
    horizons: Floats | None = None  # (time, target)

    @classmethod
    def asked(cls, model: Model, of: str, horizon: ArrayLike | None) -> "Measure":
        if check_choice("of", of, MEASURES) == "auto":
            of = "restricted_mean" if horizon is not None or has_lifetimes(model) else "mean"
        if of == "mean":
            if horizon is not None:
                raise ValueError('a horizon is for of="restricted_mean" or of="survival"')
            return cls()
        if not isinstance(family := model.family, Regression):
            raise ValueError(f"of={of!r} is for regression, and not for classes")
        if of == "restricted_mean" and isinstance(family.distribution, NegativeBinomial):
            raise ValueError(f"of={of!r} is not for counts with an exposure or trials")
        horizons = follow_up(model) if horizon is None else as_numbers("horizon", horizon)
        if horizons.shape not in ((), (family.n_targets,)):
            raise ValueError(f"horizon must be a number, or one for each target, not {horizon!r}")
        return cls(of, np.broadcast_to(horizons, (1, family.n_targets)))

    @property
    def wording(self) -> str:
        """A format for a target's name."""
        if self.horizons is None:
            return "{}"
        ends = " or ".join(f"{each:.4g}" for each in np.unique(self.horizons))
        return (
            f"chance of {{}} over {ends}" if self.of == "survival" else f"mean of {{}} up to {ends}"
        )

    @property
    def n_times(self) -> int:
        return 0 if self.horizons is None else len(self.horizons)

    def values(self, ensemble: Ensemble, cells: Floats) -> Floats:
        """(draw, output, row), standardised unless they are chances. Those go time by time."""
        family, shared = ensemble.model.family, _shared_sds(ensemble)
        if not isinstance(family, Regression) or (self.horizons is None and not shared):
            return ensemble.functions(cells)
        outputs = ensemble.outputs(cells)
        found = np.empty((self.n_times or 1, family.n_targets, len(outputs), len(cells)))
        for k, own in enumerate(family.transformations):
            components = family.distribution.components(outputs, ensemble.parameters, k)
            if shared:
                components = components._replace(scales=np.hypot(components.scales, shared[k]))
            if self.horizons is None:
                found[0, k] = family.moments(own, components, k, False)[0]
            elif self.of == "survival":
                found[:, k] = [_survival(own, components, each) for each in self.horizons[:, k]]
            else:
                found[0, k] = _restricted_mean(family, components, k, self.horizons[0, k])
        return found.reshape(-1, *found.shape[2:]).swapaxes(0, 1)

    def restored(self, model: Model, values: Floats) -> Floats:
        """(..., output) values in the user's units."""
        return values if self.of == "survival" else model.family.targets.restore(values)


def predicted_means(ensemble: Ensemble, cells: Floats) -> Floats:
    """(draw, output, row), standardised: what `predict` or `predict_proba` averages.

    Unlike `functions`, they have the errors that repeats share, and allow for a late entry.
    """
    family, outputs = ensemble.model.family, ensemble.outputs(cells, noise=True)
    if not isinstance(family, Regression) or not (terms := ensemble.model.terms_of(Entry)):
        return family.functions(outputs, ensemble.parameters)
    family, entry = replace(family, tails=None), terms[0].fields(cells)["entry"][:, 0]
    each = (
        TruncatedPrediction(Draws(family, own[None], parameters[None], np.ones(1)), entry)
        for own, parameters in zip(outputs, ensemble.parameters, strict=True)
    )
    return family.targets.standardize(np.array([own.moments()[0] for own in each])).mT


def _shared_sds(ensemble: Ensemble) -> list[Floats]:
    """For each target, each draw's sd of any error that repeats share. It is part of the noise."""
    effects = ensemble.model.effects.each(ensemble.states)
    return [np.exp(drawn.parameters[..., None]) for term, _, drawn in effects if term.is_noise]


def _survival(transformation: Transformation, components: Components, time: float) -> Floats:
    times = np.full(components.means.shape[2], time)
    return components.masses(transformation.limit(times), np.full(len(times), np.inf))


def _restricted_mean(
    family: Regression, components: Components, target: int, horizon: float
) -> Floats:
    own = family.transformations[target]
    outcome, (least, greatest) = own.outcome, own.outcome._bounds
    if not least < horizon:
        raise ValueError(f"the horizon must lie above {least:g}, the target's least value")
    cap, step = min(horizon, greatest), None if outcome.ratio else outcome.step
    if step is not None:
        cap = float(outcome._after(np.ceil(outcome._steps_to(np.array(cap)) - 1e-9)))
    capped = replace(own, outcome=Outcome(outcome.lower, cap, step))
    found = family.moments(capped, components, target, False)[0]
    if cap > horizon:  # which lies between two steps
        found -= (
            (cap - horizon) / family.targets.scale[target] * _survival(own, components, horizon)
        )
    return found
