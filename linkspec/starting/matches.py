"""What the likely matches show once the fields are known: how values drift, and who is in a file twice."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from linkspec.starting.columns import File
from linkspec.starting.pairing import Field
from linkspec.starting.sample import ENOUGH_PAIRS, Pairs, equal_share

_DAYS = (1, 3, 10, 30)
_SHARES = (1, 3, 10, 30)


def probable(fields: Sequence[Field], pairs: Pairs, left: int, right: int) -> Pairs:
    """Less the relatives and neighbours, who differ on most of what is a person's own."""
    own = [each for each in fields if not each.is_shared]
    return pairs.where(_balance(own, pairs, left, right) >= 0)


def measure(fields: Sequence[Field], pairs: Pairs) -> None:
    """Sets each field's agreement, from pairs of the first file with the second, or with itself."""
    second = min(1, len(fields[0].members) - 1)

    def agreement(field: Field, pairs: Pairs) -> float | None:
        a, b = field.members[0], field.members[second]
        pairs = pairs.with_both(a, b)
        return equal_share(a, b, pairs) if len(pairs) >= ENOUGH_PAIRS else None

    for field in fields:
        field.agreement = agreement(field, pairs)
    # Then again without the relatives. A field has no say in which pairs it is judged on.
    judged = [
        probable([other for other in fields if other is not field], pairs, 0, second) for field in fields
    ]
    for field, its_pairs in zip(fields, judged, strict=True):
        field.agreement = agreement(field, its_pairs) or field.agreement


def set_levels(field: Field, pairs: Pairs) -> None:
    """Where those of the field's type would not serve."""
    a, b = field.members[0], field.members[:2][-1]
    pairs = pairs.with_both(a, b)
    if field.role == "age":
        field.levels = ["exact", "difference <= 1", "difference <= 3"]
    if field.agreement is None or field.role not in ("date", "number"):
        return

    def near(pairs: Pairs) -> float:
        x, y = a.amounts[pairs.left], b.amounts[pairs.right]
        reach = _DAYS[-1] if field.type == "date" else _SHARES[-1] / 100 * np.maximum(abs(x), abs(y))
        return float(np.mean((x != y) & (abs(x - y) <= reach)))

    # Slips of the finger land anywhere. A delay or a fee lands near by.
    if near(pairs) >= max(0.15, 0.5 * (1 - field.agreement), near(pairs.shuffled()) * (1 - field.agreement)):
        if field.type == "date":
            field.levels = ["exact", *(f"difference <= {days}" for days in _DAYS)]
        else:
            field.levels = ["exact", *(f"relative_difference <= {share}%" for share in _SHARES)]


def duplicate_shares(
    files: Sequence[File], fields: Sequence[Field], across: Sequence[Pairs], within: Sequence[Pairs]
) -> list[float] | None:
    """For each file, about what share of its records have a duplicate in it. None if nothing shows that.

    Matches across the files show how alike two records of one entity are. About half are more alike than
    the median, where even twins seldom are, so duplicates are counted from there up, and scaled.
    """
    balances = np.concatenate([_balance(fields, pairs, 0, other) for other, pairs in enumerate(across, 1)])
    if len(balances) < min(ENOUGH_PAIRS, max(3, min(file.rows for file in files) / 4)):
        return None
    # Among strangers too, each record has a nearest; but those two differ about as much as they agree.
    telling = sum(each.members[0].bits for each in fields if _is_often_equal(each))
    if np.sort(balances)[-ENOUGH_PAIRS:].mean() < 0.7 * telling:
        return None
    typical = np.median(balances) - 1e-9
    seen = np.mean(balances >= typical)
    shares = []
    for number, (file, pairs) in enumerate(zip(files, within, strict=True)):
        pairs = probable(fields, pairs, number, number)
        found = np.sum(_balance(fields, pairs, number, number) >= typical)
        # A record's duplicate is in the sample only as often as any record is.
        shares.append(min(float(found / file.sampled / seen) * file.rows / file.sampled, 1.0))
    return shares


def _is_often_equal(field: Field) -> bool:
    return field.agreement is None or field.agreement >= 0.3


def _balance(fields: Sequence[Field], pairs: Pairs, left: int, right: int) -> NDArray[np.float64]:
    """The bits of the fields that agree, less those of the fields that differ."""
    total = np.zeros(len(pairs))
    for each in fields:
        a, b = each.members[left], each.members[right]
        if _is_often_equal(each):
            same = a.codes[pairs.left] == b.codes[pairs.right]
            known = a.present[pairs.left] & b.present[pairs.right]
            total -= np.log2(each.members[0].chance) * known * np.where(same, 1, -1)
    return total
