"""The names that `sampler=` takes."""

from bnnmc.inference.samplers.hmc import HMC
from bnnmc.inference.samplers.metropolis import Metropolis
from bnnmc.inference.samplers.sampler import Sampler

SAMPLERS: dict[str, type[Sampler]] = {"hmc": HMC, "metropolis": Metropolis}
