"""A small table, such as a clerk's labels, read with all the tolerance that a source gets."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from linkspec.compiler.load import raw_table
from linkspec.engines.duckdb_engine import DuckDBEngine
from linkspec.engines.resources import Resources
from linkspec.jobs.loading import Load
from linkspec.language.expressions import Column
from linkspec.language.spec import Field, Location, Source, Spec
from linkspec.output.scratch import Scratch
from linkspec.sources.desk import Desk
from linkspec.sources.opening import open_source


def read_rows(path: Path, pick: Callable[[Sequence[str]], Mapping[str, str]]) -> list[dict[str, str]]:
    """`pick` is given the headings, and returns those wanted, each under the name it is to have."""
    location = Location(path.name, str(path), line=1)
    with ExitStack() as cleanup:
        scratch = Scratch()
        cleanup.callback(scratch.remove)
        desk = Desk(lambda: scratch.path, Resources())
        cleanup.callback(desk.clear)
        source = open_source(location, Path.cwd(), None, desk)
        wanted = pick(source.columns)
        fields = {
            name: Field(name, "text", {path.name: Column("text", heading)}, False, 1)
            for name, heading in wanted.items()
        }
        spec = Spec(path.name, path.parent, "", {path.name: Source(location)}, fields)
        engine = DuckDBEngine(scratch.path, path.name, readable=source.files)
        cleanup.callback(engine.close)
        load = Load(spec, source, engine, desk, cleanup.enter_context(ThreadPoolExecutor(1)))
        load.run_with_care()
        load.check()
        rows = engine.rows(raw_table(path.name), "linkspec_row")
    return [{name: row[heading] or "" for name, heading in wanted.items()} for row in rows]
