"""NumPyro's NUTS on bnnmc's plain model, in float32, compiled once for all chains.

Run as `python -m benchmarks.peers.numpyro_nuts SHAPE centred|noncentred CHAINS WARMUP DRAWS FILE`.
"""

import sys
import time
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro.infer import NUTS, init_to_uniform

from benchmarks.shapes import problem


def network(X, y, hidden, centred):
    n_inputs, n_outputs = X.shape[1], y.shape[1]

    def scale(name, power, *shape):
        return numpyro.sample(name, dist.HalfCauchy(1).expand(shape)) ** power

    def weights(name, sd, *shape):
        drawn = numpyro.sample(f"{name}_drawn", dist.Normal(0, sd if centred else 1).expand(shape))
        return numpyro.deterministic(name, drawn if centred else sd * drawn)

    relevance = scale("shared", 0.5) * scale("relevance", 1, n_inputs, 1) / n_inputs**0.5
    amplitude = scale("amplitude", 0.5, n_outputs)
    w, b = weights("w", relevance, n_inputs, hidden), weights("b", scale("bias", 0.5), hidden)
    v = weights("v", amplitude / hidden**0.5, hidden, n_outputs)
    means = jnp.tanh(X @ w + b) @ v + weights("c", amplitude, n_outputs)
    sd = numpyro.sample("sd", dist.HalfNormal(1).expand([n_outputs]))
    if n_outputs == 1:
        numpyro.deterministic("root", sd[:, None])
        numpyro.sample("y", dist.Normal(means, sd), obs=y)
    else:
        correlation = numpyro.sample("correlation", dist.LKJCholesky(n_outputs))
        root = numpyro.deterministic("root", sd[:, None] * correlation)
        numpyro.sample("y", dist.MultivariateNormal(means, scale_tril=root), obs=y)


def main(shape, form, n_chains, n_warmup, n_draws, path):
    hidden, X, y, _, _ = problem(shape)
    model = partial(network, jnp.asarray(X), jnp.asarray(y), hidden, form == "centred")
    started = time.process_time()
    kernel = NUTS(model, init_strategy=init_to_uniform(radius=0.5))
    states = [kernel.init(jax.random.PRNGKey(k), n_warmup, None, (), {}) for k in range(n_chains)]

    def run(state):
        def step(state, _):
            state = kernel.sample(state, (), {})
            return state, kernel.postprocess_fn((), {})(state.z)

        return jax.lax.scan(step, state, length=n_warmup + n_draws)[1]

    compiled = jax.jit(run).lower(states[0]).compile()
    ready = time.process_time()
    chains = jax.block_until_ready([compiled(state) for state in states])
    times = {"compiling": ready - started, "sampling": time.process_time() - ready}
    names = "w", "b", "v", "c", "root"
    np.savez(path, **times, **{k: [chain[k][n_warmup:] for chain in chains] for k in names})


if __name__ == "__main__":
    main(*sys.argv[1:3], *map(int, sys.argv[3:6]), sys.argv[6])
