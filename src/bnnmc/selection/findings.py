"""The verdict's rules: from a fit and its held-out rows to problems, with what to do about each."""

from collections.abc import Sequence

import numpy as np
from sklearn.base import is_classifier

from bnnmc.data.checks import Floats
from bnnmc.data.frames import numbered_targets
from bnnmc.estimators.base import NetworkEstimator
from bnnmc.results.calibration import CENTRAL_LEVELS, interval_misses, probability_misses
from bnnmc.results.pit import Pit
from bnnmc.results.problems import NEGLIGIBLE
from bnnmc.results.skill import class_edges, possible_classes, skill
from bnnmc.results.verdict import Verdict
from bnnmc.selection.advice import interval_advice
from bnnmc.selection.arguments import is_class
from bnnmc.selection.held_out import HeldOut

FEWEST_ROWS = 20
# For a normal target, about an R2 of 0.06.
LEAST_SKILL = 0.02
# Among many short runs, one will now and then fail a check by chance.
MOST_DOUBTFUL_FOLDS = 1 / 3


def judge(
    estimator: NetworkEstimator,
    held_out: HeldOut,
    leaks: Sequence[str],
    notes: Sequence[str] = (),
    n_dropped: int = 0,
) -> Verdict:
    """A fitted `estimator` has seen all the rows. `n_dropped` rows were lost in reading a file."""
    verdict = Verdict([], [], {}, {})
    model = estimator if estimator.__sklearn_is_fitted__() else None
    _judge_sampling(verdict, model, [each for each in held_out.models if each is not model])
    verdict.problems[:0] = leaks
    if (n_tested := len(np.unique(held_out.rows))) < FEWEST_ROWS:
        verdict.problems.append(
            f"{n_tested} rows are too few to measure the errors well: that takes {FEWEST_ROWS}."
        )
    if is_classifier(estimator):
        _judge_classes(verdict, held_out)
    else:
        _judge_numbers(verdict, estimator, held_out)
    _note_rows(verdict, held_out, n_dropped)
    verdict.notes.extend(notes)
    return verdict


def _judge_sampling(
    verdict: Verdict, model: NetworkEstimator | None, of_folds: list[NetworkEstimator]
) -> None:
    if model is not None:
        if model._fitted.run.n_complete < model._fitted.run.n_draws:
            verdict.problems.append("The fit was stopped early: finish it with resume().")
        verdict.problems.extend(model.posterior_.diagnostics.problems)
        # Slow mixing of the log-likelihood is harmless; a lagging chain is already a problem.
        verdict.notes.extend(model.posterior_.diagnostics._remarks(but_for="log_likelihood"))
    doubtful = [found for each in of_folds if (found := each.posterior_.diagnostics.problems)]
    # Where the whole fit fails, its folds mostly fail alike.
    if doubtful and not verdict.problems:
        is_common = len(doubtful) > MOST_DOUBTFUL_FOLDS * len(of_folds)
        (verdict.problems if is_common else verdict.notes).append(
            f"{len(doubtful)} of {len(of_folds)} folds had problems. {doubtful[0][0]}"
        )


