"""Whether chains can be trusted: R-hat and effective sample sizes, and problems in plain words."""

import warnings
from functools import cached_property

import numpy as np

from bnnmc.data.checks import Floats
from bnnmc.results.tables import PrintsAsTable, Table

LARGEST_RHAT = 1.1
FEWEST_DRAWS = 4  # for each chain, for R-hat to exist


class SamplingWarning(UserWarning):
    """The draws may not give sound predictions. The message says what to change."""


def rhat_and_ess(draws: Floats) -> tuple[Floats, Floats]:
    """Rank-normalised split R-hat and bulk ESS of each of the (chain, draw, ...) quantities."""
    from arviz_stats.base import array_stats

    series = draws.reshape(*draws.shape[:2], -1)
    rhat, ess = np.full((2, series.shape[2]), np.nan)
    varying = np.ptp(series, axis=(0, 1)) > 0
    if draws.shape[1] >= FEWEST_DRAWS and varying.any():
        series = np.moveaxis(series[..., varying], 2, 0)
        # R-hat needs two chains; the halves of a single one serve.
        half = series.shape[2] // 2
        split = series if len(draws) > 1 else series[..., : 2 * half].reshape(-1, 2, half)
        with warnings.catch_warnings(action="ignore"):
            rhat[varying], ess[varying] = array_stats.rhat(split), array_stats.ess(series)
    return rhat, ess


class Diagnostics(PrintsAsTable):
    """`problems` holds a sentence for each reason to doubt the results.

    `rhat` and `ess` map each monitored quantity to its value, or to the median of its values.
    """

    def __init__(
        self, monitored: dict[str, Floats], stats: dict[str, Floats], problems: list[str]
    ) -> None:
        self._monitored = monitored
        self.problems = problems
        self.accept_rate = float(stats["accept_rate"].mean())
        self.divergences = int(stats["divergences"].sum())

    @property
    def converged(self) -> bool:
        return not self.problems

    @cached_property
    def _medians(self) -> dict[str, Floats]:
        with warnings.catch_warnings(action="ignore"):  # a constant has neither figure
            return {k: np.nanmedian(rhat_and_ess(v), axis=1) for k, v in self._monitored.items()}

    @property
    def rhat(self) -> dict[str, float]:
        return {name: float(pair[0]) for name, pair in self._medians.items()}

    @property
    def ess(self) -> dict[str, float]:
        return {name: float(pair[1]) for name, pair in self._medians.items()}

    def summary(self) -> Table:
        rows = [
            (name, round(r, 2), float(np.round(self.ess[name]))) for name, r in self.rhat.items()
        ]
        return Table.of(self._activity(), ("", "R-hat", "ESS"), rows, self._verdict())

    def _activity(self) -> str:
        return f"{self.accept_rate:.0%} of proposals accepted, {self.divergences} divergences"

    def _verdict(self) -> list[str]:
        if self.problems:
            return self.problems
        verdict = ["No problem found."]
        if any(rhat > LARGEST_RHAT for rhat in self.rhat.values()):
            verdict.append(
                "Chains differ too little to matter to predictions, but figures with an R-hat "
                f"above {LARGEST_RHAT} are rough."
            )
        return verdict
