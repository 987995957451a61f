"""What a release stored opens whole, answers as it did, and goes on as a valid run.

Nothing here depends on the draws that a seed gives, or on more than the public interface.
"""

import re
import subprocess
import sys
import warnings
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier

import bnnmc
from bnnmc.cli.main import main
from tests.storage import version1, version2
from tests.storage.released import (
    OwnRegressor,
    answers,
    contents,
    dump,
    n_rows_of,
    numbers,
    opened,
    unpacked,
)

pytestmark = pytest.mark.filterwarnings(
    "ignore::bnnmc.SamplingWarning", "ignore::bnnmc.DataWarning"
)

VERSIONS = {"1": version1, "2": version2}
each_version = pytest.mark.parametrize("version", VERSIONS.values(), ids=VERSIONS)
N_MORE = 12
HOLD_SERIES = "effect_of_date", "effect_of_order", "effect_of_two"
# Answers of format 2 that were changed on purpose. A transformed target's noise came from one row
# and is now averaged over all, and relevance no longer misses a rare flag.
TRANSFORMED = (
    "counts default_counts logarithmic ratings share updated warped_plain warped_two zeros"
)
NOISE = {"noise_cov", "noise_sd"}
CHANGED = dict.fromkeys(TRANSFORMED.split(), NOISE) | {"standard_table": {"relevance_"}}


def files_of(*groups, kinds=r".*"):
    """The files of the things in these groups of each version, such as its NETWORKS."""
    found = {
        f"{number}-{file}": (version, file)
        for number, version in VERSIONS.items()
        for file in sorted(contents(version.ARCHIVE))
        if any(name_of(file) in getattr(version, group) for group in groups)
        and re.fullmatch(kinds, file.partition(".")[2])
    }
    return pytest.mark.parametrize(("version", "file"), found.values(), ids=found)


def name_of(file):
    return file.partition(".")[0]


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # a pickle keeps its checkpoint


def stored(version, file):
    if sys.platform == "win32" and file in ("used.pickle", "used.joblib"):
        pytest.skip("its checkpoint is a PosixPath, which Windows cannot unpickle")
    if pd.__version__.startswith("2.") and name_of(file) in HOLD_SERIES:
        pytest.skip("it holds a Series of pandas 3, which pandas 2 cannot unpickle")
    return opened(unpacked(version.ARCHIVE, file))


def assert_as_recorded(found, wanted, where, changed=()):
    if isinstance(wanted, dict):
        for name, each in wanted.items():
            if name in changed:
                assert found[name][0] == each[0], where  # the shape
            else:
                assert_as_recorded(found[name], each, f"{where}, {name}", changed)
    elif isinstance(wanted, str):
        # An outcome now always names its noise.
        assert wanted in (found, re.sub(r", with .*", "", found)), where
    else:
        assert found[0] == wanted[0], where
        size = np.abs(np.nan_to_num(wanted[1], posinf=0, neginf=0)).max(initial=0)
        assert_allclose(found[1], wanted[1], rtol=1e-4, atol=2e-5 * size + 1e-12, err_msg=where)


def assert_answers(thing, version, file):
    name, recorded = name_of(file), answers(version.ARCHIVE)
    if version is version1:
        found = numbers(version.THINGS[name][1](thing))
        assert_allclose(found, recorded[name], rtol=1e-4, atol=1e-5)
    elif ".slim" in file:
        found = version.recorded(version.of_slim(thing, name))
        assert_as_recorded(found, recorded[f"{name}.slim"], name)
    else:
        found = version.recorded(version.THINGS[name][1](thing))
        changed = CHANGED.get(name.removesuffix("_posterior"), ())
        assert_as_recorded(found, recorded[name], name, changed)


@files_of("THINGS")
def test_it_answers_as_it_did_also_once_it_is_stored_again(version, file):
    thing, again = stored(version, file), Path("again" + Path(file).suffix)
    if again.suffix == ".bnn":
        thing.save(again)
    else:
        dump(thing, again)
    # A dump holds what a pickle does, so it need answer only once.
    for each in [opened(again)] if again.suffix == ".joblib" else [thing, opened(again)]:
        assert_answers(each, version, file)


def log_likelihoods(model):
    return model.posterior_.stats["log_likelihood"]


def assert_moving(model, rows, first=0):
    functions = model.function_draws(rows)[:, first:]
    assert np.isfinite(functions).all()
    assert np.ptp(functions, axis=1).reshape(len(functions), -1).any(axis=1).all()


