"""`linkspec explain`: one pair and its rivals go through the run's own SQL and model again."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from linkspec.compiler import records as record_steps
from linkspec.compiler.candidates import compare_step
from linkspec.compiler.review import WANTED_PATH, chosen_pairs_step, key_checks_query
from linkspec.engines.base import as_rows
from linkspec.errors import InputError
from linkspec.jobs.explain_bands import BANDS_PATH, read_bands
from linkspec.jobs.link_records import copy_references
from linkspec.jobs.review_sources import Reopened, open_linkage, reopen
from linkspec.linkage.arrays import TINY, Ints, probability
from linkspec.linkage.evidence import Status
from linkspec.linkage.layout import BAND_RATIO, BANDS
from linkspec.linkage.rule import Decision
from linkspec.output.csv_text import as_written, never_a_formula
from linkspec.sources.parts import listed, printable


class _Member(NamedTuple):
    rec: int
    source: int
    id: str
    cluster: int


_Pair = tuple[_Member, _Member]


class _Members:
    """The run's clusters file, which has every record."""

    def __init__(self, run: Reopened) -> None:
        self._engine, self._sources = run.workspace.engine, run.design.pairing.sources
        run.finished.refuse_edits(run.finished.table("clusters"))
        self._csv = run.finished.is_csv("clusters")
        dialect = self._engine.dialect
        table = run.finished.table_sql(dialect, "clusters")
        self._engine.execute(dialect.render("review/members", table=table, csv=self._csv))

    def having(self, column: str, values: Collection[Any]) -> list[_Member]:
        plain = as_written if self._csv else str
        if self._csv and column != "rec":
            values = [never_a_formula(str(value)) for value in values]
        query = self._engine.dialect.render("review/find_members", column=column, values=sorted(values))
        return [
            _Member(
                row["rec"], self._sources.index(plain(row["source"])), plain(row["id"]), int(row["cluster"])
            )
            for row in as_rows(self._engine.fetch(query))
        ]


def explain_job(folder: Path, left_id: str, right_id: str, sources: Mapping[str, Any]) -> dict[str, Any]:
    with reopen(open_linkage(folder), sources) as run:
        members = _Members(run)
        pair = _find_pair(run, members, left_id.strip(), right_id.strip())
        company = members.having("cluster", {end.cluster for end in pair})
        stored, rivals = _rivals(run, members, pair, company)
        pairs = [pair, *rivals]
        ends = sorted({end for both in pairs for end in both})
        if any(key.rare for key in run.design.keys):
            run.load()  # Which of a record's words are rare depends on all the others.
        shown = run.load_to_show([(run.design.pairing.sources[end.source], end.id) for end in ends])
        scored = _Scored(run, shown, stored)
        codes = _compare(run, ends, pairs)
        blocks = _blocks(run)

    facts, *others = scored.pairs(pairs, codes)
    compared = (pair[0].rec, pair[1].rec) in stored or any(block["holds"] for block in blocks)
    if not compared:
        facts |= scored.alone(pair, facts["weight"] + facts["prior"])
    for side, end in zip(("left", "right"), pair, strict=True):
        size = sum(member.cluster == end.cluster for member in company)
        facts[side] |= {"cluster": end.cluster, "cluster_size": size}
    summary = run.finished.summary
    return facts | {
        "compared": compared,
        "blocks": blocks,
        "cardinality": summary["job"]["cardinality"],
        "rule": summary["rule"] | {"reviews": run.saved.rule.reviews},
        "rivals": sorted(others, key=lambda rival: (rival["decision"] != "link", -rival["log_odds"])),
    }


