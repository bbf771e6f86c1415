"""What becomes of values and names in a whole run."""

import unicodedata

import pytest

LINK = 'source a "a.csv" id id\nsource b "b.csv" id id\nlink a, b\n'


def sides(pairs):
    """Two files whose records pair off by `key`, with the given values in `x`."""
    return {
        f"{name}.csv": [("id", "key", "x"), *((n, f"k{n}", pair[side]) for n, pair in enumerate(pairs))]
        for side, name in enumerate("ab")
    }


COMPARED = {
    "code": [
        ("007", "7", "else"),
        ("007", " 007 ", "exact"),
        ("12345678901234567890123", "12345678901234567890124", "else"),
        ("1e3", "1000", "else"),
        ("", " ", "missing"),
    ],
    "family_name": [
        ("Null", "NULL", "exact"),
        ("Na", "NA", "exact"),
        ("None", "Nan", "else"),
        ("Müller", unicodedata.normalize("NFD", "Müller"), "exact"),
        ("Иванов", "ИВАНОВ", "exact"),
        ("Иванов", "Петров", "else"),
        ("王", "王", "exact"),
        ("王", "李", "else"),
        ("محمد", "أحمد", "else"),
        ("किरण", "करण", "else"),
        ("\u00a0", "\t", "missing"),
    ],
    "number": [("1234.5", "1.234,5", "exact"), ("0.5", "0,50", "exact"), ("7", "007", "exact")],
    "date": [
        ("1985-03-04", "04/03/1985", "exact"),
        ("1985-03-25", "25/03/1985", "exact"),
        ("1985-02-30", "30/02/1985", "exact"),
    ],
}


@pytest.mark.parametrize("type", COMPARED)
def test_what_agrees(cli, fixed, type):
    ran = cli(LINK + fixed({"key": "code", "x": type}), sides(COMPARED[type]), "--no-report")
    assert ran.levels("x") == {(str(n), str(n)): level for n, (*_, level) in enumerate(COMPARED[type])}


def test_an_impossible_date_is_counted_and_reported(cli, fixed):
    ran = cli(LINK + fixed({"key": "code", "x": "date"}), sides(COMPARED["date"]), "--no-report")
    assert "a: invalid values: 1 in x" in ran.said


def test_a_column_may_be_up_to_half_unreadable(cli, fixed):
    values = [(value, value) for value in ("unknown", "n/k", "1985-03-04", "1990-12-25", "")]
    assert cli(LINK + fixed({"key": "code", "x": "date"}), sides(values), "--no-report").status == 0


def test_blanks_never_block(cli, fixed):
    ran = cli(LINK + fixed({"x": "code"}), sides([("", ""), (" ", " "), ("1", "1")]), "--no-report")
    assert ran.summary["pairs"]["candidates"] == 1


def test_ids_come_out_as_they_went_in_and_every_record_is_accounted_for(cli, fixed):
    ids = ["007", "7", "7.0", "12345678901234567890123", "NULL", "a,b", 'say "x"', "Ä", "ä"]
    rows = [("id", "key"), *((id, "k") for id in ids), ("", ""), ("left out", "no")]
    spec = 'source a "a.csv" id id where key != "no"\ndedupe a\n' + fixed({"key": "code"})
    ran = cli(spec, {"a.csv": rows}, "--no-report")
    assert sorted(row["id"] for row in ran.table("clusters")) == sorted(ids)
    assert "1 empty row" in ran.said
    assert "`where` left out 1 row" in ran.said