def assert_level(found, usual, is_settled):
    """Log-likelihoods like the usual ones. A chain with a short warm-up may yet climb far."""
    assert np.isfinite(found).all()
    slack = 10 + 3 * np.std(usual)
    assert np.median(found) > np.min(usual) - slack
    assert np.median(found) < np.max(usual) + slack or not is_settled


def is_settled(version, file):
    return version is version2 and name_of(file) not in ("subclass", "in_descent")


@files_of("NETWORKS", kinds="bnn|pickle")
def test_a_network_resumes(version, file):
    model = stored(version, file)
    rows = version.further_rows(name_of(file), model)["X"]
    before, functions = model.posterior_, model.function_draws(rows)
    draws, stats, n = dict(before.draws), dict(before.stats), functions.shape[1]
    after = model.resume(N_MORE).posterior_
    assert log_likelihoods(model).shape == (len(functions), n + N_MORE)
    assert_allclose(model.function_draws(rows)[:, :n], functions, rtol=1e-5, atol=1e-6)
    for name in draws.keys() - NOISE:  # which for two warped targets shifts with the later draws
        assert_allclose(after.draws[name][:, :n], draws[name], rtol=1e-5, err_msg=name)
    for name, values in stats.items():
        assert_array_equal(after.stats[name][:, :n], values, err_msg=name)
    assert_moving(model, rows, n - 1)
    assert_level(log_likelihoods(model)[:, n:], stats["log_likelihood"], is_settled(version, file))


@files_of("STOPPED")
def test_a_stopped_run_is_finished(version, file):
    model, name = stored(version, file), name_of(file)
    was_sampling = not re.search("warmup|descent", name)
    before = log_likelihoods(model) if was_sampling else np.zeros((2, 0))
    found = log_likelihoods(model.resume())
    assert_array_equal(found[:, : before.shape[1]], before)
    if model.n_draws is None:
        assert max(30, before.shape[1] + 1) <= found.shape[1] <= 240
    else:
        assert found.shape == (2, model.n_draws)
    assert_moving(model, version.further_rows(name, model)["X"])
    if version is version2:
        usual = answers(version.ARCHIVE)[name]["log_likelihood"]
        assert_level(found, usual, is_settled(version, file))


def forecast(model, rows):
    """A mean, and the scale on which to judge a change in it."""
    if is_classifier(model):
        return model.predict_proba(rows), 0.3
    lower, middle, upper = model.predictive(rows).quantile([0.05, 0.5, 0.95])
    return middle, (upper - lower).mean(axis=0) / 2


@files_of("NETWORKS", "STOPPED", kinds="bnn")
def test_a_network_is_updated(version, file):
    model, name = stored(version, file), name_of(file)
    if name in version.STOPPED:
        model.resume()
    new = version.further_rows(name, model)
    n_rows, (before, scale) = n_rows_of(model), forecast(model, new["X"])
    with warnings.catch_warnings(record=True, action="always") as caught:
        model.update(**new)
    # Known errors no longer keep a target real and Gaussian, so that family is chosen again.
    is_changed = name == "censored_errors" or model._fit.model.effects.terms
    if not (is_changed or name in answers(version.ARCHIVE).get("updated afresh", [])):
        assert not [str(each.message) for each in caught if "fresh fit" in str(each.message)]
    assert n_rows_of(model) == n_rows + np.count_nonzero(new.get("sample_weight", np.ones(6)))
    assert_moving(model, new["X"])
    change = np.abs(forecast(model, new["X"])[0] - before) / scale
    assert change.mean() < (1 if is_settled(version, file) else 3)


@files_of("UNFITTED")
def test_an_unfitted_network_has_its_settings_and_fits(version, file):
    model = stored(version, file)
    assert model.get_params() == version.UNFITTED[name_of(file)]().get_params()
    assert_moving(model.fit(version1.X, version1.y > 1), version1.X)


@files_of("STOPPED", kinds="bnn")
def test_a_stored_network_has_the_settings_that_it_was_given(version, file):
    given = version.STOPPED[name_of(file)][0]
    made = given() if version is version1 else given.unfitted()
    assert clone(stored(version, file)).get_params() == made.get_params()


@each_version
def test_settings_and_unfitted_models_are_the_same(version):
    for found, made in zip(stored(version, "settings.pickle"), version.SETTINGS, strict=True):
        assert type(found) is type(made)
        assert {name: getattr(found, name) for name in vars(made) | vars(found)} == vars(made)


@each_version
def test_a_pickle_keeps_its_class_its_own_attributes_and_its_checkpoint(version):
    own = stored(version, "subclass.pickle")
    assert (type(own), own.note) == (OwnRegressor, "mine")
    assert stored(version, "in_warmup.pickle").checkpoint.endswith(".bnn")
    assert stored(version, "in_warmup.bnn").checkpoint is None


