"""Whether chains can be trusted: R-hat and effective sample sizes, and problems in plain words."""

from functools import cached_property

import numpy as np
from scipy import special

from bnnmc.data.checks import Floats
from bnnmc.results.tables import PrintsAsTable, Table

LARGEST_RHAT = 1.1
NOTABLY_DIVERGENT = 0.02
FEWEST_DRAWS = 4  # for each chain, for R-hat to exist
MOST_SERIES = 256  # enough for a median, and each takes some milliseconds


class SamplingWarning(UserWarning):
    """The draws may not give sound predictions. The message says what to change.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", bnnmc.SamplingWarning)  # a doubtful fit then raises
    """


def rhat_and_ess(draws: Floats) -> tuple[Floats, Floats]:
    """Rank-normalised split R-hat and bulk ESS of each of the (chain, draw, ...) quantities."""
    from arviz_stats.base import array_stats

    series = draws.reshape(*draws.shape[:2], -1)
    rhat, ess = np.full((2, series.shape[2]), np.nan)
    varying = np.ptp(series, axis=(0, 1)) > 0
    if draws.shape[1] >= FEWEST_DRAWS and varying.any():
        series = series[..., varying]
        split, series = (np.moveaxis(each, 2, 0) for each in (_as_several(series), series))
        with np.errstate(all="ignore"):
            rhat[varying], ess[varying] = array_stats.rhat(split), array_stats.ess(series)
    return rhat, ess


def _as_several(draws: Floats) -> Floats:
    """R-hat needs two chains; the halves of a single one serve."""
    half = draws.shape[1] // 2
    return draws if len(draws) > 1 else draws[:, : 2 * half].reshape(2, half, *draws.shape[2:])


def median_rhat(draws: Floats) -> float:
    """The same R-hat for all series at once. ArviZ's loop would take as long as a small fit."""
    from scipy.stats import rankdata

    draws = _as_several(draws)
    series, half = np.moveaxis(typical_series(draws), 2, 0), draws.shape[1] // 2
    pooled = np.hstack([series[..., :half], series[..., -half:]]).reshape(len(series), -1)
    pooled = pooled[np.ptp(pooled, axis=1) > 0]
    if draws.shape[1] < FEWEST_DRAWS or not len(pooled):
        return np.nan
    ranks = rankdata([pooled, abs(pooled - np.median(pooled, axis=1, keepdims=True))], axis=2)
    scores = special.ndtri((ranks - 3 / 8) / (ranks.shape[2] + 1 / 4))
    halves = scores.reshape(2, len(pooled), -1, half)
    with np.errstate(all="ignore"):
        ratios = halves.mean(axis=3).var(axis=2, ddof=1) / halves.var(axis=3, ddof=1).mean(axis=2)
    return float(np.median(np.sqrt(1 - 1 / half + np.fmax(*ratios))))


def typical_series(draws: Floats) -> Floats:
    """The (chain, draw, ...) quantities as (chain, draw, series), subsampled if there are many."""
    series = draws.reshape(*draws.shape[:2], -1)
    if series.shape[2] <= MOST_SERIES:
        return series
    return series[..., np.random.default_rng(0).choice(series.shape[2], MOST_SERIES, replace=False)]


