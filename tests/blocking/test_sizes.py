"""Pairs counted from values, against the pairs themselves; and the refusal of a block that would explode."""

import random
from collections import Counter
from itertools import combinations

import numpy as np
import pyarrow as pa
import pytest

import linkspec
from tests.blocking.people import spec

FIELDS = "field name: code\nfield town: category\nfield born: date\n"


@pytest.mark.parametrize(
    "job", ["dedupe a", "link a, b", "link a, b, c", "link a, b, c\ndedupe b", "dedupe a, b"]
)
def test_the_largest_groups_and_all_pairs(job):
    rng, names = random.Random(job), [name for name in "abc" if f" {name}" in job]
    rows = [
        {"source": source, "id": n, "person": n, "born": f"1990-01-0{rng.randint(1, 4)}"}
        | {"name": rng.choice(["ann", "ann", "anna", "bo", "cy", None]), "town": rng.choice(["x", "y", None])}
        for source in names
        for n in range(40)
    ]
    sources = {name: pa.Table.from_pylist([row for row in rows if row["source"] == name]) for name in names}
    blocks = "block on name, town\nblock on prefix(name, 1), born"
    plan = linkspec.plan(spec(names, blocks, fields=FIELDS, job=job), sources=sources).summary

    within = job.partition("dedupe")[2]
    pairs = [
        (a, b) for a, b in combinations(rows, 2) if a["source"] != b["source"] or f" {a['source']}" in within
    ]
    keys = [lambda row: (row["name"], row["town"]), lambda row: (row["name"] and row["name"][0], row["born"])]
    for block, key in zip(plan["blocks"], keys, strict=True):
        groups = Counter(", ".join(key(a)) for a, b in pairs if key(a) == key(b) and None not in key(a))
        largest = sorted(groups.items(), key=lambda group: (-group[1], group[0]))[:3]
        assert [(group["value"], group["pairs"]) for group in block["largest"]] == largest
        assert block["pairs"] == groups.total()


@pytest.fixture(scope="module")
def placeholders():
    rng, count = np.random.default_rng(0), 45_000
    born = (np.datetime64("1930-01-01") + rng.integers(0, 30_000, count)).astype(str)
    born[:15_000] = "1900-01-01"
    columns = {
        "name": rng.integers(0, 10**6, count).astype(str),
        "town": rng.integers(0, 999, count),
        "born": born,
    }
    return {"a": pa.table({"id": np.arange(count), "person": np.arange(count)} | columns)}


@pytest.mark.parametrize(
    ("key", "value"), [("born", "'1900-01-01'"), ("born within 2", "'about 1900-01-01'")]
)
def test_a_placeholder_is_refused_before_the_join(placeholders, key, value, tmp_path):
    steps, text = [], spec("a", f"block on name\nblock by_birth on {key}", fields=FIELDS)
    with pytest.raises(linkspec.LimitError) as refusal:
        linkspec.run(text, sources=placeholders, out=tmp_path / "out", progress=steps.append)
    said = str(refusal.value)
    assert (
        "`by_birth` (<spec>, line 9)" in said
        and f"{value}, makes 112,492,500" in said
        and "`missing`" in said
    )
    assert not any("candidate" in step for step in steps) and not (tmp_path / "out").exists()


def test_the_plan_shows_the_placeholder_and_the_fix_works(placeholders):
    text = spec("a", "block on name\nblock by_birth on born", fields=FIELDS)
    plan = linkspec.plan(text, sources=placeholders)
    assert not plan.ok and "'1900-01-01' (112,492,500)" in str(plan) and "A run would be refused" in str(plan)
    mended = text.replace("truth person", 'truth person missing "1900-01-01"')
    assert linkspec.run(mended, sources=placeholders, tables=False).summary["pairs"]["candidates"] < 50_000
