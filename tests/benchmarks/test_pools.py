import json
from functools import partial

import numpy as np
import pandas as pd
import pytest

import bnnmc
from benchmarks import pools
from tests.estimators.small_fits import TINY


@pytest.fixture
def data(tmp_path, monkeypatch):
    """A pool of 100 designs, each run twice, whose loss is least at x = 0."""
    (tmp_path / "tables").mkdir()
    x = np.repeat(np.arange(100), 2)
    table = pd.DataFrame({"x": x, "loss": x + np.tile([-60, 60], 100)})
    table.to_csv(tmp_path / "tables" / "agnp.csv", index=False)
    monkeypatch.setenv("BNNMC_DATA", str(tmp_path))
    monkeypatch.setattr(
        bnnmc, "BNNRegressor", partial(bnnmc.BNNRegressor, noise="gaussian", **TINY)
    )
    return tmp_path


def test_a_replay_scores_the_best_designs_that_were_run(data):
    def at_an_end(X, y, rest, sign, seed):
        return rest.index[0 if seed else -1]

    pool = pools.load_pool("agnp")
    assert pool[1].tolist() == list(range(100))
    good, bad = (pools.replay(*pool, at_an_end, seed) for seed in (1, 0))
    assert (good["found"], len(set(good["rows"]))) == (1, 50)
    assert bad["found"] == sum(row < 5 for row in bad["rows"][:10]) / 5


def test_a_run_goes_on_from_its_saved_results(data, monkeypatch, capsys):
    monkeypatch.setattr(pools, "N_MORE", 2)
    for seeds in "12":
        options = ["--methods", "bnnmc", "random", "--results", str(data / "r.jsonl")]
        pools.main(["agnp", *options, "--seeds", seeds])
    results = [json.loads(line) for line in (data / "r.jsonl").read_text().splitlines()]
    assert [result["seed"] for result in results] == [0, 0, 1, 1]
    assert results[0]["rows"][:10] == results[1]["rows"][:10]
    assert "| Pool | bnnmc | random |" in capsys.readouterr().out
