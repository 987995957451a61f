"""A process in time: a drifting level and slope, autocorrelated errors, a trend and seasons.

_core/effects/process.pyx samples it at the training times, and paths.pyx draws it at any others.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bnnmc._core.effects import process
from bnnmc._core.effects.paths import hashed_normals, moving_totals
from bnnmc.data.checks import Floats
from bnnmc.data.clock import Clock
from bnnmc.data.columns import Columns
from bnnmc.data.dataset import numbered
from bnnmc.data.encoding.lookups import Indices, made_up
from bnnmc.data.stored import Saved, require, stored_floats
from bnnmc.model.effects.effect import Drawn, KeyTable, RandomEffect, level_keys
from bnnmc.model.layout import InputGroup

# The parameters, in order. Each season then has three: the sd of its first harmonic's coefficients,
# the factor on that for each doubling of the frequency, and the factor for its drift in one step.
DYNAMICS = "start", "level", "slope", "slope_time", "error", "error_time"
TREND, N_MOVING, MOST_HARMONICS = len(DYNAMICS), 3, 100
LEVEL, ERROR = 0, 2
MOST_COMPARED = 256  # series, with a new one
FEWEST_UNDATED = 3  # to show how rows without a time are spread


def series_and_times(
    cells: Floats, column: int, by: tuple[int, ...], clock: Clock, middle: float, apart: bool
) -> tuple[Indices, Floats]:
    """A row without a time is a series of its own, or in a group's series, lies in the `middle`."""
    times = clock.times(cells[:, column])
    if by:
        return level_keys(cells, by, apart), np.nan_to_num(times, nan=middle)
    return level_keys(cells, (column,), True) * np.isnan(times), np.nan_to_num(times)


