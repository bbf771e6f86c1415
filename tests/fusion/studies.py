"""One seed of each study of accuracy. Tests run a few; the benchmark runs them all."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

import linkspec
from linkspec.synthetic import Settings, link_tables
from linkspec.synthetic.writing import BLOCKS
from tests.fusion.known import cells, distance, fuse, hot_deck, population, shares


def against_hot_deck(known, random):
    """Distances from the truth: ours and the hot deck's on all fields, then on y × z."""
    frames, shape = known.files(3_500, random), known.joint.shape
    result = fuse(frames, f"table {', '.join(known.fields)}", "table y, z")
    deck = hot_deck(frames, known.common, random)
    return (
        distance(cells(result, known.fields, shape), known.joint),
        distance(shares(deck, known.fields, shape), known.joint),
        distance(cells(result, "yz", shape[-2:]), known.y_by_z),
        distance(shares(deck, "yz", shape[-2:]), known.y_by_z),
    )


def against_saturated(known, random, rows):
    """The distances of y × z from the truth: the default structure's, and the saturated one's."""
    frames = known.files(rows, random)
    results = [fuse(frames, "table y, z", f"structure {structure}") for structure in ("learned", "saturated")]
    return [distance(cells(result, "yz", known.y_by_z.shape), known.y_by_z) for result in results]


def coverage(known, random, *lines, rows=3_500):
    """The shares of true cells within the 95% bounds and the plain ones; their widths; and that without X."""
    result, truth = fuse(known.files(rows, random), "table y, z", *lines), known.y_by_z
    inside = []
    for suffix in ("_95", ""):
        lower, upper = (cells(result, "yz", truth.shape, side + suffix) for side in ("lower", "upper"))
        inside.append(((lower <= truth + 1e-12) & (truth <= upper + 1e-12)).mean())
    (table,) = result.summary["fusion"]["tables"]
    return *inside, table["mean_width_95"], table["mean_width"], table["width_ignoring_common"]


def rubin(random, draws=10, donors=300):
    """The error of the mean of an imputed z, and the half width of its 95% interval by Rubin's rules.

    The donors are few, so most of the doubt is about the parameters. z is a category, and v a number.
    """
    x = random.integers(3, size=1_500 + donors)
    people = pd.DataFrame({"x": x, "z": (random.random(len(x)) < 0.2 + 0.2 * x) * 1})
    people["v"] = np.exp(0.5 * random.normal(size=len(x)) - 0.125) * (1 + x)
    frames = {"a": people[["x"]][donors:], "b": people[:donors]}
    fused = fuse(frames, f"impute into a draws {draws}", numbers=["v"]).fused.to_pandas()
    by_draw = fused.astype({"z": int}).groupby("draw")[["z", "v"]]
    within, between = (by_draw.var() / 1_500).mean(), (1 + 1 / draws) * by_draw.mean().var()
    freedom = (draws - 1) * (1 + within / between) ** 2
    return abs(by_draw.mean().mean() - [0.4, 2]), stdtrit(freedom, 0.975) * np.sqrt(within + between)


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
