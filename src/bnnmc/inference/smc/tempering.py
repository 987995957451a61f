"""The arithmetic that annealed importance sampling and tempered populations share."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

# With fewer effective runs a few weights decide the estimate, and their spread understates its
# error.
MIN_EFFECTIVE_RUNS = 20.0


@dataclass(frozen=True)
class LogNormalizer:
    """An estimate of log Z.

    Parameters
    ----------
    value, stderr : float
    ess : float
        The effective number of runs behind it: infinite if exact.
    reliable : bool

    Examples
    --------
    >>> print(bnnmc.LogNormalizer(1.5))
    1.5 (exact)
    """

    value: float
    stderr: float = 0.0
    ess: float = math.inf
    reliable: bool = True

    def __float__(self) -> float:
        return self.value

    def __repr__(self) -> str:
        if math.isinf(self.ess):
            return f"{self.value:.6g} (exact)"
        verdict = "" if self.reliable else ", unreliable"
        return f"{self.value:.6g} ± {self.stderr:.2g} ({self.ess:.0f} effective runs{verdict})"


def effective_sample_size(log_weights: ArrayLike) -> float:
    """Kish's (Σw)² / Σw²: between 1 and the number of weights, or 0 if all of them are zero."""
    logs = np.asarray(log_weights, dtype=np.float64)
    if logs.ndim != 1 or logs.size == 0:
        raise ValueError(f"log_weights must be a list of numbers, not of shape {logs.shape}")
    if not (logs < np.inf).all():
        run = np.argmin(logs < np.inf)
        raise ValueError(f"the log weight of run {run} is {logs[run]}")
    if logs.max() == -np.inf:
        return 0.0
    weights = np.exp(logs - logs.max())
    return float(weights.sum() ** 2 / (weights @ weights))


def estimate_log_normalizer(
    log_weights: ArrayLike, log_start: float = 0.0, min_ess: float = MIN_EFFECTIVE_RUNS
) -> LogNormalizer:
    """log Z from independent runs that began at a distribution whose log Z is `log_start`.

    The mean weight is unbiased for the ratio of the two; the error is by the delta method.
    """
    logs = np.asarray(log_weights, dtype=np.float64)
    ess, n_runs = effective_sample_size(logs), logs.size
    if ess == 0:
        return LogNormalizer(-math.inf, math.inf, ess, reliable=False)
    value = log_start + logs.max() + np.log(np.exp(logs - logs.max()).mean())
    stderr = math.sqrt(max(n_runs / ess - 1, 0) / (n_runs - 1)) if n_runs > 1 else math.inf
    return LogNormalizer(float(value), stderr, ess, reliable=ess >= min_ess)
