"""The network as a picture: SVG, with parents to the left of their children, and Graphviz's DOT."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from graphlib import TopologicalSorter
from html import escape
from itertools import pairwise
from statistics import fmean
from typing import Any

_COLOURS = [("#e8f0fb", "#2a62a8"), ("#fdf0dc", "#b26a00"), ("#e4f4e9", "#2b7a46"), ("#f3e9f8", "#7b4397")]
_COMMON = ("#f2f3f5", "#59616c")
_BETWEEN = "#c0362c"
_HEIGHT, _ROW, _LANE, _GAP, _MARGIN, _LETTER, _LONGEST = 30, 50, 14, 64, 16, 7.6, 24

_Place = str | tuple[int, int]  # a field; or an arc's number, and a column that it passes through


def network_svg(nodes: Sequence[Mapping[str, Any]], arcs: Sequence[Mapping[str, Any]]) -> str:
    """From the summary's `nodes` and `arcs`. It holds no script, and can be placed in a page as it is."""
    column = _columns(nodes, arcs)
    routes: list[list[_Place]] = [
        [arc["from"], *((number, at) for at in range(column[arc["from"]] + 1, column[arc["to"]])), arc["to"]]
        for number, arc in enumerate(arcs)
    ]
    columns: list[list[_Place]] = [[] for _ in range(max(column.values()) + 1)]
    for place in dict.fromkeys([*column, *(place for route in routes for place in route)]):
        columns[column[place] if isinstance(place, str) else place[1]].append(place)
    middle, tall = _heights(columns, routes)
    widths = [
        max((_width(place) for place in places if isinstance(place, str)), default=0) for places in columns
    ]
    span: dict[_Place, tuple[float, float]] = {}
    for at, places in enumerate(columns):
        left = _MARGIN + sum(widths[:at]) + at * _GAP
        span |= dict.fromkeys(places, (left, left + widths[at]))
    sources = list(dict.fromkeys(node["source"] for node in nodes if node["source"] is not None))
    colours = {None: _COMMON} | {source: _COLOURS[at % len(_COLOURS)] for at, source in enumerate(sources)}
    owner = {node["name"]: node["source"] for node in nodes}
    parts = []
    for arc, route in zip(arcs, routes, strict=True):
        ink = _BETWEEN if arc["between_files"] else colours[owner[arc["to"]]][1]
        parts.append(_arrow(route, span, middle, ink, arc))
    for node in nodes:
        parts.append(
            _box(
                node["name"], span[node["name"]], middle[node["name"]], colours[node["source"]], node["kind"]
            )
        )
    legend, end = _legend(colours, arcs, tall + 2 * _MARGIN + 6)
    width, height = max(max(right for _, right in span.values()), end) + _MARGIN, tall + 2 * _MARGIN + 26
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width:.0f} {height:.0f}" width="{width:.0f}" '
        'role="img" font-family="system-ui, sans-serif" font-size="13">\n'
        '<title>The joined network</title>\n<rect width="100%" height="100%" fill="#fff"/>\n'
        + "\n".join([*parts, *legend])
        + "\n</svg>\n"
    )


def network_dot(nodes: Sequence[Mapping[str, Any]], arcs: Sequence[Mapping[str, Any]]) -> str:
    """From the summary's nodes and arcs."""
    lines = ["digraph linkspec {", "  rankdir=LR;"]
    for number, source in enumerate(dict.fromkeys(node["source"] for node in nodes)):
        lines += [f"  subgraph cluster_{number} {{", f"    label={_quoted(source or 'common')};"]
        for node in (node for node in nodes if node["source"] == source):
            lines.append(
                f"    {_quoted(node['name'])} [shape={'ellipse' if node['kind'] == 'number' else 'box'}];"
            )
        lines.append("  }")
    for arc in arcs:
        style = " [style=dashed]" if arc["between_files"] else " [style=bold]" if arc["required"] else ""
        lines.append(f"  {_quoted(arc['from'])} -> {_quoted(arc['to'])}{style};")
    return "\n".join([*lines, "}\n"])


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _columns(nodes: Sequence[Mapping[str, Any]], arcs: Sequence[Mapping[str, Any]]) -> dict[str, int]:
    """The length of the longest path to each field, with all common fields before the others."""
    parents = {node["name"]: [arc["from"] for arc in arcs if arc["to"] == node["name"]] for node in nodes}
    common = [node["name"] for node in nodes if node["source"] is None]
    before = {name: found if name in common else [*found, *common] for name, found in parents.items()}
    column: dict[str, int] = {}
    for name in TopologicalSorter(before).static_order():
        column[name] = max((column[parent] + 1 for parent in before[name]), default=0)
    for name in common:
        # A field with no parents stands just before its first child, which keeps its arcs short.
        if not parents[name]:
            children = [column[child] for child in parents if name in parents[child]]
            column[name] = min(min(children, default=1) - 1, max(column[other] for other in common))
    return {name: column[name] for name in parents}


