"""Every type, function and test gives on Spark what it gives on DuckDB. Many cases share one Spark job."""

import random
import struct
import unicodedata
from itertools import pairwise

import pyarrow as pa
import pytest
from pyarrow import parquet

import linkspec
from linkspec.catalogue.comparators import COMPARATORS
from linkspec.catalogue.forms import FORMS, form_sql
from linkspec.catalogue.types import TYPES
from linkspec.compiler.expressions import Scope
from linkspec.compiler.steps import dialect
from linkspec.errors import LinkspecError
from linkspec.language.expressions import Clean
from linkspec.language.loader import load_spec
from tests.values.test_cleaning import EXAMPLES
from tests.values.test_comparators import near_pairs
from tests.values.test_functions import CASES
from tests.values.test_spellings import written

PIECES = [
    *"abZ09 -'.,()+;|/[]\"\\$`%_@<>\t\n\r\x0b",
    *"éŁøßẞÆǿİıςΣΆᾳŉǰﬁйЁが한ệ٣’\u200d\u00ad\u2003\u2028\u0085😀𐐀",
    *("Street", " road ", ".0", "हिं", "e\u0301", "${spark.master}", "\\E", "mailto:", "NULL", "ΟΔΟΣ"),
]


@pytest.fixture
def disagreements(engines):
    """Takes a function from a dialect to each case's SQL, and columns. Gives a few rows that differ."""

    def compare(cases, **columns):
        rows, found = pa.table({"row": range(len(next(iter(columns.values())))), **columns}), []
        for engine in engines:
            parquet.write_table(rows, engine.folder / "cells.parquet")
            sql, d = cases(engine.dialect), engine.dialect.macros
            values = ", ".join(f"{text} AS case_{number}" for number, text in enumerate(sql.values()))
            engine.execute(
                f"{d.create_view('result')} SELECT row, {values} FROM {d.parquet('cells.parquet')}"
            )
            found.append(engine.arrow("result").sort_by("row").to_pydict())
        wrong = {}
        for number, case in enumerate(sql):
            ours, theirs = (result[f"case_{number}"] for result in found)
            assert len(set(map(repr, ours))) > 1, f"{case} is the same for every row"
            cells = zip(*columns.values(), ours, theirs, strict=True)
            if differing := [row for row in cells if row[-2] != row[-1]]:
                wrong[case] = differing[:3]
        return wrong

    return compare


def fields(*lines, show="sql"):
    text = 'linkspec 1\nsource s "s.csv"\ndedupe s\n'
    text += "".join(f"field f{number}: {line}\n" for number, line in enumerate(lines))
    spec = load_spec(text, "values.lk", None, lambda _: ["x", "y"])
    values = [Clean(field.values["s"].kind, field.type, field.values["s"]) for field in spec.fields.values()]
    return lambda dialect: dict(zip(lines, map(getattr(Scope(dialect), show), values), strict=True))


def awkward(count, seed=1):
    rng = random.Random(seed)
    texts = (
        "".join(rng.choices(rng.choice([PIECES[:16], PIECES]), k=rng.randint(1, 7))) for _ in range(count)
    )
    return [unicodedata.normalize("NFC", text).strip() or None for text in texts]


def mangled(cells, count):
    """The cells, and copies with one character changed."""
    rng, changed = random.Random(2), []
    for cell in rng.choices(cells, k=count):
        at = rng.randrange(len(cell))
        changed.append(cell[:at] + rng.choice([*"0123456789 .,-/eİ\n", ""]) + cell[at + rng.randint(0, 1) :])
    return [*cells, *(cell.strip() or None for cell in changed), None]


def test_both_dialects_have_the_same_macros():
    def macros(name):
        public = {key: macro for key, macro in vars(dialect(name).macros).items() if not key.startswith("_")}
        return {key: len(macro.arguments) for key, macro in public.items()}

    assert macros("spark") == macros("duckdb")


