"""What the generator says it makes is in its tables."""

import os
import subprocess
import sys
from dataclasses import replace

import duckdb
import numpy as np
import pyarrow as pa
import pytest

from linkspec.errors import LinkspecError
from linkspec.synthetic import Settings, dedupe_table, link_tables, many_to_one_tables, write_link
from linkspec.synthetic.typos import mistype
from tests.commands import command

USUAL = Settings(records=30_000)
CLEAN = replace(USUAL, error_rate=0, gap_rate=0, mover_rate=0, renamed_rate=0)
FIELDS = ["given_name", "surname", "sex", "birth_date", "address", "postcode", "town"]
MATCHES = "a JOIN b USING (person)"
HOUSEMATES = "a x JOIN a y ON x.address = y.address AND x.postcode = y.postcode AND x.person <> y.person"


def asking(tables):
    """A function from a query on the tables, as a, b and c, to its one value."""
    connection = duckdb.connect()
    for name, table in zip("abc", tables, strict=False):
        connection.register(name, table)
    return lambda query: connection.execute(query).fetchall()[0][0]


def share(ask, condition, rows):
    return ask(f"SELECT avg(({condition})::INT) FROM {rows}")


@pytest.fixture(scope="module")
def usual():
    return asking(link_tables(USUAL))


@pytest.fixture(scope="module")
def clean():
    return asking(link_tables(CLEAN))


def test_files_have_the_stated_sizes_and_overlap_and_no_duplicates():
    tables = link_tables(Settings(records=1_000, other_records=400, overlap=0.5), files=3)
    assert [table.column_names for table in tables] == [["id", "person", *FIELDS]] * 3
    for column in ("id", "person"):
        assert [len(table[column].unique()) for table in tables] == [1_000, 400, 400]
    assert [len(table) for table in tables] == [1_000, 400, 400]
    for other in "bc":
        assert asking(tables)(f"SELECT count(*) FROM a JOIN {other} USING (person)") == 200


@pytest.mark.parametrize("records", [1, 2, 17])
@pytest.mark.parametrize("extreme", [0, 1])
def test_tiny_files_at_the_extremes(records, extreme):
    rates = ("overlap", "twin_rate", "mover_rate", "renamed_rate", "error_rate", "gap_rate", "sloppy_share")
    settings = Settings(records, household_size=1 + 9 * extreme, **dict.fromkeys(rates, extreme))
    tables = [*link_tables(settings), *many_to_one_tables(settings), dedupe_table(settings)]
    assert [len(table) for table in tables] == [records] * 5


def test_ids_and_row_order_say_nothing(usual):
    assert abs(usual(f"SELECT corr(a.id[2:]::INT, b.id[2:]::INT) FROM {MATCHES}")) < 0.03
    assert abs(usual(f"SELECT corr(x.id[2:]::INT, y.id[2:]::INT) FROM {HOUSEMATES}")) < 0.03
    rows = np.arange(USUAL.records)
    people = dedupe_table(USUAL)["person"].to_numpy()
    order = np.argsort(people, kind="stable")
    gaps = np.diff(rows[order])[np.diff(people[order]) == 0]
    assert (gaps < 10).mean() < 0.02


def test_without_errors_or_change_matches_are_identical(clean):
    assert share(clean, " AND ".join(f"a.{field} = b.{field}" for field in FIELDS), MATCHES) == 1


def test_names_are_skewed_with_a_long_tail(clean):
    for field in ("given_name", "surname"):
        counts = f"(SELECT count(*) AS n FROM a GROUP BY {field})"
        assert 0.005 < clean(f"SELECT max(n) / sum(n) FROM {counts}") < 0.03
        assert share(clean, "n <= 2", counts) > 0.4


def test_given_names_follow_sex_and_fashion(clean):
    assert share(clean, "sex = 'F'", "a WHERE given_name = 'Margaret'") == 1
    born = "SELECT median(year(birth_date)) FROM a WHERE given_name = "
    assert clean(born + "'Olivia'") - clean(born + "'Margaret'") > 30


def test_given_name_surname_and_area_go_together(clean):
    family = "regexp_matches(surname, '(ski|ska|czyk)$')"
    given = "regexp_matches(given_name, '(usz|slav)$')"
    assert share(clean, given, f"a WHERE {family}") > 5 * share(clean, given, "a")
    districts = f"(SELECT avg({family}::INT) AS p FROM a GROUP BY town HAVING count(*) > 300)"
    assert clean(f"SELECT max(p) FROM {districts}") > 3 * clean(f"SELECT median(p) FROM {districts}")


