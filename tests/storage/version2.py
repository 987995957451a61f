"""Things that a user of release 0088aed may have stored, and the questions to ask of each.

`version2_writing` stored them in version2_kinds.tar.xz.

| File | Holds |
| --- | --- |
| NAME.bnn, NAME.pickle, NAME.joblib | the thing, as it was made |
| NAME.used.pickle | the thing once it has answered, with all that it caches |
| NAME.slim.bnn, NAME.slim.pickle | a slim network |
"""

from contextlib import suppress
from functools import cache, partial
from pathlib import Path

import numpy as np

import bnnmc
from bnnmc.cli.main import main
from tests.storage import version1
from tests.storage.released import OwnRegressor
from tests.storage.version2_networks import COMMANDS, NETWORKS, STOPPED, X, network, y, z

ARCHIVE = Path(__file__).resolve().with_name("version2_kinds.tar.xz")
MOST_RECORDED = 24


def recorded(answer):
    """As JSON holds it. Of a long array: its shape, evenly spaced values, and the mean size."""
    if isinstance(answer, dict):
        return {str(name): recorded(each) for name, each in answer.items()}
    if answer is None or np.asarray(answer).dtype.kind not in "fiub":
        return str(np.asarray(answer, dtype=object).tolist())
    values = np.ravel(answer).astype(float)
    if len(values) > MOST_RECORDED:
        some = values[np.arange(MOST_RECORDED) * (len(values) - 1) // (MOST_RECORDED - 1)]
        values = np.append(some, np.nanmean(np.abs(values)))
    return [list(np.shape(answer)), [float(f"{value:.7g}") for value in values]]


def attributes(names):
    return lambda thing: {name: getattr(thing, name) for name in names.split()}


def of_predictive(p, y):
    y = np.asarray(y, dtype=float)
    y = np.where(np.isnan(y), np.nanmean(y, axis=0), y).reshape(p.mean.shape)
    found = attributes("mean std cov")(p) | {
        "quantiles": p.quantile([0.05, 0.5, 0.9]),
        "cdf": p.cdf(y),
        "logpdf": p.logpdf(y),
        "probability": p.probability(above=y[0] if y.ndim == 1 else list(y[0])),
        "sample's shape": p.sample(2, random_state=0).shape,
    }
    if y.ndim == 2:
        found["logpdf of one target"] = p.logpdf(np.where([True, False], y, np.nan))
    with suppress(ValueError):  # not of correlated outputs, nor without noise
        found["censored logpdf"] = p.logpdf(y, censored=np.resize([1, 0, -1], y.shape))
    return found


def of_predictions(model, name):
    """Of anything that predicts the new rows of this network."""
    rows = case(name).new_rows
    if np.asarray(rows["y"]).dtype.kind != "f":
        return {"probabilities": model.predict_proba(rows["X"]), "class": model.predict(rows["X"])}
    return of_predictive(model.predictive(rows["X"]), rows["y"])


def of_slim(model, name):
    rows = case(name).new_rows["X"]
    # Column by column, since their units differ so much.
    gradients = dict(enumerate(np.moveaxis(model.gradient_draws(rows), 3, 0)))
    found = {"functions": model.function_draws(rows), "gradients": gradients}
    names = "outcome_", "classes_", "feature_names_in_", "target_names_", "categories_"
    found |= {each: str(getattr(model, each, None)) for each in names}
    return found | of_predictions(model, name) | attributes("input_range_ relevance_")(model)


def of_posterior(posterior):
    found = {"draws": dict(posterior.draws), "stats": dict(posterior.stats)}
    return found | attributes("accept_rate divergences")(posterior.diagnostics)


def of_network(model, name):
    inputs = {"inputs": {each: model.inputs_[each].tolist() for each in ("kind", "missing")}}
    return of_slim(model, name) | of_posterior(model.posterior_) | inputs


def of_table(table):
    return {"text": str(table), "html": table._repr_html_(), "shape": table.to_frame().shape}


def shown(question):
    """Its summary is worded by the release that opens it, and so only has to be there."""
    return lambda thing: question(thing) | {"has a summary": bool(thing.summary())}


def both(first, second):
    return lambda thing: first(thing) | second(thing)


OTHERS = {name: each for name, (each, _) in STOPPED.items()} | {
    "line": network(X[:, :1], y, hidden=1, prior="gaussian"),
    "line_classes": network(X[:, :1], z > 0, hidden=1),
    "line_counts": network(X[:, :1], NETWORKS["counts"].data["y"], hidden=1, outcome="count"),
}


def case(name):
    return NETWORKS.get(name) or OTHERS[name]


def further_rows(name, model):
    return case(name).new_rows


def make_network(name):
    rows = NETWORKS[name].rows
    if name in COMMANDS:
        rows["X"].assign(y=rows["y"]).to_csv("table.csv", index=False)
        line = f"fit table.csv {COMMANDS[name]} --hidden 2 --chains 2 --warmup 40 --draws 6"
        assert main([*line.split(), "--quiet", "-o", f"{name}.bnn"]) == 0
        return bnnmc.load(f"{name}.bnn")
    if name == "updated":
        model = NETWORKS[name].unfitted().fit(rows["X"][:52], rows["y"][:52])
        return model.update(rows["X"][52:], rows["y"][52:])
    if name == "subclass":
        return OwnRegressor().fit(**rows).resume(20)
    return NETWORKS[name].fitted()


fitted = cache(make_network)


def predictive(name, **options):
    rows = NETWORKS[name].new_rows
    question = partial(of_predictive, y=rows["y"])
    return lambda: fitted(name).predictive(rows["X"], **options), question


def selected(function, name, names, **options):
    def make():
        return getattr(bnnmc, function)(case(name).unfitted(), **case(name).rows, **options)

    if function == "evidence":
        return make, attributes(names)
    return make, both(attributes(names), partial(of_predictions, name=name))


def compared(name, **options):
    models = {"small": case(name).unfitted(hidden=1), "large": case(name).unfitted()}
    if name == "line":
        models["large"] = bnnmc.BayesianLinearRegression()
    result = bnnmc.compare(models, **case(name).rows, tolerance=1, effort=0.02, **options)
    result.weights = {"small": 0.4, "large": 0.6}  # so that both take part in a prediction
    return result


def comparison(name, **options):
    names = "criterion best tied prior probabilities held_out held_out_stderr weights"
    question = shown(both(attributes(names), partial(of_predictions, name=name)))
    return partial(compared, name, **options), question


def averaged(name):
    rows = case(name).new_rows
    return lambda: compared(name, cv=2).predictive(rows["X"]), partial(of_predictive, y=rows["y"])


def verdict(name, **options):
    question = attributes("trusted problems notes skill coverage")
    return lambda: bnnmc.verdict(fitted(name), **options), shown(question)


def with_intervals(names):
    return both(attributes(names), lambda r: {"ends": r.interval(0.8), "frame": r.to_frame().shape})


def effect(name, *columns):
    def question(result):
        grids = result.grid if isinstance(result.grid, tuple) else [result.grid]
        sizes = {"grid": [len(grid) for grid in grids]}
        return with_intervals("columns mean draws")(result) | sizes

    return lambda: bnnmc.effect(fitted(name), *columns, grid=GRIDS.get(columns)), question


def sensitivity(name):
    question = shown(with_intervals("inputs first total pairs correlated"))
    return lambda: bnnmc.sensitivity(fitted(name), n_points=64), question


def of_grid(grid):
    found = attributes("log_evidence points cell_sizes probabilities")(grid)
    return found | dict(enumerate(grid.marginal(bins=3))) | of_predictions(grid, "line")


def density(**options):
    lengths = {"n_chains": 2, "n_warmup": 20, "n_draws": 8, "random_state": 0}
    return lambda: bnnmc.sample(lambda x: -x @ x, [0.5, 1], **lengths, **options), shown(
        of_posterior
    )


def classical(name):
    make, question = version1.THINGS[name]
    return make, lambda thing: {"all": question(thing)}


GRIDS = {("depth",): [-1, 0, 1]}
FEW, ROUGH = {"n_draws": 40, "proposal": "prior"}, {"tolerance": 1, "effort": 0.02}
EVIDENCE = "log_evidence stderr log_likelihood log_occam_factor reliable"
PREDICTED = "gaussian_two student_two uneven laplace_two share warped_two ratings"
PREDICTED += " censored_errors mixture mixture_two table"
POSTERIORS = "gaussian uneven_two laplace logarithmic ratings mixture table two_classes"
POSTERIORS += " integrated repeats"
CLASSICAL = "linear linear_predictive ppca gtm boltzmann rbm log_partition dbn markov spins"
CLASSICAL += " sparse_spins thermodynamics distribution annealed"
# Each name has a function that makes the thing, and one that asks it for answers.
RESULTS = {
    **{f"{name}_predictive": predictive(name) for name in PREDICTED.split()},
    **{f"{n}_function": predictive(n, noise=False) for n in ("uneven_two", "share", "mixture")},
    **{f"{n}_with_errors": predictive(n, y_err=0.2) for n in ("student", "logarithmic", "counts")},
    "rejected_predictive": predictive("rejected", rejected=True),
    **{
        f"{name}_posterior": (lambda name=name: make_network(name).posterior_, shown(of_posterior))
        for name in POSTERIORS.split()
    },
    "own_density": density(),
    "bounded_density": density(sampler="metropolis", bounds=[(0, None), (0, 2)]),
    "diagnostics": (
        lambda: fitted("mixture").posterior_.diagnostics,
        attributes("converged problems rhat ess accept_rate divergences"),
    ),
    "summary": (lambda: fitted("mixture").posterior_.summary(), of_table),
    "outcome": (
        lambda: fitted("default_counts").outcome_,
        both(attributes("lower upper step inclusive"), lambda outcome: {"text": str(outcome)}),
    ),
    "outcomes": (lambda: fitted("mixture_two").outcome_, lambda o: {"text": str(o), "n": len(o)}),
    "verdict": verdict("counts", cv=2),
    "verdict_of_classes": verdict("three_classes", cv=2),
    "verdict_on_new_rows": verdict("gaussian_two", **NETWORKS["gaussian_two"].new_rows),
    "comparison": comparison("line"),
    "comparison_of_counts": comparison("line_counts", cv=2),
    "comparison_of_classes": comparison("line_classes", groups=np.arange(60) // 4, cv=2),
    "averaged": averaged("line"),
    "averaged_counts": averaged("line_counts"),
    "evidence": selected("evidence", "line", EVIDENCE, **ROUGH),
    "grid": (selected("grid_posterior", "line", "", max_points=520)[0], shown(of_grid)),
    "importance": selected("importance_sample", "line", "log_evidence ess", **FEW),
    "importance_of_counts": selected("importance_sample", "line_counts", "log_evidence", **FEW),
    "independence": selected("independence_chain", "line_classes", "accept_rate ess", **FEW),
    "point": selected("backpropagation", "gaussian_two", "log_likelihood", max_iter=5),
    "point_of_counts": selected("backpropagation", "counts", "log_likelihood", max_iter=5),
    "prior_predictive": selected("prior_predictive", "line", "functions", n_draws=5),
    "prior_of_table": selected("prior_predictive", "monotone_layers", "functions", n_draws=5),
    "effect": effect("default_counts", "depth"),
    "effect_of_two": effect("three_classes", "depth", "soil"),
    "effect_of_date": effect("table", "day"),
    "effect_of_order": effect("table", "size"),
    "estimate": (lambda: version1.spins().thermodynamics().entropy, attributes("real stderr")),
    "sensitivity": sensitivity("gaussian_two"),
    "sensitivity_of_classes": sensitivity("two_classes"),
    **{name: classical(name) for name in CLASSICAL.split()},
}
THINGS = {n: (partial(fitted, n), partial(of_network, name=n)) for n in NETWORKS} | RESULTS
UNFITTED = {
    "unfitted_regressor": NETWORKS["cutoffs"].unfitted,
    "unfitted_default": NETWORKS["monotone_mixture"].unfitted,
    "unfitted_classifier": NETWORKS["default_classes"].unfitted,
}
SETTINGS = [
    *version1.SETTINGS,
    *(bnnmc.LaplaceNoise(), bnnmc.MixtureNoise(2), bnnmc.Outcome(0, 5, step=0.5)),
]
# Calls that keep their finished fits in a folder.
FOLDERS = {
    "verdict_folder": lambda folder: (
        bnnmc.verdict(case("line").fitted(), cv=2, checkpoint=folder).skill
    ),
    "compare_folder": lambda folder: compared("line", cv=2, checkpoint=folder).held_out,
}