def _find_pair(run: Reopened, members: _Members, *typed: str) -> _Pair:
    """An id may be written `source:id`. Bare ones are taken in the order of the sources, if they can be."""
    pairing = run.design.pairing
    readings = [
        [(s, text) for s in range(len(pairing.sources))]
        + [(s, text[len(n) + 1 :]) for s, n in enumerate(pairing.sources) if text.startswith(f"{n}:")]
        for text in typed
    ]
    found = members.having("id", {id for side in readings for _, id in side})
    holders = [[member for member in found if (member.source, member.id) in side] for side in readings]
    for text, side in zip(typed, holders, strict=True):
        if not side:
            left_out = any(facts["left_out"] for facts in run.finished.summary["records"].values())
            raise InputError(
                f"no record of {listed(pairing.sources)} has the id `{printable(text)}`"
                + (", or `where` left it out" if left_out else ""),
                "write it as it is in the run's clusters file, with any leading zeros",
            )
    pairs = [(a, b) for a, b in product(*holders) if a != b and pairing.has_pair(a.source, b.source)]
    if not pairs:
        a, b = holders[0][0], holders[1][0]
        if a == b:
            raise InputError(f"`{printable(a.id)}` is one record, and a pair needs two")
        name = pairing.sources[a.source]
        raise InputError(
            f"both records are in `{name}`, which this spec does not deduplicate",
            f"give a record from each source, or add `dedupe {name}` to the spec",
        )
    pairs = [(a, b) for a, b in pairs if a.source <= b.source] or pairs
    distinct = sorted({(min(both), max(both)) for both in pairs})
    if len(distinct) > 1:
        ways = [" ".join(f"{pairing.sources[end.source]}:{end.id}" for end in both) for both in distinct]
        raise InputError(f"these ids fit {len(distinct)} pairs", f"name their sources: {listed(ways)}")
    return distinct[0]


def _rivals(
    run: Reopened, members: _Members, pair: _Pair, company: Sequence[_Member]
) -> tuple[dict[tuple[int, int], dict[str, Any]], list[_Pair]]:
    """What the run kept of the pairs at either end, and those that compete with this one for a record."""
    if run.rivals is None:
        return {}, []
    pairing = run.design.pairing
    # In a source that is deduplicated first, a record's duplicates stand or fall with it.
    lefts, rights = (
        {m.rec for m in company if m == end or (m[1::2] == end[1::2] and m.source in pairing.within)}
        for end in pair
    )
    stored = {(row["l"], row["r"]): row for row in as_rows(run.stored_pairs(sorted(lefts | rights)))}
    if not pairing.constrained or pair[0].source == pair[1].source:
        return stored, []
    both = pairing.cardinality == "one-to-one"
    contests = [(a, b) for a, b in stored if (a in lefts) != (b in rights) and (both or a in lefts)]
    by_rec = {member.rec: member for member in members.having("rec", {rec for c in contests for rec in c})}
    rivals = [(by_rec[a], by_rec[b]) for a, b in contests]
    return stored, [(a, b) for a, b in rivals if (a.source, b.source) == (pair[0].source, pair[1].source)]


def _compare(run: Reopened, ends: Sequence[_Member], pairs: Sequence[_Pair]) -> Ints:
    """The codes of each pair's pattern."""
    workspace, design = run.workspace, run.design
    engine, spec = workspace.engine, workspace.spec
    dialect = engine.dialect
    engine.run(record_steps.fields_step(dialect, spec, workspace.spellings))
    copy_references(workspace)
    engine.run(record_steps.records_step(dialect, spec))
    recs = np.array([end.rec for end in ends], np.int32)
    bands = read_bands(run.finished.file(BANDS_PATH), spec, recs)
    names = {"source": np.array([end.source for end in ends]), "id": np.array([e.id for e in ends], object)}
    numbered = {f"band_{number}": band for number, band in enumerate(bands.values(), 1)}
    engine.store(WANTED_PATH, {"rec_in_run": recs} | names | numbered)
    engine.run(chosen_pairs_step(dialect, list(bands), [(a.rec, b.rec) for a, b in pairs]))
    engine.run(record_steps.keys_step(dialect, design))
    engine.run(compare_step(dialect, design, ["chosen"], "compared", "compare the pairs"))
    table = engine.read("compared", "block")
    return design.layout.unpack([table[f"word_{word + 1}"] for word in range(design.layout.words)])


def _blocks(run: Reopened) -> list[dict[str, Any]]:
    design, engine = run.design, run.workspace.engine
    keys = list(dict.fromkeys(key for block in design.blocks for key in block.keys))
    [row] = as_rows(engine.fetch(key_checks_query(engine.dialect, design, keys)))
    checks = {
        key: {
            "key": key.text,
            "agrees": row[f"agrees_{number}"],
            "missing": [side for side in ("left", "right") if row[f"{side}_lacks_{number}"]],
        }
        for number, key in enumerate(keys)
    }
    return [
        {
            "name": block.name,
            "accept": number < len(design.spec.accepts),
            "holds": all(checks[key]["agrees"] for key in block.keys),
            "keys": [checks[key] for key in block.keys],
        }
        for number, block in enumerate(design.blocks)
    ]


