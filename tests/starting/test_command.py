"""`linkspec init` as a user meets it: files as they are saved, paths, and refusals."""

import gzip
import json
import os
import random
import sqlite3
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import linkspec
from linkspec.language.parser import keywords
from tests.commands import command
from tests.starting.blind import write_csv


@pytest.fixture
def few(people, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return [row | {"surname": row["surname"].replace("e", "é")} for row in people[0][:200]]


def test_redirected_into_a_file_it_checks_and_runs(people, tmp_path):
    (tmp_path / "my data").mkdir()
    paths = ["my data/Zählung 2021.csv", 'my data/2022 "new".csv']
    for path, rows in zip(paths, people, strict=True):
        write_csv(tmp_path / path, rows)

    def shell(*arguments, hash_seed="0"):
        settings = os.environ | {"PYTHONIOENCODING": "ascii", "PYTHONHASHSEED": hash_seed}
        program = [sys.executable, "-m", "linkspec", *arguments]
        return subprocess.run(program, cwd=tmp_path, env=settings, check=True, stdout=subprocess.PIPE).stdout

    (tmp_path / "spec.lk").write_bytes(text := shell("init", *paths))
    assert shell("init", *paths, hash_seed="1") == text
    shell("fmt", "--check", "spec.lk")
    assert b"Linked z" in shell("run", "spec.lk", "--no-report")


def test_out_has_paths_from_its_own_folder_and_writes_over_nothing(few):
    write_csv("a.csv", few)
    assert command("init", "a.csv", "-o", "specs/new.lk").exit_code == 0
    assert linkspec.check("specs/new.lk").sources["a"].location.path == "../a.csv"
    for existing in ("specs/new.lk", "a.csv"):
        before = Path(existing).read_bytes()
        refused = command("init", "a.csv", "--out", existing)
        assert (refused.exit_code, Path(existing).read_bytes()) == (2, before)
        assert "already exists" in refused.stderr


def _sqlite(frame, path):
    with sqlite3.connect(path) as connection:
        frame.to_sql("people", connection, index=False)
    connection.close()


def _titled(frame, path):
    Path(path).write_text("Extract of 3 May\n\n" + frame.to_csv(index=False), "utf-8")


SAVES = {
    "windows.csv": lambda frame, path: frame.to_csv(path, index=False, sep=";", encoding="cp1252"),
    "unicode.txt": lambda frame, path: frame.to_csv(path, index=False, sep="\t", encoding="utf-16"),
    "titled.csv": _titled,
    "packed.csv.gz": lambda frame, path: Path(path).write_bytes(
        gzip.compress(frame.to_csv(index=False).encode())
    ),
    "a.parquet": lambda frame, path: frame.to_parquet(path),
    "a.jsonl": lambda frame, path: Path(path).write_text(
        "\n".join(map(json.dumps, frame.to_dict("records")))
    ),
    "a.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "a.dta": lambda frame, path: frame.to_stata(path, write_index=False, version=118),
    "a.sqlite": _sqlite,
}


@pytest.mark.parametrize("path", SAVES)
def test_any_format_gives_the_same_fields(path, few, draft):
    SAVES[path](pd.DataFrame(few), path)
    assert (
        draft(path).text.partition("\nfield")[2].split("# Left")[0]
        == (draft(few).text.partition("\nfield")[2].split("# Left")[0])
    )


def test_a_glob_is_one_source(few, draft):
    write_csv("part1.csv", few[:100])
    write_csv("part2.csv", few[100:])
    assert "200 records" in draft("part*.csv").comments


def test_two_sheets_of_one_workbook(few, draft):
    with pd.ExcelWriter("book.xlsx") as book:
        for sheet in ("Wave 1", "Wave 2"):
            pd.DataFrame(few).to_excel(book, sheet_name=sheet, index=False)
    refused = command("init", "book.xlsx")
    assert refused.exit_code == 2 and '--sheet "Wave 1"' in refused.stderr
    sources = draft("book.xlsx", "book.xlsx", sheet=["Wave 1", "Wave 2"]).spec.sources
    assert {name: source.location.sheet for name, source in sources.items()} == {
        "wave_1": "Wave 1",
        "wave_2": "Wave 2",
    }


def test_odd_headings(few, draft):
    odd = [
        "a`b",
        'say "hi"',
        "x'); DROP TABLE t; --",
        "{{ 7*7 }}",
        "# no",
        "2nd",
        "नाम",
        "left",
        "true",
        "weight",
    ]
    odd += [
        "linkspec_row",
        "twice",
        "TWICE",
        "w" * 300,
        "line\nbreak",
        "place",
        "value",
        "record",
        "\x1b[31m",
    ]
    names = [*odd, *keywords().values()]
    for start in range(0, len(names), 25):
        chance, chosen = random.Random(start), names[start : start + 25]
        rows = [row | {name: "".join(chance.choices("abcdefgh", k=7)) for name in chosen} for row in few]
        found = draft(rows, rows)
        assert len(found.spec.fields) >= min(len(chosen), 20)
        assert "\x1b" not in found.comments
        linkspec.compile(found.text)


@pytest.mark.parametrize("rows", [1, 2, 5])
def test_a_handful_of_records(rows, few, draft):
    found = draft(few[:rows], few[:rows])
    assert found.fields["surname | surname"] == "family_name"
    assert linkspec.run(found.text).clusters.num_rows == 2 * rows


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["name,born\n"], "a.csv has no records"),
        ([""], "a.csv is empty"),
        (["id,k\n" + "".join(f"{n},x\n" for n in range(30))], "no column seems to tell records apart"),
        (["name\nAnn\nBob\n", "price\n1.5\n2.5\n"], "no column seems to be in every file"),
        (["Ann,Lee,1980-02-03\nBob,Day,1975-11-30\n"], "looks like a record, not a header"),
        ([",".join(f"c{n}" for n in range(1001)) + "\n"], "init reads at most 1,000"),
    ],
)
def test_refusals(texts, message, tmp_path):
    paths = [tmp_path / f"{name}.csv" for name in "ab"[: len(texts)]]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text)
    refused = command("init", *paths)
    assert (refused.exit_code, refused.stdout) == (2, "")
    assert message in refused.stderr


def test_the_manual_shows_what_is_printed(monkeypatch):
    root = Path(__file__).parents[2]
    monkeypatch.chdir(root / "specs")
    manual = (root / "docs" / "init.md").read_text("utf-8")
    assert "linkspec init data/census.csv data/register.csv" in manual
    assert f"```lk\n{command('init', 'data/census.csv', 'data/register.csv').stdout}```" in manual
