"""One seed of each study of accuracy. Tests run a few; the benchmark runs them all."""

import numpy as np
import pandas as pd

import linkspec
from linkspec.synthetic import Settings, link_tables
from linkspec.synthetic.writing import BLOCKS
from tests.fusion.known import cells, distance, fuse, hot_deck, population, shares


def against_hot_deck(seed, common=6, dense=None):
    """Distances from the truth: ours and the hot deck's on all fields, then on y × z."""
    random = np.random.default_rng([seed, common])
    known = population(random, common, dense)
    frames, shape = known.files(3_500, random), known.joint.shape
    result = fuse(frames, f"table {', '.join(known.fields)}", "table y, z")
    deck = hot_deck(frames, known.common, random)
    return (
        distance(cells(result, known.fields, shape), known.joint),
        distance(shares(deck, known.fields, shape), known.joint),
        distance(cells(result, "yz", shape[-2:]), known.y_by_z),
        distance(shares(deck, "yz", shape[-2:]), known.y_by_z),
    )


def against_saturated(seed, rows, dense, common=6):
    random = np.random.default_rng([seed, rows])
    known = population(random, common, dense)
    frames = known.files(rows, random)
    results = [fuse(frames, "table y, z", f"structure {structure}") for structure in ("learned", "saturated")]
    return [distance(cells(result, "yz", (4, 4)), known.y_by_z) for result in results]


def coverage(seed, dependence, rows=3_500, dense=None, structure="learned"):
    """The share of true cells within the 95% bounds; their width; the bounds'; and that ignoring X."""
    random = np.random.default_rng([seed, rows, 1])
    known = population(random, 6, dense, dependence)
    result = fuse(known.files(rows, random), "table y, z", f"structure {structure}")
    lower, upper = (cells(result, "yz", (4, 4), column) for column in ("lower_95", "upper_95"))
    (table,) = result.summary["fusion"]["tables"]
    inside = (lower <= known.y_by_z) & (known.y_by_z <= upper)
    return inside.mean(), table["mean_width_95"], table["mean_width"], table["width_ignoring_common"]


def linked_files(seed, rows, both, dependence=0.8):
    """Two files with names and typing errors, in which `both` people are the same."""
    random = np.random.default_rng([seed, 2])
    known = population(random, 4, dependence=dependence)
    files = [
        table.to_pandas() for table in link_tables(Settings(records=rows, overlap=both / rows, seed=seed))
    ]
    people = pd.unique(pd.concat(files)["person"])
    answers = known.sample(len(people), random).assign(person=people)
    return known, {
        name: file.merge(answers.drop(columns=lacks))
        for name, file, lacks in zip("ab", files, "zy", strict=True)
    }


def linking_spec(known, *lines):
    return "\n".join(
        [
            'linkspec 1\nsource a "a.csv" id id\nsource b "b.csv" id id\nlink a, b one-to-one',
            "field given_name: given_name\nfield surname: family_name\nfield birth_date: date",
            "field address: address\nfield postcode: postcode",
            *(f"block on {first}, {second}" for first, second in BLOCKS),
            *(f"field {x}: category\ncompare {x} never" for x in known.common),
            "field y: category { a = y }\nfield z: category { b = z }",
            f"fuse a, b {{\ncommon {', '.join(known.common)}\ntable y, z",
            *lines,
            "}\n",
        ]
    )


def with_and_without_links(seed, rows=25_000, both=5_000):
    known, frames = linked_files(seed, rows, both)
    result = linkspec.run(linking_spec(known, "auxiliary links"), sources=frames)
    plain = fuse(
        {name: frame[[c for c in known.fields if c in frame]] for name, frame in frames.items()}, "table y, z"
    )
    return [distance(cells(found, "yz", (4, 4)), known.y_by_z) for found in (result, plain)]
