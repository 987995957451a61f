"""Lets `pickle.load` find the classes that earlier releases kept elsewhere, or that are gone.

`import bnnmc` runs this, so it imports nothing slow. When a class that a release could pickle
moves, list it here. A module that stays, but loses such a class, sets `__getattr__ = old_class`.
"""

from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType

# The modules that are gone, by folder. The folder `network` went with its own.
OLD_MODULES = {
    "bnnmc": "network",
    "bnnmc.network": "constraints layout priors weight_prior",
    "bnnmc.model": "architecture columns likelihoods noise problem rows scaling",
    "bnnmc.data": "rows",
    "bnnmc.families": "covariance elliptical laplace latent link linked parts warp warped",
    "bnnmc.inference": "grid_axes model policy run tempering",
    "bnnmc.selection": "task",
    "bnnmc.classical": "annealing boltzmann_machine gtm linear_posterior linear_predictive ppca "
    "thermodynamics",
}
# Where their classes are now, unless `bnnmc` exports them.
NEW_MODULES = {
    "bnnmc.classical.linear.posterior": "LinearPosterior",
    "bnnmc.classical.linear.predictive": "LinearPredictive",
    "bnnmc.classical.spins.thermodynamics": "Estimate Thermodynamics",
    "bnnmc.data.scaling": "Scaling",
    "bnnmc.inference.mcmc.run": "Run Snapshot",
    "bnnmc.inference.quadrature.axes": "Axis GridAxes",
    "bnnmc.inference.smc.tempering": "LogNormalizer",
    "bnnmc.migrations.pickles": "Format2Model",
}
RENAMED = {"Model": "Format2Model", "SlimModel": "Format2Model"}
# Classes and named tuples that are gone. They load as plain data, which `migrations` reads.
RECORDS = {"Architecture", "Assumptions", "ClassLikelihood", "InputColumns", "NoiseLikelihood"}
RECORDS |= {"Plan", "Problem", "Rows", "Task", "WeightPrior"}
RECORDS |= {"CovariancePrior", "Draws", "Elliptical", "Laplace", "LatentMixture", "Layout"}
RECORDS |= {"Link", "Warp", "WarpedGaussian"}
TUPLES = {
    "Forecast",
    "Group",
    "InputGroup",
    "Matrix",
    "Parts",
    "Pieces",
    "Posed",
    "Scale",
    "Targets",
}


class Record:
    """Holds whatever attributes the pickle gives it."""


class Fields(tuple[object, ...]):
    def __new__(cls, *fields: object) -> "Fields":
        return super().__new__(cls, fields)


def old_class(name: str) -> type:
    if not name[0].isupper():  # the import system also asks, for `__path__` and for submodules
        raise AttributeError(name)
    if name in RECORDS | TUPLES:
        return Fields if name in TUPLES else Record
    name = RENAMED.get(name, name)
    home = next((new for new, names in NEW_MODULES.items() if name in names.split()), "bnnmc")
    return getattr(import_module(home), name)


class OldModules(Loader):
    """An entry for `sys.meta_path`, which makes each old module on demand."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        folder, _, module = name.rpartition(".")
        is_old = module in OLD_MODULES.get(folder, "").split()
        return ModuleSpec(name, self, is_package=name in OLD_MODULES) if is_old else None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = old_class
