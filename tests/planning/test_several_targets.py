"""A target that is exact or linear must not change what is expected of those beside it."""

import numpy as np
import pytest

import bnnmc
from bnnmc.planning.defaults import DEFAULTS
from bnnmc.planning.priors import target_factors
from tests.estimators.small_fits import planner

RNG = np.random.default_rng(0)
X = RNG.uniform(-1, 1, (30, 2))
CURVE, LINE = np.sin(3 * X[:, 0]) + RNG.normal(0, 0.3, 30), X @ [1, 2]


def factors(X, *targets):
    draft = planner(bnnmc.BNNRegressor(), X, np.transpose(targets)).draft
    return target_factors(draft, draft.family, DEFAULTS)


def test_only_what_a_line_leaves_is_expected_of_the_hidden_units():
    gappy = np.where(X[:, 0] > 0.5, np.nan, LINE)
    curve, line, nearly = factors(X, CURVE, gappy, LINE + RNG.normal(0, 0.01, 30))
    assert curve == 1
    assert line < 2e-4
    assert 0.02 < nearly < 0.1


def test_too_few_rows_or_levels_show_no_line():
    corners = np.column_stack([np.sign(X[:, 0]), X[:, 1]])
    assert factors(corners, CURVE, corners @ [1, 2]) == (1, 1)
    assert factors(X[:3], CURVE[:3], LINE[:3]) == (1, 1)


@pytest.mark.parametrize(("other", "is_exact"), [(CURVE, False), (X[:, 0] ** 2, True)])
def test_the_prior_for_exact_targets_needs_all_to_be_so(other, is_exact):
    plan = planner(bnnmc.BNNRegressor(), X, np.transpose([other, LINE])).plan()
    assert plan.findings.is_exact == is_exact
    widths = {scale.width for scale in plan.model.prior.scales}
    assert (DEFAULTS.hyperprior.layer_width in widths) != is_exact