def _judge_numbers(verdict: Verdict, estimator: NetworkEstimator, held_out: HeldOut) -> None:
    model, targets = held_out.models[0], held_out.data.targets[held_out.rows]
    pits, observed = held_out.pits, held_out.data.observed[held_out.rows]
    means = held_out.gather(lambda p, _: p._mean_and_variance[0])
    sds = held_out.gather(lambda p, _: p.std.reshape(-1, targets.shape[1]))
    edges = [class_edges(column[~np.isnan(column)]) for column in targets.T]
    cumulative = _cumulative(held_out, edges)
    for k, name in enumerate(_target_names(model, targets.shape[1])):
        known = ~np.isnan(targets[:, k])
        if not known.any():
            verdict.notes.append(f"No held-out row has a value of {name!r}, so it is not judged.")
            continue
        y, cases = targets[known, k], held_out.cases.take(known)
        pit = Pit(pits.lower[known, k], pits.upper[known, k])
        verdict.coverage[name] = {q: cases.mean(pit.inside(q)) for q in CENTRAL_LEVELS}
        misses = interval_misses(pit, means[known, k], cases, targets.shape[1])
        faults = misses
        if np.median(sds[known, k]) < NEGLIGIBLE * np.subtract(*np.quantile(y, [0.95, 0.05])) / 3:
            # Overly wide intervals are harmless if their widths are negligible anyway.
            faults = [miss for miss in misses if not miss.is_cautious]
        if faults:
            # Biased intervals also undercover, so report any bias beside the worst miss.
            shown = dict.fromkeys([faults[0], *[miss for miss in faults if miss.is_bias][:1]])
            words = ". They ".join(miss.words for miss in shown)
            advice = interval_advice(estimator, held_out)
            verdict.problems.append(f"The intervals for {name!r} {words}. {advice}")
        elif misses:
            verdict.notes.append(f"The intervals for {name!r}, though tiny, {misses[0].words}.")
        probabilities = np.diff(cumulative[: len(edges[k]), known, k], 1, 0, prepend=0, append=1)
        possible = possible_classes(observed[known, k], edges[k])
        _judge_skill(verdict, name, skill(probabilities.T, possible, cases))


def _cumulative(held_out: HeldOut, edges: list[Floats]) -> Floats:
    """(edge, row, target): the cdf at each target's edges, and padding where it has fewer."""
    table = np.zeros((max(map(len, edges)), len(edges)))
    for k, own in enumerate(edges):
        table[: len(own), k] = own

    def cdf_at(values: Floats) -> Floats:
        return held_out.gather(lambda p, _: p._cdf(np.tile(values, (p._n_rows, 1))))

    return np.reshape(list(map(cdf_at, table)), (len(table), len(held_out.rows), len(edges)))


def _judge_classes(verdict: Verdict, held_out: HeldOut) -> None:
    model, cases = held_out.models[0], held_out.cases
    probabilities = np.concatenate([np.asarray(each) for each in held_out.predictions])
    has_class = is_class(held_out.data, model.classes_)[held_out.rows]
    names = [repr(label) for label in model.classes_.tolist()]
    if misses := probability_misses(probabilities, has_class, names, cases):
        weights = ", for weights that are not counts," * model._fitted.model.given.is_weighted
        verdict.problems.append(
            f"The model's probabilities {misses[0].words}. Look for wrong labels{weights} and for "
            "held-out rows of another kind than the rest."
        )
    # A last class stands for any that the model does not know.
    possible = np.column_stack([has_class, ~has_class.any(axis=1)])
    found = skill(np.pad(probabilities, [(0, 0), (0, 1)]), possible, cases)
    _judge_skill(verdict, _target_names(model, 1)[0], found)


def _judge_skill(verdict: Verdict, name: str, found: float) -> None:
    verdict.skill[name] = found
    if np.isnan(found):
        verdict.problems.append(
            f"{name!r} does not vary among the unseen rows, so they cannot show any skill: test "
            "on rows that differ."
        )
    elif found < LEAST_SKILL:
        verdict.problems.append(
            f"The inputs predict {name!r} hardly better than its average and spread do: it needs "
            "other inputs, or more rows."
        )


def _note_rows(verdict: Verdict, held_out: HeldOut, n_dropped: int) -> None:
    used = held_out.data.is_informative
    n_used, n_all = int(used.sum()), len(used) + n_dropped
    if n_used < n_all:
        why = "missing or unreadable cells" if n_dropped else "no target or no weight"
        verdict.notes.append(
            f"{n_all - n_used:,} of the {n_all:,} rows were left out, for having {why}. If they "
            "are unlike the rest, these figures do not hold for their kind."
        )
    if n_untested := n_used - len(np.unique(held_out.rows)):
        verdict.notes.append(f"No fold tests {n_untested:,} of the {n_used:,} rows.")


def _target_names(model: NetworkEstimator, n: int) -> list[str]:
    names = model.target_names_ or []
    if len(set(names)) == n:
        return names
    return numbered_targets(n)
