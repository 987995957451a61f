"""Stochastic gradient ascent by Adam, at a rate that falls linearly to zero."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from bnnmc._core.base.random import RandomStream
from bnnmc._core.classical.units import adam
from bnnmc.classical.belief.units import Reals
from bnnmc.inference.progress import progress_bar

MEAN_GAIN, SQUARE_GAIN = 0.1, 0.002  # Adam's averages then span about 10 and 500 updates
LEAST_SQUARE = 1e-12  # so that a weight without a gradient is not divided by zero
WARM_UP_SHARE = 0.02  # of the updates; the rate rises while those averages are still noisy


@dataclass(frozen=True)
class Schedule:
    n_epochs: int
    batch_size: int
    rate: float
    weight_decay: float
    progress: bool | str
    least_square: float = LEAST_SQUARE


def ascend(
    parameters: list[Reals],
    gradients: Callable[..., Iterable[Reals]],
    tables: list[Reals],
    schedule: Schedule,
    random: RandomStream,
    label: str,
) -> None:
    """Change `parameters` in place, along the `gradients` of shuffled batches of the `tables`."""
    n_rows = len(tables[0])
    n_batches = math.ceil(n_rows / schedule.batch_size)
    n_steps = schedule.n_epochs * n_batches
    moments = [(np.zeros_like(values), np.zeros_like(values)) for values in parameters]
    step = 0
    with progress_bar(schedule.progress, n_steps, label) as bar:
        for _ in range(schedule.n_epochs):
            for rows in np.array_split(np.argsort(random.uniform(n_rows)), n_batches):
                fraction = min((step + 1) / (WARM_UP_SHARE * n_steps), 1 - step / n_steps)
                step += 1
                slopes = gradients(*(table[rows] for table in tables))
                for values, moment, gradient in zip(parameters, moments, slopes, strict=True):
                    adam(
                        values,
                        *moment,
                        gradient,
                        rate=schedule.rate * fraction,
                        decay=schedule.weight_decay if values.ndim == 2 else 0,
                        mean_gain=_unbiased(MEAN_GAIN, step),
                        square_gain=_unbiased(SQUARE_GAIN, step),
                        least_square=schedule.least_square,
                    )
                bar.update()
    if not all(np.isfinite(values).all() for values in parameters):
        raise FloatingPointError(f"{label} diverged: lower learning_rate from {schedule.rate:.3g}")


def _unbiased(gain: float, step: int) -> float:
    """Adam's bias correction, applied to the gain of a running average that starts at zero."""
    return gain / (1 - (1 - gain) ** step)
