"""Whether one test takes every pair that another would. It says yes only where that is certain."""

from __future__ import annotations

import math
from itertools import islice

from linkspec.catalogue.comparators import COMPARATORS
from linkspec.language.expressions import Constant, Expr, FieldValue, Operation, Test, walk

_LARGEST_STUDIED = 100  # parts of a test
# (a, b): f. A pair that passes `a` at threshold t passes `b` at f × t.
_LOOSER = {
    ("levenshtein", "damerau"): 1,
    ("damerau", "levenshtein"): 2,
    ("jaro", "jaro_winkler"): 1,
    ("jaccard", "cosine"): 1,
    ("swapped", "crossed"): 1,
}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "="}

# The ends are (number, nudge), so that an open end sorts just inside a closed one.
_End = tuple[float, int]
_Range = tuple[Expr, _End, _End]


def can_study(test: Expr) -> bool:
    return next(islice(walk(test), _LARGEST_STUDIED, None), None) is None


def alternatives(test: Expr) -> list[Expr]:
    if isinstance(test, Operation) and test.operator == "or":
        return [part for operand in test.operands for part in alternatives(operand)]
    return [test]


def passes_equal(test: Expr, field: str) -> bool:
    """Whether a pair with equal values of the field is sure to pass."""
    return implies(Test("boolean", "exact", field), test)


def implies(strict: Expr, loose: Expr) -> bool:
    known: dict[tuple[int, int], bool] = {}

    def holds(a: Expr, b: Expr) -> bool:
        if (id(a), id(b)) not in known:
            known[id(a), id(b)] = decide(a, b)
        return known[id(a), id(b)]

    def decide(a: Expr, b: Expr) -> bool:
        if parts := _operands(a, "or"):
            return all(holds(part, b) for part in parts)
        if parts := _operands(b, "and"):
            return all(holds(a, part) for part in parts)
        if _operands(a, "not") and _operands(b, "not"):
            return holds(_operands(b, "not")[0], _operands(a, "not")[0])
        return (
            any(holds(a, part) for part in _operands(b, "or"))
            or any(holds(part, b) for part in _operands(a, "and"))
            or _simply_implies(a, b)
        )

    return holds(strict, loose)


def _operands(test: Expr, operator: str) -> tuple[Expr, ...]:
    return test.operands if isinstance(test, Operation) and test.operator == operator else ()


def _simply_implies(a: Expr, b: Expr) -> bool:
    if a == b or b == Constant("boolean", True):
        return True
    outer = _range(b)
    if field := _equal_field(a):
        if isinstance(b, Test):
            return b.field == field and COMPARATORS[b.comparator].passes_equal
        if outer and _both_sides(_operands(outer[0], "-")) == field:
            return outer[1] <= (0, 0) <= outer[2]
        return _equal_field(b) == field
    if isinstance(a, Test) and isinstance(b, Test):
        return _test_implies(a, b)
    inner = _range(a)
    if inner and isinstance(b, Test) and b.comparator == "difference":
        reach = max(abs(inner[1][0]), abs(inner[2][0]))
        return _both_sides(_operands(inner[0], "-")) == b.field and reach <= (b.threshold or 0)
    return bool(inner and outer and inner[0] == outer[0] and outer[1] <= inner[1] and inner[2] <= outer[2])


def _test_implies(a: Test, b: Test) -> bool:
    factor = 1 if a.comparator == b.comparator else _LOOSER.get((a.comparator, b.comparator))
    if factor is None or (a.field, a.grams, a.other) != (b.field, b.grams, b.other):
        return False
    if a.threshold is None or b.threshold is None:
        return True
    if COMPARATORS[a.comparator].operator == "<=":
        return a.threshold * factor <= b.threshold
    if a.comparator == "overlap" and (a.threshold < 1) != (b.threshold < 1):
        return b.threshold == 1  # a share and a count: any share is one token at least
    return a.threshold >= b.threshold


def _equal_field(test: Expr) -> str | None:
    """The field, if the test passes just the pairs that agree on it."""
    if isinstance(test, Test):
        is_exact = test.comparator == "exact" or (
            test.threshold == 0 and test.comparator in ("levenshtein", "damerau")
        )
        return test.field if is_exact else None
    return _both_sides(_operands(test, "="))


def _both_sides(operands: tuple[Expr, ...]) -> str | None:
    match operands:
        case (FieldValue() as one, FieldValue() as other) if (
            one.name == other.name and one.side != other.side
        ):
            return one.name
    return None


def _range(test: Expr) -> _Range | None:
    if not isinstance(test, Operation) or not test.operands or test.operands[0].kind != "number":
        return None
    match test.operator, test.operands:
        case "between", (
            value,
            Constant(value=int() | float() as low),
            Constant(value=int() | float() as high),
        ):
            return value, (low, 0), (high, 0)
        case operator, (value, Constant(value=int() | float() as end)) if operator in _MIRRORED:
            return _half_range(value, operator, end)
        case operator, (Constant(value=int() | float() as end), value) if operator in _MIRRORED:
            return _half_range(value, _MIRRORED[operator], end)
    return None


def _half_range(value: Expr, operator: str, end: float) -> _Range:
    low = (-math.inf, 0) if "<" in operator else (end, int(operator == ">"))
    high = (math.inf, 0) if ">" in operator else (end, -int(operator == "<"))
    return value, low, high
