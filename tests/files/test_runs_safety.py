"""The promises of docs/safety.md, in whole runs."""

import csv
import os
import re
import tempfile
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import linkspec
from linkspec import limits

ROOT = Path(__file__).parents[2]
DEDUPE = 'source a "a.csv" id id\ndedupe a\n'
FILES = {"a.csv": "id,name\n1,Ann\n2,Ann\n3,Bo\n"}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_run_that_fails_or_is_interrupted_leaves_the_last_result(cli, fixed, tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    spec = DEDUPE + fixed({"name": "name"})
    before = contents(cli(spec, FILES).out.parent)
    assert cli(spec, {"a.csv": "id,name\n1,Ann\n1,Bo\n"}).status == 2

    def interrupt(title):
        if "decide" in title:
            assert {path.stat().st_mode & 0o777 for path in tmp_path.rglob(".linkspec-tmp-*")} == {0o700}
            raise KeyboardInterrupt

    (tmp_path / "a.csv").write_text("id,name\n8,Cy\n9,Cy\n")
    with pytest.raises(KeyboardInterrupt):
        linkspec.run("job.lk", out="out/job", progress=interrupt)
    assert contents(tmp_path / "out") == before
    assert os.listdir(tmp_path / "tmp") == []


def test_a_run_keeps_what_it_did_not_write(cli, fixed):
    spec = DEDUPE + fixed({"name": "name"})
    out = cli(spec, FILES).out
    (out / "labels.csv").write_text("a clerk's work")
    assert cli(spec, FILES, "--format", "parquet", "--no-report").status == 0
    assert (out / "labels.csv").read_text() == "a clerk's work"
    assert not (out / "links.csv").exists() and not (out / "report.html").exists()

    (out / "review.csv").write_text("more of it")
    ran = cli(spec, FILES)
    assert ran.status == 2 and "review.csv, which linkspec did not write" in ran.said
    assert (out / "review.csv").read_text() == "more of it"


@pytest.mark.parametrize("name", ["links.csv", "spec.lk"])
def test_an_input_is_never_overwritten(cli, fixed, tmp_path, name):
    spec = f'source a "{name}" id id\ndedupe a\n' + fixed({"name": "name"})
    ran = cli(spec, {name: FILES["a.csv"]}, "--out", ".")
    assert ran.status == 2 and "is an input" in ran.said
    assert (tmp_path / name).read_text() == FILES["a.csv"]


@pytest.mark.parametrize(
    "sql",
    [
        "(SELECT content FROM read_text('other.txt'))",
        "name); COPY (SELECT 1) TO 'made.csv'; SELECT (1",
        "getenv('HOME')",
        "current_setting('home_directory')",
    ],
)
def test_sql_in_a_spec_cannot_reach_beyond_its_row(cli, fixed, tmp_path, sql):
    ran = cli(DEDUPE + fixed({"x": f'text = sql("{sql}")'}), FILES | {"other.txt": "private"})
    assert ran.status == 2 and "job.lk:" in ran.said
    assert sorted(os.listdir(tmp_path)) == ["a.csv", "job.lk", "other.txt"]


AWKWARD = [
    "'); COPY (SELECT 1) TO 'made.csv'; --",
    '"; DROP TABLE records; --',
    "{{ 6 * 7 }}{% raw %}",
    "<script>alert(1)</script>",
    "../../made",
    "read_csv('a.csv')",
]


@pytest.mark.parametrize("text", AWKWARD)
def test_names_literals_and_values_stay_text(cli, tmp_path, text):
    name, literal = f"`{text}`", '"' + text.replace('"', '\\"') + '"'
    spec = f"""
source {name} "a.txt" id id missing "x {literal[1:]} where {name} != concat("y", {literal})
dedupe {name}
prior p = 0.1
field {name}: category = coalesce({name}, {literal})
compare {name} {{ {name}: exact m = 0.9 u = 0.001 }}
block {name} on {name}
"""
    rows = [("id", text), (text, text), (2, ""), (3, "other")]
    with (tmp_path / "a.txt").open("w", newline="", encoding="utf-16") as file:
        csv.writer(file).writerows(rows)
    ran = cli(spec)
    assert ran.status == 0, ran.said
    [link] = ran.table("links")
    assert {link["left_id"], link["right_id"]} == {text, "2"}
    assert link["left_source"] == link["block"] == link[text] == text
    assert sorted(os.listdir(tmp_path)) == ["a.txt", "job.lk", "out"]
    assert os.listdir(tmp_path / "out") == ["job"]
    assert "<script>alert" not in (ran.out / "report.html").read_text(encoding="utf-8")


def test_formulas_stay_text_and_come_back_as_they_were(cli, fixed):
    ids = ["=1+1", "@x", "-5", "+44 20", "'=x"]
    spec = DEDUPE + fixed({"=name": "name = name"})
    files = {"a.csv": [("id", "name"), *((id, "Ann") for id in ids)]}
    ran = cli(spec, files, "--no-report")
    assert {row["id"] for row in ran.table("clusters")} == {"'=1+1", "'@x", "-5", "'+44 20", "''=x"}
    assert ran.table("links")[0]["'=name"] == "exact"

    again = 'source a "out/job/clusters.csv" id id\ndedupe a\n' + fixed({"cluster_id": "code"})
    cli(again, {}, "--no-report", "--format", "parquet", "--out", "again")
    assert set(pq.read_table("again/clusters.parquet")["id"].to_pylist()) == set(ids)


def test_no_name_date_or_address_reaches_the_report_model_sql_or_log(tmp_path):
    linkspec.run(ROOT / "specs" / "people.lk", out=tmp_path, tables=False)
    tables = ("links.csv", "review.csv", "clusters.csv")
    shared = [data for path, data in contents(tmp_path).items() if path.name not in tables]
    text = b"\n".join(shared).decode(errors="replace").lower()
    with (ROOT / "specs" / "data" / "census.csv").open(encoding="utf-8") as file:
        records = list(csv.DictReader(file))
    values = {r[column].lower() for r in records for column in ("birth_date", "address", "postcode")}
    values |= {r["birth_date"].replace("-", "") for r in records}
    unhashed = re.sub(r"[0-9a-f]{12,}|\.\d+", "", text)
    assert [value for value in values if len(value) > 6 and value in unhashed] == []
    # Some real names are words too, and the nicknames ship with linkspec.
    words = set(re.findall("[a-z]{6,}", text))
    ours = "".join(path.read_text(encoding="utf-8") for path in own_text()).lower()
    names = {r[column].lower() for r in records for column in ("given_name", "surname", "town")}
    assert len(names) > 1000
    assert [name for name in names & words if name not in ours] == []


def own_text():
    package = Path(linkspec.__file__).parent
    paths = (path for suffix in ("py", "j2", "css", "csv") for path in package.rglob(f"*.{suffix}"))
    return [path for path in paths if "synthetic" not in path.parts]


def test_forty_fields(cli, fixed):
    names = [f"f{n}" for n in range(40)]
    differing = (1, 20, 39)
    rows = [
        (f"{n}{side}", n, *["x" if side and m == n else "y" for m in range(1, 40)])
        for n in differing
        for side in (0, 1)
    ]
    ran = cli(DEDUPE + fixed(dict.fromkeys(names, "code")), {"a.csv": [("id", *names), *rows]}, "--no-report")
    found = [[name for name in names if link[name] != "exact"] for link in ran.table("links")]
    assert found == [[f"f{n}"] for n in differing]


def test_too_many_candidates_are_refused_before_any_is_made(cli, fixed):
    rows = "".join(f"{n},Ann\n" for n in range(20_000))
    ran = cli(DEDUPE + fixed({"name": "name"}), {"a.csv": f"id,name\n{rows}"})
    assert (ran.status, ran.out.exists()) == (2, False)
    assert "199,990,000" in ran.said and f"{limits.CANDIDATE_PAIRS:,}" in ran.said


def test_a_spec_past_a_limit_is_refused(cli):
    fields = "".join(f"field f{n}: text = name\n" for n in range(limits.MAX_FIELDS + 1))
    ran = cli(DEDUPE + fields, FILES)
    assert ran.status == 2 and f"at most {limits.MAX_FIELDS} " in ran.said
