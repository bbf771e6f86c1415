"""The non-match side of the fit: strangers, and classes of pairs that are alike in some fields.

A class departs from chance only in its own fields. So it can take a true match only if that match looks
like chance in all the others.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from linkspec.linkage.arrays import TINY, Floats, shares
from linkspec.linkage.factors import COMMON
from linkspec.linkage.margins import UNSEEN, Margin
from linkspec.linkage.priors import obey, usual_levels

_MOST_DIFFERING = 2.0  # pairs for each that agrees
_START_PAIRS = 20.0  # what a class's starting table is worth
_ALIKE_NAMES = 0.25  # the odds that twins were given names that are nearly the same
MOST_LOOKALIKES = 0.05  # of the pairs that agree on some shared fields, those that share a personal one too


@dataclass
class Kin:
    name: str
    own: dict[int, Floats] = field(default_factory=dict)  # the starting table of each of its own fields
    lookalike: int | None = None  # has this field and the shared ones as a match who has not moved has them
    most: float = np.inf  # pairs


class NonMatchClasses:
    """Row 0 is the strangers, and row 1 the household, if fields are shared."""

    def __init__(self, margins: Sequence[Margin], followers: Collection[int]) -> None:
        self._margins = margins
        self._followers = followers
        components = [margin.states.component for margin in margins]
        self.open = [
            c
            for c, part in enumerate(components)
            if part.role != "sources" and c not in followers and (part.role == "key" or not part.fixed("u"))
        ]
        self.shared = [c for c in self.open if components[c].shared]
        self.personal = [
            c
            for c in self.open
            if c not in self.shared and components[c].role == "comparison" and margins[c].chance < COMMON
        ]
        self.classes = [Kin("strangers")]
        if len(self.shared) >= 2:
            start = {c: margins[c].table(usual_levels(components[c], 0.3)) for c in self.shared}
            self.classes.append(Kin("household", start))
            twinned = [c for c in self.personal if components[c].type in ("date", "given_name")]
            places = [c for c in self.shared if components[c].type != "family_name"]
            # Their number rests on that of relatives, whom only a family name sets apart from neighbours.
            if len(self.personal) >= 2 or len(places) < len(self.shared):
                self.classes += [Kin(f"household, same {components[c].name}", lookalike=c) for c in twinned]
            if 2 <= len(places) < len(self.shared):
                near = {c: margins[c].table(usual_levels(components[c], 0.6)) for c in places}
                self.classes.append(Kin("neighbours", near))

    def fields(self, kin: Kin) -> list[int]:
        return sorted({*kin.own, *([] if kin.lookalike is None else [*self.shared, kin.lookalike])})

    def first_sizes(self, pairs: float, matches: float) -> Floats:
        """Where the fit starts. Neighbours are as many as agree on the middling one of their fields."""
        sizes = np.full(len(self.classes), matches)
        for k, kin in enumerate(self.classes):
            if kin.lookalike is not None:
                sizes[k] = 0
            elif k > 1:
                chances = sorted(self._margins[c].chance for c in kin.own)
                sizes[k] = pairs * chances[(len(chances) - 1) // 2]
        return sizes

    def relatives(self, tables: Sequence[Floats], sizes: Floats) -> float:
        """The household's pairs that differ outright on none of its fields."""
        levels = [(tables[c][1], self._margins[c].states.level) for c in self.shared]
        return float(
            sizes[1]
            * np.prod([1 - table[level == level.max()].sum() * (level.max() > 1) for table, level in levels])
        )

    def tables(self, match_margins: Sequence[Floats]) -> list[Floats]:
        tables = []
        for c, margin in enumerate(self._margins):
            table = np.stack([kin.own.get(c, margin.overall) for kin in self.classes])
            tables.append(self._finish(c, table, margin.overall, match_margins[c], 0))
        return tables

    def update(
        self,
        c: int,
        table: Floats,
        sizes: Floats,
        counts: Floats,
        seen: Floats,
        match_margin: Floats,
        matches_outside: Floats,
    ) -> tuple[Floats, Floats]:
        """A component's new table, and the factor by which it changes each class's size."""
        margin = self._margins[c]
        states, table, growth = margin.states, table.copy(), np.ones(len(table))
        exposure = sizes[:, None] * seen
        own = [k for k, kin in enumerate(self.classes) if c in kin.own]
        if own:
            start = _START_PAIRS * np.stack([self.classes[k].own[c] for k in own])
            rates = (counts[own] + start) / (exposure[own] + _START_PAIRS) * (start > 0)
            if states.component.role == "comparison":
                # A class that mostly disagreed on its own field would be the strangers over again.
                differing = states.level == len(states.component.levels) - 1
                room = (
                    _MOST_DIFFERING
                    * (rates @ (states.present & ~differing))
                    / np.maximum(rates @ differing, TINY)
                )
                rates[:, differing] *= np.minimum(room, 1)[:, None]
            growth[own] = rates @ margin.states.present / (1 - margin.missing)
            table[own] = margin.with_gaps(rates)
        if c not in self._followers:
            # Strangers are what the totals over all pairs leave when the other classes have had their part.
            outside = (sizes[:, None] - exposure) * table
            part = outside[0] / np.maximum(outside.sum(axis=0) + matches_outside, TINY)
            looked_at = exposure[0] + margin.rate * (sizes[0] - exposure[0])
            table[0] = margin.complete((counts[0] + margin.outside * part + UNSEEN) / (looked_at + 1))
        rows = [0, *own]
        chance = sizes[rows] @ table[rows] / sizes[rows].sum()
        return self._finish(c, table, chance, match_margin, float(sizes.sum())), growth

    def _finish(self, c: int, table: Floats, chance: Floats, match_margin: Floats, pairs: float) -> Floats:
        margin = self._margins[c]
        for k, kin in enumerate(self.classes[1:], start=1):
            if c in kin.own:
                continue
            levels = match_margin @ margin.states.to_level
            if kin.lookalike == c:
                table[k] = margin.with_gaps(match_margin * (margin.states.level < len(levels) - 1))
            elif kin.lookalike is not None and c in self.shared:
                table[k] = margin.with_gaps(levels[margin.states.level] * margin.within_level(table[1]))
            elif kin.lookalike is not None and margin.states.component.type == "given_name":
                near = (
                    margin.states.present
                    & (margin.states.level > 1)
                    & (margin.states.level < len(levels) - 1)
                )
                table[k] = margin.with_gaps(chance + _ALIKE_NAMES * shares(margin.spread * near))
            else:
                table[k] = chance
        return obey(np.maximum(table, 1e-30), margin.states, "u", pairs)
