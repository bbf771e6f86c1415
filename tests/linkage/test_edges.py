"""Data at the edge of what a fit can use: each gives the right answer, or says why it cannot."""

import numpy as np
import pytest

from linkspec.synthetic import Settings, dedupe_table, link_tables
from linkspec.synthetic.writing import FIELDS
from tests.linkage.jobs import PEOPLE, pairs, run, with_column

ONE = "link a, b one-to-one"
JOBS = pytest.mark.parametrize("job", [ONE, "link a, b", "dedupe a, b"])


def doubt(result):
    assert not result.ok
    return " ".join(result.summary["doubts"])


def each(files, name, values):
    return {source: with_column(table, name, values(table)) for source, table in files.items()}


@JOBS
@pytest.mark.parametrize("rows", [0, 1, 5])
def test_too_few_rows(two, job, rows):
    result = run({name: table[:rows] for name, table in two.items()}, job)
    assert any(cause in doubt(result) for cause in ("no pairs", "No pair", "Too few"))
    assert result.clusters.num_rows == 2 * rows


def test_too_few_fields(two):
    body = "field given_name: given_name\nfield sex: category\nblock on given_name"
    assert "Too few fields" in doubt(run(two, ONE, body))


@JOBS
@pytest.mark.parametrize("coverage", ["person", "household"])
@pytest.mark.parametrize("records", [1_000, 8_000])
def test_no_true_match_though_there_may_be_relatives(job, coverage, records):
    a, b = link_tables(Settings(records=records, overlap=0, coverage=coverage, seed=2))
    assert any(cause in doubt(run({"a": a, "b": b}, job)) for cause in ("true matches", "Relatives"))


def test_only_fields_that_a_household_shares(two):
    shared = (
        "field surname: family_name\nfield address: address\nfield postcode: postcode\nfield sex: category\n"
    )
    assert "Relatives" in doubt(run(two, "link a, b", shared + "block on postcode"))


@pytest.mark.parametrize("seed", range(2))
def test_names_and_addresses_alone_do_not_make_households_the_matches(seed):
    people = dedupe_table(Settings(records=2_000, cluster_size=1.25, household_size=3, seed=seed))
    body = PEOPLE.replace("block on birth_date", "compare birth_date never\ncompare sex never")
    result = run({"a": people}, "dedupe a", body)
    assert result.ok and result.summary["evaluation"]["f1"] > 0.9


def test_only_a_given_name_beside_the_address(two):
    never = "".join(f"compare {field} never\n" for field in ("surname", "birth_date"))
    assert "Neighbours" in doubt(run(two, "link a, b", PEOPLE + never))


def test_no_block_yields_a_pair(two):
    result = run(
        each(two, "side", lambda t: t["id"].to_pylist()), ONE, FIELDS + "field side: code\nblock on side"
    )
    assert "No pair agrees" in doubt(result)


@pytest.mark.parametrize("value", [None, "same"])
def test_an_empty_or_constant_column_does_no_harm(two, value):
    files = each(two, "extra", lambda table: [value] * len(table))
    result = run(files, ONE, PEOPLE + "field extra: code\n" + "block on extra" * (value is None))
    assert result.ok and len(pairs(result.links) ^ pairs(run(two, ONE).links)) <= 2


@JOBS
def test_two_identical_files(two, job):
    result = run({"a": two["a"], "b": two["a"]}, job)
    assert result.ok and pairs(result.links) == {(id, id) for id in two["a"]["id"].to_pylist()}


@JOBS
def test_a_perfect_identifier(two, job):
    files = each(two, "number", lambda table: [f"{n * 7919:09}" for n in table["person"].to_pylist()])
    result = run(files, job, PEOPLE + "field number: code\nblock on number")
    assert result.ok and result.summary["evaluation"]["f1"] > 0.998
    assert np.isfinite(result.patterns["weight"]).all()


def test_forty_fields_whose_probabilities_round_to_one(two):
    rng, files = np.random.default_rng(1), two
    for number in range(33):
        true = rng.integers(10**5, 10**6, 2_000)

        def typed(table, true=true):
            return (true[table["person"].to_numpy()] + (rng.random(len(table)) < 0.1)).astype(str)

        files = each(files, f"f{number}", typed)
    result = run(files, ONE, PEOPLE + "".join(f"field f{number}: code\n" for number in range(33)))
    truth = result.summary["evaluation"]
    assert (
        result.ok and truth["false_links"] == 0 and truth["missed_links"] == truth["missed_by_blocking"] < 8
    )
    assert max(result.links["weight"].to_pylist()) > 250
    assert max(result.links["probability"].to_pylist()) == 1


def test_a_point_is_no_distance_from_itself(two):
    def places(table):
        return [f"{n * 0.0731 - 60:.4f}, {n * 0.1377 - 90:.4f}" for n in table["person"].to_pylist()]

    body = PEOPLE + "field home: point\ncompare home { here: distance_km <= 0 }"
    assert set(run(each(two, "home", places), ONE, body).links["home"].to_pylist()) == {"here"}


@pytest.mark.parametrize(("job", "total"), [("link", 45 * 60 * 60), ("dedupe", 600 * 599 // 2)])
def test_pair_totals_over_ten_sources(job, total):
    files = dict(zip("abcdefghij", link_tables(Settings(records=60, mover_rate=0.02), 10), strict=True))
    summary = run(files, f"{job} {', '.join(files)}").summary
    assert summary["pairs"]["total"] == total and summary["evaluation"]["clusters"]["f1"] > 0.95
