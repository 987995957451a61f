"""What an exported file holds, what it leaves out, and which models are refused."""

import json
import sys

import numpy as np
import onnx
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

import bnnmc
from bnnmc.export import onnx_file
from tests.estimators import structured
from tests.estimators.small_fits import noisy_curve, tiny
from tests.export.runtime import exported, session

pytestmark = pytest.mark.filterwarnings(
    "ignore::bnnmc.SamplingWarning", "ignore::bnnmc.DataWarning"
)


@pytest.fixture(scope="module")
def plain():
    return tiny().fit(*noisy_curve())


@pytest.fixture(scope="module")
def people():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "pay": np.where(np.arange(30) % 10, rng.normal(size=30), np.nan),
            "who": [f"Secret {k % 20}" for k in range(30)],
            "row": [f"Private {k}" for k in range(30)],
            "site": ["north", "south"] * 15,
            "day": pd.date_range("2024", periods=30, tz="Asia/Tokyo"),
        }
    )
    y = pd.Series(rng.choice(["yes", "no"], 30), name="stays")
    return tiny(bnnmc.BNNClassifier, time=None, group="who", dtype="float64").fit(X, y), X


def test_the_file_is_standard_onnx_and_describes_its_columns(people, tmp_path):
    people[0].export(path := tmp_path / "model.onnx")
    onnx.checker.check_model(found := onnx.load(path), full_check=True)
    assert [each.domain for each in found.opset_import] == [""]
    notes = {each.key: json.loads(each.value) for each in found.metadata_props}
    pay, who, site, day = notes["inputs"]
    assert [each.name for each in found.graph.input] == ["pay", "who", "site", "day"]
    assert (pay["kind"], who["role"], who["levels"]) == ("number", "group", None)
    assert site["levels"] == ["north", "south"]
    assert (day["zone"], day["range"][0]) == ("Asia/Tokyo", pd.Timestamp("2024").timestamp())
    assert (notes["classes"], notes["targets"], notes["draws"]) == (["no", "yes"], ["stays"], 20)


def test_the_file_holds_no_ids_rows_or_inferred_cells(people):
    model, X = people
    content, states = model._onnx_bytes(0.9), model._ensemble().states
    assert b"secret" not in content.lower()
    assert b"private" not in content.lower()
    inner = X.pay.dropna().sort_values().to_numpy()[1:-1]
    inferred = states[:, model._fit.model.layout.missing_cells].ravel()
    assert len(inferred)
    assert not any(value.tobytes() in content for value in [*inner, *inferred])
    assert states[0, 1].tobytes() in content  # so this search would find them


def test_unnamed_columns_are_numbered_and_a_batch_may_be_empty(plain):
    found = exported(plain).run(None, dict.fromkeys(["column1", "column2"], np.zeros(0)))
    assert np.shape(found) == (4, 0)


def test_columns_keep_names_that_the_graph_would_use():
    X, y = noisy_curve()
    running = exported(model := tiny().fit(X := pd.DataFrame(X, columns=["mean", "_1"]), y))
    (found,) = running.run(["predicted_mean"], {name: X[name].to_numpy() for name in X})
    np.testing.assert_allclose(found, model.predict(X), atol=1e-5)


@pytest.mark.parametrize(
    ("name", "words"), [("series", "time, .* 'day'.*time=None"), ("entry", "entry, .* 'age'")]
)
def test_a_term_that_is_not_exact_is_refused_by_name(name, words, tmp_path):
    model = structured.estimator(name).fit(*structured.TABLES[name][:2])
    with pytest.raises(ValueError, match=words):
        model.export(tmp_path / "model.onnx")
    assert not any(tmp_path.iterdir())


def test_other_refusals_leave_an_older_file_whole(plain, tmp_path, monkeypatch):
    plain.export(path := tmp_path / "model.onnx")
    before, (X, y) = path.read_bytes(), noisy_curve()
    with pytest.raises(NotFittedError):
        tiny().export(path)
    with pytest.raises(ValueError, match="level"):
        plain.export(path, level=90)
    with pytest.raises(ValueError, match="column '', since each input needs a name"):
        tiny().fit(pd.DataFrame(X, columns=["", "b"]), y).export(path)
    monkeypatch.setattr(onnx_file, "MOST_BYTES", 100)
    with pytest.raises(ValueError, match=r"20 draws.* slim"):
        plain.export(path)
    assert path.read_bytes() == before
    assert [each.name for each in session(before).get_outputs()] == ["mean", "sd", "lower", "upper"]


def test_a_missing_onnx_names_the_extra(plain, tmp_path, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("bnnmc.export.")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ImportError, match=r"bnnmc\[onnx\]: pip install onnx"):
        plain.export(tmp_path / "model.onnx")
