"""Dwellings in streets, postcodes, districts, towns and postal areas."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkspec.synthetic.names import draw, draw_by_group, invent, zipf
from linkspec.synthetic.words import COMMUNITIES, STREET_KINDS, STREETS, TOWN_ENDINGS

DWELLINGS_A_POSTCODE = 15
POSTCODES_A_SECTOR = 30
POSTCODES_A_DISTRICT = 9 * POSTCODES_A_SECTOR
TOWNS_AN_AREA = 4
LETTERS = "ABDEFGHJLNPQRSTUWXYZ"
LETTER_PAIRS = [first + second for first in LETTERS for second in LETTERS]


@dataclass(frozen=True)
class Dwellings:
    """A row for each dwelling. Neighbouring rows are neighbours on the ground."""

    address: pa.Array
    postcode: pa.Array
    town: pa.Array
    community: np.ndarray


def rank_within(group: np.ndarray) -> np.ndarray:
    """Each member's place, from 0, in its run of equal values."""
    position = np.arange(len(group))
    return position - np.maximum.accumulate(np.where(np.diff(group, prepend=-1) != 0, position, 0))


def joined(*parts: pa.Array | np.ndarray | str) -> pa.Array:
    text = [pa.array(part).cast(pa.string()) if isinstance(part, np.ndarray) else part for part in parts]
    return pc.binary_join_element_wise(*text, "")


def build_dwellings(rng: np.random.Generator, size: int) -> Dwellings:
    count = -(-size // DWELLINGS_A_POSTCODE)
    postcode = np.sort(draw(rng, rng.gamma(4, size=count), size))
    towns = min(int(np.ceil(1.5 * count**0.5)), TOWNS_AN_AREA * len(LETTER_PAIRS))
    town_names = invent(rng, COMMUNITIES[0], TOWN_ENDINGS, towns)
    town = np.sort(draw(rng, rng.permutation(zipf(len(town_names), 1)), count))

    in_district = rank_within(town) % POSTCODES_A_DISTRICT
    district = np.cumsum(in_district == 0) - 1
    area = town // TOWNS_AN_AREA
    sector = np.cumsum(in_district % POSTCODES_A_SECTOR == 0) - 1
    unit = rng.integers(len(LETTER_PAIRS), size=sector[-1] + 1)[sector] + rank_within(sector)
    codes = joined(
        pa.array(rng.permutation(LETTER_PAIRS)).take(area),
        1 + rank_within(area[in_district == 0])[district],
        " ",
        1 + in_district // POSTCODES_A_SECTOR,
        pa.array(LETTER_PAIRS).take(unit % len(LETTER_PAIRS)),
    )

    street = np.cumsum((in_district == 0) | (rng.random(count) < 0.5)) - 1
    return Dwellings(
        address=_addresses(rng, street[postcode]),
        postcode=codes.take(postcode),
        town=pa.array(town_names).take(town[postcode]),
        community=_communities(rng, district[postcode]),
    )


def _addresses(rng: np.random.Generator, street: np.ndarray) -> pa.Array:
    streets = street[-1] + 1
    words = STREETS.split() + invent(rng, COMMUNITIES[0], COMMUNITIES[0].family_endings, 8_000)
    names = joined(
        pa.array(words).take(draw(rng, zipf(len(words), 6), streets)),
        " ",
        pa.array(list(STREET_KINDS)).take(draw(rng, zipf(len(STREET_KINDS), 1), streets)),
    )
    flats_a_house = np.where(rng.random(streets) < 0.12, rng.integers(2, 9, streets), 1)[street]
    house, flat = np.divmod(rank_within(street), flats_a_house)
    prefix = pc.if_else(flats_a_house > 1, joined("Flat ", flat + 1, " "), "")
    return joined(prefix, house + 1, " ", names.take(street))


def _communities(rng: np.random.Generator, district: np.ndarray) -> np.ndarray:
    """Each district has one of a few mixes, in which some communities are well above their share."""
    mixes = rng.dirichlet([6 * community.share for community in COMMUNITIES], size=40)
    return draw_by_group(rng, mixes, rng.integers(len(mixes), size=district[-1] + 1)[district])
