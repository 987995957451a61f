"""From format 2, which had no plan: a network's flags and its sampler's sizes stood for one.

The constants that it read on resuming are frozen here.
"""

from dataclasses import replace

import numpy as np

from bnnmc.data.stored import Saved
from bnnmc.inference.mcmc.length import RunLength, Stopping
from bnnmc.inference.samplers.hmc import HMC, Trajectories
from bnnmc.inference.samplers.metropolis import Metropolis, Walk
from bnnmc.inference.samplers.sampler import Moves
from bnnmc.model.model import Model
from bnnmc.model.priors import JeffreysPrior

# By the type of a column, the entries that it lacked, at the values that give its behaviour.
LATER_ENTRIES: dict[str, Saved] = {
    "number": {"decimal": None, "sentinels": (), "currency": None},
    "date": {"first_year": 1969},
    "unused": {"labels": None},
}


def estimator_state(state: Saved) -> Saved:
    """A network estimator's state in format 3, from a file's or a pickle's."""
    roles = {"time": "auto", "group": None, "treatment": None}
    state = {"missing_values": "auto", "effort": 1.0} | roles | state
    if "fit_" not in state:
        return state
    state, fit = _with_same_prior(state)
    model = model_state(fit["model"])
    if "slim" in fit:
        n_chains, n_draws = fit["draws"].shape[:2]
        lengths, tuning = {"n_warmup": state["n_warmup"] or 0, "n_draws": n_draws, "thin": 1}, {}
        rest = {name: fit[name] for name in ("slim", "draws", "extremes", "relevance")}
    else:
        n_chains, tuning, rest = len(fit["run"]["chains"]), fit["tuning"], {"run": fit["run"]}
        lengths = {name: fit["run"][name] for name in ("n_warmup", "n_draws", "thin")}
    stopping = None
    if "check_every" in tuning:
        stopping = Stopping(tuning["check_every"], 0.07, tuning["budget"], tuning["n_steps"], 0.15)
    plan = {
        "model": model,
        "sampler": fit["sampler"],
        "moves": _moves(fit["sampler"], {"n_steps": 0, "length": 0} | tuning, model).to_saved(),
        "length": RunLength(n_chains, stopping=stopping, **lengths).to_saved(),
        "findings": {
            "may_be_precise": fit["model"]["may_be_precise"],
            "n_rows": fit["model"]["n_tried_rows"],
        },
        "reasons": {},
    }
    return state | {"fit_": {"plan": plan} | rest}


def _with_same_prior(state: Saved) -> tuple[Saved, Saved]:
    """The state and its fit, with settings that today give the prior that the fit had.

    Under the Jeffreys prior, it was the sampler that decided on Gaussian output weights.
    """
    fit = state["fit_"]
    sampler, prior = fit["sampler"], fit["model"]["prior_settings"]
    if not isinstance(prior, JeffreysPrior):
        return state, fit
    mode = fit["model"]["output_weights"]
    if mode == "integrated" and prior.output_scale is None:
        stated = replace(sampler, output_weights=mode)
        is_unchanged = state["sampler"] in (sampler, "metropolis")
        return state | {"sampler": stated} if is_unchanged else state, fit | {"sampler": stated}
    if mode in ("conditional", "sampled") and prior.output_scale is not None:
        meant = replace(prior, output_scale=None)
        state = state | {"prior": meant} if state["prior"] == prior else state
        return state, fit | {"model": fit["model"] | {"prior_settings": meant}}
    return state, fit


def model_state(old: Saved) -> Saved:
    kept = "target_names", "flat", "standardize", "encoding", "prior_settings", "prior", "dtype"
    network = {"kind": "network", "hidden": old["hidden"], "activation": old["activation"]}
    new = {name: old[name] for name in kept} | {
        "columns": [LATER_ENTRIES.get(each["type"], {}) | each for each in old["columns"]],
        "training": _training(old) if "rows" in old else None,
        "terms": [network, *[{"kind": "linear"}] * old["encoding"]["auto"]],
        "family": _family(old["family"]),
        "output_weights": old["output_weights"],
    }
    if new["output_weights"] == "conditional":  # which then meant: where that is possible
        model = Model.from_saved(new | {"output_weights": "joint"})
        is_bound = any(c.group.startswith("output") for c in model.prior_settings.constraints)
        is_large = not model.training or len(model.distinct) * model.layout.hidden[-1] > 10**7
        if is_bound or is_large or model.obstacle_to("conditional"):
            new["output_weights"] = "joint"
    return new