def _heights(
    columns: list[list[_Place]], routes: Sequence[Sequence[_Place]]
) -> tuple[dict[_Place, float], float]:
    """Sugiyama's sweeps: sort each column by the mean height of its neighbours, to cut crossings."""
    steps = [step for route in routes for step in pairwise(route)]
    neighbours: list[dict[_Place, list[_Place]]] = [{}, {}]
    for start, end in steps:
        neighbours[0].setdefault(end, []).append(start)
        neighbours[1].setdefault(start, []).append(end)
    tall = max(sum(map(_room, places)) for places in columns)
    middle: dict[_Place, float] = {}

    def stack(places: Sequence[_Place]) -> None:
        top = _MARGIN + (tall - sum(map(_room, places))) / 2
        for place in places:
            middle[place], top = top + _room(place) / 2, top + _room(place)

    for places in columns:
        stack(places)
    for sweep in range(9):
        near = neighbours[sweep % 2]
        for places in columns[:: -1 if sweep % 2 else 1]:
            places.sort(key=lambda place: fmean(middle[other] for other in near.get(place, [place])))
            stack(places)
    return middle, tall


def _room(place: _Place) -> int:
    return _ROW if isinstance(place, str) else _LANE


def _shown(name: str) -> str:
    return name if len(name) <= _LONGEST else name[: _LONGEST - 1] + "…"


def _width(name: str) -> float:
    return max(sum(2 if ord(letter) >= 0x2E80 else 1 for letter in _shown(name)) * _LETTER + 24, 56)


def _box(name: str, span: tuple[float, float], y: float, colour: tuple[str, str], kind: str) -> str:
    left, right = span
    return (
        f'<g><title>{escape(name)}</title><rect x="{left:.1f}" y="{y - _HEIGHT / 2:.1f}" '
        f'width="{right - left:.1f}" height="{_HEIGHT}" rx="{15 if kind == "number" else 4}" '
        f'fill="{colour[0]}" stroke="{colour[1]}"/>'
        f'<text x="{(left + right) / 2:.1f}" y="{y + 4.5:.1f}" text-anchor="middle" fill="#1c2026">'
        f"{escape(_shown(name))}</text></g>"
    )


def _arrow(
    route: Sequence[_Place],
    span: Mapping[_Place, tuple[float, float]],
    middle: Mapping[_Place, float],
    ink: str,
    arc: Mapping[str, Any],
) -> str:
    x, y = span[route[0]][1], middle[route[0]]
    path = f"M{x:.1f} {y:.1f}"
    for place in route[1:]:
        left, level = span[place][0], middle[place]
        if place == route[-1]:
            # Arrows from above and below land apart.
            left, level = left - 7, level + max(-10, min(10, (y - level) / 6))
        path += f"C{x + _GAP / 2:.1f} {y:.1f} {left - _GAP / 2:.1f} {level:.1f} {left:.1f} {level:.1f}"
        x, y = (left if place == route[-1] else span[place][1]), level
        path += f"H{x:.1f}"
    thickness = 2.6 if arc["required"] else 1.2
    dashes = ' stroke-dasharray="6 4"' if arc["between_files"] else ""
    return (
        f'<path d="{path}" fill="none" stroke="{ink}" stroke-width="{thickness}"{dashes}/>'
        f'<path d="M{x:.1f} {y - 3.5:.1f}l7 3.5l-7 3.5z" fill="{ink}"/>'
    )


def _legend(
    colours: Mapping[str | None, tuple[str, str]], arcs: Sequence[Mapping[str, Any]], y: float
) -> tuple[list[str], float]:
    marks = {}
    for source, (fill, ink) in colours.items():
        text = "common" if source is None else f"only in {_shown(source)}"
        marks[text] = f'<rect y="-6" width="18" height="12" rx="2" fill="{fill}" stroke="{ink}"/>'
    if any(arc["required"] for arc in arcs):
        marks["required"] = f'<path d="M0 0h18" stroke="{_COMMON[1]}" stroke-width="2.6"/>'
    if any(arc["between_files"] for arc in arcs):
        marks["between files"] = f'<path d="M0 0h18" stroke="{_BETWEEN}" stroke-dasharray="6 4"/>'
    parts, x = [], float(_MARGIN)
    for text, mark in marks.items():
        label = f'<text x="24" y="4" font-size="12" fill="{_COMMON[1]}">{escape(text)}</text>'
        parts.append(f'<g transform="translate({x:.1f} {y:.1f})">{mark}{label}</g>')
        x += 50 + len(text) * _LETTER * 0.88
    return parts, x
