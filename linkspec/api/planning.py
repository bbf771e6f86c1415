"""`plan`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from linkspec.api.arguments import PathLike, as_path, as_spark, as_spec


@dataclass(frozen=True)
class Plan:
    """`summary` is what `linkspec plan --json` prints. Its blocks' `largest` groups hold records' values."""

    summary: dict[str, Any] = field(repr=False)

    @property
    def ok(self) -> bool:
        """Whether a run is expected to keep every bound, with a fit that is in no doubt."""
        return bool(self.summary["ok"])

    @property
    def lines(self) -> list[str]:
        """The blocks that a run would use, as `block` lines."""
        return list(self.summary.get("lines", []))

    def __str__(self) -> str:
        from linkspec.report.plan_text import plan_lines

        return "\n".join(plan_lines(self.summary))


def plan(
    spec: PathLike,
    *,
    sources: Mapping[str, Any] | None = None,
    model: PathLike | None = None,
    engine: str | None = None,
    master: str | None = None,
    spark: Any = None,
    threads: int | None = None,
    memory_limit: str | None = None,
    progress: Callable[[str], None] = lambda title: None,
) -> Plan:
    """The decision rule and both of Kelley's comparisons, without linking. No file is written."""
    from linkspec.jobs.plan import plan_job
    from linkspec.jobs.run import rounded
    from linkspec.jobs.workspace import Workspace

    with Workspace(
        as_spec(spec),
        sources=sources or {},
        out=None,
        spark=as_spark(engine, master, spark),
        threads=threads,
        memory_limit=memory_limit,
        on_step=progress,
    ) as workspace:
        return Plan(rounded(plan_job(workspace, as_path(model))))
