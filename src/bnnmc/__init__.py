"""Bayesian neural networks by Markov chain Monte Carlo.

The public interface is what this module, `bnnmc.plot` and `bnnmc.scorers` export. Names load on
first use, so that `bnnmc --help` does not wait for NumPy and scikit-learn.
"""

import sys

import lazy_loader

from bnnmc.storage.old_classes import OldModules

__version__ = "0.2.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
sys.meta_path.append(OldModules())