def test_types(disagreements):
    examples = [cell for cells in EXAMPLES.values() for cell in cells]
    long = ["word " * 20_000 + "end", "a, " * 20_000 + "é", '["' + "x" * 50_000 + '"]']
    types = {(field_type.kind, field_type.clean): name for name, field_type in TYPES.items()}.values()
    cells = [*mangled(examples, 1000), *awkward(4000), *long, "1985-03-04"]
    assert disagreements(fields(*(f"{name} = x" for name in types)), x=cells) == {}


def test_every_letter(disagreements):
    """But for the newest, which an engine may not know yet. ƛ and ɤ got their capitals in 2024."""
    category = unicodedata.ucd_3_2_0.category
    letters = [c for c in map(chr, range(1, 0x1F000)) if category(c) not in ("Cn", "Cs") and c not in "ƛɤ"]
    cells = [unicodedata.normalize("NFC", "".join(letters[at : at + 8])) for at in range(0, len(letters), 8)]
    assert disagreements(fields("name = x", "category = lower(x)", "category = upper(x)"), x=cells) == {}


def test_functions(disagreements):
    cells = [*mangled([cell for _, cell, _ in CASES], 300), *awkward(500), "zzz"]
    lines = [line for line, _, value in CASES if value is not None]
    assert disagreements(fields(*dict.fromkeys(lines), "number = 1 / x", "number = x * 1e300"), x=cells) == {}


def test_literals_and_regular_expressions(disagreements):
    patterns = [
        r"a$",
        r"\b\w+\b",
        r"\B.",
        r"^.+",
        r"\s(\S)",
        r"[^\s\d]+",
        r"(?i)[é-ü]|σ",
        r"(a)|b",
        r"[$.]\W",
    ]
    patterns += [r"\p{Lu}\P{L}", r"[\S]{2,3}?", r"\x41|\.|\t", r"(?:a|)*b", r"\$\{.*\}"]
    texts = ["${spark.master}", "'", "\\\\E", "$", "`;", ".", "|", "😀", "--"]
    lines = [f'category = extract(concat(x, y), "{pattern}")' for pattern in patterns]
    lines += [f'category = concat(split(x, "{text}", 2), replace(y, "a", "{text}"))' for text in texts]
    endings = [random.Random(at).choice(["a", "a\n", " b", "a\r"]) for at in range(3000)]
    assert disagreements(fields(*lines), x=awkward(3000), y=endings) == {}


def test_dates(disagreements):
    formats = [
        "%Y-%m-%d",
        "%Y%m%d",
        "%d/%m/%Y",
        "{d} %B %Y",
        "%A, %b {d}th, %Y",
        "%d.%m.%y",
        "%Y年{m}月{d}日",
    ]
    cells = [cell for format in formats for cell in written(format)[:40]]
    cells += [
        "0000-01-01",
        "0001-01-01",
        "1582-10-10",
        "1900-02-29",
        "2000-02-29",
        "9999-12-31",
        "31110",
        "60",
    ]
    readings = ["date = x", 'date = parse_date(x, "%d.%m.%y", "%m/%d/%Y", "excel")']
    cells = mangled(cells, 3000)
    assert disagreements(fields(*readings, show="date_digits"), x=cells) == {}
    uses = ['category = parse_date(x, "%Y%m%d") + 400', 'number = parse_date(x, "%Y%m%d") - 1970-01-01']
    assert disagreements(fields(*uses, "number = year(x) + month(x) / 100 + day(x) / 1e4"), x=cells) == {}


