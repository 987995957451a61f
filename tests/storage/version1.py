"""Things that a user of release d65c82a may have stored, and a question for each.

Under that release, this module wrote version1/stored.tar.xz: each thing as a pickle, a joblib dump
and, if it saves, a model file, with the answers. Never write it again.
"""

import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

import bnnmc
from tests.storage.released import OwnRegressor, dump, numbers, stopped, write_archive

ARCHIVE = Path(__file__).resolve().with_name("version1") / "stored.tar.xz"
rng = np.random.RandomState(0)  # NumPy keeps this stream the same in every release
ALL_X = rng.normal(size=(2100, 2)) * [1, 30] + [0, 100]
ALL_Y = np.column_stack([ALL_X[:, 0] ** 2, ALL_X[:, 1] / 5]) + rng.normal(size=(2100, 2))
X, Y, y = ALL_X[:40], ALL_Y[:40], ALL_Y[:40, 0]
# Categories beside numbers, and a column with one category only.
FRAME = pd.DataFrame({"depth": X[:, 0], "soil": rng.choice(["clay", "sand", "silt"], 40)})
FRAME = FRAME.assign(site="north", wet=y > 1, rain=X[:, 1])
ERRORS = rng.uniform(0.1, 1, Y.shape)
GAPPY = np.where(np.arange(80).reshape(40, 2) % 7, Y, np.nan)
NAMED = pd.DataFrame(Y, columns=["yield", "cost"])
GRADES = pd.Series(np.array(["a", "b", "c"])[np.digitize(y, [0, 1.5])], name="grade")
NEW = FRAME[:3]
BITS = np.column_stack([X.mean(axis=0) < X, y > 1]).astype(int)
COUPLINGS = np.array([[0, 1, -0.5], [1, 0, 0], [-0.5, 0, 0]])
LONG_X = np.arange(2000)[:, None] / 1024
BOUNDS = [bnnmc.Constraint("input", lower=0, index=0), bnnmc.Constraint("bias", -2, 3)]
OUTPUT_BOUNDS = bnnmc.HierarchicalPrior(
    [bnnmc.Constraint("output", upper=0), bnnmc.Constraint("output_bias", 0, 4)]
)
JEFFREYS = bnnmc.JeffreysPrior(infer_cutoffs=True, constraints=BOUNDS)
PAPER = bnnmc.Metropolis("least_squares", step=0.01, adapt=False, n_steps=1)
REJECTING = bnnmc.Metropolis("sampled", proposal="joint", n_steps=8, keep_rejected=True)
SMALL = {"hidden": 2, "n_chains": 2, "n_warmup": 10, "n_draws": 6, "n_jobs": 1, "random_state": 1}
# The values that give that release's behaviour, of settings that it lacked or whose default moved.
AS_RELEASED = {"inputs": "standard", "outcome": "real", "noise": "gaussian"}


def estimator(kind, **settings):
    known = kind().get_params()
    return kind(**{k: v for k, v in AS_RELEASED.items() if k in known} | SMALL | settings)


regressor = partial(estimator, bnnmc.BNNRegressor)
classifier = partial(estimator, bnnmc.BNNClassifier)


def of_predictive(p):
    return numbers(p.mean, p.std, p.cov, *p.interval(0.8), p.cdf(p.mean))


def of_posterior(p):
    named = [*sorted(p.draws.items()), *sorted(p.stats.items())]
    return numbers(*(values for _, values in named), p.diagnostics.accept_rate, bool(p.summary()))


def of_networks(result, rows=NEW):
    try:
        found = of_predictive(result.predictive(rows))
    except (TypeError, AttributeError):  # classes have no predictive
        found = result.predict_proba(rows)
    return numbers(found, bool(repr(result)))


def of_estimator(model):
    rows = NEW[model.feature_names_in_] if hasattr(model, "feature_names_in_") else X[:3]
    found = of_networks(model, rows), of_posterior(model.posterior_), model.relevance_
    return numbers(*found, model.function_draws(rows), model.input_range_)


def used(thing, question):
    """With all that it caches."""
    question(thing)
    return thing


def from_command_line(options):
    FRAME.drop(columns="wet").assign(grade=GRADES, cost=y).to_csv("table.csv", index=False)
    line = f"-m bnnmc fit table.csv {options} --hidden 2 --chains 2 --warmup 10 --draws 6 -o cli"
    subprocess.run([sys.executable, *line.split()], check=True, capture_output=True)
    return bnnmc.load("cli")


