"""Calibration tests of held-out intervals and class probabilities.

A departure from the stated rate (a miss) is reported only if it is both statistically significant
and large enough to matter.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import betainc

from bnnmc.data.checks import Floats
from bnnmc.results.pit import Pit

CENTRAL_LEVELS, LEVELS_IN_THIRDS, TAIL = (0.5, 0.8, 0.9, 0.95, 0.99), (0.5, 0.9), 0.05
THIRDS = "lowest", "middle", "highest"
# Tolerated departures, in Bernoulli sds, so that a 90% interval may cover from 84% to 98%, and a
# 50% interval from 40% to 64%. Overconfidence does more harm than underconfidence.
HARMLESS_SHORTFALL, HARMLESS_EXCESS, ALWAYS_HARMLESS = 0.2, 0.28, 0.02
SLACK_IN_THIRDS = 1.5
# One-sided significance levels of each test. Together they give about 3% of false alarms.
BY_CHANCE, BY_CHANCE_IN_THIRDS = 0.002, 0.001


@dataclass(frozen=True)
class Cases:
    """Held-out rows' weights and clusters. A cluster is a group, or a row tested repeatedly."""

    weights: Floats
    groups: NDArray[np.intp]

    def take(self, index: NDArray[np.intp] | NDArray[np.bool_]) -> "Cases":
        return Cases(self.weights[index], self.groups[index])

    def mean(self, values: Floats) -> float:
        return float(np.average(values, weights=self.weights))

    def effective_size(self, values: Floats) -> float:
        """The effective sample size for the mean of `values`, allowing for weights and clusters."""
        shares, deviations = self.weights / self.weights.sum(), values - self.mean(values)
        if np.ptp(values) == 0:
            return float(1 / (np.bincount(self.groups, shares) ** 2).sum())
        between = (np.bincount(self.groups, shares * deviations) ** 2).sum()
        return float(1 / max((shares**2).sum(), between / self.mean(deviations**2)))


class Miss(NamedTuple):
    words: str
    is_cautious: bool  # the error is on the safe side, as with intervals that are too wide
    chance: float  # the one-sided p-value
    is_bias: bool  # the median is off


class _Check(NamedTuple):
    """`words` is a template with the fields stated, found, where and fault."""

    words: str
    stated: Floats
    happened: Floats
    faults: tuple[str, str] = ("", "")  # if it happens too seldom, and too often
    excess_is_cautious: bool = False


def interval_misses(pit: Pit, predicted: Floats, cases: Cases, n_targets: int) -> list[Miss]:
    """Test coverage overall and in each third of `predicted`. Misses are sorted by p-value."""

    def central(level: float) -> _Check:
        words = "are too {fault}{where}: {stated} intervals hold {found} of unseen rows"
        return _Check(
            words, np.full(len(predicted), level), pit.inside(level), ("narrow", "wide"), True
        )

    def one_sided(level: float) -> _Check:
        words = "lie too {fault}{where}: {found} of unseen rows fall under the {stated} quantile"
        return _Check(words, np.full(len(predicted), level), pit.below(level), ("low", "high"))

    overall = [*map(central, CENTRAL_LEVELS), *map(one_sided, (TAIL, 0.5, 1 - TAIL))]
    local = [*map(central, LEVELS_IN_THIRDS), one_sided(0.5)]
    return _misses(overall, [(check, predicted) for check in local], cases, n_targets)


def probability_misses(
    probabilities: Floats, is_class: NDArray[np.bool_], names: Sequence[str], cases: Cases
) -> list[Miss]:
    """Test the top class's probability, and each class's. Both arrays are (row, class)."""
    hits = is_class.astype(np.float64)
    likeliest = np.arange(len(probabilities)), probabilities.argmax(axis=1)
    words = (
        "are {fault}{where}: it expects to be right in {stated} of unseen rows, and is in {found}"
    )
    faults = "overconfident", "underconfident"
    checks = [_Check(words, probabilities[likeliest], hits[likeliest], faults, True)]
    for k in range(len(names) == 2, len(names)):  # with two classes, one test is enough
        name = names[k].replace("{", "{{").replace("}", "}}")
        words = f"of {name} " + "are too {fault}{where}: {stated} on average, but {found} have it"
        checks.append(_Check(words, probabilities[:, k], hits[:, k], ("high", "low")))
    local = [(check, check.stated) for check in checks]
    return _misses(checks, local, cases, max(1, len(checks) // 4))


def _misses(
    overall: list[_Check], local: list[tuple[_Check, Floats]], cases: Cases, n_families: int
) -> list[Miss]:
    """Run the checks, with a Bonferroni correction for `n_families` such sets of them."""
    all_rows, thirds = np.arange(len(cases.weights)), list[Miss]()
    whole = [miss for check in overall for miss in _test(check, all_rows, cases, "", 1)]
    for check, predicted in local:
        parts = np.array_split(np.argsort(predicted, kind="stable"), len(THIRDS))
        for third, rows in zip(THIRDS, parts, strict=True):
            where = f" in the {third} third of the predictions"
            thirds += _test(check, rows, cases, where, SLACK_IN_THIRDS)
    found = [miss for miss in whole if miss.chance * n_families < BY_CHANCE]
    found += [miss for miss in thirds if miss.chance * n_families < BY_CHANCE_IN_THIRDS]
    return sorted(found, key=lambda miss: miss.chance)


def _test(
    check: _Check, rows: NDArray[np.intp], cases: Cases, where: str, slack: float
) -> Iterator[Miss]:
    """Yield a miss, with its binomial p-value, unless the departure is within tolerance."""
    if not len(rows):
        return
    cases, stated, happened = cases.take(rows), check.stated[rows], check.happened[rows]
    promised, found = min(cases.mean(stated), 1), min(cases.mean(happened), 1)
    is_excess = found > promised
    # Too many rows in a tail is overconfidence, whichever tail it is.
    fills_tail = (promised - 0.5) * (found - promised) < 0
    is_overconfident = not is_excess if check.excess_is_cautious else fills_tail
    sd = (promised * (1 - promised)) ** 0.5
    harmless = sd * (HARMLESS_SHORTFALL if is_overconfident else HARMLESS_EXCESS)
    if abs(found - promised) <= slack * max(harmless, ALWAYS_HARMLESS):
        return
    n = cases.effective_size(happened - stated)
    rate, share = (promised, found) if is_excess else (1 - promised, 1 - found)
    chance = float(betainc(n * share, n * (1 - share) + 1, rate))  # the binomial's upper tail
    fields = {"stated": f"{promised:.0%}", "found": f"{found:.0%}", "where": where}
    words = check.words.format(**fields, fault=check.faults[is_excess])
    is_bias = not check.excess_is_cautious and bool((stated == 0.5).all())
    yield Miss(words, is_excess and check.excess_is_cautious, chance, is_bias)
