"""Precision and recall from a stratified sample of labelled pairs. No model enters them."""

from __future__ import annotations

import heapq
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from linkspec.linkage.arrays import TINY, Floats, Ints, probability, scramble
from linkspec.linkage.rule import Decision

# Labels files keep these names. The first word is a decision, and the number a probability.
STRATA = (
    "link from 0.9999",
    "link from 0.99",
    "link from 0.9",
    "link under 0.9",
    "review from 0.5",
    "review under 0.5",
    "non_link from 0.1",
    "non_link from 0.001",
    "non_link remote",
)
_EDGES = {Decision.LINK: (0.9999, 0.99, 0.9), Decision.REVIEW: (0.5,), Decision.NON_LINK: (0.1, 0.001)}

_DRAWS = 20_000
# No stratum is trusted to be purer than this when the sample is shared out.
_LEAST_IMPURITY = 0.002


@dataclass(frozen=True)
class Stratum:
    """`remote` marks the non-links that the model all but rules out, which are most of the candidates."""

    decision: str
    size: int
    expected: float  # matches, by the model
    remote: bool = False
    matches: int = 0
    non_matches: int = 0
    unsure: int = 0

    @classmethod
    def named(cls, name: str, size: int, expected: float, *labels: int) -> Stratum:
        return cls(name.split()[0], size, expected, name == STRATA[-1], *labels)


@dataclass(frozen=True)
class Measure:
    """`estimate` is None if a stratum that it needs has no label."""

    estimate: float | None
    interval: tuple[float, float]
    model: float | None


@dataclass(frozen=True)
class Measures:
    precision: Measure
    recall: Measure  # among the candidates; pairs sent to review count as found
    recall_floor: float  # the interval's lower end if remote pairs get no benefit of the doubt


def stratify(decisions: Ints, own: Floats, log_odds: Floats) -> Ints:
    """Each pair's place in `STRATA`.

    A non-link goes by its `own` odds if they are higher, for where a link is wrong its rival is the match.
    """
    chance = probability(np.where(decisions == Decision.NON_LINK, np.maximum(own, log_odds), log_odds))
    strata, first = np.empty(len(decisions), np.int8), 0
    for decision, edges in _EDGES.items():
        rows = decisions == decision
        strata[rows] = first + np.digitize(chance[rows], edges)
        first += len(edges) + 1
    return strata


def draw(keys: Ints, strata: Ints, taken: Mapping[int, int], seed: int) -> Ints:
    """The rows of a simple random sample from each stratum, shuffled. `keys` tell the pairs apart."""
    luck = scramble(scramble(keys) + scramble(np.array([seed])))
    chosen = []
    for stratum, count in taken.items():
        rows = np.flatnonzero(strata == stratum)
        chosen.append(rows[np.argpartition(luck[rows], count - 1)[:count]])
    rows = np.concatenate(chosen)
    return rows[np.argsort(scramble(luck[rows]))]


def allocate(strata: Sequence[Stratum], total: int) -> list[int]:
    """Half the sample is shared equally, and half as Neyman would under the model's rates of match."""
    spread = []
    for stratum in strata:
        rate = stratum.expected / stratum.size
        spread.append(
            0 if stratum.remote else stratum.size * math.sqrt(max(rate * (1 - rate), _LEAST_IMPURITY))
        )
    claims = [1 / len(strata) + part / max(sum(spread), TINY) for part in spread]
    taken = [0] * len(strata)
    # Each pair goes to the stratum furthest below its claim, and every stratum gets one first.
    queue = [(-math.inf, number) for number in range(len(strata))]
    for _ in range(min(total, sum(stratum.size for stratum in strata))):
        number = heapq.heappop(queue)[1]
        taken[number] += 1
        if taken[number] < strata[number].size:
            heapq.heappush(queue, (-claims[number] / (taken[number] + 0.5), number))
    return taken


def measure(strata: Sequence[Stratum], seed: int) -> Measures:
    """Each stratum's rate of match stands for its unsampled pairs. Intervals are of 95%."""
    rng = np.random.default_rng(seed)
    fewest = np.array([_matches(stratum, False, rng) for stratum in strata])
    most = np.array([_matches(stratum, True, rng) for stratum in strata])
    decided = np.array([stratum.matches + stratum.non_matches for stratum in strata])
    sizes = np.array([stratum.size for stratum in strata], float)
    matches = sizes * [stratum.matches for stratum in strata] / np.maximum(decided, 1)
    expected = np.array([stratum.expected for stratum in strata])
    linked = np.array([stratum.decision == "link" for stratum in strata])
    missed = np.array([stratum.decision == "non_link" for stratum in strata])
    # No sample that clerks could label can bound a rate of one in a million.
    clear = np.array([stratum.remote and not stratum.matches for stratum in strata]) & (decided > 0)

    links = sizes[linked].sum()
    precision = Measure(
        _share(matches[linked].sum(), links) if decided[linked].all() else None,
        _ends(*(draws[linked].sum(axis=0) / links for draws in (fewest, most))) if links else (0.0, 1.0),
        _share(expected[linked].sum(), links),
    )

    def found(kept: Floats, lost: Floats, if_none: float) -> Floats:
        part, rest = kept.sum(axis=0), lost.sum(axis=0)
        return np.where(part + rest > 0, part / np.maximum(part + rest, 1), if_none)

    best = found(most[~missed], fewest[missed], 1)
    recall = Measure(
        _share(matches[~missed].sum(), matches.sum()) if decided.all() else None,
        _ends(found(fewest[~missed], most[missed & ~clear], 0), best),
        _share(expected[~missed].sum(), expected.sum()),
    )
    return Measures(precision, recall, _ends(found(fewest[~missed], most[missed], 0), best)[0])


def _matches(stratum: Stratum, most: bool, rng: np.random.Generator) -> Floats:
    """Draws of a stratum's number of matches, whose quantiles on that side are its exact confidence limits.

    This is Clopper and Pearson's construction for a finite population. An unsure pair counts either way.
    """
    yes = stratum.matches + stratum.unsure * most
    no = stratum.non_matches + stratum.unsure * (not most)
    unseen = stratum.size - yes - no
    a, b = yes + most, no + (not most)
    rate = rng.beta(a, b, _DRAWS) if a and b else np.full(_DRAWS, float(not b))
    return (yes + rng.binomial(unseen, rate)).astype(float)


def _ends(low: Floats, high: Floats) -> tuple[float, float]:
    return float(np.quantile(low, 0.025, method="lower")), float(np.quantile(high, 0.975, method="higher"))


def _share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole > 0 else None
