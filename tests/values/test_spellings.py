import random
from datetime import date, timedelta

import pytest

from linkspec.errors import InputError
from linkspec.language.diagnostics import SpecError
from tests.values.reading import read

DATES = [date(1930, 1, 1) + timedelta(days) for days in random.Random(3).sample(range(34000), 200)]


def written(format, days=DATES):
    return [f"{day:{format}}".format(d=day.day, m=day.month) for day in days]


@pytest.mark.parametrize(
    "format",
    [
        *("%Y-%m-%d", "%Y-%m-%d 00:00:00", "%Y-%m-%dT23:59:59.5-05:00", "%Y%m%d", "%Y%m%d.0", "%Y/{m}/{d}"),
        *("%d/%m/%Y", "{m}/{d}/%Y", "{m}/{d}/%Y 1:05 PM", "%d.%m.%Y", "{d}. {m}. %Y", "%m-%d-%Y"),
        *("%d%m%Y", "{m}%d%Y", "{d} %B %Y", "%d-%b-%Y", "%d%b%Y:00:00:00", "%b. {d}, %Y", "%A, %B {d}th, %Y"),
        *("%Y-%b-%d", "%Y年{m}月{d}日"),
    ],
)
def test_each_spelling_gives_the_same_dates(format):
    assert read("date = x", written(format)) == DATES


def test_one_column_may_mix_spellings():
    cells = ["2001-02-03", "3 Feb 2001", "20010203", "03/02/2001", "13/02/2001", None]
    assert read("date = x", cells) == [*[date(2001, 2, 3)] * 4, date(2001, 2, 13), None]


def test_dots_put_the_day_first_unless_the_column_shows_otherwise():
    assert read("date = x", ["03.04.2005"]) == [date(2005, 4, 3)]
    assert read("date = x", ["03.04.2005", "03.24.2005"])[0] == date(2005, 3, 4)


@pytest.mark.parametrize(
    ("field", "cells"),
    [
        ("date = x", ["2001-02-30", "2001-02-03"]),
        ("date = x", ["30/2/2001", "3/2/2001"]),
        ('date = parse_date(x, "%Y%m%d")', ["20010230", "20010203"]),
        ('date = nullif(parse_date(x, "%Y%m%d"), "1900-01-01")', ["20010230", "20010203"]),
        ('date = coalesce(parse_date(x, "%d/%m/%Y"), parse_date(x, "%Y%m%d"))', ["20010230", "03/02/2001"]),
        ("date = date(2001, 2, x)", ["30", "3"]),
    ],
)
def test_an_impossible_date_is_unreadable_but_keeps_its_digits(field, cells):
    cells = [*cells, None]
    assert read(field, cells) == [None, date(2001, 2, 3), None]
    assert read(field, cells, show="date_digits") == ["20010230", "20010203", None]
    assert read(field, cells, show="unreadable") == [True, False, False]


def test_a_slip_does_not_unsettle_a_column():
    assert read("date = x", [*written("%d/%m/%Y"), "02/25/2001"], show="date_digits")[-1] == "20012502"
    cells = [*written("%Y-%m-%d"), "03/04/2005", "soon", "0000-00-00"]
    assert read("date = x", cells, show="unreadable")[-4:] == [False, True, True, True]
    assert read("date = x", cells, show="date_digits")[-3:] == [None] * 3


@pytest.mark.parametrize(
    ("cells", "reason", "first"),
    [
        (["03/04/2005", "2001-01-01"], "whether the day or the month", date(2005, 4, 3)),
        (["03042005"], "whether the day or the month", date(2005, 4, 3)),
        (["03/04/2005", "13/04/2005", "04/13/2005"], "both the day first", date(2005, 4, 3)),
        (["03/04/05"], "the century or the order", date(2005, 4, 3)),
        (["3/4/55", "3/24/55"], "the century", date(1955, 3, 4)),
        (["55-03-04"], "the century", date(1955, 3, 4)),
        (["03-Apr-55"], "the century", date(1955, 4, 3)),
        (["03APR55"], "the century", date(1955, 4, 3)),
        (["April 3, 55"], "the century", date(1955, 4, 3)),
        (["030455"], "the century", date(1955, 4, 3)),
        (["43831", "43832.5"], "count days", date(2020, 1, 1)),
    ],
)
def test_a_doubt_names_the_column_and_a_line_that_works(cells, reason, first):
    with pytest.raises(InputError, match=f"column `born on` of source `s` .*{reason}") as caught:
        read("date = `born on`", {"born on": cells})
    line = str(caught.value).splitlines()[2].strip()
    assert read(line, {"born on": cells})[0] == first


