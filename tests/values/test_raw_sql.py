from datetime import date

import duckdb
import pytest

from linkspec.compiler.raw_sql import FUNCTIONS, names_in
from linkspec.errors import LinkspecError
from tests.values.reading import read


def test_names():
    text = """left.a || 'é left.b' || left("c d", 2) || RIGHT.a || right."e f" || "c d" -- g"""
    assert names_in(text) == ("left.a", "c d", "right.a", "right.e f")


@pytest.mark.parametrize(
    ("field", "cell", "value"),
    [
        ("category = sql(\"reverse(X) || '--' -- a comment\")", "ab", "ba--"),
        ("category = sql(\"CASE WHEN x LIKE 'a%' AND x NOT IN ('b') THEN x[2:] END\")", "abc", "bc"),
        ("category = sql(\"lpad(trim(x), 5, '0')\")", "12", "00012"),
        ("category = sql(\"regexp_replace(nullif(x, 'z'), 'a+', 'b', 'g')\")", "aaca", "bcb"),
        ('category = sql("x::DOUBLE * 2")', "3.5", "7"),
        ('number = sql("CAST(x AS INTEGER) + 1")', "one", None),
        ('number = sql("1 / x::DOUBLE")', "0", None),
        ('number = sql("ln(x::DECIMAL(5, 1))")', "-1", None),
        ('number = sql("substring(x FROM 2)")', "a12", 12),
        ('date = sql("x::DATE + INTERVAL 1 MONTH")', "2001-01-31", date(2001, 2, 28)),
        ('number = sql("extract(year FROM x::DATE)")', "2001-01-31", 2001),
        ("list = sql(\"string_split(x, '/')\")", "b/a", ["a", "b"]),
    ],
)
def test_value(field, cell, value):
    assert read(field, [cell, None]) == [value, None]


@pytest.mark.parametrize(
    "text",
    [
        *("", "1, 2", "x AS y", "x FROM t", "x WHERE y", "DISTINCT x", "1 UNION SELECT 2", "1; SELECT 2"),
        *("1 LIMIT 1", "x) --", "(SELECT 1)", "x IN (SELECT 1)", "EXISTS (SELECT 1)", "*", "COLUMNS('x')"),
        *("read_text('notes.txt')", "getenv('HOME')", "current_setting('threads')", "nextval('s')"),
        *("max(x)", "row_number() OVER ()", "random()", "now()", "x::TIMESTAMPTZ", "x COLLATE de", "?", "#1"),
        *("other.upper(x)", "upper(x ORDER BY x)", "list_sort([x], lambda y: y)", "unnest([1])"),
        *("repeat(x, 9)", "range(9)", "lpad(x, 1000000000, 'a')", "lpad(x, 1e9, 'a')", "replace(x, 'a', x)"),
        "replace(" * 4 + "x" + ", 'a', 'aaaaaaaaaa')" * 4,
        "strptime(x, '%Y %z')",
        "nullif(" * 14 + "x" + ", 'a')" * 14,
        "CASE " * 8 + "x" + " WHEN 1 THEN 2 WHEN 2 THEN 1 END" * 8,
        "abs(" * 100 + "1" + ")" * 100,
        "1" + " + 1" * 2000,
    ],
    ids=lambda text: text[:30],
)
def test_refused(text):
    with pytest.raises(LinkspecError, match=r'sql\("…"\)'):
        names_in(text)


def test_arithmetic_on_text_says_to_cast():
    with pytest.raises(LinkspecError, match=r"CAST\(x AS DOUBLE\)"):
        read('number = sql("x * 2")', ["1"])


def test_allowed_functions_exist_and_depend_on_their_arguments_alone():
    rows = duckdb.sql(
        "SELECT function_name, function_type, stability FROM duckdb_functions() "
        "WHERE NOT regexp_matches(parameter_types::VARCHAR, 'TIME ZONE|TIMESTAMPTZ')"
    ).fetchall()
    allowed = [row for row in rows if row[0] in FUNCTIONS]
    assert FUNCTIONS - {name for name, _, _ in allowed} <= {"if", "ifnull", "nullif"}
    assert {row[1:] for row in allowed} <= {("scalar", "CONSISTENT"), ("macro", None)}
