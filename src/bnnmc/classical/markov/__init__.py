"""Finite Markov chains in discrete time."""

from bnnmc.classical.markov.chain import MarkovChain as MarkovChain
