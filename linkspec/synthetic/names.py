"""Vocabularies of names, and how often each is drawn."""

from dataclasses import dataclass
from functools import cache, reduce

import numpy as np
import pyarrow as pa

from linkspec.synthetic.words import COMMUNITIES, MEN, SURNAMES, WOMEN, Community

COHORTS = np.arange(1925, 2030, 10)
INVENTED_GIVEN_NAMES = 1_500


def zipf(size: int, flatness: float, power: float = 1.0) -> np.ndarray:
    """Zipf–Mandelbrot shares for ranks 1 to size."""
    weights = (np.arange(1, size + 1) + flatness) ** -power
    return weights / weights.sum()


def draw(rng: np.random.Generator, weights: np.ndarray, size: int) -> np.ndarray:
    return rng.choice(len(weights), size, p=weights / weights.sum()).astype(np.int32)


def draw_by_group(rng: np.random.Generator, weights: np.ndarray, group: np.ndarray) -> np.ndarray:
    """A column of `weights` for each member, drawn by the row of its group."""
    drawn = np.empty(len(group), np.int32)
    for row in np.flatnonzero(np.bincount(group)):
        members = np.flatnonzero(group == row)
        drawn[members] = draw(rng, weights[row], len(members))
    return drawn


def invent(rng: np.random.Generator, sounds: Community, endings: str, size: int) -> list[str]:
    """Distinct pronounceable words of one or two syllables and an ending."""

    def pick(choices: str) -> np.ndarray:
        return rng.choice([choice.strip("-") for choice in choices.split()], 3 * size)

    first, second = (pick(sounds.onsets) + pick(sounds.vowels) + pick(sounds.codas) for _ in range(2))
    long = (rng.random(3 * size) < 0.6) & (np.strings.str_len(first + second) <= 6)
    words = reduce(np.add, (first, np.where(long, second, ""), pick(endings)))
    return [word.capitalize() for word in dict.fromkeys(words.tolist()) if len(word) > 1][:size]


@dataclass(frozen=True)
class GivenNames:
    text: pa.Array
    weights: np.ndarray
    """A row for each community, sex and birth cohort."""
    nicknames: tuple[pa.Array, pa.Array]
    """Two short forms of each name, which may be the same."""
    alike: np.ndarray
    """For each name, the next in the alphabet for that sex and community."""

    def draw(
        self, rng: np.random.Generator, community: np.ndarray, male: np.ndarray, year: np.ndarray
    ) -> np.ndarray:
        cohort = np.clip((year - COHORTS[0] + 5) // 10, 0, len(COHORTS) - 1)
        return draw_by_group(rng, self.weights, (community * 2 + male) * len(COHORTS) + cohort)


@cache
def given_names() -> GivenNames:
    rng = np.random.default_rng(1)
    entries: list[str] = []
    stocks = []
    for community in COMMUNITIES:
        for familiar, endings in ((WOMEN, community.female_endings), (MEN, community.male_endings)):
            by_rank = zip(*(names.split() for names in familiar.values()), strict=True)
            head = [name for rank in by_rank for name in rank] if community is COMMUNITIES[0] else []
            taken = {entry.partition(":")[0] for entry in head}
            tail = [n for n in invent(rng, community, endings, INVENTED_GIVEN_NAMES) if n not in taken]
            peak = np.concatenate([np.resize(list(familiar), len(head)), rng.uniform(1925, 2035, len(tail))])
            fashion = 0.06 + np.exp(-0.5 * ((COHORTS[:, None] - peak) / 13) ** 2)
            shares = fashion * zipf(len(peak), 32 if head else 5, 1.5 if head else 1.2)
            stocks.append((len(entries) + np.arange(len(peak)), shares / shares.sum(axis=1, keepdims=True)))
            entries += head + tail

    names = [entry.partition(":")[0] for entry in entries]
    short = [(entry.partition(":")[2] or entry[:4]).split(",") for entry in entries]
    weights = np.zeros((len(COMMUNITIES), 2, len(COHORTS), len(names)))
    alike = np.empty(len(names), np.int32)
    for number, (codes, shares) in enumerate(stocks):
        weights[number // 2, number % 2][:, codes] = shares
        alphabet = np.array(sorted(codes, key=names.__getitem__))
        alike[alphabet] = np.roll(alphabet, -1)
    weights[1:] += 0.3 * weights[0]  # minorities also use the majority's names
    nicknames = (pa.array([forms[0] for forms in short]), pa.array([forms[-1] for forms in short]))
    return GivenNames(pa.array(names), weights.reshape(-1, len(names)), nicknames, alike)


@dataclass(frozen=True)
class Surnames:
    text: pa.Array
    weights: np.ndarray
    """A row for each community."""

    def draw(self, rng: np.random.Generator, community: np.ndarray) -> np.ndarray:
        return draw_by_group(rng, self.weights, community)


@cache
def surnames() -> Surnames:
    rng = np.random.default_rng(2)
    stocks = [invent(rng, each, each.family_endings, each.surnames) for each in COMMUNITIES]
    stocks[0] = list(dict.fromkeys(SURNAMES.split() + stocks[0]))
    ends = np.cumsum([len(stock) for stock in stocks])
    weights = np.zeros((len(stocks), ends[-1]))
    for row, (community, stock, end) in enumerate(zip(COMMUNITIES, stocks, ends, strict=True)):
        weights[row, end - len(stock) : end] = zipf(len(stock), community.flatness, 1.1)
    weights[0, :5] *= (2.0, 1.6, 1.3, 1.2, 1.1)  # real lists open with a few names above the curve
    return Surnames(pa.array([name for stock in stocks for name in stock]), weights)
