"""The one case in which the method decides the prior.

Jeffreys output weights cannot be integrated out, so a method that does that makes them Gaussian.
"""

from bnnmc.data.notices import warn_user
from bnnmc.data.settings import resolve_setting
from bnnmc.inference.model import Model
from bnnmc.inference.samplers.choices import SAMPLERS
from bnnmc.inference.samplers.sampler import Sampler
from bnnmc.network.priors import JeffreysPrior
from bnnmc.results.diagnostics import SamplingWarning


def warn_of_output_prior(model: Model, sampler: str | Sampler) -> None:
    """Warns if the output weights have another prior than the one that the user's settings name."""
    prior = model.prior_settings
    if not isinstance(prior, JeffreysPrior) or model.is_least_squares:
        return
    asked = resolve_setting("sampler", sampler, SAMPLERS)._output_weights == "integrated"
    if model.hides_output_weights and prior.output_scale is None and not asked:
        warn_user(
            "The output weights are integrated out, which makes their prior Gaussian, not "
            "Jeffreys, so results differ from an HMC fit's. To choose this, give "
            "sampler=Metropolis('integrated') or JeffreysPrior(output_scale=...). For the Jeffreys "
            "prior on every weight, fit with HMC or Metropolis('sampled').",
            SamplingWarning,
        )
    elif not model.hides_output_weights and prior.output_scale is not None:
        warn_user(
            "output_scale has no effect here: the output weights are sampled, under the Jeffreys "
            "prior. Leave it out, or give sampler=Metropolis('integrated'), which needs plain "
            "Gaussian noise.",
            SamplingWarning,
        )
