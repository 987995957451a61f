"""The paper's model and sampler, and the same model under the library's own Metropolis."""

import bnnmc

ONE_CHAIN = {"prior": "jeffreys", "n_chains": 1, "dtype": "float64", "random_state": 0}


def papers_network(hidden, step, n_warmup, n_draws, output_weights="least_squares"):
    """Every draw is one joint proposal of a fixed size on the hidden weights."""
    sampler = bnnmc.Metropolis(output_weights, step=step, adapt=False, n_steps=1)
    return bnnmc.BNNRegressor(
        hidden, sampler=sampler, n_warmup=n_warmup, n_draws=n_draws, **ONE_CHAIN
    )


def tuned_network(hidden):
    """Every draw is several tuned proposals for each unit, with the output weights integrated."""
    sampler = bnnmc.Metropolis("integrated")
    return bnnmc.BNNRegressor(hidden, sampler=sampler, n_warmup=500, n_draws=500, **ONE_CHAIN)
