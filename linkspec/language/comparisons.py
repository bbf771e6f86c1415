"""Checks `compare` groups, and gives every other compared field the levels of its type."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from lark import Tree

from linkspec import limits
from linkspec.catalogue.comparators import COMPARATORS
from linkspec.catalogue.levels import default_levels
from linkspec.language.diagnostics import Mistake
from linkspec.language.expressions import Expr, Test, fields_in
from linkspec.language.implication import alternatives, can_study, implies, passes_equal
from linkspec.language.names import as_typed
from linkspec.language.outline import Outline, repeated
from linkspec.language.pairs import LevelTyper
from linkspec.language.parser import parse_statement
from linkspec.language.probabilities import check_belief
from linkspec.language.spec import Comparison, Level
from linkspec.language.syntax import branches, keyword, line_of, mistake, text_of, tokens, written

_ROUNDING = 1e-9
_Written = list[tuple[Level, Tree]]  # each level, with where it is written


def compare_statements(outline: Outline) -> dict[str, Tree]:
    """Each `compare`, by its field."""
    found: dict[str, Tree] = {}
    for statement in outline.all("compare"):
        with outline.report.part():
            name = tokens(statement, "NAME")[0]
            if (field := outline.field(name)) in found:
                raise repeated(name, tokens(found[field], "NAME")[0], f"`compare {field}`", "merge the two")
            found[field] = statement
    return found


def check_comparisons(
    outline: Outline, statements: Mapping[str, Tree], compared: Sequence[str]
) -> list[Comparison]:
    first_of_type = {outline.field_types[field]: as_typed(field) for field in reversed(compared)}
    comparisons = []
    for field in compared:
        typer = LevelTyper(field, outline.field_types, outline.is_excused)
        if statement := statements.get(field):
            line, levels = line_of(statement), _written_levels(statement, typer, outline)
        else:
            line = line_of(outline.fields[field])
            texts = "\n".join(default_levels(outline.field_types[field], first_of_type))
            defaults = branches(parse_statement("compare field {\n" + texts + "\n}"))
            levels = [replace(_level(node, typer), line=line) for node in defaults]
        if not levels or levels[-1].test:
            levels.append(Level("else", None, line, text="else"))
        comparisons.append(Comparison(field, tuple(levels), line, written=statement is not None))
    return comparisons


def _level(node: Tree, typer: LevelTyper) -> Level:
    test = branches(node)[0]
    text = written(test)
    label = text_of(tokens(node)[0]) if tokens(node) else text
    if label.strip().casefold() == "missing" or text == "missing":
        fix = "remove this line" if text == "missing" else "choose another label"
        raise mistake(node, "`missing` is the level of pairs that lack a value, and is always implied", fix)
    if not label.strip():
        raise mistake(node, "a label cannot be blank", "write one, or leave it out")
    if text == "else":
        return Level(label, None, line_of(node), text=text)
    if label == "else":
        raise mistake(node, "`else` is the label of the last level", "choose another label")
    expr = typer.typed(test, "boolean")
    if expr.kind != "boolean" or not fields_in(expr := typer.check(test, "boolean")):
        field = as_typed(typer.field)
        fix = f"write a test such as `exact`, or a condition such as `left.{field} = right.{field}`"
        raise mistake(test, "this is not a test of the two records", fix)
    return Level(label, expr, line_of(node), text=text)


def _written_levels(statement: Tree, typer: LevelTyper, outline: Outline) -> list[Level]:
    report, field = outline.report, typer.field
    groups: list[list[Tree]] = []  # a level, then its m and u
    for item in branches(statement):
        with report.part():
            if item.data == "level":
                groups.append([item])
            elif groups:
                groups[-1].append(item)
            else:
                raise mistake(
                    item,
                    f"this {keyword(item)} belongs to no level",
                    "put a test, such as `exact`, before it",
                )
    tests = [node for node, *_ in groups if written(branches(node)[0]) != "else"]
    levels: _Written = []
    with report.part():
        if not tests:
            fix = (
                f"add a test such as `exact`; to leave the field out, write `compare {as_typed(field)} never`"
            )
            raise mistake(tokens(statement, "NAME")[0], f"`{field}` has no test to compare it by", fix)
        if len(tests) >= limits.MAX_LEVELS:
            message = f"a comparison can have at most {limits.MAX_LEVELS} levels, with `else`"
            raise mistake(tests[limits.MAX_LEVELS - 1], message, "merge some of them")
        for node, *chances in groups:
            given = _chances(chances, outline)
            with report.part():
                level = replace(_level(node, typer), **given)
                _check_reachable(level, node, levels, field)
                if len(given) == len(chances):
                    levels.append((level, node))
        for letter in ("m", "u"):
            with report.part():
                _check_sum(letter, levels, field, whole=len(levels) == len(groups))
        _check_agreement(levels, field)
    return [level for level, _ in levels]


def _chances(chances: Sequence[Tree], outline: Outline) -> dict[str, Any]:
    given = {}
    for letter in ("m", "u"):
        with outline.report.part():
            if chance := outline.once([chance for chance in chances if keyword(chance) == letter]):
                given[letter] = check_belief(branches(chance)[0], letter)
    return given


def _check_reachable(level: Level, node: Tree, earlier: _Written, field: str) -> None:
    def unreachable(taker: Tree, why: str, fix: str) -> Mistake:
        message = f"no pair can reach this level of `{field}`"
        return mistake(node, message, fix, "so none is left for this test", (taker, why))

    for before, where in earlier:
        if before.test is None:
            raise unreachable(where, "takes every pair that is left", "make `else` the last level")
    if level.test and can_study(level.test):
        studied = [
            (before.test, where) for before, where in earlier if before.test and can_study(before.test)
        ]
        takers = [
            next(((test, where) for test, where in studied if implies(part, test)), None)
            for part in alternatives(level.test)
        ]
        if all(takers) and takers[0]:
            test, where = takers[0]
            if len(takers) > 1:
                raise unreachable(
                    where, "the levels above take every such pair", "put the stricter test first"
                )
            if implies(test, level.test):
                raise unreachable(where, "takes the very same pairs", "remove one of them")
            raise unreachable(where, _reach(test), "put the stricter test first")
    for before, where in earlier:
        if before.label == level.label:
            raise repeated(node, where, f"the label `{level.label}`", "rename one of them")


def _reach(test: Expr) -> str:
    if isinstance(test, Test) and test.threshold is not None:
        direction = "more" if COMPARATORS[test.comparator].operator == ">=" else "less"
        return f"takes every pair that scores {test.threshold:g} or {direction}"
    return "takes every pair that would pass the later test"


def _check_sum(letter: str, levels: _Written, field: str, whole: bool) -> None:
    given = [(chance.value, node) for level, node in levels if (chance := getattr(level, letter))]
    if not given:
        return
    total, last = sum(value for value, _ in given), given[-1][1]
    message = f"the {letter} values of `{field}` sum to {total:.10g}"
    covers_all = len(given) == len(levels) and levels[-1][0].test is None
    if total > 1 + _ROUNDING:
        fix = (
            f"lower them: each {letter} is the share of pairs at that level alone, not at that level or above"
        )
        raise mistake(last, f"{message}, which is more than 1", fix)
    if whole and covers_all and total < 1 - _ROUNDING:
        raise mistake(
            last, f"{message}, not 1", f"leave out the {letter} of `else`, which then takes the rest"
        )
    if whole and not covers_all and total > 1 - _ROUNDING:
        raise mistake(last, f"{message}, which leaves nothing for its other levels or `else`", "lower them")


def _check_agreement(levels: _Written, field: str) -> None:
    """A loose level may count against a match; that level and all the stricter ones together may not."""
    m = u = 0.0
    for level, node in levels:
        if not (level.test and can_study(level.test) and passes_equal(level.test, field)):
            continue
        if not (level.m and level.u):
            return
        m, u = m + level.m.value, u + level.u.value
        if m < u - _ROUNDING * u:
            raise mistake(
                node,
                f"m is below u, so agreeing on `{field}` would count against a match",
                "swap them: m is how often matches reach this level, and u how often non-matches do",
            )
