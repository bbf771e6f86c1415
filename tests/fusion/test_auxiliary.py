import pandas as pd
import pytest

import linkspec
from tests.fusion.known import cells, distance, fuse, population, shares
from tests.fusion.studies import linked_files, linking_spec


@pytest.fixture
def dependent(random):
    return population(random, common=3, dependence=0.8)


def test_rows_that_show_dependence_add_an_arc_and_leave_each_files_own_tables(dependent, random):
    frames, lines = (
        dependent.files(4_000, random),
        ("table y, z", "table x0, y", "table x0, z", "impute into a"),
    )
    plain, helped = fuse(frames, *lines), fuse(frames | {"c": dependent.sample(1_500, random)}, *lines)
    part = helped.summary["fusion"]
    assert [(test["rejected"], test["joined"]) for test in part["auxiliary"]["tests"]] == [(True, True)]
    assert not part["independence_assumed"]
    assert not part["tables"][0]["independence_assumed"]
    before, after = (distance(cells(result, "yz", (4, 4)), dependent.y_by_z) for result in (plain, helped))
    assert after < before / 4
    assert distance(shares(helped.fused.to_pandas(), "yz", (4, 4)), dependent.y_by_z) < before / 3
    for own in "yz":
        first, second = (result.tables[f"tables/x0-{own}"]["probability"] for result in (plain, helped))
        assert first.to_numpy() == pytest.approx(second.to_numpy(), abs=1e-6)


def test_rows_that_show_no_dependence_change_nothing(known, frames, random):
    helped = fuse(frames | {"c": known.sample(1_500, random)}, "table y, z")
    assert not helped.summary["fusion"]["auxiliary"]["tests"][0]["rejected"]
    assert helped.summary["fusion"]["independence_assumed"]
    assert helped.tables == fuse(frames, "table y, z").tables


@pytest.mark.parametrize("kept", [["y", "z"], ["x0", "y", "z"]])
def test_rows_that_lack_common_fields_or_overrepresent_a_label_still_help(dependent, kept, random):
    frames, rows = dependent.files(4_000, random), dependent.sample(4_000, random)
    rows = rows[(rows.y > 0) | (random.random(len(rows)) < 0.3)][kept]
    before, after = (
        distance(cells(fuse(frames | extra, "table y, z"), "yz", (4, 4)), dependent.y_by_z)
        for extra in ({}, {"c": rows})
    )
    assert after < before / 3


def test_forbidding_both_directions_keeps_independence_and_says_so(dependent, random):
    frames = dependent.files(1_000, random) | {"c": dependent.sample(500, random)}
    part = fuse(frames, "forbid y -> z", "forbid z -> y").summary["fusion"]
    assert part["independence_assumed"]
    assert any("no arc joins them" in note for note in part["notes"])


def test_numbers_take_the_auxiliary_rows_partial_correlation(random):
    def people(rows):
        x, shared, y, z = random.normal(size=(4, rows))
        return pd.DataFrame({"x": x, "y": x + 2 * shared + y, "z": x - 2 * shared + z})

    frames = {"a": people(4_000)[["x", "y"]], "b": people(4_000)[["x", "z"]], "c": people(1_000)}
    result = fuse(frames, "correlation y, z", "impute into a, b", numbers=["x", "y", "z"])
    assert result.tables["correlations"]["correlation"][0].as_py() == pytest.approx(-0.5, abs=0.04)
    for _, part in result.fused.to_pandas().groupby("source"):
        assert part.y.corr(part.z) == pytest.approx(-0.5, abs=0.07)
        assert part[["y", "z"]].std().tolist() == pytest.approx([6**0.5] * 2, rel=0.05)


def test_linked_people_keep_their_observed_values_and_count_once():
    known, frames = linked_files(1, rows=2_000, both=800)
    spec = linking_spec(known, "auxiliary links", "impute into a, b draws 2", "table x0")
    result = linkspec.run(spec, sources=frames)
    fused, links = result.fused.to_pandas(), result.links.to_pandas()
    assert list(fused) == ["source", "id", "draw", *known.fields]
    assert result.summary["fusion"]["auxiliary"]["rows"] == len(links) > 700
    a, b = (frames[name].set_index("id") for name in "ab")
    for _, draw in fused.groupby("draw"):
        rows = draw.set_index(["source", "id"])[["y", "z"]].astype(int)
        for source, ids in (("a", links.left_id), ("b", links.right_id)):
            assert rows.loc[source].y[ids].tolist() == a.y[links.left_id].tolist()
            assert rows.loc[source].z[ids].tolist() == b.z[links.right_id].tolist()
    for frame, ids in ((a, links.left_id), (b, links.right_id)):
        frame["once"] = 1 - links.set_index(ids).probability.reindex(frame.index, fill_value=0) / 2
    once = pd.concat([a, b]).groupby("x0")["once"].sum()
    assert cells(result, ["x0"], len(once)) == pytest.approx((once / once.sum()).to_numpy(), abs=1e-6)
