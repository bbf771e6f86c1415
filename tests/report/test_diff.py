"""`linkspec diff`, against sets and dictionaries."""

import csv
import io
import json
import re
import shutil
from collections import defaultdict

import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt

import linkspec
from linkspec.cli import main
from linkspec.report.layout import Passage, Verbatim, markdown, plain
from tests.report.runs import BLOCKS, FIELDS, SPECS, people, read, run

LINK = "link a, b one-to-one\n" + FIELDS + BLOCKS
ODD_IDS = ("=1+{}", "'={}", "00{}", "{}", "<b>{}|`x`", "@me,{}", 'a"{}\nb', "-{}", "\x1b[31m{}\\|")


def cli(*arguments):
    return CliRunner().invoke(main, ["diff", *map(str, arguments)])


def decisions(result):
    return {
        frozenset({(row["left_source"], row["left_id"]), (row["right_source"], row["right_id"])}): decision
        for decision, table in (("link", result.links), ("review", result.review))
        for row in table.to_pylist()
    }


def clusters(result):
    return {(row["source"], row["id"]): row["cluster_id"] for row in result.clusters.to_pylist()}


def parted(one, other):
    parts = defaultdict(set)
    for record in one.keys() & other.keys():
        parts[one[record]].add(other[record])
    return {cluster for cluster, found in parts.items() if len(found) > 1}


