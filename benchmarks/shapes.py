"""The four problem sizes that every speed figure uses. Imports NumPy alone, as peers use it too."""

import numpy as np

# (rows, inputs, hidden units, outputs)
SHAPES = {
    "A": (100, 1, 2, 1),
    "B": (103, 7, 32, 3),
    "C": (1000, 8, 50, 1),
    "D": (10000, 16, 64, 1),
}
NOISE_SD = 0.2
HELD_OUT = 200


def synthetic(n_rows, n_inputs, n_outputs):
    """(X, y, held-out X, held-out y) from a small tanh network plus noise, on a unit scale."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows + HELD_OUT, n_inputs))
    hidden = np.tanh(X @ rng.standard_normal((n_inputs, 8)) * 1.5 / n_inputs**0.5)
    signal = hidden @ rng.standard_normal((8, n_outputs))
    y = (signal - signal.mean(0)) / signal.std(0) + NOISE_SD * rng.standard_normal(signal.shape)
    return X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:]


def problem(shape):
    """(hidden units, X, y, held-out X, held-out y)."""
    n_rows, n_inputs, hidden, n_outputs = SHAPES[shape]
    return hidden, *synthetic(n_rows, n_inputs, n_outputs)


def steps_for(shape, multiplications):
    """As many steps as make about this much arithmetic in forward passes."""
    n_rows, n_inputs, hidden, n_outputs = SHAPES[shape]
    return round(multiplications / (n_rows * hidden * (n_inputs + n_outputs + 6) + 3000))


# The model that the peers are given too.
PLAIN = {"inputs": "standard", "outcome": "real", "noise": "gaussian"}
