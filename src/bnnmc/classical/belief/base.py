"""The base class of the RBM and DBN estimators: visible units, training schedule and threads."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from sklearn.utils.validation import check_is_fitted

from bnnmc._core.base.random import RandomStream
from bnnmc.classical.base import Transformer
from bnnmc.classical.belief.ascent import Schedule
from bnnmc.classical.belief.units import BinaryUnits, GaussianUnits, Reals, Units
from bnnmc.data.checks import Floats, check_inputs, refuse_cells
from bnnmc.data.scaling import Scaling
from bnnmc.data.settings import (
    Seed,
    check_choice,
    check_count,
    check_dtype,
    check_positive,
    seed_sequence,
)
from bnnmc.inference.threads import thread_count, thread_pools

LEAST_EPOCHS, LEAST_UPDATES = 10, 2000  # on a small table, ten epochs are too few updates
HIGHEST_RATE = 0.1  # Adam moves a weight by about the rate, however small its gradient
ROWS_AT_ONCE = 1024  # bounds memory, and lets Ctrl-C through
ROUNDING = 1e-6  # a min-max scaler can overshoot 1 by this much in float32


class BeliefModel(Transformer):
    visible: str
    batch_size: int
    learning_rate: float | None
    weight_decay: float
    dtype: DTypeLike
    n_jobs: int | None
    progress: bool | str
    random_state: Seed

    def _begin_fit(self, X: ArrayLike) -> Reals:
        """Forget any earlier fit, set up the visible units, and give their training states."""
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        gaussian = check_choice("visible", self.visible, ("binary", "gaussian")) == "gaussian"
        dtype = check_dtype(self.dtype)
        table = check_inputs(self, X, reset=True)
        n_rows, n_columns = table.shape
        scaling = Scaling.of(table, np.ones(n_rows)) if gaussian else Scaling.identity(n_columns)
        self.center_, self.scale_ = scaling.center, scaling.scale
        self.log_precision_ = np.zeros(n_columns, dtype) if gaussian else None
        self.seed_ = int(seed_sequence(self.random_state).generate_state(1, np.uint64)[0])
        return self._as_states(table, X).astype(dtype, order="C")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "weights_")

    def _table(self, X: ArrayLike, *, allow_nan: bool = False) -> Floats:
        check_is_fitted(self)
        return check_inputs(self, X, reset=False, allow_nan=allow_nan)

    def _states(self, X: ArrayLike) -> Floats:
        return self._as_states(self._table(X), X)

    def _as_states(self, table: Floats, source: ArrayLike) -> Floats:
        if self.log_precision_ is not None:
            return self._scaling.standardize(table)
        outside = (table < -ROUNDING) | (table > 1 + ROUNDING)
        if outside.any():
            problem = (
                f"binary units take values from 0 to 1, not {table[outside][0]:g}. "
                'Divide 0-255 pixels by 255, or use visible="gaussian" for real values'
            )
            refuse_cells("X", outside, problem, source)
        return table

    @property
    def _scaling(self) -> Scaling:
        return Scaling(self.center_, self.scale_)

    @property
    def _units(self) -> Units:
        return BinaryUnits() if self.log_precision_ is None else GaussianUnits(self.log_precision_)

    def _random(self, random_state: Seed = None, purpose: int = 0) -> RandomStream:
        """A stream from `random_state`, or else from the fit's seed: one for each `purpose`."""
        if random_state is not None:
            return RandomStream(seed_sequence(random_state))
        return RandomStream(np.random.SeedSequence(self.seed_, spawn_key=[purpose]))

    def _schedule(
        self, name: str, n_epochs: int | None, n_rows: int, pace: float = 1, minimum: int = 1
    ) -> Schedule:
        """Check the epochs setting `name`, and schedule it at `pace` times the learning rate."""
        batch_size = check_count("batch_size", self.batch_size)
        n_batches = math.ceil(n_rows / batch_size)
        if n_epochs is None:
            n_epochs = max(LEAST_EPOCHS, math.ceil(LEAST_UPDATES / n_batches))
        n_epochs = check_count(name, n_epochs, minimum)
        if self.learning_rate is None:
            rate = self._default_rate(n_epochs * n_batches)
        else:
            rate = check_positive("learning_rate", self.learning_rate)
        decay = check_positive("weight_decay", self.weight_decay, or_zero=True)
        return Schedule(n_epochs, batch_size, pace * rate, decay, self.progress)

    def _default_rate(self, n_updates: int) -> float:
        """1 / sqrt(updates) keeps a weight's random drift the same for any length of training."""
        return min(HIGHEST_RATE, 1 / math.sqrt(max(1, n_updates)))

    def _threads(self) -> AbstractContextManager[object]:
        """Limit BLAS to `n_jobs` threads. None keeps any limit from joblib or the environment."""
        if self.n_jobs is None:
            return nullcontext()
        return thread_pools().limit(limits=thread_count(self.n_jobs), user_api="blas")

    def _by_blocks(self, function: Callable[[Any], Any], table: Any) -> Any:
        """Apply `function` to blocks of rows, and concatenate the results."""
        starts = range(0, len(table), ROWS_AT_ONCE)
        with self._threads():
            return np.concatenate([function(table[at : at + ROWS_AT_ONCE]) for at in starts])

    def _check_arrays(self, arrays: list[Reals], shapes: list[tuple[int, ...]]) -> None:
        """Check the dtype, shapes and values of a loaded model's `arrays` and visible units."""
        check_count("seed_", self.seed_, 0, 2**64)
        columns = (self.n_features_in_,)
        if self.log_precision_ is not None:
            arrays, shapes = [*arrays, self.log_precision_], [*shapes, columns]
        if len({check_dtype(values.dtype) for values in arrays}) > 1:
            raise ValueError("its parameters differ in precision")
        arrays, shapes = [*arrays, self.center_, self.scale_], [*shapes, columns, columns]
        if [values.shape for values in arrays] != shapes:
            raise ValueError("the shapes of its parameters disagree")
        if not all(np.isfinite(values).all() for values in arrays) or (self.scale_ <= 0).any():
            raise ValueError("its parameters hold impossible values")
