"""The Bayesian network for classes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, DTypeLike, NDArray
from sklearn.base import ClassifierMixin

from bnnmc.data.checks import (
    Floats,
    check_aligned,
    check_sample_weight,
    count_rows,
    listed,
    warn_of_data,
)
from bnnmc.data.columns.missing_values import MissingValues
from bnnmc.data.dataset import Dataset
from bnnmc.data.frames import TableLike
from bnnmc.data.labels import encode_classes, read_labels, read_order
from bnnmc.data.settings import Seed, check_count
from bnnmc.data.stored import require
from bnnmc.estimators.base import NetworkEstimator
from bnnmc.estimators.roles import Several
from bnnmc.estimators.updating import begin_update
from bnnmc.families.categorical import MAX_CLASSES, Categorical
from bnnmc.inference.samplers.sampler import Sampler
from bnnmc.model.priors import Prior
from bnnmc.storage.atomic import FilePath


class BNNClassifier(ClassifierMixin, NetworkEstimator):
    """A Bayesian neural network for two classes or many, fitted by Markov chain Monte Carlo.

    Parameters
    ----------
    hidden, activation, prior, sampler, n_chains, n_warmup, n_draws, thin, effort
        As in BNNRegressor.
    standardize, dtype, n_jobs, progress, random_state, checkpoint, checkpoint_seconds
        As in BNNRegressor.
    inputs, categorical, monotone, missing_values, time, group, treatment
        As in BNNRegressor. `monotone` needs two classes, and is of the second's probability.

    Attributes
    ----------
    classes_ : array of shape (class,)
        The labels, sorted. The other attributes are those of BNNRegressor.

    See Also
    --------
    BNNRegressor : The same model for numbers, with all the settings described.
    verdict : Whether the probabilities can be trusted.

    References
    ----------
    - Neal (1996). Bayesian Learning for Neural Networks. Springer.

    Examples
    --------
    >>> X = np.linspace(-1, 1, 20)[:, None]
    >>> model = bnnmc.BNNClassifier(hidden=2, random_state=0).fit(X, X[:, 0] > 0)
    >>> model.predict([[-0.8], [0.8]]).tolist()
    [False, True]
    """

    def __init__(
        self,
        hidden: int | Sequence[int] | str = "auto",
        activation: str = "tanh",
        prior: str | Prior = "hierarchical",
        sampler: str | Sampler = "hmc",
        n_chains: int = 4,
        n_warmup: int | None = None,
        n_draws: int | None = None,
        thin: int = 1,
        standardize: bool = True,
        dtype: DTypeLike = "float32",
        n_jobs: int | None = None,
        progress: bool | str = "auto",
        random_state: Seed = None,
        checkpoint: FilePath | None = None,
        checkpoint_seconds: float = 30.0,
        inputs: str = "auto",
        categorical: Sequence[str | int] | None = None,
        monotone: Mapping[str | int, int] | None = None,
        missing_values: MissingValues = "auto",
        effort: float = 1.0,
        time: str | int | None = "auto",
        group: Several = None,
        treatment: Several = None,
    ) -> None:
        self._keep_settings(locals())

    def fit(self, X: TableLike, y: TableLike, sample_weight: ArrayLike | None = None) -> Self:
        """Sample the posterior.

        Parameters
        ----------
        X : table of shape (row, column)
        y : array of shape (row,)
            Labels: numbers, text or booleans. Rows without one are left out. Text that differs only
            in letter case or spaces is one class, unless `y` is a categorical. The order of an
            ordered categorical is used, though `classes_` is sorted as ever.
        sample_weight : array of shape (row,), optional
            2 is a repeated row, and 0 a dropped one.

        Returns
        -------
        self

        Examples
        --------
        >>> model = bnnmc.BNNClassifier(hidden=2, n_draws=50).fit([[0], [1], [2]], ["a", "a", "b"])
        >>> model.classes_.tolist()
        ['a', 'b']
        """
        return self._check_plan_sample(X, y, sample_weight, {})

    def update(
        self,
        X: TableLike,
        y: TableLike,
        sample_weight: ArrayLike | None = None,
        *,
        all_new: bool = False,
    ) -> Self:
        """Add rows, and go on from the present chains to the posterior of all rows.

        It makes a fifth of a fit's draws; `resume` adds more. If the present chains are of no
        use, it fits afresh and warns. Bad input leaves the model as it was.

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`: the new rows, or the whole table. A row that the model has counts once,
            and one that was completed or corrected since takes the place of its earlier form.
        all_new : bool
            Add every row, also one that is equal to an earlier row.

        Returns
        -------
        self

        Examples
        --------
        >>> model = bnnmc.BNNClassifier(hidden=2, n_draws=50).fit([[0], [1], [2]], [0, 1, 1])
        >>> model.update([[3]], [1]).input_range_.tolist()
        [[0.0, 3.0]]
        """
        begin_update(self, X, y, sample_weight, {}, all_new)
        return self._sample()

    def predict(self, X: TableLike) -> NDArray[np.generic]:
        """The most probable class of each row.

        Parameters
        ----------
        X : table of shape (row, column)

        Returns
        -------
        array of shape (row,)

        Examples
        --------
        >>> model = bnnmc.BNNClassifier(hidden=2, n_draws=50).fit([[0], [1], [2]], ["a", "a", "b"])
        >>> model.predict([[0.5], [1.5]]).shape
        (2,)
        """
        best = np.argmax(self.predict_proba(X), axis=1)
        return self.classes_[best]

    def predict_proba(
        self, X: TableLike, return_std: bool = False
    ) -> Floats | tuple[Floats, Floats]:
        """The probability of each class.

        Parameters
        ----------
        X : table of shape (row, column)
        return_std : bool
            Also give the probabilities' sd over the posterior.

        Returns
        -------
        array of shape (row, class), or two such

        Examples
        --------
        >>> model = bnnmc.BNNClassifier(hidden=2, n_draws=50).fit([[0], [1], [2]], ["a", "a", "b"])
        >>> model.predict_proba([[0.5]]).shape
        (1, 2)
        """
        mean, sd = self._ensemble().function_moments(self._cells(X))
        return (mean, sd) if return_std else mean

    def score(self, X: TableLike, y: TableLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy of `predict` on the rows that have a label.

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`.

        Returns
        -------
        float

        Examples
        --------
        >>> model = bnnmc.BNNClassifier(hidden=2, n_draws=50).fit([[0], [1], [2]], ["a", "a", "b"])
        >>> model.score([[0], [1], [2]], ["a", None, "b"]) <= 1
        True
        """
        check_aligned(X, y=y, sample_weight=sample_weight)
        predicted = self.predict(X)
        labels = read_labels(y, len(predicted), self.classes_, self.missing_values)
        weights = check_sample_weight(sample_weight, len(labels)) * pd.notna(labels)
        if not weights.any():
            raise ValueError("y has no label to score: all are missing, or have no weight")
        return float(np.average(labels.astype(object) == predicted.astype(object), weights=weights))

    def _with_targets(self, rows: Dataset) -> tuple[Dataset, bool]:
        return self._labelled(rows, None), False

    def _with_further_targets(self, earlier: Dataset, rows: Dataset) -> tuple[Dataset, Dataset]:
        known = self.classes_
        rows = self._labelled(rows, known)
        moved = np.searchsorted(self.classes_, known).astype(np.float64)
        return replace(earlier, y=moved[earlier.y.astype(np.intp)]), rows

    def _labelled(self, rows: Dataset, known: np.ndarray | None) -> Dataset:
        """Notes the classes. A row without a label has no weight."""
        labels = read_labels(rows.y, len(rows), known, self.missing_values)
        self.classes_, numbers, has_label = encode_classes(labels, known)
        order = self.__dict__.pop("_order_", None)
        if known is None or order is not None:
            self._note_order(read_order(rows.y, known), None if known is None else order)
        if not has_label.all():
            warn_of_data(f"Left out {count_rows(int(np.sum(~has_label)))} in which y has no label")
        if self.monotone and len(self.classes_) > 2:
            raise ValueError(f"monotone needs two classes, and y has {len(self.classes_)}")
        check_count("the number of classes", len(self.classes_), 2, MAX_CLASSES)
        return replace(
            rows, y=numbers.astype(np.float64)[:, None], weights=rows.weights * has_label
        )

    def _note_order(self, declared: list[object] | None, earlier: list[object] | None) -> None:
        """It keeps the classes that have no rows yet, for an update to bring."""
        classes, order = self.classes_.tolist(), declared or earlier or []
        is_whole, known = set(classes) <= set(order), [c for c in earlier or () if c in classes]
        if earlier and (not is_whole or [c for c in order if c in known] != known):
            raise ValueError(
                f"the model's classes have the order {listed(earlier, 12)}: give y as an ordered "
                "categorical that keeps it, and has a place for any new class"
            )
        if is_whole:
            self._order_ = order

    @property
    def _classes(self) -> tuple[int, tuple[int, ...]]:
        classes, order = self.classes_.tolist(), getattr(self, "_order_", None)
        seen = [each for each in order or () if each in classes]
        return len(classes), tuple(map(seen.index, classes)) if seen else ()

    def _check_loaded(self) -> None:
        super()._check_loaded()
        family = self._fit.model.family
        is_sound = isinstance(family, Categorical) and self.classes_.shape == (family.n_classes,)
        require(is_sound and not self._fit.model.flat, "classes")
