"""A damaged, edited or foreign file loads as it was saved or is refused in one line."""

import io
import json
import pickle
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bnnmc
from bnnmc.storage.model_file import (
    LIMIT_VARIABLE,
    MANIFEST,
    ModelFileError,
    read_model_file,
    write_model_file,
)

CONTENT = {"object": ["Anything", {"draws": {"array": "0.npy"}}]}
DRAWS = np.arange(12.0).reshape(3, 4)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("files") / "model.bnn"


@pytest.fixture(scope="module")
def whole(path):
    write_model_file(path, CONTENT, {"0.npy": DRAWS})
    return path.read_bytes()


def write_members(path, content=None, version=1, **arrays):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        manifest = {"format": "bnnmc", "version": version, "content": content}
        archive.writestr(MANIFEST, json.dumps(manifest))
        for name, data in arrays.items():
            archive.writestr(f"{name}.npy", data)


def npy(array):
    data = io.BytesIO()
    np.save(data, array)
    return data.getvalue()


def test_numpy_alone_can_open_the_arrays(whole):
    np.testing.assert_array_equal(np.load(io.BytesIO(whole))["0"], DRAWS)


def test_every_truncation_is_refused(path, whole):
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(ModelFileError, match=r"end is missing|not a bnnmc model"):
            read_model_file(path)


@given(st.data())
def test_a_flipped_bit_never_changes_what_is_read(path, whole, data):
    damaged = bytearray(whole)
    damaged[data.draw(st.integers(0, len(whole) - 1))] ^= 1 << data.draw(st.integers(0, 7))
    path.write_bytes(damaged)
    try:
        content, arrays, _ = read_model_file(path)
    except ModelFileError:
        return
    assert content == CONTENT
    np.testing.assert_array_equal(arrays.get("0.npy", DRAWS), DRAWS)


KINDS = "array scalar float tuple dict path objects dtype sparse object generator seed_sequence"
json_values = st.recursive(
    st.none() | st.integers() | st.sampled_from(["a.npy", "nan", "O", "load", "csr_array"]),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(KINDS.split()), inner),
    max_leaves=8,
)


@given(json_values)
def test_a_made_up_manifest_is_refused_in_one_line(path, content):
    write_members(path, content, a=npy(DRAWS))
    with pytest.raises(ModelFileError, match=r"\A.*model\.bnn is damaged: .+\Z"):
        bnnmc.load(path)


@pytest.mark.parametrize("name", ["load", "plot", "__class__", "os.system", "results.saveable"])
def test_only_exported_classes_can_be_named(path, name):
    write_members(path, {"object": [name, {}]})
    with pytest.raises(ModelFileError, match="does not know"):
        bnnmc.load(path)


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"version": 4}, "format version 4, newer .* upgrade bnnmc"),
        ({"a": npy(np.array([{}], dtype=object))}, "holds object, not numbers or text"),
        ({"a": npy(DRAWS).replace(b"4), }" + b" " * 12, b"4000000000000), }")}, "does not match"),
        ({"content": {"array": "b.npy"}}, "'b.npy' is missing"),
    ],
)
def test_refusals_name_the_cause(path, members, message):
    write_members(path, **members)
    with pytest.raises(ModelFileError, match=message):
        bnnmc.load(path)


def test_the_unpacked_size_is_limited(path, monkeypatch):
    write_members(path, a=npy(np.zeros(250_000)))
    monkeypatch.setenv(LIMIT_VARIABLE, "0.001")
    with pytest.raises(ModelFileError, match=f"unpacks to 0.002 GB.*{LIMIT_VARIABLE}=1"):
        bnnmc.load(path)


def test_a_pickle_is_not_opened(path):
    path.write_bytes(pickle.dumps(DRAWS))
    with pytest.raises(ModelFileError, match="not a bnnmc model file"):
        bnnmc.load(path)


def test_a_missing_file(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"cannot read .*absent\.bnn"):
        bnnmc.load(tmp_path / "absent.bnn")
