"""Charts, drawn by leather as plain SVG. The page's style sheet colours them, so they need no script."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any
from xml.etree import ElementTree

import leather
from markupsafe import Markup

Point = tuple[float, float]
FULL, HALF = 920, 446  # widths on the page

_MOST_TICKS = 10
_OVERHANG = 16  # for the last tick's label


class Axis(leather.Scale):
    """`scale` takes a value to its place, from `low` to `high`. Places beyond the ends are drawn on them."""

    def __init__(
        self,
        title: str,
        low: float,
        high: float,
        labels: dict[float, str],
        scale: Callable[[float], float] = float,
    ) -> None:
        self.title, self.low, self.high = title, low, high
        self._labels, self._scale = labels, scale

    def place(self, value: float) -> float:
        return min(max(self._scale(value), self.low), self.high)

    def contains(self, v: float) -> bool:
        return self.low <= v <= self.high

    def project(self, value: float, range_min: float, range_max: float) -> float:
        return round(range_min + (range_max - range_min) * (value - self.low) / (self.high - self.low), 1)

    def ticks(self) -> list[float]:
        return list(self._labels)

    def format_tick(self, value: float, i: int, count: int) -> str:
        return self._labels[value]


def linear(
    title: str, low: float, high: float, label: Callable[[float], str] = "{:,g}".format, least_step: float = 0
) -> Axis:
    high = high if high > low else low + 1
    rough = max((high - low) / (_MOST_TICKS - 1), least_step)
    unit = 10.0 ** math.floor(math.log10(rough))
    step = next(unit * times for times in (1, 2, 5, 10) if unit * times >= rough)
    places = [round(n * step, 12) for n in range(math.ceil(low / step - 1e-9), int(high / step + 1e-9) + 1)]
    return Axis(title, low, high, {at: label(at).replace("-", "−") for at in places if low <= at <= high})


def logarithmic(title: str, low: float, high: float, floor: str = "") -> Axis:
    """`floor` labels the low end, where all lesser values are drawn too."""
    bottom = math.log10(low)
    top = max(math.log10(max(high, low)) + 0.15, bottom + 1)
    powers = range(math.ceil(bottom - 1e-9), math.floor(top) + 1)
    labels = {float(power): _power(power) for power in powers[:: 1 + len(powers) // _MOST_TICKS]}
    if top - bottom < 2.2 and low >= 1:
        # Powers of ten alone would be too few to read by.
        between = ((times, power) for power in range(int(bottom), int(top) + 1) for times in (2, 5))
        places = {math.log10(times) + power: f"{times}{_power(power)[1:]}" for times, power in between}
        labels |= {at: label for at, label in places.items() if bottom <= at <= top}
    labels |= {bottom: floor} if floor else {}
    return Axis(title, bottom, top, labels, lambda value: math.log10(max(value, low)))


def _power(power: int) -> str:
    if power < 0:
        return f"{10.0**power:.{-power}f}"
    return f"{10 ** (power % 3)}{' kMGT'[power // 3]}".strip() if power < 15 else f"1e{power}"


class _Mark(leather.Shape):
    """One of leather's shapes, with classes for the style sheet, and a label at its last point."""

    def __init__(self, shape: leather.Shape, classes: str, label: str) -> None:
        self._shape, self._classes, self._label = shape, classes, label

    def validate_series(self, series: leather.Series) -> None:
        self._shape.validate_series(series)

    def to_svg(
        self, width: float, height: float, x: Axis, y: Axis, series: leather.Series, palette: Any
    ) -> Any:
        group = self._shape.to_svg(width, height, x, y, series, palette)
        group.set("class", self._classes)
        if self._label:
            *_, last = series.data()
            at = {"x": str(x.project(last.x, 0, width)), "y": str(y.project(last.y, height, 0))}
            ElementTree.SubElement(group, "text", at).text = self._label
        return group

    def legend_to_svg(self, series: leather.Series, palette: Any) -> list[Any]:
        return []  # The page has the legend, where it can wrap.


class Chart:
    """Marks are drawn in the order given. A colour is a class of the style sheet."""

    def __init__(self, x: Axis, y: Axis, width: int = HALF, height: int = 300) -> None:
        self.x, self.y = x, y
        self._width, self._height = width, height
        self._chart = leather.Chart()
        self._chart.set_x_scale(x)
        self._chart.set_y_scale(y)
        self._chart.add_x_axis(name=x.title)
        self._chart.add_y_axis(name=y.title)
        # The frame, so that a chart with no marks is still drawn.
        self._add("stroke grey", [(x.low, y.high), (x.low, y.low), (x.high, y.low)])

    def line(self, colour: str, points: Iterable[Point]) -> None:
        self._add(f"stroke {colour}", self._places(points))

    def dots(self, colour: str, points: Iterable[Point], size: float = 3) -> None:
        self._add(f"fill {colour}", self._places(points), leather.Dots("none", size))

    def bars(self, colour: str, bars: Iterable[tuple[float, float, float]]) -> None:
        """Each is from, to and height."""
        outline = []
        for start, end, height in bars:
            if height > 0:
                left, right, top = self.x.place(start), self.x.place(end), self.y.place(height)
                outline += [(left, self.y.low), (left, top), (right, top), (right, self.y.low)]
        self._add(f"fill {colour}", outline)

    def cut(self, at: float, label: str, side: str = "after") -> None:
        """An upright line, named at its top, `before` it or `after`."""
        x = self.x.place(at)
        if x > self.x.high - (self.x.high - self.x.low) * 8 * len(label) / self._width:
            side = "before"
        self._add(f"stroke cut {side}", [(x, self.y.low), (x, self.y.high)], label=label)

    def svg(self, description: str) -> Markup:
        # leather adds a background and a margin; the view box leaves them out.
        width = round((self._width - _OVERHANG) / (1 - 2 * leather.theme.margin))
        margin = round(width * leather.theme.margin)
        _, drawing = self._chart.to_svg_group(width, self._height + 2 * margin)
        box = f"{margin} {margin + 6} {self._width} {self._height - 6}"
        return Markup('<svg class="chart" role="img" aria-label="{}" viewBox="{}">{}</svg>').format(
            description, box, Markup(ElementTree.tostring(drawing, encoding="unicode"))
        )

    def _places(self, points: Iterable[Point]) -> list[Point]:
        return [(self.x.place(x), self.y.place(y)) for x, y in points]

    def _add(
        self, classes: str, places: Sequence[Point], shape: leather.Shape | None = None, label: str = ""
    ) -> None:
        if places:
            self._chart.add_series(
                leather.Series(places), _Mark(shape or leather.Line("none"), classes, label)
            )