@pytest.mark.parametrize(
    ("type", "values", "message"),
    [
        ("date", ["03/04/05", "01/02/03"], 'field x: date { a = parse_date(x, "%d/%m/%y'),
        ("date", ["03/04/2005", "01/02/2003"], "column `x` of source `a`"),
        ("number", ["1,234", "950"], 'add `decimal "."`'),
        ("date", ["soon", "never", "1985-03-04"], "2 of the 3 values of `x`"),
        ("number", ["ten", "some", "1"], "2 of the 3 values of `x`"),
    ],
)
def test_what_the_data_cannot_settle_stops_the_run(cli, fixed, type, values, message):
    ran = cli(LINK + fixed({"key": "code", "x": type}), sides([(value, value) for value in values]))
    assert (ran.status, ran.out.parent.exists()) == (2, False)
    assert message in ran.said


ODD = ["first name", "it's", 'say "x"', "select", "a;--b", "{{ x }}", "a.b", "%s", "名前", "$1", "a\\b", "*"]
INTERNAL = ["rec", "source", "id", "value", "written", "code", "band", "truth", "l", "r", "rowid", "records"]


@pytest.mark.parametrize("names", [ODD, INTERNAL], ids=["odd", "our own"])
def test_any_name_will_do_for_a_column_or_field(cli, fixed, names):
    rows = [names, *([f"v{n // 2}"] * len(names) for n in range(4))]
    spec = f'source a "a.csv" truth `{names[1]}`\ndedupe a\n' + fixed(dict.fromkeys(names, "text"))
    ran = cli(spec + "".join(f"block on prefix(`{name}`, 2)\n" for name in names), {"a.csv": rows})
    assert ran.status == 0, ran.said
    for name in names:
        assert ran.levels(name) == {("1", "2"): "exact", ("3", "4"): "exact"}


@pytest.mark.parametrize("name", ["weight", "Probability", "block", "left_id", "pairs", "linked"])
def test_a_field_named_like_a_column_of_the_results_does_not_hide_it(cli, fixed, name):
    spec = LINK + fixed({"key": "code", name: "text = x"})
    ran = cli(spec, sides([("p", "p"), ("p", "q")]), "--no-report")
    for table in ("links", "patterns"):
        header = (ran.out / f"{table}.csv").read_text().lower().splitlines()[0].split(",")
        assert len(set(header)) == len(header)
    link = ran.table("links")[1]
    assert (link["left_id"], link["block"]) == ("1", "first")
    assert float(link["weight"]) > 1 > float(link["probability"]) > 0.5
    assert list(link.values())[-2:] == ["exact", "else"]


@pytest.mark.parametrize(
    "spec",
    [
        LINK + "field name: text = x\nfield Name: text = key",
        'source a "a.csv"\nsource A "b.csv"\nlink a, A\nfield x: text',
    ],
    ids=["fields", "sources"],
)
def test_names_that_differ_only_in_case_are_refused(cli, spec):
    ran = cli(spec, sides([("p", "q")]))
    assert ran.status == 2
    assert "job.lk:" in ran.said and "DuckDB" not in ran.said


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_of_columns_that_differ_only_in_case_the_one_named_is_read(cli, fixed, suffix):
    import polars as pl

    frame = pl.DataFrame({"key": ["k", "k"], "name": ["p", "q"], "Name": ["p", "p"]})
    getattr(frame, {"jsonl": "write_ndjson"}.get(suffix, f"write_{suffix}"))(f"a.{suffix}")
    for column, level in (("name", "else"), ("Name", "exact")):
        spec = f'source a "a.{suffix}"\ndedupe a\n' + fixed({"key": "code", "x": f"text = {column}"})
        ran = cli(spec, {}, "--no-report")
        if suffix == "jsonl":
            assert ran.status == 2 and "has both" in ran.said
        else:
            assert ran.status == 0, ran.said
            assert ran.levels("x") == {("1", "2"): level}


@pytest.mark.parametrize("column", ["linkspec_id", "LINKSPEC_ROW"])
def test_a_column_named_like_our_row_number_or_id_is_refused(cli, fixed, column):
    ran = cli('source a "a.csv"\ndedupe a\n' + fixed({"x": f"text = {column}"}), {"a.csv": f"{column}\np\n"})
    assert ran.status == 2 and "rename it" in ran.said
