"""Columns that repeat one another would count the same evidence twice; those that go together are `shared`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from linkspec.starting.pairing import Field
from linkspec.starting.sample import Pairs, Values, beyond_chance, containment, equal_share, same_record

_ENOUGH_RECORDS = 20


def wholes(file: Sequence[Values]) -> Iterator[tuple[Values, list[Values]]]:
    """Each column that is mostly made of two or more others, with those: a full name beside its parts."""
    bare = [values for values in file if values.reading.is_bare]
    for whole in (values for values in bare if values.has_words):
        pairs = same_record([whole], 200)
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
    for each in sorted(fields, key=_worth, reverse=True):
        source = next((other for other in kept if _follows(each, other, fields)), None)
        if source:
            yield each, source
        else:
            kept.append(each)


def mark_shared(fields: Sequence[Field]) -> None:
    """Fields on which different entities agree when they agree on an address, a phone or the like."""
    homes = [each for each in fields if each.is_shared and each.type != "family_name"]
    for each in fields:
        if each.is_shared or each.role == "sex":
            continue
        if any(_agreement_given(each, home, fields) >= 0.5 for home in homes):
            if each.role == "words":
                each.role = "place"
            else:
                each.shared = True


def _worth(field: Field) -> tuple[bool, bool, float]:
    values = field.members[0]
    # A title says little more than sex does, and changes.
    return (
        field.type == "date",
        values.reading.half is None,
        round(values.bits + 3 * (field.role == "sex"), 1),
    )


def _follows(field: Field, other: Field, fields: Sequence[Field]) -> bool:
    a, b = field.members[0], other.members[0]
    pairs = same_record([a, b])
    if (
        len(pairs) < max(5, 0.8 * min(a.present.sum(), len(same_record([a]))))
        or a.present.mean() > b.present.mean() + 0.2
    ):
        return False
    if beyond_chance(equal_share(a, b, pairs), equal_share(a, b, pairs.shuffled())) >= 0.85:
        return True
    if beyond_chance(_start_share(a, b, pairs), _start_share(a, b, pairs.shuffled())) >= 0.85:
        return True
    if _rank_correlation(a, b, pairs) >= 0.95:
        return True
    if other.role == "sex" and field.type == "category":
        return _agreement_given(other, field, fields) >= 0.8
    # The model allows for what shared fields have in common, and for the sex that a given name implies.
    if other.is_shared and other.type != "family_name" or field.role == "sex":
        return False
    return _agreement_given(field, other, fields) >= 0.95


def _start_share(a: Values, b: Values, pairs: Pairs) -> float:
    return float(
        np.mean([y.startswith(x) for x, y in zip(a.plain[pairs.left], b.plain[pairs.right], strict=True)])
    )


def _rank_correlation(a: Values, b: Values, pairs: Pairs) -> float:
    both = np.array([a.amounts[pairs.left], b.amounts[pairs.right]])
    both = both[:, np.isfinite(both).all(axis=0)]
    if both.shape[1] < _ENOUGH_RECORDS / 2 or not np.ptp(both, axis=1).all():
        return 0.0
    ranks = [np.searchsorted(np.sort(amounts), amounts) for amounts in both]
    return abs(float(np.corrcoef(ranks)[0, 1]))


def _agreement_given(field: Field, given: Field, fields: Sequence[Field]) -> float:
    """Beyond chance, how far records of different entities agree on `field` when they agree on `given`."""
    a, b = field.members[0], given.members[0]
    records = np.flatnonzero(a.present & b.present)
    records = records[np.argsort(b.codes[records], kind="stable")]
    pairs = Pairs(records[:-1], records[1:], np.ones(len(records))[1:])
    pairs = pairs.where(b.codes[pairs.left] == b.codes[pairs.right])
    if len(pairs) < _ENOUGH_RECORDS or beyond_chance(equal_share(a, a, pairs), a.chance) < 0.3:
        return 0.0
    differs, agrees = np.zeros((2, len(pairs)), bool)
    for other in fields:
        values = other.members[0]
        if other is not field and other is not given and not other.is_shared and values.chance < 0.05:
            known = values.present[pairs.left] & values.present[pairs.right]
            same = values.codes[pairs.left] == values.codes[pairs.right]
            differs |= known & ~same
            agrees |= known & same
    apart = pairs.where(differs & ~agrees)
    # Where nearly all such pairs are duplicates, the few that look different are only badly typed.
    if len(apart) < max(_ENOUGH_RECORDS, 0.25 * len(pairs)):
        return 0.0
    return beyond_chance(equal_share(a, a, apart), a.chance)
