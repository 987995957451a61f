"""Things that a user of release d65c82a may have stored, and a question for each.

Under that release, `python -m tests.storage.released` wrote version1/stored.tar.xz: each thing
as a pickle, a joblib dump and, if it saves, a model file, with the answers. Never write it again.
"""

import json
import pickle
import shutil
import subprocess
import sys
import tarfile
import tempfile
import warnings
from contextlib import chdir, suppress
from functools import partial
from pathlib import Path
from unittest import mock

import joblib
import numpy as np
import pandas as pd
from scipy import sparse

import bnnmc
from tests import seeded_runs
from tests.seeded_runs import BOUNDS, TARGETS, X, Y, y

ARCHIVE = Path(__file__).resolve().with_name("version1") / "stored.tar.xz"
# Categories beside numbers, and a column with one category only.
FRAME = seeded_runs.FRAME.assign(site="north", wet=y > 1, rain=X[:, 1])
NAMED = pd.DataFrame(Y, columns=["yield", "cost"])
GRADES = pd.Series(seeded_runs.LABELS["3 classes"], name="grade")
NEW = FRAME[:3]
BITS = np.column_stack([X.mean(axis=0) < X, y > 1]).astype(int)
COUPLINGS = np.array([[0, 1, -0.5], [1, 0, 0], [-0.5, 0, 0]])
LONG_X = np.arange(2000)[:, None] / 1024
JEFFREYS = bnnmc.JeffreysPrior(infer_cutoffs=True, constraints=BOUNDS)


class OwnRegressor(bnnmc.BNNRegressor):
    """A user's subclass, with a constructor of its own."""

    def __init__(self, width=2):
        super().__init__(width, n_chains=2, n_warmup=4, n_draws=4, n_jobs=1, random_state=0)
        self.width, self.note = width, "mine"


regressor = partial(seeded_runs.estimator, hidden=2, n_warmup=10, n_draws=6)
classifier = partial(regressor, bnnmc.BNNClassifier)


def numbers(*values):
    return np.concatenate([np.ravel(np.asarray(value, dtype=float)) for value in values])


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
    "student": lambda: regressor(noise="student", hidden=(2, 2)).fit(X, **TARGETS["missing"]),
    "y_err": lambda: regressor(prior=JEFFREYS, dtype="float64").fit(X, **TARGETS["y_err"]),
    "known": lambda: regressor(noise=bnnmc.GaussianNoise([1, 2]), prior="gaussian").fit(X, Y),
    "uneven": lambda: regressor(noise="heteroscedastic", activation="logistic").fit(FRAME, Y),
    "raw": lambda: regressor(standardize=False, random_state=np.random.default_rng(0)).fit(X, y),
    "integrated": lambda: regressor(sampler="metropolis", prior="jeffreys", thin=2).fit(FRAME, Y),
    "paper": lambda: regressor(sampler=seeded_runs.CONJUGATE_SAMPLERS["paper"]).fit(X, y),
    "rejected": lambda: regressor(sampler=seeded_runs.SAMPLERS["sampled joint"]).fit(X, y),
    "bounded": lambda: regressor(prior=seeded_runs.OUTPUT_BOUNDS, activation="relu").fit(X, y),
    "grades": lambda: classifier().fit(FRAME, GRADES),
    "two_classes": lambda: classifier(sampler="metropolis", prior=JEFFREYS).fit(X, y > 1),
    "cli_regressor": lambda: from_command_line("--target cost --ignore grade"),
    "cli_classifier": lambda: from_command_line("--target grade --ignore cost"),
    "subclass": lambda: OwnRegressor().fit(FRAME, y),
}
# The estimator, its data, and after how many iterations of either chain it was stopped.
STOPPED = {
    "in_warmup": (regressor, FRAME, Y, 9),
    "in_sampling": (regressor, FRAME, Y, 25),
    "in_metropolis": (partial(classifier, sampler="metropolis", thin=2), FRAME, GRADES, 25),
    "in_descent": (regressor, LONG_X, np.arange(2000) % 5, 5),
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


def stopped(make, X, y, n_iterations):
    from bnnmc.inference import chain

    advance, budget = chain.Chain.advance, iter(range(n_iterations))

    def interrupted(self, stop):
        if next(budget, None) is None:
            raise KeyboardInterrupt
        return advance(self, stop)

    model = make(checkpoint="stopped.bnn")
    with (
        mock.patch.object(chain, "LONGEST_CHUNK", 1),
        mock.patch.object(chain.Chain, "advance", interrupted),
        suppress(KeyboardInterrupt),
    ):
        model.fit(X, y)
    return model


def draws(model):
    return numbers(*(values for _, values in sorted(model.posterior_.draws.items())))


def write(folder):
    def keep(name, thing, file=None):
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(thing))
        joblib.dump(thing, folder / f"{name}.joblib")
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
    for name, (make, *data, n_iterations) in STOPPED.items():
        keep(name, stopped(make, *data, n_iterations), "stopped.bnn")
        answers[name] = draws(make().fit(*data))
    for name, make in UNFITTED.items():
        keep(name, make())
        answers[name] = draws(make().fit(X, y > 1))
    keep("settings", SETTINGS)
    answers = {name: list(numbers(values)) for name, values in answers.items()}
    (folder / "answers.json").write_text(json.dumps(answers))


if __name__ == "__main__":
    from tests.storage import released  # so that a pickle names its classes by this path

    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as work, chdir(work):
        Path("stored").mkdir()
        released.write(Path("stored"))
        with tarfile.open(ARCHIVE, "x:xz") as archive:
            archive.add("stored")