@each_version
def test_a_message_names_the_column(version):
    model = stored(version, "cli_regressor.bnn")
    rows = version.further_rows("cli_regressor", model)["X"]
    with pytest.raises(ValueError, match="column 'depth'"):
        model.predict(rows.assign(depth="deep"))


@each_version
@pytest.mark.parametrize("name", ["cli_regressor", "cli_classifier"])
def test_the_command_line_goes_on_with_its_file(version, name):
    model = stored(version, file := f"{name}.bnn")
    new, n_rows = version.further_rows(name, model), n_rows_of(model)
    target = "y" if version is version2 else "grade" if is_classifier(model) else "cost"
    new["X"].assign(**{target: new["y"]}).to_csv("new.csv", index=False)
    assert main(["predict", file, "new.csv", "-o", "predicted.csv"]) == 0
    assert len(Path("predicted.csv").read_text().splitlines()) == 7
    assert main(["resume", file, "--draws=2", "--jobs=1"]) == 0
    assert log_likelihoods(bnnmc.load(file)).shape == (2, 8)
    assert main(["update", file, "new.csv", "--jobs=1"]) == 0
    assert n_rows_of(bnnmc.load(file)) == n_rows + 6


@pytest.mark.parametrize(("version", "name"), [(version1, "hmc"), (version2, "two_classes")])
def test_a_dump_opens_with_its_arrays_mapped_read_only(version, name):
    model = joblib.load(unpacked(version.ARCHIVE, file := f"{name}.joblib"), mmap_mode="r")
    assert_answers(model, version, file)
    assert log_likelihoods(model.resume(2)).shape == (2, 8)


@each_version
def test_a_pickle_opens_before_bnnmc_is_imported(version):
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).summary())"
    data = contents(version.ARCHIVE)["grid.pickle"]
    assert b"1-1-1 tanh" in subprocess.check_output([sys.executable, "-c", code], input=data)


@each_version
def test_every_class_that_saves_has_a_file(version):
    exported = [getattr(bnnmc, name) for name in bnnmc.__all__]
    saving = {kind for kind in exported if isinstance(kind, type) and hasattr(kind, "save")}
    files = {f"{name}.bnn" for name in version.THINGS} & set(contents(version.ARCHIVE))
    assert {type(stored(version, file)) for file in files} == saving


def test_every_exported_class_has_a_pickle_of_format_2():
    exported = [getattr(bnnmc, name) for name in bnnmc.__all__]
    kinds = {kind for kind in exported if isinstance(kind, type) and not issubclass(kind, Warning)}
    things = [stored(version2, f"{name}.pickle") for name in version2.THINGS] + version2.SETTINGS
    lacking = {kind.__name__ for kind in kinds if not any(isinstance(t, kind) for t in things)}
    # The first is inside the priors, and the others are later than that format.
    later = {"Contrast", "Contributions", "Propagation", "Quantity", "Range", "Survival"}
    assert lacking == {"Constraint", *later}


def test_a_run_that_waits_beside_a_finished_model_is_taken_up():
    for file in "earlier.bnn", "earlier.bnn.partial":
        unpacked(version2.ARCHIVE, file)
    with pytest.warns(UserWarning, match="unfinished run"):
        assert_answers(bnnmc.load("earlier.bnn"), version2, "gaussian.bnn")
    before = log_likelihoods(bnnmc.load("earlier.bnn.partial"))
    assert main(["resume", "earlier.bnn.partial", "-o", "earlier.bnn", "--jobs=1"]) == 0
    model = bnnmc.load("earlier.bnn")
    assert (model.hidden, log_likelihoods(model).shape) == (3, (2, 6))
    assert_array_equal(log_likelihoods(model)[:, :2], before)


@pytest.mark.parametrize("name", version2.FOLDERS)
def test_a_folder_of_finished_fits_can_be_given_again(name):
    """Its fits may be made anew, but none is taken for damaged."""
    files = [file for file in contents(version2.ARCHIVE) if file.startswith(f"{name}/")]
    assert [unpacked(version2.ARCHIVE, file) for file in files]
    with warnings.catch_warnings(record=True, action="always") as caught:
        found = version2.FOLDERS[name](name)
    assert not [each.message for each in caught if "checkpoint" in str(each.message)]
    assert found.keys() == answers(version2.ARCHIVE)[name].keys()
    assert np.isfinite(list(found.values())).all()
