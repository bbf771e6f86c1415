"""The functions that expressions can call. Checker, compiler and docs all draw on this table."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from linkspec.catalogue import arguments
from linkspec.language.expressions import Expr, Kind


@dataclass(frozen=True)
class Function:
    """`sql` is a template over `a`, the arguments as SQL, `x`, the first, and `v`, their literal values.

    Arguments that take "any" are brought to one kind, which is the result under "same".
    """

    name: str
    parameters: tuple[Kind | Literal["any"], ...]
    required: int
    result: Kind | Literal["same"]
    usage: str  # how the docs write the arguments
    doc: str
    sql: str
    repeats: int = 0  # how many of the last parameters may repeat
    constant: tuple[int, ...] = ()  # positions in `parameters` that must be literals, repeats included
    check: Callable[[tuple[Expr, ...]], str | None] | None = None  # a message for bad literals
    result_in_full: Kind | None = None  # the result with every argument given, where that differs
    reuses: tuple[int, ...] = ()  # arguments that `sql` writes more than once

    def result_for(self, count: int) -> Kind | Literal["same"]:
        """The result of a call with `count` arguments."""
        return self.result_in_full if self.result_in_full and count == len(self.parameters) else self.result


def _macro(call: str) -> str:
    return "{% import 'values/functions.sql.j2' as f %}{{ f." + call + " }}"


_TEXT = (
    Function(
        "prefix", ("text", "number"), 2, "text", "x, n", "The first `n` characters.",
        "left({{ x }}, {{ v[1] | int }})", constant=(1,), check=arguments.counts,
    ),
    Function(
        "suffix", ("text", "number"), 2, "text", "x, n", "The last `n` characters.",
        "right({{ x }}, {{ v[1] | int }})", constant=(1,), check=arguments.counts,
    ),
    Function(
        "substring", ("text", "number", "number"), 2, "text", "x, start[, n]",
        "`n` characters, or all, from position `start`; the first is 1.",
        _macro("substring(x, v[1:])"),
        constant=(1, 2), check=arguments.counts,
    ),
    Function(
        "split", ("text", "text", "number"), 2, "list", "x, separator[, n]",
        "The list of parts, trimmed; or part `n` alone, from 1, as text.",
        _macro("split(x, a[1], v[2:])"), constant=(1, 2), check=arguments.split, result_in_full="text",
    ),
    Function(
        "concat", ("text",), 1, "text", "x, y…",
        "The texts joined. Missing parts are left out; missing if every part but the literals is.",
        _macro("concat(a, v)"), repeats=1,
    ),
    Function(
        "replace", ("text", "text", "text"), 3, "text", "x, old, new",
        "`x` with each `old` changed to `new`.",
        _macro("replace(a)"), constant=(2,), check=arguments.replacement,
    ),
    Function(
        "extract", ("text", "text"), 2, "text", "x, regex",
        "The first match of a regular expression, or of its first group if it has one.",
        _macro("extract(x, v[1], has_group(v[1]))"), constant=(1,), check=arguments.regex,
    ),
    Function(
        "digits", ("text",), 1, "text", "x", "The digits 0 to 9 in `x`.",
        "{{ d.null_if(d.regex_replace(x, '[^0-9]+', '')) }}",
    ),
    Function("lower", ("text",), 1, "text", "x", "`x` in lower case.", "{{ d.lower(x) }}"),
    Function("upper", ("text",), 1, "text", "x", "`x` in upper case.", "{{ d.upper(x) }}"),
    Function(
        "length", ("text",), 1, "number", "x", "The number of characters.", "CAST(length({{ x }}) AS DOUBLE)"
    ),
    Function(
        "contains", ("text", "text"), 2, "boolean", "x, part", "Whether `part` occurs in `x`.",
        "contains({{ x }}, {{ a[1] }})",
    ),
    Function(
        "soundex", ("text",), 1, "text", "x",
        "The American Soundex code, such as `R163`; `x` itself where it has no Latin letter.",
        _macro("soundex(x)"), reuses=(0,),
    ),
    Function("words", ("text",), 1, "list", "x", "The words, as parted by spaces.", _macro("words(x)")),
    Function(
        "longest_word", ("text",), 1, "text", "x", "The longest word; of equals, the last in sorted order.",
        _macro("longest_word(x)"),
    ),
)  # fmt: skip

_CHOICES = (
    Function(
        "coalesce", ("any",), 1, "same", "x, y…", "The first value that is not missing.",
        "coalesce({{ a | join(', ') }})", repeats=1,
    ),
    Function(
        "nullif", ("any", "any"), 2, "same", "x, y…", "Missing where `x` equals one of the others, else `x`.",
        _macro("nullif(x, a[1:])"), repeats=1, reuses=(0,),
    ),
    Function(
        "recode", ("text", "text", "text"), 3, "text", "x, from, to…",
        "`to` where `x` equals its `from`, for any number of pairs. Other values are kept.",
        _macro("recode(x, a[1:])"), repeats=2, reuses=(0,),
    ),
    Function(
        "if", ("boolean", "any", "any"), 2, "same", "condition, x[, y]",
        "`x` where the condition holds, else `y` or missing.",
        "CASE WHEN {{ x }} THEN {{ a[1] }}{% if a[2:] %} ELSE {{ a[2] }}{% endif %} END",
    ),
    Function(
        "least", ("any", "any"), 2, "same", "x, y…", "The smallest value that is not missing.",
        "least({{ a | join(', ') }})", repeats=1,
    ),
    Function(
        "greatest", ("any", "any"), 2, "same", "x, y…", "The largest value that is not missing.",
        "greatest({{ a | join(', ') }})", repeats=1,
    ),
)  # fmt: skip

# `parse_date` and `date` give yyyymmdd text, from which the compiler makes the date.
_DATES = (
    Function(
        "parse_date", ("text", "text"), 2, "date", "x, format…", "`x` read by the first format that fits.",
        "", repeats=1, constant=(1,), check=arguments.date_formats,
    ),
    Function(
        "date", ("number", "number", "number"), 3, "date", "year, month, day", "The date with these parts.",
        _macro("date_digits(*a)"), reuses=(0, 1, 2),
    ),
    Function("year", ("date",), 1, "number", "x", "The year.", "CAST(year({{ x }}) AS DOUBLE)"),
    Function("month", ("date",), 1, "number", "x", "The month, 1 to 12.", "CAST(month({{ x }}) AS DOUBLE)"),
    Function("day", ("date",), 1, "number", "x", "The day of the month.", "CAST(day({{ x }}) AS DOUBLE)"),
)  # fmt: skip

_NUMBERS = (
    Function(
        "round", ("number", "number"), 1, "number", "x[, places]",
        "`x` rounded, halves away from zero. With -2 places, to hundreds.",
        _macro("round(x, v[1] | int if v[1:] else 0)"), constant=(1,), check=arguments.places, reuses=(0,),
    ),
    Function(
        "floor", ("number",), 1, "number", "x", "`x` rounded down to a whole number.", "{{ d.floor(x) }}"
    ),
    Function("abs", ("number",), 1, "number", "x", "`x` without its sign.", "abs({{ x }})"),
    Function(
        "bin", ("number", "number"), 2, "text", "x, cut…",
        "The band that holds `x`; a cut starts a band. `bin(age, 18, 65)` gives `1: under 18`, "
        "`2: 18 to under 65` or `3: 65 and over`.",
        _macro("bin(x, a[1:], v[1:])"), repeats=1, constant=(1,), check=arguments.cuts, reuses=(0,),
    ),
    Function(
        "point", ("number", "number"), 2, "point", "lat, lon",
        "The place at these degrees; unreadable beyond ±90 and ±180.", _macro("point(*a)"), reuses=(0, 1),
    ),
    Function(
        "grid", ("point", "number"), 2, "text", "x, degrees",
        "The square of a grid that holds the point, for blocking. 0.01 degrees is about 1 km.",
        _macro("grid(x, a[1])"), constant=(1,), check=arguments.grid, reuses=(0,),
    ),
)  # fmt: skip

FUNCTIONS: dict[str, Function] = {
    function.name: function for function in (*_TEXT, *_CHOICES, *_DATES, *_NUMBERS)
}
