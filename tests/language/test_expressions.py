"""What expressions mean, judged by running them."""

import datetime
import random

import duckdb
import pytest

from linkspec.catalogue.functions import FUNCTIONS
from linkspec.compiler.expressions import Scope
from linkspec.compiler.steps import dialect
from linkspec.language.diagnostics import SpecError

ROW = {
    "surname": "O'Neil", "sex": "M", "code": "007", "age": "9", "dob": "2001-02-03", "seen": "2001-02-13",
    "empty": None, "path": 'a\\b"c',
}  # fmt: skip
FIELDS = "field surname: family_name\nfield sex: category\nfield dob: date\nfield seen: date\n"


@pytest.fixture(scope="module")
def run():
    connection = duckdb.connect()
    columns = ", ".join(f"CAST(? AS VARCHAR) AS {name}" for name in ROW)
    connection.execute(f"CREATE TABLE one AS SELECT {columns}", list(ROW.values()))
    return lambda expr: connection.execute(
        f"SELECT {Scope(dialect('duckdb')).sql(expr)} FROM one"
    ).fetchall()[0][0]


@pytest.mark.parametrize(
    "condition",
    [
        "1 + 2 * 3 = 7 and 10 - 4 - 3 = 3 and -2 * -3 == 6 and 7 / 2 = 3.5",
        "true or false and false",
        "not 1 = 2 and 1 <> 2",
        'age < 18 and age < "18" and age between 9 and 10 and age not between 10 and 11',
        'code = 7 and code != "7" and coalesce(code, 0) = "007" and concat(code, 01) = "00701"',
        'surname = "O\'NEIL" and "o’neil" = surname and surname in ("Smith", "ONeil")',
        'surname != "?" and surname not in ("Smith", "-")',
        'prefix(surname, 2) = "ON" and contains(surname, "Neil")',
        'recode(surname, "O\'Neil", "Kept") = "Kept" and nullif(surname, "ONEIL") is missing',
        'sex = "M" and sex is not missing',
        'empty = "" and empty = missing and empty is missing and surname != ""',
        'dob >= "2000-01-01" and dob < 2001-02-04 and year(dob) = 2001',
        'seen - dob = 10 and dob + 10 = seen and 10 + dob = seen and seen - "2001-02-12" = 1',
        'prefix(dob, 4) = "2001"',
        r'extract(code, "\d$") = "7" and extract(code, "\\d$") = "7" and path = "a\b\"c"',
        'sql("length(surname)") = 5 and sql("code LIKE \'0%\'")',
    ],
)
def test_a_condition_holds_and_its_negation_does_not(condition, load, run):
    for text, expected in ((condition, True), (f"not ({condition})", False)):
        spec = load(f'linkspec 1\nsource a "x" where {text}\ndedupe a\n{FIELDS}', columns=list(ROW))
        assert run(spec.sources["a"].where) is expected


@pytest.mark.parametrize(
    ("definition", "expected"),
    [
        ("text = surname", "O'Neil"),  # the column, not the cleaned field
        ("code = year(dob)", "2001"),
        ("number = seen - dob", 10),
        ("number = nullif(age, 9.0)", None),
        ("date = dob + age", datetime.date(2001, 2, 12)),
        ("date = seen - age", datetime.date(2001, 2, 4)),
        ("category = age < 18", "true"),
        ('category = if(age < 18, 1, "adult")', "1"),
    ],
)
def test_a_field_has_the_kind_of_its_type(definition, expected, load, run):
    spec = load(f'linkspec 1\nsource a "x"\ndedupe a\n{FIELDS}field x: {definition}', columns=list(ROW))
    assert run(spec.fields["x"].values["a"]) == expected


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (r"data\new.csv", r"data\new.csv"),
        (r"C:\\data\\a.csv", r"C:\data\a.csv"),
        (r"\\host\a.csv", r"\\host\a.csv"),
    ],
)
def test_windows_paths(typed, meant, load):
    spec = load(f'linkspec 1\nsource a "{typed}"\ndedupe a\nfield sex: category', columns=list(ROW))
    assert spec.sources["a"].location.path == meant


def random_expression(rng, depth):
    if depth == 0 or rng.random() < 0.2:
        return rng.choice([*ROW, "1", "2", "-3", "0.5", '"x"', '"2"', '""', "2000-01-01", "true", "missing"])
    a, b, c = (random_expression(rng, depth - 1) for _ in range(3))
    if rng.random() < 0.5:
        function = rng.choice(list(FUNCTIONS.values()))
        return f"{function.name}({', '.join([a, b, c][: function.required + (rng.random() < 0.2)])})"
    forms = [f"{a} {operator} {b}" for operator in ("+", "-", "*", "/", "=", "!=", "<", "and", "or")]
    forms += [f"-{a}", f"not {a}", f"{a} between {b} and {c}", f"{a} in ({b}, {c})", f"{a} is missing"]
    return f"({rng.choice(forms)})"


def test_whatever_checks_also_runs(load, run):
    rng, ran = random.Random(1), 0
    for _ in range(700):
        expression = random_expression(rng, rng.choice((1, 2, 2, 3)))
        try:
            spec = load(f'linkspec 1\nsource a "x" truth {expression}\ndedupe a\n{FIELDS}', columns=list(ROW))
        except SpecError:
            continue
        assert isinstance(run(spec.sources["a"].truth), str | None), expression
        ran += 1
    assert ran > 200
