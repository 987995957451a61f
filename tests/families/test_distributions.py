from importlib import import_module
from pkgutil import iter_modules

from bnnmc.families import distributions
from bnnmc.families.distributions.distribution import Distribution
from bnnmc.families.regression import DISTRIBUTIONS


def test_every_kind_can_be_read_from_a_file():
    for module in iter_modules(distributions.__path__):
        import_module(f"{distributions.__name__}.{module.name}")
    kinds = Distribution.__subclasses__()
    assert {*kinds, *(own for kind in kinds for own in kind.__subclasses__())} == set(
        DISTRIBUTIONS.values()
    )
