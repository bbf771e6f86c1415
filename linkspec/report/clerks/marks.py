"""Where two values differ, for the eye. Nothing here uses the model."""

from __future__ import annotations

import re
import unicodedata
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

_WHOLE = ("category", "number", "point")
_SPELT_OUT = 60  # longer values are compared word by word
_MOST_WORDS = 400


class Marks(NamedTuple):
    """Each value is cut into pieces, of which every second one differs, starting with the second."""

    state: Literal["same", "similar", "different", "missing"]
    left: list[str]
    right: list[str]


def mark(left: str, right: str, type: str) -> Marks:
    """Case is no difference."""
    if not left or not right:
        return Marks("missing", [left], [right])
    if left.casefold() == right.casefold():
        return Marks("same", [left], [right])
    different = Marks("different", ["", left], ["", right])
    by_word = type in ("date", "list") or max(len(left), len(right)) > _SPELT_OUT
    a, b = (re.findall(r"\w+|\W", text) if by_word else _letters(text) for text in (left, right))
    if type in _WHOLE or max(len(a), len(b)) > _MOST_WORDS:
        return different
    folded = [[token.casefold() for token in tokens] for tokens in (a, b)]
    if len(a) == len(b) and (type == "date" or sum(x != y for x, y in zip(*folded, strict=True)) <= 2):
        runs = [(place, place, 1) for place, (x, y) in enumerate(zip(*folded, strict=True)) if x == y]
    else:
        blocks = SequenceMatcher(None, folded[0], folded[1], autojunk=False).get_matching_blocks()
        # A lone letter in the middle of both is chance.
        runs = [
            (i, j, n) for i, j, n in blocks if n > 1 or by_word or i == j == 0 or len(a) - i == len(b) - j
        ]
    shared = sum(token.isalnum() for i, _, n in runs for token in a[i : i + n])
    if not shared or shared < 0.5 * min(sum(token.isalnum() for token in tokens) for tokens in (a, b)):
        return different
    return Marks(
        "similar", _pieces(a, [(i, n) for i, _, n in runs]), _pieces(b, [(j, n) for _, j, n in runs])
    )


def _letters(text: str) -> list[str]:
    """An accent or a vowel sign stays with its letter."""
    if text.isascii():
        return list(text)
    letters: list[str] = []
    for char in text:
        if letters and unicodedata.category(char).startswith("M"):
            letters[-1] += char
        else:
            letters.append(char)
    return letters


def _pieces(tokens: list[str], shared: list[tuple[int, int]]) -> list[str]:
    pieces, done = [""], 0
    for start, length in (*shared, (len(tokens), 0)):
        if start > done:
            pieces += ["".join(tokens[done:start]), ""]
        done = start + length
        pieces[-1] += "".join(tokens[start:done])
    return pieces
