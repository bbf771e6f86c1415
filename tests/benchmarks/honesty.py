"""How often the intervals cover the truth, and stated bounds hold, over seeded populations.

python -m tests.benchmarks.honesty [POPULATIONS]
"""

import random
import sys
from dataclasses import dataclass

import linkspec
from linkspec.synthetic import Settings, dedupe_table, link_tables, many_to_one_tables
from linkspec.synthetic.writing import BLOCKS, FIELDS

COUNTS = ("matches", "false_links", "missed_links", "missed_by_blocking")
SCHEMES = {
    "pairs": BLOCKS,
    "singles": (("surname",), ("birth_date",), ("postcode",)),
    "few": (("given_name", "surname"), ("birth_date",), ("prefix(surname, 3)", "postcode")),
}


@dataclass(frozen=True)
class Population:
    name: str
    spec: str
    sources: dict


def population(seed, most_records=30_000):
    rng = random.Random(seed)
    records = round(1_000 * (most_records / 1_000) ** rng.random())
    settings = Settings(
        records=records,
        other_records=round(records * rng.choice([1, 1, 0.5, 2])),
        overlap=rng.uniform(0.15, 1),
        coverage=rng.choice(["person", "household"]),
        cluster_size=rng.uniform(1.1, 2.5),
        household_size=rng.uniform(1.2, 4),
        twin_rate=rng.uniform(0, 0.06),
        mover_rate=rng.uniform(0, 0.25),
        error_rate=rng.uniform(0.01, 0.1),
        gap_rate=rng.uniform(0, 0.04),
        sloppy_share=rng.uniform(0, 0.12),
        seed=seed,
    )
    kind = rng.choice(["one-to-one"] * 3 + ["dedupe"] * 3 + ["many-to-one", "many-to-many"])
    if kind == "dedupe":
        sources, job = {"people": dedupe_table(settings)}, "dedupe people"
    else:
        tables = many_to_one_tables(settings) if kind == "many-to-one" else link_tables(settings)
        sources, job = dict(zip("ab", tables, strict=True)), f"link a, b {kind}"
    scheme = rng.choice(list(SCHEMES))
    lines = [
        "linkspec 1",
        *(f'source {name} "{name}.csv" id id truth person' for name in sources),
        job,
        FIELDS,
        *(f"block on {', '.join(keys)}" for keys in SCHEMES[scheme]),
        "errors {",
        f"precision >= {rng.choice([0.98, 0.99, 0.995, 0.998])}",
        f"recall >= {rng.choice([0.85, 0.9, 0.95, 0.98])}",
        f"omega <= {rng.choice([0.01, 0.02, 0.05, 0.1])}",
        "}",
    ]
    return Population(f"{seed} {kind} {records} {scheme}", "\n".join(lines) + "\n", sources)


def is_near(expected, true):
    """Within a factor of 2, or 10 pairs."""
    return abs(expected - true) <= 10 or true / 2 <= expected <= true * 2


def verdicts(summary):
    """Each claim of a run, and whether it is true."""
    truth, found = summary["evaluation"], {}
    for name in COUNTS:
        low, high = summary["intervals"][name]
        found[f"interval covers {name}"] = low <= truth[name] <= high
    for name in ("false_links", "missed_links"):
        found[f"{name} within 2× or 10 pairs"] = is_near(summary["expected"][name], truth[name])
    true_rates = {
        "precision": truth["precision"],
        "recall": truth["recall_with_review"],
        "omega": truth["omega"],
    }
    for name, rate in true_rates.items():
        if (error := summary["errors"][name])["holds"]:
            found[f"{name} holds where it is said to"] = (
                rate <= error["bound"] if name == "omega" else rate >= error["bound"]
            )
    return found


def study(seeds, most_records=30_000):
    """Whether each kind of claim was true in each run that made it; and how many runs were in doubt."""
    claims, doubted = {}, 0
    for seed in seeds:
        case = population(seed, most_records)
        summary = linkspec.run(case.spec, sources=case.sources, tables=False).summary
        doubted += bool(summary["doubts"])
        for claim, true in verdicts(summary).items():
            claims.setdefault(claim, []).append(true)
    return claims, doubted


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 120
    claims, doubted = study(range(1_000, 1_000 + count))
    print("| claim | runs | true |\n| --- | ---: | ---: |")
    for claim, outcomes in claims.items():
        print(f"| {claim.replace('_', ' ')} | {len(outcomes)} | {sum(outcomes) / len(outcomes):.0%} |")
    print(f"\n{doubted} of {count} runs said that their fit was in doubt; they are counted above.")
