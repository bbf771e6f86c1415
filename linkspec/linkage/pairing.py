"""Which pairs of records a job considers, and how many partners a record may have."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from linkspec.language.spec import Cardinality, Spec


@dataclass(frozen=True)
class Pairing:
    """Every two sources are paired, the earlier on the left; those in `within` also with themselves."""

    sources: tuple[str, ...]
    within: tuple[int, ...]
    cardinality: Cardinality

    @classmethod
    def of(cls, spec: Spec) -> Pairing:
        sources = spec.linked_sources
        within = tuple(number for number, name in enumerate(sources) if name in spec.dedupe)
        return cls(sources, within, spec.link.cardinality if spec.link else "many-to-many")

    @property
    def scopes(self) -> tuple[tuple[int, int], ...]:
        return tuple(sorted([*combinations(range(len(self.sources)), 2), *((s, s) for s in self.within)]))

    @property
    def constrained(self) -> bool:
        return self.cardinality != "many-to-many"

    @property
    def exclusive(self) -> tuple[int, ...]:
        """The sources of which a cluster may hold only one entity."""
        everyone = tuple(range(len(self.sources)))
        return {"one-to-one": everyone, "many-to-one": everyone[1:], "many-to-many": ()}[self.cardinality]

    def has_pair(self, s: int, t: int) -> bool:
        """Whether records of these two sources are paired."""
        return s != t or s in self.within

    def pairs(self, records: Sequence[int]) -> list[int]:
        """In each scope, given the records in each source."""
        return [
            records[s] * (records[s] - 1) // 2 if s == t else records[s] * records[t] for s, t in self.scopes
        ]

    def most_matches(self, records: Sequence[int]) -> int:
        if not self.constrained or self.within:
            return sum(self.pairs(records))
        if self.cardinality == "many-to-one":
            return records[0] * bool(records[1])
        return sum(min(records[s], records[t]) for s, t in self.scopes)
