"""Lays the user's prior over a network, with the hyperprior that suits it."""

from bnnmc.families.categorical import Categorical
from bnnmc.families.family import Family
from bnnmc.model.layout import Layout
from bnnmc.model.priors import Hyperprior, Prior
from bnnmc.model.weight_prior import WeightPrior
from bnnmc.planning.defaults import Defaults


def weight_prior(
    prior: Prior, layout: Layout, family: Family, gaussian_outputs: bool, defaults: Defaults
) -> WeightPrior:
    """The learned hyperpriors are for automatic inputs, and not for the paper's network."""
    learned = defaults.class_hyperprior if isinstance(family, Categorical) else defaults.hyperprior
    hyperprior = learned if layout.has_linear_path else Hyperprior()
    return prior._lay_out(layout, gaussian_outputs, hyperprior)
