"""How version2_kinds.tar.xz was written under release 0088aed, and checked to hold every kind.

Never write it again.
"""

import json
import shutil
import warnings
import zipfile

import numpy as np

import bnnmc
from tests.storage.released import dump, stopped, write_archive
from tests.storage.version2 import (
    ARCHIVE,
    FOLDERS,
    SETTINGS,
    THINGS,
    UNFITTED,
    case,
    make_network,
    of_slim,
    recorded,
)
from tests.storage.version2_networks import COMMANDS, NETWORKS, STOPPED

CHAIN = "bnnmc.inference.mcmc.chain"  # in that release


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
