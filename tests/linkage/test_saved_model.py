import json
from pathlib import Path

import pytest

import linkspec
from linkspec.synthetic import Settings, link_tables
from tests.linkage.jobs import PEOPLE, run

JOB = "link a, b one-to-one"
STORED = Path(__file__).parent / "stored"


@pytest.fixture(scope="module")
def first(two, tmp_path_factory):
    return run(two, JOB, out=tmp_path_factory.mktemp("first"), report=False)


def test_on_the_same_files_it_gives_the_same_links_with_no_training(two, first, tmp_path):
    again = run(two, JOB, model=first.out / "model.yaml", out=tmp_path, report=False)
    assert again.links.equals(first.links) and again.clusters.equals(first.clusters)
    assert (tmp_path / "model.yaml").read_bytes() == (first.out / "model.yaml").read_bytes()
    assert list((first.out / "sql").glob("*sample*")) and not list((tmp_path / "sql").glob("*sample*"))


@pytest.mark.parametrize("records", [15, 6_000])
def test_it_carries_to_files_of_another_size(first, records):
    files = dict(zip("ab", link_tables(Settings(records=records, seed=12)), strict=True))
    result = run(files, JOB, model=first.out / "model.yaml")
    assert result.ok and result.summary["evaluation"]["f1"] > 0.95
    assert result.summary["expected"]["matches"] == pytest.approx(0.8 * records, rel=0.02, abs=1)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format: 1", "format: 99", "upgrade linkspec"),
        ("format: 1", "", "not a linkspec model"),
        ("match_classes:", "classes:", "damaged"),
        ("{level: exact, m: 0.", "{level: exact, m: 0.1", "has been edited"),
    ],
)
def test_a_changed_file_is_refused(two, first, tmp_path, old, new, message):
    (tmp_path / "model.yaml").write_text(
        (first.out / "model.yaml").read_text("utf-8").replace(old, new), "utf-8"
    )
    with pytest.raises(linkspec.InputError, match=message):
        run(two, JOB, model=tmp_path / "model.yaml")


@pytest.mark.parametrize("change", ["compare town never", "compare town { exact }"])
def test_a_spec_that_compares_otherwise_is_refused(two, first, change):
    with pytest.raises(linkspec.InputError, match="town"):
        run(two, JOB, PEOPLE + change, model=first.out / "model.yaml")


def test_a_stored_model_of_format_1_gives_the_weights_that_it_gave():
    """Never rewrite these files: they stand for what users have kept."""
    result = linkspec.run(STORED / "people.lk", model=STORED / "model-1.yaml")
    weights = {f"{row['left_id']} {row['right_id']}": row["weight"] for row in result.links.to_pylist()}
    assert weights == pytest.approx(json.loads((STORED / "weights-1.json").read_bytes()))
