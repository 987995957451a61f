import numpy as np
import pytest

import bnnmc

X = np.linspace(-1, 1, 20)[:, None]
y = np.random.default_rng(0).normal(X[:, 0], 0.3)


def test_a_comparison_and_its_evidence_give_their_exact_figures():
    found = bnnmc.compare({a: bnnmc.BayesianLinearRegression(float(a)) for a in "19"}, X, y)
    frame = found.summary().to_frame()
    assert set(frame.dtypes) == {np.dtype(float)}
    assert frame["held-out"].to_dict() == found.held_out
    assert frame["behind by"].min() == 0
    evidence = found.evidence["9"]
    assert frame.loc["9", "log evidence"] == evidence.log_evidence
    assert evidence.summary().to_frame()["nats"].sum() == pytest.approx(evidence.log_evidence)


@pytest.mark.filterwarnings("ignore::bnnmc.SamplingWarning")
@pytest.mark.parametrize("method", [bnnmc.importance_sample, bnnmc.independence_chain])
def test_a_sample_gives_its_exact_size(method):
    found = method(bnnmc.BNNRegressor(hidden=1, prior="gaussian"), X, y, n_draws=2000)
    assert found.summary().to_frame()["value"].iloc[:2].tolist() == [2000, found.ess]
