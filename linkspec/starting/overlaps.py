"""Columns that repeat one another would count evidence twice; those that go together are `shared`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import permutations

import numpy as np

from linkspec.starting.guessing import named_role
from linkspec.starting.pairing import Field
from linkspec.starting.sample import Pairs, Values, beyond_chance, containment, equal_share, same_record

_ENOUGH_RECORDS = 20
# Roles that belong to one entity, and so can show that two records are of different ones.
_OWN = ("given_name", "full_name", "name", "birth_date", "date", "identifier", "email", "text")


def wholes(file: Sequence[Values]) -> Iterator[tuple[Values, list[Values]]]:
    """Each column that is mostly made of two or more others, with those: a full name beside its parts."""
    bare = [values for values in file if values.reading.is_bare]
    for whole in (values for values in bare if values.has_words):
        pairs = same_record([whole]).where(slice(200))
        parts = [
            part
            for part in bare
            if part.reading.columns[0].words < whole.reading.columns[0].words - 0.3
            and containment(part, whole, pairs) >= 0.7
        ]
        if len(parts) > 1:
            sets = [values.word_sets(pairs.left) for values in (whole, *parts)]
            rest = [len(words.difference(*others)) / len(words) for words, *others in zip(*sets, strict=True)]
            if np.mean(rest) <= 0.4:
                yield whole, parts


def derived(fields: Sequence[Field]) -> Iterator[tuple[Field, Field]]:
    """Each field that adds nothing to another, with that other. Judged in the first file."""
    kept: list[Field] = []
    for each in sorted(fields, key=_precedence, reverse=True):
        if source := next((other for other in kept if _follows(each, other, fields)), None):
            yield each, source
        else:
            kept.append(each)


def mark_shared(fields: Sequence[Field]) -> None:
    """Fields on which different entities agree together, as a household does, whatever their type."""
    _order_names(fields)
    open_ = [each for each in fields if each.role not in (*_OWN, "sex", "day", "month", "year", "age")]
    together = [
        pair
        for pair in permutations(open_, 2)
        if not all(each.is_shared for each in pair) and _agreement_given(*pair, fields) >= 0.4
    ]
    for each in (each for pair in together for each in pair if not each.is_shared):
        if each.role == "words":
            each.role = "place"
        else:
            each.shared = True


def _order_names(fields: Sequence[Field]) -> None:
    """Where no heading says which name is which, the surname is the one that neighbours have in common."""
    given, surname = (next((f for f in fields if f.role == role), None) for role in ("given_name", "surname"))
    if not given or not surname:
        return
    readings = [member.reading for member in given.members + surname.members]
    if any(named_role(reading.columns[0]) == reading.role for reading in readings):
        return
    homes = [each for each in fields if each.role in ("address", "postcode", "phone", "point", "code")]
    others = [each for each in fields if each not in (given, surname)]
    of_given, of_surname = (
        max((_agreement_given(name, home, others) for home in homes), default=0) for name in (given, surname)
    )
    if of_given > of_surname + 0.2:
        given.role, surname.role = surname.role, given.role


def _precedence(field: Field) -> tuple[bool, bool, float]:
    values = field.members[0]
    # A title says little more than sex does, and changes.
    bits = values.bits + 3 * (field.role == "sex")
    return field.type == "date", values.reading.half is None, round(bits, 1)


def _follows(field: Field, other: Field, fields: Sequence[Field]) -> bool:
    a, b = field.members[0], other.members[0]
    pairs = same_record([a, b])
    # What stands in for the other's gaps is worth keeping.
    if len(pairs) < 5 or np.sum(a.present & b.present) < 0.8 * a.present.sum():
        return False
    if beyond_chance(_part_share(a, b, pairs), _part_share(a, b, pairs.shuffled())) >= 0.85:
        return True
    if _rank_correlation(a, b, pairs) >= 0.95:
        return True
    if other.role == "sex" and field.type == "category":
        return _agreement_given(other, field, fields) >= 0.8
    # The model allows for what shared fields have in common, and for the sex that a given name implies.
    if (
        field.is_shared
        or field.role == "sex"
        or other.type in ("address", "postcode", "place", "phone", "point")
    ):
        return False
    return _agreement_given(field, other, fields) >= 0.95


def _part_share(a: Values, b: Values, pairs: Pairs) -> float:
    """How often `a` is `b`, its start, or its month or day."""
    texts = zip(a.plain[pairs.left], b.plain[pairs.right], strict=True)
    if b.reading.type == "date":
        return float(np.mean([y.startswith(x) or x.zfill(2) in (y[4:6], y[6:]) for x, y in texts]))
    return float(np.mean([y.startswith(x) for x, y in texts]))


def _rank_correlation(a: Values, b: Values, pairs: Pairs) -> float:
    both = np.array([a.amounts[pairs.left], b.amounts[pairs.right]])
    both = both[:, np.isfinite(both).all(axis=0)]
    if both.shape[1] < _ENOUGH_RECORDS / 2 or not np.ptp(both, axis=1).all():
        return 0.0
    ranks = [np.searchsorted(np.sort(amounts), amounts) for amounts in both]
    return abs(float(np.corrcoef(ranks)[0, 1]))


def _agreement_given(field: Field, given: Field, fields: Sequence[Field]) -> float:
    """Beyond chance, how far records of different entities agree on `field` when they agree on `given`."""
    a = field.members[0]
    pairs = given.members[0].equal_pairs.with_both(a, a)
    if len(pairs) < _ENOUGH_RECORDS or beyond_chance(equal_share(a, a, pairs), a.chance) < 0.15:
        return 0.0
    # Of a value that dozens of records have, two holders are seldom one entity.
    if given.members[0].chance * len(a.plain) >= 25:
        return beyond_chance(equal_share(a, a, pairs), a.chance)
    differs, agrees = np.zeros((2, len(pairs)), bool)
    for other in fields:
        values = other.members[0]
        if other not in (field, given) and other.role in _OWN and values.chance < 0.05:
            known = values.present[pairs.left] & values.present[pairs.right]
            alike = values.resembles(pairs)
            differs |= known & ~alike
            agrees |= known & alike
    apart = pairs.where(differs & ~agrees)
    # Where nearly all such pairs are duplicates, the few that look different are only badly typed.
    if len(apart) < max(_ENOUGH_RECORDS, 0.2 * len(pairs)):
        return 0.0
    return beyond_chance(equal_share(a, a, apart), a.chance)
