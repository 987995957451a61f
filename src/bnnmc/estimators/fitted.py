"""What a fitted network of either kind shows, predicts and stores."""

import copy

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from bnnmc.data.checks import Floats
from bnnmc.data.columns import Categories
from bnnmc.data.columns.missing_values import MissingValues, stated_sentinels, without_new_sentinels
from bnnmc.data.frames import TableLike
from bnnmc.data.settings import (
    check_count,
    check_flag,
)
from bnnmc.data.stored import Saved
from bnnmc.data.unusual import warn_if_far
from bnnmc.estimators.fit import Fit
from bnnmc.estimators.slim import SlimFit
from bnnmc.estimators.stopped_runs import has_overtaken
from bnnmc.migrations import format1, format2
from bnnmc.planning.plan import Plan
from bnnmc.results.ensemble import Ensemble
from bnnmc.results.future import future_cells
from bnnmc.results.gradients import gradient_draws
from bnnmc.results.posterior import Posterior
from bnnmc.results.variances import variance_components
from bnnmc.storage.atomic import FilePath, atomic_write
from bnnmc.storage.saveable import Saveable


class FittedNetwork(Saveable, BaseEstimator):
    n_jobs: int | None
    missing_values: MissingValues
    _fit: Fit

    def __sklearn_is_fitted__(self) -> bool:
        return "_fit" in vars(self)

    @property
    def _fitted(self) -> Fit:
        check_is_fitted(self)
        return self._fit

    def _cells(self, X: TableLike) -> Floats:
        columns = self._fitted.model.columns
        cells = columns.read(self, X)
        if stated_sentinels(self.missing_values) is None:
            cells = without_new_sentinels(columns, self._fit.extremes, cells)
        self._fit.model.check_cells(columns, cells)
        warn_if_far(columns, self._fit.extremes, self._fit.model.extrapolated(cells))
        return cells

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _ensemble(self, rejected: bool = False) -> Ensemble:
        return self._fitted.ensemble(self.n_jobs, rejected)

    @property
    def plan_(self) -> Plan:
        """Every automatic choice with its reason. It prints as a table.

        `plan_["noise"]` has a `value` and a `reason`, and `to_frame()` gives them all.
        """
        return self._fitted.plan

    @property
    def posterior_(self) -> Posterior:
        """The draws, with their diagnostics and summary."""
        return self._fitted.posterior

    @property
    def relevance_(self) -> Floats:
        """For each input, the sd of its effect: as a share of the target's, or in probability."""
        return self._fitted.relevance.size

    @property
    def relevance_draws_(self) -> Floats:
        """(draw, input): the uncertainty of `relevance_`, from up to 64 draws.

        Each is that size, plus or minus the draw's distance from the mean effect. So they straddle
        0 for an input that may do nothing, unless `monotone` rules that out, and are on the wide
        side for a curve or a category. They include the error of the 512 pairs of rows from which
        both are estimated. A slim file from bnnmc 0.1.0 has none.
        """
        return self._fitted.relevance.draws

    @property
    def target_names_(self) -> list[str] | None:
        """The names that `y` carried, or None."""
        return self._fitted.model.target_names

    @property
    def categories_(self) -> Categories:
        """For each input column, None or its categories."""
        return self._fitted.model.columns.categories

    @property
    def inputs_(self) -> pd.DataFrame:
        """A row for each column: how it was read, and how the network takes it."""
        model = self._fitted.model
        table = model.columns.summary(model.given.X)
        gaps = enumerate(table["missing"] > 0)
        words = [[model.roles.get(j) or model.encoding.describe(j, has)] for j, has in gaps]
        for term in model.terms:
            for column, note in term.notes.items():
                words[column].append(note)
        return table.assign(encoding=[", ".join(own) for own in words])

    @property
    def variance_components_(self) -> pd.DataFrame:
        """The `sd` of each group effect, of drift in time and of noise, with its 90% interval.

        Each has its `share` of their total variance. The `scale` is the target's, to first order
        under a transformation; log-odds for classes and trials; or a log scale with an exposure.
        """
        return variance_components(self._ensemble())

    def future_rows(self, n: int) -> pd.DataFrame:
        """Rows for the next times, in each series, with all other inputs missing.

        Parameters
        ----------
        n : int
            How many times. Weekdays and hours that the training rows never had are skipped.

        Returns
        -------
        DataFrame

        Examples
        --------
        >>> X, y = [[1], [2], [3], [4]], [0.1, 1.2, 1.9, 3.2]
        >>> bnnmc.BNNRegressor(time=0, n_draws=50).fit(X, y).future_rows(2)[0].tolist()
        [5.0, 6.0]
        """
        model = self._fitted.model
        return model.columns.frame(future_cells(model, check_count("n", n)))

    @property
    def input_range_(self) -> Floats:
        """(input, 2): the least and greatest training values; NaN for categories."""
        is_text = self._fitted.model.encoding.n_levels > 0
        return np.where(is_text[:, None], np.nan, self._fit.extremes.T)

    def function_draws(self, X: TableLike) -> Floats:
        """Each draw's noise-free predictions.

        Parameters
        ----------
        X : table of shape (row, column)

        Returns
        -------
        array of shape (chain, draw, row), then any outputs or classes

        Examples
        --------
        >>> model = bnnmc.BNNRegressor(hidden=2, n_draws=50).fit([[0], [1], [2]], [0, 1, 2])
        >>> model.function_draws([[0.5]]).shape
        (4, 50, 1)
        """
        return self._by_chain(self._ensemble().function_draws(self._cells(X)))

    def gradient_draws(self, X: TableLike) -> Floats:
        """The derivatives of `function_draws` in each column of `X`, in the user's units.

        Those in a date or a duration are per second. A category or a missing cell has none, and
        gets NaN; a column that was left out gets 0.

        Parameters
        ----------
        X : table of shape (row, column)

        Returns
        -------
        array of shape (chain, draw, row, column), then any outputs or classes

        Notes
        -----
        Along a process in time, the slope is its rise over one step. A draw's guess at a missing
        cell has a random part that changes with the row's other cells, and the gradient holds that
        part still.

        Up to 32 rows are predicted in float64, so that an optimiser's differences are not lost in
        rounding. More rows use `dtype`, and may differ from that in the seventh digit.

        Examples
        --------
        >>> model = bnnmc.BNNRegressor(hidden=2, n_draws=50).fit([[0], [1], [2]], [0, 1, 2])
        >>> model.gradient_draws([[0.5], [1.5]]).shape
        (4, 50, 2, 1)
        """
        return self._by_chain(gradient_draws(self._ensemble(), self._cells(X)))

    def _by_chain(self, values: Floats) -> Floats:
        """From (draw, ..., output), without that last axis if `y` had none."""
        values = values.reshape(len(self._fit.run.chains), -1, *values.shape[1:])
        return values[..., 0] if self._fit.model.flat else values

    def save(self, path: FilePath, slim: bool = False) -> None:
        """Write a model file for `bnnmc.load`. A failed write leaves an older file whole.

        Parameters
        ----------
        path : str or path-like
            By custom, it ends in ".bnn".
        slim : bool
            Leave out the training rows, which an ordinary file holds, and keep as few draws as
            hold predictions within their Monte Carlo error. Such a file can only predict.

        Examples
        --------
        >>> model = bnnmc.BNNRegressor(hidden=2, n_draws=50).fit([[0], [1], [2]], [0.1, 1.2, 1.9])
        >>> model.save("model.bnn", slim=True)
        """
        model = copy.copy(self)
        if check_flag("slim", slim):
            model._fit = SlimFit.of(self._fitted)
        Saveable.save(model, path)

    def export(self, path: FilePath, level: float = 0.9) -> None:
        """Write an ONNX file, which predicts from the raw columns without Python or bnnmc.

        Its outputs are the "mean", "sd", "lower" and "upper" of `predictive`, or the
        "probabilities" of `predict_proba`. It holds no training rows, and needs the `onnx` extra.

        Parameters
        ----------
        path : str or path-like
            By custom, it ends in ".onnx". A failed write leaves an older file whole.
        level : float
            The probability that the interval holds, between 0 and 1. Classes have no interval.

        Raises
        ------
        ValueError
            For a model that cannot be exported exactly: one with a `time` or an `entry`.

        Examples
        --------
        >>> model = bnnmc.BNNRegressor(hidden=2, n_draws=50).fit([[0], [1], [2]], [0.1, 1.2, 1.9])
        >>> model.export("model.onnx", level=0.95)
        """
        content = self._onnx_bytes(level)
        with atomic_write(path) as file:
            file.write(content)

    def _onnx_bytes(self, level: float) -> bytes:
        from bnnmc.export.onnx_file import onnx_bytes  # it needs an extra

        ensemble, finds_sentinels = self._ensemble(), stated_sentinels(self.missing_values) is None
        classes = getattr(self, "classes_", np.zeros(0)).tolist()
        return onnx_bytes(ensemble, self._fit.extremes, finds_sentinels, classes, level)

    def _saved_state(self) -> Saved:
        state = super()._saved_state()
        if "_fit" in state:
            state["fit_"] = state.pop("_fit").to_saved()
        return state

    def _restore(self, state: Saved) -> None:
        if "fit_" in state:
            saved = state.pop("fit_")
            state["_fit"] = (SlimFit if "slim" in saved else Fit).from_saved(saved)
        super()._restore(state)

    @classmethod
    def _migrated(cls, state: Saved, version: int) -> Saved:
        for older in (format1, format2)[version - 1 :]:
            state = older.estimator_state(state)
        return state

    def _has_overtaken(self, stopped: object) -> bool:
        return has_overtaken(self, stopped)

    def _check_loaded(self) -> None:
        n_inputs = len(self.categories_)
        names = getattr(self, "feature_names_in_", range(n_inputs))
        if not self.n_features_in_ == len(names) == n_inputs:
            raise ValueError("its column names do not fit its network")
