"""From a count of a column's spellings to the way to read it. Where that would be a guess, a `Doubt`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from linkspec.catalogue.date_formats import FIRST_YEAR
from linkspec.compiler.spellings import DATE_FORMATS, EVIDENT, Spelling

# Below this share of a column, dates that cannot be settled are slips: they are counted as unreadable.
STRAY = 0.01
# Up to this share of the values that show an order or a decimal mark may go against the rest.
DISSENT = 0.05

_YEAR_LAST = ("day_first", "month_first", "any_order", "dotted", "either_order", "no_order")
_PACKED_YEAR_LAST = ("packed_day_first", "packed_month_first", "packed_either_order")
_SHORT = ("short_year", "short_day_first", "short_month_first", "short_year_first")


class Doubt(Exception):
    """The message follows the column's name. `choices` pairs formats for `parse_date` with their meaning."""

    def __init__(self, message: str, choices: Sequence[tuple[Sequence[str], str]] = ()) -> None:
        super().__init__(message)
        self.choices = choices


class Tally:
    """How many values have each spelling, with an example of each."""

    def __init__(self, rows: Iterable[Mapping[str, Any]]) -> None:
        self._rows = {row["spelling"]: row for row in rows}
        self.total = self.count(*self._rows)

    def count(self, *spellings: str) -> int:
        return sum(self._rows[name]["n"] for name in spellings if name in self._rows)

    def matters(self, *spellings: str) -> bool:
        return self.count(*spellings) > STRAY * self.total

    def example(self, *spellings: str) -> str:
        example = next(self._rows[name]["example"] for name in spellings if name in self._rows)
        return "".join(filter(str.isprintable, example[:40]))

    def prevailing(self, one: str, other: str) -> str | None:
        shown = self.count(one, other)
        return next((name for name in (one, other) if self.count(name) > (1 - DISSENT) * shown), None)


def number_spelling(tally: Tally, declared: str | None, commas_in_source: bool) -> Spelling:
    """The mark matters only for values such as 1,234 and 1.234; any other shows its own."""
    if declared:
        return Spelling(decimal=declared)
    either = ("either_comma", "either_point")
    if not tally.count(*either):
        return Spelling(decimal="," if tally.count("comma") > tally.count("point") else ".")
    shown = tally.prevailing("point", "comma")
    if shown == "point":
        return Spelling(decimal=".")
    # One slip of the finger must not multiply a column of 1.234s by a thousand.
    if shown == "comma" and tally.count("comma") >= STRAY * tally.count("either_point"):
        return Spelling(decimal=",")
    if not tally.count("either_comma", "comma") and not commas_in_source:
        return Spelling(decimal=".")
    mark = "comma" if tally.count("either_comma") else "point"
    raise Doubt(
        f"has numbers such as {tally.example(*either)}, and its other values do not settle whether that "
        f"{mark} marks thousands or decimals"
    )


def date_spelling(tally: Tally) -> Spelling:
    _refuse_incomplete(tally)
    names = [name for name in EVIDENT if name != "packed" and tally.count(name)]
    if tally.count(*_PACKED_YEAR_LAST) > tally.count("packed"):
        order = tally.prevailing("packed_day_first", "packed_month_first")
        if order is None and tally.matters(*_PACKED_YEAR_LAST):
            raise _order_doubt(tally, "packed_", tally.example(*reversed(_PACKED_YEAR_LAST)))
        names += [order] if order else []
    elif tally.count("packed", "packed_no_order"):
        names.append("packed")
    if tally.count(*_YEAR_LAST):
        names.append(_order(tally))
    return Spelling(formats=tuple(DATE_FORMATS[name] for name in names or ["year_first"]))


def _order(tally: Tally) -> str:
    if order := tally.prevailing("day_first", "month_first"):
        return order
    # Nobody who writes dates with dots puts the month first, unless the column shows otherwise.
    if not tally.count("month_first", "either_order"):
        return "day_first"
    if tally.matters("either_order", "dotted"):
        raise _order_doubt(tally, "", tally.example("either_order", "dotted"))
    return "own_order"


def _order_doubt(tally: Tally, prefix: str, example: str) -> Doubt:
    day, month = f"{prefix}day_first", f"{prefix}month_first"
    why = "no value shows whether the day or the month comes first"
    if tally.count(day) and tally.count(month):
        why = f"it has both the day first ({tally.example(day)}) and the month ({tally.example(month)})"
    choices = [
        ([_format(example, "%d", "%m", "%Y")], "day first"),
        ([_format(example, "%m", "%d", "%Y")], "month first"),
    ]
    return Doubt(f"has dates such as {example}, and {why}", choices)


def _refuse_incomplete(tally: Tally) -> None:
    """No values can settle the century of a two-digit year, or the day from which a serial number counts."""
    short = (*_SHORT, "short_named", "short_packed")
    if not tally.matters("serial", *short):
        return
    if tally.count("serial") > tally.count(*short):
        message = (
            f"has numbers such as {tally.example('serial')}, which may count days, but from an unknown start"
        )
        raise Doubt(message, [(["excel"], "if they are Excel's serial numbers")])
    example = tally.example(max(short, key=tally.count))
    year = f"%y({FIRST_YEAR})"
    orders = {
        "short_day_first": (("%d", "%m", year), "day first"),
        "short_month_first": (("%m", "%d", year), "month first"),
        "short_year_first": ((year, "%m", "%d"), "year first"),
    }
    names = sorted(orders, key=tally.count, reverse=True)
    if re.search("[a-z]{3}", example, re.IGNORECASE):
        names = [
            "short_day_first" if re.match(r"\D{0,11}\d+\W*[a-z]{3}", example.lower()) else "short_month_first"
        ]
    years = f"years {FIRST_YEAR} to {FIRST_YEAR + 99}"
    choices = [([_format(example, *orders[name][0])], f"{orders[name][1]}, {years}") for name in names]
    unknown = "the century" if len(names) == 1 or tally.count(*orders) else "the century or the order"
    raise Doubt(f"has dates such as {example}, whose two-digit year does not show {unknown}", choices)


def _format(example: str, *codes: str) -> str:
    """The format with these three parts and the example's separators."""
    found = re.match(r"(\d+|[a-z]{3,})([-/., ]*)(\d+|[a-z]{3,})([-/., ]*)\d", example.lower())
    if found is None or re.match(r"\d{6}", example):
        return "".join(codes) if example[:6].isdigit() else " ".join(codes).replace("%m", "%b")
    text = f"{codes[0]}{found[2]}{codes[1]}{found[4]}{codes[2]}"
    return text if (found[1] + found[3]).isdigit() else text.replace("%m", "%b")
