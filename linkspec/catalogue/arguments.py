"""Checks on the literal arguments of functions. Each gives a message, or None where all is well."""

from __future__ import annotations

import re
import warnings
from itertools import pairwise
from typing import Any

from linkspec.catalogue.date_formats import parse_format
from linkspec.language.expressions import Call, Constant, Expr, walk

_LONGEST = 1_000_000
MOST_GROWTH = 1000  # how many times longer replacements may make a text


def _literals(arguments: tuple[Expr, ...]) -> list[Any]:
    return [argument.value if isinstance(argument, Constant) else None for argument in arguments[1:]]


def _whole(value: object, lowest: int, highest: int) -> bool:
    return isinstance(value, int | float) and lowest <= value <= highest and value == int(value)


def counts(arguments: tuple[Expr, ...]) -> str | None:
    if all(_whole(value, 1, _LONGEST) for value in _literals(arguments)):
        return None
    return f"a count or position must be a whole number from 1 to {_LONGEST:,}"


def split(arguments: tuple[Expr, ...]) -> str | None:
    return counts(arguments[1:]) if _literals(arguments)[0] else "the separator cannot be empty"


def replacement(arguments: tuple[Expr, ...]) -> str | None:
    if _growth(Call("text", "replace", arguments)) <= MOST_GROWTH:
        return None
    return f"these replacements could make a text over {MOST_GROWTH:,} times as long"


def _growth(expr: Expr) -> float:
    """A bound on how much nested replacements lengthen a text.

    A replacement feeds on an earlier one only if that one writes a character that it looks for.
    """
    calls = [node for node in walk(expr) if isinstance(node, Call) and node.function == "replace"]
    grown: list[tuple[str, float]] = []
    for call in reversed(calls):
        old, new = _literals(call.arguments)
        fed = [growth for text, growth in grown if old is None or not set(old).isdisjoint(text)]
        grown.append((new or "", max([1, *fed]) * max(1, len(new or "") / len(old or " "))))
    return max(growth for _, growth in grown)


def places(arguments: tuple[Expr, ...]) -> str | None:
    if all(_whole(value, -15, 15) for value in _literals(arguments)):
        return None
    return "the places must be a whole number from -15 to 15"


def cuts(arguments: tuple[Expr, ...]) -> str | None:
    values = _literals(arguments)
    if None not in values and all(low < high for low, high in pairwise(values)):
        return None
    return "each cut must be a number, and larger than the one before"


def grid(arguments: tuple[Expr, ...]) -> str | None:
    (degrees,) = _literals(arguments)
    return None if degrees and 1e-6 <= degrees <= 180 else "the grid must be from 0.000001 to 180 degrees"


def date_formats(arguments: tuple[Expr, ...]) -> str | None:
    try:
        for text in _literals(arguments):
            parse_format(text or "")
    except ValueError as error:
        return str(error)
    return None


# The pieces of a regular expression that RE2 and Java read alike.
_ESCAPE = r"\\(?:[dDwWsStnr]|x[0-9a-fA-F]{2}|[pP]\{(?:L[lu]?|M|Nd?|P|S|Z)\}|[ -/:-@\[-`{-~])"
_PIECE = re.compile(
    rf"(?P<repeat>(?:[*+?]|\{{(?P<least>[0-9]+)(?:,(?P<most>[0-9]*))?\}})\??)(?![+])"
    rf"|\[\^?(?:{_ESCAPE}|(?!&&)[^\\\[\]])+\]|{_ESCAPE}|\\[bB]|\(\?:|^\(\?i\)|\((?!\?)|[^\\\[(*+?{{]"
)
_CLASS_SIZE = 15  # a Unicode class compiles to far more than one character does
_LONGEST_REGEX = 1000


def has_group(pattern: str) -> bool:
    return any(piece[0] == "(" for piece in _PIECE.finditer(pattern))


def regex(arguments: tuple[Expr, ...]) -> str | None:
    (pattern,) = _literals(arguments)
    if not pattern or len(pattern) > _LONGEST_REGEX:
        return f"a regular expression must have 1 to {_LONGEST_REGEX:,} characters"
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(re.sub(r"(\\\\)|\\[pP]\{\w+\}", lambda found: found[1] or r"\w", pattern))
    except (re.error, OverflowError, RecursionError) as error:
        return f"this is not a regular expression: {error}"
    # The size of each open group, and of the last piece, with counted repeats written out.
    position, sizes, last = 0, [0], 0
    while position < len(pattern):
        piece = _PIECE.match(pattern, position)
        if piece is None:
            return (
                f"`{pattern[position : position + 4]}` is not read alike by every engine: leave out "
                "look-arounds, back-references, named groups and nested classes, and put `\\` before a "
                "literal `{` or `[`"
            )
        if piece["repeat"]:
            sizes[-1] -= last
            last *= int(piece["most"] or piece["least"] or 1) or 1
        elif piece[0] in ("(", "(?:"):
            sizes.append(0)
            last = 0
        else:
            last = (
                max(sizes.pop(), 1) if piece[0] == ")" else 1 + _CLASS_SIZE * piece[0].lower().count("\\p{")
            )
        sizes[-1] += last
        if sum(sizes) > _LONGEST_REGEX:
            return "this regular expression repeats too much; use `+` or `*` in place of a large count"
        position = piece.end()
    return None
