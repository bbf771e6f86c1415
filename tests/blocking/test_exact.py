"""`plan` with no data, against exact fractions."""

import random
from dataclasses import replace
from fractions import Fraction
from math import comb

import pytest

import linkspec
from linkspec.jobs import plan as plan_job
from linkspec.linkage import kelley, ledger
from tests.blocking.exact import random_model


def least(schemes, *figures):
    admissible = [tuple(scheme[f] for f in figures) for scheme in schemes.values() if scheme["admissible"]]
    return min(admissible, default=None)


def chosen(plan, method, schemes, *figures):
    names = tuple(plan[method]["chosen"])
    assert not names or schemes[names]["admissible"]
    return tuple(schemes[names][figure] for figure in figures) if names else None


@pytest.mark.parametrize("seed", range(60))
def test_every_figure_and_both_choices(seed):
    rng = random.Random(seed)
    given = random_model(rng, rng.randint(3, 4), rng.randint(1, 4))
    given = replace(given, at_most=rng.randint(1, len(given.blocks)))
    plan, (first, second) = linkspec.plan(given.text()).summary, given.schemes()

    patterns = list(given.patterns())
    rule = given.decide(patterns, given.mu, given.lambda_)
    listed = sorted((round(g["m"], 9), round(g["u"], 9), g["decision"]) for g in plan["rule"]["patterns"])
    assert listed == sorted(
        (round(float(m), 9), round(float(u), 9), rule[levels]) for levels, m, u in patterns
    )
    assert plan["rule"]["mu"] == pytest.approx(sum(u for g, _, u in patterns if rule[g] == "link"))
    assert plan["rule"]["lambda"] == pytest.approx(sum(m for g, m, _ in patterns if rule[g] == "non_link"))
    for method, schemes in (("method1", first), ("method2", second)):
        assert [tuple(scheme["blocks"]) for scheme in plan[method]["schemes"]] == list(schemes)
        for scheme in plan[method]["schemes"]:
            exact = schemes[tuple(scheme["blocks"])]
            assert {name: scheme[name] for name in exact} == pytest.approx(exact, abs=1e-9)
    assert chosen(plan, "method1", first, "pair_share") == least(first, "pair_share")
    both = "review_share", "pair_share"
    assert chosen(plan, "method2", second, *both) == least(second, *both)
    assert plan["ok"] == bool(plan["method1"]["chosen"])


@pytest.fixture(scope="module")
def nine_blocks():
    models = [
        random_model(random.Random(seed), 5, 9, at_most, 2)
        for seed, at_most in enumerate([9, 9, 9, 4, 4, 3, 3, 3])
    ]
    return [(given, *given.schemes()) for given in models]


def test_the_choice_stays_exact_when_only_hopeful_schemes_are_judged(nine_blocks):
    for given, first, _ in nine_blocks[:3]:
        plan = linkspec.plan(given.text()).summary
        assert plan["method1"]["exact"]
        assert chosen(plan, "method1", first, "pair_share") == least(first, "pair_share")


def test_the_search_among_many_schemes_against_brute_force(nine_blocks, monkeypatch):
    slight = kelley.Effort(listed=20, judged=100)
    monkeypatch.setattr(kelley, "THOROUGH", slight)
    monkeypatch.setattr(plan_job, "THOROUGH", slight)
    for given, first, second in nine_blocks:
        plan = linkspec.plan(given.text()).summary
        assert not plan["method1"]["exact"] and not plan["method2"]["exact"]
        for method, schemes, figure in (
            ("method1", first, "pair_share"),
            ("method2", second, "review_share"),
        ):
            found, best = chosen(plan, method, schemes, figure), least(schemes, figure)
            assert (found is None) == (best is None)
            assert best is None or found[0] <= best[0] * 1.02


@pytest.mark.parametrize("seed", range(5))
def test_adding_up_weights_agrees_with_listing_patterns(seed, monkeypatch):
    monkeypatch.setattr(ledger, "MOST_LISTED", 1)
    given = random_model(random.Random(seed), 4, 3)
    plan, (first, _) = linkspec.plan(given.text()).summary, given.schemes()
    assert not plan["rule"]["patterns"]
    for scheme in plan["method1"]["schemes"]:
        exact = first[tuple(scheme["blocks"])]
        assert {name: scheme[name] for name in exact} == pytest.approx(exact, abs=1e-9)


def test_thirty_fields_against_the_binomial():
    m, u = Fraction(7, 10), Fraction(3, 10)
    given = replace(
        random_model(random.Random(0), 30, 1),
        fields=[[(m, u), (1 - m, 1 - u)]] * 30,
        blocks=[(f,) for f in range(30)],
        at_most=30,
        mu=Fraction(1, 10**6),
        lambda_=Fraction(1, 100),
        omega=Fraction(1, 100),
    )
    plan = linkspec.plan(given.text()).summary

    def agree(chance, counts, fields=30):
        return sum(comb(fields, k) * chance**k * (1 - chance) ** (fields - k) for k in counts)

    link = min(k for k in range(31) if agree(u, range(k, 31)) <= given.mu)
    reject = max(k for k in range(31) if agree(m, range(k)) <= given.lambda_)
    assert plan["rule"]["mu"] == pytest.approx(agree(u, range(link, 31)))
    assert plan["rule"]["lambda"] == pytest.approx(agree(m, range(reject)))
    loss = {n: (1 - m) ** n * agree(m, range(reject, 31 - n), 30 - n) for n in range(1, 31)}
    for scheme in plan["method1"]["schemes"]:
        assert scheme["loss"] == pytest.approx(loss[len(scheme["blocks"])], rel=1e-8)
    assert len(plan["method1"]["chosen"]) == min(n for n in loss if loss[n] <= given.omega)
