"""`diff`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from linkspec.api.arguments import PathLike
from linkspec.errors import LinkspecError

if TYPE_CHECKING:
    import pyarrow

SHOW = 10


@dataclass(frozen=True)
class Difference:
    """For two linkages, `tables` has all the `pairs` and `records` that changed."""

    summary: dict[str, Any] = field(repr=False)
    tables: Mapping[str, pyarrow.Table] = field(repr=False)

    @property
    def same(self) -> bool:
        """Whether the results agree, even if weights or estimates have moved."""
        return bool(self.summary["same"])

    def markdown(self) -> str:
        from linkspec.report import diff_text, layout

        return layout.markdown(diff_text.passages(self.summary))

    def __str__(self) -> str:
        from linkspec.report import diff_text, layout

        return layout.plain(diff_text.passages(self.summary))


def diff(old: PathLike, new: PathLike, *, show: int = SHOW, tables: bool = True) -> Difference:
    """Compare two runs' output folders. The summary has up to `show` examples of each kind of change."""
    from linkspec.jobs.diff import compared

    if not isinstance(show, int) or show < 0:
        raise LinkspecError(f"`show` is {show!r}", "give a whole number, 0 or more")
    with compared(Path(old), Path(new), show) as (summary, engine):
        names = ("pairs", "records") if tables and "linkage" in summary else ()
        return Difference(summary, {name: engine.arrow(f"changed_{name}") for name in names})