class Diagnostics(PrintsAsTable):
    """Whether a run's chains can be trusted.

    Attributes
    ----------
    problems : list of str
        For each reason to doubt the results, what it is and what to change.
    accept_rate : float
    divergences : int

    See Also
    --------
    verdict : Also tests the predictions of unseen rows.

    Notes
    -----
    Hidden units swap places and signs, so a network's R-hat and ESS are those of its predictions,
    noise and log-likelihood. Even these can be poor while predictions are sound, since chains in
    different modes predict almost alike. So only the following count as `problems`.

    - The Monte Carlo error of predictions exceeds 20% of their predictive sd, or that of the sd
      exceeds 12.5% of it. An error under 1% of the target's spread does not count.
    - A chain accepts under 5% of proposals, or its log-likelihood for each value trails the others'
      median by 0.4, or the best by 1.
    - The log-likelihood still rose by 0.04 for each value, and by twice what chance allows, over
      the last 60% of the run (of the draws, if `n_warmup` was given). After under 10 iterations of
      warm-up, the first tenth of the draws is 4 sds below the second half.
    - Over 98% of proposals are accepted while a typical prediction has an R-hat above 1.1.
    - Over a quarter of the trajectories diverge, or there are under 40 draws in all.

    Short of those, the summary names any R-hat above 1.1, and divergences in over 2% of the draws.
    `sample` has stricter checks.

    References
    ----------
    - Vehtari et al. (2021). Rank-normalization, folding, and localization: an improved R-hat for
      assessing convergence of MCMC. Bayesian Analysis 16(2).

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3]], [0.1, 0.8, 2.2, 2.9]
    >>> model = bnnmc.BNNRegressor(1, n_chains=2, n_draws=5).fit(X, y)
    >>> model.posterior_.diagnostics.problems[0]
    '10 draws are too few to trust: raise n_draws.'
    """

    _consequence, _divergent_share = "", 0.0  # older pickles lack these

    def __init__(
        self,
        monitored: dict[str, Floats],
        stats: dict[str, Floats],
        problems: list[str],
        consequence: str = "",
    ) -> None:
        self._monitored, self._consequence = monitored, consequence
        self._divergent_share = float((stats["divergences"] > 0).mean())
        self.problems = problems
        self.accept_rate = float(stats["accept_rate"].mean())
        self.divergences = int(stats["divergences"].sum())

    @property
    def converged(self) -> bool:
        """Whether there are no `problems`."""
        return not self.problems

    @cached_property
    def _medians(self) -> dict[str, Floats]:
        series = {name: typical_series(draws) for name, draws in self._monitored.items()}
        figures = {name: np.array(rhat_and_ess(draws)) for name, draws in series.items()}
        # A constant has neither figure.
        known = {name: np.ma.array(both, mask=np.isnan(both)) for name, both in figures.items()}
        return {name: np.ma.median(both, axis=1).filled(np.nan) for name, both in known.items()}

    def _have_mixed(self) -> bool:
        """By what predictions depend on. The log-likelihood takes many times as long."""
        watched = (draws for name, draws in self._monitored.items() if name != "log_likelihood")
        return not any(median_rhat(draws) > LARGEST_RHAT for draws in watched)

    @property
    def rhat(self) -> dict[str, float]:
        """For each monitored quantity, its R-hat, or the median of its values' R-hats."""
        return {name: float(pair[0]) for name, pair in self._medians.items()}

    @property
    def ess(self) -> dict[str, float]:
        """The same for the bulk effective sample size."""
        return {name: float(pair[1]) for name, pair in self._medians.items()}

    def summary(self) -> Table:
        """R-hat and ESS, and any problems.

        Returns
        -------
        Table

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3]], [0.1, 0.8, 2.2, 2.9]
        >>> model = bnnmc.BNNRegressor(1, n_chains=2, n_draws=5).fit(X, y)
        >>> list(model.posterior_.diagnostics.summary().to_frame())
        ['R-hat', 'ESS']
        """
        rows = [
            (name, round(r, 2), float(np.round(self.ess[name]))) for name, r in self.rhat.items()
        ]
        return Table.of(self._activity(), ("", "R-hat", "ESS"), rows, self._verdict())

    def _activity(self) -> str:
        return f"{self.accept_rate:.0%} of proposals accepted, {self.divergences} divergences"

    def _verdict(self) -> list[str]:
        return self.problems or self._remarks() or ["No problem found."]

    def _remarks(self, but_for: str = "") -> list[str]:
        """Findings too slight to be problems. The quantity named by `but_for` is skipped."""
        if self.problems:
            return []
        remarks = []
        if rough := [k for k, rhat in self.rhat.items() if rhat > LARGEST_RHAT and k != but_for]:
            figures = [f"{name.replace('_', '-')} (R-hat {self.rhat[name]:.2f})" for name in rough]
            remarks.append(
                f"The chains have not fully mixed in {' or '.join(figures)}, so take figures for "
                f"{'that' if len(rough) == 1 else 'those'} alone as rough, or raise n_draws. "
                f"{self._consequence}".strip()
            )
        if self._divergent_share > NOTABLY_DIVERGENT:
            remarks.append(
                f"{self._divergent_share:.0%} of the draws had a divergence. Those moves were "
                "rejected, which slows the chains: a higher target_accept takes smaller steps."
            )
        return remarks
