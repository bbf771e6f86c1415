"""The canonical layout of a spec. It keeps the order, the comments, and the line breaks in parentheses."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from lark import Tree

from linkspec.language.diagnostics import Report, width
from linkspec.language.parser import parse, tidy
from linkspec.language.syntax import Node, branches, canonical, leaves, spaced, tokens

_INDENT = "  "
# The least space before each cell of a row, by the row's rule. Cells line up with those of the next row.
_GAPS = {"source": (0, 1, 2), "field": (0, 1, 1), "level": (0, 1, 2, 2), "bound": (0, 1), "value": (0, 1)}


@dataclass
class _Row:
    """One line of the result, made of tokens from lines `first` to `last` of the original."""

    rule: str
    depth: int
    first: int
    last: int
    cells: list[str] = field(default_factory=list)
    comment: str = ""

    @property
    def text(self) -> str:
        return _INDENT * self.depth + "  ".join(filter(None, self.cells))


def format_spec(text: str, name: str) -> str:
    """Raises `SpecError` if the text does not parse. Other mistakes are left for the checker."""
    report = Report(name, tidy(text))
    parsed = parse(report)
    report.raise_if_any()
    rows = [row for statement in parsed.statements for row in _statement(statement)]
    rows = _with_blanks(_with_comments(rows, parsed.comments), report.text.split("\n"))
    aligned = (row for row in rows if row.rule not in ("comment", "continued"))
    for rule, run in groupby(aligned, key=lambda row: row.rule):
        _align(list(run), rule)
    lines = []
    for has_comment, run in groupby(rows, key=lambda row: bool(row.comment)):
        neighbours = list(run)
        column = max(width(row.text) for row in neighbours) + 2
        lines += [_padded(row.text, column) + row.comment if has_comment else row.text for row in neighbours]
    return "".join(line + "\n" for line in lines)


def _statement(statement: Tree) -> list[_Row]:
    rule, parts = str(statement.data), statement.children
    if not tokens(statement, "LBRACE"):
        return _rows(rule, 0, _cells(rule, parts))
    head, items = parts[: parts.index("{") + 1], _items(statement)
    is_one_line = len({token.line for token in leaves(statement)}) == 1
    rows = _rows(rule, 0, _cells(rule, head))
    body = [row for item in items for row in _rows(str(item[0].data), 1, _item_cells(item))]
    if is_one_line and len(items) <= 1:
        for row in body:
            _align([row], row.rule)
        rows[0].cells[-1] = " ".join([rows[0].cells[-1], *(row.text.lstrip() for row in body), "}"])
        return rows
    return [*rows, *body, *_rows("end", 0, [parts[-1:]])]


def _items(group: Tree) -> list[list[Tree]]:
    """The items of a group, each level with its m and u."""
    items: list[list[Tree]] = []
    for node in branches(group):
        if node.data == "chance" and items:
            items[-1].append(node)
        else:
            items.append([node])
    return items


def _item_cells(item: Sequence[Tree]) -> list[Sequence[Node]]:
    first, *chances = item
    return [*_cells(str(first.data), first.children), *([chance] for chance in chances)]


def _cells(rule: str, parts: Sequence[Node]) -> list[Sequence[Node]]:
    match rule:
        case "source":
            return [parts[:2], parts[2:3], *([option] for option in parts[3:])]
        case "field":
            return [parts[:3], parts[3:4], parts[4:]]
        case "level":
            return [parts[:-1], parts[-1:]]
        case "bound" | "value":
            return [parts[:1], parts[1:]]
        case "clause":
            # A comma that ends a list of names only parted it from the next item.
            pairs = zip(parts, [*parts[1:], None], strict=True)
            return [[part for part, after in pairs if part != "," or getattr(after, "type", "") == "NAME"]]
    return [parts]


def _rows(rule: str, depth: int, cells: Sequence[Sequence[Node]]) -> list[_Row]:
    rows: list[_Row] = []
    parentheses = 0
    for column, parts in enumerate(cells):
        for space, token in spaced(Tree("cell", list(parts))):
            line = token.line or 1
            parentheses -= token == ")"
            if not rows:
                rows.append(_Row(rule, depth, line, line))
            elif line != rows[-1].last and (parentheses or token == ")"):
                rows.append(_Row("continued", depth + parentheses, line, line))
            row = rows[-1]
            row.cells += [""] * (column + 1 - len(row.cells))
            row.cells[column] += (space if row.cells[column] else "") + canonical(token)
            row.last = line
            parentheses += token == "("
    return rows


def _with_comments(rows: Sequence[_Row], comments: dict[int, str]) -> Iterator[_Row]:
    """A comment stays at the end of its line, or on its own before the row that followed it."""
    pending = sorted(comments, reverse=True)
    for row, following in zip(rows, [*rows[1:], None], strict=False):
        while pending and pending[-1] < row.last:
            line = pending.pop()
            depth, place = row.depth + (row.rule == "end"), min(line, row.first)
            yield _Row("comment", depth, place, place, [comments[line]])
        if pending and pending[-1] == row.last and not (following and following.first == row.last):
            row.comment = comments[pending.pop()]
        yield row
    for line in reversed(pending):
        yield _Row("comment", 0, line, line, [comments[line]])


def _with_blanks(rows: Iterator[_Row], lines: Sequence[str]) -> list[_Row]:
    """One blank line where there were any, except just inside brackets."""
    spaced_out: list[_Row] = []
    for row in rows:
        if spaced_out:
            before = spaced_out[-1]
            opens = before.rule != "comment" and before.text.endswith("{")
            has_gap = any(not line.strip() for line in lines[before.last : row.first - 1])
            if has_gap and not opens and row.rule not in ("end", "continued"):
                spaced_out.append(_Row("blank", 0, row.first, row.first))
        spaced_out.append(row)
    return spaced_out


def _align(rows: Sequence[_Row], rule: str) -> None:
    """Joins each row's cells into one, so that the cells of a column start one under another."""
    texts, gaps = [""] * len(rows), _GAPS.get(rule, ())
    for column, gap in enumerate(gaps):
        filled = [index for index, row in enumerate(rows) if any(row.cells[column : column + 1])]
        if not filled:
            continue
        # m and u stand clear of every test; other columns, of the rows that they run through.
        crossed = texts if rule == "level" and column > 1 else texts[filled[0] : filled[-1] + 1]
        start = max(map(width, crossed)) + gap
        for index in filled:
            texts[index] = (texts[index] and _padded(texts[index], start)) + rows[index].cells[column]
    for row, text in zip(rows, texts, strict=True):
        row.cells = [text, *row.cells[len(gaps) :]]


def _padded(text: str, to: int) -> str:
    return text + " " * (to - width(text))
