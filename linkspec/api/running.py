"""`run`, `check` and `compile`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from linkspec.api.arguments import PathLike, as_path, as_paths, as_spark, as_spec
from linkspec.errors import LinkspecError

if TYPE_CHECKING:
    import pyarrow

    from linkspec.jobs.compile import Compiled
    from linkspec.language.spec import Spec


@dataclass(frozen=True)
class Result:
    """`tables` has each table that the run writes, by its file's stem, such as `links` or `tables/a-b`."""

    summary: dict[str, Any] = field(repr=False)
    tables: Mapping[str, pyarrow.Table] = field(repr=False)
    out: Path | None

    @property
    def ok(self) -> bool:
        """Whether every bound holds and the fit is in no doubt."""
        return bool(self.summary["ok"])

    @property
    def links(self) -> pyarrow.Table:
        return self._table("links")

    @property
    def review(self) -> pyarrow.Table:
        return self._table("review")

    @property
    def clusters(self) -> pyarrow.Table:
        return self._table("clusters")

    @property
    def patterns(self) -> pyarrow.Table:
        return self._table("patterns")

    @property
    def fused(self) -> pyarrow.Table:
        return self._table("fused")

    def _table(self, name: str) -> pyarrow.Table:
        if name not in self.tables:
            raise AttributeError(
                f"this result has no table `{name}`; it has: {', '.join(self.tables) or 'none'}"
            )
        return self.tables[name]

    def __str__(self) -> str:
        from linkspec.report.terminal import summary_lines

        return "\n".join(summary_lines(self.summary))


def run(
    spec: PathLike,
    *,
    sources: Mapping[str, Any] | None = None,
    out: PathLike | None = None,
    format: Literal["csv", "parquet"] = "csv",
    report: bool = True,
    model: PathLike | None = None,
    labels: PathLike | Sequence[PathLike] | None = None,
    engine: str | None = None,
    master: str | None = None,
    spark: Any = None,
    tables_to: str | None = None,
    threads: int | None = None,
    memory_limit: str | None = None,
    tables: bool = True,
    progress: Callable[[str], None] = lambda title: None,
) -> Result:
    """Run a spec. Files are written only if there is an `out`; with `tables` off, none is kept in memory."""
    from linkspec.jobs.run import run_job
    from linkspec.jobs.workspace import Workspace

    if format not in ("csv", "parquet"):
        raise LinkspecError(f"there is no format called `{format}`", "use csv or parquet")
    folder, model_path, labels_paths = as_path(out), as_path(model), as_paths(labels)
    with Workspace(
        as_spec(spec),
        sources=sources or {},
        out=folder,
        spark=as_spark(engine, master, spark, tables_to),
        threads=threads,
        memory_limit=memory_limit,
        on_step=progress,
        keep=labels_paths,
        collect=tables,
    ) as workspace:
        summary = run_job(workspace, format, report and folder is not None, model_path, labels_paths)
        return Result(summary, workspace.tables, folder)


def check(
    spec: PathLike,
    *,
    sources: Mapping[str, Any] | None = None,
    engine: str | None = None,
    master: str | None = None,
    spark: Any = None,
) -> Spec:
    """The checked spec. Only the heads of its files are read."""
    from linkspec.jobs.workspace import check_spec

    return check_spec(as_spec(spec), sources or {}, as_spark(engine, master, spark))


def compile(
    spec: PathLike,
    *,
    sources: Mapping[str, Any] | None = None,
    out: PathLike | None = None,
    model: PathLike | None = None,
    engine: str | None = None,
    master: str | None = None,
    spark: Any = None,
) -> Compiled:
    """The SQL steps, without linking."""
    from linkspec.jobs.compile import compile_job
    from linkspec.jobs.workspace import Workspace

    choice = as_spark(engine, master, spark)
    with Workspace(as_spec(spec), sources=sources or {}, out=as_path(out), spark=choice) as workspace:
        return compile_job(workspace, as_path(model))