NETWORKS = {
    "hmc": lambda: regressor().fit(FRAME, NAMED, np.arange(40) % 3),
    "used": lambda: used(regressor(checkpoint=Path("own.bnn")).fit(FRAME, y), of_estimator),
    "student": lambda: regressor(noise="student", hidden=(2, 2)).fit(X, GAPPY),
    "y_err": lambda: regressor(prior=JEFFREYS, dtype="float64").fit(X, Y, y_err=ERRORS),
    "known": lambda: regressor(noise=bnnmc.GaussianNoise([1, 2]), prior="gaussian").fit(X, Y),
    "uneven": lambda: regressor(noise="heteroscedastic", activation="logistic").fit(FRAME, Y),
    "raw": lambda: regressor(standardize=False, random_state=np.random.default_rng(0)).fit(X, y),
    "integrated": lambda: regressor(sampler="metropolis", prior="jeffreys", thin=2).fit(FRAME, Y),
    "paper": lambda: regressor(sampler=PAPER).fit(X, y),
    "rejected": lambda: regressor(sampler=REJECTING).fit(X, y),
    "bounded": lambda: regressor(prior=OUTPUT_BOUNDS, activation="relu").fit(X, y),
    "grades": lambda: classifier().fit(FRAME, GRADES),
    "two_classes": lambda: classifier(sampler="metropolis", prior=JEFFREYS).fit(X, y > 1),
    "cli_regressor": lambda: from_command_line("--target cost --ignore grade"),
    "cli_classifier": lambda: from_command_line("--target grade --ignore cost"),
    "subclass": lambda: OwnRegressor().fit(FRAME, y),
}
# The estimator, its data, and after how many iterations of either chain it was stopped.
STOPPED = {
    "in_warmup": (regressor, {"X": FRAME, "y": Y}, 9),
    "in_sampling": (regressor, {"X": FRAME, "y": Y}, 25),
    "in_metropolis": (
        partial(classifier, sampler="metropolis", thin=2),
        {"X": FRAME, "y": GRADES},
        25,
    ),
    "in_descent": (regressor, {"X": LONG_X, "y": np.arange(2000) % 5}, 5),
}
UNFITTED = {
    "unfitted_regressor": lambda: regressor(prior=JEFFREYS, sampler=bnnmc.HMC(3)),
    "unfitted_classifier": classifier,
}


def selected(function, settings=(), X=FRAME, y=y, **options):
    make = classifier if y is GRADES else regressor
    return lambda: getattr(bnnmc, function)(make(hidden=1, **dict(settings)), X, y, **options)


def compared():
    models = {"line": bnnmc.BayesianLinearRegression(), "network": regressor(hidden=1)}
    return bnnmc.compare(models, X, X[:, 0] + y / 3, n_folds=2, tolerance=1, effort=0.02)


def averaged():
    comparison = compared()
    comparison.weights = {"line": 0.5, "network": 0.5}
    return comparison.predictive(X[:3])


def of_grid(grid):
    found = grid.log_evidence, grid.points[:5], grid.cell_sizes[:5], *grid.marginal(bins=3)
    return numbers(of_networks(grid, X[:3, :1]), *found)


def scores(rows):
    return lambda model: numbers(model.score_samples(rows), model.transform(rows))


def attributes(names):
    return lambda thing: numbers(*(getattr(thing, n) for n in names.split()), bool(repr(thing)))


def hmc():
    return NETWORKS["hmc"]()


def linear():
    return bnnmc.BayesianLinearRegression().fit(X, Y)


def rbm():
    return bnnmc.RBM(2, n_epochs=2, random_state=0).fit(BITS)


def spins(couplings=COUPLINGS):
    return bnnmc.SpinSystem(couplings, 0.3)


