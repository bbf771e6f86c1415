"""Running steps of the EM until they no longer matter."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from linkspec.linkage.arrays import TINY, Floats
from linkspec.linkage.em import EM, Expectation

Step = Callable[[], Expectation]

_LONGEST_LEAP = 16.0


def settle(em: EM, step: Step, most: int, tolerance: float) -> tuple[Expectation, bool]:
    """Until a leap moves fewer matches than this share of those in doubt; and whether that came to pass.

    This is SQUAREM (Varadhan and Roland, 2008): two steps show a slow drift, and a leap follows it.
    """
    last, reach, before = step(), 2.0, None
    for _ in range(most // 3):
        trail, earlier = [em.position()], before
        step()
        trail.append(em.position())
        before = step()
        trail.append(em.position())
        length = _length(trail, em.precision(before), reach)
        reach = min(2 * reach, _LONGEST_LEAP) if length == reach else reach
        leap = trail[0] + 2 * length * (trail[1] - trail[0]) + length**2 * _bend(trail)
        em.move_to(trail[2] + np.clip(leap - trail[2], -1, 1))
        last = step()
        # A leap may overshoot each time, and each time be undone.
        change = min(_change(before, other) for other in (last, earlier) if other)
        if change < tolerance * (last.doubtful + abs(last.total - last.matches.sum()) + 10):
            return last, True
    return last, False


def _change(one: Expectation, other: Expectation) -> float:
    return float(np.abs(one.matches - other.matches).sum()) + abs(one.total - other.total)


def _bend(trail: list[Floats]) -> Floats:
    return trail[2] - 2 * trail[1] + trail[0]


def _length(trail: list[Floats], weights: Floats, reach: float) -> float:
    ratio = np.sum(weights * (trail[1] - trail[0]) ** 2) / (np.sum(weights * _bend(trail) ** 2) + TINY)
    # A length of ½ lands between two positions that the steps swing between.
    return min(max(float(np.sqrt(ratio)), 0.5), reach)
