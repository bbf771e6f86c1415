"""Specs with no `block` line."""

import random

import duckdb
import numpy as np
import pyarrow as pa
import pytest
import yaml
from pyarrow import parquet

import linkspec
from linkspec.jobs import blocking_pilot
from tests.blocking.people import spec, tables


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    folder = tmp_path_factory.mktemp("searched")
    for name, table in tables().items():
        parquet.write_table(table, folder / f"{name}.parquet")
    (folder / "spec.lk").write_text(spec("ab", "", "omega <= 1%"), "utf-8")
    return folder, linkspec.run(folder / "spec.lk", out=folder / "out")


def test_it_keeps_omega_with_few_pairs(searched):
    summary = searched[1].summary
    assert summary["ok"] and summary["errors"]["omega"]["holds"]
    assert summary["evaluation"]["omega"] <= 0.01 and summary["evaluation"]["f1"] > 0.99
    assert summary["pairs"]["candidates"] < 20_000
    assert summary["blocking"]["method1"]["chosen"] == [block["name"] for block in summary["blocks"]]


def test_its_lines_are_printed_and_when_pasted_give_the_same_links(searched):
    result = searched[1]
    lines = result.summary["blocking"]["lines"]
    assert all(f"\n  {line}\n" in str(result) for line in lines)
    pasted = linkspec.run(spec("ab", "\n".join(lines), "omega <= 1%"), sources=tables())
    assert pasted.links.equals(result.links)


def test_the_model_keeps_the_blocks_so_that_a_later_run_needs_no_search(searched):
    folder, result = searched
    assert (
        yaml.safe_load((folder / "out/model.yaml").read_text("utf-8"))["linkage"]["blocks"]
        == result.summary["blocks"]
    )
    steps = []
    again = linkspec.run(folder / "spec.lk", model=folder / "out/model.yaml", progress=steps.append)
    assert again.links.equals(result.links) and not any("pilot" in step for step in steps)
    assert (
        linkspec.plan(folder / "spec.lk", model=folder / "out/model.yaml").lines
        == result.summary["blocking"]["lines"]
    )


def test_its_sql_replays(searched, monkeypatch):
    folder, result = searched
    monkeypatch.chdir(folder / "out")
    with duckdb.connect() as connection:
        connection.execute(f"SET file_search_path = '{folder}'")
        for path in sorted((folder / "out/sql").iterdir()):
            connection.execute(path.read_text("utf-8"))
        [replayed] = connection.execute("SELECT count(*), sum(pairs) FROM pattern_counts").fetchall()
    assert replayed == (result.patterns.num_rows, result.summary["pairs"]["candidates"])


def test_no_file_that_is_passed_around_holds_a_value(searched):
    folder = searched[0]
    groups = [
        group for block in linkspec.plan(folder / "spec.lk").summary["blocks"] for group in block["largest"]
    ]
    values = {part for group in groups for part in group["value"].split(", ") if len(part) > 7}
    files = [folder / "out" / name for name in ("summary.json", "model.yaml", "report.html")]
    text = "".join(path.read_text("utf-8") for path in [*files, *(folder / "out/sql").iterdir()]).lower()
    assert values and not [value for value in values if value in text]


@pytest.mark.parametrize("dedupe", [False, True])
def test_neither_order_nor_ids_nor_truth_changes_the_choice_of_a_sampled_pilot(dedupe, monkeypatch):
    monkeypatch.setattr(blocking_pilot, "_RECORDS", 1000)
    sources, rng = tables(dedupe=dedupe), np.random.default_rng(0)
    shuffled = {
        name: table.take(rng.permutation(len(table)))
        .drop_columns(["id", "person"])
        .append_column("id", pa.array(rng.permutation(len(table))))
        .append_column("person", pa.array(rng.permutation(len(table))))
        for name, table in sources.items()
    }
    first, second = (
        linkspec.run(spec(sources), sources=each, tables=False).summary for each in (sources, shuffled)
    )
    assert first["blocking"]["lines"] == second["blocking"]["lines"]
    assert first["pairs"] == second["pairs"] and first["evaluation"]["omega"] < 0.01


def test_a_limit_on_pairs_is_kept_and_the_trade_off_is_given():
    result = linkspec.run(spec("ab", "", "omega <= 0.5%", "pairs <= 1700"), sources=tables())
    errors = result.summary["errors"]
    assert errors["pairs"]["holds"] and errors["omega"]["holds"] is False and not result.ok
    assert result.summary["evaluation"]["omega"] < 0.05
    assert "The trade-off that can be had: ω <= " in str(result)
    assert result.summary["blocking"]["trade_off"][-1]["pairs"] > 1700


