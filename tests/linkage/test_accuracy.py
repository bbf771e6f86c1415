"""The public data sets, and a slice of the study of error estimates."""

import pytest

import linkspec
from tests.benchmarks import accuracy, honesty

LEAST_F1 = {
    "fake": 0.958,
    "febrl3": 0.9994,
    "febrl4": 0.9999,
    "historical": 0.92,
    "transactions": 0.948,
    "essnet": 0.9997,
    "dblp_acm": 0.98,
    "restaurants": 0.97,
}


@pytest.mark.parametrize("name", LEAST_F1)
def test_accuracy_and_estimates_on_public_data(public_data, name):
    summary = accuracy.public(name, public_data)
    assert summary["ok"] and accuracy.f1(summary) >= LEAST_F1[name]
    for count in ("false_links", "missed_links"):
        assert honesty.is_near(summary["expected"][count], summary["evaluation"][count])


def test_inherited_names_are_not_taken_for_matches_inside_searched_blocks(public_data):
    written = (public_data.parent / "specs" / "historical.lk").read_text(encoding="utf-8")
    spec = written.partition("block on")[0] + "errors { pairs <= 450741 }"
    summary = linkspec.run(spec, sources={"people": public_data / "historical_50k.parquet"}).summary
    truth = summary["evaluation"]
    assert summary["ok"] and accuracy.f1(summary) > 0.9
    assert truth["missed_by_blocking"] <= 0.25 * truth["matches"]


def test_claims_are_true_over_seeded_populations():
    claims, doubted = honesty.study(range(20), most_records=5_000)
    assert len(claims) == 9 and doubted <= 2
    assert {claim: true for claim, true in claims.items() if true.count(False) > 0.15 * len(true) + 0.5} == {}
