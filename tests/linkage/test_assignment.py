"""Pair probabilities under one-to-one, against a sum over every matching."""

from itertools import product

import numpy as np
import pytest

from linkspec.linkage.arrays import probability
from linkspec.linkage.assignment import leads, shifts


def by_brute_force(left, right, log_odds, both):
    def matchings(pair, taken):
        if pair == len(left):
            yield ()
            return
        yield from matchings(pair + 1, taken)
        ends = {left[pair], right[pair]} if both else {left[pair]}
        if not ends & taken:
            yield from ((pair, *rest) for rest in matchings(pair + 1, taken | ends))

    total, held = 0, np.zeros(len(left))
    for matching in map(list, matchings(0, set())):
        weight = 2 ** log_odds[matching].sum()
        total += weight
        held[matching] += weight
    return held / total


def chances(left, right, log_odds, both=True):
    return probability(log_odds + shifts(left, right, log_odds, int(right.max()) + 1, both))


def random_graph(rng, side, density):
    ends = np.array([pair for pair in product(range(side), range(side, 2 * side)) if rng.random() < density])
    return ends[:, 0], ends[:, 1], rng.uniform(-8, 25, len(ends))


@pytest.mark.parametrize("both", [True, False])
@pytest.mark.parametrize("seed", range(25))
def test_small_groups_are_exact(seed, both):
    left, right, log_odds = random_graph(np.random.default_rng(seed), 5, 0.6)
    expected = by_brute_force(left, right, log_odds, both)
    assert chances(left, right, log_odds, both) == pytest.approx(expected, abs=1e-4)


def test_a_long_chain_is_exact():
    rng = np.random.default_rng(0)
    left, right = np.repeat(np.arange(9), 2), 9 + (np.arange(18) + 1) // 2
    log_odds = rng.uniform(-3, 12, 18)
    assert chances(left, right, log_odds) == pytest.approx(
        by_brute_force(left, right, log_odds, True), abs=1e-4
    )


def test_larger_groups_are_near_on_average():
    errors = []
    for seed in range(10):
        left, right, log_odds = random_graph(np.random.default_rng(seed), 8, 0.33)
        errors += list(abs(chances(left, right, log_odds) - by_brute_force(left, right, log_odds, True)))
    assert np.mean(errors) < 0.02


@pytest.mark.parametrize("side", [2, 3, 30])
def test_records_that_cannot_be_told_apart_share_evenly(side):
    left, right = np.array(list(product(range(side), range(side, 2 * side)))).T
    log_odds = np.full(side**2, 40.0)
    found = chances(left, right, log_odds)
    assert np.ptp(found) < 1e-9
    assert found[0] == pytest.approx(1 / side, rel=0.1)
    assert not leads(left, log_odds, 2 * side).any()


def test_odds_too_large_for_a_float_stay_finite():
    found = chances(np.array([0, 0, 1]), np.array([2, 3, 3]), np.array([5000.0, 20.0, 5000.0]))
    assert found == pytest.approx([1, 0, 1], abs=1e-9)
