"""What the labels of a drawn sample say of the run that it was drawn from."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from linkspec.jobs.labels_file import MATCH, NON_MATCH, UNSURE, Drawn, Given
from linkspec.linkage.label_estimates import Stratum, measure


def measure_sample(
    given: Sequence[Given], pair_of: Mapping[Given, Hashable], data: str, seed: int
) -> dict[str, Any] | None:
    """`pair_of` has the pair of each row that names one, and `data` names this run's spec and inputs.

    A pair is judged by the decision that it had when it was drawn, which its label cannot have touched.
    """
    said: dict[Hashable, set[int]] = defaultdict(set)
    samples: dict[str, dict[Hashable, Drawn]] = defaultdict(dict)
    for row in given:
        pair = pair_of.get(row, row.names)
        if row.label is not None:
            said[pair].add(row.label)
        if row.drawn:
            samples[row.drawn.sample][pair] = row.drawn
    if not samples:
        return None

    def is_current(name: str) -> bool:
        return name.partition("-")[0] == data

    name = max(samples, key=lambda name: (is_current(name), sum(pair in said for pair in samples[name])))
    tallies: dict[Drawn, Counter[int | None]] = defaultdict(Counter)
    for pair, drawn in samples[name].items():
        verdicts = said.get(pair, set()) - {UNSURE}
        tallies[drawn][None if pair not in said else verdicts.pop() if len(verdicts) == 1 else UNSURE] += 1
    order = sorted(tallies, key=lambda drawn: (-drawn.expected / drawn.size, drawn.stratum))
    strata = [
        Stratum.named(
            drawn.stratum,
            drawn.size,
            drawn.expected,
            *(tallies[drawn][label] for label in (MATCH, NON_MATCH, UNSURE)),
        )
        for drawn in order
    ]
    whole = {drawn.population for drawn in order} == {sum(drawn.size for drawn in order)} and all(
        tallies[drawn].total() <= drawn.size for drawn in order
    )
    return {
        "name": name,
        "current": is_current(name),
        "other_samples": len(samples) - 1,
        "pairs": len(samples[name]),
        "labelled": sum(pair in said for pair in samples[name]),
        "strata": [{"name": drawn.stratum} | asdict(s) for drawn, s in zip(order, strata, strict=True)],
        "measures": asdict(measure(strata, seed)) if whole else None,
    }
