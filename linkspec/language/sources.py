"""Checks `source` lines against the columns of their files."""

from __future__ import annotations

import codecs
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from lark import Token, Tree

from linkspec.errors import InputError
from linkspec.language.outline import Outline
from linkspec.language.records import Record, RowTyper
from linkspec.language.spec import Location, Source
from linkspec.language.syntax import blame, branches, keyword, line_of, mistake, text_of, tokens

ColumnsOf = Callable[[Location], Sequence[str]]


def check_source(name: str, outline: Outline, columns_of: ColumnsOf) -> tuple[Source, Record]:
    statement = outline.sources[name]
    options: dict[str, Tree] = {}
    for word in dict.fromkeys(keyword(option) for option in branches(statement)):
        if first := outline.once([option for option in branches(statement) if keyword(option) == word]):
            options[word] = first
    location = _location(name, statement, options)
    columns = None
    with outline.report.part():
        _check_reading(location, statement, options)
        try:
            columns = columns_of(location)
        except InputError as error:
            fix = "check the path, which is relative to the spec, and the file"
            raise blame(tokens(statement, "STRING")[0], error, fix) from None
    record = Record(name, columns, outline)
    settings: dict[str, Any] = {}
    for word, option in options.items():
        with outline.report.part():
            if word in ("truth", "where"):
                settings[word] = RowTyper(record).check(
                    branches(option)[0], "text" if word == "truth" else "boolean"
                )
            for column in tokens(option, "NAME"):
                settings[word] = record.column(text_of(column), column)
    return Source(location, **settings), record


def _location(name: str, statement: Tree, options: Mapping[str, Tree]) -> Location:
    texts = {word: [text_of(token) for token in tokens(option, "STRING")] for word, option in options.items()}
    missing = tuple(texts.pop("missing", ()))
    single = {word: values[0] for word, values in texts.items() if values}
    return Location(
        name, _path(tokens(statement, "STRING")[0]), line_of(statement), missing=missing, **single
    )


def _path(token: Token) -> str:
    """The two backslashes that open a Windows network path are both meant."""
    is_network_path = token[1:3] == "\\\\" and token[3] != "\\"
    return "\\" * is_network_path + text_of(token)


def _check_reading(location: Location, statement: Tree, options: Mapping[str, Tree]) -> None:
    if not location.path.strip() or "\0" in location.path:
        raise mistake(tokens(statement, "STRING")[0], "this is not a path", 'name a file, as "people.csv"')
    if location.decimal not in (None, ".", ","):
        fix = 'write `decimal ","` or `decimal "."`'
        raise mistake(options["decimal"], "a decimal mark is a comma or a point", fix)
    if location.encoding is not None:
        try:
            codecs.lookup(location.encoding)
        except (LookupError, ValueError):
            fix = 'name one such as "utf-8", "windows-1252", "latin-1" or "utf-16"'
            raise mistake(options["encoding"], f"there is no encoding `{location.encoding}`", fix) from None
