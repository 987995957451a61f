"""Convergence checks of a network's chains, each giving problems in plain words.

Units permute and signs flip, so the weights are not identified. R-hat of predictions is too strict
as well: on a large table chains stay in different modes that predict almost alike, and pooling them
is sound. So each check asks whether a fault is large enough to matter to a prediction.
"""

import numpy as np

from bnnmc.data.checks import Floats
from bnnmc.inference.mcmc.settling import drift, judged
from bnnmc.results.diagnostics import LARGEST_RHAT, rhat_and_ess, typical_series

FEWEST_DRAWS = 40
LOWEST_ACCEPTANCE, HIGHEST_ACCEPTANCE = 0.05, 0.98
# After a longer warm-up a slow rise in the log-likelihood is usual, and only its size matters.
SHORTEST_WARMUP, START_SDS = 10, 4
MOST_DIVERGENT = 0.25
# The Monte Carlo error of a prediction, as a share of its predictive sd.
LARGEST_ERROR = 0.2
# The relative Monte Carlo error of that sd. An eighth moves the ends of a 90% interval as much.
LARGEST_WIDTH_ERROR = 0.125
# Log-likelihood gaps in nats per target value: 0.4 is a 50% larger noise sd, and 0.04 a 4% larger.
LARGEST_LAG, LARGEST_DRIFT = 0.4, 0.04
# A looser limit, since one chain may fit the training rows better for a while and predict no
# better.
LARGEST_LEAD = 1.0
# Errors below this share of a target's spread are not worth a warning.
NEGLIGIBLE = 0.01
LEAST_VARIANCE = (NEGLIGIBLE / LARGEST_ERROR) ** 2
DRIFTING = "The fit was still improving while the draws were made: raise effort, or n_warmup."


def sampler_problems(stats: dict[str, Floats], thin: int) -> list[str]:
    """Checks that suit any density: too few draws, stuck chains and divergences."""
    problems = []
    n_total = stats["accept_rate"].size
    if n_total < FEWEST_DRAWS or stats["accept_rate"].shape[1] < 4:
        problems.append(f"{n_total} draws are too few to trust: raise n_draws.")
    rates = stats["accept_rate"].mean(axis=1)
    if rates.min() < LOWEST_ACCEPTANCE:
        problems.append(
            f"Chain {rates.argmin()} is stuck: it accepts {rates.min():.1%} of its proposals. "
            "Raise n_warmup if the step is tuned, or else use a smaller step."
        )
    divergent = stats["divergences"].mean() / thin
    if divergent > MOST_DIVERGENT:
        problems.append(
            f"{divergent:.0%} of the trajectories diverged: raise n_warmup, or take smaller steps, "
            "by a higher target_accept if they are tuned."
        )
    return problems


def fit_problems(
    predictions: Floats, noise_variance: Floats, log_likelihood: Floats, misfit: Floats
) -> list[str]:
    """Find a lagging chain, and chains that disagree.

    `predictions` (chain, draw, value), `noise_variance` (value,) and `misfit`, each chain's
    training RMSE, are in units of the target's sd. `log_likelihood` is (chain, draw), per target
    value.
    """
    half = predictions.shape[1] // 2
    if half < 2:
        return []
    problems = []
    means, scatter = log_likelihood.mean(axis=1), log_likelihood.std(axis=1).max()
    worst, best = means.argmin(), means.argmax()
    usual = np.median(np.delete(means, worst)) if len(means) > 1 else means[worst]
    lags = usual - means[worst] > LARGEST_LAG or np.ptp(means) > LARGEST_LEAD
    if lags and np.ptp(means) > 4 * scatter and misfit[worst] > 3 * NEGLIGIBLE:
        problems.append(
            f"Chain {worst} is stuck at a much worse fit than chain {best}: raise "
            "n_warmup, use more hidden units, or try another random_state."
        )
    if (share := prediction_error(predictions, noise_variance)) > LARGEST_ERROR:
        problems.append(
            f"The chains disagree: another run would move predictions by about {share:.0%} of "
            "their error bars. Raise n_warmup and n_draws, or n_chains."
        )
    return problems


def drift_problems(history: Floats, misfit: Floats) -> list[str]:
    """`history` is the (chain, iteration) log-likelihood for each target value."""
    if history.shape[1] < 8 or misfit.mean() <= NEGLIGIBLE:
        return []
    rise, chance = drift(judged(history))
    return [DRIFTING] if rise > max(LARGEST_DRIFT, 2 * chance) else []


def start_problems(stats: dict[str, Floats], n_warmup: int, predictions: Floats) -> list[str]:
    """Find chains that are still near their start. `predictions` is (chain, draw, value)."""
    fits, problems = stats["log_likelihood"], []
    first, late = fits[:, : -(-fits.shape[1] // 10)], fits[:, fits.shape[1] // 2 :]
    if n_warmup < SHORTEST_WARMUP and late.mean() - first.mean() > START_SDS * late.std(1).mean():
        problems.append("The first draws are still on their way from the start: raise n_warmup.")
    # The output weights are drawn exactly, so even frozen chains can predict tolerably.
    if (rate := stats["accept_rate"].mean()) > HIGHEST_ACCEPTANCE:
        rhat = np.median(np.nan_to_num(rhat_and_ess(typical_series(predictions))[0], nan=1))
        if rhat > LARGEST_RHAT:
            problems.append(
                f"The steps are too short for the chains to meet ({rate:.1%} accepted, R-hat "
                f"{rhat:.2f}): raise n_warmup if the step is tuned, or else use a longer step."
            )
    return problems


def width_problems(share: float) -> list[str]:
    """A problem if `share`, the result of `width_error`, is too large."""
    problem = (
        f"The chains disagree on the noise: another run would change the intervals' widths by "
        f"about {share:.0%}. Raise n_warmup, or n_chains."
    )
    return [problem] if share > LARGEST_WIDTH_ERROR else []


def prediction_error(
    predictions: Floats, noise_variance: Floats, least: float = LEAST_VARIANCE
) -> float:
    """The Monte Carlo error of a prediction, as a share of its sd, from the chains' halves."""
    halves = np.array([half.mean(axis=0) for half in chain_halves(predictions)])
    variance = np.maximum(predictions.var(axis=(0, 1)) + noise_variance, least)
    return float(np.sqrt(np.mean(halves.var(axis=0, ddof=1) / len(halves) / variance)))


def width_error(predictions: Floats, noise_variances: Floats) -> float:
    """The relative Monte Carlo error of a predictive sd. Noise is (half of a chain, value)."""
    variances = np.maximum(predictions.var(axis=(0, 1)) + noise_variances, LEAST_VARIANCE)
    return float(np.sqrt(np.mean((np.log(variances) / 2).var(axis=0, ddof=1)) / len(variances)))


def chain_halves(draws: Floats) -> list[Floats]:
    """Split (chain, draw, ...) into half chains. A single draw serves as both halves."""
    half = max(draws.shape[1] // 2, 1)
    return [*draws[:, :half], *draws[:, -half:]]
