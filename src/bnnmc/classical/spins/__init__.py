"""Ising spin systems, their equilibrium, and simulated annealing."""

from bnnmc.classical.spins.system import SpinSystem as SpinSystem
