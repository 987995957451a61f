"""A network's file with any one value changed is refused, or is still a model that works."""

import copy
import tarfile
from contextlib import suppress
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bnnmc
from bnnmc.storage import model_file
from bnnmc.storage.model_file import ModelFileError, read_model_file, write_model_file
from tests.storage.version1 import ARCHIVE

pytestmark = pytest.mark.filterwarnings("ignore")

X = np.random.default_rng(0).normal(size=(8, 2))
VALUES = [None, True, -1, 0, 3, 0.5, "relu", [], [1, 1], {"float": "nan"}, {"array": "0.npy"}]
ARRAY_EDITS = [
    lambda array: array[:-1],
    lambda array: array[..., :-1],
    lambda array: array[None],
    lambda array: array.astype(np.int8),
    lambda array: np.full(array.shape, np.nan),
    np.zeros_like,
]


@pytest.fixture(scope="module", params=[1, model_file.FORMAT_VERSION])
def saved(request, tmp_path_factory):
    """A path to write to, and a file of each format version."""
    path = tmp_path_factory.mktemp("edited") / "model.bnn"
    if request.param == 1:
        with tarfile.open(ARCHIVE) as archive:
            path.write_bytes(archive.extractfile("stored/raw.bnn").read())
    else:
        model = bnnmc.BNNRegressor(hidden=2, n_chains=1, n_warmup=2, n_draws=2, random_state=0)
        model.fit(X, X[:, 0]).save(path)
    return path, *read_model_file(path)


def places(node):
    """Each (container, key) in a manifest."""
    keys = range(len(node)) if isinstance(node, list) else node if isinstance(node, dict) else ()
    return [place for key in keys for place in [(node, key), *places(node[key])]]


def assert_refused_or_sound(path, content, arrays, version):
    with mock.patch.object(model_file, "FORMAT_VERSION", version):
        write_model_file(path, content, arrays)
    with suppress(ModelFileError):
        model = bnnmc.load(path)
        # Settings such as n_jobs are checked on use, as they are for any estimator.
        model.set_params(n_jobs=1, progress=False, checkpoint_seconds=1)
        assert np.isfinite(model.resume(1).predict(X)).all()


@given(st.data())
def test_an_edited_manifest(saved, data):
    path, content, arrays, version = saved
    content = copy.deepcopy(content)
    everywhere = places(content)
    container, key = everywhere[data.draw(st.integers(0, len(everywhere) - 1))]
    container[key] = data.draw(st.sampled_from(VALUES))
    assert_refused_or_sound(path, content, arrays, version)


@pytest.mark.parametrize("edit", ARRAY_EDITS)
def test_an_edited_array(saved, edit):
    path, content, arrays, version = saved
    for name, array in arrays.items():
        assert_refused_or_sound(path, content, arrays | {name: edit(np.atleast_1d(array))}, version)
