"""A stratified sample of a finished run's candidate pairs. They are found again, as the run keeps too few."""

from __future__ import annotations

import numpy as np

from linkspec.compiler.review import WANTED_PATH
from linkspec.engines.base import as_rows
from linkspec.errors import InputError
from linkspec.jobs.finished import RUN_AGAIN
from linkspec.jobs.labels_file import Drawn, Names, data_name, digest
from linkspec.jobs.link_patterns import count_patterns
from linkspec.jobs.link_records import prepare_records
from linkspec.jobs.review_sources import Reopened
from linkspec.linkage.arrays import Floats, Ints, probability
from linkspec.linkage.evidence import Status
from linkspec.linkage.label_estimates import STRATA, Stratum, allocate, draw, stratify
from linkspec.linkage.standings import LABEL_BITS


def sample_pairs(run: Reopened, size: int) -> dict[Names, Drawn]:
    """In random order, so that a clerk who stops early has still labelled a random sample."""
    workspace, spec = run.workspace, run.design.spec
    pairs, own, odds, decisions = _population(run)
    stratum = stratify(decisions, own, odds)
    sizes, expected = np.bincount(stratum), np.bincount(stratum, probability(odds))
    strata = {
        number: Stratum.named(STRATA[number], int(sizes[number]), float(expected[number]))
        for number in np.flatnonzero(sizes).tolist()
    }
    if size < len(strata):
        raise InputError(
            f"a sample of {size} cannot reach all {len(strata)} strata of this run", "try --sample 200"
        )
    taken = dict(zip(strata, allocate(list(strata.values()), size), strict=True))
    rows = draw(pairs, stratum, taken, spec.seed)

    left, right = np.divmod(pairs[rows], 1 << 32)
    engine = workspace.engine
    engine.store(WANTED_PATH, {"rec": np.union1d(left, right)})
    found = as_rows(engine.fetch(engine.dialect.render("review/record_ids", path=WANTED_PATH)))
    record = {row["rec"]: (spec.linked_sources[row["source"]], row["id"]) for row in found}
    # Labels or another model change the strata. A larger sample of the same strata holds the smaller.
    name = f"{data_name(spec, workspace.inputs)}-{digest([sizes.tolist(), expected.round(3).tolist()], 4)}"
    drawn = {n: Drawn(STRATA[n], s.size, s.expected, len(pairs), name) for n, s in strata.items()}
    return {
        (*record[a], *record[b]): drawn[number]
        for a, b, number in zip(left.tolist(), right.tolist(), stratum[rows].tolist(), strict=True)
    }


def _population(run: Reopened) -> tuple[Ints, Floats, Floats, Ints]:
    """Each pair as one number; its own odds; its odds as decided; and its decision."""
    engine, model = run.workspace.engine, run.saved.fit.model
    evidence = count_patterns(engine, run.design, prepare_records(run.workspace), training=False)
    table = engine.read("pairs", "l", "r")
    pairs = _joined(table["l"], table["r"])
    own = model.log_odds(model.index(evidence.candidates.codes))[table["pattern"]]
    odds, status = own, np.full(len(pairs), Status.OPEN, np.int8)
    if run.rivals:
        stored = run.stored_pairs()
        kept = _joined(stored["l"], stored["r"])
        place = np.searchsorted(pairs, kept)
        outside = np.append(pairs, -1)[place] != kept  # labelled, and in no block
        place[outside] = len(pairs) + np.arange(outside.sum())
        pairs = np.append(pairs, kept[outside])
        own, status = np.pad(own, (0, outside.sum())), np.pad(status, (0, outside.sum()))
        odds = own.copy()
        odds[place] += stored["shift"]
        status[place] = stored["status"]
        odds[place[outside]] = np.sign(stored["shift"][outside]) * LABEL_BITS
    if len(pairs) != run.finished.summary["pairs"]["candidates"]:
        raise InputError(f"the pairs of {run.finished.folder} cannot be found again as they were", RUN_AGAIN)
    return pairs, own, odds, run.saved.rule.decide(odds, status)


def _joined(left: Ints, right: Ints) -> Ints:
    return left.astype(np.int64) << 32 | right
