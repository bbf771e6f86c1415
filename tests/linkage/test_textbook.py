"""Data drawn from the textbook model, whose numbers are known."""

import math

import numpy as np
import pyarrow as pa
import pytest

from tests.linkage.jobs import run

M, VALUES = (0.9, 0.8, 0.95, 0.85, 0.7), (200, 50, 30, 100, 20)
FIELDS = "".join(f"field f{n}: category\n" for n in range(5))
BLOCKS = "block on f0\nblock on f3\n"


@pytest.fixture(scope="module")
def files():
    rng, both = np.random.default_rng(5), 2_000
    a, b = ({"id": np.arange(3_000), "person": np.arange(3_000)} for _ in range(2))
    b["person"] = np.where(b["id"] < both, b["id"], -b["id"])
    for n, (m, values) in enumerate(zip(M, VALUES, strict=True)):
        a[f"f{n}"], other = rng.integers(0, values, (2, 3_000))
        copied = (a[f"f{n}"] + (rng.random(3_000) > m) * rng.integers(1, values, 3_000)) % values
        b[f"f{n}"] = np.where(b["id"] < both, copied, other)
    return {"a": pa.table(a), "b": pa.table(b)}


def test_the_fit_recovers_m_u_and_p_through_the_blocks(files):
    summary = run(files, "link a, b", FIELDS + BLOCKS).summary
    exact = [levels[0] for levels in summary["fit"]["comparisons"].values()]
    assert [level["m"] for level in exact] == pytest.approx(M, abs=0.04)
    assert [level["u"] for level in exact] == pytest.approx([1 / values for values in VALUES], rel=0.05)
    assert summary["expected"]["matches"] == pytest.approx(2_000, rel=0.04)
    assert summary["fit"]["converged"]


def test_fixed_values_give_the_textbook_weights_exactly(files):
    fixed = "".join(f"compare f{n} {{ exact m = {M[n]} u = {1 / VALUES[n]} }}\n" for n in range(5))
    result = run(files, "link a, b", FIELDS + BLOCKS + fixed + "prior p = 0.0002\nerrors { mu <= 1e-6 }")
    for row in result.links.to_pylist():
        ratios = [
            M[n] * VALUES[n] if row[f"f{n}"] == "exact" else (1 - M[n]) / (1 - 1 / VALUES[n])
            for n in range(5)
        ]
        assert row["weight"] == pytest.approx(math.log2(math.prod(ratios)), abs=1e-7)
        assert row["probability"] == pytest.approx(1 / (1 + 0.9998 / 0.0002 / math.prod(ratios)), abs=1e-9)
    expected, intervals = result.summary["expected"], result.summary["intervals"]
    assert result.links.num_rows == result.summary["decisions"]["link"] > 1_500
    assert expected["matches"] == pytest.approx(0.0002 * 3_000**2)
    assert expected["missed_by_blocking"] == pytest.approx(expected["matches"] * 0.1 * 0.15)
    assert intervals["false_links"] == pytest.approx([expected["false_links"]] * 2)


@pytest.mark.parametrize(
    ("written", "m"), [("m ~ 0.5", 0.8), ("m ~ 0.5 strength 1e7", 0.5), ("m = 0.5", 0.5)]
)
def test_a_prior_moves_as_far_as_its_strength_allows(files, written, m):
    summary = run(files, "link a, b", FIELDS + BLOCKS + f"compare f1 {{ exact {written} }}").summary
    assert summary["fit"]["comparisons"]["f1"][0]["m"] == pytest.approx(m, abs=0.05)


def test_the_bounds_set_the_cuts(files):
    def under(bounds):
        return run(files, "link a, b", FIELDS + BLOCKS + f"errors {{ {bounds} }}").summary

    plain, precise, both = (
        under("omega <= 5%"),
        under("precision >= 99%"),
        under("precision >= 99% recall >= 95%"),
    )
    assert plain["rule"]["link"]["probability"] == 0.5 and plain["decisions"]["review"] == 0
    assert precise["decisions"]["link"] < plain["decisions"]["link"] and precise["decisions"]["review"] == 0
    assert both["decisions"]["link"] == precise["decisions"]["link"] and both["decisions"]["review"] > 0
    assert both["ok"]
    assert both["evaluation"]["precision"] >= 0.99 and both["evaluation"]["recall_with_review"] >= 0.95
