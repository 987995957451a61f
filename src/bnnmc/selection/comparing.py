"""`bnnmc.compare`: fits each model, and gathers its evidence and its held-out score."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier

from bnnmc.data.checks import Floats, warn_of_data
from bnnmc.data.dataset import Dataset
from bnnmc.data.fields import Kind
from bnnmc.data.frames import TableLike
from bnnmc.data.labels import encode_classes, read_labels
from bnnmc.data.settings import Seed, check_count, check_positive, seed_sequence
from bnnmc.data.weights import warn_of_weights
from bnnmc.estimators.arguments import as_fit_reads, given_rows
from bnnmc.estimators.base import NetworkEstimator
from bnnmc.estimators.roles import stated_roles
from bnnmc.model.model import Model
from bnnmc.results.predictive import Predictive
from bnnmc.selection.arguments import Comparable, configured, planner_of
from bnnmc.selection.common_measure import CommonMeasure, common_measure
from bnnmc.selection.comparison import Comparison, HeldOutScores
from bnnmc.selection.dependence import Splitting, choose_folds
from bnnmc.selection.folds import fit_fold, fit_quietly, for_folds, held_rows, predict_held
from bnnmc.selection.jobs import checkpoint_folder, run_jobs
from bnnmc.selection.leave_one_out import leave_one_out
from bnnmc.selection.model_evidence import OF_COUNTERPART, Evidence, check_model, evidence_of
from bnnmc.selection.splitting import Fold, Pairs, Positions, Splitter, group_numbers, make_folds
from bnnmc.storage.atomic import FilePath

# This standard error, in nats, is small enough for the odds between models.
TOLERANCE = 0.1
# The Pareto shape is itself a noisy estimate, so a few rows exceed its limit by chance.
DOUBTFUL_SHARE = 0.01

Name = TypeVar("Name", bound=Hashable)
PLAIN = {"inputs": "standard", "outcome": "real", "noise": "gaussian"}


def compare(
    models: Mapping[Name, Comparable],
    X: TableLike,
    y: TableLike,
    *,
    prior: Mapping[Name, float] | None = None,
    sample_weight: ArrayLike | None = None,
    n_folds: int = 5,
    tolerance: float = TOLERANCE,
    effort: float = 1.0,
    n_jobs: int | None = None,
    progress: bool | str = "auto",
    random_state: Seed = None,
    cv: int | Splitter | Pairs | None = None,
    groups: ArrayLike | None = None,
    checkpoint: FilePath | None = None,
    **fields: ArrayLike | None,
) -> Comparison:
    """Weigh named estimators against each other on one table (the paper's equation 5).

    Parameters
    ----------
    models : dict
        Names to estimators: all regressors, or all classifiers. They are left unfitted.
    X, y : tables of shapes (row, column) and (row,) or (row, output)
    prior : dict, optional
        Each model's prior probability, or any multiple of it. None makes them equal.
    sample_weight : array of shape (row,), optional
        As in `fit`.
    n_folds : int
        For cross-validation, which replaces leave-one-out if that fails for any model.
    tolerance, effort : float
        For each model's `evidence`.
    n_jobs, random_state : optional
        None is each estimator's own.
    progress : bool or "auto"
    cv : int, scikit-learn splitter, or (train, test) pairs, optional
        The folds. If this or `groups` is given, held-out scores on them decide. So they do if
        the rows turn out to share errors within subjects or along time, as in `verdict`.
    groups : array of shape (row,), optional
        Labels, such as subjects, whose rows are held out together.
    checkpoint : path, optional
        A folder that keeps each finished fit, for the same call to take up again.
    **fields : arrays, optional
        The other arguments of `fit`, such as `y_err` and `censored`.

    Returns
    -------
    Comparison

    See Also
    --------
    evidence : One model's evidence.
    verdict : Whether one fit can be trusted.
    plot.comparison : Draws the result.

    Notes
    -----
    Held-out scores decide in place of the evidence if any of these holds.

    - An estimate of the evidence is unreliable.
    - "auto" gave a model other inputs, outcome or noise than the plain ones that the evidence is
      of. But if the plain counterparts differ from each other, all have reliable evidence, and
      nothing is missing or censored, it is they that are fitted and compared. Give `cv` to compare
      the "auto" models themselves.
    - `cv` or `groups` is given, or the rows share errors or are copies and a network is among the
      models.
    - The models differ in the target's steps or bounds. All are then scored by their probability,
      of at least 1e-15, for what rounds or clips to the observed value.

    By evidence, two models differ if the odds pass 3 to 1 by two standard errors, and predictions
    are averaged by the posterior probabilities. By held-out score, the gap must pass two standard
    errors and 4 nats, and the weights are prior times exp(score), averaged over the scores'
    uncertainty.

    Leave-one-out is by Pareto-smoothed importance sampling. If that fails on over 1% of any model's
    rows, or a model has missing cells, time, groups or a treatment, all are refitted on the same
    folds.

    References
    ----------
    - Goodrich. Markov Chain Monte Carlo Bayesian learning for neural networks. Old Dominion
      University.
    - Vehtari, Gelman and Gabry (2017). Practical Bayesian model evaluation using leave-one-out
      cross-validation and WAIC. Statistics and Computing 27.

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
    # All models are scored on the same values, so the first network reads them for all.
    reader = min(models.values(), key=lambda each: not isinstance(each, NetworkEstimator))
    data = as_fit_reads(reader, given_rows(reader, X, y, sample_weight, fields))
    seed = seed_sequence(0 if random_state is None else random_state)
    # A generator is drawn from here, so that it makes no difference where the jobs run.
    shared = None if random_state is None else seed
    copies = {
        name: configured(model, n_jobs=n_jobs, progress=False, random_state=shared)
        for name, model in models.items()
    }
    networks = _checked(copies, data)
    n_rows, has_classes = len(data), is_classifier(next(iter(models.values())))
    classes = encode_classes(read_labels(data.y, n_rows))[1] if has_classes else None
    numbers, wanted = group_numbers(groups, n_rows), n_folds if cv is None else cv
    if networks:
        first = next(each for each in copies.values() if isinstance(each, NetworkEstimator))
        roles = stated_roles(first, networks[0].columns)
        chosen = choose_folds(networks[0], data, wanted, numbers, seed, roles)
    else:
        chosen = Splitting(make_folds(wanted, data, numbers, classes, seed), numbers)
    for problem in chosen.problems:
        warn_of_data(problem)
    folds, is_asked = chosen.folds, cv is not None or chosen.groups is not None
    run = partial(run_jobs, progress=progress, folder=checkpoint_folder(checkpoint))

    jobs = [(name, model, data, *limits) for name, model in copies.items()]
    fits, evidences = zip(*run(_assess, jobs, label="Comparing"), strict=True)
    if not is_asked and (plain := _plain_counterparts(copies, evidences, networks)):
        jobs = [(name, model, data, *limits) for name, model in plain.items()]
        plain_fits, own = zip(*run(_assess, jobs, label="Comparing plain models"), strict=True)
        if all(each.reliable for each in own):
            fits, evidences = plain_fits, own
    fitted: dict[Hashable, Comparable] = dict(zip(models, fits, strict=True))
    measure = None if has_classes else common_measure(fits, data)
    scores, doubts = None, list[str]()
    if not is_asked and measure is None:
        scores, doubts = _leave_one_out(fitted, data)
    if scores is None:
        # Cross-validate every model, since K-fold scores run lower than leave-one-out ones.
        alike = {name: _for_folds(model) for name, model in fitted.items()}
        tests = [(*named, data, *fold, measure) for named in alike.items() for fold in folds]
        logs = np.concatenate(run(_score_fold, tests, label="Cross-validating"))
        scores = _by_row(logs.reshape(len(models), -1), folds, data.weights, chosen.groups)
        scores = replace(scores, doubts=doubts, is_asked=is_asked, is_rounded=measure is not None)
    scores = replace(scores, remarks=(*chosen.problems, *(chosen.notes if is_asked else ())))
    return Comparison(fitted, chances, evidences, scores)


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


def _checked(models: Mapping[Name, Comparable], data: Dataset) -> list[Model]:
    """Check every model's settings before any long fit. Returns the networks' draft models."""
    networks = []
    for name, estimator in models.items():
        with _naming(name):
            if isinstance(estimator, NetworkEstimator):
                networks.append(planner_of(estimator, data).draft)
            else:
                fit_quietly(estimator, data)
                warn_of_weights(data.weights)
    return networks


def _assess(
    name: Hashable, estimator: Comparable, data: Dataset, tolerance: float, effort: float
) -> tuple[Comparable, Evidence]:
    with _naming(name):
        model = fit_quietly(estimator, data)
        if isinstance(model, NetworkEstimator) and model._fitted.model.is_least_squares:
            reason = "least-squares output weights have no prior, and so no evidence"
            return model, Evidence(math.nan, math.nan, math.nan, reason)
        try:
            return model, evidence_of(model, data, tolerance, effort)
        except ValueError as refusal:  # some data are supported only under "auto"
            return model, Evidence(math.nan, math.nan, math.nan, str(refusal))


def _plain_counterparts(
    models: dict[Name, Comparable], evidences: Sequence[Evidence], networks: Sequence[Model]
) -> dict[Name, Comparable] | None:
    """The models with every "auto" turned off, if that lets the evidence decide."""
    if {each.reason for each in evidences} - {None} != {OF_COUNTERPART}:
        return None
    if any(np.isnan(each.given.X).any() or each.given.has(Kind.INTERVAL) for each in networks):
        return None
    plain = {}
    for name, model in models.items():
        automatic = [key for key, value in model.get_params().items() if str(value) == "auto"]
        plain[name] = configured(model, **{key: PLAIN[key] for key in automatic if key in PLAIN})
    # Otherwise it is "auto" itself that is being compared.
    are_distinct = len({repr(each.get_params()) for each in plain.values()}) == len(plain)
    return plain if are_distinct else None


def _leave_one_out(
    fitted: Mapping[Hashable, Comparable], data: Dataset
) -> tuple[HeldOutScores | None, list[str]]:
    """Leave-one-out scores; or None, with the models for which the method failed."""
    used = data.is_informative
    left_out = {name: leave_one_out(model) for name, model in fitted.items()}
    doubts = [
        f"{one.n_doubtful:,} of the rows under {name!r}"
        for name, one in left_out.items()
        if one.n_doubtful > DOUBTFUL_SHARE * used.sum() or np.isnan(one.log_densities[used]).any()
    ]
    logs = np.array([one.log_densities[used] for one in left_out.values()])
    return None if doubts else HeldOutScores(logs, data.weights[used], "leave-one-out", []), doubts


def _for_folds(model: Comparable) -> Comparable:
    if isinstance(model, NetworkEstimator):
        return for_folds(model, model._fitted.model)
    return configured(model)


def _score_fold(
    name: Hashable,
    estimator: Comparable,
    data: Dataset,
    train: Positions,
    test: Positions,
    measure: CommonMeasure | None,
) -> Floats:
    with _naming(name):
        model = fit_fold(estimator, data, train)
        predictive, logs = predict_held(model, held_rows(model, data, test))
        if measure is None or not isinstance(predictive, Predictive):
            return logs
        return measure.take(test).log_scores(predictive)


def _by_row(
    logs: Floats, folds: list[Fold], weights: Floats, groups: Positions | None
) -> HeldOutScores:
    """Each row's score from (model, test) scores, averaged if several folds test it."""
    tested = np.concatenate([fold.test for fold in folds])
    rows, places, counts = np.unique(tested, return_inverse=True, return_counts=True)
    means = np.array([np.bincount(places, each) / counts for each in logs])
    method = f"{len(folds)}-fold" if groups is None else f"{len(folds)}-fold grouped"
    return HeldOutScores(means, weights[rows], method, [], None if groups is None else groups[rows])
