import re
from datetime import date

import pytest

from linkspec.catalogue.functions import FUNCTIONS
from linkspec.language.diagnostics import SpecError
from tests.values.reading import read

# Each field, with a cell and its value. Every one gives a missing value for a missing cell.
CASES = [
    ("category = prefix(x, 2)", "Éva", "Év"),
    ("category = suffix(x, 9)", "Éva", "Éva"),
    ("category = substring(x, 2, 1)", "Éva", "v"),
    ("category = substring(x, 9)", "Éva", None),
    ('category = split(x, "-", 2)', "rec- 12 -org", "12"),
    ('category = split(x, ".", 4)', "a.b", None),
    ('list = split(x, "/")', "b / A//b", ["a", "b"]),
    ('category = concat(x, "-", x)', "a", "a-a"),
    ('category = replace(x, "\'", "")', "d'a", "da"),
    (r'category = extract(x, "\d+")', "ab12c3", "12"),
    (r'category = extract(x, "(?:a|[(])(\p{L})")', "aé", "é"),
    ('category = extract(x, "[(]b")', "a(b", "(b"),
    ("category = digits(x)", "a0-7", "07"),
    ("category = concat(lower(x), upper(x))", "Éa", "éaÉA"),
    ("category = length(x)", "李é", "2"),
    ('category = if(contains(x, "b"), "yes")', "abc", "yes"),
    ("category = soundex(lower(x))", "Rupert", "R163"),
    ("list = words(x)", "b  a b", ["a", "b"]),
    ("category = longest_word(x)", "of the bank corp", "corp"),
    ('category = coalesce(nullif(x, "a", "b"), upper(x))', "b", "B"),
    ('category = recode(lower(x), "m", "male", "f", "female")', "F", "female"),
    ('category = recode(x, "m", "male")', "X", "X"),
    ("number = least(x + 1, x * 2) + greatest(x + 1, x * 2)", "5", 16),
    ('date = parse_date(x, "%d%m%Y")', "01022003", date(2003, 2, 1)),
    ("date = date(x, 2, 29)", "2004", date(2004, 2, 29)),
    ("date = date(x, 2, 28)", "2004.5", None),
    ("category = year(x) * 10000 + month(x) * 100 + day(x)", "2003-02-01", "20030201"),
    ("category = round(x)", "-2.5", "-3"),
    ("category = round(x)", "-0.2", "0"),
    ("category = round(x, 1)", "2.26", "2.3"),
    ("number = round(x, -2)", "1250", 1300),
    ("number = abs(floor(x))", "-1.5", 2),
    ("category = bin(x, 18, 65)", "18", "2: 18 to under 65"),
    ("category = bin(x, -0.5, 1, 2, 3, 4, 5, 6, 7, 8)", "-1", "01: under -0.5"),
    ("category = bin(x, 1000000)", "1e9", "2: 1000000 and over"),
    ("point = point(x, x * 2)", "45", {"lat": 45, "lon": 90}),
    ("point = point(x, 0)", "91", None),
    ("category = grid(point(x, -x), 0.1)", "1.25", "12 -13"),
    ("number = 1 / x", "0", None),
    ("number = 7 / x", "2", 3.5),
    ("number = x * 1e300", "1e300", None),
    ("number = x * 2000000000 * 2000000000 - -1", "0", 1),
    ('date = parse_date(x, "%Y") + 31', "2003", date(2003, 2, 1)),
    ('date = parse_date(x, "%Y") - 1e18', "2003", None),
    ('number = parse_date(x, "%Y") - 2002-12-30', "2003", 2),
    ("number = if(x between 1 and 3 and not x in (1, 3) or x = 9, 1)", "2", 1),
]


@pytest.mark.parametrize(("field", "cell", "value"), CASES)
def test_value(field, cell, value):
    assert read(field, [cell, None]) == [value, None]


def test_every_function_has_a_case():
    assert set(FUNCTIONS) == {name for case in CASES for name in re.findall(r"(\w+)\(", case[0])}


def test_concat_leaves_out_missing_parts():
    assert read('category = concat(x, " ", y)', {"x": ["a", None, None], "y": [None, "b", None]}) == [
        "a",
        "b",
        None,
    ]


def test_only_the_reading_that_was_used_can_fail():
    cells = {"x": ["n/k", "n/k", "1"], "y": ["2", None, "n/k"]}
    assert read("number = coalesce(x + 0, y + 0, 0)", cells, show="unreadable") == [False, True, False]
    assert read("number = if(y is missing, x + 0)", cells, show="unreadable") == [False, True, False]
    assert read("point = point(x, 0)", ["91", "1", None], show="unreadable") == [True, False, False]


@pytest.mark.parametrize(
    "call", ["soundex({})", 'nullif({}, "z")', 'replace({}, "z", "")', 'split({}, "-", 1)']
)
def test_nested_calls_do_not_multiply_the_work(call):
    expression = "x"
    for _ in range(40):
        expression = call.format(expression)
    assert read(f"category = {expression}", ["L000"]) == ["L000"]


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        ("prefix(x, 0)", "whole number"),
        ('split(x, "", 1)', "cannot be empty"),
        ('split(x, "-", 1.5)', "whole number"),
        ("bin(x, 2, 1)", "larger than"),
        ("round(x, 99)", "places"),
        ('extract(x, "(a")', "not a regular expression"),
        ('extract(x, "a(?=b)")', "every engine"),
        (r'extract(x, "(a)\1")', "every engine"),
        ('extract(x, "a++")', "every engine"),
        ('extract(x, "[[:alpha:]]")', "every engine"),
        ('extract(x, "(a{100}b){100}")', "repeats too much"),
        (r'extract(x, "\p{L}{999}")', "repeats too much"),
        ("replace(" * 4 + "x" + ', "a", "aaaaaaaaaa")' * 4, "times as long"),
    ],
)
def test_bad_literals_are_mistakes_in_the_spec(call, reason):
    with pytest.raises(SpecError, match=reason):
        read(f"category = {call}", ["1"])
