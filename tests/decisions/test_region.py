import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from bnnmc.data.columns import Columns
from bnnmc.decisions.constraints import Linear, read_constraints
from bnnmc.decisions.region import Region
from bnnmc.decisions.spans import Span

NAMES = ["a", "a-b", "b", "fly ash (%)", "2nd"]
COLUMNS = Columns.of_categories([None] * 5, NAMES)


@pytest.mark.parametrize(
    ("rule", "coefficients", "value", "is_equality"),
    [
        ("a + b = 1", [1, 0, 1, 0, 0], 1, True),
        ("a-b<=2*a - b", [-2, 1, 1, 0, 0], 0, False),
        (" -1e-1 fly ash (%) + 3 >= .5a ", [0.5, 0, 0, 0.1, 0], 3, False),
        ("2nd + 2 2nd == -4", [0, 0, 0, 0, 3], -4, True),
        (({"b": 2, 0: 1}, ">=", 3), [-1, 0, -2, 0, 0], -3, False),
    ],
)
def test_a_constraint_is_read_as_it_is_written(rule, coefficients, value, is_equality):
    found = read_constraints(rule, COLUMNS, NAMES)
    assert [each.tolist() for each in found] == [[coefficients], [value], [is_equality]]


@pytest.mark.parametrize(
    "rule",
    [
        "a + b",
        "a + z = 1",
        "a * b = 1",
        "a b = 1",
        "0 < a = 1",
        "a <=",
        "1 = 1",
        "",
        "a = 1e999",
        3,
    ],
)
def test_an_unclear_constraint_is_refused(rule):
    with pytest.raises(ValueError, match="constraint"):
        read_constraints([rule], COLUMNS, NAMES)


def test_a_chain_is_two_constraints():
    found = read_constraints("1 <= a + b < 2", COLUMNS, NAMES)
    assert (found.coefficients[:, 0].tolist(), found.values.tolist()) == ([-1, 1], [-1, 2])


@settings(max_examples=12)
@given(st.integers(0, 10**6), st.integers(0, 2), st.integers(0, 3))
def test_every_point_is_within_the_spans_and_meets_the_constraints(seed, n_equal, n_unequal):
    rng = np.random.default_rng(seed)
    spans = [Span(0, 1), Span(-3, 40), Span(0, 0.01), Span(2, 9, 1), Span.among([1.0, 2.0, 5.0])]
    inside = np.array([span.spread(rng.random(1))[0] for span in spans])
    matrix = rng.normal(size=(n_equal + n_unequal, 5)) / [1, 43, 0.01, 7, 4]
    is_equality = np.arange(len(matrix)) < n_equal
    values = matrix @ inside + 0.1 * ~is_equality
    region = Region(spans, Linear(matrix, values, is_equality))
    points = region.points(64, rng)
    points = np.vstack([points, region.near(points, 0.1, rng), region.rounded(points[0])])
    for span, own in zip(spans, points.T, strict=True):
        assert (span.nearest(own) == own).all()
    excess = points @ matrix.T - values
    assert_allclose(excess[:, is_equality], 0, atol=1e-7)
    assert (excess < 1e-7).all()


def test_many_whole_parts_add_up_exactly():
    region = Region(
        [Span(0, 100, 1)] * 12, Linear(np.ones((1, 12)), np.array([100]), np.ones(1, bool))
    )
    points = region.points(64, np.random.default_rng(0))
    assert len(np.unique(points, axis=0)) == 64
    assert (points.sum(axis=1) == 100).all()
    assert not (points % 1).any()
