"""A finished run: what it keeps so that later commands can take it up, and how they open it."""

from __future__ import annotations

import json
import os
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from linkspec.compiler.load import read_columns
from linkspec.errors import InputError
from linkspec.language.loader import load_spec, read_spec_text

if TYPE_CHECKING:
    from linkspec.compiler.steps import Dialect
    from linkspec.jobs.workspace import Workspace
    from linkspec.language.spec import Spec

SPEC, ORIGIN = "spec.lk", "origin.json"
# Written only where `--model` was brought to the size of other files.
MODEL_AS_USED = "fitted/model.yaml"
_FORMAT = 1
RUN_AGAIN = "run the spec again"


def keep_origin(workspace: Workspace) -> None:
    """Write the spec as run, where each source was, and how its dates and numbers were spelt."""
    spec = workspace.spec
    own = spec.folder / spec.name
    if not (workspace.out and own.exists() and own.resolve() == (workspace.out / SPEC).resolve()):
        (workspace.folder / SPEC).write_text(spec.text, encoding="utf-8", newline="\n")
    sources = {}
    for name, source in spec.sources.items():
        stand_in = workspace._stand_ins.get(name)
        folder, path = spec.folder, source.location.path
        place: dict[str, str | None] = {"folder": None, "path": None}  # a data frame
        if isinstance(stand_in, str | os.PathLike):
            place = {"folder": str(Path.cwd()), "path": os.fspath(stand_in)}
        elif stand_in is None:
            place = {"folder": str(folder.resolve()), "path": path}
        spellings = workspace.spellings.get(name, {})
        sources[name] = place | {
            "columns": read_columns(spec, name),
            "spellings": {repr(reading): asdict(spelling) for reading, spelling in spellings.items()},
        }
    text = json.dumps({"format": _FORMAT, "sources": sources}, indent=1)
    (workspace.folder / ORIGIN).write_text(text + "\n", encoding="utf-8", newline="\n")


class Finished:
    """The output folder of a run. Nothing here reads the sources."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        if not (folder / "summary.json").is_file():
            what = "holds no summary.json" if folder.is_dir() else "is not a folder"
            raise InputError(f"{folder} {what}", "give the output folder of `linkspec run`")
        self.summary: dict[str, Any] = self._json("summary.json", "spec", "inputs")

    @property
    def is_linkage(self) -> bool:
        return "job" in self.summary

    @cached_property
    def origin(self) -> dict[str, dict[str, Any]]:
        """By source: `folder` and `path` (None for a data frame), `columns` and `spellings`."""
        return dict(self._json(ORIGIN, "format", "sources")["sources"])

    @cached_property
    def spec_text(self) -> str:
        import hashlib

        text = read_spec_text(self.file(SPEC))
        if hashlib.sha256(text.encode()).hexdigest() != self.summary["spec"]["sha256"]:
            raise InputError(f"{self.folder / SPEC} has been edited since the run", RUN_AGAIN)
        return text

    @cached_property
    def spec(self) -> Spec:
        name = self.summary["spec"]["name"]
        return load_spec(self.spec_text, name, self.folder, lambda at: self.origin[at.name]["columns"])

    @cached_property
    def model(self) -> dict[str, Any]:
        """The content of model.yaml, as the run used it."""
        from linkspec.jobs import model_file

        resized = self.folder / MODEL_AS_USED
        return model_file.read(resized if resized.is_file() else self.file("model.yaml"))

    def file(self, name: str) -> Path:
        if not (self.folder / name).is_file():
            raise InputError(f"{self.folder} has no {name}", RUN_AGAIN)
        return self.folder.resolve() / name

    def table(self, stem: str) -> Path:
        """The file of a table such as `links`, in the format that the run wrote."""
        from linkspec.output import manifest

        ours = manifest.read(self.folder)
        names = [f"{stem}.csv", f"{stem}.parquet"]
        names.sort(key=lambda name: (name not in ours, not (self.folder / name).is_file()))
        return self.file(names[0])

    def table_sql(self, dialect: Dialect, stem: str) -> str:
        """A table, for a FROM clause. The engine must be allowed to read `table(stem)`.

        From CSV every column is text, and ids still need `d.as_written`: see `is_csv`.
        """
        from linkspec.engines.duckdb_connection import exact_pattern

        return dialect.render("review/table", path=exact_pattern(self.table(stem)), csv=self.is_csv(stem))

    def is_csv(self, stem: str) -> bool:
        return self.table(stem).suffix == ".csv"

    def _json(self, name: str, *keys: str) -> dict[str, Any]:
        try:
            content = json.loads(self.file(name).read_bytes())
        except OSError as error:
            raise InputError(f"cannot read {self.folder / name}: {error.strerror}") from None
        except (ValueError, RecursionError):
            content = None
        if not isinstance(content, dict) or not all(key in content for key in keys):
            raise InputError(f"{self.folder / name} is damaged, or is not linkspec's", RUN_AGAIN)
        return content