def test_a_limit_that_no_block_can_keep_is_reported_as_missed():
    result = linkspec.run(spec("ab", "", "pairs <= 1"), sources=tables())
    assert result.summary["errors"]["pairs"]["holds"] is False and "The trade-off" in str(result)


def test_at_most_and_accept_bind_the_search():
    text = spec("ab", "choose blocks by method 1 at most 2\naccept on given_name, surname, birth_date")
    summary = linkspec.run(text, sources=tables()).summary
    assert len(summary["blocks"]) == 2 and summary["accepted"]["pairs"] > 500
    assert summary["evaluation"]["omega"] < 0.03


@pytest.mark.parametrize("records", [1, 3, 60])
def test_tiny_files_lose_nothing(records):
    sources = {"a": tables()["a"][:records], "b": tables()["a"][:records]}
    summary = linkspec.run(spec("ab"), sources=sources).summary
    assert summary["evaluation"]["missed_by_blocking"] == 0


def test_an_empty_source_is_named_as_the_cause():
    with pytest.raises(linkspec.LinkspecError, match="rows"):
        linkspec.run(spec("ab"), sources={"a": tables()["a"], "b": tables()["b"][:0]})


def test_forty_weak_fields_are_combined():
    rng, count = np.random.default_rng(1), 1500
    truth = rng.integers(0, 4, (40, count))
    noisy = np.where(rng.random(truth.shape) < 0.05, rng.integers(0, 4, truth.shape), truth)
    sources = {
        name: pa.table(
            {"id": np.arange(count), "person": np.arange(count)} | {f"f {n}": v for n, v in enumerate(values)}
        )
        for name, values in (("a", truth), ("b", noisy))
    }
    fields = "".join(f"field `f {n}`: category\n" for n in range(40))
    summary = linkspec.run(spec("ab", fields=fields), sources=sources).summary
    assert summary["evaluation"]["f1"] > 0.995 and summary["pairs"]["candidates"] < count**2 / 30


def test_organisations_are_found_by_their_rare_words(tmp_path):
    rng, rows = random.Random(2), {"a": [], "b": []}
    for number in range(600):
        words = ["".join(rng.choices("abcdefghijklmnop", k=6)), "the", rng.choice(["holdings", "trading"])]
        row = {"id": number, "person": number, "sector": rng.randrange(9), "size": rng.randrange(9)}
        for name in rows:
            if rng.random() < 0.3:
                rng.shuffle(words)
            slip = {rng.choice(["sector", "size"]): rng.randrange(9)} if rng.random() < 0.1 else {}
            rows[name].append(row | {"firm": " ".join(words)} | slip)
    for name, table in rows.items():
        parquet.write_table(pa.Table.from_pylist(table), tmp_path / f"{name}.parquet")
    fields = "field firm: name\nfield sector: category\nfield size: category\n"
    fields += "compare firm {\n exact\n jaccard >= 0.9\n}"
    (tmp_path / "spec.lk").write_text(spec("ab", "block on rare_words(firm, 1)", fields=fields), "utf-8")
    result = linkspec.run(tmp_path / "spec.lk", out=tmp_path / "out", report=False)
    assert (
        result.summary["pairs"]["candidates"] == 600
        and result.summary["evaluation"]["missed_by_blocking"] == 0
    )
    assert linkspec.explain(tmp_path / "out", "1", "1").facts["blocks"][0]["holds"]
    assert not linkspec.explain(tmp_path / "out", "1", "2").facts["blocks"][0]["holds"]

    (tmp_path / "spec.lk").write_text(spec("ab", fields=fields), "utf-8")
    summary = linkspec.run(tmp_path / "spec.lk").summary
    assert any("rare_words(firm" in line for line in summary["blocking"]["lines"])
    assert summary["evaluation"]["f1"] > 0.99


@pytest.mark.parametrize("line", ["block on rare_words(birth_date)", "field x: list = rare_words(town)"])
def test_rare_words_is_only_a_key_of_text(line):
    with pytest.raises(
        linkspec.LinkspecError, match=r"`rare_words` (needs a field that holds text|depends on all)"
    ):
        linkspec.check(spec("ab", line), sources=tables())
