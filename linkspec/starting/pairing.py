"""Which reading of each file is the same field: by their headings, their values, and their agreement."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from linkspec.catalogue.types import TYPES
from linkspec.starting.columns import Column
from linkspec.starting.guessing import named_role
from linkspec.starting.readings import Reading, quoted
from linkspec.starting.roles import TYPE_OF_ROLE, VAGUE, heading_words, is_meaningless
from linkspec.starting.sample import (
    ENOUGH_PAIRS,
    Pairs,
    Values,
    beyond_chance,
    closeness,
    common_words,
    containment,
    equal_share,
    value_overlap,
)

_LABELLED = ("category", "sex", "place", "month")
_PERSONAL = ("given_name", "middle_name", "surname")


@dataclass(eq=False)
class Field:
    """A field of the spec to be."""

    members: list[Values]  # one for each file
    role: str
    score: float
    shared: bool = False
    levels: list[str] = field(default_factory=list)
    agreement: float | None = None  # the share of likely matches that agree exactly
    drift: float | None = None  # the gap within which most of the others are, where they are close

    @property
    def type(self) -> str:
        return TYPE_OF_ROLE[self.role]

    @property
    def worth(self) -> float:
        """Roughly, the bits that the field brings to a match."""
        return self.score * self.members[0].bits

    @property
    def is_shared(self) -> bool:
        return self.shared or TYPES[self.type].shared


def pair_up(files: Sequence[Sequence[Values]], likely: Sequence[Pairs]) -> list[Field]:
    """`likely` has the first file's likely matches in each other file; for one file alone, within it."""
    first, *others = files
    best = [pairs.best() for pairs in likely]
    offers: dict[Values, list[list[tuple[float, Values]]]] = {}
    for a in first:
        scored = [
            [_score(a, b, pairs) for b in other] for other, pairs in zip(others or [[a]], best, strict=True)
        ]
        offers[a] = [sorted(filter(None, each), key=lambda offer: -offer[0]) for each in scored]
    taken: set[tuple[Column, int]] = set()

    def offer(a: Values) -> tuple[float, list[Values]] | None:
        free = [next((o for o in each if taken.isdisjoint(o[1].reading.claims)), None) for each in offers[a]]
        found = list(filter(None, free))
        if len(found) < len(free) or not taken.isdisjoint(a.reading.claims):
            return None
        return sum(score for score, _ in found) / len(found), [a, *(b for _, b in found)][: len(files)]

    fields = []
    while open_ := list(filter(None, map(offer, first))):
        score, members = max(open_, key=lambda each: each[0])
        taken.update(*(member.reading.claims for member in members))
        fields.append(Field(members, _role([member.reading for member in members]), score))
    if len(files) == 2:
        _join_parts(fields, files, best[0].first(), taken)
    return sorted(fields, key=lambda each: _place(each.members[0].reading))


def _place(reading: Reading) -> tuple[int, int]:
    return min(column.place for column in reading.columns), reading.half or 0


def _score(a: Values, b: Values, pairs: Pairs) -> tuple[float, Values] | None:
    """How surely `b` is `a`'s field, with `b` as it is then to be read. None if it is not."""
    x, y = a.reading, b.reading
    if not _comparable(x, y):
        return None
    overlap, chance = value_overlap(a, b)
    same_heading = _heading(x) is not None and _heading(x) == _heading(y)
    same_role = x.role == y.role and x.role not in VAGUE
    all_pairs = pairs.with_both(a, b)
    pairs = all_pairs.first()
    agreement = _agreement(a, b, pairs, chance)
    if (recoded := _recoded(a, b, all_pairs)) and (
        better := _agreement(a, recoded, pairs, value_overlap(a, recoded)[1])
    ) > max(agreement + 0.1, 0.5):
        b, agreement = recoded, better

    comparable = overlap > 0 or x.is_wordy or x.type in ("date", "number", "point", "email", "phone")
    if len(pairs) < ENOUGH_PAIRS:
        alike = x.type == y.type and (overlap >= 0.3 or x.type == "date")
        fits = (comparable and (same_heading or same_role)) or alike or (len(pairs) > 2 and agreement >= 0.6)
    else:
        # Even where the likely matches are relatives, a name or a birth date is what tells them apart.
        trusted = same_role and x.role != "identifier" and (overlap >= 0.1 or x.type == "point" or x is y)
        least = 0.3 if "code" in (x.type, y.type) else 0.15
        if same_heading or x is y:
            least = 0.04 if not x.columns[0].has_few_values else 0.2 if x is y else 0.1
        noise = 3 * math.sqrt(max(chance, 0.02) / (1 - min(chance, 0.99)) / len(pairs))
        fits = trusted or agreement >= max(least, noise)
    if not fits:
        return None
    hints = 0.15 * same_heading + 0.1 * same_role + 0.1 * overlap
    return agreement + hints + _preference(x) + _preference(y), b


