"""Text to syntax trees, a statement at a time, so that one slip does not hide the next."""

from __future__ import annotations

import io
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import lark
from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken
from lark.parsers.lalr_interactive_parser import InteractiveParser

from linkspec import limits
from linkspec.cache import keep, recall
from linkspec.language.diagnostics import Diagnostic, Mistake, Report, Span
from linkspec.language.names import as_meant
from linkspec.language.syntax import Node, branches, mistake
from linkspec.language.syntax_errors import OPERATOR_WORDS, STRAY, explain

# How many tokens back a keyword may still turn out to be a name.
_SECOND_THOUGHTS = 4
_MOST_PENDING = 10 * limits.MAX_NESTING  # tokens and trees that wait for the end of their expression


@dataclass
class Parsed:
    statements: list[Tree] = field(default_factory=list)
    comments: dict[int, str] = field(default_factory=dict)  # by line
    # What the statements that did not parse may have declared: uses of these names are not blamed.
    unparsed_names: set[str] = field(default_factory=set)
    complete: bool = True


class _Stuck(Exception):
    def __init__(self, position: int) -> None:
        self.position = position


@cache
def grammar() -> Lark:
    packaged = Path(__file__).with_name("linkspec.lark")
    path = packaged if packaged.exists() else Path(__file__).parents[2] / "grammar" / "linkspec.lark"
    text = path.read_text(encoding="utf-8")
    options = {"parser": "lalr", "lexer": "basic", "keep_all_tokens": True, "maybe_placeholders": False}
    made_from = f"{lark.__version__} {options} {text}"
    if saved := recall("grammar", made_from):
        return Lark.load(io.BytesIO(saved))
    parser, tables = Lark(text, **options), io.BytesIO()
    parser.save(tables)
    keep("grammar", made_from, tables.getvalue())
    return parser


@cache
def keywords() -> dict[str, str]:
    """Each keyword of the grammar, by the name of its terminal."""
    return {t.name: t.pattern.value for t in grammar().terminals if t.pattern.value.isalpha()}


@cache
def _statement_words() -> frozenset[str]:
    return frozenset(keywords()[name] for name in _start().choices() if name in keywords())


def tidy(text: str) -> str:
    """The same text whatever editor saved it."""
    return unicodedata.normalize("NFC", text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))


def parse(report: Report) -> Parsed:
    """The statements of `report.text` that parse. The others are added to the report."""
    if len(report.text) > limits.MAX_SPEC_CHARACTERS:
        _refuse(report, f"{limits.MAX_SPEC_CHARACTERS:,} characters")
    parsed, all_lines, count = Parsed(), [], 0
    for line in _lines(report.text, parsed.comments):
        all_lines.append(line)
        if (count := count + len(line)) > limits.MAX_SPEC_TOKENS:
            _refuse(report, f"{limits.MAX_SPEC_TOKENS:,} words, values and signs")
    for lines in _statements(all_lines):
        tree = None
        with report.part():
            tree = _parse_statement(lines, report)
        if tree:
            parsed.statements.append(tree)
        else:
            parsed.complete = False
            parsed.unparsed_names.update(as_meant(token) for token in lines[0][:2])
    return parsed


def parse_statement(text: str) -> Tree:
    """A statement that linkspec itself supplies."""
    report = Report("a built-in statement", text)
    statements = parse(report).statements
    report.raise_if_any()
    return statements[0]


def _refuse(report: Report, most: str) -> None:
    fix = "check that this file is the spec, and not the data"
    report.add(Diagnostic(f"a spec can have at most {most}", Span(1, 1, 1), fix))
    report.raise_if_any()


def _start(text: str = "") -> InteractiveParser:
    return grammar().parse_interactive(text)


def _lines(text: str, comments: dict[int, str]) -> Iterator[list[Token]]:
    """The tokens of each line that has any. What cannot be read ends its line, as one stray token."""
    for number, line in enumerate(text.split("\n"), 1):
        found: list[Token] = []
        try:
            found.extend(_start(line).lexer_thread.lex(None) if line else ())
        except UnexpectedCharacters as error:
            rest = line[error.column - 1 :].rstrip()
            found.append(Token(STRAY, rest, column=error.column, end_column=error.column + len(rest)))
        else:
            rest = line[found[-1].end_pos :] if found else line
            if "#" in rest:
                comments[number] = rest[rest.index("#") :].rstrip()
        for token in found:
            token.line = number
        if found:
            yield found


