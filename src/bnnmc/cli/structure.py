"""What `fit` prints and the report shows of groups, time and treatments."""

import numpy as np

import bnnmc
from bnnmc.cli.predictions import Network
from bnnmc.data.notices import muted
from bnnmc.decisions.contrasts import Contrast
from bnnmc.model.propensity import Treatment
from bnnmc.results.tables import Number, Table

SCALES = {"target": "", "log": " on a log scale", "log-odds": " in log-odds"}


def variance_table(model: Network) -> Table | None:
    if not model._fitted.model.effects.terms:
        return None
    found = model.variance_components_
    rows = [
        (", ".join(map(str, np.atleast_1d(name))), sd, lower, upper, Number(share, "{:.0%}"))
        for name, sd, lower, upper, share, _ in found.itertuples()
    ]
    title = f"What the inputs leave, as sds{SCALES[found['scale'].iloc[0]]}, with 90% intervals"
    return Table.of(title, ("", "sd", "lower", "upper", "share"), rows)


def treatment_contrasts(model: Network) -> list[Contrast]:
    """Each arm against the first, or a dose's upper quartile against its lower."""
    fitted, found = model._fitted.model, []
    for term in fitted.terms_of(Treatment):
        doses = np.unique(fitted.distinct.X[:, term.column])
        cells = term.arms or np.quantile(doses, [0.25, 0.75], method="inverted_cdf")
        first, *others = fitted.columns[term.column].values(np.array(cells))
        with muted():  # each has its own notes
            found += [bnnmc.contrast(model, term.column, values=(first, own)) for own in others]
    return found