def _training(old: Saved) -> Saved:
    rows = old["rows"]
    fields = {"y_err": rows["errors"], "censored": rows.get("censored")}
    return {
        "rows": {name: rows[name] for name in ("X", "y", "weights")} | {"fields": fields},
        "weighting": {"repeat_correlation": old["repeat_correlation"]},
    }


def _family(old: Saved) -> Saved:
    if old["kind"] == "categorical":
        return old
    targets, distribution = old["targets"], _distribution(old)
    real = {"lower": None, "upper": None, "step": None, "inclusive": True, "origin": 0.0}
    links = old.get("links") or [
        real | {"knots": np.array([center]), "slopes": np.array([scale]), "is_bent": False}
        for center, scale in zip(targets["center"], targets["scale"], strict=True)
    ]
    return {
        "kind": "regression",
        "distribution": distribution,
        "transformations": [
            each | {"ratio": None, "powers": np.array([1.0 * each["is_bent"], 0]), "is_soft": False}
            for each in links
        ],
        "targets": targets,
        "identities": None,
        "tails": [0.005 * old.get("varying", False), 0.2, np.inf] if old.get("has_tails") else None,
    }


def _distribution(old: Saved) -> Saved:
    kind, n, df = old["kind"], len(old["targets"]["scale"]), old.get("df", 0)
    if kind == "latent" and (old["n_parts"] > 1 or old["varying"]):
        kept = "varying", "spreads", "floors", "ceilings", "gain", "priors"
        return {"kind": "mixture", "n_components": old["n_parts"]} | {k: old[k] for k in kept}
    if kind == "latent":
        noise = {"floor": 1e-4, "gamma": (0.5, 0.5), "jeffreys": None, "known_sd": old["known_sd"]}
    else:
        noise = old["noise"]
    is_correlated = {"elliptical": True, "warped": True, "laplace": False, "latent": False}[kind]
    return {
        "kind": "location_scale",
        "standard": "laplace" if kind == "laplace" else "student" if df else "normal",
        "df": df,
        "covariance": noise | {"size": n, "is_correlated": is_correlated},
        "is_heteroscedastic": old.get("heteroscedastic", False),
    }


def _moves(sampler: HMC | Metropolis, tuning: Saved, saved_model: Saved) -> Moves:
    """A slim file kept no sizes, which are then 0."""
    model, n_steps = Model.from_saved(saved_model), int(tuning["n_steps"])
    hidden, n_scales = model.layout.hidden, int(model.prior.free_scales.sum())
    if isinstance(sampler, Metropolis):
        by_unit = sampler.proposal == "unit" or not (sampler.proposal or sampler.step or hidden[1:])
        n_stretches = min(n_scales, 1 + n_steps // (4 if by_unit else 8))
        return Walk(
            adapt=sampler.adapt,
            held_share=0.1,
            n_stretches=0 if model.is_least_squares else n_stretches,
            n_steps=n_steps,
            by_unit=by_unit,
            step=sampler.step or 0,
            jitter=1.5 * (by_unit and sampler.step is None),
            keep_rejected=sampler.keep_rejected,
        )
    jumps = model.output_weights == "conditional" and len(hidden) == 1 and hidden[0] <= 100
    has_jeffreys = any(group.jeffreys for group in model.prior.groups)
    descends = model.training is not None and len(model.distinct) >= 2000 and "smooth" not in tuning
    return Trajectories(
        adapt=sampler.adapt,
        held_share=0.1,
        n_stretches=min(n_scales, 1 + n_steps // 8),
        fewest_steps=sampler.n_steps or min(4, n_steps),
        most_steps=n_steps,
        length=tuning["length"],
        step=sampler.step or 0.3,
        jitter=0 if sampler._moves_as_given else 0.7,
        target_accept=sampler.target_accept,
        persistence=tuning.get("persistence", 0),
        tolerance=10.0,
        reparameterized="shear" in tuning,
        jump_steps=tuning.get("jump_steps", 13 * n_steps) * (jumps and not sampler.n_steps),
        n_flips=(1 + min(n_steps // 8, model.layout.n_weights)) * has_jeffreys,
        descent_share=0.4 * descends,
        learning_rate=0.01,
    )
