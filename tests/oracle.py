"""Cleaning and comparators in plain, slow Python, from their definitions. The SQL must agree with these."""

import csv
import math
import re
import unicodedata
from datetime import date
from fractions import Fraction
from functools import cache
from itertools import groupby

from linkspec.catalogue.nicknames import NICKNAMES

_LETTERS = str.maketrans("łøđðħıς", "loddhiσ") | str.maketrans({"ß": "ss", "æ": "ae", "œ": "oe", "þ": "th"})
_SHORT_WORDS = dict(
    re.findall(
        r"(\w+)=(\w+)",
        """street=st saint=st road=rd avenue=ave av=ave lane=ln drive=dr court=ct place=pl square=sq
        crescent=cres terrace=ter close=cl boulevard=blvd highway=hwy parkway=pkwy circle=cir gardens=gdns
        apartment=apt suite=ste north=n south=s east=e west=w""",
    )
)


def fold(text):
    folded = ""
    for character in text.lower():
        point = ord(character)
        if point < 0x400 or character == "ё" or 0x590 <= point < 0x700 or 0x1E00 <= point < 0x2070:
            parts = unicodedata.normalize("NFD", character)
            folded += "".join(part for part in parts if unicodedata.category(part)[0] != "M")
        else:
            folded += character
    return folded.translate(_LETTERS)


def _counts(character):
    return unicodedata.category(character)[0] in "LMN"


def _words(text):
    kept = [c for c in fold(_whole(text)) if c not in "'`´‘’ʻʼ′" and unicodedata.category(c) != "Cf"]
    return "".join(c if _counts(c) else " " for c in kept).split()


def _whole(text):
    return text[:-2] if re.fullmatch(r"[0-9]+\.0", text) else text


def clean(type_name, text):
    """The cleaned value of a type whose kind is text, or None."""
    if text is None:
        return None
    if type_name in ("code", "postcode"):
        return "".join(filter(_counts, fold(_whole(text)))) or None
    if type_name == "category":
        return text.strip(" \u00a0") or None
    if type_name == "phone":
        return "".join(str(int(c)) for c in _whole(text) if c.isdecimal()) or None
    if type_name == "email":
        address = "".join(
            text.replace("İ", "i").lower().rpartition("<")[2].partition(">")[0].replace("mailto:", "").split()
        )
        return address or None if any(map(_counts, text)) else None
    if type_name == "address":
        return " ".join(_SHORT_WORDS.get(word, word) for word in _words(text)) or None
    return " ".join(_words(text)) or None


def soundex(text):
    letters = re.sub("[^a-z]", "", fold(text))
    if not letters:
        return text
    groups = ("aeiouy", "bfpv", "cgjkqsxz", "dt", "l", "mn", "r")
    codes = {letter: str(code) for code, group in enumerate(groups) for letter in group}
    coded = [codes.get(letters[0], "0"), *(codes[letter] for letter in letters[1:] if letter not in "hw")]
    rest = "".join(code for code, _ in groupby(coded))[1:].replace("0", "")
    return letters[0].upper() + (rest + "000")[:3]


def jaro(left, right):
    reach = max(max(len(left), len(right)) // 2 - 1, 0)
    taken, matched = [], []
    for i, letter in enumerate(left):
        for j in range(max(i - reach, 0), min(i + reach + 1, len(right))):
            if j not in taken and right[j] == letter:
                taken.append(j)
                matched.append(letter)
                break
    if not (count := len(matched)):
        return Fraction(0)
    swaps = sum(letter != right[j] for letter, j in zip(matched, sorted(taken), strict=True)) // 2
    return (Fraction(count, len(left)) + Fraction(count, len(right)) + Fraction(count - swaps, count)) / 3


def jaro_winkler(left, right):
    score = jaro(left, right)
    start = max(n for n in range(min(4, len(left), len(right)) + 1) if left[:n] == right[:n])
    return score + start * (1 - score) / 10 if score > Fraction(7, 10) else score


def levenshtein(left, right, swaps=False):
    """With `swaps`, the true Damerau distance, which lets edits fall between a swapped pair."""
    rows = [list(range(len(right) + 1))]
    for i, a in enumerate(left, 1):
        row = [i]
        for j, b in enumerate(right, 1):
            best = min(rows[-1][j] + 1, row[-1] + 1, rows[-1][j - 1] + (a != b))
            p, q = left.rfind(b, 0, i - 1), right.rfind(a, 0, j - 1)
            if swaps and p >= 0 and q >= 0:
                best = min(best, rows[p][q] + (i - p - 2) + 1 + (j - q - 2))
            row.append(best)
        rows.append(row)
    return rows[-1][-1]


def tokens(value, grams=None):
    if grams:
        text = value if isinstance(value, str) else " ".join(value)
        return {text[i : i + grams] for i in range(max(len(text) - grams + 1, 1))}
    return set(value.split() if isinstance(value, str) else value)


def distance_km(left, right):
    """By the chord between two points on a sphere, each (lat, lon)."""

    def place(point):
        lat, lon = map(math.radians, point)
        return math.cos(lat) * math.cos(lon), math.cos(lat) * math.sin(lon), math.sin(lat)

    return 2 * 6371.0088 * math.asin(min(1, math.dist(place(left), place(right)) / 2))


@cache
def _full_names():
    with NICKNAMES.open(encoding="utf-8") as file:
        return dict(list(csv.reader(file))[1:])


def _number(value):
    """A number as it was typed, or the days of a date given as yyyymmdd; None if that is impossible."""
    if not isinstance(value, str):
        return Fraction(str(value))
    try:
        return date(int(value[:4]), int(value[4:6]), int(value[6:])).toordinal()
    except ValueError:
        return None


def passes(comparator, left, right, threshold=None, grams=None, other=(None, None)):
    """Whether two cleaned values, neither missing, pass. `other` is the second field's left and right."""
    t = None if threshold is None else Fraction(str(threshold))
    if comparator in ("jaccard", "cosine", "overlap"):
        a, b = tokens(left, grams), tokens(right, grams)
        both = len(a & b)
        return {
            "jaccard": both >= t * len(a | b),
            "cosine": both**2 >= t**2 * len(a) * len(b),
            "overlap": both >= (t if t >= 1 else t * min(len(a), len(b))),
        }[comparator]
    if comparator in ("difference", "relative_difference"):
        a, b = _number(left), _number(right)
        if a is None or b is None:
            return False
        return abs(a - b) <= t * (1 if comparator == "difference" else max(abs(a), abs(b)))
    return {
        "exact": lambda: left == right,
        "jaro": lambda: jaro(left, right) >= t,
        "jaro_winkler": lambda: jaro_winkler(left, right) >= t,
        "levenshtein": lambda: levenshtein(left, right) <= t,
        "damerau": lambda: levenshtein(left, right, swaps=True) <= t,
        "distance_km": lambda: distance_km(left, right) <= t,
        "sounds_alike": lambda: soundex(left) == soundex(right),
        "swapped": lambda: left == other[1] and right == other[0],
        "crossed": lambda: left == other[1] or right == other[0],
        "nickname": lambda: _full_names().get(left, left) == _full_names().get(right, right),
        "starts_alike": lambda: left.startswith(right) or right.startswith(left),
        "same_start": lambda: left[: int(t)] == right[: int(t)],
        "same_end": lambda: left[-int(t) :] == right[-int(t) :],
        "day_month_swapped": lambda: left in (right, right[:4] + right[6:] + right[4:6]),
    }[comparator]()
