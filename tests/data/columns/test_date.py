"""Dates, times of day and durations, in their own types and as text."""

from datetime import date, datetime, time, timedelta, timezone

import dateutil.tz
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy import nan
from numpy.testing import assert_array_equal

from bnnmc.data.parsing.dates import parse_dates
from bnnmc.data.parsing.values import Ambiguous
from tests.data.columns.reading import fit_one, read_one

pytestmark = pytest.mark.filterwarnings("error")

HOUR, DAY = 3600, 86_400
MARCH_25 = 19_807 * DAY  # of 2024
NOONS = pd.to_datetime(["2024-03-25 12:00", "2024-04-04 12:00"])  # Europe's clocks change between
NOON_CELLS = [MARCH_25 + 12 * HOUR, MARCH_25 + 10 * DAY + 12 * HOUR]


@pytest.mark.parametrize(
    "values",
    [
        *(np.array(["2024-03-25"], f"M8[{unit}]") for unit in ("D", "s", "ms", "ns")),
        pd.period_range("2024-03-25", periods=1),
        pd.Series([np.datetime64("2024-03-25")], dtype=object),
        [date(2024, 3, 25)],
        *([text] for text in ["2024-03-25", " 2024/3/25 ", "2024-03-25T00:00:00.000", "25.03.24"]),
        *([text] for text in ["3/25/2024 12:00 AM", "25-Mar-24", "Monday, March 25th, 2024"]),
    ],
)
def test_a_date_is_seconds_since_1970(values):
    column, cells = fit_one(values)
    assert (column.kind, cells.tolist()) == ("date", [MARCH_25])
    assert column.values(cells).tolist() == [datetime(2024, 3, 25)]


@pytest.mark.parametrize(
    ("text", "in_utc"),
    [
        ("9999-12-31", "9999-12-31"),
        ("1 Mar 1600", "1600-03-01"),
        ("9999-12-31 23:00-05:00", "10000-01-01T04:00"),
    ],
)
def test_dates_beyond_the_reach_of_nanoseconds_are_read(text, in_utc):
    assert parse_dates(pd.Series([text])).values.to_numpy("M8[us]") == np.datetime64(in_utc)


def test_text_and_dates_may_be_mixed():
    cells = fit_one([date(2024, 3, 25), "26/03/2024", "27 March 2024", "NA"])[1]
    assert_array_equal((cells - MARCH_25) / DAY, [0, 1, 2, nan])


@pytest.mark.parametrize("values", [["2024-03", "2024-04"], ["Mar 2024", "April 2024"]])
def test_a_month_is_its_first_day(values):
    assert ((fit_one(values)[1] - MARCH_25) / DAY).tolist() == [-24, 7]


@pytest.mark.parametrize(
    "zone",
    ["Europe/Paris", "UTC", dateutil.tz.gettz("Europe/Paris"), timezone(timedelta(hours=-3.5))],
)
def test_cells_follow_the_clock_of_the_training_zone(zone):
    local = NOONS.tz_localize(zone)
    column, cells = fit_one(local)
    assert cells.tolist() == NOON_CELLS
    assert column.values(cells).tolist() == local.tolist()
    tokyo = local.tz_convert("Asia/Tokyo")
    for new in tokyo, tokyo.astype(str), [local[0], tokyo[1]], NOONS:
        assert read_one(local, new).tolist() == NOON_CELLS


def test_text_with_several_offsets_keeps_its_instants():
    texts = ["2024-04-04T13:00+02:00", "2024-03-25T12:00+01:00"]
    assert fit_one(texts)[1].tolist() == NOON_CELLS[::-1]
    assert read_one(texts, ["2024-03-25 11:00Z"]).tolist() == NOON_CELLS[:1]


