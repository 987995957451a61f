"""Bayesian linear regression, in closed form."""

from bnnmc.classical.linear.regression import BayesianLinearRegression as BayesianLinearRegression
