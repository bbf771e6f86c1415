"""The statements of a spec, sorted by keyword, and the names that they declare."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from lark import Token, Tree

from linkspec import limits
from linkspec.catalogue.types import TYPES
from linkspec.language.diagnostics import Diagnostic, Mistake, Report, Span
from linkspec.language.names import folded, suggestion
from linkspec.language.parser import Parsed
from linkspec.language.syntax import Node, keyword, line_of, mistake, text_of, tokens

_RESERVED_PREFIX = "linkspec_"


class Outline:
    def __init__(self, parsed: Parsed, report: Report) -> None:
        self.report = report
        self.statements = parsed.statements
        # Where a statement is missing or broken, what the spec as a whole lacks is not known.
        self.complete = parsed.complete
        self._excused = set(parsed.unparsed_names)
        with report.part():
            self._check_version()
        self.sources = self._declare("source", limits.MAX_SOURCES)
        self.fields = self._declare("field", limits.MAX_FIELDS)
        self.field_types: dict[str, str] = {}
        for name, statement in list(self.fields.items()):
            with report.part():
                self._declare_type(name, tokens(statement, "NAME")[1])

    def all(self, rule: str, most: int | None = None, beside: str | None = None) -> list[Tree]:
        found = [statement for statement in self.statements if statement.data in (rule, beside)]
        if most is not None and len(found) > most:
            with self.report.part():
                kinds = f"`{rule}` and `{beside}`" if beside else f"`{rule}`"
                raise mistake(found[most], f"a spec can have at most {most} {kinds} lines", "use fewer")
            self.report.raise_if_any()
        return found

    def only(self, rule: str) -> Tree | None:
        return self.once(self.all(rule))

    def once(self, found: Sequence[Tree]) -> Tree | None:
        """The first of what should be written only once."""
        for again in found[1:]:
            with self.report.part():
                raise repeated(again, found[0], f"`{keyword(again)}`")
        return found[0] if found else None

    def source(self, token: Token) -> str:
        if (name := text_of(token)) not in self.sources:
            raise self.unknown(name, token, "source", self.sources)
        return name

    def field(self, token: Token) -> str:
        if (name := text_of(token)) not in self.fields:
            raise self.unknown(name, token, "field", self.fields)
        return name

    def known(self, names: Iterable[Token], what: str) -> dict[str, Token]:
        """Those of a list of sources or fields that are declared. The rest, and repeats, are reported."""
        found: dict[str, Token] = {}
        for token in names:
            with self.report.part():
                name = self.source(token) if what == "source" else self.field(token)
                if name in found:
                    raise repeated(token, found[name], f"`{name}`")
                found[name] = token
        return found

    def is_excused(self, name: str) -> bool:
        """Whether the name's own declaration has been reported as wrong."""
        return name in self._excused

    def unknown(self, name: str, node: Node, what: str, known: Iterable[str]) -> Mistake:
        if self.is_excused(name):
            return Mistake()
        return mistake(node, f"there is no {what} `{name}`", suggestion(name, known, f"{what}s"))

    def _check_version(self) -> None:
        version = self.only("version")
        if version is None:
            if not self.is_excused("linkspec"):
                line = line_of(self.statements[0]) if self.statements else 1
                message = "a spec opens with the version of its language"
                raise Mistake(Diagnostic(message, Span(line, 1, 1), "add `linkspec 1` as the first line"))
        elif version is not self.statements[0]:
            raise mistake(
                version, "the version comes before any other statement", "move this line to the top"
            )
        elif (number := tokens(version)[1]) != "1":
            message = f"this release of linkspec reads version 1 of the language, not {number}"
            raise mistake(number, message, "write `linkspec 1`, or install a later release")

    def _declare(self, rule: str, most: int) -> dict[str, Tree]:
        declared: dict[str, Tree] = {}
        seen: dict[str, Token] = {}
        for statement in self.all(rule, most):
            token = tokens(statement, "NAME")[0]
            name = text_of(token)
            try:
                _check_new_name(token, rule, seen)
            except Mistake as problem:
                self._excuse(name, problem)
            else:
                declared[name], seen[folded(name)] = statement, token
        return declared

    def _declare_type(self, name: str, token: Token) -> None:
        if (type_name := text_of(token)) in TYPES:
            self.field_types[name] = type_name
        else:
            del self.fields[name]
            fix = suggestion(type_name, TYPES, "types")
            self._excuse(name, mistake(token, f"there is no field type `{type_name}`", fix))

    def _excuse(self, name: str, problem: Mistake) -> None:
        self._excused.add(name)
        self.complete = False
        with self.report.part():
            raise problem


def repeated(again: Node, first: Node, what: str, fix: str = "keep one of them") -> Mistake:
    return mistake(again, f"{what} is given twice", fix, "and again here", (first, "first here"))


def _check_new_name(token: Token, rule: str, seen: Mapping[str, Token]) -> None:
    name = text_of(token)
    if (first := seen.get(folded(name))) and text_of(first) == name:
        raise repeated(token, first, f"the {rule} `{name}`", "rename or remove one of them")
    if first:
        message = f"the {rule}s `{text_of(first)}` and `{name}` differ only in case or spaces"
        raise mistake(token, message, "rename one: SQL would confuse them", related=(first, ""))
    if folded(name).startswith(_RESERVED_PREFIX):
        raise mistake(
            token, f"names that start with `{_RESERVED_PREFIX}` are kept for the generated SQL", "rename it"
        )
    if not name.strip() or any(ord(char) < 32 or char in "\x7f\x85\u2028\u2029" for char in name):
        raise mistake(token, f"the name of a {rule} must be visible text", "rename it")
