"""The spellings of dates and numbers, as patterns over lower-case text, and how a column is read."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from linkspec.catalogue.date_formats import MONTH_NAME, DateFormat
from linkspec.language.expressions import Expr


@dataclass(frozen=True)
class Spelling:
    """How to read one column. The default reads every value that can be read in only one way."""

    plain: bool = False  # every value is as in `PLAIN`, so a cast will do
    decimal: str = "."
    formats: tuple[DateFormat, ...] = ()


Spellings = Mapping[Expr, Spelling]  # keyed by the `Convert`

PLAIN = {"date": "[1-9][0-9]{3}-[0-9]{2}-[0-9]{2}", "number": r"-?[0-9]{1,20}(?:\.[0-9]+)?"}

_YEAR, _PART, _GAP = "([0-9]{4})", "([0-9]{1,2})", "[-/. ]+"
_WEEKDAY = "(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[,. ]+)?"
_DAY = f"{_PART}(?:st|nd|rd|th)?"
_DAY_NAME = f"{_WEEKDAY}{_DAY}(?: of)?[-/. ]*{MONTH_NAME}[-/., ]*"
_NAME_DAY = f"{_WEEKDAY}{MONTH_NAME}[-/. ]*{_DAY}[-/., ]+"
_YMD, _DMY, _MDY = ("year", "month", "day"), ("day", "month", "year"), ("month", "day", "year")
_YEAR_LAST = f"{_PART}{_GAP}{_PART}{_GAP}{_YEAR}"
_PACKED_YEAR_LAST = f"{_PART}([0-9]{{2}}){_YEAR}"

DATE_FORMATS = {
    "year_first": DateFormat(f"{_YEAR}[-/. 年년]+{_PART}[-/. 月월]+{_PART}[.日일]?", _YMD),
    "packed": DateFormat(f"{_YEAR}([0-9]{{2}})([0-9]{{2}})(?:[0-9]{{6}})?", _YMD),
    "day_name": DateFormat(_DAY_NAME + _YEAR, _DMY, named_month=True),
    "name_day": DateFormat(_NAME_DAY + _YEAR, _MDY, named_month=True),
    "year_name": DateFormat(f"{_YEAR}[-/. ]*{MONTH_NAME}[-/. ]*{_PART}", _YMD, named_month=True),
    "own_order": DateFormat(_YEAR_LAST, ("first", "second", "year")),
    "day_first": DateFormat(_YEAR_LAST, _DMY),
    "month_first": DateFormat(_YEAR_LAST, _MDY),
    "packed_day_first": DateFormat(_PACKED_YEAR_LAST, _DMY),
    "packed_month_first": DateFormat(_PACKED_YEAR_LAST, _MDY),
}
EVIDENT = ("year_first", "packed", "day_name", "name_day", "year_name")

_MONTH, _ONLY_DAY, _RECENT = "(?:0?[1-9]|1[0-2])", "(?:1[3-9]|2[0-9]|3[01])", "(?:1[5-9]|2[01])[0-9]{2}"
_FULL_MONTH = "(?:0[1-9]|1[0-2])"
_SAME = "|".join(f"0?{month}{_GAP}0?{month}" for month in range(1, 13))

# What the probe sorts dates into. The first pattern that fits names the spelling.
_SPELLINGS = {
    **{name: DATE_FORMATS[name].pattern for name in EVIDENT if name != "packed"},
    "day_first": f"{_ONLY_DAY}{_GAP}{_MONTH}{_GAP}{_YEAR}",
    "month_first": f"{_MONTH}{_GAP}{_ONLY_DAY}{_GAP}{_YEAR}",
    "any_order": f"(?:{_SAME}){_GAP}{_YEAR}",
    "dotted": rf"{_MONTH}\. ?{_MONTH}\. ?{_YEAR}",
    "either_order": f"{_MONTH}{_GAP}{_MONTH}{_GAP}{_YEAR}",
    "no_order": _YEAR_LAST,
    "packed": f"{_RECENT}{_FULL_MONTH}[0-9]{{2}}(?:[0-9]{{6}})?",
    "packed_day_first": f"{_ONLY_DAY}{_FULL_MONTH}{_RECENT}",
    "packed_month_first": f"{_MONTH}{_ONLY_DAY}{_RECENT}",
    "packed_either_order": f"{_MONTH}{_FULL_MONTH}{_RECENT}",
    "packed_no_order": DATE_FORMATS["packed"].pattern,
    "short_day_first": f"{_ONLY_DAY}{_GAP}{_MONTH}{_GAP}[0-9]{{2}}",
    "short_month_first": f"{_MONTH}{_GAP}{_ONLY_DAY}{_GAP}[0-9]{{2}}",
    "short_year_first": f"(?:3[2-9]|[4-9][0-9]){_GAP}{_PART}{_GAP}{_PART}",
    "short_year": f"{_PART}{_GAP}{_PART}{_GAP}[0-9]{{2}}",
    "short_named": f"(?:{_DAY_NAME}|{_NAME_DAY})[0-9]{{2}}",
    "short_packed": "[0-9]{6}",
    "serial": "[0-9]{5}(?:[.,][0-9]+)?",
}
DATE_PATTERNS = {name: DateFormat(pattern, ()).whole_pattern for name, pattern in _SPELLINGS.items()}


def _figures(mark: str, other: str) -> str:
    """Digits with `mark` for decimals, and thousands or lakhs parted by `other`, a space or `'`."""
    gap = rf"[{other}'’\p{{Zs}}]"
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{gap}[0-9]{{3}})+|[1-9][0-9]?(?:{gap}[0-9]{{2}})+{gap}[0-9]{{3}})"
    return f"(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:e[-+]?[0-9]+)?"


_CURRENCY = (
    r"[a-z]{0,2}\$|\p{Sc}|usd|eur|gbp|chf|jpy|cny|inr|cad|aud|nzd|sek|nok|dkk|pln|czk|kr\.?|rs\.?|zł|kč"
)

NUMBER_PATTERNS = {
    "plain": {".": PLAIN["number"], ",": "-?[0-9]{1,20}(?:,[0-9]+)?"},
    # The group is what is left without sign, currency, brackets and per cent.
    "decorated": rf"^(?:[-−–+(\p{{Zs}}]|{_CURRENCY})*([.,]?[0-9](?:.*[0-9])?)(?:[.,][-–]?)?"
    rf"(?:[%)\p{{Zs}}]|{_CURRENCY})*-?$",
    "negative": "^[^0-9]*[-−–(]|[^.,]-$",
    "figures": {".": _figures(".", ","), ",": _figures(",", ".")},
    "either": {mark: f"[1-9][0-9]{{0,2}}[{mark}][0-9]{{3}}" for mark in ".,"},
}
