"""The samplers that a user chooses from, one to a file."""

from bnnmc.storage.old_classes import old_class

__getattr__ = old_class
