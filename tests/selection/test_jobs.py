"""Jobs give the same under every backend of joblib, and finished ones outlive their process."""

import os
import subprocess
import sys
import threading
import warnings

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import bnnmc
from bnnmc.data.notices import muted, warn_user
from bnnmc.estimators.arguments import given_rows
from bnnmc.selection import comparing
from bnnmc.selection.job_keys import job_key
from bnnmc.selection.jobs import checkpoint_folder, run_jobs
from tests.selection.small_models import X, Y, regressor

MODELS = {units: regressor(units, prior="gaussian", n_chains=2, n_draws=20) for units in (1, 2)}
BRIEF = {"n_folds": 2, "effort": 0.001, "progress": False}
KILLED = """
import os, sys, pandas as pd, bnnmc
from bnnmc.selection import comparing
from tests.selection.test_jobs import BRIEF, MODELS, X, Y
comparing._for_folds = lambda model: os._exit(9)
bnnmc.compare(MODELS, pd.DataFrame({"x": X[:, 0]}), Y, checkpoint=sys.argv[1], **BRIEF)
"""


@pytest.fixture(scope="module")
def expected():
    return str(bnnmc.compare(MODELS, X, Y, **BRIEF))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("backend", ["threading", "multiprocessing"])
def test_another_backend_changes_neither_the_result_nor_the_warnings(expected, backend):
    with warnings.catch_warnings(action="error", category=bnnmc.SamplingWarning):
        filters = list(warnings.filters)
        with joblib.parallel_config(backend=backend, n_jobs=2):
            assert str(bnnmc.compare(MODELS, X, Y, **BRIEF)) == expected
        assert warnings.filters == filters


def test_filters_that_jobs_leave_behind_are_undone():
    filters = list(warnings.filters)
    with joblib.parallel_config(backend="threading", n_jobs=2):
        run_jobs(warnings.simplefilter, [("ignore", KeyError)] * 2, False, "")
    assert warnings.filters == filters


def test_a_muted_thread_does_not_mute_another():
    with warnings.catch_warnings(record=True, action="always") as caught, muted():
        warn_user("unheard", UserWarning)
        other = threading.Thread(target=warn_user, args=("heard", UserWarning))
        other.start()
        other.join()
    assert [str(warning.message) for warning in caught] == ["heard"]


def test_fits_that_were_finished_before_a_kill_are_not_made_again(
    expected, tmp_path, monkeypatch, request
):
    command = [sys.executable, "-c", KILLED, str(tmp_path)]
    assert subprocess.run(command, cwd=request.config.rootpath, check=False).returncode == 9
    monkeypatch.setattr(comparing, "evidence_of", None)
    frame = pd.DataFrame({"x": X[:, 0]})
    assert str(bnnmc.compare(MODELS, frame, Y, checkpoint=tmp_path, n_jobs=2, **BRIEF)) == expected


def test_a_checkpoint_is_used_only_if_nothing_changed_and_it_is_whole(tmp_path):
    calls = []

    def total(estimator, values):
        calls.append(values)
        return estimator.hidden + values.sum()

    def run(estimator, values):
        return run_jobs(total, [(estimator, np.array(values))], False, "", tmp_path)[0]

    assert [run(regressor(1), [1, 2]), run(regressor(1, n_jobs=2), [1, 2]), len(calls)] == [4, 4, 1]
    assert [run(regressor(2), [1, 2]), run(regressor(1), [1, 3]), len(calls)] == [5, 5, 3]
    for path in tmp_path.iterdir():
        path.write_bytes(path.read_bytes()[:-30])
    with pytest.warns(UserWarning, match="could not be read, so that fit is made again"):
        assert run(regressor(1), [1, 2]) == 4


class OnDisk:
    """Like a dataset of an HDF5 file, it says where its values are but does not hold them."""

    def __init__(self, path, values):
        self.path = path
        np.save(path, values)

    def __array__(self, dtype=None, copy=None):
        return np.load(self.path)


@pytest.mark.parametrize("kind", ["masked", "masked rows", "polars", "sparse", "view", "on disk"])
def test_any_kind_of_table_is_known_by_its_values(tmp_path, kind):
    def key(values):
        tables = {
            "masked": lambda: np.ma.masked_equal(values, 2),
            "masked rows": lambda: list(np.ma.masked_equal(values, 2)),
            "polars": lambda: pl.DataFrame(values),
            "sparse": lambda: sparse.lil_array(values),
            "view": lambda: memoryview(values),
            "on disk": lambda: OnDisk(tmp_path / "X.npy", values),
        }
        return job_key(abs, [given_rows(bnnmc.BNNRegressor(), tables[kind](), [0, 1], None, {})])

    keys = [key(np.array([[last, 0.0], [1.0, 3.0]])) for last in (1, 1, 2, 4)]
    assert (keys[0], len(set(keys))) == (keys[1], 3)


def test_a_mask_is_part_of_the_data():
    masks = [0, 0], [0, 1]
    assert len({job_key(abs, [np.ma.array([1, 0], mask=m, fill_value=0)]) for m in masks}) == 2


@pytest.mark.skipif(os.name != "posix", reason="needs modes")
def test_kept_fits_are_for_their_owner_alone(tmp_path):
    folder = checkpoint_folder(tmp_path / "folds")
    run_jobs(abs, [(-1,)], False, "", folder)
    assert [path.stat().st_mode & 0o777 for path in (folder, *folder.iterdir())] == [0o700, 0o600]


def test_a_checkpoint_that_cannot_be_written_loses_no_result(tmp_path):
    with pytest.warns(UserWarning, match="no checkpoint was written"):
        assert run_jobs(abs, [(-1,), (2,)], False, "", tmp_path / "gone") == [1, 2]