@pytest.fixture(scope="module")
def changed(tmp_path_factory):
    """Spec, data and format all differ, and the ids are odd."""
    folder = tmp_path_factory.mktemp("changed")
    rows = [row | {"id": ODD_IDS[n % 9].format(n // 9)} for n, row in enumerate(people("visits", 700))]
    old = run(folder / "old", "dedupe a\n" + FIELDS + "block on surname", {"a": rows[30:]}, report=False)
    spec = "dedupe a\n" + FIELDS.replace("field sex: category", "field address: address")
    spec += "block on birth_date\nerrors {\nprecision >= 99.9%\nlambda <= 0.5%\n}"
    return old, run(folder / "new", spec, {"a": rows[:-50]}, format="parquet", report=False)


@pytest.fixture(scope="module")
def linked(tmp_path_factory):
    return run(tmp_path_factory.mktemp("linked"), LINK, report=False)


@pytest.mark.parametrize("order", [1, -1])
def test_pairs_and_clusters_equal_brute_force(changed, order):
    old, new = changed[::order]
    found = linkspec.diff(old.out, new.out)
    part, before, after = found.summary["linkage"], decisions(old), decisions(new)
    moved = {
        pair: (before.get(pair, "non_link"), after.get(pair, "non_link"))
        for pair in before | after
        if before.get(pair) != after.get(pair)
    }
    listed = found.tables["pairs"].to_pylist()
    assert len(listed) == len(moved)
    assert moved == {
        frozenset({("a", row["left_id"]), ("a", row["right_id"])}): (row["old_decision"], row["new_decision"])
        for row in listed
    }
    was, now = clusters(old), clusters(new)
    gained, lost = ([pair for pair, move in moved.items() if move[age] == "link"] for age in (1, 0))
    assert part["links"] == {
        "old": old.links.num_rows,
        "new": new.links.num_rows,
        "gained": len(gained),
        "lost": len(lost),
        "gained_with_records": sum(not pair <= was.keys() for pair in gained),
        "lost_with_records": sum(not pair <= now.keys() for pair in lost),
    }
    split, merged = parted(was, now), parted(now, was)
    assert all([gained, lost, split, merged, part["review"]["gained"] + part["review"]["lost"]])
    assert (part["clusters"]["split"], part["clusters"]["merged"]) == (len(split), len(merged))
    assert part["records"] == {"added": len(now.keys() - was.keys()), "removed": len(was.keys() - now.keys())}
    assert {(row["source"], row["id"]) for row in found.tables["records"].to_pylist()} == {
        *(was.keys() ^ now.keys()),
        *(record for record in was if was[record] in split),
        *(record for record in now if now[record] in merged),
    }
    for example in part["examples"]["split"]:
        members = [[tuple(record) for record in piece] for piece in example["members"]]
        assert {was[record] for piece in members for record in piece} == {example["cluster_id"]}
        assert [len({now[record] for record in piece}) for piece in members] == [1] * example["parts"]
    assert not found.same


def test_weights_error_rates_and_causes_are_told(changed):
    old, new = changed
    text = cli(old.out, new.out).output
    weights = [run.summary["fit"]["comparisons"] for run in changed]
    assert re.search(rf"sex +exact +\{weights[0]['sex'][0]['weight']:+.2f} +–", text)
    assert re.search(rf"address +exact +– +\{weights[1]['address'][0]['weight']:+.2f}", text)
    assert re.search(r"precision +[\d.]+ +[\d.]+ \(>= 0.999 (holds|NOT MET)\)", text)
    assert "- block on surname\n  + block on birth_date" in text
    assert "+field address: address" in text
    assert "30 records came" in text
    assert "\x1b" not in text


def test_markdown_json_and_csv_tell_the_same(changed):
    folders = [result.out for result in changed]
    found = linkspec.diff(*folders, show=10**6)
    html = MarkdownIt("commonmark").enable("table").render(found.markdown())
    assert set(re.findall(r"<(\w+)", html)) == {
        "p",
        "h3",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
        "code",
        "pre",
    }
    assert re.search(r"<code>&lt;b&gt;\d+\|`x`</code>", html)
    assert cli(*folders, "--markdown").output == linkspec.diff(*folders).markdown() + "\n"
    assert json.loads(cli(*folders, "--json").output) == linkspec.diff(*folders).summary
    rows = list(csv.DictReader(io.StringIO(cli(*folders, "--csv").output)))
    assert len(rows) == found.tables["pairs"].num_rows
    assert not any(row["left_id"].startswith(("=", "@")) for row in rows)
    assert "<b>" not in cli(*folders, "--show", "0").output


@pytest.mark.parametrize("text", ["a|b", "a\\|b", "`", "`` x `", "*a* [b](c) <i> &amp;", "a\\", " x "])
def test_a_users_text_survives_markdown(text):
    document = markdown([Passage(headings=["a", "b"], rows=[[Verbatim(text), "end"]], lines=["```", text])])
    tokens = MarkdownIt("commonmark").enable("table").parse(document)
    cells = [[(child.type, child.content) for child in t.children] for t in tokens if t.type == "inline"]
    assert cells[2:] == [[("code_inline", text)], [("text", "end")]]
    assert tokens[-1].content == f"```\n{text}\n"


def test_no_control_character_reaches_the_terminal():
    text = plain([Passage(headings=["id"], rows=[[Verbatim("a\x1b[2J\r\nb")]], lines=["+\x07\u202e"])])
    assert all(line.isprintable() for line in text.split("\n"))
    assert len(text.split("\n")) == 3


def test_format_order_and_names_of_sources_are_no_change(linked, tmp_path):
    files = {"b": people("register"), "census": people("census")}
    other = run(tmp_path, LINK.replace("link a, b", "link b, census"), files, format="parquet", report=False)
    found = linkspec.diff(linked.out, other.out)
    assert found.same
    assert str(found).startswith("The results are the same.")
    assert found.summary["linkage"]["links"]["new"] > 300


def test_row_numbers_for_ids_are_pointed_out(tmp_path):
    old = run(tmp_path / "old", LINK, options="", report=False)
    files = {"a": people("census")[1:], "b": people("register")}
    assert "paired by row number" in str(
        linkspec.diff(old.out, run(tmp_path / "new", LINK, files, "", report=False).out)
    )


def test_a_run_with_no_records(linked, tmp_path):
    empty = run(tmp_path, LINK, {"a": [], "b": []}, report=False)
    links = linkspec.diff(linked.out, empty.out).summary["linkage"]["links"]
    assert links["lost"] == links["lost_with_records"] == linked.links.num_rows
    assert cli(empty.out, empty.out).exit_code == 0


@pytest.mark.parametrize(
    ("name", "content", "status", "said"),
    [
        ("summary.json", None, 2, "holds no summary.json"),
        ("summary.json", '{"spec": {}, "inputs": {}, "job": 1}', 2, "damaged"),
        ("links.csv", None, 2, "has no links.csv"),
        ("links.csv", "left_source;left_id\na;1\n", 2, "not as linkspec wrote it"),
        ("links.csv", "left_source,left_id,right_source,right_id,probability\n", 0, "has been edited"),
    ],
)
def test_a_damaged_folder(linked, tmp_path, name, content, status, said):
    copy = shutil.copytree(linked.out, tmp_path / "it's [a] *copy")
    (copy / name).unlink() if content is None else (copy / name).write_text(content)
    done = cli(linked.out, copy)
    assert (done.exit_code, said in done.output) == (status, True), done.output


def test_statistical_matches(linked, tmp_path):
    text = (
        (SPECS / "surveys.lk")
        .read_text()
        .replace('"data/', f'"{SPECS.as_posix()}/data/')
        .replace(" draws 5", "")
    )
    old = linkspec.run(text, out=tmp_path / "old", report=False)
    turned = text.replace("table band, health", "table health, band")
    assert linkspec.diff(
        old.out, linkspec.run(turned, out=tmp_path / "same", format="parquet", report=False).out
    ).same

    new = linkspec.run(
        text.replace("  table", "  forbid age -> health\n  table"), out=tmp_path / "new", report=False
    )
    found = linkspec.diff(old.out, new.out)
    part = found.summary["fusion"]
    assert "age → health" in part["arcs"]["removed"]
    cells = zip(*(read(result.out / "tables" / "band-health.csv") for result in (old, new)), strict=True)
    distance = sum(abs(float(a["probability"]) - float(b["probability"])) for a, b in cells) / 2
    assert part["tables"][0]["distance"] == pytest.approx(distance)
    rows = list(zip(old.fused.to_pylist(), new.fused.to_pylist(), strict=True))
    changed = {name: sum(a[name] != b[name] for a, b in rows) for name in old.fused.column_names}
    assert part["fused"]["changed"] == {name: count for name, count in changed.items() if count} != {}
    assert f"{distance:.4f} in total variation" in found.markdown()
    assert "two runs of the same kind" in cli(old.out, linked.out).output
    assert cli(old.out, new.out, "--csv").exit_code == 2


def test_the_example_in_the_docs(tmp_path, monkeypatch):
    blocks = dict(
        re.findall(r"```(\w+)\n(.*?)```", (SPECS.parent / "docs" / "diff.md").read_text("utf-8"), re.S)
    )
    monkeypatch.chdir(tmp_path)
    (tmp_path / "people.csv").write_text(blocks["csv"])
    for name, key in (("old", "surname"), ("new", "born")):
        linkspec.run(
            blocks["lk"].replace("block on surname", f"block on {key}"), out=f"out/{name}", report=False
        )
    command, output = blocks["console"].split("\n", 1)
    assert cli(*command.split()[3:]).output == output
