"""The distributions that samplers explore."""
