"""The role of each column of a file: what its heading says where the values allow it, else what they say."""

from __future__ import annotations

import math
from collections.abc import Callable

from linkspec.starting.columns import Column, File
from linkspec.starting.roles import suggested_roles

_NEVER_EVIDENCE = {
    "empty": "empty",
    "constant": "the same in every record",
    "id": "for naming or numbering records, which is never evidence",
    "truth": "perhaps the true matches; if so, add it as `truth` on the source's line, to score the run",
    "upkeep": "about the upkeep of the file, not about who or what is in it",
}
# A known given name starts this share of the values, at least, in a column of English given names.
_GIVEN_SHARE = 0.15


def _is_words(column: Column) -> bool:
    return column.share("letters") >= 0.5


def _is_code(column: Column) -> bool:
    return column.mostly("code") and not column.has_few_values and not column.mostly("date")


def _is_date(column: Column) -> bool:
    return column.share("date") + column.share("date_digits") >= 0.7 and (
        column.mostly("date") or not column.is_unique or column.filled < 500
    )


_ALLOWS: dict[str, Callable[[Column], bool]] = {
    "upkeep": lambda column: column.mostly("date") or column.has_few_values,
    "email": lambda column: column.share("email") >= 0.3,
    "phone": lambda column: not _is_words(column) and column.lengths[1] >= 6,
    "postcode": lambda column: not _is_words(column) and column.lengths[1] <= 12,
    "identifier": lambda column: _is_code(column) and column.lengths[1] >= 5,
    "day": lambda column: column.counts_within(0, 31),
    "month": lambda column: column.counts_within(0, 12) or column.mostly("month"),
    "year": lambda column: column.counts_within(1000, 2200),
    "birth_date": _is_date,
    "date": _is_date,
    "age": lambda column: column.counts_within(0, 125),
    "sex": lambda column: column.usual <= 8,
    "full_name": lambda column: _is_words(column),
    "house": lambda column: column.mostly("code"),
    "address": lambda column: column.words >= 1.2 or _is_words(column),
    "latitude": lambda column: column.mostly("number") and column.mostly("fraction"),
    "longitude": lambda column: column.mostly("number") and column.mostly("fraction"),
    "code": _is_code,
    "name": lambda column: not column.mostly("code") and not column.has_few_values and column.words < 6,
    "text": lambda column: not column.has_few_values and not column.mostly("list"),
    "number": lambda column: column.mostly("number") and not column.has_few_values,
    "category": lambda column: column.distinct <= 0.3 * column.filled and not column.mostly("list"),
    "id": lambda column: True,
    "truth": lambda column: column.words < 1.3,
}


def guess_roles(file: File) -> None:
    """Fills in `roles`, and `left_out` for the columns that are never evidence."""
    for column in file.columns:
        file.roles[column] = _role(column, file)
    _find_date_parts(file)
    _find_personal_names(file)
    for column, role in file.roles.items():
        if role in _NEVER_EVIDENCE:
            file.left_out[column.name] = _NEVER_EVIDENCE[role]


def named_role(column: Column) -> str | None:
    """The role that the heading suggests and the values allow."""
    return next((role for role in suggested_roles(column.name) if _ALLOWS.get(role, _is_words)(column)), None)


def _role(column: Column, file: File) -> str:
    if not column.filled:
        return "empty"
    named = named_role(column)
    if named in ("id", "truth"):
        return named
    # In a handful of records, a column may be constant by chance.
    if column.distinct == 1 and (column.filled >= 10 or (named is None and column.filled > 1)):
        return "constant"
    if named in (None, "code") and _is_counter(column, file):
        return "id"
    if named == "name" and column.mostly("email"):
        return "email"
    return named or _role_by_values(column)


def _is_counter(column: Column, file: File) -> bool:
    """Whether the values number the records, or groups of them: they fill a range with few gaps."""
    if column.share("counter") < 0.99 or column.filled < file.sampled or column.mostly("date"):
        return False
    low, high = column.span
    width = high - low + 1
    if column.is_unique and width <= (5 if file.rows >= 50 else 1.5) * file.rows:
        return True
    if_even = width * -math.expm1(-column.filled / width)
    return (
        low <= 0.05 * width
        and 0.1 * file.rows <= width <= 5 * file.rows
        and column.distinct > max(0.8 * if_even, 125)
    )


def _role_by_values(column: Column) -> str:
    for shape in ("email", "date", "point", "sex"):
        if column.mostly(shape):
            return shape
    if column.counts_within(1800, 2100):
        return "year"
    is_number = column.share("number") >= 0.9 and not column.share("padded")
    if is_number and column.share("fraction") >= 0.1:
        return "number"
    if column.has_few_values:
        return "category"
    for shape in ("postcode", "phone"):
        if column.mostly(shape):
            return shape
    shortest, longest = column.lengths
    if is_number and (shortest < longest <= 5 or longest <= 3):
        return "number"
    if column.mostly("code"):
        return "code"
    if column.share("list") >= 0.3:
        return "list"
    if column.share("street") >= 0.5:
        return "address"
    return "text" if column.words >= 3.5 else "words" if _is_words(column) else "name"


def _find_date_parts(file: File) -> None:
    """A day and a month that only their ranges, and their place beside a year, give away."""
    for year in [column for column, role in file.roles.items() if role == "year"]:
        near = [c for c in file.columns if abs(c.place - year.place) <= 2 and not named_role(c)]
        days = [c for c in near if c.counts_within(0, 31) and c.span[1] >= 25]
        months = [c for c in near if (c.counts_within(0, 12) and c.span[1] >= 10) or c.mostly("month")]
        if days and months:
            file.roles[days[0]], file.roles[months[0]] = "day", "month"


def _find_personal_names(file: File) -> None:
    """Among the columns headed just `name`, or nothing that says more."""
    roles = file.roles
    open_ = [column for column, role in roles.items() if role in ("name", "words") and _is_words(column)]
    single = [column for column in open_ if column.words < 1.6]
    of_people = not {"sex", "birth_date", "age", "day"}.isdisjoint(roles.values())
    if not {"given_name", "surname"} & set(roles.values()) and single:
        best = max(single, key=lambda column: column.share("given_first"))
        neighbours = [column for column in single if any(other.place == column.place + 1 for other in single)]
        if best.share("given_first") >= _GIVEN_SHARE:
            roles[best] = "given_name"
        elif neighbours and (of_people or "date" in roles.values()):
            roles[neighbours[0]] = "given_name"
    for has, lacks in (("given_name", "surname"), ("surname", "given_name")):
        known = [column for column, role in roles.items() if role == has]
        if known and lacks not in roles.values():
            near = [
                c for c in open_ if roles[c] != has and c.words < 1.9 and abs(c.place - known[0].place) <= 2
            ]
            if near:
                roles[min(near, key=lambda c: (roles[c] != "name", c.share("given_first"), -c.distinct))] = (
                    lacks
                )
    unnamed = of_people and not {"given_name", "surname"} <= set(roles.values())
    for column in open_:
        is_known = max(column.share("given_first"), column.share("given_last")) >= _GIVEN_SHARE
        is_likely = is_known or (unnamed and "full_name" not in roles.values())
        if roles[column] in ("name", "words") and is_likely and column.has_few_words:
            roles[column] = "full_name"
