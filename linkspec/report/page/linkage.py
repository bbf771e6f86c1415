"""What the rule decided, what other rules would do, and the clusters that follow."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from linkspec.linkage.arrays import probability
from linkspec.report.page.charts import FULL, Axis, Chart, linear, logarithmic
from linkspec.report.page.parts import (
    Badge,
    Cell,
    Columns,
    Figure,
    Gauge,
    Section,
    Table,
    Text,
    percent,
    signed,
)
from linkspec.report.words import amount, plural

_DECISIONS = {"non_link": ("grey", "non-links"), "link": ("blue", "links"), "review": ("amber", "to review")}
_OTHER_RULES = {"no review": 0, "narrow review": 2, "wider": 4, "wider still": 7, "widest": 10}  # bits
_LARGEST_SIZE = 8  # of the cluster sizes that get a row each


def _cuts(summary: Mapping[str, Any], prior: float) -> list[tuple[float, str, str]]:
    """Each finite cut as a weight, with its name and the side to write that on."""
    link, reject = (summary["rule"][name]["log_odds"] for name in ("link", "reject"))
    cuts = (
        [(link, "cut", "after")]
        if link == reject
        else [(reject, "reject", "before"), (link, "link", "after")]
    )
    return [(bits - prior, name, side) for bits, name, side in cuts if bits is not None]


def decisions(summary: Mapping[str, Any], figures: Mapping[str, Any]) -> Section:
    prior, histogram = figures["prior"], figures["histogram"]
    if not histogram["edges"]:
        return Section("decisions", "Decisions", [Text("No pair was compared.")])
    edges, cuts = [edge - prior for edge in histogram["edges"]], _cuts(summary, prior)
    ends = [edges[0], edges[-1], *(weight for weight, _, _ in cuts if abs(weight) < 200)]
    x = linear(f"weight in bits{', after rivals' * figures['rivals']}", min(ends), max(ends))
    most = max(max(pairs) for pairs in histogram["pairs"].values())
    chart, gap = Chart(x, logarithmic("pairs", 0.5, 2 * most), FULL, 320), 0.06 * (edges[1] - edges[0])
    # Bars overlap, as a logarithmic scale cannot stack them. The tallest of each place is drawn first.
    heights = [histogram["pairs"][decision] for decision in _DECISIONS]
    order = [sorted(range(len(heights)), key=lambda d: -bar[d]) for bar in zip(*heights, strict=True)]
    for layer in range(len(heights)):
        for d, (colour, _) in enumerate(_DECISIONS.values()):
            bars = [b for b, ranks in enumerate(order) if ranks[layer] == d]
            chart.bars(colour, [(edges[b] + gap, edges[b + 1] - gap, heights[d][b]) for b in bars])
    for weight, name, side in cuts:
        chart.cut(weight, f"{name} {signed(weight)}", side)

    note = (
        f"A weight of {signed(-prior)} makes a match as likely as not. The end bars hold all pairs beyond "
        "them."
    )
    if figures["rivals"]:
        note += (
            " A pair loses weight when either record has a better partner, and gains some when neither has."
        )
    legend = [(colour, f"{summary['decisions'][d]:,} {name}") for d, (colour, name) in _DECISIONS.items()]
    title = "The pairs compared, by weight"
    return Section(
        "decisions", "Decisions", [Text(_rule(summary)), Figure(title, chart.svg(title), legend, note)]
    )


def _rule(summary: Mapping[str, Any]) -> str:
    link, reject = (summary["rule"][name] for name in ("link", "reject"))
    if link["log_odds"] is None and link["probability"]:
        text = "No pair is sure enough to link within the bounds."
    elif link["log_odds"] is None:
        text = "The bounds let every pair that was compared be a link."
    else:
        text = (
            f"A pair is a link if its probability of being a match is {percent(link['probability'])} or more."
        )
    if reject["log_odds"] is None and link != reject:
        text += " The rest go to review."
    elif link != reject:
        text += f" A pair below {percent(reject['probability'])} is a non-link, and the rest go to review."
    if summary["accepted"]["pairs"] or "labels" in summary:
        text += " Accepted and labelled pairs are decided whatever their weight."
    return text


def trade_off(summary: Mapping[str, Any], figures: Mapping[str, Any]) -> Section:
    if not summary["pairs"]["candidates"]:
        return Section("trade-off", "Trade-off")
    prior, cuts, reviews = figures["prior"], figures["cuts"], figures["reviews"]
    run = summary["expected"] | {
        "review": summary["decisions"]["review"],
        "links": summary["decisions"]["link"],
    }
    curves = {"false_links": ("red", "false links"), "missed_links": ("blue", "missed links")}

    def errors(outcomes: Sequence[Mapping[str, float]]) -> Axis:
        most = max(outcome[name] for outcome in (*outcomes, run) for name in curves)
        least = 0.01 if most < 1e4 else 1
        return logarithmic("pairs expected", least, 2 * most, f"≤{least}")

    moving = Chart(
        linear("weight of the cut, in bits", cuts[0]["bits"] - prior, cuts[-1]["bits"] - prior), errors(cuts)
    )
    load = logarithmic("pairs to review", 0.4, max(outcome["review"] for outcome in (*reviews, run)), "0")
    widening = Chart(load, errors(reviews))
    for name, (colour, _) in curves.items():
        moving.line(colour, [(cut["bits"] - prior, cut[name]) for cut in cuts])
        widening.line(colour, [(review["review"], review[name]) for review in reviews])
        widening.dots(colour, [(run["review"], run[name])], 4.5)
    for weight, name, side in _cuts(summary, prior):
        if moving.x.low <= weight <= moving.x.high:
            moving.cut(weight, name, side)
    widening.cut(run["review"], "this run")

    def row(name: Cell, reject: float, link: float, outcome: Mapping[str, float]) -> list[Cell]:
        counts = [f"{outcome[key]:,.0f}" for key in ("links", "review")]
        return [name, percent(reject), percent(link), *counts, *(amount(outcome[key]) for key in curves)]

    reject, link = (summary["rule"][name]["probability"] for name in ("reject", "link"))
    rows = [row(Badge("this run", "quiet"), reject, link, run)]
    for name, bits in _OTHER_RULES.items():
        rows.append(row(name, float(probability(-bits)), float(probability(bits)), reviews[bits]))
    legend = list(curves.values())
    charts = [
        Figure(title, chart.svg(title), legend, note)
        for title, chart, note in (
            (
                "Moving a cut",
                moving,
                "The link cut sets the false links, and the reject cut the missed ones.",
            ),
            ("Reviewing more", widening, "The lines widen the review evenly about a probability of ½."),
        )
    ]
    note = (
        "Clerks are taken to decide rightly. No cut finds the "
        f"{amount(run['missed_by_blocking'])} matches that are expected to lie outside the blocks."
    )
    headings = ["Rule", "Reject below", "Link from", "Links", "To review", "False links", "Missed links"]
    return Section("trade-off", "Trade-off", [Columns(charts), Table(headings, rows, note=note)])


def clusters(summary: Mapping[str, Any]) -> Section:
    facts = summary["clusters"]
    if not facts["count"]:
        return Section("clusters", "Clusters")
    bands: dict[int, list[tuple[int, int]]] = {}
    for size, count in sorted((int(size), count) for size, count in facts["sizes"].items()):
        bands.setdefault(size if size <= _LARGEST_SIZE else 1 << (size - 1).bit_length(), []).append(
            (size, count)
        )
    records = {band: sum(size * count for size, count in sizes) for band, sizes in bands.items()}
    rows: list[list[Cell]] = [
        [
            " to ".join(dict.fromkeys(f"{size:,}" for size, _ in (sizes[0], sizes[-1]))),
            f"{sum(count for _, count in sizes):,}",
            f"{records[band]:,}",
            percent(records[band] / sum(records.values())),
            Gauge([(0, records[band] / max(records.values()), "blue" if band > 1 else "grey")]),
        ]
        for band, sizes in bands.items()
    ]
    lead = f"The records fall into {plural(facts['count'], 'cluster')}, "
    if facts["pairs_added"] or facts["links_dropped"]:
        lead += (
            f"which add {plural(facts['pairs_added'], 'pair')} to the links and drop "
            f"{facts['links_dropped']:,}. Taken as the result, they are expected to hold "
            f"{amount(facts['expected_false_pairs'])} false pairs and to miss "
            f"{amount(facts['expected_missed_pairs'])}."
        )
    else:
        lead += "which hold the links and no other pair."
    return Section(
        "clusters",
        "Clusters",
        [Text(lead), Table(["Size", "Clusters", "Records", "Share of records", ""], rows)],
    )
