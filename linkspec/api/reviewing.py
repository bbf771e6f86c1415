"""`explain` and `review`: work on the output folder of a run, whose sources must be as they were."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from linkspec.api.arguments import PathLike, as_path


@dataclass(frozen=True)
class Explanation:
    """`facts` is what `linkspec explain --json` prints."""

    facts: dict[str, Any] = field(repr=False)

    @property
    def decision(self) -> str:
        """`link`, `review` or `non_link`."""
        return str(self.facts["decision"])

    @property
    def compared(self) -> bool:
        return bool(self.facts["compared"])

    @property
    def weight(self) -> float:
        return float(self.facts["weight"])

    @property
    def probability(self) -> float:
        """For a pair that was never compared, what it would have had with no rival."""
        return float(self.facts["probability"])

    def __str__(self) -> str:
        from linkspec.report.explanation import explanation_lines

        return "\n".join(explanation_lines(self.facts))


@dataclass(frozen=True)
class Review:
    """`path` is None if there was no pair to review."""

    path: Path | None
    pairs: int


def explain(
    folder: PathLike, left_id: str | int, right_id: str | int, *, sources: Mapping[str, Any] | None = None
) -> Explanation:
    """Why a pair got its decision. Write an id as `source:id` where two sources could have it."""
    from linkspec.jobs.explain import explain_job

    return Explanation(explain_job(Path(folder), str(left_id), str(right_id), sources or {}))


def review(
    folder: PathLike,
    *,
    sample: int | None = None,
    workbook: bool = False,
    part: tuple[int, int] = (1, 1),
    out: PathLike | None = None,
    sources: Mapping[str, Any] | None = None,
) -> Review:
    """Write a page or a workbook for clerks: of the review region, or of a stratified `sample` of pairs."""
    from linkspec.jobs.review import review_job

    return Review(*review_job(Path(folder), sample, workbook, part, as_path(out), sources or {}))
