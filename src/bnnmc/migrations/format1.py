"""From format 1, which stored a network's rows and settings, and worked out the rest on loading.

The constants that it used for that are frozen here.
"""

from types import SimpleNamespace
from typing import Any

import numpy as np

import bnnmc
from bnnmc.data.checks import Floats
from bnnmc.data.columns import Categories, Columns
from bnnmc.data.dataset import Dataset
from bnnmc.data.encoding.encoding import Encoding, count_levels, raw_inputs
from bnnmc.data.encoding.features import Dummies, Feature, Value
from bnnmc.data.encoding.imputation import Imputation
from bnnmc.data.scaling import Scaling
from bnnmc.data.settings import check_dtype
from bnnmc.data.stored import Saved, require
from bnnmc.families.categorical import Categorical
from bnnmc.families.distributions.covariance import CovariancePrior
from bnnmc.families.family import Family
from bnnmc.families.regression import Regression
from bnnmc.model.layout import hidden_widths
from bnnmc.model.priors import Hyperprior
from bnnmc.model.terms import Perceptron, lay_out
from bnnmc.model.training import Training, Weighting

# Estimator settings that format 1 did not have, at the values that give its behaviour.
LATER_SETTINGS = {"inputs": "standard", "outcome": "real", "categorical": None, "monotone": None}
HYPERPRIOR = Hyperprior(0.5, 1, 1, 1, 1, 0.5, 0, 0)  # it had no linear path or further features
NOISE_FLOOR, VARIANCE_PRIOR = 1e-4, (0.5, 0.5)
WIDTHS = {0: (50,), 800: (16, 16), 2000: (32, 32)}  # from each number of rows


def estimator_state(state: Saved) -> Saved:
    """A network estimator's state in format 2, from a file's or a pickle's."""
    known = (bnnmc.BNNRegressor if "noise" in state else bnnmc.BNNClassifier)().get_params()
    state = {name: value for name, value in LATER_SETTINGS.items() if name in known} | state
    if hasattr(state.get("_fit"), "problem"):
        old = state.pop("_fit")
        table = old.columns.categories, old.target_names, old.flat
        state["fit"] = as_in_file(old.problem, *table) | {"plan": vars(old.plan)}
        state["fit"] |= old.run.to_saved()
    if "fit" in state:
        fit = state.pop("fit")
        (model, cost), plan = model_state(fit, state), fit["plan"]
        length = float(np.clip(0.4 * (8e5 / cost) ** 0.3, 0.4, 0.9))
        run = {name: (fit | plan)[name] for name in ("n_warmup", "n_draws", "thin", "chains")}
        tuning = {"n_steps": plan["n_steps"], "length": length}
        state["fit_"] = {"model": model, "sampler": plan["sampler"], "tuning": tuning, "run": run}
    return state


def as_in_file(problem: Any, categories: Categories, names: object, flat: bool) -> Saved:
    """What a file held of a pickled "problem"."""
    table = {"categories": categories, "target_names": names, "flat": flat}
    return table | {"assumptions": vars(problem.assumptions), "rows": vars(problem.given)}


def model_state(fit: Saved, estimator: Saved) -> tuple[Saved, int]:
    """The model in format 2, and the cost of a pass over its rows."""
    chosen = SimpleNamespace(**fit["assumptions"])
    columns = Columns.of_categories(fit["categories"], estimator.get("feature_names_in_"))
    saved_rows = fit["rows"] | {"X": cells(fit["rows"]["X"], columns.categories)}
    given = Dataset.from_saved(
        saved_rows | {"fields": {"y_err": saved_rows["errors"]}}, len(columns)
    )
    rows, hidden = Training.of(given, columns, Weighting()).distinct, chosen.hidden
    encoding, (family, saved_family) = _encoding(columns, rows, chosen), _family(rows, chosen)
    if isinstance(hidden, str):
        hidden = WIDTHS[max(least for least in WIDTHS if least <= len(rows))]
    network = Perceptron(hidden_widths(hidden), chosen.activation)
    layout, mode = lay_out([network], encoding, family, chosen.dtype), chosen.output_weights
    if mode == "auto":
        is_bound = any(c.group.startswith("output") for c in chosen.prior.constraints)
        is_conjugate = family.is_conjugate(family.standardized(rows)) and not is_bound
        mode = "integrated" if is_conjugate else "sampled"
    prior = chosen.prior._lay_out(layout, mode in ("integrated", "least_squares"), HYPERPRIOR)
    model = {
        "columns": columns.to_saved(),
        "rows": saved_rows,
        "target_names": fit["target_names"],
        "flat": fit["flat"],
        "standardize": chosen.standardize,
        "encoding": encoding.to_saved() | {"auto": False},
        "family": saved_family,
        "hidden": layout.hidden,
        "activation": layout.activation,
        "dtype": check_dtype(chosen.dtype),
        "prior_settings": chosen.prior,
        "prior": prior.to_saved(),
        "output_weights": mode,
        "may_be_precise": False,
        "n_tried_rows": 0,
        "repeat_correlation": 0.0,
    }
    return model, len(rows) * (layout.n_weights + 6 * sum(layout.hidden))


def _encoding(columns: Columns, rows: Dataset, chosen: SimpleNamespace) -> Encoding:
    n_levels = count_levels(columns)
    features: list[Feature] = [
        Dummies(j, n) if n else Value(j) for j, n in enumerate(n_levels.tolist())
    ]
    scaling = Scaling.of(raw := raw_inputs(features, rows.X), rows.weights, chosen.standardize)
    imputation = Imputation(Scaling.of(scaling.standardize(raw), rows.weights), None)
    return Encoding(n_levels, features, scaling, imputation, [], 0)


def _family(rows: Dataset, chosen: SimpleNamespace) -> tuple[Family, Saved]:
    """Today's, and its entry in format 2."""
    if chosen.noise is None:
        return Categorical(chosen.n_classes), {"kind": "categorical", "n_classes": chosen.n_classes}
    targets, jeffreys = (
        Scaling.of(rows.y, rows.weights, chosen.standardize),
        chosen.prior._noise_terms,
    )
    covariance = CovariancePrior(rows.y.shape[1], NOISE_FLOOR, VARIANCE_PRIOR, jeffreys())
    noise = chosen.noise._distribution(covariance, targets.scale)
    saved = {
        "kind": "elliptical",
        "targets": targets.to_saved(),
        "noise": noise.covariance.to_saved(),
    }
    saved |= {"df": noise.standard.df, "heteroscedastic": noise.is_heteroscedastic}
    return Regression.linear(noise, targets), saved


def cells(X: Floats, categories: Categories) -> Floats:
    """Format 1 kept a 0/1 column for each category."""
    *parts, rest = np.split(X, np.cumsum([len(known or [0]) for known in categories]), axis=1)
    require(rest.size == 0 and parts[-1].shape[1] == len(categories[-1] or [0]), "training rows")
    pairs = zip(parts, categories, strict=True)
    return np.column_stack([part.argmax(1) * 1.0 if known else part for part, known in pairs])
