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
_PIECE = re.compile(r"\[\^?\]?(?:\\.|[^\]])*\]|\\.|\(\?i\)|.", re.DOTALL)


def java_regex(pattern: str) -> str:
    """A pattern that Java reads as RE2 reads this one."""

    def piece(found: re.Match[str]) -> str:
        if found[0].startswith("["):
            return re.sub(r"\\.", lambda escape: _ESCAPES.get(escape[0], escape[0]), found[0])
        return _OUTSIDE_CLASSES.get(found[0], found[0])

    return _PIECE.sub(piece, pattern)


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
        if character == character.lower()
    }
    changed = {character: letter for character, letter in plain.items() if letter and letter != character}
    return "".join(changed), "".join(changed.values())


FILTERS = {"java_regex": java_regex, "spark_string": spark_string, "unaccented": unaccented}
