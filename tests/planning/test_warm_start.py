"""A mapped state is the same function of the earlier rows, in the new model's units."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bnnmc
from bnnmc.estimators.arguments import given_rows
from bnnmc.planning.defaults import DEFAULTS
from bnnmc.planning.warm_start import mapped_states, obstacle_to_warm_start
from tests._core.models import start

pytestmark = pytest.mark.filterwarnings("ignore::bnnmc.DataWarning")


def models(X, y, n_earlier, **options):
    estimator = bnnmc.BNNRegressor(**{"dtype": "float64", "hidden": (4, 3)} | options)
    estimator._defaults = DEFAULTS.changed({"inputs.most_ramps": 0, "steps.least_gain": np.inf})
    tables = (given_rows(estimator, X[:n], y[:n], None, {}) for n in (n_earlier, len(y)))
    return [estimator._check(rows).draft for rows in tables]


def mapped(old, new):
    assert obstacle_to_warm_start(old, new) is None
    rng = np.random.default_rng(0)
    states = np.array([start(old, rng, 3) for _ in range(2)])
    return states, mapped_states(old, new, states, rng)


def means(model, states, X):
    cells = model.columns._cells(X)
    outputs = model.layout.network(*model.encoding.encode(cells)).outputs(states)
    return model.family.targets.restore(outputs.transpose(0, 2, 1))


@settings(max_examples=15, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 999),
    n_levels=st.sampled_from([2, 5, 35]),
    inputs=st.sampled_from(["auto", "standard"]),
)
def test_new_levels_and_units_leave_the_function_as_it_was(seed, n_levels, inputs):
    rng = np.random.default_rng(seed)
    # Too even for a logarithm, so the features stay the same.
    X = pd.DataFrame({"x": rng.permutation(40) * 1.0, "c": [f"m{k % n_levels}" for k in range(40)]})
    X = pd.concat([X, pd.DataFrame({"x": np.linspace(41, 55, 10), "c": ["a", "z"] * 5})])
    y = rng.normal(size=(50, 2)) + 3 * (np.arange(50) >= 40)[:, None]
    old, new = models(X, y, 40, inputs=inputs)
    before, after = mapped(old, new)
    np.testing.assert_allclose(means(new, after, X[:40]), means(old, before, X[:40]), atol=1e-5)


def test_missing_cells_keep_their_values_and_scales_their_weights():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.permutation(40) * 1.0, "b": rng.permutation(40) * 1.0})
    X.loc[[3, 7, 11, 20, 36], "b"] = X.loc[[33, 34, 35], "a"] = np.nan
    old, new = models(X, rng.normal(size=40), 30)
    before, after = mapped(old, new)

    def by_row(model, states):
        lookups = model._encoded[1]
        values = states[0, model.layout.effects.start + lookups.indices]
        return dict(zip(model.distinct.y[lookups.rows, 0], values, strict=True))

    assert len(by_row(old, before)) == 4
    assert by_row(old, before).items() < by_row(new, after).items()
    # The flag of "a" is new, and moves that of "b" from place 2 to 3.
    names = [[scale.name for scale in model.prior.scales] for model in (old, new)]
    np.testing.assert_array_equal(
        before[:, old.layout.n_weights + names[0].index("feature_scales 2")],
        after[:, new.layout.n_weights + names[1].index("feature_scales 3")],
    )


def test_a_known_noise_level_is_restated_in_the_new_units():
    y = np.append(np.linspace(0, 1, 10), [9, 12])
    old, new = models(np.arange(12.0)[:, None], y, 10, noise=bnnmc.GaussianNoise(0.3))
    log_sds = mapped(old, new)[1][:, new.noise_start]
    np.testing.assert_allclose(np.exp(log_sds) * new.family.targets.scale, 0.3, rtol=1e-6)
