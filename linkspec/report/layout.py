"""A short document, laid out for a terminal or as Markdown. A user's text stays text in both."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from linkspec.report.terminal import table
from linkspec.sources.parts import printable

_LONGEST = 400  # letters of a user's text


class Verbatim(str):
    """A cell that holds a user's text: an id, a label or a name."""


@dataclass(frozen=True)
class Passage:
    """`title`, `text`, `headings` and any cell that is not `Verbatim` must be linkspec's own words.

    The first `left` columns are aligned left. `lines` are those of a unified diff.
    """

    title: str = ""
    text: str = ""
    headings: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    left: int = 1
    lines: Sequence[str] = ()


def _shown(text: str) -> str:
    return printable(text, _LONGEST)


def plain(passages: Iterable[Passage]) -> str:
    blocks = []
    for passage in passages:
        lines = [passage.title] if passage.title else []
        lines += textwrap.wrap(passage.text, 100, break_on_hyphens=False)
        if passage.rows:
            lines += table(
                [[_shown(cell) for cell in row] for row in (passage.headings, *passage.rows)], passage.left
            )
        blocks.append("\n".join([*lines, *(f"  {_shown(line)}" for line in passage.lines)]))
    return "\n\n".join(blocks)


def markdown(passages: Iterable[Passage]) -> str:
    blocks: list[str] = []
    for passage in passages:
        blocks += filter(None, [passage.title and f"### {passage.title}", passage.text])
        if passage.rows:
            rule = [":--" if c < passage.left else "--:" for c in range(len(passage.headings))]
            rows = (passage.headings, rule, *passage.rows)
            blocks.append("\n".join(f"| {' | '.join(map(_cell, row))} |" for row in rows))
        if passage.lines:
            code = "\n".join(map(_shown, passage.lines))
            fence = _fence(code, 3)
            blocks.append(f"{fence}diff\n{code}\n{fence}")
    return "\n\n".join(blocks)


def _cell(cell: str) -> str:
    """In a code span nothing is markup, a link or a mention. Only the table's own bar needs escaping."""
    if not isinstance(cell, Verbatim) or not cell:
        return cell
    text = _shown(cell).replace("|", "\\|")
    fence, pad = _fence(text, 1), " " * bool({text[0], text[-1]} & {"`", " "})
    return f"{fence}{pad}{text}{pad}{fence}"


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
