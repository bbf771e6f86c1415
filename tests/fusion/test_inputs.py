"""Files that differ, bad input and the limits."""

import numpy as np
import pandas as pd
import pytest

import linkspec
from linkspec.errors import InputError, LimitError, LinkspecError
from tests.fusion.known import fuse, spec_for, wide_files


def recoded(frames, first, second):
    labels = {"a": np.array(first), "b": np.array(second)}
    return {
        name: frame.assign(sex=labels[name][frame.index % len(labels[name])])
        for name, frame in frames.items()
    }


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        (["F", "M"], ["1", "2"], 'do not overlap: only a has "F", "M"; only b has "1", "2"'),
        (["0", "1"], ["1", "2"], 'do not overlap: only a has "0"; only b has "2"'),
        (["Female", "Male"], ["female", "male"], '"Female" in a is "female" in b'),
        (["1", "2"], ["1.0", "2.0"], '"1" in a is "1.0" in b'),
    ],
)
def test_labels_that_do_not_overlap_are_named(frames, first, second, message, tmp_path):
    with pytest.raises(InputError, match="`sex`") as caught:
        fuse(recoded(frames, first, second), out=tmp_path / "out")
    assert message in str(caught.value)
    assert not (tmp_path / "out").exists()


def test_a_rare_label_and_another_distribution_are_notes(frames):
    result = fuse(recoded(frames, ["F", "M"], ["F"] * 70 + ["M"] * 29 + ["other"]))
    part = result.summary["fusion"]
    assert result.ok
    assert [entry["field"] for entry in part["diagnostics"]["common"] if entry["differs"]] == ["sex"]
    assert part["diagnostics"]["common"][-1]["distance"] == pytest.approx(0.21)
    assert '`sex` is "other" in 1.0% of the rows of b, and never in a.' in part["notes"]


@pytest.mark.parametrize(("twins", "ok"), [(["Male", "male."], False), (["0110", "110"], True)])
def test_a_word_spelt_in_two_ways_is_a_doubt_and_a_code_is_a_note(frames, twins, ok):
    result = fuse(recoded(frames, twins, twins))
    assert result.ok == ok
    assert f'`sex` counts "{twins[0]}", "{twins[1]}" as different labels' in str(result)


def test_a_number_in_two_units_is_a_doubt(frames, random):
    frames = {
        name: f.assign(height=random.normal(170, 9, len(f)) / unit)
        for (name, f), unit in zip(frames.items(), (1, 100), strict=True)
    }
    assert "are they in one unit?" in fuse(frames, numbers=["height"]).summary["doubts"][0]


def test_the_diagnostics_show_an_association_that_is_lost(random):
    a = pd.DataFrame({"x": random.integers(2, size=2_000)}).eval("y = x")
    for lines, imputed in (([], 1), (["forbid x -> y"], 0)):
        found = fuse({"a": a, "b": a[["x"]]}, *lines).summary["fusion"]["diagnostics"]
        (entry,) = found["associations"]
        assert [entry["observed"], entry["imputed"]] == pytest.approx([1, imputed], abs=0.06)
        assert found["margins"][0]["distance"] < 0.04


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"w": lambda a: np.where(a.index == 6, -1, 1)}, "weight w", "1 of 2,000 rows, first in row 7"),
        ({"w": lambda a: np.where(a.index == 6, None, 1)}, "weight w", "missing, negative or not a number"),
        ({"w": 0}, "weight w", "is 0 in every row"),
        ({"w": 500}, "weight w", "add `pool by size`"),
        ({"psu": lambda a: np.where(a.index == 2, None, "p")}, "cluster psu", "missing, first in row 3"),
        ({"y": None}, "", "`y` is missing in every row of `a`"),
        ({}, 'where y = "none"', "`where` leaves out every row of `a`"),
    ],
)
def test_a_bad_source_is_refused(frames, change, options, message):
    with pytest.raises(InputError, match=message):
        fuse(frames | {"a": frames["a"].assign(**change)}, options={"a": options})


def test_a_constant_has_no_correlation(frames):
    with pytest.raises(InputError, match="no correlation with `y`: it does not vary"):
        fuse(frames | {"a": frames["a"].assign(y=3)}, "correlation y, z", numbers=["y", "z"])


def test_where_leaves_rows_out_of_the_fit_and_of_the_fused_file(frames):
    result = fuse(frames, "table y", "impute into a", options={"a": 'where y != "0"'})
    kept = frames["a"][frames["a"].y != 0]
    assert result.fused["id"].to_pylist() == [str(row + 1) for row in kept.index]
    assert result.tables["tables/y"]["y"].to_pylist() == ["1", "2", "3"]
    assert result.summary["fusion"]["sources"]["a"]["left_out"] == 2_000 - len(kept)


def test_one_row_a_file_is_enough():
    frames = {"a": pd.DataFrame({"x": [1], "y": ["p"]}), "b": pd.DataFrame({"x": [1], "z": [2.5]})}
    fused = fuse(frames, "table x, y", "impute into a draws 2", numbers=["z"]).fused
    assert fused["z"].to_pylist() == [2.5, 2.5]


@pytest.mark.parametrize(
    ("change", "lines", "numbers", "message"),
    [
        ({"y": np.arange(2_000)}, [], [], "`y` has 2,000 labels; the limit in `fuse` is 1,000"),
        (dict.fromkeys("uvy", np.arange(2_000) % 101), ["table u, v, y"], [], "1,030,301 cells"),
        (
            dict.fromkeys("uvy", np.arange(2_000) % 101),
            ["structure saturated"],
            [],
            "use `structure learned`",
        ),
        (dict.fromkeys("uvy", np.arange(2_000)), ["impossible u + v < y"], "uvy", "combinations of values"),
        ({"y": np.arange(2_000) * 1e200}, [], "y", "the limits in `fuse` are 1e-100 and 1e\\+100"),
    ],
)
def test_input_past_a_limit_is_refused(frames, change, lines, numbers, message):
    with pytest.raises(LimitError, match=message):
        fuse(frames | {"a": frames["a"].assign(**change)}, *lines, numbers=list(numbers))


def test_check_finds_what_no_network_can_hold(frames, random):
    wide = wide_files(5, random, common=1, own=50)
    for given, spec, message in (
        (wide, spec_for(wide), "101 fields; the limit is 100"),
        (frames, spec_for(frames).replace("`y`: category", "`y`: list"), "a list cannot be in a network"),
        (
            frames,
            spec_for(frames, "require v -> y", top="field v: number { a = y }"),
            "cannot be a parent of a category",
        ),
    ):
        with pytest.raises(LinkspecError, match=message):
            linkspec.check(spec, sources=given)
