"""The figures of StatMatch 1.4.3 on its own sample files."""

import json

import numpy as np
import pytest

import linkspec


@pytest.fixture(scope="module")
def reference(public_data):
    return json.loads((public_data / "statmatch_reference.json").read_text(encoding="utf-8"))


def run(folder, case, kind, types, *lines):
    weight = f"weight {case['weight']}" if case["weight"] else ""
    common = [f"`{x}`" for x in case["x"]]
    spec = [
        f'linkspec 1\nsource a "a.csv" {weight}\nsource b "b.csv" {weight}',
        *(f"field {x}: {type}" for x, type in zip(common, types, strict=True)),
        f"field y: {kind} {{ a = `{case['y']}` }}\nfield z: {kind} {{ b = `{case['z']}` }}",
        f"fuse a, b {{\ncommon {', '.join(common)}\nstructure saturated",
        *lines,
        "}",
    ]
    return linkspec.run("\n".join(spec), sources={name: folder / case[name] for name in "ab"})


@pytest.mark.parametrize("number", range(8))
def test_saturated_tables_and_bounds(public_data, reference, number):
    case = reference["frechet"][number] | {
        "a": "survey_a.csv",
        "b": "survey_b.csv",
        "y": "c.neti",
        "z": "labour5",
    }
    result = run(public_data, case, "category", ["category"] * len(case["x"]), "table y, z")
    table = result.tables["tables/y-z"].to_pandas()
    assert list(table["y"].unique()) == reference["levels"]["c.neti"]
    ours = [table[column].to_numpy().reshape(7, 5) for column in ("probability", "lower", "upper")]
    gaps = [found - np.array(case[key]) for found, key in zip(ours, ("cia", "low_cx", "up_cx"), strict=True)]
    assert ours[0].sum() == pytest.approx(1, abs=1e-9)
    # StatMatch drops the cells of X that one file lacks. Here they add to the table, and to its upper bounds.
    assert gaps[0].min() > -1e-9
    assert gaps[0].sum() == pytest.approx(case["dropped_mass"], abs=1e-9)
    assert abs(gaps[1]).max() < 1e-9
    assert -1e-9 < gaps[2].min() <= gaps[2].max() < case["dropped_mass"] + 1e-9
    assert (gaps[2].max() > 1e-9) == (case["dropped_mass"] > 0)
    (entry,) = result.summary["fusion"]["tables"]
    assert entry["width_ignoring_common"] == pytest.approx(case["av_u"], abs=1e-9)


@pytest.mark.parametrize("number", range(5))
def test_correlation_bounds(public_data, reference, number):
    case = reference["rho"][number]
    types = ["category" if x in ("sex", "edu7") else "number" for x in case["x"]]
    result = run(public_data, case, "number", types, "correlation y, z")
    (row,) = result.tables["correlations"].to_pylist()
    assert list(row) == ["first", "second", "correlation", "lower", "upper"]
    # With weights, StatMatch pools the files by a rule of its own.
    expected = pytest.approx([case["cia"], case["low"], case["up"]], abs=0.01 if case["weight"] else 1e-9)
    assert [row["correlation"], row["lower"], row["upper"]] == expected