def _statements(lines: list[list[Token]]) -> Iterator[list[list[Token]]]:
    """Each statement as its lines. Lines that parentheses hold together count as one."""
    statement: list[list[Token]] = []
    braces = parentheses = 0
    for line in lines:
        continues = (braces > 0 or parentheses > 0 or line[0] == "{") and not _opens_statement(line)
        if statement and not continues:
            yield statement
            statement, braces, parentheses = [], 0, 0
        if statement and (parentheses > 0 or line[0] == "{"):
            statement[-1] += line
        else:
            statement.append(line)
        for token in line:
            braces += (token == "{") - (token == "}")
            parentheses = max(0, parentheses + (token == "(") - (token == ")"))
            if token.type == STRAY:
                braces += token.count("{") - token.count("}")
            if token.type == STRAY or token == "}":
                parentheses = 0
    if statement:
        yield statement


def _opens_statement(line: list[Token]) -> bool:
    """Whether the line is a statement even though a bracket before it is still open."""
    if line[0] not in _statement_words() or len(line) < 2:
        return False
    is_word = line[1].type == "NAME" or line[1].type in keywords()
    return (is_word and line[1] not in OPERATOR_WORDS) or line[1].type in ("NUMBER", "LBRACE")


def _parse_statement(lines: list[list[Token]], report: Report) -> Tree | None:
    stream = _stream(lines)
    try:
        tree = _parse(stream)
    except _Stuck as stuck:
        report.add(_diagnose(stream, stuck.position))
        _report_later_lines(lines, stream[stuck.position], report)
        return None
    _check_size(tree, stream)
    return tree


def _report_later_lines(lines: list[list[Token]], culprit: Token, report: Report) -> None:
    """The lines of a group stand alone, so each that follows a bad one is tried under the same heading."""
    if lines[0][-1] != "{" or (culprit.line or 0) <= (lines[0][-1].line or 0):
        return
    for line in lines[1:]:
        if (line[0].line or 0) > (culprit.line or 0) and not {"{", "}"} & set(line):
            stream = _stream([lines[0], line, [line[-1].update("RBRACE", "}")]])
            try:
                _parse(stream)
            except _Stuck as stuck:
                report.add(_diagnose(stream, stuck.position))


def _stream(lines: list[list[Token]]) -> list[Token]:
    stream: list[Token] = []
    for line in lines:
        end = line[-1].end_column
        stream += [*line, Token("_NL", "\n", line=line[-1].line, column=end, end_column=end)]
    return [*stream, stream[-1].update("$END", "")]


def _parse(stream: list[Token]) -> Tree:
    # The search shares half-built trees among its attempts, so the tree is built afresh.
    parser = _start()
    for token in _settle_keywords(stream)[0]:
        result = parser.feed_token(token)
    return branches(result)[0]


def _settle_keywords(stream: list[Token]) -> tuple[list[Token], InteractiveParser]:
    """The stream, with each keyword that only parses as a name turned into one; and the parser after it."""
    parser, settled, furthest = _start(), list(stream), 0
    retries: list[tuple[int, InteractiveParser]] = []
    position, as_name = 0, False
    while position < len(stream):
        token = stream[position]
        if len(parser.parser_state.state_stack) > _MOST_PENDING:
            raise too_deep(token)
        if token.type in keywords() and "NAME" in parser.choices():
            if as_name or token.type not in parser.choices():
                token = token.update("NAME")
            else:
                retries = [*retries[-_SECOND_THOUGHTS:], (position, parser.copy(deepcopy_values=False))]
        try:
            parser.feed_token(token)
        except UnexpectedToken:
            furthest = max(furthest, position)
            if not retries or retries[-1][0] < furthest - _SECOND_THOUGHTS:
                raise _Stuck(furthest) from None
            (position, parser), as_name = retries.pop(), True
        else:
            settled[position] = token
            position, as_name = position + 1, False
    return settled, parser


def _diagnose(stream: list[Token], position: int) -> Diagnostic:
    _, parser = _settle_keywords(stream[:position])
    return explain(stream, position, parser.accepts(), keywords())


def _check_size(tree: Tree, stream: list[Token]) -> None:
    for token in stream:
        if token.type == "NAME" and len(token) > limits.MAX_NAME_CHARACTERS:
            raise mistake(
                token, f"a name can have at most {limits.MAX_NAME_CHARACTERS} characters", "shorten it"
            )
    layer = branches(tree)
    for _ in range(limits.MAX_NESTING):
        layer = [child for parent in layer for child in branches(parent)]
    if layer:
        raise too_deep(layer[0])


def too_deep(node: Node) -> Mistake:
    return mistake(node, f"this expression is nested more than {limits.MAX_NESTING} deep", "make it simpler")
