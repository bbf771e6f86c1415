"""Checks `block`, `accept` and `choose` lines."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from lark import Tree

from linkspec import limits
from linkspec.language.expressions import Call, FieldValue, fields_in
from linkspec.language.kinds import A_KIND
from linkspec.language.outline import Outline, repeated
from linkspec.language.pairs import FieldTyper
from linkspec.language.spec import Block, Bounds, Choose, Key
from linkspec.language.syntax import (
    branches,
    line_of,
    mistake,
    number_of,
    text_of,
    tokens,
    whole_number,
    written,
)
from linkspec.language.typer import RARE_WORDS

_RARE_WORDS = 2


def check_key(node: Tree, typer: FieldTyper) -> Key:
    expression, *window = branches(node)
    if expression.data == "call" and text_of(tokens(expression)[0]) == RARE_WORDS and not window:
        return _rare_words(expression, typer)
    value = typer.check(expression)
    if not fields_in(value):
        fix = "name a field, without quotation marks"
        raise mistake(expression, "this key is the same for every record, so it would keep every pair", fix)
    if value.kind == "point":
        fix = f"block on a square of a grid, as `grid({written(expression)}, 0.01)`"
        raise mistake(expression, "a point is not a key", fix)
    if not window:
        return Key(value, written(node))
    width, relative = number_of(window[0]), written(window[0]).endswith("%")
    if value.kind not in ("number", "date"):
        message = f"`within` needs a number or a date, and this is {A_KIND[value.kind]}"
        raise mistake(expression, message, "give the field the type `number` or `date`, or remove the window")
    if relative and value.kind == "date":
        raise mistake(
            window[0], "a window on a date is in days, not a share", "write one such as `within 30`"
        )
    if width < 0 or (relative and width >= 1):
        fix = "write a width of 0 or more, and a share below 100%"
        raise mistake(window[0], f"a window cannot be {written(window[0])}", fix)
    return Key(value, written(node), float(width), relative)


def _rare_words(call: Tree, typer: FieldTyper) -> Key:
    given = branches(call)
    field = typer.check(given[0]) if 1 <= len(given) <= 2 else None
    if not isinstance(field, FieldValue) or field.kind != "text":
        fix = (
            f"write `{RARE_WORDS}(FIELD)` for a value's {_RARE_WORDS} rarest words, "
            f"or `{RARE_WORDS}(FIELD, n)`"
        )
        raise mistake(call, f"`{RARE_WORDS}` needs a field that holds text", fix)
    count = whole_number(given[1], "the number of words", 1, 100) if given[1:] else _RARE_WORDS
    return Key(Call("list", "words", (field,)), written(call), rare=count)


def check_blocks(outline: Outline) -> tuple[tuple[Block, ...], tuple[Block, ...]]:
    """The blocks and the accepting passes, no two of them with one name."""
    typer = FieldTyper(outline.field_types, outline.is_excused)
    found: dict[str, list[Block]] = {"block": [], "accept": []}
    taken: dict[str, Tree] = {}
    derived: dict[str, set[str]] = defaultdict(set)
    outline.all("block", limits.MAX_BLOCKS, beside="accept")
    for rule, blocks in found.items():
        for statement in outline.all(rule):
            with outline.report.part():
                block = _block(statement, typer, outline)
                if not tokens(statement, "NAME"):
                    if any((block.name, block.keys) == (other.name, other.keys) for other in blocks):
                        continue
                    if block.name in taken and rule == "accept":
                        block = replace(block, name=f"accept {block.name}")
                        if any(block.name == other.name and block.keys == other.keys for other in blocks):
                            continue
                if block.name in taken:
                    raise repeated(
                        statement, taken[block.name], f"the name `{block.name}`", "give one a new name"
                    )
                taken[block.name] = statement
                blocks.append(block)
                _count_derived_keys(block, statement, derived)
    return tuple(found["block"]), tuple(found["accept"])


def _count_derived_keys(block: Block, statement: Tree, derived: dict[str, set[str]]) -> None:
    """Each derived key splits its field's states in two, so their number is bounded."""
    for key in block.keys:
        if isinstance(key.value, FieldValue) and key.within is None:
            continue
        for field in (field for field in fields_in(key.value) if key.text not in derived[field]):
            derived[field].add(key.text)
            if len(derived[field]) == limits.MAX_DERIVED_KEYS + 1:
                message = f"at most {limits.MAX_DERIVED_KEYS} different keys can be derived from `{field}`"
                raise mistake(statement, message, "use fewer prefixes, windows and other expressions of it")


def _block(statement: Tree, typer: FieldTyper, outline: Outline) -> Block:
    nodes = branches(statement)
    if len(nodes) > limits.MAX_KEYS:
        raise mistake(nodes[limits.MAX_KEYS], f"a block can have at most {limits.MAX_KEYS} keys", "use fewer")
    keys: list[Key] = []
    for node in nodes:
        with outline.report.part():
            keys.append(check_key(node, typer))
    names: Sequence[str] = [text_of(name) for name in tokens(statement, "NAME")]
    name = " + ".join(names or dict.fromkeys(written(node) for node in nodes))
    return Block(name, tuple(dict.fromkeys(keys)), line_of(statement))


def check_choose(statement: Tree, blocks: tuple[Block, ...], bounds: Bounds, complete: bool) -> Choose:
    method, *at_most = tokens(statement, "NUMBER")
    if method not in ("1", "2"):
        raise mistake(method, f"there is no method {method}", "write `method 1` or `method 2`")
    sides = {
        "false links": ("`mu <= …` or `precision >= …`", (bounds.mu, bounds.precision, bounds.omega2)),
        "missed links": ("`lambda <= …` or `recall >= …`", (bounds.lambda_, bounds.recall, bounds.omega1)),
    }
    lacking = {side: fix for side, (fix, values) in sides.items() if all(value is None for value in values)}
    if method == "2" and lacking and complete:
        message = f"method 2 needs bounds on both kinds of error, and has none on {' or '.join(lacking)}"
        raise mistake(statement, message, f"add {', and '.join(lacking.values())} to `errors {{ … }}`")
    most = whole_number(at_most[0], "the number of blocks", 1) if at_most else None
    return Choose(1 if method == "1" else 2, most, line_of(statement), blocks)
