"""Checks of the settings that name columns or targets."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real

import numpy as np

from bnnmc.data.checks import refuse_cells
from bnnmc.data.columns import Columns
from bnnmc.data.dataset import Dataset
from bnnmc.data.settings import check_choice, resolve_setting
from bnnmc.families.noise import NOISES, Noise
from bnnmc.families.outcome import NAMED, Outcome

OutcomeSetting = str | Outcome | Sequence[str | Outcome] | Mapping[str | int, str | Outcome]


def monotone_signs(monotone: object, columns: Columns) -> dict[int, int]:
    """From the user's `monotone`, by position."""
    if monotone is None:
        return {}
    if not isinstance(monotone, Mapping):
        raise ValueError(
            f'monotone must map columns to 1 or -1, as in {{"dose": 1}}, not {monotone!r}'
        )
    signs = {}
    for reference, sign in monotone.items():
        column = columns[position := columns.position(reference, "monotone")]
        if isinstance(sign, bool) or not (isinstance(sign, Real) and sign in (-1, 0, 1)):
            raise ValueError(
                f"monotone[{reference!r}] must be 1 (rising) or -1 (falling), not {sign!r}"
            )
        if sign and column.kind == "category" and len(column.categories or ()) > 2:
            raise ValueError(
                f"monotone names {reference!r}, whose categories have no order: make it an "
                "ordered categorical"
            )
        signs[position] = int(float(sign))
    return {position: sign for position, sign in signs.items() if sign}


def stated_noise(noise: object) -> Noise | None:
    """None for "auto"."""
    if isinstance(noise, str) and check_choice("noise", noise, ["auto", *NOISES]) == "auto":
        return None
    return resolve_setting("noise", noise, NOISES)


def stated_outcomes(
    outcome: OutcomeSetting, rows: Dataset, names: list[str] | None
) -> list[Outcome | None]:
    """One for each target, with None for "auto". Raises at a value that its outcome rules out."""
    outcomes = [_resolve_outcome(each) for each in _for_each(outcome, rows.y.shape[1], names)]
    for k, stated in enumerate(outcomes):
        if stated is not None:
            _check_values(stated, rows, k)
    return outcomes


def _for_each(outcome: OutcomeSetting, n: int, names: list[str] | None) -> list[object]:
    if isinstance(outcome, Mapping):
        places = {name: k for k, name in enumerate(names or [])} | {k: k for k in range(n)}
        if unknown := [key for key in outcome if key not in places]:
            known = names or f"numbered 0 to {n - 1}"
            raise ValueError(f"outcome names {unknown[0]!r}, but the outputs are {known}")
        given = {places[key]: value for key, value in outcome.items()}
        return [given.get(k, "auto") for k in range(n)]
    if not isinstance(outcome, list | tuple):
        return [outcome] * n
    if len(outcome) != n:
        raise ValueError(f"outcome has {len(outcome)} entries, but y has {n} columns")
    return list(outcome)


def _resolve_outcome(outcome: object) -> Outcome | None:
    if isinstance(outcome, Outcome):
        return replace(outcome)
    return NAMED.get(check_choice("outcome", outcome, ["auto", *NAMED]))


def _check_values(outcome: Outcome, rows: Dataset, target: int) -> None:
    observed, bad = rows.observed[:, target], np.zeros(rows.y.shape, dtype=bool)
    bad[:, target] = ~outcome._allows(observed) & ~np.isnan(observed.y) & (rows.weights > 0)
    if not bad.any():
        return
    first = observed[int(bad[:, target].argmax())]
    value = f"a value between {first.lower:g} and {first.upper:g}"
    if not np.isfinite(first.upper - first.lower) or not first.is_interval:
        value = ["", "a value above ", "a value below "][int(first.sides)] + f"{first.y:g}"
    hint = ": Outcome(lower=0) allows zeros" if value == "0" and outcome.lower == 0 else ""
    problem = f"{value} is impossible, since the outcome is {outcome}{hint}"
    refuse_cells("y", bad if len(bad.T) > 1 else bad[:, 0], problem)
