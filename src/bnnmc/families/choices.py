"""The names that `noise=` takes."""

from bnnmc.families.elliptical import GaussianNoise, HeteroscedasticNoise, StudentNoise
from bnnmc.families.laplace import LaplaceNoise
from bnnmc.families.latent import MixtureNoise
from bnnmc.families.regression import Noise

NOISES: dict[str, type[Noise]] = {
    "gaussian": GaussianNoise,
    "student": StudentNoise,
    "heteroscedastic": HeteroscedasticNoise,
    "laplace": LaplaceNoise,
    "mixture": MixtureNoise,
}
