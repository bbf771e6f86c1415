"""`run --labels`: clerks' decisions as a table of pairs, and an account of every row that they wrote."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from linkspec.compiler.review import LABELS_PATH, labels_step
from linkspec.engines.base import Engine, as_rows
from linkspec.errors import InputError
from linkspec.jobs.labels_file import (
    MATCH,
    NON_MATCH,
    PAIR_COLUMNS,
    UNSURE,
    WORDS,
    Given,
    data_name,
    read_labels,
)
from linkspec.jobs.labels_pairs import Pair, PairFinder
from linkspec.jobs.labels_sample import measure_sample
from linkspec.jobs.link_records import Records
from linkspec.jobs.loading import files_sha256
from linkspec.jobs.workspace import Workspace
from linkspec.linkage.arrays import components
from linkspec.output.csv_text import write_own_csv
from linkspec.report.label_text import PROBLEM_WORDS, PROBLEMS_FILE
from linkspec.sources.parts import printable
from linkspec.sources.paths import find_files

_SHOWN = 10


@dataclass(frozen=True)
class Labels:
    """`facts` is what the files alone say."""

    facts: dict[str, Any]

    def summary(self, engine: Engine, blocks: int) -> dict[str, Any]:
        """Call it once the pairs are decided."""
        [found] = as_rows(engine.fetch(engine.dialect.render("review/label_effects", blocks=blocks)))
        against = {"matches": found["doubted_matches"], "non_matches": found["doubted_non_matches"]}
        return self.facts | {"outside_blocks": found["outside_blocks"], "against_model": against}


def load_labels(workspace: Workspace, records: Records, paths: Sequence[Path]) -> Labels:
    """Leaves the table `labels`: a row for each pair that the files decide without contradiction."""
    spec, engine = workspace.spec, workspace.engine
    files = {file: read_labels(file, spec.linked_sources) for file in _files(paths)}
    given = [row for rows in files.values() for row in rows]
    labelled = [row for row in given if row.label is not None]
    if not labelled:
        named = " or ".join(map(str, files))
        raise InputError(f"no row of {named} has a label", "fill in the column `label`, and save the file")
    finder = PairFinder(workspace, records.pairing, given)
    found = {row: finder.find(row) for row in given}
    pair_of = {row: pair for row, pair in found.items() if not isinstance(pair, str)}
    for rows in files.values():
        _refuse_strangers([row for row in rows if row.label is not None], pair_of)

    said: dict[Pair, set[int]] = defaultdict(set)
    for row, pair in pair_of.items():
        if row.label is not None:
            said[pair] |= {row.label} - {UNSURE}
    applied = {pair: min(said[pair]) for pair in sorted(said) if len(said[pair]) == 1}
    left, right = np.array(list(applied), np.int32).reshape(-1, 2).T
    engine.store(LABELS_PATH, {"l": left, "r": right, "label": np.array(list(applied.values()), np.int8)})
    engine.run(labels_step(engine.dialect))

    conflicts = {pair: "contradictory" for pair, labels in said.items() if len(labels) > 1}
    conflicts |= dict(_conflicts(applied, records))
    problems = {row: problem for row in labelled if isinstance(problem := found[row], str)}
    problems |= {row: conflicts[pair] for row, pair in pair_of.items() if row.label and pair in conflicts}
    counts = Counter(problems.values())
    return Labels(
        {
            "files": [
                {"name": file.name, "sha256": files_sha256([file]), "rows": len(rows)}
                for file, rows in files.items()
            ],
            "blank": len(given) - len(labelled),
            "matches": sum(label == MATCH for label in applied.values()),
            "non_matches": sum(label == NON_MATCH for label in applied.values()),
            "unsure": sum(not labels for labels in said.values()),
            "problems": {name: counts[name] for name in PROBLEM_WORDS},
            "first_problems": _list_problems(workspace, problems, pair_of),
            "sample": measure_sample(given, pair_of, data_name(spec, workspace.inputs), spec.seed),
        }
    )


def _files(paths: Sequence[Path]) -> list[Path]:
    """A path may be a glob. Messages name a single file as it was typed."""
    files: dict[Path, Path] = {}
    for path in paths:
        for file in find_files(str(path), Path.cwd()):
            files.setdefault(file, path if path.is_file() else file)
    return list(files.values())


def _refuse_strangers(rows: Sequence[Given], pair_of: Mapping[Given, Pair]) -> None:
    if rows and not any(row in pair_of for row in rows):
        first = " and ".join(f"`{printable(id)}`" for id in rows[0].names[1::2])
        raise InputError(
            f"no label in {rows[0].path} is of a pair that this spec could link; the first is of {first}",
            "check that the labels were made from these sources, with this `id`",
        )


def _conflicts(labels: Mapping[Pair, int], records: Records) -> Iterator[tuple[Pair, str]]:
    """The labels of each chain of matches that cannot all be true."""
    if not labels:
        return
    recs, ends = np.unique(list(labels), return_inverse=True)
    left, right = ends.reshape(-1, 2).T
    is_match = np.array(list(labels.values())) == MATCH
    chain = components(len(recs), left[is_match], right[is_match])
    source = np.searchsorted(np.cumsum(records.counts), recs, side="right")
    crowded = np.zeros(len(recs), bool)
    for s in set(records.pairing.exclusive) - set(records.pairing.within):
        crowded |= np.bincount(chain[source == s], minlength=len(recs)) > 1
    inside = chain[left] == chain[right]
    broken = np.bincount(chain[left[inside & ~is_match]], minlength=len(recs)) > 0
    for pair, own, counts in zip(labels, chain[left].tolist(), inside.tolist(), strict=True):
        if counts and (crowded[own] or broken[own]):
            yield pair, "too_many_partners" if crowded[own] else "intransitive"


def _list_problems(
    workspace: Workspace, problems: Mapping[Given, str], pair_of: Mapping[Given, Pair]
) -> list[dict[str, Any]]:
    """Writes them all, with the rows of one pair together, and returns the first few."""
    kinds = list(PROBLEM_WORDS)
    header = (*PAIR_COLUMNS, "label", "problem", "file", "row")
    listing = [
        (*row.names, WORDS[row.label or UNSURE], problems[row], row.path.name, row.row)
        for row in sorted(problems, key=lambda row: (kinds.index(problems[row]), pair_of.get(row, ())))
    ]
    if listing:
        workspace.claim(PROBLEMS_FILE)
        write_own_csv(workspace.folder / PROBLEMS_FILE, header, listing)
    return [dict(zip(header, row, strict=True)) for row in listing[:_SHOWN]]
