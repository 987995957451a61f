import pickle

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from bnnmc.results.tables import Number, Table


@given(st.lists(st.floats(), min_size=1, max_size=5))
def test_a_frame_keeps_every_digit_whatever_is_printed(values):
    rows = [(f"row {i}", value, Number(value, "{:.0%}")) for i, value in enumerate(values)]
    frame = Table.of("title", ("", "plain", "share"), rows).to_frame()
    assert list(frame.index) == [row[0] for row in rows]
    assert list(frame.dtypes) == [float, float]
    assert_array_equal(frame["plain"], values)
    assert_array_equal(frame["share"], values)


def test_an_error_prints_beside_its_value_and_gets_a_column():
    rows = [("a", Number(1.234, "{:.1f} ± {:.1f}", 0.26)), ("b", Number(np.nan, "{:.1f}"))]
    table = Table.of("title", ("", ""), rows, ["note"])
    assert table.splitlines() == ["title", "", "a  1.2 ± 0.3", "b          -", "note"]
    frame = pickle.loads(pickle.dumps(table)).to_frame()
    assert list(frame.columns) == ["value", "value stderr"]
    assert_array_equal(frame, [[1.234, 0.26], [np.nan, np.nan]])


def test_a_table_without_rows_keeps_its_columns():
    assert list(Table.of("title", ("", "mean"), []).to_frame().columns) == ["mean"]


def test_text_is_whole_in_both_forms_and_stays_text_in_html():
    long = "x" * 80
    table = Table.of("<i>", ("<u>", "a b", "a b"), [("<b>", 1, 2), ("<b>", long, 4)], ["<s>"])
    assert table.splitlines()[1:4] == [
        f"<u>  {'a b':>80}  a b",
        f"<b>  {1:>80}    2",
        f"<b>  {long}    4",
    ]
    html = table._repr_html_()
    assert long in html
    assert all(f"&lt;{tag}&gt;" in html and f"<{tag}>" not in html for tag in "iubs")
