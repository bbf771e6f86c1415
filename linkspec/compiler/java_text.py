"""Where Java's handling of text differs from DuckDB's: filters for the Spark dialect."""

from __future__ import annotations

import re
import unicodedata
from functools import cache

_SPACE = r" \t\n\f\r"
_WORD = "[0-9A-Za-z_]"
_EDGE = f"(?:(?<={_WORD})(?!{_WORD})|(?<!{_WORD})(?={_WORD}))"
_ESCAPES = {r"\s": f"[{_SPACE}]", r"\S": f"[^{_SPACE}]"}
_OUTSIDE_CLASSES = {
    **_ESCAPES,
    "$": r"\z",
    ".": r"[^\n]",
    r"\b": _EDGE,
    r"\B": f"(?!{_EDGE})",
    "(?i)": "(?iu)",
}
_DATE_CODES = {"%Y": "yyyy", "%y": "yy", "%m": "MM", "%-m": "M", "%d": "dd", "%-d": "d", "%j": "DDD"}
_DATE_CODES |= {"%b": "MMM", "%B": "MMMM", "%a": "EEE", "%A": "EEEE", "%%": "%"}
_PIECE = re.compile(r"\[\^?\]?(?:\\.|[^\]])*\]|\\.|\(\?i\)|.", re.DOTALL)


def java_regex(pattern: str) -> str:
    """A pattern that Java reads as RE2 reads this one."""

    def piece(found: re.Match[str]) -> str:
        if found[0].startswith("["):
            return re.sub(r"\\.", lambda escape: _ESCAPES.get(escape[0], escape[0]), found[0])
        return _OUTSIDE_CLASSES.get(found[0], found[0])

    return _PIECE.sub(piece, pattern)


def first_only(pattern: str) -> str:
    """For Spark's `regexp_replace`, which would replace every match. Group 1 is the text before the first."""
    return rf"\A((?s:.*?))(?:{pattern})"


def java_replacement(text: str, before: int = 0) -> str:
    """RE2's `\\1` is Java's `$1`. With `before`, for a pattern that is `first_only`."""

    def piece(found: re.Match[str]) -> str:
        if found[1] is None:
            return "\\" + found[0][-1]
        if before and found[1] == "0":
            raise ValueError("\\0 in a replacement of the first match alone")
        return f"${int(found[1]) + before}"

    return "$1" * before + re.sub(r"\\([0-9])|\\\\|[$0-9]", piece, text)


def java_date_format(text: str) -> str:
    def piece(found: re.Match[str]) -> str:
        if not found[0].startswith("%"):
            return "'" + found[0].replace("'", "''") + "'"
        if found[0] not in _DATE_CODES:
            raise ValueError(f"`{found[0]}` in a date format")
        return _DATE_CODES[found[0]]

    return re.sub(r"%-?.?|[^%]+", piece, text)


def spark_string(text: str) -> str:
    """The inside of a string literal. Spark would put one of its settings in place of `${name}`."""
    escaped = text.replace("\\", "\\\\").replace("'", "\\'")
    return re.sub(r"[\x00-\x1f]|\$(?=\{)", lambda found: f"\\u{ord(found[0]):04X}", escaped)


@cache
def unaccented(ranges: tuple[tuple[int, int], ...]) -> tuple[str, str]:
    """The arguments of `translate` that take the marks off the characters in these ranges."""
    characters = [chr(point) for first, last in ranges for point in range(first, last + 1)]
    plain = {
        character: "".join(
            part for part in unicodedata.normalize("NFD", character) if unicodedata.category(part)[0] != "M"
        )
        for character in characters
    }
    changed = {character: letter for character, letter in plain.items() if letter and letter != character}
    return "".join(changed), "".join(changed.values())


FILTERS = {
    function.__name__: function
    for function in (java_regex, first_only, java_replacement, java_date_format, spark_string, unaccented)
}