def test_households_hold_couples_children_twins_and_namesakes(clean):
    years = "abs(x.birth_date - y.birth_date) / 365"
    assert 0.5 < share(clean, "x.surname = y.surname", HOUSEMATES) < 0.8
    assert share(clean, f"{years} < 6 AND x.sex <> y.sex", HOUSEMATES) > 0.2
    assert share(clean, f"{years} > 17", HOUSEMATES) > 0.3
    twins = f"{HOUSEMATES} WHERE x.birth_date = y.birth_date"
    assert clean(f"SELECT count(*) FROM {twins}") > 100
    assert share(clean, "x.given_name[:2] = y.given_name[:2]", twins) > 0.1
    assert share(clean, "x.given_name = y.given_name", twins) < 0.02
    namesakes = f"{HOUSEMATES} WHERE x.given_name = y.given_name AND x.surname = y.surname AND {years} > 17"
    assert clean(f"SELECT count(*) FROM {namesakes}") > 100


def test_a_postcode_holds_some_fifteen_households_in_one_town(clean):
    assert 13 < clean("SELECT count(DISTINCT (postcode, address)) / count(DISTINCT postcode) FROM a") < 16
    assert clean("SELECT count(DISTINCT (postcode, town)) - count(DISTINCT postcode) FROM a") == 0


def test_household_size_and_coverage():
    size = "SELECT count(*) / count(DISTINCT (postcode, address)) FROM a"
    whole = asking(link_tables(replace(CLEAN, household_size=4, coverage="household")))
    assert whole(size) == pytest.approx(4, abs=0.1)
    left_behind = "a ANTI JOIN b USING (person) SEMI JOIN b USING (postcode, address)"
    assert whole(f"SELECT count(*) FROM {left_behind}") < 20
    assert asking(link_tables(CLEAN))(f"SELECT count(*) FROM {left_behind}") > 3_000


def test_movers_change_address_and_postcode_together_alone_or_as_households():
    ask = asking(link_tables(replace(CLEAN, mover_rate=0.2, renamed_rate=0.05)))
    moved = "(a.address, a.postcode) <> (b.address, b.postcode)"
    assert share(ask, moved, MATCHES) == pytest.approx(0.2, abs=0.015)
    assert share(ask, "a.address <> b.address AND a.postcode <> b.postcode", f"{MATCHES} WHERE {moved}") > 0.9
    assert 0.3 < share(ask, "a.town <> b.town", f"{MATCHES} WHERE {moved}") < 0.9
    homes = (
        f"(SELECT avg(({moved})::INT) AS p FROM {MATCHES} GROUP BY a.address, a.postcode HAVING count(*) > 2)"
    )
    assert share(ask, "p = 1", homes) > 0.1
    assert share(ask, "p > 0 AND p < 1", homes) > 0.05
    women = f"{MATCHES} WHERE a.sex = 'F' AND year(a.birth_date) < 2006"
    assert share(ask, "a.surname <> b.surname", women) == pytest.approx(0.05, abs=0.01)


@pytest.mark.parametrize(
    "error",
    [
        "damerau_levenshtein(a.surname, b.surname) = 1",
        "a.given_name = 'William' AND b.given_name IN ('Bill', 'Will') OR a.given_name = 'Margaret'"
        " AND b.given_name = 'Peggy' OR a.given_name = 'James' AND b.given_name = 'Jim'",
        "length(a.given_name) = 1 AND b.given_name <> a.given_name AND b.given_name[1] = a.given_name",
        "a.given_name = b.surname AND a.surname = b.given_name AND a.surname <> b.surname",
        "starts_with(a.surname, b.surname || '-')",
        "a.birth_date <> b.birth_date"
        " AND strftime(a.birth_date, '%Y%d%m') = strftime(b.birth_date, '%Y%m%d')",
        "a.birth_date = date_trunc('year', b.birth_date) AND month(b.birth_date) > 2",
        "hamming(a.birth_date::TEXT, b.birth_date::TEXT) = 1",
        "a.address <> b.address AND a.address = replace(b.address, 'Road', 'Rd')",
        "a.sex <> b.sex",
        *(f"a.{field} IS NULL" for field in FIELDS),
    ],
)
def test_each_kind_of_error_appears(usual, clean, error):
    count = f"SELECT count(*) FROM {MATCHES} WHERE {error}"
    assert usual(count) >= 3
    assert clean(count) == 0


