"""What the likely matches show once the fields are known: how values drift, and who is in a file twice."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from linkspec.starting.columns import File
from linkspec.starting.pairing import Field
from linkspec.starting.sample import ENOUGH_PAIRS, Pairs, beyond_chance, equal_share

# The levels of a date or number that drifts, as a payment's does between two banks.
_LADDERS: dict[str, dict[float, str]] = {
    "date": {days: f"difference <= {days}" for days in (1, 3, 10, 30)},
    "number": {share / 100: f"relative_difference <= {share}%" for share in (1, 3, 10, 30)},
}


def study(fields: Sequence[Field], pairs: Pairs) -> None:
    """Sets each field's agreement and levels, from the first file's pairs with the second, or with itself."""
    second = min(1, len(fields[0].members) - 1)
    for field in fields:
        _study(field, pairs, second)
    # Then again without the relatives. A field has no say in which pairs it is judged on.
    judged = [_probable([f for f in fields if f is not field], pairs, 0, second) for field in fields]
    for field, its_pairs in zip(fields, judged, strict=True):
        _study(field, its_pairs, second)


def duplicate_shares(
    files: Sequence[File], fields: Sequence[Field], across: Sequence[Pairs], within: Sequence[Pairs]
) -> list[float] | None:
    """For each file, about what share of its records have a duplicate in it. None if nothing shows that.

    Matches across the files show how alike two records of one entity are. About half are more alike than
    the median, where even twins seldom are, so duplicates are counted from there up, and scaled.
    """

    def balances(pairs: Pairs, left: int, right: int) -> NDArray[np.float64]:
        return _balance(fields, _probable(fields, pairs, left, right), left, right)

    matches = np.concatenate([balances(pairs, 0, other) for other, pairs in enumerate(across, 1)])
    if len(matches) < min(ENOUGH_PAIRS, max(3, min(file.rows for file in files) / 4)):
        return None
    # Among strangers too, each record has a nearest; but even the nearest of those differ on much.
    if np.sort(matches)[-ENOUGH_PAIRS:].mean() < 0.7 * sum(map(_bits, fields)):
        return None
    typical = np.median(matches) - 1e-9
    shares = []
    for number, (file, pairs) in enumerate(zip(files, within, strict=True)):
        found = np.sum(balances(pairs, number, number) >= typical) / np.mean(matches >= typical)
        # A record's duplicate is in the sample only as often as any record is.
        shares.append(min(float(found) * file.rows / file.sampled**2, 1.0))
    return shares


def _study(field: Field, pairs: Pairs, second: int) -> None:
    a, b = field.members[0], field.members[second]
    pairs = pairs.with_both(a, b)
    if field.role == "age":
        field.levels = ["exact", "difference <= 1", "difference <= 3"]
    if len(pairs) < ENOUGH_PAIRS:
        return
    field.agreement = equal_share(a, b, pairs)
    if field.role in _LADDERS:
        ladder = _LADDERS[field.role]
        gaps, wrong = (_gaps(field, each, 0, second) for each in (pairs, pairs.shuffled()))
        near = gaps[(gaps > 0) & (gaps <= max(ladder))]
        # Slips of the finger land anywhere. A delay or a fee lands near by.
        of_unequal = len(near) / max(int(np.sum(gaps > 0)), 1)
        by_chance = float(np.mean(wrong <= max(ladder)))
        drifts = len(near) >= 0.15 * len(gaps) and beyond_chance(of_unequal, by_chance) >= 0.4
        field.levels = ["exact", *ladder.values()] if drifts else []
        field.drift = float(np.quantile(near, 0.8)) if drifts else None


def _gaps(field: Field, pairs: Pairs, left: int, right: int) -> NDArray[np.float64]:
    """In days, or as a share of the larger number."""
    x, y = field.members[left].amounts[pairs.left], field.members[right].amounts[pairs.right]
    return np.asarray(abs(x - y) / (1 if field.type == "date" else np.maximum(abs(x), abs(y)).clip(1e-300)))


def _probable(fields: Sequence[Field], pairs: Pairs, left: int, right: int) -> Pairs:
    """Less the relatives and neighbours, who differ on most of what is a person's own."""
    own = [field for field in fields if not field.is_shared]
    return pairs.where(_balance(own, pairs, left, right) >= 0)


def _is_seldom_equal(field: Field) -> bool:
    return field.agreement is not None and field.agreement < 0.3


def _bits(field: Field) -> float:
    """Being close tells about half as much as being equal."""
    if field.drift is not None or (_is_seldom_equal(field) and field.members[0].has_words):
        return field.members[0].bits / 2
    return 0.0 if _is_seldom_equal(field) else field.members[0].bits


def _balance(fields: Sequence[Field], pairs: Pairs, left: int, right: int) -> NDArray[np.float64]:
    """The bits of the fields that agree, less those of the fields that differ."""
    total = np.zeros(len(pairs))
    for field in fields:
        a, b = field.members[left], field.members[right]
        agrees = a.codes[pairs.left] == b.codes[pairs.right]
        if field.drift is not None:
            agrees = _gaps(field, pairs, left, right) <= field.drift
        elif _is_seldom_equal(field) and a.has_words:
            sets = zip(a.word_sets(pairs.left), b.word_sets(pairs.right), strict=True)
            agrees = np.array([2 * len(x & y) >= len(x | y) for x, y in sets], bool)
        total += _bits(field) * (a.present[pairs.left] & b.present[pairs.right]) * np.where(agrees, 1, -1)
    return total
