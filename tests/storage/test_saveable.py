"""What goes into a model file comes out the same."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

import bnnmc
from bnnmc.storage.saveable import Saveable


class Box(Saveable):
    def __init__(self, value):
        self.value = value

    @cached_property
    def derived(self):
        return object()

    def _check_loaded(self):
        if isinstance(self.value, str) and self.value == "impossible":
            raise ValueError("value is impossible")


class Mean(Saveable, BaseEstimator):
    def __init__(self, shrink=1.0):
        self.shrink = shrink

    def fit(self, X):
        self.mean_ = self.shrink * np.mean(X, axis=0)
        self._scratch = object()
        return self


@dataclass(frozen=True)
class Setting:
    scale: float


@pytest.fixture(autouse=True)
def _export_test_classes(monkeypatch):
    for cls in (Box, Mean, Setting):
        monkeypatch.setattr(bnnmc, cls.__name__, cls, raising=False)
    monkeypatch.setattr(bnnmc, "__all__", [*bnnmc.__all__, "Box", "Mean", "Setting"])


@pytest.fixture
def reloaded(tmp_path):
    def save_and_load(model):
        model.save(tmp_path / "model.bnn")
        return bnnmc.load(tmp_path / "model.bnn")

    return save_and_load


@pytest.mark.parametrize(
    "value",
    [
        [None, True, 2**127 + 1, -0.0, 0.1, np.inf, -np.inf, np.nan, "", "é\0\udc80", Path("a/b")],
        [np.float64(0.1), np.float32(0.1), np.uint64(2**64 - 1), np.True_, np.str_("a")],
        [np.dtype("float32"), np.float32, (), (1, (2, [3]))],
        {"array": 1, 2: 3, (4, None): {"tuple": []}, 0.5: Setting(2.0)},
        [np.eye(2, dtype="f4").T, np.zeros((0, 3)), np.array(1), np.array(["a", "bc"])],
        [np.arange(6)[::2], np.array([True]), np.array([["a", 1], [2.5, None]], dtype=object)],
        np.random.SeedSequence(2**100, spawn_key=(1, 2)),
    ],
)
def test_values_keep_their_type_and_content(reloaded, value):
    assert repr(reloaded(Box(value)).value) == repr(value)


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
def test_sparse_matrices(reloaded, kind):
    matrix = kind(np.array([[0, 1.5, 0], [2, 0, 0]]))
    copy = reloaded(Box(matrix)).value
    assert type(copy) is kind
    np.testing.assert_array_equal(copy.toarray(), matrix.toarray())


@pytest.mark.parametrize("bits", [np.random.PCG64, np.random.MT19937, np.random.Philox])
@pytest.mark.parametrize("kind", [np.random.Generator, np.random.RandomState])
def test_generators_go_on_where_they_were(reloaded, kind, bits):
    generator = kind(bits(1))
    generator.normal()
    copy = reloaded(Box(generator)).value
    np.testing.assert_array_equal(copy.normal(size=3), generator.normal(size=3))


def test_an_estimator_keeps_parameters_and_fitted_attributes(reloaded):
    copy = reloaded(Box(Mean(shrink=0.5).fit([[2.0], [6.0]]))).value
    assert vars(copy) == {"shrink": 0.5, "mean_": [2.0]}


def test_cached_properties_are_left_out(reloaded):
    box = Box(1)
    assert box.derived
    assert vars(reloaded(box)) == {"value": 1}


def test_an_unfitted_estimator_is_refused(reloaded):
    with pytest.raises(NotFittedError, match="call fit"):
        reloaded(Mean())


def test_a_foreign_object_is_refused_and_the_old_file_kept(reloaded, tmp_path):
    reloaded(Box(1))
    with pytest.raises(TypeError, match="a function cannot be saved"):
        reloaded(Box(lambda: 0))
    assert bnnmc.load(tmp_path / "model.bnn").value == 1


def test_a_failed_check_reports_damage(reloaded):
    with pytest.raises(ValueError, match=r"model\.bnn is damaged: value is impossible"):
        reloaded(Box("impossible"))


@pytest.mark.parametrize("output", ["pandas", "polars", "default"])
def test_a_transformer_keeps_its_kind_of_output(reloaded, output):
    X = np.random.default_rng(0).normal(size=(9, 3))
    model = bnnmc.PPCA(1).set_output(transform=output).fit(X)
    with config_context(transform_output="pandas"):
        assert type(reloaded(model).transform(X)) is type(model.transform(X))