@dataclass(frozen=True, eq=False)
class Process(RandomEffect):
    """One series, or one for each combination of labels in the columns that it is `by`.

    Its knots are the distinct times of each series in turn, in the clock's steps.
    """

    kind = "process"

    column: int
    clock: Clock
    last: float  # the latest cell
    by: tuple[int, ...]
    keys: Indices  # of the series
    labels: Floats  # (series, column): their cells
    counts: Indices  # of their knots
    times: Floats
    seasons: tuple[tuple[float, int], ...]  # each one's period in steps, and number of harmonics
    epoch: float  # the seasons change after each so many steps, counted back from the end
    length: float  # of a typical series, over which the trend rises by its coefficient
    intercepts: str | None = (
        None  # the name of the groups' effects, if the series' starts are those
    )
    input_factor: float = 1.0  # on the scale of the hidden units' weights from the time itself

    def __post_init__(self) -> None:
        super().__post_init__()
        n, times = len(self.keys), stored_floats(self.times, (self.counts.sum(),), "process")
        require(self._table and self.counts.dtype == np.int64 and self.counts.min() > 0, "process")
        require(self.counts.shape == (n,) and self.labels.shape == (n, len(self.by)), "process")
        require((np.delete(np.diff(times), self._firsts[1:] - 1) > 0).all(), "process")
        require(all(p > 0 and k in range(1, MOST_HARMONICS) for p, k in self.seasons), "process")
        require(len(self.priors) == TREND + 1 + 3 * len(self.seasons), "process")
        require(min(self.epoch, self.length, self.input_factor) > 0 * self.last, "process")

    def __str__(self) -> str:
        return f"drift in {self.name}"

    @property
    def roles(self) -> dict[int, str]:
        return dict.fromkeys(self.by if self.intercepts else (), "group")

    @property
    def read_columns(self) -> tuple[int, ...]:
        return self.column, *self.by

    @property
    def notes(self) -> dict[int, str]:
        if self.by:
            return dict.fromkeys(self.by, "a series for each")
        return {self.column: "time, with drift" + " and seasons" * bool(self.seasons)}

    def adjusted(self, inputs: InputGroup) -> InputGroup:
        """Its own trend takes the place of the time's linear weight."""
        if inputs.column != self.column or not inputs.is_main:
            return inputs
        return inputs._replace(factor=inputs.factor * self.input_factor, linear_factor=1e-3)

    @cached_property
    def _table(self) -> KeyTable:
        return KeyTable(self.keys)

    @cached_property
    def _firsts(self) -> Indices:
        """Each series' first knot."""
        return np.cumsum(self.counts) - self.counts

    @cached_property
    def _series(self) -> Indices:
        """Of each knot."""
        return np.repeat(np.arange(len(self.keys)), self.counts)

    @cached_property
    def end(self) -> float:
        return float(self.times.max())

    @cached_property
    def _sorted_knots(self) -> NDArray[np.complex128]:
        """Complex numbers sort by their real parts first, and so by series and then by time."""
        return self._series + 1j * self.times

    @cached_property
    def _centres(self) -> Floats:
        return (self.times[self._firsts] + self.times[self._firsts + self.counts - 1]) / 2

    def _epochs(self, times: Floats) -> Floats:
        return np.ceil((times - self.end) / self.epoch - 1e-9)

    @cached_property
    def _gaps_and_ages(self) -> tuple[Floats, Floats]:
        gaps, ages = np.diff(self.times, prepend=0), np.diff(self._epochs(self.times), prepend=0)
        gaps[self._firsts], ages[self._firsts] = -1, 1
        return gaps, ages * self.epoch

    @cached_property
    def _blocks(self) -> Indices:
        """The number of each knot's set of coefficients."""
        return np.cumsum(self._gaps_and_ages[1] > 0) - 1

    @cached_property
    def _log_sds(self) -> Floats:
        """(2, function, parameter), as the core takes it."""
        units = np.eye(len(self.priors))
        found = [(units[TREND], units[TREND])]
        for (_, n), (size, decay, drift) in zip(
            self.seasons, units[TREND + 1 :].reshape(-1, 3, len(units)), strict=True
        ):
            sizes = [size + np.log2(1 + k // 2) * decay for k in range(2 * n)]
            found += [(each, each + drift) for each in sizes]
        return np.array(found).swapaxes(0, 1)

    def _basis(self, times: Floats, since_centres: Floats) -> Floats:
        """(place, function): the trend, then each harmonic's cosine and sine."""
        angles = np.concatenate([[], *(np.arange(1, n + 1) / p for p, n in self.seasons)])
        waves = np.exp(2j * np.pi * (np.outer(times, angles) % 1))
        return np.column_stack([since_centres / self.length, waves.view(np.float64)])

    @cached_property
    def _knots_basis(self) -> Floats:
        return self._basis(self.times, self.times - self._centres[self._series])

    @property
    def n_values(self) -> int:
        return N_MOVING * len(self.times) + self._log_sds.shape[1] * int(self._blocks[-1] + 1)

    @property
    def filter_cost(self) -> int:
        return len(self.times) * (400 + 150 * self._log_sds.shape[1])

    def _located(self, cells: Floats, apart: bool) -> tuple[Indices, Floats]:
        return series_and_times(cells, self.column, self.by, self.clock, self.end / 2, apart)

    def knots_of(self, cells: Floats) -> NDArray[np.intp]:
        """Of training rows."""
        keys, times = self._located(cells, apart=True)
        return np.searchsorted(self._sorted_knots, self._table.places(keys) + 1j * times)

    def core(self, cells: Floats) -> process.Process:
        drifts = np.minimum(np.arange(self._log_sds.shape[1]), 1.0)
        shape = *self._gaps_and_ages, self._knots_basis, self._log_sds, drifts
        return process.Process(self.knots_of(cells), self.priors, *shape)

    def _parts(self, drawn: Drawn) -> tuple[Floats, Floats]:
        """Views: (draw, knot, 3) moving values, and (draw, block, function) coefficients."""
        moving, rest = np.split(drawn.values, [N_MOVING * len(self.times)], axis=1)
        n = len(moving)
        return moving.reshape(n, -1, N_MOVING), rest.reshape(n, -1, self._log_sds.shape[1])

    def at(self, cells: Floats, drawn: Drawn, apart: bool) -> Floats:
        keys, times = self._located(cells, apart)
        is_undated = np.isnan(cells[:, self.column]) & (not self.by) & ~(apart & self._has(keys))
        places, which = np.unique(
            numbered(keys) + 1j * times, return_index=True, return_inverse=True
        )[1:]
        found = self._at_places(keys[places], times[places], drawn).take(which, axis=1)
        if is_undated.any():
            found[:, is_undated] = self._at_unknown_times(keys[is_undated] * apart, drawn)
        return found

    def is_forecast(self, cells: Floats) -> NDArray[np.bool_]:
        """Which rows come after the training times, by no more than those span."""
        times = self.clock.times(cells[:, self.column])
        return (self.end < times) & (times <= 2 * self.end)

    def _has(self, keys: Indices) -> NDArray[np.bool_]:
        return self._table.places(keys) >= 0

    def _at_places(self, keys: Indices, times: Floats, drawn: Drawn) -> Floats:
        series, (moving, coefficients) = self._table.places(keys), self._parts(drawn)
        is_new, first = series < 0, self._firsts[series]
        after = np.searchsorted(self._sorted_knots, series + 1j * times, side="right")
        ends = np.clip([after - 1, after], first, first + self.counts[series] - 1)
        ends[1] = np.where(self.times[ends[0]] >= times, ends[0], ends[1])
        distances = np.array([times - self.times[ends[0]], self.times[ends[1]] - times])
        since = times - self._centres[series]
        distances[0, is_new], since[is_new] = self._typical_ages(times[is_new])
        gaps = np.column_stack([keys >> 12, ends[0] * ~is_new, (distances[0] < 0) & ~is_new])
        walks = made_up(gaps.astype(np.float64), np.zeros(1, np.int64))[:, 0]
        used, numbers = np.unique(ends, return_inverse=True)
        numbers = np.where(is_new, len(used), numbers.reshape(2, -1)).astype(np.int64)
        found = moving_totals(
            np.ascontiguousarray(drawn.parameters[:, :TREND]),
            drawn.salts,
            moving.take(used, axis=1),
            *map(np.ascontiguousarray, (numbers.T, distances.T, walks)),
        )

        epochs = self._epochs(times)
        lags = np.abs(self._epochs(self.times[ends]) - epochs)
        # Between two knots the coefficients are a Brownian bridge.
        shares = (ends[0] != ends[1]) * lags[0] / np.maximum(lags.sum(axis=0), 1)
        lags = np.where(is_new, distances[0], lags[0] * (1 - shares) * self.epoch)
        before, later = self._blocks[ends]
        sizes, drifts = np.exp(self._log_sds @ drawn.parameters.T)[..., None]
        for j, function in enumerate(self._basis(times, since).T):
            own = coefficients[:, :, j].take(before, axis=1) * (~is_new * (1 - shares))
            if shares.any():
                own += coefficients[:, :, j].take(later, axis=1) * (~is_new * shares)
            if (is_drawn := is_new | (lags > 0) & (j > 0)).any():
                sds = np.hypot(sizes[j] * is_new, drifts[j] * np.sqrt(lags) * (j > 0))[:, is_drawn]
                own[:, is_drawn] += sds * hashed_normals(drawn.salts, walks[is_drawn] + 1 + j)
            found += own * function
        return found

    def _typical_ages(self, times: Floats) -> tuple[Floats, Floats]:
        """For a new series: the time from the start, and the middle, of those then running."""
        some = slice(None, None, 1 + len(self.keys) // MOST_COMPARED)
        starts, centres = self.times[self._firsts][some], self._centres[some]
        outside = np.abs(times[:, None] - centres) - (centres - starts)
        is_running = outside <= np.maximum(outside.min(axis=1, keepdims=True), 0)
        # Past the end, a series is as likely to have begun lately as the others were.
        beyond = times - np.clip(times, starts.min(), (2 * centres - starts).max())
        shown = (times - beyond * (1 - is_running.mean(axis=1)))[:, None]
        ages, since, squares = (
            np.mean(each, axis=1, where=is_running)
            for each in (np.abs(shown - starts), shown - centres, (shown - centres) ** 2)
        )
        return ages, np.copysign(np.sqrt(squares), since)

    def _at_unknown_times(self, keys: Indices, drawn: Drawn) -> Floats:
        """Like the training rows that had none, or else like any of them."""
        is_undated = self.keys[self._series] != 0
        knots = np.flatnonzero(is_undated == (is_undated.sum() >= FEWEST_UNDATED))
        knots = knots[:: 1 + len(knots) // 256]
        totals = self._at_places(self.keys[self._series[knots]], self.times[knots], drawn)
        spread = totals.std(axis=1, keepdims=True)
        return totals.mean(axis=1, keepdims=True) + spread * hashed_normals(drawn.salts, keys)

    def sds(self, cells: Floats, drawn: Drawn) -> dict[str, Floats]:
        """Drift is all but the start and the seasons; for one series, all but its trend too."""
        (moving, coefficients), knots = self._parts(drawn), self.knots_of(cells)
        levels = moving[:, knots, LEVEL] - moving[:, self._firsts[self._series[knots]], LEVEL]
        drift = levels + moving[:, knots, ERROR]
        if self.by:
            drift += coefficients[:, self._blocks[knots], 0] * self._knots_basis[knots, 0]
        found = {self.intercepts: np.exp(drawn.parameters[:, 0])} if self.intercepts else {}
        return found | {self.name: drift.std(axis=1)}

    def slopes(self, cells: Floats, drawn: Drawn) -> Floats:
        """(draw, row): in the time's own unit. A path is rough, so this is its rise in a step."""
        step = self.clock.step_in_cells
        shift = step / 2 * (np.arange(cells.shape[1]) == self.column)
        return (self.at(cells + shift, drawn, False) - self.at(cells - shift, drawn, False)) / step

    @classmethod
    def restored(cls, fields: Saved, columns: Columns) -> "Process":
        own: Saved = {"clock": Clock(**fields["clock"])}
        return cls(**fields | own)
