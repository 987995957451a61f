"""Running exported models and traced functions in onnxruntime."""

import numpy as np
import pandas as pd
import pytest

from bnnmc.export.control import for_each_row
from bnnmc.export.graph import Graph, serialized
from bnnmc.export.tensor import Tensor

onnxruntime = pytest.importorskip("onnxruntime")
TOLERANCE = 1e-4  # of the target's sd


def session(content):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(content, options)


def exported(model, level=0.9):
    return session(model._onnx_bytes(level))


def as_input(column, is_text):
    """As docs/how-to/deploy.md tells a user to."""
    if is_text:
        return np.array(["" if pd.isna(value) else str(value) for value in column], object)
    if column.dtype.kind == "M":
        column = column.dt.tz_localize(None) - pd.Timestamp("1970")
    return (column.dt.total_seconds() if column.dtype.kind == "m" else column).to_numpy(float)


def predicted(running, X):
    inputs = running.get_inputs()
    return running.run(None, {i.name: as_input(X[i.name], "string" in i.type) for i in inputs})


def assert_reproduces(model, X, level=0.9):
    if hasattr(model, "classes_"):
        expected, sd = [model.predict_proba(X)], 1
    else:
        p, sd = model.predictive(X), model._fit.model.family.targets.scale
        expected = [p.mean, p.std, *p.interval(level)]
    found = predicted(running := exported(model, level), X)
    assert np.shape(found) == np.shape(expected)
    np.testing.assert_allclose((np.array(found) - expected) / sd, 0, atol=TOLERANCE)
    return running


def traced(function, dtype=float, width=1):
    """A function of a vector, compiled to take a (row, width) table."""
    graph = Graph("_")
    with graph.active():
        table = Tensor("x", np.dtype(dtype), (1, width))
        outputs = for_each_row(lambda row: [function(row)], [table], ["y"])
    running = session(serialized(graph.finished([("x", dtype, ["n", width])], outputs), "", "", {}))
    return lambda x: running.run(None, {"x": np.array(x, dtype).reshape(-1, width)})[0]