def test_numbers(disagreements):
    rng = random.Random(4)
    cells = ["$1,234.50", "1.234,5 €", "(12)", "12%", "1.5e3", "1 234", "NaN", "inf", "1d", "0x1p3", "2e23"]
    cells = mangled(cells, 1000) + [
        f"{rng.randrange(-99999, 99999) * 5}e{rng.randint(-9, 16)}" for _ in range(2000)
    ]
    cells += [repr(struct.unpack("d", rng.randbytes(8))[0]) for _ in range(500)]
    lines = [f"number = round(x, {places})" for places in (0, 2, 3, -2, 15)]
    lines += [
        "number = x",
        "number = floor(x)",
        "category = x + 0",
        "category = least(x, 1e17) / 3 * if(x > -1e17, 1)",
        "category = bin(x, 0.1)",
    ]
    assert disagreements(fields(*lines), x=cells) == {}


def comparisons(kind, cases):
    def sql(dialect, name, threshold=None, grams=None):
        comparator = COMPARATORS[name]
        form, size = comparator.form, comparator.size(threshold, grams)
        l, r = (form_sql(dialect, form, kind, side, size) if form in FORMS else side for side in "lr")  # noqa: E741
        test = dialect.snippet(comparator.sql, l=l, r=r, other_l="'b'", other_r="'a'", t=str(threshold))
        return f"coalesce({test}, FALSE)"

    return lambda dialect: {case: sql(dialect, *case) for case in cases}


TEXT_TESTS = [
    *((name, t) for name in ("jaro", "jaro_winkler") for t in (0.5, 0.7, 0.72, 0.75, 0.8, 0.88, 0.94, 1)),
    *((name, edits) for name in ("levenshtein", "damerau") for edits in range(5)),
    *((name, 0.5, grams) for name in ("jaccard", "cosine", "overlap") for grams in (None, 2)),
    *[("overlap", 2), ("same_start", 2), ("same_end", 3)],
    *((name,) for name in ("exact", "sounds_alike", "starts_alike", "swapped", "crossed", "nickname")),
]
OTHER_TESTS = {
    "number": [("difference", 0.1), ("relative_difference", 0.1)],
    "date": [("difference", 2), ("day_month_swapped",)],
    "point": [("distance_km", 100)],
}


def test_tests_of_text(disagreements):
    pairs = near_pairs("abcde") + near_pairs("aéя李ि😀😁") + near_pairs("abcdefgh ", 25)[:500] + [("a", "b")]
    pairs += [(a, b) for (a, _), (b, _) in pairwise(pairs[:1500])]
    left, right = zip(*pairs, ("abcxyzqq", "abcdefgh"), ("abcdef", "bcadef"), ("ca", "abc"), strict=True)
    assert disagreements(comparisons("text", TEXT_TESTS), l=left, r=right) == {}


@pytest.mark.parametrize("kind", OTHER_TESTS)
def test_other_tests(disagreements, kind):
    values = {
        "number": [number / 100 for number in range(-20, 120, 2)],
        "date": ["20200228", "20200301", "20200103", "20200230", "19691231", "19700101"],
        "point": [
            {"lat": lat / 2, "lon": lon + 0.0} for lat in (-180, 0, 1, 2, 179) for lon in (-180, 0, 1, 180)
        ],
    }[kind]
    left, right = zip(*((a, b) for a in values for b in values), strict=True)
    assert disagreements(comparisons(kind, OTHER_TESTS[kind]), l=left, r=right) == {}


def test_every_test_has_a_case():
    assert {case[0] for cases in (TEXT_TESTS, *OTHER_TESTS.values()) for case in cases} == set(COMPARATORS)


def test_fingerprints_and_the_guard_against_formulas(disagreements):
    def cases(dialect):
        return {
            name: getattr(dialect.macros, name)("x")
            for name in ("fingerprint", "never_a_formula", "as_written")
        }

    assert disagreements(cases, x=[*awkward(2000), "=1", "'=1", "-1.5e3"]) == {}