def test_errors_come_together_in_sloppy_records():
    def excess(sloppy_share):
        """How much commoner it is that three fields all differ than it would be by chance."""
        ask = asking(link_tables(replace(CLEAN, error_rate=0.05, sloppy_share=sloppy_share)))
        wrong = [f"a.{field} <> b.{field}" for field in ("surname", "birth_date", "town")]
        together = share(ask, " AND ".join(f"coalesce({each}, true)" for each in wrong), MATCHES)
        return together / np.prod([share(ask, each, MATCHES) for each in wrong])

    assert excess(0.05) > 2 * excess(0) > 2


def test_a_typo_is_one_edit_and_of_every_kind():
    typed = mistype(np.random.default_rng(0), pa.array(["Whitlock"] * 2_000))
    ask = asking([pa.table({"typed": typed})])
    assert share(ask, "damerau_levenshtein(typed, 'Whitlock') = 1", "a") == 1
    assert {"Whitlok", "Whittlock", "Whitlokc", "Whitlick", "Whitlockj"} <= set(typed.to_pylist())
    assert share(ask, "length(typed) = 9", "a") == pytest.approx(0.2, abs=0.04)


def test_typos_stay_one_array_past_the_size_at_which_arrow_splits_text():
    assert isinstance(mistype(np.random.default_rng(0), pa.array(["long " * 200] * 20_000)), pa.StringArray)


def test_duplicates_have_skewed_clusters():
    sizes = np.unique(dedupe_table(USUAL)["person"], return_counts=True)[1]
    assert sizes.mean() == pytest.approx(USUAL.cluster_size)
    assert (sizes == 1).mean() > 0.5
    assert sizes.max() > 15


def test_many_to_one_repeats_people_on_the_left_only():
    ask = asking(many_to_one_tables(Settings(records=1_600, other_records=3_000)))
    assert [ask(f"SELECT count(DISTINCT person) FROM {rows}") for rows in ("a", "b", MATCHES)] == [
        1_000,
        3_000,
        800,
    ]
    assert [ask(f"SELECT count(*) FROM {rows}") for rows in "ab"] == [1_600, 3_000]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_same_seed_gives_the_same_bytes_in_another_process(tmp_path):
    arguments = [sys.executable, "-m", "linkspec", "example", tmp_path / "first", "--seed", "5"]
    subprocess.run(arguments, check=True, env={**os.environ, "PYTHONHASHSEED": "123"})
    for name, seed in (("again", "5"), ("other", "6")):
        assert command("example", tmp_path / name, "--seed", seed).exit_code == 0
    assert sorted(contents(tmp_path / "first")) == ["a.csv", "b.csv", "dedupe.lk", "link.lk", "people.csv"]
    assert contents(tmp_path / "first") == contents(tmp_path / "again") != contents(tmp_path / "other")


def test_csv_and_parquet_hold_the_same_table(tmp_path):
    for format in ("csv", "parquet"):
        assert f'"b.{format}"' in write_link(tmp_path, Settings(500), format=format).read_text()
        assert duckdb.sql(f"FROM '{tmp_path}/b.{format}'").fetchall() == [
            tuple(row.values()) for row in link_tables(Settings(500))[1].to_pylist()
        ]


def test_the_command_overwrites_nothing(tmp_path):
    (tmp_path / "people.csv").write_text("mine")
    for target, message in (
        (tmp_path, "already holds files"),
        (tmp_path / "people.csv" / "in", "cannot write"),
    ):
        result = command("example", target)
        assert (result.exit_code, message in result.output) == (2, True)
    assert contents(tmp_path) == {"people.csv": b"mine"}


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"records": 0}, "1 to 20,000,000 records"),
        ({"other_records": 10**9}, "1 to 20,000,000 records"),
        ({"overlap": 80}, "overlap is a share"),
        ({"household_size": 0.5}, "household_size is at least 1"),
        ({"coverage": "street"}, "coverage is"),
        ({"seed": -1}, "seed is 0 or more"),
    ],
)
def test_bad_settings_are_named(setting, message):
    with pytest.raises(LinkspecError, match=message):
        Settings(**setting)
