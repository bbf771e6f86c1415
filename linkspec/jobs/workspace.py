"""All that a job works with: its spec, its sources, an engine, and the folder that it is writing."""

from __future__ import annotations

import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from types import MappingProxyType, TracebackType
from typing import TYPE_CHECKING, Any, Self

from linkspec.engines.resources import Resources
from linkspec.errors import InputError
from linkspec.language.loader import load_spec, read_spec_text
from linkspec.language.sources import ColumnsOf
from linkspec.language.spec import Location, Spec
from linkspec.output.folder import OutputFolder
from linkspec.output.manifest import LOG
from linkspec.output.scratch import Scratch, disk_full, is_disk_full
from linkspec.output.swap import uninterrupted
from linkspec.sources.desk import Desk
from linkspec.sources.opening import OpenSource, open_source
from linkspec.sources.parts import listed

if TYPE_CHECKING:
    import pyarrow
    from pyspark.sql import SparkSession

    from linkspec.engines.base import Engine, TableFormat
    from linkspec.engines.spark_session import SparkChoice

_NONE: Mapping[str, Any] = MappingProxyType({})


def check_spec(
    spec: Path | str, sources: Mapping[str, Any] = _NONE, spark: SparkChoice | None = None
) -> Spec:
    """The checked spec. Only the heads of its files are read."""
    with Workspace(spec, sources=sources, out=None, spark=spark) as workspace:
        return workspace.spec


