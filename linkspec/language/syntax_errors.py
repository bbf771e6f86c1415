"""What to say when a statement does not parse, in the user's words and not the parser's."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping, Sequence, Set

from lark import Token

from linkspec.language.diagnostics import Diagnostic
from linkspec.language.names import listing, nearest, series
from linkspec.language.syntax import span

STRAY = "STRAY"  # the type of a token that holds the unreadable rest of a line

OPERATOR_WORDS = ("and", "or", "not", "in", "is", "between", "with")

FORMS = {
    "linkspec": "linkspec 1",
    "source": 'source people "people.csv"  id person_id',
    "link": "link census, register one-to-one",
    "dedupe": "dedupe people",
    "field": "field surname: family_name = last_name",
    "compare": "compare surname { exact  m = 0.9  u = 0.01 }",
    "shared": "shared employer, street",
    "prior": "prior p = 0.001",
    "block": "block on surname, born within 30",
    "accept": "accept on number, born",
    "choose": "choose blocks by method 1 at most 3",
    "errors": "errors { precision >= 99%  recall >= 98% }",
    "fuse": "fuse incomes, jobs { common age, sex  table income, status }",
    "seed": "seed 42",
}

_SIGNS = {"COLON": ":", "EQUAL": "=", "TILDE": "~", "COMMA": ",", "ARROW": "->", "LBRACE": "{", "RPAR": ")"}
_BORROWED = {
    "//": "comments start with `#`",
    "--": "comments start with `#`",
    "=>": "write `>=`",
    "=<": "write `<=`",
    "&": "write `and`",
    "|": "write `or`, or `concat(x, y)` to join text",
    "!": "write `not`",
    ";": "leave it out, and put each item on a line of its own",
    "[": "use parentheses for a list, and backticks for an odd name",
    "−": "write a plain `-`",
    "–": "write a plain `-`",
}


def explain(
    stream: Sequence[Token], position: int, expected: Set[str], keywords: Mapping[str, str]
) -> Diagnostic:
    """`stream[position]` does not fit; tokens of the `expected` types would have."""
    token = stream[position]
    text_around = "".join(stream[max(position - 1, 0) : position + 2])
    if token.type == STRAY:
        return _stray(token)
    if opener := _unclosed(stream, position, expected):
        closer = "}" if opener == "{" else ")"
        return Diagnostic(
            f"this `{opener}` is never closed", span(opener), f"add `{closer}` where it should end"
        )
    borrowed = next((_BORROWED[sign] for sign in ("//", "--", "=>", "=<") if sign in text_around), None)
    if position == 0:
        match = nearest(token, FORMS)
        fix = f"did you mean `{match}`?" if match else f"a statement starts with {listing(FORMS, 'or')}"
        if token == "}":
            fix = "remove it: no group is open here"
        return Diagnostic(f"no statement starts with `{token}`", span(token), borrowed or fix)
    words = sorted(keywords[name] for name in expected if name in keywords)
    found = "the end of the line" if token.type in ("_NL", "$END") else f"`{token}`"
    return Diagnostic(
        f"expected {_describe(expected, words)}, but found {found}",
        span(token),
        borrowed or _hint(stream, position, expected, words) or f"follow this form: {FORMS[stream[0]]}",
    )


def _stray(token: Token) -> Diagnostic:
    if token[0] in "\"'“„”‘’":
        fix = "close it on the same line"
        if '\\"' in token:
            fix = 'a backslash just before the closing quote is written twice: "\\\\"'
        return Diagnostic("this quotation mark is never closed", span(token), fix)
    if token[0] == "`":
        return Diagnostic(
            "this backtick does not enclose a name", span(token), "put one on each side of the name"
        )
    character = Token(
        STRAY, token[0], line=token.line, column=token.column, end_column=(token.column or 0) + 1
    )
    shown = f"`{character}`"
    if not (character.isascii() and character.isprintable()):
        shown = f"the character U+{ord(character):04X} ({unicodedata.name(character, 'unprintable').lower()})"
    fix = _BORROWED.get(character, "remove it; if it is part of a name, put the whole name in backticks")
    return Diagnostic(f"{shown} has no meaning here", span(character), fix)


def _unclosed(stream: Sequence[Token], position: int, expected: Set[str]) -> Token | None:
    """The bracket whose partner was due at `position`, and never comes."""
    token = stream[position]
    if token.type == "$END":
        return next((earlier for earlier in reversed(stream) if earlier == "{"), None)
    openers = []
    for index, earlier in enumerate(stream):
        if earlier == "(":
            openers.append(index)
        elif earlier == ")" and openers:
            openers.pop()
    before = [index for index in openers if index < position]
    at_line_end = token.type == "_NL" or token.line != stream[position - 1].line
    return stream[before[-1]] if before and ("RPAR" in expected or at_line_end) else None


def _describe(expected: Set[str], words: Sequence[str]) -> str:
    """The operators that could extend an expression are left out: they are seldom what was meant."""
    extends = "STAR" in expected
    options = []
    if {"NAME", "NUMBER"} <= expected:
        options.append("a value")
    else:
        kinds = {"NAME": "a name", "NUMBER": "a number", "STRING": "text in double quotes"}
        options += [description for name, description in kinds.items() if name in expected]
    if "NAME" not in expected:
        options += [f"`{word}`" for word in words if not extends or word not in OPERATOR_WORDS]
    options += [
        f"`{sign}`" for name, sign in _SIGNS.items() if name in expected and not (extends and sign == "=")
    ]
    if "COMPARISON" in expected and not extends:
        options = ["`<=`", "`>=`"]
    if "CARDINALITY" in expected:
        options += ["`one-to-one`", "`many-to-one`", "`many-to-many`"]
    if "LPAR" in expected and not options and not extends:
        options.append("`(`")
    if "_NL" in expected:
        options.append("the end of the line")
    return series(options or ["an operator"], "or")


def _hint(stream: Sequence[Token], position: int, expected: Set[str], words: Sequence[str]) -> str | None:
    before, token = stream[position - 1], stream[position]
    is_word = token.type == "NAME" or token.isalpha()
    is_wanted_as_name = "NAME" in expected and "RBRACE" not in expected
    touches = before.end_column == token.column and token.type != "_NL"
    if is_word and not is_wanted_as_name and (match := nearest(token, words)):
        return f"did you mean `{match}`?"
    if token.lower() == "null" and "missing" in words:
        return "write `missing`"
    if token.isalpha() and "CARDINALITY" in expected and token.lower() in ("one", "many"):
        return "join the words with hyphens, as `one-to-one`"
    if touches and re.search(r"[0-9],[0-9]", "".join(stream[max(position - 2, 0) : position + 2])):
        return "write a number with a decimal point and no commas, as 0.9 or 1_000_000"
    if touches and (token in (".", "-", "/") or "NUMBER" in (before.type, token.type)):
        return "put a name that is not a plain word in backticks, as `HH.P.id`"
    if token.type == "STRING" and "NAME" in expected:
        return f"a name takes backticks, not quotation marks: `{token[1:-1]}`"
    if token.type == "NUMBER" and "NAME" in expected:
        return "put a name that starts with a digit in backticks, as `2nd name`"
    if token.type == "NAME" == before.type and "COMMA" in expected and "CARDINALITY" not in expected:
        return f"put a comma between two items, or backticks around a name with a space: `{before} {token}`"
    if token.type == "NAME" == before.type and stream[0] in ("field", "source") and "_NL" in expected:
        return f"if this is one name, put it in backticks: `{before} {token}`"
    return None
