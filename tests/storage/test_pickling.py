"""A pickle holds the model file's state, and whatever else the user set."""

import copy
import io
import pickle
from importlib import import_module

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import bnnmc
from bnnmc.storage import model_file
from tests.storage.released import OwnRegressor
from tests.storage.version1 import FRAME, THINGS, draws, regressor, y

pytestmark = pytest.mark.filterwarnings("ignore::bnnmc.SamplingWarning")

COPIES = [copy.copy, copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))]


def classes_named(model):
    found = set()

    class Spy(pickle.Unpickler):
        def find_class(self, module, name):
            found.update([name] if module.startswith("bnnmc") else [])
            return super().find_class(module, name)

    Spy(io.BytesIO(pickle.dumps(model))).load()
    return found


@pytest.mark.parametrize("name", ["used", "y_err", "grades", "linear", "boltzmann", "markov"])
def test_a_pickle_names_only_public_classes_and_carries_the_version(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = THINGS[name][0]()
    assert classes_named(model) <= set(bnnmc.__all__)
    data = pickle.dumps(model)
    monkeypatch.setattr(model_file, "FORMAT_VERSION", 1)
    with pytest.raises(ValueError, match=r"this pickle has format version 3, newer .* upgrade"):
        pickle.loads(data)


@pytest.mark.parametrize("duplicate", COPIES)
def test_a_subclass_keeps_its_fit_its_checkpoint_and_any_attribute(duplicate, tmp_path):
    model = OwnRegressor(3).fit(FRAME, y)
    model.hook, model.owners = np.add, [model]
    other = duplicate(model)
    assert (type(other), other.width, other.note, other.hook) == (OwnRegressor, 3, "mine", np.add)
    assert other.owners[0] is (model if duplicate is copy.copy else other)
    assert_array_equal(draws(other.resume(2)), draws(model.resume(2)))
    model.checkpoint = tmp_path / "model.bnn"
    assert duplicate(model).checkpoint == model.checkpoint


@pytest.mark.parametrize("duplicate", COPIES)
@pytest.mark.parametrize(
    "model",
    [
        regressor(sampler=bnnmc.Metropolis(proposal=np.add), hidden="checked only by fit"),
        bnnmc.BayesianLinearRegression(2),
    ],
)
def test_an_unfitted_estimator_is_kept_as_it_is(duplicate, model):
    assert vars(duplicate(model)) == vars(model)


def test_a_shallow_copy_shares_the_draws():
    model = regressor().fit(FRAME, y)
    assert copy.copy(model).posterior_ is model.posterior_


def test_only_the_old_modules_are_made_up():
    assert import_module("bnnmc.model.priors").Constraint is bnnmc.Constraint
    with pytest.raises(ModuleNotFoundError):
        import_module("bnnmc.model.other")
