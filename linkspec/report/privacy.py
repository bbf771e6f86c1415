"""Which labels of a category a report may show. No other value of a record ever reaches one."""

from __future__ import annotations

import re
from collections.abc import Collection

from linkspec.language.expressions import Call, Clean, Convert, Expr, children, columns_in, walk
from linkspec.language.spec import Field, Spec

MOST_LABELS = 60
FEWEST_RECORDS = 20

_PERSONAL_TYPES = {
    *("given_name", "family_name", "name", "date", "email", "phone", "address", "postcode", "place", "point")
}
_PERSONAL_WORD = re.compile(
    r"(sur|fore|first|last|given|middle|family|nick|full|[fgl])?names?|initials?"
    r"|(birth|dob|b)?(day|mon|month|year|yr|date)|[dmy]ob|dd|mm|yy|yyyy"
    r"|addr|address|street|house|postcode|zip|zipcode|town|city|suburb|village"
)
_DATE_LIKE = re.compile(
    r"(19|20)\d\d(\d\d){0,2}|\d+[-/.]\d+[-/.]\d+.*|(19|20)\d\d[-/]\d\d"
    r"|jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?"
    r"|(nov|dec)(ember)?",
    re.IGNORECASE,
)


def may_show(spec: Spec, name: str, labels: Collection[str]) -> bool:
    """Not if the field may be a name, date or address, or part of one, by the spec or by its labels."""
    field = spec.fields[name]
    if all(_is_band(value) for value in field.values.values()):
        return True
    dates = sum(bool(_DATE_LIKE.fullmatch(label)) for label in labels)
    return len(labels) <= MOST_LABELS and 2 * dates <= len(labels) and not _is_personal(spec, field)


def _is_personal(spec: Spec, field: Field) -> bool:
    personal = {
        at for other in spec.fields.values() if other.type in _PERSONAL_TYPES for at in _columns(other)
    }
    columns = _columns(field)
    names = " ".join([field.name, *(column for _, column in columns)])
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", names)
    return (
        bool(columns & personal)
        or any(node.kind == "date" for value in field.values.values() for node in walk(value))
        or any(_PERSONAL_WORD.fullmatch(word.lower()) for word in words)
    )


def _columns(field: Field) -> set[tuple[str, str]]:
    return {(source, column) for source, value in field.values.items() for column in columns_in(value)}


def _is_band(value: Expr) -> bool:
    """The labels of `bin` are the spec's own cuts, not the records' values."""
    while isinstance(value, Clean | Convert):
        value = children(value)[0]
    return isinstance(value, Call) and value.function == "bin"