class Workspace:
    """A context manager. Nothing reaches `out` until `publish`, and nothing else outlives the block.

    A `Path` names a spec, a `str` is its text, and a function builds one from the headers.
    `sources` gives a path or data frame to read in place
    of a source's own. `keep` names other inputs, which SQL may read and no run may overwrite. With
    `collect`, each table that is exported is also kept in `tables`. With `spark`, the job runs there.
    """

    spec: Spec

    def __init__(
        self,
        spec_path_or_text: Path | str | Callable[[ColumnsOf], Spec],
        *,
        sources: Mapping[str, Any] = _NONE,
        out: Path | None,
        spark: SparkChoice | None = None,
        threads: int | None = None,
        memory_limit: str | None = None,
        on_step: Callable[[str], None] = lambda title: None,
        keep: Sequence[Path] = (),
        collect: bool = False,
    ) -> None:
        self._spark = spark
        self.out = out
        self.inputs: dict[str, dict[str, Any]] = {}
        self.spellings: dict[str, Any] = {}
        self.tables: dict[str, pyarrow.Table] = {}
        self._collect = collect
        self._given = spec_path_or_text
        self._stand_ins = sources
        self._threads, self._memory_limit = threads, memory_limit
        self._on_step = on_step
        self._keep = [Path(path).absolute() for path in keep]
        self._desk = Desk(lambda: self.folder, Resources.checked(threads, memory_limit))
        self._sources: dict[str, OpenSource] = {}
        self._versions: dict[Path, tuple[int, int] | None] = {}
        self._output: OutputFolder | None = None
        self._cleanup, self._signals = ExitStack(), ExitStack()
        self._started = time.perf_counter()
        self._log: list[str] = []

    def __enter__(self) -> Self:
        try:
            self._signals.enter_context(_exit_on_sigterm())
            self._cleanup.callback(self._desk.clear)
            self.spec = self._read_spec()
            if self.out is not None:
                spec_file = [self._given] if isinstance(self._given, Path) else []
                self._output = OutputFolder(Path(self.out), [*spec_file, *self._readable()])
                self._cleanup.callback(self._output.close)
                self.claim(LOG)
        except BaseException as error:
            self.__exit__(type(error), error, None)
            raise
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        with self._signals, uninterrupted():
            self._cleanup.close()
        if is_disk_full(error):
            raise disk_full("finish") from None

    @cached_property
    def folder(self) -> Path:
        """Where the job writes. It becomes `out`."""
        if self._output:
            return self._output.staging
        scratch = Scratch()
        self._cleanup.callback(scratch.remove)
        (scratch.path / "out").mkdir()
        return scratch.path / "out"

    @cached_property
    def engine(self) -> Engine:
        from linkspec.engines.duckdb_engine import DuckDBEngine

        if self._spark:
            return self._spark_engine(self._spark)
        engine = DuckDBEngine(
            self.folder,
            self.spec.name,
            self._step_begins,
            readable=self._readable(),
            threads=self._threads,
            memory_limit=self._memory_limit,
        )
        self._cleanup.callback(engine.close)
        return engine

    def _spark_engine(self, choice: SparkChoice) -> Engine:
        session = self._session  # This comes first, since it says so if PySpark is missing.
        from linkspec.engines.spark_engine import SparkEngine

        engine = SparkEngine(
            session,
            self.folder,
            self.spec.name,
            self._step_begins,
            readable=self._readable(),
            tables_to=choice.tables_to,
        )
        self._cleanup.callback(engine.close)
        return engine

    @cached_property
    def _session(self) -> SparkSession:
        from linkspec.engines.spark_session import private_session

        assert self._spark
        return self._cleanup.enter_context(
            private_session(self._spark, self._desk.resources, self._stand_ins)
        )

    def claim(self, *names: str) -> None:
        """Refuse now, before any heavy work, if `publish` could not write files of these names."""
        if self._output:
            self._output.claim(names)

    def load(self, source_names: Iterable[str], only: Mapping[str, Sequence[str]] = _NONE) -> None:
        """Leave a view `raw_<source>` for each source that has not been loaded yet.

        `only` has the ids wanted of sources that an earlier run has checked, and whose spellings it settled.
        """
        from linkspec.jobs.loading import Load, run_loads
        from linkspec.jobs.spellings import settle_spellings

        names = [name for name in dict.fromkeys(source_names) if name not in self.inputs]
        if not names:
            return
        with ThreadPoolExecutor(1) as background:
            loads = []
            for name, source in ((name, self._sources[name]) for name in names):
                engine = self.engine if source.parts[0].on_spark else self.engine.reader
                loads.append(Load(self.spec, source, engine, self._desk, background, only.get(name)))
            run_loads(self.engine.reader, loads)
            for load in loads:
                self.inputs[load.name] = facts = load.check()
                self.log(
                    f"source {load.name}: " + ", ".join(f"{key} {value}" for key, value in facts.items())
                )
        self._desk.clear()
        for load in loads:
            del self._sources[load.name]  # A workbook is held in memory.
            if load.name not in only:
                self.spellings[load.name] = settle_spellings(
                    load.engine, self.spec, load.name, load.numbers, load.dates
                )
            self.engine.expect(self.inputs[load.name].get("rows", 0))
            load.hand_over(self.engine)

    def export(self, table: str, stem: str, format: TableFormat) -> None:
        """Hand over a table or view as a result: as a file if there is an `out`, and in `tables`."""
        if self._output:
            self.engine.export(table, stem, format)
        if self._collect:
            self.tables[stem] = self.engine.arrow(table)

    def log(self, line: str) -> None:
        """A line of run.log, after the seconds since the start."""
        self._log.append(f"{time.perf_counter() - self._started:8.3f}  {line}\n")

    def publish(self) -> None:
        """Make `folder` the new `out`, whole. Tables can still be read, but not views of its files."""
        for path, version in self._versions.items():
            if _version(path) != version:
                raise InputError(f"{path} changed while it was being read", "run again once it is complete")
        self.log("done")
        (self.folder / LOG).write_text("".join(self._log), encoding="utf-8", errors="replace")
        if self._output:
            self._output.publish()

    def _step_begins(self, title: str) -> None:
        self.log(title)
        self._on_step(title)

    def _readable(self) -> list[Path]:
        return [*self._keep, *(file for source in self._sources.values() for file in source.files)]

    def _open(self, location: Location, folder: Path, stand_in: Any) -> OpenSource:
        if self._spark:
            from linkspec.sources.on_spark import open_on_spark

            if source := open_on_spark(location, folder, stand_in, lambda: self._session):
                return source
        return open_source(location, folder, stand_in, self._desk)

    def _read_spec(self) -> Spec:
        if not isinstance(self._given, Path):
            text, name, folder = self._given, "<spec>", Path.cwd()
        else:
            text, name, folder = read_spec_text(self._given), self._given.name, self._given.absolute().parent

        def columns_of(location: Location) -> Sequence[str]:
            if location.name not in self._sources:
                stand_in = self._stand_ins.get(location.name)
                self._sources[location.name] = self._open(location, folder, stand_in)
                self._versions |= {path: _version(path) for path in self._sources[location.name].files}
            return self._sources[location.name].columns

        spec = text(columns_of) if callable(text) else load_spec(text, name, folder, columns_of)
        for source in spec.sources.values():
            columns_of(source.location)
        if unknown := [name for name in self._stand_ins if name not in spec.sources]:
            has = f"it has {listed(list(spec.sources))}" if spec.sources else "it has none"
            raise InputError(f"{name} has no source called `{unknown[0]}`; {has}")
        if self._spark:
            from linkspec.compiler.raw_sql_spark import refuse_what_has_no_twin

            refuse_what_has_no_twin(spec)
        return spec


def _version(path: Path) -> tuple[int, int] | None:
    """A file may be read more than once, and its hash must be of what was read."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


@contextmanager
def _exit_on_sigterm() -> Iterator[None]:
    """Left alone, SIGTERM or a closed terminal would end the process with its temporary files in place."""
    in_main = threading.current_thread() is threading.main_thread()
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if in_main and hasattr(signal, name)]
    numbers = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]

    def leave(number: int, _: object) -> None:
        raise SystemExit(128 + number)

    for number in numbers:
        signal.signal(number, leave)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
