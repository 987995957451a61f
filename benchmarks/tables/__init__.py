"""Accuracy on real tables, as they come and with no settings."""
