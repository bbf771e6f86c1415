"""EM on the pattern counts inside the blocks, taken as a truncated sample of all pairs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from linkspec.language.spec import Probability
from linkspec.linkage import factors
from linkspec.linkage.arrays import TINY, Floats, Ints, probability, scramble, shares, totals
from linkspec.linkage.evidence import Cells, Evidence
from linkspec.linkage.layout import States, index_states
from linkspec.linkage.margins import Margin
from linkspec.linkage.matches import MatchClasses
from linkspec.linkage.mixture import Mixture, Patterns
from linkspec.linkage.model import Model
from linkspec.linkage.non_matches import MOST_LOOKALIKES, Kin, NonMatchClasses
from linkspec.linkage.priors import blend
from linkspec.linkage.region import Region

USUAL_ERRORS = 0.15

# Twins, or a parent and child of one name, as a share of relatives. Patterns can hardly tell them from
# matches with one wrong field, so this prior often decides. It is worth a few pairs, and a share of those
# that it expects.
_USUAL_LOOKALIKES, _LOOKALIKE_PAIRS, _LOOKALIKE_SHARE = 0.01, 2.0, 0.05
_BEATEN = -1.0  # bits
_MOST_PATTERNS = 12_000


@dataclass(frozen=True)
class Expectation:
    """An E-step: the expected matches of each pattern, and pairs by class and state."""

    matches: Floats
    counts: list[Floats]
    refuted: Floats  # the non-matches of each pattern that rivals or labels show to be so
    total: float  # matches, with those outside the blocks
    doubtful: float  # the errors to expect of the likelier decision on each pair


class EM:
    """Classes are the rows of `sizes` and `tables`: matches first, then strangers, then kin."""

    def __init__(self, evidence: Evidence, prior: Probability | None) -> None:
        self.hold_lookalikes = True  # at their usual number
        self.evidence, self._prior, self.iterations = evidence, prior, 0
        candidates, sample = evidence.candidates, evidence.sample
        self.states = tuple(
            States.covering(
                component,
                [candidates.codes[:, c], sample.codes[:, c]],
                totals.level[totals.pairs > 0],
                totals.band[totals.pairs > 0],
            )
            for c, (component, totals) in enumerate(
                zip(evidence.layout.components, evidence.totals, strict=True)
            )
        )
        self.region = Region(self.states, evidence.scheme)
        self.observed = index_states(self.states, candidates.codes)
        self.inside = self.region.contains(self.observed)
        drawn = index_states(self.states, sample.codes)
        drawn_inside = self.region.contains(drawn)
        self.margins = [
            Margin(
                states,
                totals,
                evidence.pairs,
                (self.observed[:, c], candidates.pairs * self.inside),
                (drawn[:, c], sample.pairs),
                drawn_inside,
            )
            for c, (states, totals) in enumerate(zip(self.states, evidence.totals, strict=True))
        ]

        self.kept, self._scale, self.dispersion = thin(self.observed, candidates.pairs * self.inside)
        self.patterns = self.observed[self.kept]
        self.pairs = candidates.pairs[self.kept] * self._scale
        self.cells = Cells.plain(self.pairs)
        self._design = Patterns(self.patterns, [len(states) for states in self.states])

        self.match = MatchClasses(self.margins, USUAL_ERRORS)
        self.first = len(self.match.names)  # the strangers' row
        match_tables = self.match.tables()
        matches = min(evidence.records / 4, evidence.pairs / 4, evidence.most_matches)
        # Factors come from the sample, less the pairs in it that look like matches at first sight.
        alike = Mixture(self.match.names, self.match.start, tuple(match_tables)).log_density(drawn)
        chance = Mixture(
            ("",), np.ones(1), tuple(margin.overall[None] for margin in self.margins)
        ).log_density(drawn)
        strangers = sample.pairs * probability(
            chance - alike + np.log2(max(evidence.pairs, 1) / max(matches, 1))
        )
        following = factors.followers(self.margins, drawn, strangers)
        gaps = factors.gaps(self.margins, drawn, sample.pairs, evidence.records)
        self.factors = (*([gaps] if gaps else []), *following.values())
        self._log_factor = sum(
            (f.log_density(self.patterns) for f in self.factors), np.zeros(len(self.patterns))
        )

        self.non_match = NonMatchClasses(self.margins, following)
        others = self.non_match.tables(
            [shares(self.match.start * ~self.match.moved) @ table for table in match_tables]
        )
        self.tables = [np.concatenate(pair) for pair in zip(match_tables, others, strict=True)]
        kin = self.non_match.first_sizes(evidence.pairs, matches)
        self.sizes = np.concatenate([self.match.start * matches, kin])
        self._settle_sizes()

    @property
    def matches(self) -> float:
        return float(self.sizes[: self.first].sum())

    def hear(self, cells: Cells) -> None:
        """Use these cells, of the kept patterns, in later E-steps. Pairs in none have no shift."""
        cells = cells.topped_up(self.evidence.candidates.pairs[self.kept])
        self.cells = Cells(cells.pattern, cells.shift, cells.pairs * self._scale[cells.pattern])

    def expect(self) -> Expectation:
        first = self.first
        log_m, in_match = self._design.posterior(self.sizes[:first], [table[:first] for table in self.tables])
        log_u, in_other = self._design.posterior(self.sizes[first:], [table[first:] for table in self.tables])
        chances = self.cells.chances(log_m - log_u - self._log_factor)
        matches = totals(self.cells.pattern, self.cells.pairs * chances, len(log_m))
        others = np.maximum(self.pairs - matches, 0)
        weights = np.concatenate([in_match * matches, in_other * others])
        doubtful = float(np.sum(self.cells.pairs * np.minimum(chances, 1 - chances)))
        refuted = totals(
            self.cells.pattern, self.cells.pairs * (self.cells.shift < _BEATEN) * (1 - chances), len(log_m)
        )
        return Expectation(matches, self._design.count(weights), refuted, self.matches, doubtful)

    def step(self) -> Expectation:
        expected = self.expect()
        self.maximise(expected.counts)
        return expected

    def step_sizes(self) -> Expectation:
        """A step in which matches keep their shape, and only their number moves."""
        expected = self.expect()
        self.maximise(expected.counts, shape_matches=False)
        return expected

    def position(self) -> Floats:
        """The logarithm of every number that a step moves."""
        return np.log(np.maximum(np.concatenate([part.ravel() for part in self._parts()]), TINY))

    def precision(self, expected: Expectation) -> Floats:
        """How many pairs bear on each number of `position`."""
        classes = len(expected.counts[0])
        counts = [np.zeros(part.shape) for part in self._parts()]
        for room, found in zip(counts, [expected.counts[0].sum(axis=1), *expected.counts], strict=False):
            room[:classes] = found
        return np.concatenate([part.ravel() for part in counts])

    def move_to(self, position: Floats) -> None:
        parts = self._parts()
        for part, logs in zip(
            parts, np.split(position, np.cumsum([part.size for part in parts])), strict=False
        ):
            part[:] = np.exp(logs).reshape(part.shape)
        for table in self.tables:
            table[:] = shares(table)
        self.match.reform()
        self._settle_sizes()

    def _parts(self) -> list[Floats]:
        return [self.sizes, *self.tables, self.match.odds, self.match.odds_moved, self.match.tilt]

    def maximise(self, counts: list[Floats], shape_matches: bool = True) -> None:
        """One component at a time. With `shape_matches` off, only the number of matches moves."""
        self.iterations += 1
        first, sizes = self.first, self.sizes
        for c, seen in enumerate(self.region.sweep(self.tables)):
            table = self.tables[c]
            if shape_matches:
                self._shape_matches(c, counts[c], seen)
            outside = sizes[:first] @ (table[:first] * (1 - seen[:first]))
            margin = shares(sizes[:first] * ~self.match.moved) @ table[:first]
            table[first:], growth = self.non_match.update(
                c, table[first:], sizes[first:], counts[c][first:], seen[first:], margin, outside
            )
            sizes[first:] *= growth
        if shape_matches:
            self.match.refit_form()

        found, inside = counts[0].sum(axis=1), np.maximum(self.region.share(self.tables), 1e-12)
        sizes[first:] = (found[first:] + 1e-6) / inside[first:]
        for k, kin in enumerate(self.non_match.classes, first):
            if kin.lookalike is not None:
                relatives = self.non_match.relatives([table[first:] for table in self.tables], sizes[first:])
                usual = _USUAL_LOOKALIKES * relatives + 1e-9
                worth = _LOOKALIKE_PAIRS + _LOOKALIKE_SHARE * usual * inside[k]
                free = (found[k] + worth) / (inside[k] + worth / usual)
                # With no other personal field, they look just like matches.
                sizes[k] = usual if self.hold_lookalikes or len(self.non_match.personal) == 1 else free
        self._size_matches(found[:first], inside[:first], shape_matches)

    def loosened(self, matches: Floats) -> Callable[[], Expectation]:
        """A step that refits the match classes to these matches, with little pull to their common form.

        The form is there to keep a class from drifting toward relatives. With the matches held still it
        cannot, and free classes tell better how many are outside the blocks.
        """
        first, likely = self.first, np.flatnonzero(matches > 1e-3)
        design, found = Patterns(self.patterns[likely], list(map(len, self.states))), matches[likely]
        found = found * (matches.sum() / max(found.sum(), TINY))
        self.match.loosen()

        def step() -> Expectation:
            tables, total = [table[:first] for table in self.tables], self.matches
            counts = design.count(design.posterior(self.sizes[:first], tables)[1] * found)
            for c, seen in enumerate(self.region.sweep(tables)):
                self._shape_matches(c, counts[c], seen)
            self.match.refit_form()
            self._size_matches(counts[0].sum(axis=1), np.maximum(self.region.share(tables), 1e-12), True)
            return Expectation(found, counts, 0 * found, total, 0)

        return step

    def _shape_matches(self, c: int, counts: Floats, seen: Floats) -> None:
        table, sizes, first = self.tables[c], self.sizes, self.first
        table[:first], growth = self.match.update(
            c, table[:first], sizes[:first], counts[:first], seen[:first]
        )
        sizes[:first] *= growth

    def _size_matches(self, found: Floats, inside: Floats, remix: bool) -> None:
        # A few pairs keep a class of matches from dying out by chance.
        mix = shares(found / inside + 2 * self.match.start) if remix else self.match.start
        self.sizes[: self.first] = mix * (found.sum() + 1e-6) / (mix @ inside)
        self._settle_sizes()

    def add(self, kin: Kin, size: float) -> None:
        self.non_match.classes.append(kin)
        self.sizes = np.append(self.sizes, size)
        others = shares(self.sizes[self.first : -1])
        self.tables = [
            np.vstack([t, kin.own.get(c, others @ t[self.first :])]) for c, t in enumerate(self.tables)
        ]
        self._settle_sizes()

    def _settle_sizes(self) -> None:
        first, sizes, pairs = self.first, self.sizes, max(self.evidence.pairs, 1)
        matches = max(sizes[:first].sum(), TINY)
        share = blend(min(matches, self.evidence.most_matches, 0.999 * pairs) / pairs, pairs, self._prior)
        sizes[:first] *= share * pairs / matches
        for k, kin in enumerate(self.non_match.classes):
            most = kin.most if kin.lookalike is None else MOST_LOOKALIKES * sizes[first + 1]
            sizes[first + k] = min(sizes[first + k], most)
        room = pairs * (1 - share)
        sizes[first + 1 :] *= min(1, 0.9 * float(room / max(sizes[first + 1 :].sum(), 1e-9)))
        sizes[first] = room - sizes[first + 1 :].sum()

    def model(self) -> Model:
        def side(names: tuple[str, ...], rows: slice) -> Mixture:
            return Mixture(
                names, shares(self.sizes[rows]), tuple(table[rows].copy() for table in self.tables)
            )

        classes, components = self.non_match.classes, self.evidence.layout.components
        return Model(
            self.evidence.layout,
            self.states,
            self.matches / float(self.sizes.sum()),
            side(self.match.names, slice(self.first)),
            side(tuple(kin.name for kin in classes), slice(self.first, None)),
            self.factors,
            {kin.name: tuple(components[c].name for c in self.non_match.fields(kin)) for kin in classes[1:]},
        )


def thin(patterns: Ints, pairs: Floats) -> tuple[Ints, Floats, float]:
    """A bounded sample of the patterns, each with the factor that keeps counts unbiased.

    Patterns with at least the returned number of pairs are all kept.
    """
    enough = 1.0
    while np.minimum(pairs / enough, 1).sum() > _MOST_PATTERNS:
        enough *= 1.25
    chance = np.minimum(pairs / enough, 1)
    key = np.zeros(len(patterns), np.uint64)
    for column in patterns.T:
        key = scramble(key + column.astype(np.uint64))
    kept = np.flatnonzero(key / 2.0**64 < chance)
    return kept, 1 / chance[kept], enough
