"""`init`, stage by stage: load, profile, read, find likely matches, pair up columns, write."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from linkspec import limits
from linkspec.catalogue.nicknames import NICKNAMES
from linkspec.compiler.load import used_columns
from linkspec.errors import InputError, LimitError, OutputError
from linkspec.jobs.init_sample import Sampler, likely_pairs
from linkspec.jobs.workspace import Workspace
from linkspec.language import expressions, spec
from linkspec.language.names import as_typed, folded, series
from linkspec.language.sources import ColumnsOf
from linkspec.sources.parts import listed
from linkspec.starting import matches, overlaps
from linkspec.starting.columns import File
from linkspec.starting.guessing import guess_roles, named_role
from linkspec.starting.pairing import Field, pair_up
from linkspec.starting.readings import find_readings
from linkspec.starting.sample import Values
from linkspec.starting.writing import plain_name, spec_text, unique_names

_MOST_FIELDS = 30


def init_job(
    paths: Sequence[str], options: Sequence[dict[str, str]], out: Path | None, on_step: Callable[[str], None]
) -> str:
    """The spec's text. Its paths start at the folder of `out`, or else at the working directory."""
    if not 1 <= len(paths) <= limits.MAX_SOURCES:
        raise LimitError(f"init takes 1 to {limits.MAX_SOURCES} files, not {len(paths)}")
    if out is not None and os.path.lexists(out):
        raise _exists(out)
    files = [File(*parts) for parts in zip(_source_names(paths, options), paths, options, strict=True)]
    with Workspace(
        lambda columns_of: _everything(files, columns_of), out=None, keep=[NICKNAMES], on_step=on_step
    ) as workspace:
        workspace.load(file.name for file in files)
        on_step("profile the columns")
        samplers = [Sampler(workspace.engine, number, file) for number, file in enumerate(files)]
        values = [_read(workspace, sampler, file) for sampler, file in zip(samplers, files, strict=True)]
        on_step("pair up the columns")
        across, within = likely_pairs(workspace.engine, files)
        likely = across or within
        fields = _without_repeats(pair_up(values, likely), files)
        if not fields:
            raise _nothing_in_common(files)
        for sampler, file in zip(samplers, files, strict=True):
            _settle_the_rest(sampler, file, fields, alone=len(files) == 1)
    overlaps.mark_shared(fields)
    matches.study(fields, likely[0])
    duplicates = matches.duplicate_shares(files, fields, across, within) if across else None
    if out is None:
        return spec_text(files, fields, duplicates)
    for file in files:
        file.path = _from_folder(file.path, out.parent)
    return _write_new(out, spec_text(files, fields, duplicates))


def _source_names(paths: Sequence[str], options: Sequence[dict[str, str]]) -> list[str]:
    """From the sheet or table, the file, or else its folder: the first that tells the sources apart."""
    stems = [Path(path).name.partition(".")[0] for path in paths]
    inner = [
        each.get("sheet") or each.get("table") or stem for each, stem in zip(options, stems, strict=True)
    ]
    folders = [f"{Path(path).parent.name} {stem}" for path, stem in zip(paths, stems, strict=True)]
    texts = next((texts for texts in (stems, inner, folders) if len(set(texts)) == len(paths)), stems)
    return unique_names([plain_name(text, "file") for text in texts])


def _everything(files: Sequence[File], columns_of: ColumnsOf) -> spec.Spec:
    """A spec that reads as text each column that a spec could name."""
    sources = {}
    fields: dict[str, spec.Field] = {}
    for file in files:
        location = spec.Location(file.name, file.path, 1, **file.options)  # type: ignore[arg-type]
        columns = _columns(location, columns_of)
        if len(columns) > limits.MAX_INIT_COLUMNS:
            message = (
                f"{file.path} has {len(columns):,} columns; init reads at most {limits.MAX_INIT_COLUMNS:,}"
            )
            raise LimitError(message, "save a copy with the columns that tell records apart")
        sources[file.name] = spec.Source(location)
        repeats = Counter(map(folded, columns))
        for column in columns:
            if repeats[folded(column)] > 1:
                file.left_out[column] = "a heading that another column has too; rename one to use it"
            elif len(as_typed(column)) > limits.MAX_NAME_CHARACTERS or folded(column).startswith("linkspec_"):
                file.left_out[column[:60]] = "a heading that a spec cannot name; rename it to use it"
            else:
                name = str(len(fields))
                fields[name] = spec.Field(
                    name, "text", {file.name: expressions.Column("text", column)}, False, 1
                )
    return spec.Spec("init", Path.cwd(), "", sources, fields)