few = {"n_draws": 30, "proposal": "prior"}
# Each name has a function that makes the thing, and one that asks it for numbers.
THINGS = {name: (make, of_estimator) for name, make in NETWORKS.items()} | {
    "posterior": (lambda: hmc().posterior_, of_posterior),
    "used_posterior": (lambda: used(NETWORKS["uneven"]().posterior_, of_posterior), of_posterior),
    "class_posterior": (lambda: NETWORKS["grades"]().posterior_, of_posterior),
    "diagnostics": (lambda: hmc().posterior_.diagnostics, attributes("accept_rate converged")),
    "summary": (lambda: hmc().posterior_.summary(), lambda t: [len(t), len(t._repr_html_())]),
    "predictive": (lambda: hmc().predictive(NEW, y_err=0.5), of_predictive),
    "used_predictive": (
        lambda: used(NETWORKS["student"]().predictive(X[:3]), of_predictive),
        of_predictive,
    ),
    "function": (lambda: NETWORKS["uneven"]().predictive(NEW, noise=False), of_predictive),
    "weighted": (lambda: NETWORKS["rejected"]().predictive(X[:3], rejected=True), of_predictive),
    "own_density": (
        lambda: bnnmc.sample(lambda x: -x @ x, [0, 1], n_warmup=9, n_draws=6, random_state=0),
        of_posterior,
    ),
    "evidence": (
        selected("evidence", tolerance=1, effort=0.02),
        attributes("log_evidence stderr log_occam_factor"),
    ),
    "comparison": (compared, partial(of_networks, rows=X[:3])),
    "averaged": (averaged, of_predictive),
    "grid": (selected("grid_posterior", {"prior": "gaussian"}, X[:, :1], max_points=600), of_grid),
    "importance": (selected("importance_sample", **few), of_networks),
    "independence": (selected("independence_chain", y=GRADES, **few), of_networks),
    "point": (selected("backpropagation", max_iter=5), of_networks),
    "prior_predictive": (selected("prior_predictive", n_draws=5), of_networks),
    "linear": (linear, lambda m: numbers(of_predictive(m.predictive(X[:3])), m.coef_cov_)),
    "linear_predictive": (lambda: linear().predictive(X[:3]), of_predictive),
    "ppca": (lambda: bnnmc.PPCA(1).fit(X), scores(X[:3])),
    "gtm": (lambda: bnnmc.GTM(1, grid_size=4, n_basis=2, max_iter=3).fit(X), scores(X[:3])),
    "boltzmann": (lambda: bnnmc.BoltzmannMachine(1, n_iter=3).fit(BITS), scores(BITS[:3])),
    "rbm": (lambda: used(rbm(), scores(BITS[:3])), scores(BITS[:3])),
    "log_partition": (lambda: rbm().log_partition(), attributes("value stderr")),
    "dbn": (
        lambda: bnnmc.DBN((3, 2), n_epochs=2, discriminative_epochs=2).fit(BITS, GRADES),
        lambda model: model.predict_proba(BITS[:3]),
    ),
    "markov": (
        lambda: used(bnnmc.MarkovChain([[0.9, 0.1], [0.4, 0.6]], ["a", "b"]), repr),
        lambda chain: numbers(chain.passage_times("b"), chain.stationary_distributions),
    ),
    "spins": (spins, lambda system: system.energy(2 * BITS[:3] - 1)),
    "sparse_spins": (lambda: spins(sparse.csr_array(COUPLINGS)), lambda s: s.log_partition()),
    "thermodynamics": (lambda: spins().thermodynamics(), attributes("entropy reliable")),
    "distribution": (lambda: bnnmc.BoltzmannDistribution([0, 1]), attributes("probabilities")),
    "annealed": (lambda: bnnmc.anneal(spins(), n_steps=5), attributes("energy state trace")),
}
# These must come back with the same settings.
SETTINGS = [
    *(bnnmc.HMC(3), bnnmc.Metropolis("sampled", proposal=np.add)),
    *(JEFFREYS, bnnmc.GaussianPrior(2), bnnmc.HierarchicalPrior(BOUNDS)),
    *(bnnmc.GaussianNoise([1, 2]), bnnmc.StudentNoise(3), bnnmc.HeteroscedasticNoise()),
    *(bnnmc.BayesianLinearRegression(2), bnnmc.PPCA(1), bnnmc.GTM(1), bnnmc.RBM(2)),
    *(bnnmc.DBN((3, 2)), bnnmc.BoltzmannMachine(1)),
]


def further_rows(name, model):
    """The arguments of an update: six rows that the network has not seen."""
    if name == "in_descent":
        return {"X": LONG_X[:6] + 1 / 2048, "y": np.arange(6) % 5}
    new, targets = ALL_X[40:46], ALL_Y[40:46]
    first = targets[:, 0]
    if hasattr(model, "feature_names_in_"):
        new = FRAME[:6].assign(depth=new[:, 0], rain=new[:, 1], wet=first > 1)
        new = new[model.feature_names_in_].reset_index(drop=True)
    if hasattr(model, "classes_"):
        edges = [1] if len(model.classes_) == 2 else [0, 1.5]
        return {"X": new, "y": model.classes_[np.digitize(first, edges)]}
    found = {"X": new, "y": targets if model.predict(new).size > 6 else first}
    return found | ({"y_err": 0.5} if name == "y_err" else {})


def draws(model):
    return numbers(*(values for _, values in sorted(model.posterior_.draws.items())))


def write(folder):
    def keep(name, thing, file=None):
        dump(thing, folder / f"{name}.pickle")
        dump(thing, folder / f"{name}.joblib")
        if file:
            shutil.copy(file, folder / f"{name}.bnn")

    answers = {}
    for name, (make, question) in THINGS.items():
        thing, file = make(), "cli" if name.startswith("cli") else None
        if hasattr(thing, "save") and name != "subclass" and not file:
            thing.save(file := "model.bnn")
        keep(name, thing, file)
        answers[name] = question(thing)
        if name in NETWORKS:
            answers[f"{name} resumed"] = draws(thing.resume(2))
    for name, (make, data, n_iterations) in STOPPED.items():
        model = make(checkpoint="stopped.bnn")
        keep(name, stopped(model, data, n_iterations, "bnnmc.inference.chain"), "stopped.bnn")
        answers[name] = draws(make().fit(**data))
    for name, make in UNFITTED.items():
        keep(name, make())
        answers[name] = draws(make().fit(X, y > 1))
    keep("settings", SETTINGS)
    return {name: list(numbers(values)) for name, values in answers.items()}


if __name__ == "__main__":
    write_archive(ARCHIVE, write)