RAW = [
    *("reverse(x) || '--' || length(x)", "CASE WHEN x LIKE 'a%' AND x NOT IN ('b') THEN x[2:] END", "x[-2]"),
    *("lpad(trim(x), 5, '0')", "rtrim(ltrim(x, 'a1'))", "x[2:-2] || x[:1]", "left(x, -1) || right(x, 2)"),
    *("substr(x, 0, 3) || substr(x, -2) || substr(x, 2, 2)", "translate(upper(x), 'AÉ', 'x')", "md5(x)"),
    *(
        "regexp_replace(x, '([a-z])(.)', '\\2$1\\1')",
        "regexp_replace(x, '[a1]+', '<\\0>', 'g')",
        "x ILIKE '_É%'",
    ),
    *("regexp_extract(x, '([0-9]+)-', 1)", "regexp_full_match(x, '[0-9]+|a.')", "x LIKE '%$%%' ESCAPE '$'"),
    *(
        "concat(x, NULL, 1, x::INTEGER)",
        "concat_ws('/', x, 2.50, TRY_CAST(x AS DOUBLE))",
        "split_part(x, '-', 2)",
    ),
    *("instr(x, 'a') + position('1' IN x) + unicode(x)", "chr(ascii(x) + 1)", "strip_accents(left(x, 1))"),
    *("coalesce(x::INTEGER, 0)", "coalesce(TRY_CAST(x AS INTEGER), -1) // 2 % 3", "x::INTEGER * 2000000000"),
    *("if(x = 'abc', 0, x::DOUBLE / 4)", "coalesce(1 / x::DOUBLE, -7) > 0", "coalesce(ln(x::DOUBLE), 7) > 0"),
    *("round(x::DOUBLE) + floor(x::DOUBLE) * ceil(x::DOUBLE) - trunc(x::DOUBLE)", "x::DOUBLE::INTEGER"),
    *("greatest(x::DECIMAL(5, 1), 2) BETWEEN 2 AND 3", "sqrt(x::DOUBLE)", "x IS DISTINCT FROM 'abc'"),
    *("x::DATE + INTERVAL 1 MONTH", "x::DATE - 3 - DATE '2000-01-01'", "extract(year FROM x::DATE)"),
    *("dayofweek(x::DATE) + 10 * isodow(x::DATE) + 100 * week(x::DATE)", "date_trunc('month', x::DATE)"),
    *(
        "date_diff('month', x::DATE, DATE '2020-02-01')",
        "strftime(x::DATE, '%d of %b %Y')",
        "x::DATE > '2001-06-01'",
    ),
    *("make_date(2001, 2, x::INTEGER)", "last_day(x::DATE + INTERVAL '2 years')", "string_split(x, '-')[-1]"),
    *(
        "list_sort(string_split(x, '-')[2:])",
        "list_has_any(split(x, '-'), ['01', 'a'])",
        "len(split(x, '.'))",
    ),
    *(
        "levenshtein(x, 'abc') + 10 * damerau_levenshtein(x, 'bca')",
        "jaro_winkler_similarity(x, 'abcd') > 0.81",
    ),
    *("hamming(x, 'abd')", "jaccard(x, 'ab1') > 0.3", "nullif(x, 'abc') IS NULL"),
]


def test_raw_sql(disagreements):
    cells = [
        "abc",
        "bac",
        "aé%",
        "Éa-b-c",
        "a.b",
        "12",
        "-3",
        "0",
        "2.5",
        "3.5",
        "-0.7",
        "1e2",
        "28",
        "30",
        None,
    ]
    cells += ["2001-01-31", "2004/2/29", "2001-02-30", "1999-12-31 10:00:00", "a1 b", "x😀y", "true"]
    lines = [f'category = sql("{text}")' for text in RAW]
    assert disagreements(fields(*lines), x=cells) == {}


def test_raw_sql_with_no_twin_is_refused():
    with pytest.raises(
        LinkspecError, match="cannot run on Spark, which has no exact twin of `nfc_normalize`"
    ):
        linkspec.check(
            'linkspec 1\nsource s "s.csv"\ndedupe s\nfield f: text = sql("nfc_normalize(x)")',
            sources={"s": pa.table({"x": ["a"]})},
            engine="spark",
        )
