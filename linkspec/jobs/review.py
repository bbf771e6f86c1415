"""`linkspec review`: the review region, or a sample, as a page or a workbook for clerks."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from linkspec import limits
from linkspec.compiler.records import linked_fields
from linkspec.engines.base import as_rows
from linkspec.errors import LimitError, LinkspecError, OutputError
from linkspec.jobs.finished import Finished
from linkspec.jobs.labels_file import Drawn, Names, pair_check
from linkspec.jobs.review_sources import Reopened, open_linkage, reopen
from linkspec.output.csv_text import as_written
from linkspec.output.scratch import Scratch
from linkspec.report.clerks.batch import Batch, Item
from linkspec.report.clerks.page import is_page, review_page


def review_job(
    folder: Path,
    sample: int | None,
    workbook: bool,
    part: tuple[int, int],
    out: Path | None,
    sources: Mapping[str, Any],
) -> tuple[Path | None, int]:
    """The file written, if there is any pair, and the number of pairs in it."""
    finished, (number, parts) = open_linkage(folder), part
    if not 1 <= number <= parts:
        raise LinkspecError(f"there is no part {number} of {parts}")
    if sample is not None and sample < 1:
        raise LinkspecError("a sample needs at least one pair")
    stem = ("sample" if sample else "review") + (f"-{number}-of-{parts}" if parts > 1 else "")
    path = out or folder / f"{stem}.{'xlsx' if workbook else 'html'}"
    workbook = workbook or path.suffix.lower() == ".xlsx"
    if path.suffix.lower() not in ((".xlsx",) if workbook else (".html", ".htm")):
        raise LinkspecError(f"{path} must end in {'.xlsx' if workbook else '.html or .xlsx'}")
    summary = finished.summary
    total = min(sample, summary["pairs"]["candidates"]) if sample else summary["decisions"]["review"]
    start, end = total * (number - 1) // parts, total * number // parts
    if end - start > limits.MAX_REVIEW_PAIRS:
        raise LimitError(
            f"there are {end - start:,} pairs to review, and one file holds {limits.MAX_REVIEW_PAIRS:,}",
            f"share them out, starting with --part 1/{-(-total // limits.MAX_REVIEW_PAIRS)}",
        )
    if start == end:
        return None, 0

    drawn = _sample(finished, sources, sample) if sample else None
    with reopen(finished, sources) as run:
        pairs = dict(list((drawn or _region(run)).items())[start:end])
        batch = _batch(run, pairs, path.stem)
    if workbook:
        from linkspec.report.clerks.workbook import review_workbook

        _write(path, review_workbook(batch))
    else:
        _write(path, review_page(batch))
    return path, len(pairs)


def _sample(finished: Finished, sources: Mapping[str, Any], size: int) -> Mapping[Names, Drawn | None]:
    from linkspec.jobs.review_sample import sample_pairs

    with reopen(finished, sources) as run:
        run.load()
        return sample_pairs(run, size)


def _region(run: Reopened) -> Mapping[Names, Drawn | None]:
    """In the order of their ids, which hides the scores and keeps a record's pairs together."""
    run.finished.refuse_edits(run.finished.table("review"))
    engine = run.workspace.engine
    query = engine.dialect.render("review/region", table=run.finished.table_sql(engine.dialect, "review"))
    plain = as_written if run.finished.is_csv("review") else str
    rows = (map(plain, row.values()) for row in as_rows(engine.fetch(query)))
    return dict.fromkeys((a, b, c, d) for a, b, c, d in rows)


def _batch(run: Reopened, pairs: Mapping[Names, Drawn | None], name: str) -> Batch:
    spec = run.workspace.spec
    shown = run.load_to_show([record for names in pairs for record in (names[:2], names[2:])])
    items = [
        Item(
            names,
            pair_check(spec, run.workspace.inputs, names),
            drawn.cells if drawn else (),
            shown[names[:2]],
            shown[names[2:]],
        )
        for names, drawn in pairs.items()
    ]
    fields = {field: spec.fields[field].type for field in linked_fields(spec)}
    return Batch(name, run.finished.summary["spec"]["name"], fields, items)


def _write(path: Path, content: bytes) -> None:
    """Whole or not at all. Labels are never kept in a page, so only a page of ours may be replaced."""
    try:
        if path.is_symlink() or path.exists():
            if path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content:
                return
            if path.is_symlink() or not is_page(path):
                raise OutputError(
                    f"{path} exists, and may hold a clerk's labels",
                    "move it, or name another file with --out",
                )
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch = Scratch(path.parent)
        try:
            (scratch.path / "pairs").write_bytes(content)
            (scratch.path / "pairs").replace(path)
        finally:
            scratch.remove()
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror}", "name another file with --out") from None