@pytest.mark.parametrize(
    ("train", "new", "message"),
    [
        (NOONS, NOONS.tz_localize("UTC"), "row 0, column 'c': .* the training data had none"),
        (NOONS, [nan, 5.0], "row 1, column 'c': 5.0 is not a date"),
        (["25/03/2024"], ["03/25/2024"], "'03/25/2024' is not a date, read day first"),
        (NOONS, ["03/04/2024"], "column 'c'.*'03/04/2024' is ambiguous.*dayfirst=True"),
        ([time(1)], ["noon"], "row 0, column 'c': 'noon' is not a time of day"),
        ([timedelta(1)], [5], "row 0, column 'c': 5 is not a duration"),
        ([timedelta(1)], NOONS, "row 0, column 'c': 2024.* is not a duration"),
    ],
)
def test_new_cells_that_could_be_misread_are_refused(train, new, message):
    with pytest.raises(ValueError, match=message):
        read_one(train, new)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["03/04/2024", "05/04/2024"], "column 'c'.*'03/04/2024' is ambiguous.*dayfirst=True"),
        (["2024-01-01", "2024-02-30", "2024-01-03"], "row 1, column 'c': '2024-02-30' is not a"),
        (["2024-01-01", "2024-01-02", "soon"], "row 2, column 'c': 'soon' is not a date"),
        (["13/01/2024", "14/01/2024", "01/15/2024"], "row 2, .* read day first"),
        (["2024-01-01 10:00Z", "2024-01-01 10:00"], "row 1, .* with a time zone"),
    ],
)
def test_doubtful_dates_are_named(values, message):
    with pytest.raises(ValueError, match=message):
        fit_one(values)


def test_new_rows_are_read_in_the_order_that_the_training_rows_showed():
    assert read_one(["25/03/2024"], ["03/04/2024"]) == MARCH_25 + 9 * DAY
    assert read_one(["03/25/2024"], ["03/04/2024"]) == MARCH_25 - 21 * DAY


@given(
    st.lists(st.dates(date(1969, 1, 1), date(2068, 12, 31)), min_size=1),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m-%d-%Y %H:%M", "%Y-%m-%d", "%d %b %Y"]),
)
def test_dates_are_read_as_written_or_called_ambiguous(days, form):
    texts = pd.Series([day.strftime(form) for day in days], index=range(5, 5 + len(days)))
    told = parse_dates(texts, day_first=form.startswith("%d"), first_year=1969).values
    assert told.dt.date.tolist() == days
    assert told.index.equals(texts.index)
    could_swap = "%m" in form and form[:2] != "%Y" and all(day.day <= 12 for day in days)
    if could_swap and any(day.day != day.month for day in days):
        with pytest.raises(Ambiguous):
            parse_dates(texts)
    else:
        assert parse_dates(texts, first_year=1969).values.equals(told)


@pytest.mark.parametrize(
    "values", [[time(0, 30), time(13, 5)], ["0:30", "13:05:00"], ["12:30 AM", "1:05pm"]]
)
def test_a_time_of_day_is_seconds_since_midnight(values):
    column, cells = fit_one(values)
    assert (column.kind, column.time_of_day) == ("date", True)
    assert cells.tolist() == [1800, 13 * HOUR + 300]
    assert column.describe(cells) == "00:30:00 to 13:05:00"


@pytest.mark.parametrize(
    "values",
    [
        np.array([-1, 26], "m8[h]"),
        np.array([-1, 26], "m8[h]").astype("m8[ns]"),
        pd.Series([timedelta(hours=-1), timedelta(hours=26)], dtype=object),
        ["-1:00:00", "26:00:00"],
        ["-1 days +23:00:00", "1 day, 2:00:00"],
    ],
)
def test_a_duration_is_seconds(values):
    column, cells = fit_one(values)
    assert (column.kind, cells.tolist()) == ("duration", [-HOUR, 26 * HOUR])
    assert column.values(cells).tolist() == [timedelta(hours=-1), timedelta(hours=26)]


def test_a_duration_keeps_its_nanoseconds():
    assert fit_one(np.array([3, -1], "m8[ns]"))[1].tolist() == [3e-9, -1e-9]
