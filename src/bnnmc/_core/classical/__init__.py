"""The inner loops of the classical models."""
