"""What a clerk writes down about a person."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkspec.synthetic.names import given_names, surnames
from linkspec.synthetic.places import joined
from linkspec.synthetic.population import Population
from linkspec.synthetic.settings import Settings
from linkspec.synthetic.typos import misdate, mistype
from linkspec.synthetic.words import STREET_KINDS


class Clerk:
    """Decides which records get each error. A record's carelessness raises all its chances together."""

    def __init__(self, rng: np.random.Generator, size: int, settings: Settings) -> None:
        self.rng = rng
        self.settings = settings
        sloppy = rng.random(size) < settings.sloppy_share
        self.carelessness = rng.gamma(3, 1 / 3, size) + sloppy * rng.gamma(3, 2.5, size)

    def _strikes(self, rate: float) -> np.ndarray:
        return self.rng.standard_exponential(len(self.carelessness)) < rate * self.carelessness

    def errs(self, weight: float) -> np.ndarray:
        return self._strikes(weight * self.settings.error_rate)

    def skips(self, weight: float) -> np.ndarray:
        return self._strikes(weight * self.settings.gap_rate)

    def alter(self, text: pa.Array, weight: float, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
        return _changed(text, self.errs(weight), change)

    def mistype(self, text: pa.Array, weight: float) -> pa.Array:
        """One slip in some values, and a second in a fifth of those."""
        once = self.errs(weight)
        for chosen in (once, once & (self.rng.random(len(once)) < 0.2)):
            text = _changed(text, chosen, lambda values: mistype(self.rng, values))
        return text


def _changed(text: pa.Array, chosen: np.ndarray, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    return pc.replace_with_mask(text, chosen, change(text.filter(chosen))) if chosen.any() else text


def record(
    rng: np.random.Generator, people: Population, who: np.ndarray, settings: Settings
) -> dict[str, pa.Array]:
    """The columns of one record for each entry of `who`."""
    clerk = Clerk(rng, len(who), settings)
    given, surname = _names(clerk, people.given_name[who], people.surname[who])

    born = people.born[who]
    wrong = clerk.errs(0.8)
    born[wrong] = misdate(rng, born[wrong])

    home, dwellings = people.home[who], people.dwellings
    address = clerk.alter(dwellings.address.take(home), 2.5, _abbreviated)
    address = clerk.alter(address, 0.3, lambda text: pc.replace_substring_regex(text, r"^(Flat )?\d+ ", ""))
    # A wrong postcode is often a real one, from a few streets away.
    nearby = np.clip(home + clerk.errs(0.25) * rng.integers(-90, 91, len(who)), 0, len(dwellings.town) - 1)
    postcode = clerk.mistype(dwellings.postcode.take(nearby), 0.5)
    postcode = clerk.alter(postcode, 1, lambda text: pc.replace_substring(text, " ", ""))

    no_home = clerk.skips(0.4)
    columns = {
        "given_name": (given, clerk.skips(0.6)),
        "surname": (surname, clerk.skips(0.3)),
        "sex": (pc.if_else(people.male[who] ^ clerk.errs(0.12), "M", "F"), clerk.skips(1)),
        "birth_date": (pa.array(born), clerk.skips(1.2)),
        "address": (clerk.mistype(address, 1.2), no_home | clerk.skips(0.8)),
        "postcode": (postcode, no_home | clerk.skips(1)),
        "town": (clerk.mistype(dwellings.town.take(home), 0.6), no_home | clerk.skips(1.2)),
    }
    return {name: pc.if_else(blank, None, values) for name, (values, blank) in columns.items()}


def _names(clerk: Clerk, given_code: np.ndarray, surname_code: np.ndarray) -> tuple[pa.Array, pa.Array]:
    rng, first_names, last_names = clerk.rng, given_names(), surnames().text
    # Some go by a middle name, which looks like anyone else's given name.
    given = first_names.text.take(np.where(clerk.errs(0.08), rng.permutation(given_code), given_code))
    for nicknames in first_names.nicknames:
        given = pc.if_else(clerk.errs(0.3), nicknames.take(given_code), given)
    given = clerk.alter(clerk.mistype(given, 0.8), 0.15, lambda text: pc.utf8_slice_codeunits(text, 0, 1))

    def double_barrelled(text: pa.Array) -> pa.Array:
        return joined(text, "-", last_names.take(rng.choice(surname_code, len(text))))

    surname = clerk.mistype(clerk.alter(last_names.take(surname_code), 0.08, double_barrelled), 1)
    swapped = clerk.errs(0.12)
    return pc.if_else(swapped, surname, given), pc.if_else(swapped, given, surname)


def _abbreviated(address: pa.Array) -> pa.Array:
    for kind, short in STREET_KINDS.items():
        address = pc.replace_substring_regex(address, f" {kind}$", f" {short}")
    return address
