"""F1, and expected errors beside true ones: `python -m tests.benchmarks.accuracy`. Needs LINKSPEC_DATA."""

import os
import tempfile
from pathlib import Path

import linkspec
from linkspec.synthetic import Settings, write_dedupe, write_link
from tests.benchmarks.speed import show

PUBLIC = ("fake", "febrl3", "febrl4", "historical", "transactions", "essnet", "dblp_acm", "restaurants")
_OWN_SPECS = {"dblp_acm": ("dblp", "acm"), "restaurants": ("fodors", "zagats")}


def public(name, data):
    if name not in _OWN_SPECS:
        return linkspec.run(data.parent / "specs" / f"{name}.lk", tables=False).summary
    sources = {source: data / f"{source}.csv" for source in _OWN_SPECS[name]}
    return linkspec.run(Path(__file__).parent / "specs" / f"{name}.lk", sources=sources, tables=False).summary


def generated(write, records):
    with tempfile.TemporaryDirectory() as folder:
        return linkspec.run(write(Path(folder), Settings(records=records)), tables=False).summary


def f1(summary):
    truth = summary["evaluation"]
    return (truth["clusters"] if summary["job"]["kind"] == "dedupe" else truth)["f1"]


def row(name, summary):
    cells = [name, f"{f1(summary):.4f}"]
    for count in ("false_links", "missed_links"):
        expected, (low, high) = summary["expected"][count], summary["intervals"][count]
        cells += [f"{summary['evaluation'][count]:,}", f"{expected:,.0f} ({low:,.0f} to {high:,.0f})"]
    show(cells)


if __name__ == "__main__":
    show(["data", "F1", "false links", "expected", "missed links", "expected"])
    show(["---"] + ["---:"] * 5)
    for name in PUBLIC:
        row(name, public(name, Path(os.environ["LINKSPEC_DATA"]).resolve()))
    row("generated, 1M × 1M", generated(write_link, 1_000_000))
    row("generated, 1M to deduplicate", generated(write_dedupe, 1_000_000))
