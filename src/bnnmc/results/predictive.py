"""The interface of every predictive distribution (the paper's equations 6, 7 and 13)."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bnnmc.data.checks import Floats, as_numbers, check_censored
from bnnmc.data.settings import Seed, check_count, check_fraction, seed_sequence
from bnnmc.families.outcome import REAL, Outcome
from bnnmc.results.memory import check_room

# The means, the noise, their sum and that in the user's units are held at once.
SAMPLING_COPIES = 4


class Predictive(ABC):
    """A distribution over the targets of each row, in the user's units and shaped as `y` was.

    Subclasses work with (row, output) arrays; this class checks arguments and restores shapes.
    """

    def __init__(self, n_rows: int, n_outputs: int, flat: bool) -> None:
        self._n_rows, self._n_outputs, self._flat = n_rows, n_outputs, flat

    @abstractmethod
    def _moments(self) -> tuple[Floats, Floats]:
        """The mean (row, output) and the covariance (row, output, output)."""

    @abstractmethod
    def _quantiles(self, levels: Floats) -> Floats:
        """(level, row, output)."""

    @abstractmethod
    def _cdf(self, y: Floats) -> Floats:
        """(row, output)."""

    @abstractmethod
    def _logpdf(self, y: Floats) -> Floats:
        """(row,), with outputs that are NaN integrated out."""

    @abstractmethod
    def _sample(self, n: int, rng: np.random.Generator) -> Floats:
        """(n, row, output)."""

    def _censored_logpdf(self, y: Floats, censored: Floats | None) -> Floats:
        """As `_logpdf`. This one suits a single continuous output."""
        if self._n_outputs > 1 or censored is None:
            raise ValueError("this model's outputs are correlated, so none can be censored")
        below, sides = self._cdf(y)[:, 0], censored[:, 0]
        with np.errstate(divide="ignore"):
            return np.select(
                [sides > 0, sides < 0], [np.log1p(-below), np.log(below)], self._logpdf(y)
            )

    @property
    def _outcomes(self) -> list[Outcome]:
        """The values that each output can take."""
        return [REAL] * self._n_outputs

    @cached_property
    def _known_moments(self) -> tuple[Floats, Floats]:
        return self._moments()

    @property
    def mean(self) -> Floats:
        return self._shaped(self._known_moments[0])

    @property
    def median(self) -> Floats:
        """Shaped as `y` was. For a skewed target, a more typical value than the mean."""
        return self.quantile(0.5)

    @property
    def std(self) -> Floats:
        return self._shaped(np.sqrt(np.diagonal(self.cov, axis1=1, axis2=2)))

    @property
    def cov(self) -> Floats:
        """The covariance between each row's outputs: (row, output, output), even for one output."""
        return self._known_moments[1]

    def quantile(self, q: Any) -> Floats:
        """Of each output. Several levels come back along a first axis."""
        levels = as_numbers("q", q)
        for level in levels.flat:
            check_fraction("q", float(level))
        values = self._shaped(self._quantiles(levels.ravel()))
        return values.reshape(levels.shape + values.shape[1:])

    def interval(self, level: float = 0.9) -> tuple[Floats, Floats]:
        """The lower and upper ends of each output's central interval."""
        tail = (1 - check_fraction("level", level)) / 2
        lower, upper = self.quantile([tail, 1 - tail])
        return lower, upper

    def cdf(self, y: Any) -> Floats:
        """The probability that each output is at most `y`."""
        return self._shaped(self._cdf(self._table(y)))

    def logpdf(self, y: ArrayLike, censored: ArrayLike | None = None) -> Floats:
        """The log density, joint over the outputs. On steps or at a bound, the log probability.

        Parameters
        ----------
        y : float, or array shaped as the predictions
            NaN leaves an output out.
        censored : array shaped as the predictions, optional
            1 or True asks for the probability of a value above `y`, and -1 of one below.

        Returns
        -------
        array of shape (row,)
        """
        table = self._table(y)
        sides = check_censored(censored, table)
        return self._logpdf(table) if sides is None else self._censored_logpdf(table, sides)

    def sample(self, n: int = 1, random_state: Seed = None) -> Floats:
        """`n` draws along a first axis. Within a draw, all rows share one function."""
        rng = np.random.default_rng(seed_sequence(random_state))
        n = check_count("n", n)
        check_room(
            n * self._sample_size,
            f"{n:,} samples of {self._n_rows:,} rows",
            "draw fewer at a time, or use mean, std, quantile and cdf, which need none",
        )
        return self._shaped(self._sample(n, rng))

    @property
    def _sample_size(self) -> int:
        """The values that are held, for each sample, while they are made."""
        return SAMPLING_COPIES * self._n_rows * self._n_outputs

    def _shaped(self, values: Floats) -> Floats:
        return values[..., 0] if self._flat else values

    def _table(self, y: Any) -> Floats:
        values = as_numbers("y", y, allow_nan=True)
        shape = (self._n_rows, self._n_outputs)
        if values.ndim == 0:
            return np.full(shape, values)
        if values.shape != shape and (values.shape, 1) != (shape[:1], self._n_outputs):
            wanted = shape[:1] if self._flat else shape
            raise ValueError(f"y has shape {values.shape}, but the predictions have {wanted}")
        return values.reshape(shape)

    def __repr__(self) -> str:
        shown = 5
        lines = [f"Predictive distribution of {self._n_rows:,} rows (mean ± sd)"]
        for means, sds in zip(self.mean[:shown], self.std[:shown], strict=True):
            pairs = zip(np.atleast_1d(means), np.atleast_1d(sds), strict=True)
            lines.append("  " + "   ".join(f"{mean:.5g} ± {sd:.3g}" for mean, sd in pairs))
        return "\n".join(lines + ["  ..."] * (self._n_rows > shown))
