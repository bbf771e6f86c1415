"""Checks the numbers that a spec gives the model and the rule: m, u, p and the error bounds."""

from __future__ import annotations

import unicodedata
from typing import Any

from lark import Tree

from linkspec.language.names import suggestion
from linkspec.language.outline import Outline, repeated
from linkspec.language.spec import DEFAULT_STRENGTH, Bounds, Probability
from linkspec.language.syntax import (
    branches,
    canonical,
    mistake,
    number_of,
    text_of,
    tokens,
    whole_number,
    written,
)

# Each bound by its spelling, with its field of `Bounds`.
BOUNDS = {
    "mu": "mu", "μ": "mu",
    "lambda": "lambda_", "λ": "lambda_",
    "omega": "omega", "ω": "omega",
    "omega1": "omega1", "ω1": "omega1",
    "omega2": "omega2", "ω2": "omega2",
    "precision": "precision", "recall": "recall", "review": "review", "pairs": "pairs",
}  # fmt: skip
_FLOORS = ("precision", "recall")
_COUNTS = ("review", "pairs")


def check_belief(belief: Tree, name: str) -> Probability:
    amount, *strength = branches(belief)
    value, fixed = number_of(amount), tokens(belief)[0] == "="
    if not 0 < value < 1:
        fix = "write one close to it, such as 0.999 or 0.001: at 0 or 1 a weight would be infinite"
        raise mistake(
            amount, f"{name} must lie strictly between 0 and 1", fix if value in (0, 1) else _as_share(amount)
        )
    if not strength:
        return Probability(value, fixed, DEFAULT_STRENGTH)
    if fixed:
        fix = f"write `{name} ~ {written(amount)}` for a prior, or remove the strength"
        raise mistake(strength[0], f"`=` fixes {name}, so it has no strength", fix)
    if number_of(strength[0]) <= 0:
        raise mistake(
            strength[0], "a strength is a number of pairs, above 0", "write one such as `strength 100`"
        )
    return Probability(value, fixed, float(number_of(strength[0])))


def check_bounds(outline: Outline) -> Bounds:
    values: dict[str, Any] = {}
    seen: dict[str, Tree] = {}
    for bound in (bound for statement in outline.all("errors") for bound in branches(statement)):
        with outline.report.part():
            token, operator = tokens(bound)
            name = unicodedata.normalize("NFKC", text_of(token))  # the micro sign is not the letter μ
            if name not in BOUNDS:
                raise mistake(token, f"there is no bound `{name}`", suggestion(name, BOUNDS, "bounds"))
            if (key := BOUNDS[name]) in seen:
                raise repeated(bound, seen[key], f"the bound on {name}")
            seen[key] = bound
            values[key] = 0  # so that a mistake in it is not also blamed on a bound that is lacking
            amount, wanted = branches(bound)[0], ">=" if key in _FLOORS else "<="
            if canonical(operator) != wanted:
                message = f"{name} is bounded from {'below' if key in _FLOORS else 'above'}, by `{wanted}`"
                raise mistake(operator, message, f"write `{name} {wanted} {written(amount)}`")
            if key in _COUNTS:
                values[key] = whole_number(amount, f"the number of pairs in `{name}`", 0)
            elif 0 <= (value := number_of(amount)) <= 1:
                values[key] = float(value)
            else:
                raise mistake(amount, f"{name} is a share, from 0 to 1", _as_share(amount))
    return Bounds(**values)


def _as_share(amount: Tree) -> str:
    if 1 < number_of(amount) < 100 and not written(amount).endswith("%"):
        return f"did you mean {written(amount)}%?"
    return "write a share, such as 0.05 or 5%"
