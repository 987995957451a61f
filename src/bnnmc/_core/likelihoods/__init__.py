"""The likelihood of each family."""
