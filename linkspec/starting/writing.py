"""The text of the starting spec. Its comments hold counts and the names of columns, and no value."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator, Sequence

from linkspec.language.formatter import format_spec
from linkspec.language.names import as_typed, folded, series
from linkspec.starting.columns import File
from linkspec.starting.pairing import Field
from linkspec.starting.readings import quoted
from linkspec.starting.roles import heading_words, is_meaningless

# With more duplicates than this, one-to-one would lose more true links than it saves false ones.
_MOST_DUPLICATES = 0.03

_ENDING = """\
# With no `block` line, blocking keys are searched for; `linkspec plan` shows them.
# To have a run fail unless it meets your bounds, state them:
# errors {
#   precision >= 99%
#   recall    >= 95%
# }"""


def spec_text(files: Sequence[File], fields: Sequence[Field], duplicates: Sequence[float] | None) -> str:
    names = unique_names([_field_name(each) for each in fields])
    named = list(zip(names, fields, strict=True))
    shared = [name for name, each in named if each.shared]
    paragraphs = [
        ["linkspec 1"],
        _comment("Drafted by `linkspec init` from a sample of the records. Read it before you rely on it."),
        [line for file in files for line in _source(file)],
        _job(files, duplicates),
        [line for name, each in named for line in _field(name, each, files)],
        [
            *_comment("Different entities agree on these together, as a household does."),
            f"shared {', '.join(shared)}",
        ]
        * bool(shared),
        *(_compare(name, each) for name, each in named if each.levels),
        *_left_out(files),
        [_ENDING],
    ]
    return format_spec("\n\n".join("\n".join(lines) for lines in paragraphs if lines) + "\n", "the draft")


def plain_name(text: str, otherwise: str) -> str:
    """A name for a source or field that needs no backticks."""
    name = "_".join(re.findall(r"[^\W_]+", text.lower()))[:40]
    if not name:
        return otherwise
    is_free = as_typed(name) == name and not name.startswith("linkspec") and name not in ("left", "right")
    return name if is_free else f"{otherwise}_{name}"


def unique_names(names: Sequence[str]) -> list[str]:
    unique: list[str] = []
    for name in names:
        choices = (name, *(f"{name}_{number}" for number in range(2, len(names) + 2)))
        unique.append(next(choice for choice in choices if folded(choice) not in map(folded, unique)))
    return unique


def _comment(text: str) -> list[str]:
    return textwrap.wrap(text, 110, initial_indent="# ", subsequent_indent="# ", break_on_hyphens=False)


def _source(file: File) -> Iterator[str]:
    options = [f"id {as_typed(file.id)}"] if file.id else []
    options += [f"{word} {quoted(value)}" for word, value in file.options.items()]
    options += [f"missing {', '.join(map(quoted, file.missing))}"] if file.missing else []
    if "decimal" in file.options:
        yield f"# Check: the numbers of {file.name} do not settle their decimal mark."
    about = f"{file.rows:,} record{'s' * (file.rows != 1)}" + (
        "" if file.id else ", known by their row numbers"
    )
    yield f"source {file.name} {quoted(file.path)} {' '.join(options)}  # {about}"


def _job(files: Sequence[File], duplicates: Sequence[float] | None) -> list[str]:
    names = [file.name for file in files]
    if len(files) == 1:
        return [f"dedupe {names[0]}"]
    if duplicates is None:
        why = (
            "Too few records look alike to show whether this is one-to-one. "
            "If the files hold different people, use `fuse` in place of `link`."
        )
        return [*_comment(why), f"link {', '.join(names)} many-to-many"]
    repeating = {
        name: share for name, share in zip(names, duplicates, strict=True) if share > _MOST_DUPLICATES
    }
    if not repeating:
        why = "Few records, if any, have a duplicate in their own file."
        return [*_comment(why), f"link {', '.join(names)} one-to-one"]
    shares = series(f"about {share:.0%} in {name}" for name, share in repeating.items())
    why = f"Some records seem to have a duplicate in their own file: {shares}."
    if len(files) == 2 and len(repeating) == 1:
        names.sort(key=lambda name: name not in repeating)
        return [*_comment(why), f"link {', '.join(names)} many-to-one"]
    return [*_comment(why), f"link {', '.join(names)} many-to-many"]


def _field_name(field: Field) -> str:
    """The heading of a column that is the whole field, if one means something; else the role."""
    for reading in (member.reading for member in field.members):
        heading = reading.columns[0].name
        whole = len(reading.columns) == 1 and reading.half is None and not reading.makeshift
        if whole and not is_meaningless(heading):
            return plain_name(heading if as_typed(heading) == heading else heading_words(heading), field.role)
    return "name" if field.role == "words" else field.role


def _field(name: str, field: Field, files: Sequence[File]) -> Iterator[str]:
    readings = [member.reading for member in field.members]
    for note in dict.fromkeys(reading.note for reading in readings if reading.note):
        yield from _comment(f"Check: {note}.")
    expressions = _expressions(field)
    about = f"{min(member.present.mean() for member in field.members):.0%} filled"
    if field.agreement is not None:
        about += f"; equal in {field.agreement:.0%} of likely matches"
    start = f"field {name}: {field.type}"
    if len(set(expressions)) > 1:
        yield f"{start} {{  # {about}"
        yield from (f"{file.name} = {text}" for file, text in zip(files, expressions, strict=True))
        yield "}"
    else:
        yield f"{start}{'' if expressions[0] == name else f' = {expressions[0]}'}  # {about}"


def _expressions(field: Field) -> list[str]:
    """Where one file has lost its leading zeros, as in a spreadsheet, the others must lose theirs."""
    readings = [member.reading for member in field.members]
    padded = [reading.columns[0].share("padded") for reading in readings]
    are_digits = all(reading.is_bare and reading.columns[0].mostly("whole") for reading in readings)
    lost = (
        are_digits
        and field.type in ("code", "postcode", "category")
        and max(padded) > 0.02 + 10 * min(padded)
    )
    return [
        f'extract({reading.expression}, "^0*(.+)")' if lost and share else reading.expression
        for reading, share in zip(readings, padded, strict=True)
    ]


def _compare(name: str, field: Field) -> list[str]:
    why = (
        "An age moves on between one record and the next."
        if field.role == "age"
        else (f"In likely matches, {name} is often close without being equal.")
    )
    return [*_comment(why), f"compare {name} {{", *field.levels, "}"]


def _left_out(files: Sequence[File]) -> list[list[str]]:
    names: dict[tuple[str, ...], list[str]] = {}
    for file in files:
        names.setdefault(tuple(_reasons(file)), []).append(file.name)
    return [[f"# Left out of {series(alike)}:", *lines] for lines, alike in names.items() if lines]


def _reasons(file: File) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for column, reason in file.left_out.items():
        if column != file.id:
            by_reason.setdefault(reason, []).append(as_typed(column))
    lines = []
    for reason, columns in by_reason.items():
        text = "".join(filter(str.isprintable, f"{', '.join(columns)}: {reason}"))
        lines += textwrap.wrap(
            text, 110, initial_indent="#   ", subsequent_indent="#     ", break_on_hyphens=False
        )
    return lines
