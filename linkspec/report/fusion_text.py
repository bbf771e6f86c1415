"""The closing summary of a statistical match, from the "fusion" part of summary.json."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

_TESTS_SHOWN = 5


def fusion_lines(part: Mapping[str, Any]) -> list[str]:
    """Plain text. Doubts are left to the caller, which prints them with those of a linkage."""
    fused = {
        name: facts
        for name, facts in part["sources"].items()
        if name != (part["auxiliary"] or {}).get("source")
    }
    files = " and ".join(f"{name} ({_rows(facts)})" for name, facts in fused.items())
    how = f"learned, join {part['join']}" if part["structure"] == "learned" else part["structure"]
    lines = [
        f"Fused {files} on {', '.join(part['common'])}.",
        f"Network: {_count(len(part['nodes']), 'field')}, {_count(len(part['arcs']), 'arc')} ({how}).",
        *_assumption(part),
    ]
    for table in part["tables"]:
        lines.append(f"{table['file']}: {_count(table['cells'], 'cell')}, {_basis(table)}.")
        ignoring = (
            f" (ignoring the common fields, {table['width_ignoring_common']:.3f})"
            if "narrowing" in table
            else ""
        )
        lines.append(
            f"  Bounds are {table['mean_width']:.3f} wide on average{ignoring}; "
            f"with sampling error, {table['mean_width_95']:.3f}."
        )
        lines += _narrowing(table)
    if part["tables"] and part["structure"] != "saturated":
        lines.append(
            "The bounds rest on the learned arcs; `structure saturated` conditions on all common fields."
        )
    for entry in part["correlations"]:
        bounds = (
            f"; the files allow {entry['lower']:.3f} to {entry['upper']:.3f}" if entry["spans_files"] else ""
        )
        lines.append(
            f"Correlation of {entry['first']} and {entry['second']}: {entry['correlation']:.3f}, "
            f"{_basis(entry)}{bounds}."
        )
        lines += _narrowing(entry)
    if written := part["fused"]:
        lines.append(
            f"{written['file']}: {_count(written['rows'], 'row')}, {_count(written['draws'], 'draw')} "
            f"into {' and '.join(written['into'])}."
        )
    if margins := part["diagnostics"]["margins"]:
        worst = max(margins, key=lambda margin: margin["distance"])
        lines.append(
            f"Imputed margins are within {worst['distance']:.3f} of the observed, "
            f"in total variation ({worst['field']})."
        )
    return [*lines, *(f"note: {note}" for note in part["notes"])]


def _assumption(part: Mapping[str, Any]) -> Iterator[str]:
    assumed = "the files' own fields are independent given the common ones"
    auxiliary = part["auxiliary"]
    if not auxiliary or not auxiliary["tests"]:
        yield f"Assumed: {assumed}."
        yield "  The files cannot test this; the bounds hold without it."
        return
    source = "linked people" if auxiliary["source"] == "links" else f"rows of {auxiliary['source']}"
    but = "" if part["independence_assumed"] else ", unless an arc joins them"
    yield f"Assumed: {assumed}{but}."
    yield f"Tested on {auxiliary['rows']:,} {source}:"
    tests = sorted(auxiliary["tests"], key=lambda test: test["p_value"])
    for test in tests[:_TESTS_SHOWN]:
        verdict = "dependent" if test["rejected"] else "no sign of dependence"
        p_value = "p < 1e-12" if test["p_value"] < 1e-12 else f"p = {test['p_value']:.2g}"
        joined = ", joined by an arc" if test["joined"] else ""
        yield f"  {' and '.join(test['fields'])}: {verdict} ({p_value}){joined}."
    if len(tests) > _TESTS_SHOWN:
        yield f"  and {_count(len(tests) - _TESTS_SHOWN, 'more pair')}, in summary.json."


def _basis(result: Mapping[str, Any]) -> str:
    if not result["spans_files"]:
        return "observed together"
    return (
        "assuming independence" if result["independence_assumed"] else "with the auxiliary rows' association"
    )


def _narrowing(result: Mapping[str, Any]) -> list[str]:
    best = ", ".join(f"{entry['field']} {entry['width']:.3f}" for entry in result.get("narrowing", ())[:3])
    return [f"  Width with one common field alone, narrowest first: {best}."] if best else []


def _rows(facts: Mapping[str, Any]) -> str:
    left_out = f"; `where` left out {facts['left_out']:,}" if facts["left_out"] else ""
    return _count(facts["rows"], "row") + left_out


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
