"""Dates in the forms that people write, as the columns of a frame read them."""

from datetime import date, datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bnnmc import DataWarning
from tests.data.columns.reading import fit, fit_one, read_one

pytestmark = pytest.mark.filterwarnings("error")

MONTHS = pd.date_range("2019-01-01", periods=30, freq="MS")
QUARTERS = pd.date_range("2019-01-01", periods=30, freq="QS")
MONDAYS = pd.date_range("2019-01-07", periods=30, freq="7D")


def dates_of(values, name="c"):
    columns, cells = fit(pd.DataFrame({name: values}))
    assert columns[0].kind == "date"
    return columns[0].values(cells[:, 0]).tolist()


@pytest.mark.parametrize(
    ("dates", "form"),
    [
        *((MONDAYS, form) for form in ["%Y%m%d", "%Y%m%dT%H%M%S", "%d%b%Y", "%Y-W%V", "%Y %b %d"]),
        *((MONDAYS, form) for form in ["%d. %B %Y", "%a, %d %b %Y", "%b %d %Y", "%d/%m/%y"]),
        *(
            (MONTHS, form)
            for form in ["%Y %b", "%Y-%B", "%b-%y", "%YM%m", "%m/%Y", "%Y/%m", "%Y%m"]
        ),
    ],
)
def test_text(dates, form):
    assert dates_of(dates.strftime(form)) == dates.tolist()


@pytest.mark.parametrize("form", ["{0}Q{1}", "{0}-q{1}", "{0} Q{1}", "Q{1} {0}"])
def test_quarters(form):
    assert dates_of([form.format(day.year, day.quarter) for day in QUARTERS]) == QUARTERS.tolist()


@pytest.mark.parametrize(
    ("dates", "numbers"),
    [
        (MONDAYS, MONDAYS.strftime("%Y%m%d").astype(int)),
        (MONDAYS, MONDAYS.strftime("%Y%m%d%H%M%S").astype(float)),
        (MONTHS, MONTHS.strftime("%Y%m").astype(int)),
        (MONTHS, np.round(2019 + np.arange(30) / 12, 2)),
        (QUARTERS, 2019 + np.arange(30) / 4),
    ],
)
def test_numbers(dates, numbers):
    assert dates_of(numbers) == dates.tolist()
    assert read_one(numbers, numbers[:1]) == read_one(numbers, dates[:1])


@pytest.mark.parametrize(
    "numbers",
    [
        np.arange(1990, 2020),
        np.arange(20210101, 20210201),
        np.arange(200001, 200013),
        np.random.default_rng(0).integers(19e6, 21e6, 30),
        1900 + np.random.default_rng(0).integers(0, 800, 30) / 4,
    ],
    ids=["years", "serial numbers", "ids", "amounts", "prices in quarters"],
)
def test_other_numbers_stay_numbers(numbers):
    assert fit_one(numbers)[0].kind == "number"


def test_a_spreadsheets_day_numbers_are_dates_under_a_name_that_says_so():
    assert dates_of([45000, 45001.5], "Sample date") == [
        datetime(2023, 3, 15),
        datetime(2023, 3, 16, 12),
    ]
    assert fit(pd.DataFrame({"sales to date": [45000, 45001]}))[0][0].kind == "number"


def test_a_code_among_numbered_dates_is_missing_and_a_slip_is_named():
    days = MONDAYS.strftime("%Y%m%d").astype(int).tolist()
    assert dates_of([*days, 0, 99991231])[-2:] == [pd.NaT] * 2
    with pytest.raises(ValueError, match=r"row 30, column 'c': 20190231\S* is not a date"):
        fit_one([*days, 20190231])


@pytest.mark.parametrize(
    ("name", "first", "last"),
    [
        ("c", 1935, 2005),
        ("c", 1945, 1965),
        ("c", 2015, 2045),
        ("c", 2027, 2057),
        ("Date of birth", 1940, 1950),
    ],
)
@pytest.mark.parametrize("form", ["%d/%m/%y", "%d-%b-%y"])
def test_years_of_two_digits_stay_together(name, first, last, form):
    days = [datetime(year, 3, 15) for year in range(first, last + 1, 5)]
    assert dates_of([f"{day:{form}}" for day in days], name) == days


@pytest.mark.parametrize("placeholder", ["01/01/1900", "31/12/9999", "0001-01-01"])
def test_a_placeholder_moves_no_other_date(placeholder):
    texts = [*MONDAYS.strftime("%d/%m/%y"), placeholder]
    assert dates_of(texts)[:-1] == MONDAYS.tolist()
    assert read_one(dates_of(texts), ["14 Jan 19"]) == read_one(texts, MONDAYS[1:2])


def test_days_without_a_year_are_not_taken_for_months():
    with pytest.raises(ValueError, match="'Jan-01' may end in a day or in a year"):
        fit_one(pd.date_range("2024-01-01", periods=90).strftime("%b-%d"))


def test_weeks_as_pandas_writes_them():
    assert dates_of(MONDAYS.to_period("W").astype(str)) == MONDAYS.tolist()


def test_nobody_is_born_in_the_future():
    this_year = date.today().year
    days = [datetime(year, 3, 15) for year in range(this_year - 98, this_year - 90)]
    assert dates_of([f"{day:%d/%m/%y}" for day in days], "DOB") == days


@given(st.integers(1900, 2060))
def test_a_new_year_of_two_digits_lies_near_the_training_years(year):
    train, new = [datetime(year, 1, 1), datetime(year + 30, 1, 1)], datetime(year + 35, 3, 15)
    assert read_one(train, [f"{new:%d %b %y}"]) == read_one(train, [new])


def test_three_parts_of_two_digits_may_start_with_the_year():
    with pytest.raises(ValueError, match="the day, the month or the year may come first"):
        fit_one(["21-03-15", "22-04-16"])
    assert dates_of(["21-03-55", "22-04-66"])[0] == datetime(1955, 3, 21)


def half_converted(days):
    """As a spreadsheet that expects the month first reads dates with the day first."""
    return [d.replace(day=d.month, month=d.day) if d.day <= 12 else f"{d:%d/%m/%Y}" for d in days]


def test_dates_that_a_spreadsheet_swapped_are_mended_if_their_order_shows_it():
    with pytest.warns(DataWarning, match="swapped their day and month"):
        assert dates_of(half_converted(MONDAYS)) == MONDAYS.tolist()
    with pytest.raises(ValueError, match=r"column 'c': .* may have swapped"):
        fit_one(half_converted(np.random.default_rng(0).permutation(MONDAYS.to_pydatetime())))
    typed_later = [datetime(2024, 3, 11), datetime(2024, 3, 12), "13/03/2024"]
    assert dates_of(typed_later)[0] == typed_later[0]
