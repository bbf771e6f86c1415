"""The SQL's candidates and levels, against a plain Python comparison of every pair."""

import random
from collections import Counter
from itertools import combinations, product

import pytest

from tests import oracle
from tests.linkage.jobs import run

# With m, u and p fixed like this, every candidate is a link, and so shows its levels.
BODY = """
field given: given_name
field surname: family_name
field amount: number
field tags: list
compare given {
  exact                          m = 0.4  u = 0.39
  typo: damerau <= 1             m = 0.2  u = 0.19
  turned: swapped with surname   m = 0.1  u = 0.09
  near: jaro_winkler >= 0.8      m = 0.1  u = 0.09
}
compare surname {
  exact                          m = 0.4  u = 0.39
  sound: sounds_alike            m = 0.2  u = 0.19
  near: levenshtein <= 2         m = 0.1  u = 0.09
}
compare amount {
  near: relative_difference <= 10%  m = 0.5  u = 0.49
}
compare tags {
  near: jaccard >= 0.5           m = 0.5  u = 0.49
}
prior p = 0.9
block both on given, surname
block start on prefix(surname, 2)
block window on amount within 3
block share on amount within 5%, given
block tag on tags
"""
LEVELS = {
    "given": {
        "exact": ("exact",),
        "typo": ("damerau", 1),
        "turned": ("swapped",),
        "near": ("jaro_winkler", 0.8),
    },
    "surname": {"exact": ("exact",), "sound": ("sounds_alike",), "near": ("levenshtein", 2)},
    "amount": {"near": ("relative_difference", 0.1)},
    "tags": {"near": ("jaccard", 0.5)},
}
NAMES = [
    "Anna",
    "ANNA",
    "Ana",
    "Nana",
    "Annabel",
    "Zoë",
    "Zoe",
    "O'Neil",
    "Oneill",
    "Null",
    "Łoś",
    "李",
    None,
]


def people(rng, letter):
    return [
        {
            "id": f"{letter}{number:02}",
            "given": rng.choice(NAMES),
            "surname": rng.choice(NAMES),
            "amount": rng.choice([None, 0, rng.randrange(-20, 200), rng.randrange(95, 105)]),
            "tags": ";".join(rng.sample("pqrstuvwxyz", rng.randrange(3))) or None,
        }
        for number in range(40)
    ]


def cleaned(row):
    names = {field: oracle.clean("name", row[field]) for field in ("given", "surname")}
    return row | names | {"tags": row["tags"] and row["tags"].split(";")}


def compare(left, right):
    """The first block that holds a pair, and its levels; None if no block does."""

    def passes(field, *test):
        ends, other = (left[field], right[field]), (left["surname"], right["surname"])
        return None not in ends and oracle.passes(test[0], *ends, *test[1:], other=other)

    def level(field):
        if None in (left[field], right[field]):
            return "missing"
        return next((label for label, test in LEVELS[field].items() if passes(field, *test)), "else")

    blocks = {
        "both": passes("given", "exact") and passes("surname", "exact"),
        "start": passes("surname", "same_start", 2),
        "window": passes("amount", "difference", 3),
        "share": passes("amount", "relative_difference", 0.05) and passes("given", "exact"),
        "tag": passes("tags", "overlap", 1),
    }
    first = next((name for name, holds in blocks.items() if holds), None)
    return first and (left["id"], right["id"], first, *map(level, LEVELS))


@pytest.mark.parametrize("job", ["link a, b", "dedupe a, b", "link a, b\ndedupe b"])
@pytest.mark.parametrize("seed", range(3))
def test_every_candidate_appears_once_with_the_oracles_levels(seed, job):
    rng = random.Random(seed)
    sources = {name: people(rng, name) for name in "ab"}
    a, b = ([cleaned(row) for row in rows] for rows in sources.values())
    within = [rows for name, rows in (("a", a), ("b", b)) if name in job.partition("dedupe")[2]]
    every = [*product(a, b), *(pair for rows in within for pair in combinations(rows, 2))]
    expected = Counter(filter(None, (compare(*pair) for pair in every)))

    result = run(sources, job, BODY, "id id")
    columns = ("left_id", "right_id", "block", *LEVELS)
    assert Counter(tuple(map(row.get, columns)) for row in result.links.to_pylist()) == expected
    assert result.summary["pairs"] == {"total": len(every), "candidates": len(expected)}
