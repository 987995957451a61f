"""Functions of a fitted network: what drives it, and which experiment to run next."""
