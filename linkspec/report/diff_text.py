"""The differences between two runs, in words and tables."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from linkspec.report.layout import Passage, Verbatim
from linkspec.report.words import BOUND_NAMES, amount, bound_text, plural, rate

Facts = Mapping[str, Any]

_ABSENT = "–"
_NOTABLE_BITS = 0.1
_MOST_WEIGHTS = 20
_MOST_SPEC_LINES = 120
_DECISIONS = {"link": "link", "review": "review", "non_link": "non-link"}


def passages(found: Facts) -> list[Passage]:
    parts = [
        Passage(text=_headline(found)),
        *(Passage(text=note) for note in found["notes"]),
        *_settings(found),
    ]
    if "linkage" in found:
        parts += _linkage(found["linkage"])
    if "fusion" in found:
        parts += _fusion(found["fusion"])
    if doubts := _signed(found["doubts"]):
        parts.append(Passage("Doubts about the fit", lines=doubts))
    return [*parts, *_spec(found["spec"])]


def _headline(found: Facts) -> str:
    sentences = []
    if found["same"]:
        sentences.append("The results are the same.")
    elif part := found.get("linkage"):
        links, clusters = part["links"], part["clusters"]
        sentences.append(
            f"{plural(links['gained'], 'link')} gained and {links['lost']:,} lost; "
            f"{plural(clusters['split'], 'cluster')} split and {clusters['merged']:,} merged."
        )
    if (part := found.get("fusion")) and not part["same"]:
        arcs, tables = part["arcs"], part["tables"]
        moved = (
            f"; tables moved by up to {max(t['distance'] for t in tables):.4f} in total variation"
            if tables
            else ""
        )
        sentences.append(
            f"{plural(len(arcs['added']), 'arc')} gained and {len(arcs['removed'])} lost{moved}."
        )
    if not found["ok"]["new"]:
        sentences.append(
            f"The new run {'fails' if found['ok']['old'] else 'also fails'}: a bound is not met or its fit "
            "is in doubt."
        )
    elif not found["ok"]["old"]:
        sentences.append("The old run failed, and the new one passes.")
    return " ".join(sentences)


def _both(entry: Facts, shown: Callable[[Any], str]) -> list[str]:
    return [_ABSENT if entry[age] is None else shown(entry[age]) for age in ("old", "new")]


def _signed(sets: Facts, prefix: str = "") -> list[str]:
    return [
        f"{sign} {prefix}{item}" for sign, name in (("-", "removed"), ("+", "added")) for item in sets[name]
    ]


def _spec(lines: Sequence[str]) -> Iterator[Passage]:
    shown, more = [line.expandtabs(4) for line in lines[:_MOST_SPEC_LINES]], len(lines) - _MOST_SPEC_LINES
    if shown:
        yield Passage("Spec", lines=[*shown, *[f"and {plural(more, 'more line')}"] * (more > 0)])


def _settings(found: Facts) -> Iterator[Passage]:
    def source(facts: Facts) -> str:
        digest = f", {facts['sha256'][:8]}" if facts["sha256"] else ""
        return Verbatim(f"{facts['name']}: {plural(facts['rows'], 'row')}{digest}")

    rows = [["source", *_both(entry, source)] for entry in found["inputs"]]
    rows += [[Verbatim(entry["name"][0]), *_both(entry, Verbatim)] for entry in found["settings"]]
    if rows:
        yield Passage("Inputs and settings", headings=["", "old", "new"], rows=rows, left=3)


def _linkage(part: Facts) -> Iterator[Passage]:
    links, records, clusters, examples = (part[name] for name in ("links", "records", "clusters", "examples"))
    rows = [
        [name, *(f"{part[name][column]:,}" for column in ("old", "new", "gained", "lost"))]
        for name in ("links", "review")
    ]
    rows.append(["clusters", *_both(clusters, "{:,}".format), "", ""])
    said = [
        f"{move['pairs']:,} from {_DECISIONS[move['old_decision']]} to {_DECISIONS[move['new_decision']]}"
        for move in part["moves"]
    ]
    text = f"Pairs that moved: {', '.join(said)}." if said else ""
    if any(records.values()):
        text += (
            f" {plural(records['added'], 'record')} came, with {links['gained_with_records']:,} of the links "
            f"gained; {records['removed']:,} went, with {links['lost_with_records']:,} of those lost."
        )
    yield Passage("Decisions", text.strip(), ["", "old", "new", "gained", "lost"], rows)
    estimates = [*map(_error, part["errors"]), *map(_estimate, part["estimates"])]
    if rows := [row for row in estimates if row[1] != row[2]]:
        yield Passage("Error rates", headings=["", "old", "new"], rows=rows)
    yield from _weights(part["weights"])
    if blocks := _signed(part["blocks"], "block on "):
        yield Passage("Blocks", lines=blocks)
    for kind in ("gained", "lost"):
        if examples[kind]:
            text = _first(examples[kind], links[kind], "surest")
            headings = ["left", "id", "right", "id", "old", "new"]
            yield Passage(f"Links {kind}", text, headings, list(map(_pair, examples[kind])), left=6)
    for kind, age in (("split", "old"), ("merged", "new")):
        if examples[kind]:
            text = _first(examples[kind], clusters[kind], "largest")
            headings = [f"{age} cluster", "records", "parts", "members, part by part"]
            yield Passage(f"Clusters {kind}", text, headings, list(map(_cluster, examples[kind])), left=4)


def _first(shown: Sequence[Any], total: int, which: str) -> str:
    return f"The {len(shown):,} {which} of {total:,}." if len(shown) < total else ""


def _error(entry: Facts) -> list[str]:
    [name] = entry["name"]

    def shown(error: Facts) -> str:
        estimate = f"{error['estimate']:,}" if name in ("review", "pairs") else rate(error["estimate"])
        verdict = f" ({bound_text(name, error['bound'])} {'holds' if error['holds'] else 'NOT MET'})"
        return estimate + verdict * (error["holds"] is not None)

    return [BOUND_NAMES[name], *_both(entry, shown)]


def _estimate(entry: Facts) -> list[str]:
    kind, name = entry["name"]
    label = (
        f"{name} cut, as a probability"
        if kind == "cut"
        else f"{kind} {name.replace('_', ' ').replace('f1', 'F1')}"
    )
    shown = rate if kind == "cut" or name == "f1" else amount if kind == "expected" else "{:,}".format
    return [label, *_both(entry, shown)]


def _weights(entries: Sequence[Facts]) -> Iterator[Passage]:
    def move(entry: Facts) -> float:
        return (
            abs(entry["new"]["weight"] - entry["old"]["weight"])
            if entry["old"] and entry["new"]
            else float("inf")
        )

    notable = sorted((entry for entry in entries if move(entry) >= _NOTABLE_BITS), key=move, reverse=True)
    rows = [
        [
            *map(Verbatim, entry["name"]),
            *_both(entry, lambda level: f"{level['weight']:+.2f}"),
            " → ".join(_both(entry, lambda level: rate(level["m"]))),
            " → ".join(_both(entry, lambda level: rate(level["u"]))),
        ]
        for entry in notable[:_MOST_WEIGHTS]
    ]
    if rows:
        text = f"{plural(len(notable), 'level')} came, went, or moved by {_NOTABLE_BITS} bits or more. "
        text += _first(rows, len(notable), "largest")
        yield Passage("Weights", text.strip(), ["field", "level", "old", "new", "m", "u"], rows, left=2)
    elif entries:
        yield Passage("Weights", f"None moved by as much as {_NOTABLE_BITS} bits.")


def _pair(pair: Facts) -> list[str]:
    def standing(age: str) -> str:
        if pair[f"{age}_probability"] is not None:
            return f"{pair[f'{age}_decision']} {rate(pair[f'{age}_probability'])}"
        return "non-link" if pair["records_in_both"] else "no record"

    records = [Verbatim(pair[f"{side}_{name}"]) for side in ("left", "right") for name in ("source", "id")]
    return [*records, standing("old"), standing("new")]


def _cluster(cluster: Facts) -> list[str]:
    parts = cluster["members"]
    mixed = len({source for part in parts for source, _ in part}) > 1
    text = " ".join(
        "[" + ", ".join(f"{source} {id}" if mixed else id for source, id in part) + "]" for part in parts
    )
    more = " …" * (sum(map(len, parts)) < cluster["records"])
    return [
        str(cluster["cluster_id"]),
        f"{cluster['records']:,}",
        f"{cluster['parts']:,}",
        Verbatim(text + more),
    ]


def _fusion(part: Facts) -> Iterator[Passage]:
    lines = [
        *_signed(part["fields"], "field "),
        *_signed(part["arcs"]),
        *_signed(part["table_names"], "table "),
    ]
    if lines:
        yield Passage("Network", lines=lines)
    if moved := part["tables"]:
        rows = [
            [
                Verbatim(" × ".join(table["fields"])),
                f"{table['distance']:.4f}",
                " → ".join(_both(table["mean_width"], "{:.4f}".format)),
                *(f"{table[name]:,}" for name in ("cells_added", "cells_removed")),
            ]
            for table in moved
        ]
        headings = ["table", "total variation", "mean width of bounds", "cells added", "cells removed"]
        yield Passage("Tables", headings=headings, rows=rows)
    rows = [
        [
            Verbatim(" × ".join(table["fields"])),
            Verbatim(" × ".join(cell["labels"])),
            *_both(cell, "{:.4f}".format),
        ]
        for table in moved
        for cell in table["cells"]
    ]
    if rows:
        yield Passage("Cells that moved most", headings=["table", "cell", "old", "new"], rows=rows, left=2)
    rows = [
        [
            *map(Verbatim, entry["name"]),
            *_both(entry, "{0[correlation]:.3f} ({0[lower]:.3f} to {0[upper]:.3f})".format),
        ]
        for entry in part["correlations"]
    ]
    if rows:
        yield Passage("Correlations, with their bounds", headings=["", "", "old", "new"], rows=rows, left=2)
    if fused := part["fused"]:
        text = (
            f"{plural(fused['added'], 'row')} came and {fused['removed']:,} went; {fused['in_both']:,} are "
            "in both."
        )
        rows = [[Verbatim(name), f"{count:,}"] for name, count in fused["changed"].items()]
        yield Passage("Fused file", text, ["field", "values changed"], rows)