def _preference(reading: Reading) -> float:
    """A date or a point beats its parts, which agree more often; a person's name is best in parts."""
    if reading.type in ("date", "point"):
        return 0.2
    return 0.1 if reading.half is not None and not reading.makeshift else 0.0


def _comparable(x: Reading, y: Reading) -> bool:
    kinds = {TYPES[x.type].kind, TYPES[y.type].kind}
    if len(kinds) > 1 and kinds & {"date", "point"}:
        return False
    for one, other in ((x, y), (y, x)):
        if one.makeshift and (other.makeshift or (one.half is None and len(other.columns) > 1)):
            return False
        if one.half is not None and other.half is None and other.role not in (*_PERSONAL, "words", "name"):
            return False
        if one.half is not None and other.half is None and other.columns[0].words >= 1.9:
            return False
    return True


def _heading(reading: Reading) -> tuple[str, int | None] | None:
    name = reading.columns[0].name
    return None if is_meaningless(name) else (heading_words(name).replace(" ", ""), reading.half)


def _agreement(a: Values, b: Values, pairs: Pairs, chance: float) -> float:
    """From 0 to 1. Common words, or close amounts, count for half as much as exact agreement."""
    exact = beyond_chance(equal_share(a, b, pairs), chance)
    loose = 0.0
    if a.has_words or b.has_words:
        few = pairs.where(slice(200))
        if seen := common_words(a, b, few):
            loose = beyond_chance(seen, common_words(a, b, few.shuffled()))
    elif a.reading.type == b.reading.type in ("date", "number"):
        loose = closeness(a, b, pairs)
    return exact + max(loose - exact, 0) / 2


def _recoded(a: Values, b: Values, pairs: Pairs) -> Values | None:
    """`b` in the labels of `a`, where the likely matches show what each of its own stands for."""
    if a is b or len(pairs) < ENOUGH_PAIRS:
        return None
    if not all(each.reading.role in _LABELLED and each.reading.columns[0].has_few_values for each in (a, b)):
        return None
    totals = Counter(b.labels[pairs.right])
    seen = Counter(zip(b.labels[pairs.right], a.labels[pairs.left], strict=True))
    meanings = {own: other for (own, other), n in sorted(seen.items()) if n >= 3 and n > 0.6 * totals[own]}
    plain, changes = b.plain.copy(), []
    for own, other in meanings.items():
        if own.lower() != other.lower():
            plain[b.labels == own] = a.plain[np.argmax(a.labels == other)]
            changes += [own, other]
    if not changes or len(set(meanings.values())) < 2 or not "".join(changes).isprintable():
        return None
    expression = f"recode({b.reading.expression}, {', '.join(map(quoted, changes))})"
    return replace(b, reading=replace(b.reading, expression=expression), plain=plain)


def _role(readings: Sequence[Reading]) -> str:
    """A heading counts for more than a guess, and a precise role for more than a vague one."""
    if len({TYPES[reading.type].kind for reading in readings}) > 1:
        # Text can hold any value, where a number or a list cannot.
        readings = [reading for reading in readings if TYPES[reading.type].kind == "text"] or readings

    def rank(reading: Reading) -> tuple[bool, ...]:
        named = named_role(reading.columns[0]) == reading.role
        return named and reading.role not in ("name", "code"), reading.role not in VAGUE, reading.half is None

    return max(readings, key=rank).role


def _join_parts(
    fields: Sequence[Field], files: Sequence[Sequence[Values]], pairs: Pairs, taken: set[tuple[Column, int]]
) -> None:
    """Where one file has in a column what the other has in several, such as a number and a street."""
    for side, sided in enumerate((pairs, Pairs(pairs.right, pairs.left, pairs.similarity))):
        for each in fields:
            own, whole = each.members[side], each.members[1 - side]
            if not (whole.has_words and own.reading.is_bare):
                continue
            parts = [own] + [
                part
                for part in files[side]
                if part.reading.is_bare
                and taken.isdisjoint(part.reading.claims)
                and containment(part, whole, sided) >= 0.5
            ]
            joined = _joined(sorted(parts, key=lambda part: _place(part.reading)))
            both = sided.with_both(own, whole)
            if parts[1:] and common_words(joined, whole, both) > common_words(own, whole, both):
                each.members[side] = joined
                each.role = whole.reading.role
                taken |= joined.reading.claims


def _joined(parts: Sequence[Values]) -> Values:
    expression = "concat({})".format(', " ", '.join(part.reading.expression for part in parts))
    reading = Reading(expression, "text", tuple(part.reading.columns[0] for part in parts))
    texts = zip(*(part.plain for part in parts), strict=True)
    plain = np.array([" ".join(filter(None, words)) for words in texts], object)
    return Values(reading, plain, plain, np.full(len(plain), np.nan))
