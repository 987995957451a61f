"""Time, groups, treatments, counts, ordered classes and lifetimes, on simulated tables."""
