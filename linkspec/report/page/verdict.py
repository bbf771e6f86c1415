"""What a reader needs first: whether the result can be signed off, and if not, why."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from linkspec.language.spec import Spec
from linkspec.report.page import fusion, labels
from linkspec.report.page.parts import (
    Badge,
    Cell,
    Gauge,
    Noted,
    Part,
    Section,
    Table,
    Text,
    Tiles,
    Tone,
    listed,
    percent,
)
from linkspec.report.words import BOUND_NAMES, advice, amount, bound_text, plural, rate

_MEANINGS = {
    "precision": "links that are matches",
    "recall": "matches linked or reviewed",
    "mu": "non-matches linked",
    "lambda": "matches the rule rejects",
    "omega": "matches the blocks cost",
    "omega1": "all matches missed",
    "omega2": "all non-matches linked",
    "review": "pairs for clerks",
    "pairs": "pairs compared",
}
_VERDICTS: dict[bool | None, Cell] = {True: Badge("holds", "good"), False: Badge("not met", "bad"), None: ""}
_GOODS = ("precision", "recall")
_BOUND_AT = 0.7  # of a gauge's width


def headline(summary: Mapping[str, Any]) -> tuple[str, Tone]:
    verdicts = [error["holds"] for error in summary.get("errors", {}).values() if error["holds"] is not None]
    if failed := verdicts.count(False):
        missed = f"{failed} of {len(verdicts)} bounds {'is' if failed == 1 else 'are'} not met"
        missed = missed if len(verdicts) > 1 else "The bound is not met"
        return f"{missed}, and the fit is in doubt" if summary["doubts"] else missed, "bad"
    if summary["doubts"]:
        return "The fit is in doubt", "bad"
    if verdicts:
        return "Every bound holds", "good"
    return "Linked, with no bounds set" if "job" in summary else "Matched statistically", "quiet"


def job(summary: Mapping[str, Any]) -> str:
    sentences = []
    if "job" in summary:
        sources = listed(
            [f"{name} ({plural(f['records'], 'record')})" for name, f in summary["records"].items()]
        )
        linked = f"Linked {sources}, {summary['job']['cardinality']}."
        sentences.append(linked if summary["job"]["kind"] == "link" else f"Deduplicated {sources}.")
    if "fusion" in summary:
        part = summary["fusion"]
        auxiliary = (part["auxiliary"] or {}).get("source")
        files = [
            f"{name} ({plural(f['rows'], 'row')})" for name, f in part["sources"].items() if name != auxiliary
        ]
        sentences.append(f"Fused {listed(files)} on {listed(part['common'])}.")
    return " ".join(sentences)


def section(summary: Mapping[str, Any], spec: Spec) -> Section:
    fused = summary.get("fusion")
    parts: list[Part] = [
        Text(f"In doubt. {fusion.discreet(doubt, fused, spec)}", "bad") for doubt in summary["doubts"]
    ]
    parts += [Text(_signs(line), "warn" if summary["ok"] else "bad") for line in advice(summary)]
    if "job" in summary:
        parts += [_tiles(summary), _bounds(summary), *_broken_in_truth(summary)]
        if (accepted := summary["accepted"])["pairs"]:
            text = (
                f"`accept` took {plural(accepted['pairs'], 'pair')} outright. The model doubts "
                f"{accepted['doubted']:,}, and {accepted['disputed']:,} have rivals and go to review."
            )
            parts.append(Text(text, "warn" if accepted["doubted"] else "quiet"))
    if "labels" in summary:
        parts += labels.warnings(summary["labels"])
    if fused:
        parts += fusion.verdict(fused, spec)
    return Section("verdict", "Verdict", parts)


def _signs(text: str) -> str:
    return " ".join({"<=": "≤", ">=": "≥"}.get(word, word) for word in text.split(" "))


def _tiles(summary: Mapping[str, Any]) -> Tiles:
    def expected(what: str, name: str) -> tuple[str, str, str]:
        low, high = map(amount, summary["intervals"][name])
        return what, amount(summary["expected"][name]), f"expected; {low} to {high}"

    decisions, pairs = summary["decisions"], summary["pairs"]
    return Tiles(
        [
            (
                "Links",
                f"{decisions['link']:,}",
                f"of {amount(summary['expected']['matches'])} expected matches",
            ),
            ("To review", f"{decisions['review']:,}", f"of {plural(pairs['candidates'], 'pair')} compared"),
            expected("False links", "false_links"),
            expected("Missed links", "missed_links"),
        ]
    )


def _true(summary: Mapping[str, Any], name: str) -> Any:
    return summary.get("evaluation", {}).get("recall_with_review" if name == "recall" else name)


def _broken_in_truth(summary: Mapping[str, Any]) -> list[Text]:
    """The verdict rests on the estimates alone, so a reader must be told where the truth belies it."""
    broken = [
        BOUND_NAMES[name]
        for name, error in summary["errors"].items()
        if error["holds"]
        and (true := _true(summary, name)) is not None
        and (true < error["bound"] if name in _GOODS else true > error["bound"])
    ]
    text = f"The declared truth breaks a bound that the estimates keep: {listed(broken)}."
    return [Text(text, "warn")] if broken else []


def _bounds(summary: Mapping[str, Any]) -> Table:
    errors = summary["errors"]
    rows: list[list[Cell]] = []
    for name in sorted(errors, key=lambda name: (errors[name]["holds"] is None, name not in _GOODS)):
        error, counted = errors[name], name in ("review", "pairs")
        shown = "{:,}".format if counted else rate if name in ("mu", "omega2") else percent
        true = _true(summary, name)
        bound = error["bound"]
        if bound is not None and shown is percent:
            limit = f"{'≥' if name in _GOODS else '≤'} {100 * bound:.10g}%"
        else:
            limit = _signs(bound_text(name, bound))
        rows.append(
            [
                Noted(BOUND_NAMES[name], _MEANINGS[name]),
                limit,
                shown(error["estimate"]),
                "" if counted else " to ".join(map(shown, error["interval"])),
                "" if true is None else shown(true),
                "" if bound is None else _gauge(name, error),
                _VERDICTS[error["holds"]],
            ]
        )
    note = (
        "A bound holds when the unfavourable end of its 95% interval keeps it. Each bar is that interval, as "
        "errors; the dot is the estimate, and the line is the most that the bound allows."
        if any(error["bound"] is not None for error in errors.values())
        else "Put bounds in `errors { … }` to set the cuts and to have each run judged against them."
    )
    return Table(["Measure", "Bound", "Estimate", "95% interval", "True", "", ""], rows, note=note)


def _gauge(name: str, error: Mapping[str, Any]) -> Gauge:
    values = [error["bound"], error["estimate"], *error["interval"]]
    bound, estimate, *ends = (1 - value if name in _GOODS else value for value in values)
    whole = max(bound / _BOUND_AT, *ends) or 1
    bar = (min(ends) / whole, max(ends) / whole, "pale" if error["holds"] else "red")
    return Gauge([bar], estimate / whole, bound / whole)
