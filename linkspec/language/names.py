"""How names are typed, matched and suggested."""

from __future__ import annotations

import difflib
import re
import unicodedata
from collections.abc import Iterable

_WORD = re.compile(r"[^\W\d]\w*")
_MOST_LISTED = 20
# What other tools call the types, functions and tests. By spelling alone, `first_name` is `family_name`.
_ALSO_CALLED = {
    "given_name": "first_name firstname forename given",
    "family_name": "last_name lastname surname family",
    "text": "string str varchar char",
    "number": "int integer float double decimal numeric amount",
    "category": "categorical factor enum bool boolean sex gender",
    "code": "id identifier",
    "date": "datetime timestamp dob",
    "postcode": "zip zipcode zip_code",
    "place": "city town country",
    "prefix": "left",
    "suffix": "right",
    "parse_date": "strptime to_date as_date",
    "coalesce": "ifnull nvl",
    "sounds_alike": "soundex metaphone phonetic",
}


def as_typed(name: str) -> str:
    """The name as a spec would have it: in backticks unless it is a plain word."""
    return name if _WORD.fullmatch(name) else "`" + name.replace("`", "``") + "`"


def as_meant(typed: str) -> str:
    """The name without its backticks."""
    return typed[1:-1].replace("``", "`") if typed.startswith("`") else str(typed)


def folded(name: str) -> str:
    """What is left of a name when case and stray spaces are ignored."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def series(words: Iterable[str], conjunction: str = "and") -> str:
    """`a, b and c`."""
    *others, last = words
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def listing(names: Iterable[str], conjunction: str = "and") -> str:
    """The names in backticks, as a series, cut short if there are many."""
    quoted = [f"`{name}`" for name in names]
    if len(quoted) > _MOST_LISTED:
        quoted[_MOST_LISTED:] = [f"{len(quoted) - _MOST_LISTED} more"]
    return series(quoted, conjunction)


def nearest(name: str, known: Iterable[str]) -> str | None:
    by_folded = {folded(candidate): candidate for candidate in known}
    for meant, others in _ALSO_CALLED.items():
        if folded(name) in others.split() and meant in by_folded and folded(name) not in by_folded:
            return by_folded[meant]
    matches = difflib.get_close_matches(folded(name), by_folded, n=1, cutoff=0.66)
    return by_folded[matches[0]] if matches else None


def suggestion(name: str, known: Iterable[str], plural: str) -> str:
    """The fix for an unknown name: the nearest known one, or else all of them."""
    known = list(known)
    if match := nearest(name, known):
        return f"did you mean `{match}`?" + ("" if as_typed(match) == match else " Keep the backticks")
    return f"the {plural} are {listing(known)}" if known else f"there are no {plural} yet: declare it"