@dataclass(frozen=True)
class _Scored:
    run: Reopened
    shown: Mapping[tuple[str, str], Sequence[str]]
    stored: Mapping[tuple[int, int], Mapping[str, Any]]

    def pairs(self, pairs: Sequence[_Pair], codes: Ints) -> list[dict[str, Any]]:
        model, sources = self.run.saved.fit.model, self.run.design.pairing.sources
        patterns = model.index(codes)
        weights, odds = model.weight(patterns).tolist(), model.log_odds(patterns).tolist()
        described = []
        for pair, code, pattern, weight, own in zip(pairs, codes, patterns, weights, odds, strict=True):
            fields = self._fields(pair, code, pattern)
            described.append(
                {
                    "left": {"source": sources[pair[0].source], "id": pair[0].id},
                    "right": {"source": sources[pair[1].source], "id": pair[1].id},
                    "fields": fields,
                    "dependence": weight - sum(field["weight"] or 0 for field in fields),
                    "weight": weight,
                    "prior": own - weight,
                }
                | self._as_run(pair, own)
            )
        return described

    def alone(self, pair: _Pair, own: float) -> dict[str, Any]:
        """A pair that was never compared is judged as if it had no rival, and is no link."""
        scarcity = self._scarcity(pair)
        facts = {"shift": scarcity, "scarcity": scarcity} | self._judge(own + scarcity, Status.OPEN)
        return facts | {"decision": "non_link", "would_be": facts["decision"]}

    def _as_run(self, pair: _Pair, own: float) -> dict[str, Any]:
        if self.run.rivals is None:
            return {"shift": 0.0, "scarcity": 0.0} | self._judge(own, Status.OPEN)
        if row := self.stored.get((pair[0].rec, pair[1].rec)):
            shifts = {"shift": row["shift"], "scarcity": self._scarcity(pair)}
            return shifts | self._judge(own + row["shift"], Status(row["status"]))
        # The run keeps no shift for a pair whose odds were too low to matter, with rivals or without.
        return {"shift": None, "scarcity": 0.0} | self._judge(own, Status.OPEN) | {"decision": "non_link"}

    def _scarcity(self, pair: _Pair) -> float:
        scope = self.run.design.pairing.scopes.index((pair[0].source, pair[1].source))
        return float(self.run.saved.scarcity[scope])

    def _judge(self, log_odds: float, status: Status) -> dict[str, Any]:
        [decision] = self.run.saved.rule.decide(np.array([log_odds]), np.array([status]))
        return {
            "log_odds": log_odds,
            "probability": float(probability(log_odds)),
            "status": status.name.lower(),
            "decision": Decision(decision).name.lower(),
            "would_be": None,
        }

    def _fields(self, pair: _Pair, codes: Ints, pattern: Ints) -> list[dict[str, Any]]:
        """A field's weight is its own log2 m/u over all classes of pairs, as a textbook would have it."""
        model, sources = self.run.saved.fit.model, self.run.design.pairing.sources
        left, right = (self.shown[sources[end.source], end.id] for end in pair)
        names = record_steps.linked_fields(self.run.design.spec)
        fields: dict[str, dict[str, Any]] = {
            name: {"name": name, "left": a, "right": b, "level": None, "one_in": None, "weight": None}
            for name, a, b in zip(names, left, right, strict=True)
        }
        for c, component in enumerate(model.layout.components):
            if component.role != "sources":
                m, u = (
                    max(side.margin(c)[pattern[c]], TINY) for side in (model.scored_match, model.non_match)
                )
                level, band, _ = (int(part[0]) for part in component.decode(codes[c : c + 1]))
                fields[component.name] |= {
                    "level": component.levels[level].label if component.role == "comparison" else None,
                    "one_in": BAND_RATIO**band if component.levels[level].bands == BANDS else None,
                    "weight": float(np.log2(m / u)),
                }
        return list(fields.values())
