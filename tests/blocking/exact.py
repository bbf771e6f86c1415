"""Kelley's two methods by brute force, in exact fractions, and random models to try them on."""

from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations, groupby, product
from math import prod


@dataclass(frozen=True)
class Given:
    """Each field has an (m, u) for each level; level 0 is `exact` and the last is `else`."""

    fields: list
    p: Fraction
    blocks: list
    at_most: int
    mu: Fraction
    lambda_: Fraction
    omega: Fraction
    omega1: Fraction
    omega2: Fraction

    def text(self, method=1):
        lines = ["linkspec 1", f"prior p = {float(self.p)}"]
        for number, levels in enumerate(self.fields):
            tests = ["exact", "levenshtein <= 1", "levenshtein <= 2"][: len(levels) - 1]
            written = "".join(
                f"  {t}  m = {float(m)}  u = {float(u)}\n" for t, (m, u) in zip(tests, levels, strict=False)
            )
            lines += [f"field f{number}: code", f"compare f{number} {{\n{written}}}"]
        lines += [f"block B{b} on {', '.join(f'f{f}' for f in block)}" for b, block in enumerate(self.blocks)]
        bounds = {
            "mu": self.mu,
            "lambda": self.lambda_,
            "omega": self.omega,
            "omega1": self.omega1,
            "omega2": self.omega2,
        }
        lines += [f"choose blocks by method {method} at most {self.at_most}", "errors {"]
        return "\n".join([*lines, *(f"  {name} <= {float(bound)}" for name, bound in bounds.items()), "}\n"])

    def patterns(self):
        """Levels, m and u."""
        for levels in product(*(range(len(field)) for field in self.fields)):
            chances = [field[level] for field, level in zip(self.fields, levels, strict=True)]
            yield levels, prod(m for m, _ in chances), prod(u for _, u in chances)

    def decide(self, patterns, false_matches, false_non_matches):
        """Link from the top and reject from the bottom. Equal weights share a decision."""
        ordered = sorted(patterns, key=lambda pattern: pattern[1] / pattern[2])
        ties = [list(tie) for _, tie in groupby(ordered, key=lambda pattern: pattern[1] / pattern[2])]
        cuts = range(len(ties) + 1)
        link = min(k for k in cuts if sum(u for tie in ties[k:] for _, _, u in tie) <= false_matches)
        reject = max(k for k in cuts if sum(m for tie in ties[:k] for _, m, _ in tie) <= false_non_matches)
        if reject >= link:
            half = sum(tie[0][1] * self.p < tie[0][2] * (1 - self.p) for tie in ties)
            link = reject = min(max(half, link), reject)
        return {
            levels: "link" if k >= link else "review" if k >= reject else "non_link"
            for k, tie in enumerate(ties)
            for levels, _, _ in tie
        }

    def schemes(self):
        """By the names of its blocks, each scheme's figures under method 1 and under method 2."""
        patterns = list(self.patterns())
        rule = self.decide(patterns, self.mu, self.lambda_)
        first, second = {}, {}
        for size in range(1, self.at_most + 1):
            for blocks in combinations(range(len(self.blocks)), size):
                inside = [
                    g for g in patterns if any(all(g[0][f] == 0 for f in self.blocks[b]) for b in blocks)
                ]
                names, share = tuple(f"B{b}" for b in blocks), self._share(inside)
                wanted = [
                    [m for levels, m, _ in some if rule[levels] != "non_link"] for some in (patterns, inside)
                ]
                loss = sum(wanted[0]) - sum(wanted[1])
                first[names] = {"loss": loss, "pair_share": share, "admissible": loss <= self.omega}
                second[names] = self._again(inside) | {"pair_share": share}
        return first, second

    def _again(self, inside):
        outside = 1 - sum(m for _, m, _ in inside)
        if outside > self.omega1:
            return {"admissible": False}
        rule = self.decide(inside, self.omega2, self.omega1 - outside)
        link, review, non_link = (
            [g for g in inside if rule[g[0]] == d] for d in ("link", "review", "non_link")
        )
        return {
            "review_share": self._share(review),
            "false_non_match": outside + sum(m for _, m, _ in non_link),
            "false_match": sum(u for _, _, u in link),
            "admissible": True,
        }

    def _share(self, patterns):
        return sum(self.p * m + (1 - self.p) * u for _, m, u in patterns)


def random_model(rng, fields, blocks, at_most=None, most_levels=3):
    """Round numbers, so that weights tie and sums sit exactly on their bounds."""

    def levels():
        m, u = Fraction(rng.randrange(12, 19), 20), Fraction(rng.randrange(1, 9), 20)
        near = [(Fraction(1, 20), Fraction(rng.randrange(1, 4), 20))] * (
            rng.randrange(2, most_levels + 1) - 2
        )
        return [(m, u), *near, (1 - m - sum(x for x, _ in near), 1 - u - sum(x for _, x in near))]

    def one_of(*texts):
        return Fraction(rng.choice(texts))

    possible = [block for size in (1, 2, 3) for block in combinations(range(fields), size)]
    return Given(
        [levels() for _ in range(fields)],
        one_of("0.001", "0.01", "0.2", "0.45"),
        rng.sample(possible, blocks),
        at_most or blocks,
        mu=one_of("0.001", "0.005", "0.02", "0.1"),
        lambda_=one_of("0.005", "0.02", "0.05", "0.2"),
        omega=one_of("0.01", "0.05", "0.1", "0.25"),
        omega1=one_of("0.05", "0.1", "0.2", "0.4"),
        omega2=one_of("0.001", "0.005", "0.02"),
    )
