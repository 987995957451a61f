"""The verdict on several models: which criterion to trust, what it prefers, and their average."""

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, is_classifier

from bnnmc.data.checks import Floats
from bnnmc.data.frames import TableLike
from bnnmc.estimators.base import NetworkEstimator
from bnnmc.results.predictive import Predictive
from bnnmc.results.tables import Number, PrintsAsTable, Table
from bnnmc.selection.arguments import Comparable
from bnnmc.selection.averaging import AveragedPredictive
from bnnmc.selection.model_evidence import Evidence
from bnnmc.selection.networks import require_kind

# Models differ if their log odds exceed log 3 by two standard errors. Held-out scores must differ
# by two standard errors, and by 4 nats, below which that error is itself unreliable.
LEAST_LOG_ODDS, LEAST_HELD_OUT_GAP = math.log(3), 4.0
NEGLIGIBLE_WEIGHT = 1e-6
N_RESAMPLINGS = 4000

Value = TypeVar("Value")


@dataclass(frozen=True)
class HeldOutScores:
    log_densities: Floats  # (model, row)
    row_weights: Floats
    method: str
    doubts: list[str]  # where leave-one-out failed
    groups: NDArray[np.intp] | None = None  # of each row
    is_asked: bool = False  # the user chose the folds, or related rows called for them
    is_rounded: bool = False  # densities were turned into probabilities, to match other models'
    remarks: tuple[str, ...] = ()  # on dependence between the rows

    @property
    def totals(self) -> Floats:
        return (self.log_densities * self.row_weights).sum(axis=1)

    def gap_cov(self, reference: int) -> Floats:
        """The sampling covariance of the totals minus the reference's, clustered by any groups."""
        gaps = self.log_densities - self.log_densities[reference]
        gaps = (gaps - np.average(gaps, 1, self.row_weights, keepdims=True)) * self.row_weights
        if self.groups is not None:
            gaps = np.array([np.bincount(self.groups, each) for each in gaps])
        return np.einsum("ir,jr->ij", gaps, gaps)


