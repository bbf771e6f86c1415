"""The fitted model: its weights, and how well it accounts for the pairs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from linkspec.language.spec import Level, Spec
from linkspec.report.page.charts import Chart, linear, logarithmic
from linkspec.report.page.parts import (
    Cell,
    Columns,
    Figure,
    Gauge,
    Noted,
    Part,
    Section,
    Table,
    Text,
    percent,
    signed,
)
from linkspec.report.words import plural, rate

_WIDEST = 25.0  # bits; a level that one side never reaches must not flatten the other bars


def weights(summary: Mapping[str, Any], spec: Spec) -> Section:
    written = {(c.field, level.label): level for c in spec.comparisons for level in c.levels}
    levels = [(field, level) for field, levels in summary["fit"]["comparisons"].items() for level in levels]
    drawn = [min(max(level["weight"], -_WIDEST), _WIDEST) for _, level in levels]
    low = min([0, *drawn])
    span = max([0, *drawn]) - low or 1
    rows: list[list[Cell]] = []
    for (field, level), weight in zip(levels, drawn, strict=True):
        bar = ((min(weight, 0) - low) / span, (max(weight, 0) - low) / span, "blue" if weight > 0 else "red")
        declared = written[field, level["level"]]
        test = "" if declared.text == declared.label else declared.text
        shares = [_share(level[side], declared, side) for side in "mu"]
        gauge = Gauge([bar], tick=-low / span)
        rows.append([field, Noted(declared.label, test), *shares, signed(level["weight"]), gauge])
    lead = Text(
        "m is the share of matches at a level, and u the share of non-matches, among pairs that have the "
        "field. The weight is log₂(m/u): each bit doubles the odds of a match."
    )
    note = (
        "These are averages. A pair's own weight also allows for how common its values are, and for the "
        "dependences under Model fit; the table `patterns` has them all."
    )
    table = Table(["Field", "Level", "m", "u", "Weight", ""], rows, left=2, note=note, grouped=True)
    return Section("weights", "Weights", [lead, table])


def _share(value: float, level: Level, side: str) -> Cell:
    given = getattr(level, side)
    if given is None:
        return rate(value)
    return Noted(rate(value), "fixed" if given.fixed else f"prior {given.value:g}")


def fit(summary: Mapping[str, Any], figures: Mapping[str, Any]) -> Section:
    facts = summary["fit"]
    if facts["reused"]:
        how = "The model is that of an earlier run"
    elif not facts["iterations"]:
        how = "Nothing was fitted"
    else:
        ending = "converged" if facts["converged"] else "had not converged"
        how = f"The fit {ending} after {plural(facts['iterations'], 'iteration')}"
    odds = f", or one in {1 / facts['p']:,.0f}" if 1e-18 < facts["p"] < 0.1 else ""
    parts: list[Part] = [Text(f"{how}. The share of all pairs that match is p = {rate(facts['p'])}{odds}.")]
    charts = [_patterns(figures["patterns"])] if figures["patterns"] else []
    if sum(figures["agreements"]["observed"]) >= 1:
        charts.append(_agreements(**figures["agreements"]))
    return Section("fit", "Model fit", [*parts, Columns(charts), *_dependences(facts["dependences"])])


def _dependences(found: list[dict[str, Any]]) -> list[Part]:
    if not found:
        return [
            Text("The model has no dependences: fields agree independently, among matches and non-matches.")
        ]
    shares: dict[Noted, float] = defaultdict(float)
    classes: list[list[Cell]] = []
    for entry in found:
        if entry["among"] == "matches":
            classes.append([entry["name"], percent(entry["share"]), Gauge([(0, entry["share"], "blue")])])
        else:
            # Most classes are named by their fields, and several may have the same ones.
            kind = "" if all(field in entry["name"] for field in entry["fields"]) else entry["name"]
            shares[Noted(", ".join(entry["fields"]), kind)] += entry["share"]
    others: list[list[Cell]] = [
        [fields, "all" if share >= 1 else rate(share)]
        for fields, share in sorted(shares.items(), key=lambda item: -item[1])
    ]
    return [
        Table(
            ["Fields that go together", "Share of non-matches"],
            others,
            title="Dependences among non-matches",
            note=(
                "Relatives and neighbours agree on several fields at once, so the model counts that "
                "evidence once."
            ),
            plain=True,
        ),
        Table(
            ["Class", "Share of matches", ""],
            classes,
            title="Dependences among matches",
            note=(
                "Errors come together in some matches, so each class has its own m. Within one, fields are "
                "independent."
            ),
            plain=True,
        ),
    ]


def _patterns(patterns: list[dict[str, Any]]) -> Figure:
    top = max(max(pattern["observed"], pattern["expected"]) for pattern in patterns)
    chart = Chart(logarithmic("pairs expected", 1, top), logarithmic("pairs observed", 1, top))
    chart.line("grey", [(1, 1), (100 * top, 100 * top)])
    legend = [("grey", "mostly non-matches"), ("blue", "mostly matches")]
    for likely, (colour, _) in enumerate(legend):
        chart.dots(colour, [(p["expected"], p["observed"]) for p in patterns if p["likely"] == likely], 2.5)
    title = "Pairs in the commonest patterns"
    note = (
        "A dot is a pattern. One far above the line has more pairs than the model can account for. Rarer "
        "patterns are not drawn, which lifts the lower end."
    )
    return Figure(title, chart.svg(title), legend, note)


def _agreements(observed: list[float], expected: list[float]) -> Figure:
    x = linear("fields at their first level", -0.5, len(observed) - 0.5, least_step=1)
    chart = Chart(x, logarithmic("matches", 0.5, max(*observed, *expected)))
    chart.bars("pale", [(n - 0.4, n + 0.4, matches) for n, matches in enumerate(observed)])
    chart.dots("ink", [(n, matches) for n, matches in enumerate(expected) if matches >= 0.5], 3.5)
    title = "Matches by how many fields agree"
    note = (
        "Among the pairs compared, each counted by its probability. Bars above the dots on the left mean "
        "that errors come together more than the model allows, so that it may understate missed links."
    )
    return Figure(title, chart.svg(title), [("pale", "observed"), ("ink", "expected")], note)
