"""`bnnmc.verdict`: whether a fitted network can be trusted."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier

from bnnmc.data.dataset import Dataset
from bnnmc.data.fields import stated
from bnnmc.data.frames import TableLike
from bnnmc.data.settings import Seed, seed_sequence
from bnnmc.estimators.arguments import as_fit_reads, given_rows
from bnnmc.estimators.base import NetworkEstimator
from bnnmc.estimators.roles import stated_roles
from bnnmc.results.verdict import Verdict
from bnnmc.selection.arguments import is_class, training_rows
from bnnmc.selection.dependence import choose_folds
from bnnmc.selection.findings import judge
from bnnmc.selection.held_out import HeldOut, cross_validate
from bnnmc.selection.jobs import checkpoint_folder
from bnnmc.selection.leaks.overlap import overlap_problems
from bnnmc.selection.leaks.table import Table
from bnnmc.selection.splitting import Fold, Pairs, Splitter, group_numbers
from bnnmc.storage.atomic import FilePath

N_FOLDS = 5


def verdict(
    model: NetworkEstimator,
    X: TableLike | None = None,
    y: TableLike | None = None,
    *,
    cv: int | Splitter | Pairs | None = None,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    checkpoint: FilePath | None = None,
    random_state: Seed = 0,
    **fields: ArrayLike | None,
) -> Verdict:
    """Judge a fit by its sampling, and by its calibration and skill on rows that it did not see.

    Parameters
    ----------
    model : fitted BNNRegressor or BNNClassifier
    X, y : tables of shapes (row, column) and (row,) or (row, output), optional
        Rows that were kept out of the fit. Without them its own rows are cross-validated, which
        takes a fit for each fold. It is a problem if the fit has seen them, or their subjects.
    cv : int, scikit-learn splitter, or (train, test) pairs, optional
        By default, 5 folds. A number of folds is dealt at random, unless the rows turn out to
        share errors within subjects or along time: then the folds allow for that, and a note says
        so. A splitter or pairs are used as they are.
    groups : array of shape (row,), optional
        Labels, such as subjects, whose rows stay in one fold and count as less than independent.
    sample_weight : array of shape (row,), optional
        Of `X` and `y`, as in `fit`.
    checkpoint : path, optional
        A folder that keeps each finished fold, for the same call to take up again.
    random_state : int, SeedSequence or generator
        For dealing the rows into folds.
    **fields : arrays, optional
        The other arguments of `fit`, such as `y_err` and `censored`.

    Returns
    -------
    Verdict

    See Also
    --------
    compare : Whether another model is better.
    plot.calibration : Draws the coverage.

    Notes
    -----
    Each of the following is a problem.

    - The fit is unfinished or has a sampling problem, or over a third of the folds have one.
    - Under 20 rows were tested, or the test is flattered by a leak that its folds do not stop.
    - The 50, 80, 90, 95 or 99% intervals, or the 5, 50 or 95% quantiles, hold the wrong share of
      rows; or the 50 or 90% intervals or the median do so in the lowest, middle or highest third of
      the predictions.
    - The likeliest class, or any one class, comes true more or less often than stated, overall or
      in a third of the probabilities.
    - The skill is under 2%, which for a normal target is an R² of about 0.06. For this a number is
      cut into up to five classes of equal size.

    A share is wrong only if it is beyond chance (a binomial tail under 0.002, or 0.001 in a third,
    shared among the targets) and large enough to matter. A 90% interval may hold 84 to 98% and a
    50% interval 40 to 64%, with half as much slack again in a third. Rows of one group count as
    fewer, by how much they agree. Counts, values at a bound and censored values count in part, by
    the randomised probability integral transform, so `coverage` is lower than a share that includes
    an interval's ends.

    With only a number of folds, a quick kernel regression on up to 600 rows looks for groups or
    times whose rows err alike, with a correlation over 0.15. A category needs 8 levels, or 5 if it
    is named like an id. It counts as subjects if it is so named, if its rows lie together, if a
    measurement goes with it, or if its levels are many and of equal size; in a replicated grid,
    only a named id counts. Copies are held out together if over 2% of the rows are such.

    With `X` and `y`, the verdict is withheld if over 5% of those rows were fitted, or if over 20%
    are of subjects that were (5% by a named id, 75% by a single measurement). Rows dated after all
    the fitted ones are a forecast, and may be of known subjects.

    Examples
    --------
    >>> X = np.linspace(-2, 2, 60)[:, None]
    >>> y = np.random.default_rng(0).normal(X[:, 0], 0.2)
    >>> model = bnnmc.BNNRegressor(4, random_state=0).fit(X, y)
    >>> bnnmc.verdict(model, cv=2).headline
    'This fit can be trusted'
    """
    if not isinstance(model, NetworkEstimator):
        raise TypeError(f"model must be a fitted BNNRegressor or BNNClassifier, not {model!r}")
    whole = model._fitted.model
    model._fitted.states()  # raises if there are none
    if X is None and y is None:
        if given := [*stated(fields), *["sample_weight"] * (sample_weight is not None)]:
            raise ValueError(f"{given[0]} is for X and y: a model keeps its own")
        data = training_rows(model)
        numbers = group_numbers(groups, len(data))
        seed = random_state if isinstance(random_state, int) else seed_sequence(random_state)
        roles = stated_roles(model, whole.columns)
        chosen = choose_folds(whole, data, N_FOLDS if cv is None else cv, numbers, seed, roles)
        folder = checkpoint_folder(checkpoint)
        held_out = cross_validate(model, whole, data, chosen.folds, chosen.groups, folder)
        return judge(model, held_out, chosen.problems, chosen.notes)
    if X is None or y is None:
        raise ValueError("give both X and y, or neither")
    if cv is not None or checkpoint is not None:
        raise ValueError("cv and checkpoint are for the model's own rows: leave out X and y")
    rows = as_fit_reads(model, given_rows(model, X, y, sample_weight, fields))
    return _on_test_rows(model, rows, groups)


def _on_test_rows(model: NetworkEstimator, data: Dataset, groups: ArrayLike | None) -> Verdict:
    cells, has_classes = model._cells(data.X), is_classifier(model)
    if has_classes and not is_class(data, model.classes_).any():
        raise ValueError(f"y has none of the classes {model.classes_.tolist()}")
    rows = np.flatnonzero(data.is_informative)
    if not len(rows):
        raise ValueError("no row has both a target and a weight")
    held_out = HeldOut(data, [Fold(rows[:0], rows)], [model], group_numbers(groups, len(cells)))
    fitted = model._fitted.model
    table = Table.of(fitted.columns, fitted.given, has_classes)
    if has_classes:  # a class unknown to the model gets the last code
        y = np.c_[is_class(data, model.classes_), np.ones(len(cells))].argmax(axis=1)[:, None]
    else:
        y = data.targets
        if y.shape[1] != table.y.shape[1]:
            raise ValueError(f"y has shape {y.shape}, but the model has {table.y.shape[1]} outputs")
    return judge(model, held_out, overlap_problems(table, cells[rows], y[rows]))
