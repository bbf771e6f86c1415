"""The closing summary of a run, from summary.json."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from linkspec.report.words import BOUND_NAMES, advice, amount, bound_text, plural, rate


def summary_lines(summary: Mapping[str, Any]) -> list[str]:
    from linkspec.report.plan_text import blocking_lines

    lines = _linkage(summary) if "job" in summary else []
    lines += blocking_lines(summary["blocking"], summary["fit"]["reused"]) if "blocking" in summary else []
    if "labels" in summary:
        from linkspec.report.label_text import label_lines

        lines += label_lines(summary["labels"])
    if "fusion" in summary:
        from linkspec.report.fusion_text import fusion_lines

        lines += [*fusion_lines(summary["fusion"]), ""]
    for name, facts in summary["inputs"].items():
        if facts.get("empty_rows"):
            lines.append(f"{name}: skipped {plural(facts['empty_rows'], 'empty row')}.")
        if facts.get("encoding") not in (None, "utf-8"):
            lines.append(f"{name}: read as {facts['encoding']}.")
    warnings = [f"Warning. {warning}" for warning in summary.get("warnings", [])]
    for problem in [*warnings, *(f"In doubt. {doubt}" for doubt in summary["doubts"]), *advice(summary)]:
        lines += textwrap.wrap(problem, 100, subsequent_indent="  ", break_on_hyphens=False)
    if summary["ok"] and any(error["holds"] for error in summary.get("errors", {}).values()):
        lines.append("Every bound holds.")
    return lines


def table(rows: Sequence[Sequence[str]], left: int = 1) -> list[str]:
    """The first `left` columns are aligned left, and the rest right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  "
        + "   ".join(
            c.ljust(w) if i < left else c.rjust(w) for i, (c, w) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]


def _linkage(summary: Mapping[str, Any]) -> list[str]:
    job, pairs, decisions, clusters = (summary[key] for key in ("job", "pairs", "decisions", "clusters"))
    sources = " and ".join(
        f"{name} ({plural(facts['records'], 'record')})" for name, facts in summary["records"].items()
    )
    lines = [
        f"Linked {sources}, {job['cardinality']}." if job["kind"] == "link" else f"Deduplicated {sources}.",
        f"Compared {pairs['candidates']:,} of {plural(pairs['total'], 'pair')}: "
        f"{plural(decisions['link'], 'link')}, {decisions['review']:,} to review, "
        f"{plural(clusters['count'], 'cluster')}.",
        "",
        *_estimates(summary),
        "",
    ]
    if clusters["pairs_added"] or clusters["links_dropped"]:
        truth = summary.get("evaluation", {}).get("clusters")
        lines += [
            f"Clusters add {plural(clusters['pairs_added'], 'pair')} "
            f"and drop {plural(clusters['links_dropped'], 'link')}; "
            f"expect {amount(clusters['expected_false_pairs'])} false "
            f"and {amount(clusters['expected_missed_pairs'])} missed pairs"
            + (f" (true: {truth['false_pairs']:,} and {truth['missed_pairs']:,})." if truth else ".")
        ]
    if (accepted := summary["accepted"])["pairs"]:
        lines.append(
            f"Accepted {plural(accepted['pairs'], 'pair')} outright: the model doubts "
            f"{accepted['doubted']:,}, and {accepted['disputed']:,} have rivals and go to review."
        )
    for name, facts in summary["records"].items():
        if facts["left_out"]:
            lines.append(f"{name}: `where` left out {plural(facts['left_out'], 'row')}.")
        if invalid := [f"{count:,} in {field}" for field, count in facts["invalid"].items() if count]:
            lines.append(f"{name}: invalid values: {', '.join(invalid)}.")
    return lines


def _estimates(summary: Mapping[str, Any]) -> list[str]:
    truth = summary.get("evaluation", {})
    rows = [["", "expected", "95% interval", "true", "bound", ""]]
    for name, value in summary["expected"].items():
        interval = " to ".join(map(amount, summary["intervals"][name]))
        rows.append(
            [name.replace("_", " "), amount(value), interval, f"{truth[name]:,}" if truth else "", "", ""]
        )
    for name in (
        "precision",
        "recall",
        *(name for name in summary["errors"] if name not in ("precision", "recall")),
    ):
        error = summary["errors"][name]
        true = truth.get("recall_with_review" if name == "recall" else name)
        counted = name in ("review", "pairs")
        rows.append(
            [
                BOUND_NAMES[name],
                f"{error['estimate']:,}" if counted else rate(error["estimate"]),
                "" if counted else " to ".join(map(rate, error["interval"])),
                "" if true is None else rate(true),
                bound_text(name, error["bound"]),
                {True: "holds", False: "NOT MET", None: ""}[error["holds"]],
            ]
        )
    used = [column for column in range(6) if any(row[column] for row in rows[1:])]
    return table([[row[column] for column in used] for row in rows])
