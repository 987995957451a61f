"""The graph's own arithmetic, beside the functions that it stands for."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bnnmc._core.effects import paths
from bnnmc.data.columns.category import MAX_CATEGORIES, Category
from bnnmc.data.encoding import features
from bnnmc.data.encoding.lookups import made_up
from bnnmc.export.hashes import hashed_normals
from bnnmc.export.labels import UNREAD, category_cells
from bnnmc.export.standard import cdf_and_pdf
from bnnmc.families.standard import LAPLACE, NORMAL, Student
from tests.export.runtime import traced

SALTS = np.array([0.3, -1.7, 1e-9])
LEVELS = ["Hard", "mild steel", "NA", "7", "Zürich", "Aa"]
IDS = Category("ids", [f"Ann {k}" for k in range(9)] + ["7"])
COLUMNS = [
    Category("text", LEVELS),
    Category("cased", ["mg", "Mg", "AA"]),
    IDS,
    IDS.anonymous(np.arange(10.0)),
]


@pytest.fixture(scope="module")
def normals():
    return traced(lambda x: hashed_normals(SALTS, made_up(x[None], np.arange(2))[0]), width=2)


@given(st.lists(st.floats(allow_infinity=False) | st.just(np.nan), min_size=2, max_size=2))
@example([np.nextafter(2.0**40, 0), -(2.0**40)])
@example([5e-324, np.finfo(float).max])
@example([-0.0, 2.0**-1022])
def test_any_cells_seed_the_very_same_normals(normals, cells):
    expected = paths.hashed_normals(SALTS, made_up(np.array([cells]), np.arange(2))[0])
    np.testing.assert_array_equal(normals(cells)[0], expected)


@pytest.fixture(scope="module")
def read():
    columns = [*COLUMNS, Category("numbers", [1, 2])]
    are_ids = [False, False, True, True, False]
    run = traced(lambda texts: category_cells(columns, are_ids, texts), object, len(columns))
    return lambda text: run([text] * len(columns))[0]


def in_python(text):
    return [column.read(pd.Series([text], dtype=object))[0] for column in COLUMNS]


WORDS = [*LEVELS, "hard", "MILD", "steel", "aa", "AA", "mg", "ann", "nan", "N/A", "Err:502", "<id"]
TEXTS = st.lists(st.sampled_from([*WORDS, *" \t3.-'=#!>", ".0", "  "]), max_size=4).map("".join)


@settings(max_examples=200)
@given(TEXTS | st.text(st.characters(codec="ascii"), max_size=52))
def test_a_text_is_read_as_in_python_or_not_at_all(read, text):
    found = read(text)[:-1]
    np.testing.assert_array_equal(found, np.where(found == UNREAD, UNREAD, in_python(text)))


@pytest.mark.parametrize(
    "text",
    ["", " ", "NA", " null ", "HARD.", " mild  Steel ", "aa", "Mg ", "ANN 3", "7.00", "x" * 48],
)
def test_usual_spellings_ids_and_new_levels_are_read(read, text):
    np.testing.assert_array_equal(read(text)[:-1], in_python(text))


def test_a_whole_number_may_come_as_a_float(read):
    assert read("2.0")[-1] == 1
    assert read("5.0")[-1] == read("5")[-1] == Category("n", [1, 2]).read(pd.Series([5.0]))[0]
    assert read("5.0")[-1] >= MAX_CATEGORIES


@pytest.mark.parametrize("text", ["Genève", "x" * 49, "a\tb", "#DIV/0!", "<new level 3>"])
def test_a_text_that_cannot_be_hashed_is_unread(read, text):
    assert (read(text) == UNREAD).all()


@pytest.mark.parametrize("standard", [NORMAL, LAPLACE, Student(2.5), Student(300)], ids=repr)
def test_distribution_functions_keep_their_digits_in_the_tails(standard):
    z = np.array([standard.quantile(p) for p in np.geomspace(1e-7, 0.99, 50)])
    cdf, pdf = traced(lambda x: np.concatenate(cdf_and_pdf(standard, x)))(z).T
    np.testing.assert_allclose(cdf, standard.cdf(z), rtol=2e-5 if standard.df else 1e-11)
    np.testing.assert_allclose(pdf, np.exp(standard.log_pdf(z)), rtol=1e-10)


def test_every_kind_of_feature_writes_its_own_inputs():
    each = [
        features.Value(0, -1, 2, 0.5),
        features.Logarithm(0, 1, 0.1),
        features.Steps(0, [0.0, 2.0], [0.1, 1.0]),
        features.Ramps(0, [0.0, 1.0, 3.0]),
        features.Cycle(0, "weekly", 2),
        features.Dummies(0, 3),
        features.Embedding(0, 3, 2, False),
        features.Constant(0),
        features.Flag(0),
    ]
    assert {type(own) for own in each} == set(features.FEATURES.values())
    cells = np.array([[np.nan, -1e200, -1e9, -3, 0, 1e-30, 0.5, 2, 2 + 1e-12, 1.7e9]]).T

    def inputs(x):
        return np.hstack([own.inputs(x) for own in each])

    found = traced(lambda x: inputs(x[None])[0])(cells)
    np.testing.assert_allclose(found, inputs(cells), rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("function", [np.sort, np.arctan, np.asarray, lambda x: x if x > 0 else -x])
def test_what_cannot_be_traced_raises(function):
    with pytest.raises(TypeError):
        traced(function)
