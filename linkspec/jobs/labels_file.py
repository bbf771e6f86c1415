"""The labels file: its columns, and the ways in which people fill it in.

It is a stored format, described in docs/review.md. Files that clerks have saved must always open.
"""

from __future__ import annotations

import hashlib
import json
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from linkspec.errors import InputError
from linkspec.language.spec import Spec
from linkspec.sources.parts import listed, printable

PAIR_COLUMNS = ("left_source", "left_id", "right_source", "right_id")
DESIGN_COLUMNS = ("stratum", "stratum_size", "sample")
MATCH, NON_MATCH, UNSURE = 1, -1, 0
WORDS = {MATCH: "match", NON_MATCH: "non-match", UNSURE: "unsure"}

_LABEL_HEADINGS = ("label", "is_match", "match", "decision", "verdict")
_MEANINGS = {
    **dict.fromkeys(("match", "m", "yes", "y", "1", "true", "link", "same"), MATCH),
    **dict.fromkeys(("nonmatch", "nomatch", "notamatch", "no", "n", "0", "false", "nonlink"), NON_MATCH),
    **dict.fromkeys(("different", "-1"), NON_MATCH),
    **dict.fromkeys(("unsure", "notsure", "maybe", "?"), UNSURE),
}
_SAMPLE = re.compile(r"(s[0-9a-f]{8}-[0-9a-f]{4})/(\d{1,18})/(\d{1,18}\.\d+)", re.ASCII | re.IGNORECASE)

Names = tuple[str, str, str, str]  # as in PAIR_COLUMNS


@dataclass(frozen=True)
class Drawn:
    """Where a sampled pair came from. `population` is the sum of the sizes of its sample's strata."""

    stratum: str
    size: int
    expected: float  # matches in the stratum, by the model
    population: int
    sample: str

    @property
    def cells(self) -> tuple[str, str, str]:
        """The fraction travels inside text, where no spreadsheet takes it for a date."""
        return self.stratum, str(self.size), f"{self.sample}/{self.population}/{self.expected:.3f}"


@dataclass(frozen=True, eq=False)
class Given:
    """One row. `row` counts the header as 1. A source that is not named is "", and a blank label None."""

    path: Path
    row: int
    names: Names
    label: int | None
    check: str
    drawn: Drawn | None

    @property
    def where(self) -> str:
        return f"row {self.row:,} of {self.path}"


def digest(value: Any, digits: int) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:digits]


def data_name(spec: Spec, inputs: Mapping[str, Mapping[str, Any]]) -> str:
    """Names a spec together with its inputs. It starts with a letter, so that no spreadsheet alters it."""
    return "s" + digest([spec.text, *(inputs[name]["sha256"] for name in spec.linked_sources)], 8)


def pair_check(spec: Spec, inputs: Mapping[str, Mapping[str, Any]], names: Names) -> str:
    """Ties a row to its two records. A row number means a record only in that very file."""
    ends = [
        [id, inputs[source]["sha256"] if spec.sources[source].id is None else ""]
        for source, id in (names[:2], names[2:])
    ]
    return "c" + digest(sorted(ends), 8)


def read_labels(path: Path, sources: Sequence[str]) -> list[Given]:
    from linkspec.jobs.small_table import read_rows

    known = {name.lower(): name for name in sources} | {name: name for name in sources} | {"": ""}
    given = []
    for number, row in enumerate(read_rows(path, partial(_columns, path)), 2):
        where = f"row {number:,} of {path}"
        if not (row["left_id"] and row["right_id"]):
            if row["label"]:
                raise InputError(f"{where} has a label, but not both ids", "complete the row, or remove it")
            continue
        left, right = (
            _source(row.get(column, ""), known, where) for column in ("left_source", "right_source")
        )
        names = left, row["left_id"], right, row["right_id"]
        label, check = _label(row["label"], where), row.get("check", "").lower()
        given.append(Given(path, number, names, label, check, _drawn(row, where)))
    return given


def _columns(path: Path, headings: Sequence[str]) -> dict[str, str]:
    found = {re.sub(r"[\s-]+", "_", heading.lower()): heading for heading in reversed(headings)}
    wanted = {name: found[name] for name in (*PAIR_COLUMNS, "check", *DESIGN_COLUMNS) if name in found}
    if label := next((name for name in _LABEL_HEADINGS if name in found), None):
        wanted["label"] = found[label]
    if absent := [name for name in ("left_id", "right_id", "label") if name not in wanted]:
        raise InputError(
            f"{path} has no column {listed(absent)}; it has {listed(headings)}",
            "a labels file needs `left_id`, `right_id` and `label`",
        )
    return wanted


def _source(text: str, known: Mapping[str, str], where: str) -> str:
    source = known.get(text, known.get(text.lower()))
    if source is None:
        linked = listed([name for name in dict.fromkeys(known.values()) if name])
        raise InputError(
            f"{where} names the source `{printable(text)}`, and the spec links {linked}",
            "if the source has been renamed, rename it in the labels too",
        )
    return source


def _label(text: str, where: str) -> int | None:
    if not text:
        return None
    word = re.sub(r"(?<=[a-z])[\s_–-]+|[.,]0*$", "", unicodedata.normalize("NFKC", text).lower())
    if word not in _MEANINGS:
        raise InputError(
            f"{where} has the label `{printable(text)}`",
            "write match, non-match or unsure (or yes and no, or 1 and 0), or leave it blank",
        )
    return _MEANINGS[word]


def _drawn(row: Mapping[str, str], where: str) -> Drawn | None:
    stratum, size, sample = (row.get(name, "") for name in DESIGN_COLUMNS)
    if not (stratum and sample):
        return None
    # However a size is spelt, it is used only if all of them add up to the population.
    if re.fullmatch(r"\d([.,]\d+)?e\+?\d\d?", size, re.IGNORECASE):
        size = f"{float(size.replace(',', '.')):.0f}"
    size, stratum = re.sub(r"[.,]0{1,2}$|[.,'’\s]", "", size), stratum.lower()
    parts = _SAMPLE.fullmatch(sample)
    is_named = stratum.split()[0] in ("link", "review", "non_link")
    if not (parts and is_named and re.fullmatch(r"0*[1-9][0-9]{0,17}", size)):
        raise InputError(
            f"in {where}, the columns that describe the sample have been altered",
            f"restore {listed(DESIGN_COLUMNS)}; or delete them, to apply the labels without measuring error",
        )
    return Drawn(stratum, int(size), float(parts[3]), int(parts[2]), parts[1].lower())