def _columns(location: spec.Location, columns_of: ColumnsOf) -> Sequence[str]:
    """There is no source's line yet, so what a reader would have on it is an option of the command."""
    try:
        return columns_of(location)
    except InputError as error:
        raise InputError(re.sub("on the source's line, as in ", "with --", str(error))) from None


def _read(workspace: Workspace, sampler: Sampler, file: File) -> list[Values]:
    file.rows = workspace.inputs[file.name]["rows"]
    if not file.rows:
        raise InputError(f"{file.path} has no records", "init needs values to tell what each column holds")
    if columns := used_columns(workspace.spec, file.name):
        sampler.profile(columns)
    guess_roles(file)
    readings = find_readings(file, sampler.tally)
    if not readings:
        raise _nothing_in_common([file])
    values = _readable(sampler.values(readings))
    for whole, parts in list(overlaps.wholes(values)):
        file.left_out[whole.reading.columns[0].name] = (
            f"made of {series(part.reading.expression for part in parts)}"
        )
    return [each for each in values if each.reading.columns[0].name not in file.left_out]


def _readable(values: Sequence[Values]) -> list[Values]:
    """Less the formats that fail on many values, or on more than another format of the same column does."""

    def share(each: Values) -> float:
        read = np.isfinite(each.amounts) if each.reading.type in ("date", "number") else each.present
        return float(read.sum() / min(column.filled for column in each.reading.columns))

    def rivals(each: Values) -> list[Values]:
        return [v for v in values if v.reading.note and v.reading.columns == each.reading.columns]

    return [each for each in values if share(each) >= max([0.6, *(share(v) - 0.05 for v in rivals(each))])]


def _without_repeats(fields: list[Field], files: Sequence[File]) -> list[Field]:
    def leave_out(field: Field, reasons: Sequence[str]) -> None:
        for file, member, reason in zip(files, field.members, reasons, strict=True):
            file.left_out.update((column.name, reason) for column in member.reading.columns)
        fields[:] = [other for other in fields if other is not field]

    for field in sorted(fields, key=lambda each: -each.worth)[_MOST_FIELDS:]:
        leave_out(field, [f"weaker than the {_MOST_FIELDS} best fields"] * len(files))
    for field, source in list(overlaps.derived(fields)):
        names = [series(as_typed(column.name) for column in each.reading.columns) for each in source.members]
        leave_out(
            field,
            [f"little more than a repeat of {name}, whose evidence would count twice" for name in names],
        )
    return fields


def _settle_the_rest(sampler: Sampler, file: File, fields: Sequence[Field], alone: bool) -> None:
    """Picks the id among the columns that are no evidence, and gives a reason for each of the others."""
    used = {column for field in fields for member in field.members for column in member.reading.columns}
    for column in file.columns:
        if column in used:
            file.left_out.pop(column.name, None)
        elif alone:
            file.left_out.setdefault(column.name, "no agreement between records that otherwise look alike")
        else:
            file.left_out.setdefault(column.name, "no column that agrees with it in every other file")
    ranks = ("id", "code", "identifier")
    spare = [column for column in file.columns if column not in used and file.roles[column] in ranks]
    spare.sort(key=lambda column: (ranks.index(file.roles[column]), named_role(column) is None))
    file.id = next((column.name for column in spare if sampler.is_id(column)), None)


def _nothing_in_common(files: Sequence[File]) -> InputError:
    has = "; ".join(f"{file.path} has {listed([column.name for column in file.columns])}" for file in files)
    problem = "no column seems to be in every file" if files[1:] else "no column seems to tell records apart"
    return InputError(
        f"{problem}: {has}", "ids and constant columns do not count; check the files and their headers"
    )


def _from_folder(path: str, folder: Path) -> str:
    if os.path.isabs(os.path.expanduser(path)):
        return path
    whole = Path(path).parent.resolve() / Path(path).name
    if whole.drive != folder.resolve().drive:
        return whole.as_posix()
    return Path(os.path.relpath(whole, folder.resolve())).as_posix()


def _exists(out: Path) -> OutputError:
    return OutputError(
        f"{out} already exists, and init writes over nothing", "give another path, or remove it"
    )


def _write_new(out: Path, text: str) -> str:
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with out.open("x", encoding="utf-8", newline="\n") as file:
            file.write(text)
    except OSError as error:
        raise OutputError(f"cannot write {out}: {error.strerror}") from None
    return text
