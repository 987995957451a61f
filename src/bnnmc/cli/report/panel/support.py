"""Where the training rows lie, summarised so that a page can flag a row that is unlike them.

The summary is of identities, of looser linear relations, and of gaps. It holds no row.
"""

from typing import NamedTuple

import numpy as np

from bnnmc.cli.report.panel.controls import Controls
from bnnmc.cli.report.panel.gaps import Bins, Gaps, find_gaps
from bnnmc.cli.report.panel.packing import packed
from bnnmc.cli.report.panel.relations import find_relations
from bnnmc.data.checks import Floats
from bnnmc.decisions.identities import Identities
from bnnmc.model.model import Model
from bnnmc.results.future import needed_columns

MOST_ROWS = 20_000
FEW_VALUES = 12  # a column with more is continuous, so rows that agree in it are replicates
# Typed values are rounded, so any relation may miss by this share of its largest term's sd.
SLACK = 0.02


class Support(NamedTuple):
    rows: Floats  # which it summarises
    identities: Identities
    relations: Identities
    bins: dict[int, Bins]
    gaps: Gaps

    @classmethod
    def of(cls, model: Model, controls: Controls) -> "Support":
        # The model itself says how any exposure or number of trials acts.
        exempt = set(needed_columns(model)) & set(model.roles)
        free = {j: own for j, own in controls.items() if not own.why_held and j not in exempt}
        numbers = [j for j, own in free.items() if not own.is_menu]
        rows = _rows(model, list(free), numbers)
        numbers = [j for j in numbers if np.fmin.reduce(rows[:, j]) < np.fmax.reduce(rows[:, j])]
        bins = {j: Bins(own.stops, True) for j, own in free.items() if own.is_menu}
        bins = dict(sorted((bins | {j: Bins.of_numbers(rows[:, j]) for j in numbers}).items()))
        found = Identities.of(model)
        is_unread = ~np.isin(range(rows.shape[1]), list(controls))
        is_kept = ~found.coefficients[:, is_unread].any(axis=1)
        identities = Identities(*(each[is_kept] for each in found))
        relations = find_relations(rows, numbers, identities)
        linear = _with_slack(identities, model), _with_slack(relations, model)
        return cls(rows, *linear, bins, find_gaps(rows, bins))

    def count_flags(self, cells: Floats) -> np.ndarray:
        """For each row, as support.js finds them. Missing cells raise none."""
        counts = np.zeros(len(cells), int)
        for coefficients, values, tolerances in self.identities, self.relations:
            is_known = ~(np.isnan(cells) @ (coefficients != 0).T)
            misses = np.abs(np.nan_to_num(cells) @ coefficients.T - values)
            counts += (is_known & (misses > tolerances)).sum(axis=1)
        places = {j: own.places(cells[:, j]) for j, own in self.bins.items()}
        for columns, gaps in self.gaps.items():
            own = np.array([places[j] for j in columns])
            counts += gaps[*own] & (own >= 0).all(axis=0)
        return counts

    def tables(self) -> dict[str, object]:
        used = {j for columns in self.gaps for j in columns}
        return {
            "identities": _linear_tables(self.identities),
            "relations": _linear_tables(self.relations),
            "bins": {
                str(j): {"marks": own.marks.tolist(), "size": own.size}
                for j, own in self.bins.items()
                if j in used
            },
            "gaps": [
                {"columns": key, "bits": packed(own, "bits")} for key, own in self.gaps.items()
            ],
        }


def _rows(model: Model, free: list[int], numbers: list[int]) -> Floats:
    rows = model.given.X[model.given.weights > 0]
    if len(rows) > MOST_ROWS:
        rows = np.random.default_rng(0).choice(rows, MOST_ROWS, replace=False)
    # Replicates would make the space between the points of a design look avoided.
    if any(len(np.unique(rows[:, j])) > FEW_VALUES for j in numbers):
        keys = np.nan_to_num(rows[:, free], nan=np.inf)
        return rows[np.unique(keys, axis=0, return_index=True)[1]]
    return rows


def _with_slack(found: Identities, model: Model) -> Identities:
    used = found.coefficients.any(axis=0)
    sizes = np.abs(found.coefficients[:, used]) * np.nanstd(model.distinct.X[:, used], axis=0)
    return found._replace(tolerances=found.tolerances + SLACK * sizes.max(axis=1, initial=0))


def _linear_tables(found: Identities) -> list[dict[str, object]]:
    return [
        {"columns": np.flatnonzero(own).tolist(), "coefficients": own[own != 0].tolist()}
        | {"value": value.item(), "tolerance": tolerance.item()}
        for own, value, tolerance in zip(*found, strict=True)
    ]
