"""What the sample says of a file and of each of its columns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from linkspec.catalogue.date_formats import MONTH_NAME
from linkspec.compiler.spellings import DATE_PATTERNS

TITLES = "mrs?|ms|miss|dr|prof|herr|frau|mme|sra?"
_STREETS = (
    "street|st|road|rd|avenue|ave|lane|ln|drive|crescent|place|close|court|circuit|way|boulevard|blvd|terrace"
    r"|rue|calle|avenida|rua|via|ul|\pL*(?:straße|strasse|str|weg|platz|straat|laan|gatan|vej)"
)
_SEXES = (
    "[mfwhvk]|male|female|man|woman|männlich|weiblich|homme|femme|hombre|mujer|masculin[oe]?|f[eé]m[ei]nin[oe]?"
    "|vrouw|[мж男女]"
)
# Any number of the right length has one of these spellings.
_ANY_DIGITS = ("serial", "short_packed", "packed_no_order")

# Each is matched against the whole of a value, in lower case.
SHAPES = {
    "whole": r"[0-9]+(?:\.0)?",
    "padded": "0[0-9]+",
    "fraction": ".*[.,][0-9]*[1-9].*",
    "counter": r"\D*[0-9]{1,15}(?:\.0)?",
    "letters": r"\pL[\pL\pM .,'’-]*",
    "code": r"\S*[0-9]\S*|[a-z]{0,4}[ 0-9./-]+[a-z]{0,2}",
    "date": "|".join(pattern for name, pattern in DATE_PATTERNS.items() if name not in _ANY_DIGITS),
    "date_digits": "|".join(DATE_PATTERNS[name] for name in _ANY_DIGITS),
    "month": rf"{MONTH_NAME}\.?",
    "email": r".*\S@\S+\.\S+",
    "phone": r"(?:\+|\(|0)[0-9 ()./-]{8,18}|[0-9]{3}[ ./-]+[0-9]{3}[ .-][0-9]{4}(?: ?x[0-9]+)?",
    "postcode": "[a-z]{1,2}[0-9][a-z0-9]? ?[0-9]?[a-z]{2}|[a-z][0-9][a-z] ?[0-9][a-z][0-9]|[0-9]{4} ?[a-z]{2}"
    "|[0-9]{5}-[0-9]{3,4}|[0-9]{2}-[0-9]{3}",
    "street": rf"[0-9]+[a-z]?,? \pL{{2}}.*|(?:.* )?(?:{_STREETS})\.?(?:[ ,].*)?",
    "point": r"\(?-?[0-9]{1,2}\.[0-9]+[,;] ?-?[0-9]{1,3}\.[0-9]+\)?",
    "degrees": r"-?(?:1[0-7][0-9]|[0-9]{1,2})[.,][0-9]{4,8}",
    "polar": r"-?[0-8]?[0-9](?:[.,][0-9]+)?",
    "list": r"\[.*\]|.+[;|].+",
    "sex": _SEXES,
    "few_words": r"\S+(?: +\S+){1,3}",
    "one_comma": "[^,]+,[^,]+",
    "titled": rf"(?:{TITLES})\.? .+",
}

# What people and programs type for no value. The second kind may be a name or an answer, too.
PLACEHOLDERS = (
    r"[-?.*_/#]+|x{3,}|\\n|#?n/a|n\.a\.|<na>"
    r"|\((?:missing|unknown|blank|empty|null)\)|missing|unknown|undefined"
    "|not (?:known|stated|given|available|applicable|recorded|provided)"
    "|#(?:value|ref|null)!|unbekannt|k\\.a\\."
    "|inconnue?|desconocid[oa]|onbekend|sconosciuto|-9+|0{5,}|9{5,}|0[0 /.-]{6,}0|9[9 /.-]{6,}9"
    "|(?:1900-01-01|1899-12-3[01]|9999-12-31|0001-01-01)(?: 00:00:00)?|19000101|99991231|0?1[/.]0?1[/.]1900"
)
DOUBTFUL_PLACEHOLDERS = "na|nan|nat|null|none|nil|unk"


@dataclass(frozen=True, eq=False)
class Column:
    """Counts are of the sample, without placeholders."""

    name: str
    place: int
    filled: int = 0
    distinct: int = 0
    usual: int = 0  # distinct values, less the rare ones that slips of the finger make
    words: float = 0.0  # in a value, on average
    lengths: tuple[int, int] = (0, 0)  # of all but the shortest and longest twentieth
    span: tuple[float, float] = (0, 0)  # of the whole numbers that end the values, but for outliers
    # The share of values with each of SHAPES; that are a `number`; and whose first or last word is a
    # known given name (`given_first`, `given_last`).
    shares: Mapping[str, float] = field(default_factory=dict)

    def share(self, shape: str) -> float:
        return self.shares.get(shape, 0.0)

    def mostly(self, shape: str) -> bool:
        return self.share(shape) >= 0.7

    @property
    def is_unique(self) -> bool:
        return self.distinct == self.filled

    @property
    def has_few_values(self) -> bool:
        return self.usual <= min(25, max(self.filled / 5, 2))

    @property
    def has_few_words(self) -> bool:
        """As a person's whole name has."""
        return self.mostly("few_words") and self.mostly("letters")

    def counts_within(self, low: float, high: float) -> bool:
        return self.mostly("whole") and low <= self.span[0] and self.span[1] <= high


@dataclass
class File:
    """A source of the spec to be. Each stage fills in what it learns."""

    name: str
    path: str
    options: dict[str, str]  # of its line: sheet, table, encoding, decimal
    rows: int = 0
    sampled: int = 0
    columns: list[Column] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    id: str | None = None
    roles: dict[Column, str] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)  # by column, with the reason
