"""What a pattern is made of.

A pattern has one state for each component. A component is a comparison, or a field that is only blocked
on, or the pair of sources. A state refines a level by the value's frequency band and by which blocking
keys agree, so that a pattern alone says whether its pairs are inside the blocks.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from linkspec.language.spec import Probability
from linkspec.linkage.arrays import Flags, Floats, Ints, distinct

MISSING = 0
# Band b of an exact level holds the values that about one record in 4**b has.
BAND_RATIO = 4
BANDS = 12
# A near level is banded by the rarer of its two values, more coarsely.
NEAR_BAND_WIDTH = 2


@dataclass(frozen=True)
class Grade:
    """A level as the model sees it."""

    label: str
    bands: int = 1
    m: Probability | None = None
    u: Probability | None = None


@dataclass(frozen=True)
class Component:
    """Level 0 is `missing`. The last level of a comparison is `else`."""

    name: str
    role: Literal["comparison", "key", "sources"]
    levels: tuple[Grade, ...]
    keys: tuple[str, ...] = ()
    exact: bool = False  # level 1 is plain equality, so value counts give its pairs
    type: str = ""
    shared: bool = False

    @cached_property
    def starts(self) -> tuple[int, ...]:
        """Each level's first code; then the number of codes before keys are counted."""
        return (0, *np.cumsum([level.bands for level in self.levels]).tolist())

    @property
    def radix(self) -> int:
        return self.starts[-1] << len(self.keys)

    def fixed(self, side: Literal["m", "u"]) -> bool:
        """Whether the spec settles every level. One level left open takes what remains."""
        given = [getattr(level, side) for level in self.levels[1:]]
        return sum(p is None or not p.fixed for p in given) <= 1

    def decode(self, codes: Ints) -> tuple[Ints, Ints, Ints]:
        """Level, band and agreeing keys (a bit each)."""
        keys, rest = np.divmod(codes, self.starts[-1])
        level = np.searchsorted(self.starts, rest, side="right") - 1
        return level, rest - np.array(self.starts)[level], keys

    def detail(self, code: int) -> str:
        """What a state says beyond its level, in words."""
        level, band, keys = (int(part[0]) for part in self.decode(np.array([code])))
        if self.role == "sources":
            return self.levels[level].label
        bands = self.levels[level].bands
        parts = [f"{self.name} 1/{BAND_RATIO ** (band * BANDS // bands)}"] if bands > 1 else []
        return "; ".join(parts + [key for bit, key in enumerate(self.keys) if keys >> bit & 1])


@dataclass(frozen=True)
class Term:
    """One condition of a block: a key of a component agrees or, with no key, its level is exact."""

    component: int
    key: int | None = None


@dataclass(frozen=True)
class Layout:
    components: tuple[Component, ...]

    @property
    def textbook(self) -> bool:
        """Whether every m and u is fixed."""
        return all(c.fixed("m") and c.fixed("u") for c in self.components if c.role == "comparison")

    @cached_property
    def places(self) -> tuple[tuple[int, int], ...]:
        """For each component, the 63-bit word of the pattern that holds it, and its multiplier there."""
        places, word, multiplier = [], 0, 1
        for component in self.components:
            if multiplier * component.radix >= 2**63:
                word, multiplier = word + 1, 1
            places.append((word, multiplier))
            multiplier *= component.radix
        return tuple(places)

    @property
    def words(self) -> int:
        return self.places[-1][0] + 1

    def unpack(self, words: Sequence[Ints]) -> Ints:
        """Patterns as a matrix of codes, a column per component."""
        codes = np.empty((len(words[0]), len(self.components)), np.int32, order="F")
        for c, (component, (word, multiplier)) in enumerate(zip(self.components, self.places, strict=True)):
            above = words[word] // multiplier
            codes[:, c] = above - above // component.radix * component.radix  # faster than %
        return codes


class States:
    """The codes of one component that the model gives a probability, in order."""

    def __init__(self, component: Component, codes: Ints) -> None:
        self.component, self.codes = component, codes
        self.level, self.band, self.keys = component.decode(codes)
        self.to_level: Floats = np.eye(len(component.levels))[self.level]
        self.present: Flags = self.level != MISSING

    @classmethod
    def covering(cls, component: Component, seen: Sequence[Ints], level: Ints, band: Ints) -> States:
        """The codes that were seen, those of a `level` and `band` known to occur, and one for every level."""
        level = np.concatenate([level, np.arange(len(component.levels))])
        band = np.concatenate([band, np.zeros(len(component.levels), int)])
        codes = np.array(component.starts)[level] + band
        if component.exact:  # equal values have equal keys
            codes[level == 1] += component.radix - component.starts[-1]
        known = np.unique(np.concatenate([*map(distinct, seen), codes[: -len(component.levels)]]))
        spare = np.delete(codes[-len(component.levels) :], component.decode(known)[0])
        # Blocks hide the states in which their keys differ, and those are what the fit must fill in.
        hidden = np.array(component.starts[1 + component.exact : -1] if component.keys else [], int)
        return cls(component, np.unique(np.concatenate([known, spare, hidden])).astype(np.int64))

    def __len__(self) -> int:
        return len(self.codes)

    def index(self, codes: Ints) -> Ints:
        """Each code's state. One that the model has not seen gets the nearest state of its level."""
        if not len(codes) or codes.max() < 2**16:
            wanted, place = np.arange(codes.max(initial=0) + 1), codes
        else:
            wanted, place = np.unique(codes, return_inverse=True)
        level, band, keys = (part[:, None] for part in self.component.decode(wanted))
        distance = (level != self.level) * 10**6 + np.bitwise_count(keys ^ self.keys) * 100.0
        return np.argmin(distance + np.abs(band - self.band), axis=1).astype(np.int16)[place]

    def satisfies(self, term: Term) -> Flags:
        return self.level == 1 if term.key is None else (self.keys >> term.key & 1) == 1


def index_states(states: Sequence[States], codes: Ints) -> Ints:
    """A matrix of codes as a matrix of states."""
    return np.stack([part.index(codes[:, c]) for c, part in enumerate(states)]).T
