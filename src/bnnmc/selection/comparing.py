"""`bnnmc.compare`: fits each model, and gathers its evidence and its held-out score."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier

from bnnmc.data.checks import Floats, check_sample_weight
from bnnmc.data.frames import TableLike
from bnnmc.data.labels import encode_labels
from bnnmc.data.settings import Seed, check_count, check_positive, seed_sequence
from bnnmc.estimators.base import NetworkEstimator
from bnnmc.selection.arguments import Comparable, Data, configured, model_of
from bnnmc.selection.comparison import Comparison, HeldOutScores
from bnnmc.selection.folds import Mask, deal_folds, fit_quietly, fit_without, predict_held, run_jobs
from bnnmc.selection.leave_one_out import LeftOut, leave_one_out
from bnnmc.selection.model_evidence import Evidence, check_model, evidence_of

# Odds are told well enough by this standard error, in nats.
TOLERANCE = 0.1
# The tail's shape is itself a noisy estimate, so a few rows exceed its limit by chance.
DOUBTFUL_SHARE = 0.01

Name = TypeVar("Name", bound=Hashable)


def compare(
    models: Mapping[Name, Comparable],
    X: TableLike,
    y: TableLike,
    *,
    prior: Mapping[Name, float] | None = None,
    sample_weight: ArrayLike | None = None,
    y_err: ArrayLike | None = None,
    n_folds: int = 5,
    tolerance: float = TOLERANCE,
    effort: float = 1.0,
    n_jobs: int | None = None,
    progress: bool | str = "auto",
    random_state: Seed = None,
) -> Comparison:
    """Weigh named estimators against each other on one table (the paper's equation 5).

    Parameters
    ----------
    models : dict
        Names to estimators: all regressors, or all classifiers. They are left unfitted.
    X, y : tables of shapes (row, column) and (row,) or (row, output)
    prior : dict, optional
        Each model's prior probability, or any multiple of it. None makes them equal.
    sample_weight, y_err : arrays, optional
        As in `fit`.
    n_folds : int
        For cross-validation, which replaces leave-one-out if that fails for any model.
    tolerance, effort : float
        For each model's `evidence`.
    n_jobs, random_state : optional
        None is each estimator's own.
    progress : bool or "auto"

    Returns
    -------
    Comparison

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3]], [0.1, 0.8, 2.2, 2.9]
    >>> models = {alpha: bnnmc.BayesianLinearRegression(alpha) for alpha in (1, 1e4)}
    >>> result = bnnmc.compare(models, X, y)
    >>> result.best
    1
    """
    _check_models(models)
    chances = _prior_probabilities(prior, list(models))
    check_count("n_folds", n_folds, 2)
    limits = check_positive("tolerance", tolerance), check_positive("effort", effort)
    data = Data(X, y, sample_weight, y_err)
    seed = seed_sequence(0 if random_state is None else random_state)
    # A generator is drawn from here, so that it makes no difference where the jobs run.
    shared = None if random_state is None else seed
    copies = {
        name: configured(model, n_jobs=n_jobs, progress=False, random_state=shared)
        for name, model in models.items()
    }
    for name, model in copies.items():  # a bad setting should not wait for the other models' fits
        with _naming(name):
            (model_of if isinstance(model, NetworkEstimator) else fit_quietly)(model, data)
    jobs = [(name, model, data, *limits) for name, model in copies.items()]
    fits, evidences, left_out = zip(*run_jobs(_assess, jobs, progress, "Comparing"), strict=True)
    weights = check_sample_weight(sample_weight, len(left_out[0].log_densities))
    weights = weights * _has_target(fits)
    if (n_rows := int(np.count_nonzero(weights))) < 2:
        raise ValueError(
            "compare holds rows out, so it needs at least 2 with a target and a weight"
        )
    doubtful = [
        f"{one.n_doubtful:,} of the rows under {name!r}"
        for name, one in zip(models, left_out, strict=True)
        if one.n_doubtful > DOUBTFUL_SHARE * n_rows
        or np.isnan(one.log_densities[weights > 0]).any()
    ]
    if doubtful:
        # For every model, since fits to fewer rows score lower.
        n_folds = min(n_folds, n_rows)
        logs = _cross_validate(copies, data, weights > 0, n_folds, seed, progress)
        scores = HeldOutScores(logs, weights[weights > 0], f"{n_folds}-fold", doubtful)
    else:
        logs = np.array([one.log_densities[weights > 0] for one in left_out])
        scores = HeldOutScores(logs, weights[weights > 0], "leave-one-out", [])
    return Comparison(dict(zip(models, fits, strict=True)), chances, evidences, scores)


def _check_models(models: object) -> None:
    if not isinstance(models, Mapping) or not models:
        raise ValueError('models must map names to estimators, as in {"small": a, "large": b}')
    for name, model in models.items():
        check_model(f"models[{name!r}]", model)
    if len({is_classifier(model) for model in models.values()}) > 1:
        raise ValueError("models holds both regressors and classifiers, which cannot be compared")


def _prior_probabilities(prior: object, names: Sequence[Hashable]) -> Floats:
    if prior is None:
        prior = dict.fromkeys(names, 1)
    if not isinstance(prior, Mapping) or set(prior) != set(names):
        raise ValueError(f"prior must map each of {names} to a probability, not {prior!r}")
    given = np.array([check_positive(f"prior[{n!r}]", prior[n], or_zero=True) for n in names])
    if not given.any():
        raise ValueError("prior is zero for every model")
    return given / given.sum()


@contextmanager
def _naming(name: Hashable) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"model {name!r}: {error}") from None


def _assess(
    name: Hashable, estimator: Comparable, data: Data, tolerance: float, effort: float
) -> tuple[Comparable, Evidence, LeftOut]:
    with _naming(name):
        model = fit_quietly(estimator, data)
        if isinstance(model, NetworkEstimator) and model._fitted.model.is_least_squares:
            reason = "least-squares output weights have no prior, and so no evidence"
            return model, Evidence(math.nan, math.nan, math.nan, reason), leave_one_out(model)
        return model, evidence_of(model, data, tolerance, effort), leave_one_out(model)


def _has_target(fits: Sequence[Comparable]) -> Mask | np.bool_:
    """Only networks take missing targets, so if there are any the first model is one."""
    if not isinstance(fits[0], NetworkEstimator):
        return np.True_
    return ~np.isnan(fits[0]._fitted.model.given.y).all(axis=1)


def _cross_validate(
    models: Mapping[Name, Comparable],
    data: Data,
    used: Mask,
    n_folds: int,
    seed: np.random.SeedSequence,
    progress: bool | str,
) -> Floats:
    """(model, used row) log densities, on the same folds for every model."""
    classes = None
    if is_classifier(next(iter(models.values()))):
        classes = encode_labels(data.y, len(used))[1][used]
    folds = np.full(len(used), -1)
    folds[used] = deal_folds(int(used.sum()), n_folds, seed, classes)
    jobs = [(*named, data, folds == fold) for named in models.items() for fold in range(n_folds)]
    logs = np.concatenate(run_jobs(_score_fold, jobs, progress, "Cross-validating"))
    in_order = np.argsort(np.argsort(folds[used], kind="stable"))
    return logs.reshape(len(models), -1)[:, in_order]


def _score_fold(name: Hashable, estimator: Comparable, data: Data, held: Mask) -> Floats:
    with _naming(name):
        return predict_held(fit_without(estimator, data, held), data, held)[1]
