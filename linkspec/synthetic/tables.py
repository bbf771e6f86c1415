"""Who is in which file. Each table has the columns id, person (the truth) and the seven fields."""

from string import ascii_uppercase

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkspec.errors import LinkspecError
from linkspec.synthetic.places import joined
from linkspec.synthetic.population import Population, build_population, later
from linkspec.synthetic.recording import record
from linkspec.synthetic.settings import Settings


def link_tables(settings: Settings, files: int = 2) -> list[pa.Table]:
    """Files made one after another, none of which holds anyone twice."""
    if not 2 <= files <= len(ascii_uppercase):
        raise LinkspecError(f"a link needs 2 to {len(ascii_uppercase)} generated files, not {files}")
    world = _World(settings, settings.records, files - 1)
    tables = [world.table("A", world.first)]
    for letter in ascii_uppercase[1:files]:
        world.age()
        tables.append(world.table(letter, world.another()))
    return tables


def many_to_one_tables(settings: Settings) -> list[pa.Table]:
    """A file in which people recur, and a register that holds no one twice."""
    world = _World(settings, _people_with_duplicates(settings), 1)
    return [world.table_with_duplicates(), world.table("B", world.another())]


def dedupe_table(settings: Settings) -> pa.Table:
    """One file in which most people have one record and a few have many."""
    return _World(settings, _people_with_duplicates(settings), 0).table_with_duplicates()


def _people_with_duplicates(settings: Settings) -> int:
    return max(1, round(settings.records / settings.cluster_size))


class _World:
    """A population just large enough for the first file and the others."""

    def __init__(self, settings: Settings, in_first: int, others: int) -> None:
        self.settings = settings
        self.rng = np.random.default_rng(settings.seed)
        self.in_both = round(settings.overlap * min(in_first, settings.later_records))
        size = in_first + others * (settings.later_records - self.in_both)
        self.people: Population = build_population(self.rng, size, settings)
        self.truth = self.rng.permutation(size) + 1
        self.first, self.outside = np.split(self._shuffled(np.arange(size)), [in_first])

    def _shuffled(self, who: np.ndarray) -> np.ndarray:
        """In an order whose every head is a sample of people, or of households."""
        if self.settings.coverage == "person":
            return self.rng.permutation(who)
        turn = self.rng.permutation(self.people.household[-1] + 1)
        return who[np.argsort(turn[self.people.household[who]], kind="stable")]

    def age(self) -> None:
        self.people = later(self.rng, self.people, self.settings)

    def another(self) -> np.ndarray:
        new = self.settings.later_records - self.in_both
        return np.r_[self._shuffled(self.first)[: self.in_both], self._shuffled(self.outside)[:new]]

    def table(self, letter: str, who: np.ndarray) -> pa.Table:
        return _numbered(letter, self._records(self.rng.permutation(who)))

    def table_with_duplicates(self) -> pa.Table:
        """Half its records are made before the people age, and half after."""
        size = self.settings.records
        activity = self.rng.lognormal(0, 1.2, len(self.first))
        repeats = self.rng.choice(self.first, size - len(self.first), p=activity / activity.sum())
        early, late = np.array_split(self.rng.permutation(np.r_[self.first, repeats]), 2)
        before = self._records(early)
        self.age()
        return _numbered(
            "A", pa.concat_tables([before, self._records(late)]).take(self.rng.permutation(size))
        )

    def _records(self, who: np.ndarray) -> pa.Table:
        return pa.table({"person": self.truth[who], **record(self.rng, self.people, who, self.settings)})


def _numbered(letter: str, table: pa.Table) -> pa.Table:
    """Ids count the shuffled rows, so they say nothing of who is who."""
    numbers = pa.array(np.arange(1, len(table) + 1)).cast(pa.string())
    return table.add_column(0, "id", joined(letter, pc.ascii_lpad(numbers, len(str(len(table))), "0")))
