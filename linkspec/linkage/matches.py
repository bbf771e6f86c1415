"""The match side of the fit: classes in which errors come together.

Each class has level shares of its own, drawn toward a common form: one set of odds for each field, made
worse in all fields at once by a class's sloppiness, and replaced for the address fields of people who
moved. That form keeps a class from drifting into the shape of relatives, who agree on some fields and
never on others.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from linkspec.linkage.arrays import TINY, Floats, shares
from linkspec.linkage.factors import COMMON
from linkspec.linkage.margins import Margin
from linkspec.linkage.priors import limited_gaps, obey, usual_levels

_GAP, _FIRST, _NEAR, _ELSE, _NEUTRAL = range(5)
_GRADES = {"clean": (0.55, 0.4), "average": (0.35, 2.0), "sloppy": (0.1, 7.0)}  # share, and odds of an error
_MOVED = 0.1
_GUESS_PAIRS = 3.0  # what the starting guess is worth
_TILT_PAIRS = 30.0  # what a class's starting sloppiness is worth
_FORM_PAIRS = 30.0  # the common form is worth this many pairs, and a share of the class
_FIRM, _LOOSE = 1.0, 0.02  # that share, before and after the matches are known
_MOST_ELSE = 0.5  # a class that fails more of its comparisons than this could not be told from non-matches
_LEAST_FIRST = 0.4  # nor one whose personal fields agree less than this share as often as the cleanest's do
_MOST_FAILING = 0.5  # of the matches that would pass a field in the cleanest class, unless they moved
# Where just one field tells a household's members apart, nothing shows how often matches fail it.
_LONE_FAILING = 0.015  # times a class's odds of an error


class MatchClasses:
    def __init__(self, margins: Sequence[Margin], errors: float) -> None:
        self._margins, self._form_share = margins, _FIRM
        components = [margin.states.component for margin in margins]
        self._loose = [c.role == "comparison" and not c.fixed("m") for c in components]
        self._edges = np.cumsum([0, *(len(c.levels) for c in components)])
        owner = np.repeat(np.arange(len(components)), np.diff(self._edges))
        self._together = (owner[:, None] == owner).astype(float)
        kinds = [
            [_GAP, _FIRST, *[_NEAR] * (len(c.levels) - 3), _ELSE][: len(c.levels)]
            if loose
            else [_NEUTRAL] * len(c.levels)
            for c, loose in zip(components, self._loose, strict=True)
        ]
        self._kind = np.concatenate(kinds)
        moves = np.array([c.shared and c.type != "family_name" for c in components]) & self._loose
        self._moves = moves[owner] & (self._kind != _GAP) & (moves.sum() >= 2)

        personal = [not c.shared and m.chance < COMMON for c, m in zip(components, margins, strict=True)]
        self._personal = (np.array(personal) & self._loose)[owner]
        telling = [c for c, part in enumerate(components) if personal[c] and part.role == "comparison"]
        is_household = sum(c.shared for c in components) >= 2
        self._lone = telling[0] if len(telling) == 1 and is_household else None

        grades = _GRADES if sum(self._loose) >= 3 else {"all": (1.0, 1.0)}
        places = (False, True) if self._moves.any() else (False,)
        self.names = tuple(name + ", moved" * moved for moved in places for name in grades)
        self._grade = np.tile(np.arange(len(grades)), len(places))
        self.moved = np.repeat(places, len(grades))
        self.start = shares(
            np.array([share for share, _ in grades.values()])[self._grade] * np.where(self.moved, _MOVED, 1)
        )

        def guess(errors: float) -> Floats:
            return np.concatenate(
                [[m.missing, *(usual_levels(m.states.component, errors) * (1 - m.missing))] for m in margins]
            )

        self._guess = guess(errors)
        far = np.where(self._kind == _ELSE, 0.7, np.where(self._kind == _FIRST, 0.05, self._guess))
        self._guess_moved = np.where(self._moves, far, 1.0)
        self.odds = np.maximum(self._guess, 1e-9)
        self.odds_moved = self._guess_moved.copy()
        self.tilt = np.array([[odds**0.5, 1, odds, odds, 1] for _, odds in grades.values()])
        self._tilt_start = self.tilt.copy()
        self._full = np.zeros((len(self.names), len(owner)))
        self._form = self._predict()

    def loosen(self) -> None:
        self._form_share = _LOOSE

    def tables(self) -> list[Floats]:
        """The common form alone."""
        return [self._finish(c, self._part(self._form, c), m.spread, 0) for c, m in enumerate(self._margins)]

    def update(
        self, c: int, table: Floats, sizes: Floats, counts: Floats, seen: Floats
    ) -> tuple[Floats, Floats]:
        """A component's new table, and the factor by which it changes each class's size.

        `seen` is the share of each state's pairs that are inside the blocks.
        """
        margin = self._margins[c]
        states, sizes = margin.states, sizes[:, None]
        # States within a level are alike in all classes.
        levels = (table @ states.to_level)[:, states.level]
        strength = np.where(margin.known, 30.0, 5.0)
        within = margin.within_level(
            (counts.sum(axis=0) + strength * margin.spread) / ((sizes * levels * seen).sum(axis=0) + strength)
        )
        found, exposure = counts @ states.to_level, sizes * ((seen * within) @ states.to_level)
        # The common form follows the classes' counts, with what is outside the blocks filled in.
        form = self._part(self._form, c)
        self._part(self._full, c)[:] = found + (sizes - exposure) * (table @ states.to_level)
        if self._loose[c]:
            worth = _FORM_PAIRS + self._form_share * sizes
            own = (found + worth * form) / (exposure + worth)
        else:
            guess = _GUESS_PAIRS * self._part(self._guess, c)
            own = np.tile(
                (found.sum(axis=0) + guess) / (exposure.sum(axis=0) + _GUESS_PAIRS), (len(table), 1)
            )
        return self._finish(c, shares(own), within, float(sizes.sum())), own.sum(axis=1)

    def refit_form(self) -> None:
        """One round of iterative scaling toward the counts that `update` filled in."""
        full = self._full
        sizes = full @ self._together
        elsewhere = self.moved[:, None] & self._moves
        for odds, guess, rows in (
            (self.odds, self._guess, ~elsewhere),
            (self.odds_moved, self._guess_moved, elsewhere),
        ):
            expected = (sizes * self._predict() * rows).sum(axis=0)
            odds *= ((full * rows).sum(axis=0) + _GUESS_PAIRS * guess) / (expected + _GUESS_PAIRS * odds)
            np.maximum(odds, 1e-12, out=odds)
        by_grade, by_kind = np.eye(len(self.tilt))[self._grade].T, np.eye(5)[self._kind]
        found, expected = by_grade @ full @ by_kind, by_grade @ (sizes * self._predict()) @ by_kind
        self.tilt *= (found + _TILT_PAIRS) / (expected + _TILT_PAIRS * self.tilt / self._tilt_start)
        self.tilt[:, _NEUTRAL] = 1
        if len(self.tilt) > 1:
            stayed = self._predict()[~self.moved]
            failing = (stayed @ by_kind[:, _ELSE]) / (stayed @ by_kind[:, _FIRST:_NEUTRAL].sum(axis=1))
            self.tilt[:, _ELSE] *= np.minimum(1, _MOST_ELSE / (1 - _MOST_ELSE) * (1 - failing) / failing)
        if len(self.tilt) > 1 and self._personal.any():
            stayed = self._predict()[~self.moved] * self._personal
            agreeing = stayed @ by_kind[:, _FIRST] / stayed.sum(axis=1)
            least = _LEAST_FIRST * agreeing.max()
            self.tilt[:, _FIRST] *= np.maximum(1, least / (1 - least) * (1 - agreeing) / agreeing)
        self.reform()

    def reform(self) -> None:
        self._form = self._predict()

    def _predict(self) -> Floats:
        odds = np.where(self.moved[:, None] & self._moves, self.odds_moved, self.odds)
        odds = odds * self.tilt[self._grade][:, self._kind]
        return odds / np.maximum(odds @ self._together, TINY)

    def _part(self, levels: Floats, c: int) -> Floats:
        return levels[..., self._edges[c] : self._edges[c + 1]]

    def _finish(self, c: int, levels: Floats, within: Floats, matches: float) -> Floats:
        margin = self._margins[c]
        if self._loose[c] and self._form_share == _FIRM:
            levels = self._restrained(c, levels)
        table = np.maximum(levels[:, margin.states.level] * within, 1e-30)
        if not self._loose[c]:
            table = margin.with_gaps(table)
        return obey(table, margin.states, "m", matches)

    def _restrained(self, c: int, levels: Floats) -> Floats:
        """Within the limits on gaps and on outright disagreement, while the matches can still drift."""
        gaps = limited_gaps(levels[:, :1], self._margins[c].missing)
        present = shares(levels[:, 1:])
        most = _MOST_FAILING + (1 - _MOST_FAILING) * present[0, -1]
        if c == self._lone:
            most = _LONE_FAILING * self._tilt_start[self._grade, _ELSE]
        most = np.where(self.moved & self._part(self._moves, c)[-1], 1, most)
        failing = np.minimum(present[:, -1], most)[:, None]
        return np.hstack([gaps, (1 - gaps) * (1 - failing) * shares(present[:, :-1]), (1 - gaps) * failing])
