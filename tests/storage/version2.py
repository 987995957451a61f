"""Things that a user of release 0088aed may have stored, and the questions to ask of each.

Under that release, this module wrote version2_kinds.tar.xz. Never write it again.

| File | Holds |
| --- | --- |
| NAME.bnn, NAME.pickle, NAME.joblib | the thing, as it was made |
| NAME.used.pickle | the thing once it has answered, with all that it caches |
| NAME.slim.bnn, NAME.slim.pickle | a slim network |
"""

import json
import shutil
import warnings
import zipfile
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

import numpy as np

import bnnmc
from bnnmc.cli.main import main
from tests.storage import version1
from tests.storage.released import OwnRegressor, dump, stopped, write_archive
from tests.storage.version2_networks import COMMANDS, NETWORKS, STOPPED, X, network, y, z

ARCHIVE = Path(__file__).resolve().with_name("version2_kinds.tar.xz")
MOST_RECORDED = 24
CHAIN = "bnnmc.inference.mcmc.chain"  # in that release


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


def decoded(value):
    """A manifest's content as plain dicts and lists. An array is the name of its member."""
    if isinstance(value, list):
        return [decoded(each) for each in value]
    if not isinstance(value, dict):
        return value
    [(tag, inner)] = value.items()
    if tag == "object":
        return {"class": inner[0]} | {name: decoded(each) for name, each in inner[1].items()}
    return dict(decoded(inner)) if tag == "dict" else decoded(inner)


def kinds_in(path):
    """Words for what a network's file holds, from its manifest."""
    manifest = json.loads(zipfile.ZipFile(path).read("manifest.json"))
    assert manifest["version"] == 2
    state = decoded(manifest["content"])
    fit = state["fit_"]
    model, run = fit["model"], fit["run"]
    family, encoding, rows = model["family"], model["encoding"], model["rows"]
    noise, links = family.get("noise", {}), family.get("links", [])
    kind = {"elliptical": "student" if family.get("df") else "gaussian"}.get(family["kind"])
    kind = "uneven" if family.get("heteroscedastic") else kind or family["kind"]
    kind = "known" if noise.get("known_sd") else kind
    if kind == "latent":
        kind += f" {family['n_parts']}" + " varying" * family["varying"]
    arrays = np.load(path)
    targets, sides = arrays[rows["y"]], rows.get("censored")
    traits = {
        f"{family.get('n_classes')} classes": "n_classes" in family,
        f"{targets.shape[1]} targets": True,
        "errors": rows["errors"],
        "gaps": np.isnan(targets).any(),
        "censored": sides and {-1, 1} <= set(arrays[sides].ravel()),
        "known": family.get("known_sd"),
        "jeffreys": model["prior_settings"]["class"] == "JeffreysPrior",
        "tails" if family.get("has_tails") else "no tails": links,
        "bent": any(link["is_bent"] for link in links),
        "straight": any(not link["is_bent"] for link in links),
        "steps": any(link["step"] for link in links),
        "floor": any(k["lower"] == 0 and not (k["upper"] or k["step"]) for k in links),
        "two bounds": any(None not in (link["lower"], link["upper"]) for link in links),
    }
    done = min(chain["done"] for chain in run["chains"])
    stage = "warm-up" if done < run["n_warmup"] else "sampling"
    is_stopped = done < run["n_warmup"] + run["n_draws"]
    flags = {
        "auto" if encoding["auto"] else "standard": True,
        "raw": not model["standardize"],
        "sampled cells": encoding["n_missing"],
        "filled cells": encoding["auto"] and len(encoding["filled"]),
        "monotone": any(feature["sign"] for feature in encoding["features"]),
        "constraints": model["prior_settings"]["constraints"],
        "repeats": model["repeat_correlation"],
        "rejected": fit["sampler"].get("keep_rejected"),
        "command line": "_table_notes_" in state,
        "open-ended " * ("check_every" in fit["tuning"]) + stage: is_stopped,
        "descent": len(targets) >= 2000 and done < 0.4 * run["n_warmup"],
    }
    return {
        *(f"{kind}: {name}" for name, holds in traits.items() if holds),
        *(name for name, holds in flags.items() if holds),
        *(feature["kind"] for feature in encoding["features"]),
        *(column["type"] for column in model["columns"]),
        *(model[name] for name in ("dtype", "activation", "output_weights")),
        model["prior_settings"]["class"],
        *fit["tuning"],
    }


