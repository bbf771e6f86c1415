"""The sources of a finished run, found and read again. The output folder keeps no copy of their values."""

from __future__ import annotations

import glob
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from linkspec.compiler.decisions import RIVALS_PATH
from linkspec.compiler.design import Design
from linkspec.compiler.load import file_stem
from linkspec.compiler.records import linked_fields
from linkspec.compiler.review import shown_query
from linkspec.engines.base import Columns, as_rows
from linkspec.engines.duckdb_connection import exact_pattern
from linkspec.errors import InputError, LinkspecError
from linkspec.jobs import model_file
from linkspec.jobs.finished import RUN_AGAIN, Finished
from linkspec.jobs.loading import files_sha256
from linkspec.jobs.workspace import Workspace
from linkspec.output import manifest
from linkspec.sources.paths import find_files

Record = tuple[str, str]  # its source and id


@dataclass(frozen=True)
class Reopened:
    """A finished linkage, with its model as it was used, and a workspace over its sources."""

    finished: Finished
    workspace: Workspace
    design: Design
    saved: model_file.Saved
    places: Mapping[str, Any]  # where each source is now
    rivals: Path | None  # None where a pair's pattern alone decided it

    def load(self, records: Collection[Record] | None = None) -> None:
        """The linked sources as the run read them: whole, or only these records."""
        workspace, names = self.workspace, self.design.pairing.sources
        only = {} if records is None else {name: _ids(records, name) for name in names}
        workspace.load(names, only)
        for name in names:
            _refuse_change(self.finished, name, self.places[name], workspace.inputs[name]["sha256"])
            workspace.spellings[name] = self.finished.spellings(workspace.spec, name)

    def stored_pairs(self, recs: Sequence[int] = ()) -> Columns:
        """The shift and status of each pair that had a chance, or of those that hold one of `recs`."""
        assert self.rivals
        engine = self.workspace.engine
        path = exact_pattern(self.rivals)
        return engine.fetch(engine.dialect.render("review/stored_pairs", path=path, recs=recs))

    def load_to_show(self, records: Collection[Record]) -> dict[Record, list[str]]:
        """Each linked field of these records, before cleaning. Loads them alone, unless all are loaded."""
        self.load(records)
        spec, engine = self.workspace.spec, self.workspace.engine
        shown = {}
        for name in spec.linked_sources:
            kinds = [spec.fields[field].values[name].kind for field in linked_fields(spec)]
            query = shown_query(
                engine.dialect, spec, name, self.workspace.spellings[name], _ids(records, name)
            )
            for row in as_rows(engine.fetch(query)):
                shown[name, row["id"]] = [
                    row[f"unreadable_{number}"] or _text(row[f"value_{number}"], kind)
                    for number, kind in enumerate(kinds, 1)
                ]
        if not shown.keys() >= set(records):
            raise InputError(f"{self.finished.folder} names records that its sources do not have", RUN_AGAIN)
        return shown


def open_linkage(folder: Path) -> Finished:
    finished = Finished(folder)
    if not finished.is_linkage:
        raise InputError(f"the run in {folder} linked no records, so it has no pairs")
    return finished


@contextmanager
def reopen(finished: Finished, sources: Mapping[str, Any]) -> Iterator[Reopened]:
    """`sources` gives any that have moved."""
    summary = finished.summary
    places = {name: _locate(finished, name) for name in summary["inputs"] if name not in sources}
    places |= sources
    has_rivals = RIVALS_PATH in manifest.read(finished.folder) or (finished.folder / RIVALS_PATH).exists()
    rivals = finished.file(RIVALS_PATH) if has_rivals else None
    keep = [finished.table("clusters"), finished.table("review"), *([rivals] if rivals else [])]
    try:
        with Workspace(finished.spec_text, sources=places, out=None, keep=keep) as workspace:
            spec = workspace.spec
            if spec.choose or not spec.blocks:
                spec = replace(spec, blocks=model_file.saved_blocks(finished.model, spec))
            design = Design(spec)
            yield Reopened(
                finished, workspace, design, model_file.restore(finished.model, design), places, rivals
            )
    except LinkspecError:
        # A source that has changed can fail in many ways before its hash is seen.
        for name in summary["job"]["sources"]:
            if isinstance(places[name], str | os.PathLike):
                files = find_files(os.fspath(places[name]), Path.cwd())
                _refuse_change(finished, name, places[name], files_sha256(files))
        raise


def _ids(records: Collection[Record], name: str) -> list[str]:
    return sorted({id for source, id in records if source == name})


def _refuse_change(finished: Finished, name: str, place: Any, sha256: str) -> None:
    if sha256 != finished.summary["inputs"][name]["sha256"]:
        what = place if isinstance(place, str | os.PathLike) else "the table given"
        raise InputError(
            f"source `{name}` has changed since the run: {what} is not what it read",
            f"give the original with --source {name}=PATH, or {RUN_AGAIN}",
        ) from None


def _locate(finished: Finished, name: str) -> str:
    facts = finished.summary["inputs"][name]
    written = facts["path"]
    if written is None:
        copy = finished.folder / "inputs" / f"{file_stem(finished.spec, name)}.parquet"
        if copy.is_file():
            return str(copy.absolute())
        raise InputError(
            f"source `{name}` was a data frame, and its copy, {copy}, is gone",
            f'call this from Python with the same frame, as sources={{"{name}": frame}}',
        )
    found: dict[tuple[Path, ...], Path] = {}
    for folder in _folders(finished, moved="**" not in written):
        with suppress(InputError, OSError):
            found.setdefault(tuple(find_files(written, folder)), folder)
    if not found:
        raise InputError(
            f"cannot find source `{name}`, which the run read from `{written}`",
            f"give its path with --source {name}=PATH",
        )
    same = (files for files in found if len(found) == 1 or files_sha256(files) == facts["sha256"])
    files = next(same, next(iter(found)))
    pattern = Path(glob.escape(str(found[files]))) / os.path.expanduser(written)
    return str(files[0] if len(files) == 1 else pattern)


def _folders(finished: Finished, moved: bool) -> list[Path]:
    """Where paths started at the run; then the same places in a project that has moved, or came from CI."""
    folders = [*finished.folders, Path.cwd()]
    roots = [Path.cwd(), *finished.folder.resolve().parents[:3]] if moved else []
    for root in roots:
        tails = (then.parts[start:] for then in finished.folders for start in range(1, len(then.parts)))
        folders += [root, *(root.joinpath(*tail) for tail in tails)]
    return list(dict.fromkeys(folders))


def _text(value: Any, kind: str) -> str:
    if value is None:
        return ""
    if kind == "date":
        return f"{value[:-4]}-{value[-4:-2]}-{value[-2:]}"
    if kind == "number":
        return f"{value:.15g}"
    if kind == "point":
        return f"{value['lat']:.15g}, {value['lon']:.15g}"
    return ", ".join(filter(None, value)) if kind == "list" else str(value)
