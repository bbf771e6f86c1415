"""A finished run: what it keeps so that later commands can take it up, and how they open it."""

from __future__ import annotations

import hashlib
import json
import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from linkspec.compiler.load import read_columns
from linkspec.compiler.spellings import DATE_FORMATS, Spelling, Spellings
from linkspec.errors import InputError
from linkspec.language.expressions import Convert, Expr, walk
from linkspec.language.loader import load_spec, read_spec_text
from linkspec.output import manifest

if TYPE_CHECKING:
    from linkspec.compiler.steps import Dialect
    from linkspec.jobs.workspace import Workspace
    from linkspec.language.spec import Spec

SPEC, READINGS = "spec.lk", "fitted/readings.json"
# Written only under `--model`, whose p and cuts are brought to the files in hand.
MODEL_AS_USED = "fitted/model.yaml"
RUN_AGAIN = "run the spec again"
_FOLDERS = "paths start at"


def keep_origin(workspace: Workspace) -> None:
    """Write the spec as run, and how each source was read. Only the log says where this machine had them."""
    spec = workspace.spec
    if workspace.out is None:
        return
    if (spec.folder / spec.name).resolve() != (workspace.out / SPEC).resolve():
        (workspace.folder / SPEC).write_text(spec.text, encoding="utf-8", newline="\n")
    workspace.log(f"{_FOLDERS} {json.dumps([str(spec.folder.resolve()), str(Path.cwd())])}")
    format_names = {form: name for name, form in DATE_FORMATS.items()}
    sources = {}
    for name in spec.sources:
        spellings = {
            _digest(reading): [how.plain, how.decimal, [format_names[form] for form in how.formats]]
            for reading, how in workspace.spellings.get(name, {}).items()
        }
        sources[name] = {"columns": read_columns(spec, name), "spellings": spellings}
    path = workspace.folder / READINGS
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"sources": sources}) + "\n", encoding="utf-8", newline="\n")


def _digest(reading: Expr) -> str:
    return hashlib.sha256(repr(reading).encode()).hexdigest()[:16]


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
    def folders(self) -> list[Path]:
        """The spec's folder and the working directory at the time of the run, if the log is still here."""
        with suppress(OSError, ValueError, TypeError):
            log = (self.folder / manifest.LOG).read_text(encoding="utf-8")
            if line := re.search(rf"^ *[\d.]+  {_FOLDERS} (.*)", log, re.MULTILINE):
                return list(map(Path, json.loads(line[1])))
        return []

    @cached_property
    def _readings(self) -> dict[str, Any]:
        self.refuse_edits(self.file(READINGS))
        return dict(self._json(READINGS, "sources")["sources"])

    def spellings(self, spec: Spec, name: str) -> Spellings:
        """How the source spells dates and numbers. Whole columns settled that, and a few records cannot."""
        source, saved = spec.sources[name], self._readings[name]["spellings"]
        values = [*(field.values.get(name) for field in spec.fields.values()), source.where, source.truth]
        spellings: dict[Expr, Spelling] = {}
        for node in (node for value in values if value for node in walk(value)):
            if isinstance(node, Convert) and _digest(node) in saved:
                plain, decimal, formats = saved[_digest(node)]
                spellings[node] = Spelling(plain, decimal, tuple(DATE_FORMATS[form] for form in formats))
        return spellings

    @cached_property
    def spec_text(self) -> str:
        text = read_spec_text(self.file(SPEC))
        if hashlib.sha256(text.encode()).hexdigest() != self.summary["spec"]["sha256"]:
            raise InputError(f"{self.folder / SPEC} has been edited since the run", RUN_AGAIN)
        return text

    @cached_property
    def spec(self) -> Spec:
        name = self.summary["spec"]["name"]
        return load_spec(self.spec_text, name, self.folder, lambda at: self._readings[at.name]["columns"])

    @cached_property
    def model(self) -> dict[str, Any]:
        """The content of model.yaml, as the run used it."""
        from linkspec.jobs import model_file

        as_used = self.folder / MODEL_AS_USED
        return model_file.read(as_used if as_used.is_file() else self.file("model.yaml"))

    def file(self, name: str) -> Path:
        if not (self.folder / name).is_file():
            raise InputError(f"{self.folder} has no {name}", RUN_AGAIN)
        return self.folder.resolve() / name

    def refuse_edits(self, path: Path) -> None:
        """For a file whose every row must be as the run left it, and where it left it."""
        name = path.relative_to(self.folder.resolve()).as_posix()
        written = manifest.read(self.folder).get(name)
        if written and manifest.sha256(path) != written:
            raise InputError(
                f"{self.folder / name} has been edited since the run", f"move it, and {RUN_AGAIN}"
            )

    def table(self, stem: str) -> Path:
        """The file of a table such as `links`, in the format that the run wrote."""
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
