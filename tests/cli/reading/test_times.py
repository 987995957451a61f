"""Dates are read as they were meant, or the message says which flag settles them."""

from datetime import datetime, time, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

FORMS = {"%Y-%m-%d": None, "%d %b %Y": None, "%d/%m/%Y": True, "%d.%m.%Y": True, "%m/%d/%Y": False}
FORMS |= {"%d. %m. %Y": True, "%Y年%m月%d日": None}


@given(
    st.lists(st.dates(datetime(1900, 1, 1).date(), datetime(2100, 1, 1).date()), min_size=1),
    st.sampled_from(list(FORMS)),
)
def test_written_dates_read_back(read, dates, form):
    content = "x,y\n" + "".join(f"{date:{form}},1\n" for date in dates)
    assert [moment.date() for moment in read(content, day_first=FORMS[form])["x"]] == dates


def test_an_ambiguous_date_names_its_line_and_the_flags(read):
    with pytest.raises(ValueError, match=r"line 3, column 'x': .*03/04/2024.* --day-first or"):
        read("x,y\n02/02/2024,1\n03/04/2024,2\n")


@pytest.mark.parametrize(
    ("content", "month"),
    [
        ("x,y\n03/04/2024,1\n25/04/2024,2\n", 4),
        ("x,y\n03/04/2024,1\n04/25/2024,2\n", 3),
        ("x,end,y\n03/04/2024,25/04/2024,1\n", 4),
    ],
)
def test_other_dates_settle_the_order(read, content, month):
    assert read(content)["x"][0].month == month


@pytest.mark.parametrize(
    ("cells", "value", "slip", "wanted"),
    [
        (["25/04/2024", "26/04/2024"], datetime(2024, 4, 25), "04/27/2024", "a date, read day"),
        (["2024-04-25", "2024-04-26"], datetime(2024, 4, 25), "45573", "a date .* day number"),
        ([*range(20240401, 20240413)], datetime(2024, 4, 1), "20240431", "a date"),
        (["2:30 PM", "09:00"], time(14, 30), "noon", "a time of day"),
        (["36:00:00", "1:00:00"], timedelta(hours=36), "5", "a duration"),
    ],
)
def test_a_slip_is_named_by_line(read, cells, value, slip, wanted):
    content = "x,y\n" + "".join(f"{cell},1\n" for cell in [*cells, slip])
    with pytest.raises(
        ValueError, match=f"line {len(cells) + 2}, column 'x': '{slip}' is not {wanted}"
    ):
        read(content)
    assert read(content, skip=True)["x"][0] == value