def test_text_made_by_an_expression_is_settled_too():
    parts = {"a": ["3", "4"], "b": ["4", "25"], "c": ["2005", "2005"]}
    assert read('date = concat(a, "/", b, "/", c)', parts)[0] == date(2005, 3, 4)


@pytest.mark.parametrize(
    ("formats", "cell", "day"),
    [
        ('"%d/%m/%y"', "1/2/26", date(2026, 2, 1)),
        ('"%d/%m/%y"', "1/2/27", date(1927, 2, 1)),
        ('"%d/%m/%y(2000)"', "1/2/75", date(2075, 2, 1)),
        ('"%d/%m/%Y"', "1/2/75", None),
        ('"%d/%m/%Y"', "1975-02-01", date(1975, 2, 1)),
        ('"%d/%m/%Y", "%m/%d/%Y"', "2/13/1975", date(1975, 2, 13)),
        ('"%B %Y"', "MARCH 1975", date(1975, 3, 1)),
        ('"%Y"', "1975", date(1975, 1, 1)),
        ('"%H.%M (%-d.%m.%Y)"', "9.30 (1.02.1975)", date(1975, 2, 1)),
    ],
)
def test_parse_date(formats, cell, day):
    assert read(f"date = parse_date(x, {formats})", [cell]) == [day]


@pytest.mark.parametrize(
    ("format", "reason"),
    [("dd/mm/yyyy", "no year"), ("%d/%M/%Y", "no month"), ("%Y%q", "no part"), ("%Y%m%m", "twice")],
)
def test_a_bad_format_is_a_mistake_in_the_spec(format, reason):
    with pytest.raises(SpecError, match=reason):
        read(f'date = parse_date(x, "{format}")', ["1"])


@pytest.mark.parametrize(
    "cells",
    [
        {"1.234": 1.234, "7": 7, "-0.5": -0.5},
        {"1,234": 1234, "1,234.5": 1234.5, "12,34,567": 1234567},
        {"1.234": 1234, "1,234": 1.234, "0,5": 0.5, "1.234,5": 1234.5, "12,-": 12},
        {"$1,200.50": 1200.5, "-€3": -3, "3 EUR": 3, "(£4.00)": -4, "−5": -5, "6-": -6, "+.5": 0.5},
        {"1\u202f234,5": 1234.5, "1'234": 1234, "12,3 %": 0.123, "1,5E3": 1500},
        {
            "1": 1,
            "NaN": None,
            "inf": None,
            "1e999": None,
            "1_000": None,
            "12 34": None,
            "1-2": None,
            "65+": None,
        },
    ],
)
def test_numbers(cells):
    assert read("number = x", list(cells)) == list(cells.values())
    assert read("number = x", list(cells), show="unreadable") == [value is None for value in cells.values()]


@pytest.mark.parametrize("cells", [["1,234", "950"], ["1,234", "1.5", "2,5"]])
def test_an_ambiguous_mark_is_asked_for(cells):
    with pytest.raises(InputError, match=r'(?s)column `x` .* 1,234.*`decimal "\."`'):
        read("number = x", cells)
    assert read("number = x", cells, option='decimal "."')[0] == 1234
    assert read("number = x", cells, option='decimal ","')[0] == 1.234


def test_a_point_is_in_doubt_beside_a_column_with_decimal_commas():
    cells = {"x": ["12.500"], "y": ["1,5"]}
    with pytest.raises(InputError, match=r"column `x` .* 12\.500"):
        read("number = x + y", cells)
    assert read("number = x + y", cells, option='decimal ","') == [12501.5]


def test_stored_numbers_are_never_in_doubt():
    assert read("number = x", [1.234, 1e-7, float("inf")], option='decimal ","') == [1.234, 1e-7, None]
