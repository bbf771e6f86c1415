"""The formats of `parse_date`, as regular expressions.

An engine's own parser would lose the digits of an impossible date, and engines differ over centuries.
"""

from __future__ import annotations

import re
from dataclasses import dataclass

# A two-digit year is the one in the hundred years from this, unless the format says `%y(1920)`.
FIRST_YEAR = 1927

MONTH_NAME = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# Any date may end in a time of day, or in the `.0` of a number.
_TIME = r"(?:(?:t|:|,? +|,? at )[0-9]{1,2}:[0-9]{2}.*|t[0-9]{4,6}z?|\.0)?"

_PARTS = {"Y": "year", "y": "year", "m": "month", "b": "month", "B": "month", "d": "day", "e": "day"}
_NUMERIC = frozenset("YymdeHIMS")
_SKIPPED = {
    "a": "[a-z]+",
    "A": "[a-z]+",
    "f": "[0-9]+",
    "p": "[ap]m",
    "z": "(?:z|[+-][0-9:]+)",
    "Z": "[a-z]+",
    "%": "%",
}
_TOKEN = re.compile(r"%y\([0-9]{4}\)|%-?.?|\s+|.", re.DOTALL)


@dataclass(frozen=True)
class DateFormat:
    """`pattern` matches lower-case text; `groups` names what each of its groups holds."""

    pattern: str
    groups: tuple[str, ...]
    named_month: bool = False
    first_year: int | None = None  # for a year of two digits
    serial: bool = False  # a spreadsheet's count of days

    @property
    def whole_pattern(self) -> str:
        return f"^{self.pattern}{_TIME}$"


ISO = DateFormat("([0-9]{4})-([0-9]{2})-([0-9]{2})", ("year", "month", "day"))


def parse_format(text: str) -> DateFormat:
    """Raises ValueError with a message for the spec's author."""
    if text == "excel":
        return DateFormat("[0-9]{2,6}(?:[.,][0-9]+)?", (), serial=True)
    tokens = _TOKEN.findall(text.strip())
    codes = [token.replace("-", "")[1:2] if token[0] == "%" else None for token in tokens]
    pieces, groups, first_year = [], [], None
    for index, (token, code) in enumerate(zip(tokens, codes, strict=True)):
        if code is None:
            pieces.append(" +" if token.isspace() else re.escape(token.lower()))
            continue
        if code in _SKIPPED:
            pieces.append(_SKIPPED[code])
            continue
        if code not in _NUMERIC and code not in _PARTS:
            raise ValueError(
                f"`{token}` is no part of a date format; the usual ones are %Y, %y, %m, %b and %d"
            )
        # With nothing between two numbers, only their widths can part them.
        packed = not _NUMERIC.isdisjoint(
            filter(None, codes[max(index - 1, 0) : index] + codes[index + 1 : index + 2])
        )
        width = "{4}" if code == "Y" else "{2}" if packed or code == "y" else "{1,2}"
        piece = f"[0-9]{width}"
        if code == "y":
            first_year = int(token[3:7] or FIRST_YEAR)
        if code in _PARTS:
            groups.append(_PARTS[code])
        pieces.append(MONTH_NAME if code in "bB" else f"({piece})" if code in _PARTS else piece)
    if "year" not in groups:
        raise ValueError(f'the date format "{text}" has no year; write it as in "%d/%m/%Y"')
    if len(set(groups)) < len(groups):
        raise ValueError(f'the date format "{text}" has a year, month or day twice')
    if "day" in groups and "month" not in groups:
        raise ValueError(
            f'the date format "{text}" has a day but no month; the month is %m, and %M is minutes'
        )
    if first_year is not None and not 1000 <= first_year <= 9900:
        raise ValueError("the first year in `%y(…)` must be from 1000 to 9900")
    return DateFormat("".join(pieces), tuple(groups), "b" in codes or "B" in codes, first_year)