FAMILY_KINDS = {
    "categorical": "2 classes, 3 classes",
    **dict.fromkeys(
        ["gaussian", "known", "student", "uneven"], "1 targets, 2 targets, errors, gaps"
    ),
    "laplace": "1 targets, 2 targets",
    "warped": "straight, bent, floor, two bounds, 2 targets, tails, no tails",
    "latent 1": "steps, floor, censored, known, errors, 2 targets, jeffreys",
    "latent 1 varying": "two bounds",
    **dict.fromkeys(["latent 2", "latent 3", "latent 3 varying"], "1 targets"),
    "latent 2 varying": "tails, no tails, steps, errors, 2 targets",
}
OTHER_KINDS = (
    "value, logarithm, steps, cycle, dummies, embedding, flag, sampled cells, filled cells, "
    "number, category, ordered, date, time, duration, unused, monotone, constraints, auto, "
    "standard, raw, float32, float64, tanh, logistic, relu, repeats, HierarchicalPrior, "
    "JeffreysPrior, GaussianPrior, conditional, sampled, integrated, least_squares, rejected, "
    "persistence, shear, check_every, smooth, command line, warm-up, descent, sampling, "
    "open-ended warm-up, open-ended sampling"
)


STAGES = {"warm-up", "sampling", "open-ended warm-up", "open-ended sampling"}


def check_kinds(folder):
    wanted = {f"{kind}: {t}" for kind, traits in FAMILY_KINDS.items() for t in traits.split(", ")}
    files = [folder / f"{name}.bnn" for name in [*NETWORKS, *STOPPED] if name != "subclass"]
    lacking = (wanted | set(OTHER_KINDS.split(", "))).difference(*map(kinds_in, files))
    assert not lacking, lacking


def updates_afresh(model, name):
    with warnings.catch_warnings(record=True, action="always") as caught:
        model.update(**case(name).new_rows)
    return any("fresh fit" in str(warning.message) for warning in caught)


def write(folder):
    found = {"updated afresh": []}
    for k, (name, (make, question)) in enumerate(THINGS.items()):
        thing = make()
        dump(thing, folder / f"{name}.pickle")
        if k % 8 == 0:  # a dump holds what a pickle does
            dump(thing, folder / f"{name}.joblib")
        if name in COMMANDS:
            shutil.copy(f"{name}.bnn", folder)
        elif hasattr(thing, "save") and name != "subclass":
            thing.save(folder / f"{name}.bnn")
        found[name] = recorded(question(thing))
        dump(thing, used := folder / f"{name}.used.pickle")
        if used.read_bytes() == (folder / f"{name}.pickle").read_bytes():
            used.unlink()
        if name in NETWORKS and name != "subclass":
            thing.save(folder / f"{name}.slim.bnn", slim=True)
            slim = bnnmc.load(folder / f"{name}.slim.bnn")
            found[f"{name}.slim"] = recorded(of_slim(slim, name))
            if k % 5 == 0:
                dump(slim, folder / f"{name}.slim.pickle")
        if name in NETWORKS and updates_afresh(make_network(name), name):
            found["updated afresh"].append(name)
    for name, (each, n_iterations) in STOPPED.items():
        model = stopped(each.unfitted(checkpoint=f"{name}.bnn"), each.rows, n_iterations, CHAIN)
        dump(model, folder / f"{name}.pickle")
        shutil.copy(f"{name}.bnn", folder)
        assert STAGES & kinds_in(f"{name}.bnn"), name
        found[name] = {"log_likelihood": model.resume().posterior_.stats["log_likelihood"].tolist()}
        if updates_afresh(model, name):
            found["updated afresh"].append(name)
    # A stopped run goes beside a finished model, and not in its place.
    shutil.copy(folder / "gaussian.bnn", path := folder / "earlier.bnn")
    later = NETWORKS["gaussian"]
    stopped(later.unfitted(hidden=3, checkpoint=path), later.rows, 85, CHAIN)
    assert (folder / "earlier.bnn.partial").exists()
    for name, call in FOLDERS.items():
        found[name] = call(folder / name)
    for name, make in UNFITTED.items():
        dump(make(), folder / f"{name}.pickle")
    dump(SETTINGS, folder / "settings.pickle")
    check_kinds(folder)
    return found


if __name__ == "__main__":
    write_archive(ARCHIVE, write)
