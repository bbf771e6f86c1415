"""The way in: a spec's file to text, and text to a checked `Spec`."""

from __future__ import annotations

import json
from pathlib import Path

from linkspec import limits
from linkspec.errors import InputError, LimitError
from linkspec.language.blocks import check_key
from linkspec.language.checker import check
from linkspec.language.diagnostics import Report
from linkspec.language.outline import Outline
from linkspec.language.pairs import FieldTyper
from linkspec.language.parser import parse, tidy
from linkspec.language.sources import ColumnsOf
from linkspec.language.spec import Key, Spec
from linkspec.language.syntax import branches, mistake

_MOST_BYTES = 4 * limits.MAX_SPEC_CHARACTERS


def read_spec_text(path: Path | str) -> str:
    """The text of a spec saved as UTF-8 or UTF-16, with plain line ends."""
    try:
        with open(path, "rb") as file:
            data = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise InputError(
            f"cannot read the spec {path}: {error.strerror}", "give the path of a .lk file"
        ) from None
    # Read as a spec, a file of records would be shown line by line as mistakes.
    if Path(path).suffix != ".lk" and b"linkspec" not in data.replace(b"\0", b""):
        fix = f"give the path of a .lk file; if this is data, `linkspec init {path}` drafts one"
        raise InputError(f"{path} is not a spec: it has no line `linkspec 1`", fix)
    if len(data) > _MOST_BYTES:
        message = f"{path} is too large: a spec can have at most {limits.MAX_SPEC_CHARACTERS:,} characters"
        raise LimitError(message, "check that this file is the spec, and not the data")
    try:
        return tidy(data.decode(json.detect_encoding(data)))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"line {line} of the spec {path} is not UTF-8 text", "save the spec as UTF-8"
        ) from None


def load_spec(text: str, name: str, folder: Path, columns_of: ColumnsOf) -> Spec:
    """Raises `SpecError`, with every mistake found. `columns_of` gives the header of a source."""
    report = Report(name, tidy(text))
    spec = check(Outline(parse(report), report), folder, columns_of)
    report.raise_if_any()
    return spec


def parse_key(spec: Spec, text: str) -> Key:
    """One blocking key over the spec's fields, written as it would be after `block on`."""
    report = Report("a blocking key", tidy(f"block on {text}"))
    statements = parse(report).statements
    report.raise_if_any()
    typer = FieldTyper({name: field.type for name, field in spec.fields.items()}, lambda name: False)
    with report.part():
        first, *others = [*branches(statements[0]), *statements[1:]]
        if others:
            raise mistake(others[0], "this is more than one key", "give each key by itself")
        key = check_key(first, typer)
    report.raise_if_any()
    return key
