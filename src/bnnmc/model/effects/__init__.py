"""Random effects: terms whose values are sampled, for groups and in time."""