class Comparison(PrintsAsTable):
    """How models rank on one table, and their average. Each dict maps a model's name to a value.

    Attributes
    ----------
    criterion : {"evidence", "held_out"}
        The evidence decides if every estimate of it is reliable and of the model that predicts,
        the models agree on the target's steps and bounds, and no folds were asked for.
    best : name
        What the criterion prefers. Held-out scores that tie go to the smallest model.
    tied : list of names
        Those that cannot be told from the best.
    models : dict
        The fitted estimators.
    evidence : dict of Evidence
    prior, probabilities : dicts of float
        Before the data, and after them by the evidence.
    held_out, held_out_stderr : dicts of float
        The total log density of rows that the model did not see, and the standard error of that
        total's gap to the highest.
    held_out_method : str
    weights : dict of float
        The shares in predictions.

    See Also
    --------
    compare : Makes it.
    plot.comparison : Draws it.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3]], [0.1, 0.8, 2.2, 2.9]
    >>> models = {alpha: bnnmc.BayesianLinearRegression(alpha) for alpha in (1, 1e4)}
    >>> result = bnnmc.compare(models, X, y)
    >>> result.criterion, result.best
    ('evidence', 1)
    """

    def __init__(
        self,
        models: dict[Hashable, Comparable],
        prior: Floats,
        evidences: Sequence[Evidence],
        scores: HeldOutScores,
    ) -> None:
        self.models, self._scores = models, scores
        self.evidence: dict[Hashable, Evidence] = self._named(evidences)
        self.prior: dict[Hashable, float] = self._named(prior.tolist())
        log_prior = np.log(prior, out=np.full(len(prior), -np.inf), where=prior > 0)
        log_joint = np.where(prior > 0, log_prior + [e.log_evidence for e in evidences], -np.inf)
        self.probabilities: dict[Hashable, float] = self._named(softmax(log_joint).tolist())
        self.held_out: dict[Hashable, float] = self._named(scores.totals.tolist())
        gap_variances = scores.gap_cov(int(scores.totals.argmax())).diagonal()
        self.held_out_stderr: dict[Hashable, float] = self._named(np.sqrt(gap_variances).tolist())
        self.held_out_method = scores.method
        is_reliable = all(e.reliable for e, chance in zip(evidences, prior, strict=True) if chance)
        if is_reliable and not (scores.is_asked or scores.is_rounded):
            self.criterion, self.weights = "evidence", dict(self.probabilities)
            best, close = self._by_evidence(log_joint)
        else:
            self.criterion = "held_out"
            best, close, weights = self._by_held_out(log_prior + scores.totals)
            self.weights = self._named(weights.tolist())
        self.best = list(models)[best]
        self.tied = [name for k, name in enumerate(models) if close[k] and k != best]

    def predict(self, X: TableLike) -> NDArray[np.generic]:
        """The averaged predictive mean, or the most probable class.

        Parameters
        ----------
        X : table of shape (row, column)

        Returns
        -------
        array shaped as `y` was

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3]], [0.1, 0.8, 2.2, 2.9]
        >>> models = {alpha: bnnmc.BayesianLinearRegression(alpha) for alpha in (1, 1e4)}
        >>> result = bnnmc.compare(models, X, y)
        >>> result.predict([[1.5]]).round(1).tolist()
        [1.5]
        """
        if self._has_classes:
            return self.models[self.best].classes_[np.argmax(self.predict_proba(X), axis=1)]
        models, weights = self._averaged()
        return np.average([model.predict(X) for model in models], axis=0, weights=weights)

    def predictive(self, X: TableLike, noise: bool = True) -> Predictive:
        """The mixture of the models' predictive distributions.

        Parameters
        ----------
        X : table of shape (row, column)
        noise : bool
            False gives the distribution of the function instead.

        Returns
        -------
        Predictive

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3]], [0.1, 0.8, 2.2, 2.9]
        >>> models = {alpha: bnnmc.BayesianLinearRegression(alpha) for alpha in (1, 1e4)}
        >>> result = bnnmc.compare(models, X, y)
        >>> lower, upper = result.predictive([[1.5]]).interval(0.9)
        """
        require_kind(self._has_classes, False)
        models, weights = self._averaged()
        components = [model.predictive(X, noise=noise) for model in models]
        return components[0] if len(components) == 1 else AveragedPredictive(components, weights)

    def predict_proba(self, X: TableLike) -> Floats:
        """The probability of each class, averaged over the models.

        Parameters
        ----------
        X : table of shape (row, column)

        Returns
        -------
        array of shape (row, class)
            With the classes in sorted order.

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3]], ["a", "a", "b", "b"]
        >>> model = bnnmc.BNNClassifier(1, prior="gaussian", n_chains=1, random_state=0)
        >>> bnnmc.compare({"net": model}, X, y, effort=0.001).predict_proba([[1.5]]).shape
        (1, 2)
        """
        require_kind(self._has_classes, True)
        models, weights = self._averaged()
        return np.average([model.predict_proba(X) for model in models], axis=0, weights=weights)

    def summary(self) -> Table:
        """A row for each model, and the conclusion in words.

        Returns
        -------
        Table

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3]], [0.1, 0.8, 2.2, 2.9]
        >>> models = {alpha: bnnmc.BayesianLinearRegression(alpha) for alpha in (1, 1e4)}
        >>> result = bnnmc.compare(models, X, y)
        >>> result.summary().to_frame()["prior"].tolist()
        [0.5, 0.5]
        """
        by_evidence = self.criterion == "evidence"
        header = ["", "log evidence", "log Occam", "prior", "probability", "held-out", "behind by"]
        rows = []
        for name, found in self.evidence.items():
            gap = max(self.held_out.values()) - self.held_out[name]
            doubt = "" if found.reliable else "?"
            row = [
                name,
                Number(found.log_evidence, "{:.2f} ± {:.2f}" + doubt, found.stderr),
                Number(found.log_occam_factor, "{:.1f}"),
                Number(self.prior[name], "{:.3f}"),
                Number(self.probabilities[name], "{:.3f}" if by_evidence else "{:.3f}?"),
                Number(self.held_out[name], "{:.1f}"),
                Number(gap, "{:.1f} ± {:.1f}" if gap else "", self.held_out_stderr[name]),
            ]
            rows.append(row if by_evidence else [*row, Number(self.weights[name], "{:.3f}")])
        title = f"Models compared on {len(self._scores.row_weights):,} rows, in nats"
        return Table.of(title, header if by_evidence else [*header, "weight"], rows, self._notes())

    def _notes(self) -> list[str]:
        trusted = "the evidence, which is reliable for every model"
        if self._scores.is_asked:
            trusted = "the held-out score, since the evidence knows nothing of the chosen folds"
        elif self._scores.is_rounded:
            trusted = "the held-out score, since a density's evidence is not like a probability's"
        elif self.criterion == "held_out":
            trusted = "the held-out score, since not every model's evidence is reliable"
        notes = [f"Best: {self.best!r}, by {trusted}.", *self._scores.remarks]
        if self.tied:
            others = ", ".join(map(repr, self.tied))
            smallest = ", and is the smallest of them" * (self.criterion == "held_out")
            notes.append(f"It cannot be told apart from {others}{smallest}.")
        gap = max(self.held_out.values()) - self.held_out[self.best]
        margin = max(2 * self.held_out_stderr[self.best], LEAST_HELD_OUT_GAP)
        if self.criterion == "evidence" and gap > margin:
            leader = max(self.held_out, key=self.held_out.__getitem__)
            notes.append(f"The held-out score disagrees, and prefers {leader!r}: check the priors.")
        notes.append(f"Held-out scores are by {self.held_out_method} cross-validation.")
        if self._scores.is_rounded:
            notes.append(
                "The models differ in the target's steps or bounds, so each is scored by its "
                "probability for what rounds to the observed value."
            )
        if self._scores.doubts:
            notes.append(f"Leave-one-out was unsound for {', '.join(self._scores.doubts)}.")
        for reason in dict.fromkeys(e.reason for e in self.evidence.values() if e.reason):
            names = [repr(name) for name, found in self.evidence.items() if found.reason == reason]
            notes.append(f"Evidence for {', '.join(names)}: {reason}.")
        for name, model in self.models.items():
            if isinstance(model, NetworkEstimator) and not model.posterior_.diagnostics.converged:
                notes.append(f"Fit of {name!r}: {model.posterior_.diagnostics.problems[0]}")
        return notes

    def _by_evidence(self, log_joint: Floats) -> tuple[int, NDArray[np.bool_]]:
        best, errors = int(log_joint.argmax()), np.array([e.stderr for e in self.evidence.values()])
        margins = LEAST_LOG_ODDS + 2 * np.hypot(errors, errors[best])
        return best, log_joint[best] - log_joint < margins

    def _by_held_out(self, totals: Floats) -> tuple[int, NDArray[np.bool_], Floats]:
        """The best model, its ties, and pseudo-BMA+ weights (Yao et al., 2018)."""
        cov = self._scores.gap_cov(int(totals.argmax()))
        margins = np.maximum(2 * np.sqrt(cov.diagonal()), LEAST_HELD_OUT_GAP)
        close = totals.max() - totals < margins
        sizes = np.where(close, [_size(model) for model in self.models.values()], np.inf)
        noise = np.random.default_rng(0).multivariate_normal(
            np.zeros(len(cov)), cov, N_RESAMPLINGS, check_valid="ignore"
        )
        return int(np.lexsort([-totals, sizes])[0]), close, softmax(totals + noise, 1).mean(axis=0)

    @property
    def _has_classes(self) -> bool:
        return is_classifier(self.models[self.best])

    def _averaged(self) -> tuple[list[BaseEstimator], Floats]:
        kept = {name: w for name, w in self.weights.items() if w > NEGLIGIBLE_WEIGHT}
        weights = np.array(list(kept.values()))
        return [self.models[name] for name in kept], weights / weights.sum()

    def _named(self, values: Iterable[Value]) -> dict[Hashable, Value]:
        return dict(zip(self.models, values, strict=True))


def _size(model: Comparable) -> int:
    if isinstance(model, NetworkEstimator):
        return model._fitted.model.layout.n_weights
    return model.coef_.size
