"""Reading the parser's trees. They keep every token, and each token knows its place in the text."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from decimal import Decimal

from lark import Token, Tree

from linkspec.errors import LinkspecError
from linkspec.language.diagnostics import Diagnostic, Mistake, Span
from linkspec.language.names import as_meant

Node = Tree | Token

_CANONICAL = {"==": "=", "<>": "!=", "≠": "!=", "≤": "<=", "≥": ">=", "→": "->"}


def leaves(node: Node) -> Iterator[Token]:
    pending = [node]
    while pending:
        node = pending.pop()
        if isinstance(node, Token):
            yield node
        else:
            pending += reversed(node.children)


def branches(tree: Tree, *rules: str) -> list[Tree]:
    """The subtrees just below `tree`: those of the given rules, or all."""
    return [
        child for child in tree.children if isinstance(child, Tree) and (not rules or child.data in rules)
    ]


def tokens(tree: Tree, *types: str) -> list[Token]:
    """The tokens just below `tree`: those of the given types, or all."""
    return [
        child for child in tree.children if isinstance(child, Token) and (not types or child.type in types)
    ]


def keyword(tree: Tree) -> str:
    return str(next(leaves(tree)))


def line_of(node: Node) -> int:
    return next(leaves(node)).line or 1


def span(node: Node) -> Span:
    """Where the node is; its first line only, if it has several."""
    line = line_of(node)
    on_line = [token for token in leaves(node) if token.line == line and token.type != "_NL"] or [
        *leaves(node)
    ]
    return Span(line, on_line[0].column or 1, on_line[-1].end_column or 1)


def mistake(
    node: Node, message: str, fix: str, note: str = "", related: tuple[Node, str] | None = None
) -> Mistake:
    return Mistake(Diagnostic(message, span(node), fix, note, related and (span(related[0]), related[1])))


def blame(node: Node, error: LinkspecError, fix: str) -> Mistake:
    """An error from another stage, shown at its place in the spec. `fix` serves if it brings none."""
    message, _, own_fix = str(error).partition("\n  = fix: ")
    return mistake(node, message, own_fix or fix)


def canonical(token: Token) -> str:
    """One spelling for each operator and kind of quotation mark."""
    if token.type == "STRING" and not {"\\", '"'} & set(token[1:-1]):
        return f'"{token[1:-1]}"'
    if token.type == "CARDINALITY":
        return re.sub(r"\W", "-", token)
    if token.type == "NUMBER":
        return "".join(token.split())
    return _CANONICAL.get(token, str(token))


def spaced(node: Node) -> Iterator[tuple[str, Token]]:
    """Each token, after the space that the canonical layout puts before it."""
    if isinstance(node, Token):
        yield "", node
        return
    previous: Node | None = None
    for child in node.children:
        tight = (
            previous is None
            or previous in ("(", ".")
            or child in (")", ",", ".", ":")
            or node.data in ("negative", "amount")
            or (node.data == "call" and child == "(")
        )
        for position, (space, token) in enumerate(spaced(child)):
            yield (space if position else "" if tight else " "), token
        previous = child


def written(node: Node) -> str:
    """The node's text on one line, in the canonical layout."""
    return "".join(space + canonical(token) for space, token in spaced(node))


def text_of(token: Token) -> str:
    """The text of a string or a name. A backslash is itself, except before a backslash or the quote."""
    if token.type != "STRING":
        return as_meant(token)
    if token[0] in "\"'":
        return re.sub(rf"\\([\\{token[0]}])", r"\1", token[1:-1])
    return token[1:-1].replace("\\\\", "\\")


def number_of(node: Node) -> int | float:
    """The value of a number, or of an `amount`. It is an int only if it is written as one."""
    text = written(node).replace("_", "")
    digits = text.removesuffix("%")
    if not math.isfinite(value := float(digits)):
        raise mistake(node, "this number is too large", "write a number below 1e308")
    if text.endswith("%"):
        return float(Decimal(repr(value)) / 100)  # in binary, 0.7 / 100 is not 0.007
    return int(value) if digits.lstrip("-").isdigit() and abs(value) <= 2**53 else value


def whole_number(node: Node, what: str, lowest: int, highest: int = 2**53) -> int:
    value = number_of(node)
    if value != int(value) or not lowest <= value <= highest or written(node).endswith("%"):
        allowed = f"from {lowest} to {highest:,}" if highest < 2**53 else f"of {lowest} or more"
        raise mistake(node, f"{what} cannot be {written(node)}", f"write a whole number {allowed}")
    return int(value)
