from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

from tests.fusion.known import Known, cells, fuse, shares


def by_brute_force(frames, allowed, wanted):
    """The least and most of `wanted` over all tables of x, y, z that agree with the files and the zeros."""
    x = shares(pd.concat(frames.values()), "x", len(allowed))
    grid, rows, totals = np.indices(allowed.shape), [], []
    for axis, frame, own in ((1, frames["a"], "y"), (2, frames["b"], "z")):
        given = pd.crosstab(frame["x"], frame[own], normalize="index").to_numpy()
        for at, label in np.ndindex(given.shape):
            rows.append(((grid[0] == at) & (grid[axis] == label)).ravel())
            totals.append(x[at] * given[at, label])
    limits = [(0, None if free else 0) for free in allowed.ravel()]
    return [
        sign * linprog(sign * wanted.ravel(), A_eq=rows, b_eq=totals, bounds=limits).fun for sign in (1, -1)
    ]


@pytest.mark.parametrize("seed", range(3))
def test_impossible_narrows_the_bounds_to_those_of_a_linear_program(seed):
    random = np.random.default_rng(seed)
    x, y, z = np.indices((2, 3, 4))
    allowed = ~(((y == 0) & (z >= 2)) | ((x == 1) & (y == 2) & (z == 0)))
    joint = random.uniform(0.3, 1, allowed.shape) * allowed
    people = Known(joint / joint.sum()).sample(6_000, random).rename(columns={"x0": "x"})
    frames = {"a": people[:3_000].drop(columns="z"), "b": people[3_000:].drop(columns="y")}
    rules = 'impossible y = "0" and (z = "2" or z = "3")', 'impossible x = "1" and y = "2" and z = "0"'
    result = fuse(
        frames, "structure saturated", *rules, "table y, z", "table x, y, z", "impute into a, b draws 2"
    )
    assert result.ok
    lower, upper = (cells(result, "yz", (3, 4), side) for side in ("lower", "upper"))
    for first, second in product(range(3), range(4)):
        expected = by_brute_force(frames, allowed, 1.0 * ((y == first) & (z == second)))
        assert [lower[first, second], upper[first, second]] == pytest.approx(expected, abs=1e-8)
    plain = fuse(frames, "structure saturated", "table y, z").summary["fusion"]["tables"][0]
    assert (upper - lower).mean() < 0.9 * plain["mean_width"]
    table = cells(result, "xyz", allowed.shape)
    assert not table[~allowed].any()
    assert not cells(result, "xyz", allowed.shape, "upper_95")[~allowed].any()
    for axis, name, fields in ((2, "a", "xy"), (1, "b", "xz")):
        seen = shares(frames[name], fields, table.sum(axis).shape)
        assert table.sum(axis) / table.sum((1, 2))[:, None] == pytest.approx(seen / seen.sum(1)[:, None])
    assert not shares(result.fused.to_pandas(), "xyz", allowed.shape)[~allowed].any()


def test_a_rule_on_a_number_is_obeyed_at_its_exact_cut(random):
    age = random.integers(10, 80, size=(2, 2_000))
    a = pd.DataFrame({"age": age[0], "y": age[0] + random.integers(-5, 5, 2_000)})
    b = pd.DataFrame(
        {"age": age[1], "z": np.where(age[1] < 17, "pupil", random.choice(["pupil", "works"], 2_000))}
    )
    b["v"] = age[1] + random.integers(-3, 12, 2_000)
    rules = 'impossible age < 17 and z = "works"', "impossible y > v"
    result = fuse({"a": a, "b": b}, *rules, "impute into a", numbers=["age", "y", "v"])
    fused = result.fused.to_pandas()
    assert result.ok
    assert fused[fused.z == "works"].age.min() == 17
    assert (fused.y <= fused.v).all()


def test_the_columns_are_in_order_and_a_table_of_one_file_has_no_width(frames):
    result = fuse(frames, "table z, x0, y", "table x1, y")
    for table in (table.to_pandas() for table in result.tables.values()):
        ordered = table[["lower_95", "lower", "probability", "upper", "upper_95"]].to_numpy()
        assert (np.diff(ordered) >= 0).all()
        assert table["probability"].sum() == pytest.approx(1)
    across, within = result.summary["fusion"]["tables"]
    assert across["independence_assumed"]
    assert across["mean_width"] > 0.01
    assert not within["independence_assumed"]
    assert within["mean_width"] < 1e-12 < within["mean_width_95"]


def test_clusters_widen_the_allowance_for_sampling_error_and_strata_narrow_it(random):
    psu = np.repeat(np.arange(60), 40)
    a = pd.DataFrame({"x": random.integers(2, size=len(psu)), "y": psu % 2, "psu": psu, "stratum": psu % 2})
    frames = {"a": a, "b": a[["x"]]}

    def half_width(design):
        result = fuse(frames, "table y", options={"a": design})
        return result.summary["fusion"]["tables"][0]["mean_width_95"] / 2

    assert half_width("") == pytest.approx(2 * np.sqrt(0.25 / 2_400), rel=0.4)
    assert half_width("cluster psu") == pytest.approx(2 * np.sqrt(0.25 / 60), rel=0.4)
    assert half_width("strata stratum cluster psu") < 0.005


def test_the_field_that_narrows_the_bounds_most_comes_first(random):
    def file(own):
        frame = pd.DataFrame(random.integers(2, size=(2_000, 3)), columns=["idle", "strong", "weak"])
        return frame.assign(**{own: random.binomial(1, 0.05 + 0.7 * frame.strong + 0.2 * frame.weak)})

    result = fuse({"a": file("y"), "b": file("z")}, "table y, z")
    (table,) = result.summary["fusion"]["tables"]
    assert [entry["field"] for entry in table["narrowing"]] == ["strong", "weak", "idle"]
    assert "assuming independence" in str(result)


@pytest.mark.parametrize(
    ("rule", "doubt"),
    [
        ('y = "7" and z = "1"', "rules out no combination"),
        ('y != "0" and z != "1"', "contradict `impossible`"),
        ('y = "1" and x0 != "0"', "is broken by"),
    ],
)
def test_a_rule_that_the_files_speak_against_is_a_doubt(frames, rule, doubt):
    result = fuse(frames, f"impossible {rule}")
    assert not result.ok
    assert doubt in result.summary["doubts"][0]
