"""A mistake in a spec, and how it is shown: where it is, why it matters, and what to do."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from linkspec.errors import LinkspecError

_MOST_REPORTED = 50
_WIDEST_EXCERPT = 160


@dataclass(frozen=True, order=True)
class Span:
    """Part of one line. Lines and columns count from 1, and `end` is the column after the last."""

    line: int
    column: int
    end: int


@dataclass(frozen=True)
class Diagnostic:
    """`note` goes beside the caret. `related` is another place that bears on it, with its own note."""

    message: str
    span: Span
    fix: str
    note: str = ""
    related: tuple[Span, str] | None = None


class SpecError(LinkspecError):
    """Every mistake found in a spec, in the order of the text."""

    def __init__(self, diagnostics: Sequence[Diagnostic], name: str, text: str) -> None:
        self.diagnostics = tuple(sorted(diagnostics, key=lambda diagnostic: diagnostic.span))
        lines = text.split("\n")
        shown = [render(diagnostic, name, lines) for diagnostic in self.diagnostics]
        if len(shown) >= _MOST_REPORTED:
            shown.append(f"The check stopped after {len(shown)} mistakes.")
        super().__init__("\n\n".join(shown))


class Mistake(Exception):
    """Gives up on one part of a spec. It has no diagnostic where the cause is reported elsewhere."""

    def __init__(self, diagnostic: Diagnostic | None = None) -> None:
        self.diagnostic = diagnostic


class Report:
    """Collects the mistakes of one spec, so that independent ones are shown together."""

    def __init__(self, name: str, text: str) -> None:
        self.name, self.text = name, text
        self.diagnostics: list[Diagnostic] = []

    def add(self, diagnostic: Diagnostic) -> None:
        if diagnostic not in self.diagnostics:
            self.diagnostics.append(diagnostic)
        if len(self.diagnostics) >= _MOST_REPORTED:
            self.raise_if_any()

    @contextmanager
    def part(self) -> Iterator[None]:
        """A mistake inside ends this part of the check, and no other."""
        try:
            yield
        except Mistake as mistake:
            if mistake.diagnostic:
                self.add(mistake.diagnostic)

    def raise_if_any(self) -> None:
        if self.diagnostics:
            raise SpecError(self.diagnostics, self.name, self.text) from None


def render(diagnostic: Diagnostic, name: str, lines: Sequence[str], severity: str = "error") -> str:
    span = diagnostic.span
    marks = [(span, "^", diagnostic.note)]
    if diagnostic.related:
        marks.append((diagnostic.related[0], "-", diagnostic.related[1]))
    margin = " " * max(2, *(len(str(where.line)) for where, _, _ in marks))
    shown = [f"{severity}: {diagnostic.message}", f"{margin}--> {name}:{span.line}:{span.column}"]
    for where, mark, note in sorted(marks):
        before, marked, after = _excerpt(lines[where.line - 1], where)
        source_line = f"{where.line:>{len(margin)}} | {before}{marked}{after}".rstrip()
        if source_line not in shown:
            shown.append(source_line)
        shown.append(f"{margin} | {' ' * width(before)}{mark * max(1, width(marked))} {note}".rstrip())
    shown.append(f"{margin} = fix: {diagnostic.fix}")
    return _printable("\n".join(shown))


def _excerpt(line: str, span: Span) -> tuple[str, str, str]:
    """The line before, under and after the mark; only the neighbourhood of the mark if it is long."""
    before, marked, after = (
        line[: span.column - 1],
        line[span.column - 1 : span.end - 1],
        line[span.end - 1 :],
    )
    if len(line) > _WIDEST_EXCERPT:
        reach = _WIDEST_EXCERPT // 3
        before = before if len(before) <= reach else "…" + before[-reach:]
        after = after if len(after) <= reach else after[:reach] + "…"
        if len(marked) > reach:
            marked, after = marked[:reach], "…"
    return before.replace("\t", "  "), marked.replace("\t", "  "), after.replace("\t", "  ")


def width(text: str) -> int:
    """In the columns of a terminal."""
    return sum(
        0 if unicodedata.category(char) == "Mn" else 2 if unicodedata.east_asian_width(char) in "WF" else 1
        for char in text
    )


def _printable(text: str) -> str:
    """Control characters in a spec or a header must not drive the terminal."""
    return "".join(
        "�" if char != "\n" and unicodedata.category(char) in ("Cc", "Cs") else char for char in text
    )
