"""The reasons, if any, not to trust a fit."""

from collections.abc import Iterator

from scipy.stats import binom

from bnnmc.cli.cross_validation import HeldOut
from bnnmc.cli.messages import with_flags
from bnnmc.cli.predictions import Network
from bnnmc.cli.saved_network import is_finished
from bnnmc.cli.scores import class_score, number_scores

FEWEST_ROWS = 20
LEAST_R_SQUARED = 0.05
# A shortfall counts only if it is too large both to be chance and to be harmless.
BY_CHANCE, HARMLESS_SHORTFALL = 0.01, 0.05


def doubts(model: Network, held_out: HeldOut) -> list[str]:
    found = [*model.posterior_.diagnostics.problems, *held_out.problems]
    if not is_finished(model):
        found.insert(0, "The fit was stopped early: finish it with bnnmc resume.")
    if len(held_out.folds) < FEWEST_ROWS:
        found.append(f"{len(held_out.folds)} rows are too few to measure the errors well.")
    found += _class_doubts(held_out) if held_out.data.has_classes else _number_doubts(held_out)
    return [with_flags(doubt) for doubt in found]


def _number_doubts(held_out: HeldOut) -> Iterator[str]:
    for score in number_scores(held_out):
        if score.r_squared < LEAST_R_SQUARED:
            yield f"The inputs predict {score.name!r} hardly better than its average does."
        if _falls_short(score.coverage, held_out.level, score.n_rows):
            yield (
                f"The intervals for {score.name!r} are too narrow: they hold {score.coverage:.0%} "
                f"of unseen rows, not {100 * held_out.level:g}%. Try --noise student or "
                "--noise heteroscedastic."
            )


def _class_doubts(held_out: HeldOut) -> Iterator[str]:
    score = class_score(held_out)
    if score.accuracy <= score.commonest:
        yield "The model is right no more often than always naming the commonest class would be."
    if _falls_short(score.accuracy, score.confidence, len(held_out.folds)):
        yield (
            f"The model is overconfident: it expects to be right in {score.confidence:.0%} of "
            f"unseen rows, and is right in {score.accuracy:.0%}."
        )


def _falls_short(achieved: float, promised: float, n_rows: int) -> bool:
    chance = binom.cdf(round(achieved * n_rows), n_rows, promised)
    return bool(promised - achieved > HARMLESS_SHORTFALL and chance < BY_CHANCE)
