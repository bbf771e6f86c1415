"""The network join against known truth: `python -m tests.benchmarks.fusion_accuracy [STUDY ...]`.

Each seed draws a population and two samples of it. Distances are in total variation, averaged over seeds.
"""

import argparse
from functools import partial

import numpy as np

from tests.benchmarks.speed import show
from tests.fusion import studies
from tests.fusion.known import population, published

PUBLISHED = {name: partial(published, name) for name in ("child", "insurance", "alarm")}


def means(study, draw_population, seeds, *arguments):
    randoms = (np.random.default_rng([seed, 7]) for seed in range(seeds))
    return np.mean([study(draw_population(random), random, *arguments) for random in randoms], axis=0)


def heading(*titles):
    show(titles)
    show(["---"] + ["---:"] * (len(titles) - 1))


def compared(ours, theirs):
    return [f"{ours:.4f}", f"{theirs:.4f}", f"{ours / theirs:.2f}"]


def hot_deck(seeds):
    heading("population", "all fields", "hot deck", "ratio", "Y × Z", "hot deck", "ratio")
    populations = {
        "sparse": population,
        "sparse, 8 common fields": partial(population, common=8),
        "additive": partial(population, dense="additive"),
        **PUBLISHED,
    }
    for name, draw in populations.items():
        found = means(studies.against_hot_deck, draw, seeds)
        show([name, *compared(*found[:2]), *compared(*found[2:])])


def saturated(seeds):
    heading("population", "rows a file", "default", "saturated", "ratio")
    for dense in ("additive", "unrelated"):
        for rows in (20_000, 100_000):
            found = means(studies.against_saturated, partial(population, dense=dense), seeds, rows)
            show([dense, f"{rows:,}", *compared(*found)])


def coverage(seeds):
    heading(
        "population", "within 95% bounds", "within plain bounds", "95% width", "plain width", "ignoring X"
    )
    extreme = partial(population, dependence=1, labels=(2, 2))
    cases = {
        "sparse, independent": (population,),
        "sparse, dependent": (partial(population, dependence=1),),
        "additive, dependent": (partial(population, dependence=1, dense="additive"),),
        "sparse, on the bounds": (extreme,),
        "unrelated, on the bounds": (partial(extreme, dense="unrelated"),),
        "the same, `structure saturated`": (partial(extreme, dense="unrelated"), "structure saturated"),
    }
    for name, (draw, *lines) in cases.items():
        found = means(studies.coverage, draw, seeds, *lines)
        show([name, *(f"{share:.1%}" for share in found[:2]), *(f"{width:.3f}" for width in found[2:])])


def links(seeds):
    heading("seeds", "`auxiliary links`", "independence", "ratio")
    found = [studies.with_and_without_links(seed) for seed in range(max(seeds // 4, 1))]
    show([str(len(found)), *compared(*np.mean(found, axis=0))])


def rubin(seeds):
    heading("intervals", "cover a category's share", "cover a skewed number's mean")
    found = np.array([studies.rubin(np.random.default_rng([seed, 7])) for seed in range(10 * seeds)])
    show([str(len(found)), *(f"{share:.1%}" for share in (found[:, 0] <= found[:, 1]).mean(axis=0))])


def main():
    known = {study.__name__: study for study in (hot_deck, saturated, coverage, links, rubin)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", metavar="STUDY", default=list(known), help=", ".join(known))
    parser.add_argument("--seeds", type=int, default=20)
    options = parser.parse_args()
    if unknown := set(options.studies) - set(known):
        parser.error(f"no study {unknown.pop()}; choose from {', '.join(known)}")
    for name in options.studies:
        known[name](options.seeds)
        print()


if __name__ == "__main__":
    main()
