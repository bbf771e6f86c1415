"""Files as a user would bring them, with no truth and no telling ids, and the F1 of a spec on them."""

import csv
import random
from collections import Counter
from math import comb

import linkspec


def read_csv(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, skipinitialspace=True))


def as_text(table):
    return [
        {key: "" if cell is None else str(cell) for key, cell in row.items()} for row in table.to_pylist()
    ]


def write_csv(path, rows, **layout):
    with open(path, "w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), **layout)
        writer.writeheader()
        writer.writerows(rows)
    return path


class Blind:
    """Writes each table shuffled, with new ids and without its truth, which it keeps for scoring."""

    def __init__(self, folder, tables, id, entity_of, drop=(), headings=lambda name, place: name):
        chance = random.Random(7)
        self.paths, self.entities = [], {}
        for name, rows in tables.items():
            rows = chance.sample(rows, len(rows))
            blind = []
            for number, row in enumerate(rows, 1):
                new_id = f"{chance.getrandbits(48):012x}"
                self.entities[name, new_id] = self.entities[name, str(number)] = entity_of(row)
                cells = [
                    (key, new_id if key == id else value) for key, value in row.items() if key not in drop
                ]
                blind.append({headings(key, place): value for place, (key, value) in enumerate(cells, 1)})
            self.paths.append(write_csv(folder / f"{name}.csv", blind))
        sizes = [Counter(map(entity_of, rows)) for rows in tables.values()]
        self.matches = sum(comb(n, 2) for n in sum(sizes, Counter()).values())
        if len(sizes) > 1:
            self.matches -= sum(comb(n, 2) for size in sizes for n in size.values())

    def f1(self, spec, **sources):
        links = linkspec.run(spec, sources=sources).links.to_pylist()
        true = sum(
            self.entities[link["left_source"], link["left_id"]]
            == self.entities[link["right_source"], link["right_id"]]
            for link in links
        )
        return 2 * true / (len(links) + self.matches)
