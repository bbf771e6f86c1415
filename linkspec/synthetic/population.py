"""The true people: who lives with whom, what they are called, and how that changes."""

from dataclasses import dataclass, replace

import numpy as np

from linkspec.synthetic.names import given_names, surnames
from linkspec.synthetic.places import Dwellings, build_dwellings, rank_within
from linkspec.synthetic.settings import Settings

TODAY = np.datetime64("2025-01-01")
YEAR = 365.25


@dataclass(frozen=True)
class Population:
    """A row for each person. Names are positions in their vocabularies, and `home` in `dwellings`."""

    dwellings: Dwellings
    household: np.ndarray
    home: np.ndarray
    given_name: np.ndarray
    surname: np.ndarray
    male: np.ndarray
    born: np.ndarray


def build_population(rng: np.random.Generator, size: int, settings: Settings) -> Population:
    def chance(probability: float | np.ndarray) -> np.ndarray:
        return rng.random(size) < probability

    household = np.repeat(np.arange(size), 1 + rng.poisson(settings.household_size - 1, size))[:size].copy()
    dwellings = build_dwellings(rng, household[-1] + 1)
    place = rank_within(household)
    head = np.arange(size) - place
    partner = (place == 1) & chance(0.8)
    lodger = (place > 0) & ~partner & chance(0.1)
    child = (place > 0) & ~partner & ~lodger

    has_children = np.bincount(household, child)[household] > 0
    age = np.where(has_children, rng.triangular(21, 42, 70, size), 18 + 80 * rng.beta(1.4, 1.7, size))[head]
    age_at_birth = 18 + (np.minimum(age, 44) - 18) * rng.beta(2, 2, size)
    age = np.select(
        [partner, child, lodger],
        [
            np.maximum(age + rng.normal(0, 3.5, size), 17 + rng.random(size)),
            age - age_at_birth,
            _young(rng, size),
        ],
        age,
    )
    born = TODAY - (1 + age * YEAR).astype("timedelta64[D]")
    twin = child & np.roll(child, 1) & chance(settings.twin_rate)
    twin &= ~np.roll(twin, 1)
    born = np.where(twin, np.roll(born, 1), born)

    male = chance(0.5)
    male = np.where(partner, male[head] ^ chance(0.97), male)
    identical = twin & chance(0.35)
    male = np.where(identical, np.roll(male, 1), male)

    community = dwellings.community[household]
    outsider = (lodger & chance(0.5)) | (partner & chance(0.1))
    community = np.where(outsider, rng.choice(community, size), community)

    surname = surnames().draw(rng, community)
    surname = np.where((partner & chance(0.7)) | (child & chance(0.88)), surname[head], surname)
    surname = np.where(twin, np.roll(surname, 1), surname)

    given = _given_names(rng, household, community, male, born)
    given = np.where(identical & chance(0.6), given_names().alike[np.roll(given, 1)], given)
    first_child = child & (np.cumsum(child) - np.cumsum(child)[head] == 1)
    parent = np.where(male == male[head], head, np.minimum(head + 1, size - 1))
    has_such_parent = (male == male[parent]) & ((parent == head) | partner[parent])
    junior = first_child & has_such_parent & chance(np.where(male, 0.08, 0.02))
    given = np.where(junior, given[parent], given)
    return Population(dwellings, household, household, given, surname, male, born)


def _young(rng: np.random.Generator, size: int) -> np.ndarray:
    return np.minimum(18 + rng.gamma(2, 7, size), 95)


def _given_names(
    rng: np.random.Generator, household: np.ndarray, community: np.ndarray, male: np.ndarray, born: np.ndarray
) -> np.ndarray:
    """Names by the fashion of each birth year. One already used in the household is drawn once more."""
    names = given_names()
    year = born.astype("datetime64[Y]").astype(int) + 1970
    given = names.draw(rng, community, male, year)
    again = np.ones(len(given), bool)
    again[np.unique(household * len(names.text) + given, return_index=True)[1]] = False
    given[again] = names.draw(rng, community[again], male[again], year[again])
    return given


def later(rng: np.random.Generator, people: Population, settings: Settings) -> Population:
    """The same people when the next file is made: some have moved, and some have a new surname."""
    size, homes = len(people.home), len(people.dwellings.community)
    adult = people.born < TODAY - int(18 * YEAR)

    def destinations(start: np.ndarray) -> np.ndarray:
        """Most moves are short."""
        step = rng.choice([-1, 1], len(start)) * np.ceil(rng.lognormal(6, 2, len(start))).astype(int)
        return np.where(
            rng.random(len(start)) < 0.7, (start + step) % homes, rng.integers(homes, size=len(start))
        )

    together = (rng.random(homes) < 0.7 * settings.mover_rate)[people.household]
    home = np.where(together, destinations(np.arange(homes))[people.home], people.home)
    alone = adult & (
        rng.random(size) * adult.mean() * (1 - 0.7 * settings.mover_rate) < 0.3 * settings.mover_rate
    )

    # A new surname often comes with a new home.
    odds = np.where(alone, 6.0, 1.0)
    renamed = adult & ~people.male & (rng.random(size) < settings.renamed_rate * odds / odds.mean())
    home[alone] = destinations(people.home[alone])
    surname = people.surname.copy()
    surname[renamed] = surnames().draw(rng, people.dwellings.community[home[renamed]])
    return replace(people, home=home, surname=surname)
