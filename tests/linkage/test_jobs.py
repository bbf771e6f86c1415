"""Each kind of job, through the Python API."""

from collections import Counter

import numpy as np
import polars
import pyarrow as pa
import pytest

from linkspec.synthetic import Settings, dedupe_table, link_tables, many_to_one_tables
from tests.linkage.jobs import PEOPLE, groups, pairs, run, with_column

ONE = "link a, b one-to-one"
BOUNDS = "errors { precision >= 99%  lambda <= 2% }"


@pytest.fixture(scope="module")
def linked(two):
    return run(two, ONE)


def most_partners(table, *columns):
    return max(Counter(zip(*(table[column].to_pylist() for column in columns), strict=True)).values())


def test_one_to_one(linked):
    assert linked.ok and linked.summary["evaluation"]["f1"] > 0.99
    assert most_partners(linked.links, "left_id") == most_partners(linked.links, "right_id") == 1


def test_pandas_and_polars_stand_in_for_sources(two, linked):
    result = run({"a": two["a"].to_pandas(), "b": polars.from_arrow(two["b"])}, ONE)
    assert result.links.equals(linked.links)


@pytest.mark.parametrize("job", ["link {} one-to-one", "link {}", "dedupe {}"])
@pytest.mark.parametrize("seed", range(2))
def test_swapping_the_sources_mirrors_the_result(job, seed):
    def chances(result):
        rows = [*result.links.to_pylist(), *result.review.to_pylist()]
        return {frozenset((row["left_id"], row["right_id"])): row["probability"] for row in rows}

    files = dict(zip("ab", link_tables(Settings(records=900, other_records=600, seed=seed)), strict=True))
    first, second = (run(files, job.format(order), PEOPLE + BOUNDS) for order in ("a, b", "b, a"))
    assert chances(first) == pytest.approx(chances(second), abs=1e-6)
    assert groups(first.clusters) == groups(second.clusters)


@pytest.mark.parametrize("job", [ONE, "link a, b many-to-one", "dedupe a, b"])
def test_row_order_ids_and_truth_are_no_evidence(two, job):
    rng, first = np.random.default_rng(0), run(two, job, PEOPLE + BOUNDS)
    shuffled = {name: table.take(rng.permutation(len(table))) for name, table in two.items()}
    again = run(shuffled, job, PEOPLE + BOUNDS, "id id")
    assert all(again.tables[name].equals(table) for name, table in first.tables.items())

    # With no `id`, a record is named by its place.
    renamed = run(shuffled, job, PEOPLE + BOUNDS, "")
    old = {name: table["id"].to_pylist() for name, table in shuffled.items()}
    found = {frozenset((s, old[s][int(row) - 1]) for s, row in group) for group in groups(renamed.clusters)}
    assert found == groups(first.clusters)


@pytest.mark.parametrize("bounds", ["", BOUNDS])
def test_a_tie_goes_to_review_or_stays_unlinked(two, linked, bounds):
    left, right = max(linked.links.to_pylist(), key=lambda row: row["probability"]), two["b"].to_pylist()
    copy = next(row for row in right if row["id"] == left["right_id"]) | {"id": "copy"}
    result = run({"a": two["a"], "b": [*right, copy]}, ONE, PEOPLE + bounds.replace("2%", "0.1%"))
    tied = {(left["left_id"], left["right_id"]), (left["left_id"], "copy")}
    assert not tied & pairs(result.links)
    assert tied & pairs(result.review) == (tied if bounds else set())


def test_many_to_one():
    a, b = many_to_one_tables(Settings(records=1_500, seed=3))
    result = run({"a": a, "b": b}, "link a, b many-to-one")
    assert result.summary["evaluation"]["f1"] > 0.98
    assert most_partners(result.links, "left_id") == 1 < most_partners(result.links, "right_id")


def test_one_to_one_over_three_sources():
    files = dict(zip("abc", link_tables(Settings(records=800, seed=4), 3), strict=True))
    result = run(files, "link a, b, c one-to-one")
    assert result.summary["evaluation"]["clusters"]["f1"] > 0.98
    assert most_partners(result.clusters, "cluster_id", "source") == 1
    assert most_partners(result.clusters, "cluster_id") == 3


def test_dedupe_beside_a_link_is_one_to_one_between_entities():
    a, b = many_to_one_tables(Settings(records=1_500, seed=5))
    result = run({"a": a, "b": b}, ONE + "\ndedupe a")
    assert result.summary["evaluation"]["clusters"]["f1"] > 0.97
    sources = [Counter(source for source, _ in group) for group in groups(result.clusters)]
    assert max(count["b"] for count in sources) == 1 < max(count["a"] for count in sources if count["b"])


def test_the_fit_names_the_households():
    summary = run({"a": dedupe_table(Settings(records=3_000, seed=6))}, "dedupe a").summary
    found = {dependence["name"]: dependence["fields"] for dependence in summary["fit"]["dependences"]}
    assert found["household"] == ["surname", "address", "postcode", "town"]
    assert summary["evaluation"]["clusters"]["f1"] > 0.98


def test_accept_links_outright_and_sends_rivals_to_review(two, linked):
    taken = set().union(*pairs(linked.links))
    spare = {name: [id for id in table["id"].to_pylist() if id not in taken] for name, table in two.items()}
    (a0, a1, *_), (b0, b1, b2, *_) = spare.values()
    numbers = {a0: "1", b0: "1", a1: "2", b1: "2", b2: "2"}
    files = {n: with_column(t, "number", map(numbers.get, t["id"].to_pylist())) for n, t in two.items()}
    result = run(files, ONE, PEOPLE + "field number: code\ncompare number never\naccept on number")
    assert (a0, b0) in pairs(result.links) and len(pairs(result.links) ^ pairs(linked.links)) <= 3
    assert pairs(result.review) == {(a1, b1), (a1, b2)}
    assert result.summary["accepted"] == {"pairs": 3, "doubted": 3, "disputed": 2}


def test_rows_that_where_leaves_out_are_counted(two):
    result = run(two, ONE, options='id id where sex = "F"')
    women = two["a"].filter(pa.compute.equal(two["a"]["sex"], "F"))
    assert 300 < len(women) == result.summary["records"]["a"]["records"]
    assert result.summary["records"]["a"]["left_out"] == 800 - len(women)
    assert {left for left, _ in pairs(result.links)} <= set(women["id"].to_pylist())
