"""Random effects: of groups, and of processes in time."""
