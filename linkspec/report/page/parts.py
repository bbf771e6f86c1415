"""What a page is made of. The template lays out each part by its class's name, and escapes all text."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from markupsafe import Markup

Tone = Literal["good", "bad", "warn", "quiet"]


@dataclass(frozen=True)
class Badge:
    text: str
    tone: Tone


@dataclass(frozen=True)
class Gauge:
    """A small mark in a table's cell. Places run from 0 to 1."""

    bars: Sequence[tuple[float, float, str]]  # from, to, colour
    dot: float | None = None
    tick: float | None = None
    track: bool = False  # whether to show the whole scale


@dataclass(frozen=True)
class Noted:
    """A cell with a second, smaller text."""

    text: str
    note: str


Cell = str | Badge | Gauge | Noted


@dataclass(frozen=True)
class Table:
    """The first `left` columns are words, and the rest numbers. A column with no content is left out.

    With `grouped`, a first cell that repeats the one above is not shown again. With `plain`, first cells
    are not in bold. A table with no rows is not shown.
    """

    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    left: int = 1
    title: str = ""
    note: str = ""
    grouped: bool = False
    plain: bool = False

    @property
    def columns(self) -> list[tuple[int, str]]:
        """Each column in use, and its class."""
        kinds = []
        for c, cells in enumerate(zip(*self.rows, strict=True)):
            if any(isinstance(cell, Gauge) for cell in cells):
                kinds.append((c, "gauge"))
            elif any(cells):
                kinds.append((c, "word" if c < self.left else "number"))
        return kinds


@dataclass(frozen=True)
class Figure:
    title: str
    svg: Markup
    legend: Sequence[tuple[str, str]] = ()  # colour, meaning
    note: str = ""


@dataclass(frozen=True)
class Tiles:
    tiles: Sequence[tuple[str, str, str]]  # what, number, detail


@dataclass(frozen=True)
class Text:
    """What stands between backticks is set as code."""

    text: str
    tone: Tone = "quiet"


@dataclass(frozen=True)
class Code:
    """With a title, it is folded away until asked for."""

    text: str
    title: str = ""
    note: str = ""


@dataclass(frozen=True)
class Columns:
    parts: Sequence[Part]


Part = Table | Figure | Tiles | Text | Code | Columns


@dataclass(frozen=True)
class Section:
    name: str  # its anchor
    title: str
    parts: Sequence[Part] = field(default_factory=list)


def percent(share: float) -> str:
    """With enough places to tell a share from none, and from all."""
    if share in (0, 0.5, 1):
        return f"{share:.0%}"
    gap = abs(min(share, 1 - share))
    if gap < 5e-7:
        return "<0.0001%" if share < 0.5 else ">99.9999%"
    return f"{share:.{1 if gap >= 0.01 else 2 if gap >= 1e-3 else 3 if gap >= 1e-4 else 4}%}"


def signed(value: float) -> str:
    return f"{round(value, 1) + 0.0:+.1f}".replace("-", "−")


def decimal(value: float) -> str:
    return f"{round(value, 3) + 0.0:.3f}".replace("-", "−")


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def wilson(hits: float, trials: float) -> tuple[float, float]:
    """The 95% score interval for a share."""
    z2 = 1.96**2
    half = (z2 * (hits * (trials - hits) / trials + z2 / 4)) ** 0.5
    return max((hits + z2 / 2 - half) / (trials + z2), 0.0), min((hits + z2 / 2 + half) / (trials + z2), 1.0)
