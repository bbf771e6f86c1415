"""The search for conjunctions, against brute force."""

from itertools import combinations

import numpy as np
import pytest

from linkspec.linkage.conjunctions import Keys
from linkspec.linkage.cover import NO_GROUPS, Cover, Groups

KEYS, AT_MOST, PAIRS = 5, 3, 1e8
PRICES = 2.0 ** np.arange(1, 30)


def random_cover(seed):
    rng = np.random.default_rng(seed)
    masks = np.arange(2**KEYS)
    agrees = masks[:, None] >> np.arange(KEYS) & 1 == 1
    m, u = rng.uniform(0.6, 0.95, KEYS), 10 ** rng.uniform(-3, -0.5, KEYS)
    matches, others = (np.where(agrees, chance, 1 - chance).prod(axis=1) for chance in (m, u))
    wanted, keys = Groups.of(masks, 1e4 * matches), Keys(range(KEYS), [True] * KEYS, u, NO_GROUPS, PAIRS)

    def propose(union, price):
        return keys.grow(wanted.outside(union), price, 0) + keys.neighbours(union)

    cover = Cover(wanted, Groups.of(masks, 1e4 * matches + PAIRS * others), propose, lambda block: 0, AT_MOST)
    unions = np.array(
        [(*u, *u[:1] * (AT_MOST - n)) for n in range(1, AT_MOST + 1) for u in combinations(masks[1:], n)]
    )
    held = (masks[:, None, None] & unions == unions).any(axis=2)
    return cover, wanted.pairs @ ~held, cover.pairs.pairs @ held


def search(cover, limit, budget):
    return cover.cheapest(cover.trade_off(PRICES, limit, budget), limit, budget)


def test_the_fewest_pairs_within_a_loss():
    ratios = []
    for seed in range(40):
        cover, loss, pairs = random_cover(seed)
        limit = max(1.5 * loss.min(), [500, 1500, 3000][seed % 3])
        found = search(cover, limit, np.inf)
        assert found.loss <= limit and len(found.union) <= AT_MOST
        ratios.append(found.pairs / pairs[loss <= limit].min())
    assert np.mean(np.isclose(ratios, 1)) >= 0.65 and max(ratios) < 1.15


def test_the_least_loss_within_a_budget():
    ratios = []
    for seed in range(40):
        cover, loss, pairs = random_cover(seed)
        budget = [2e4, 1e5, 1e6][seed % 3]
        found = search(cover, 0, budget)
        assert found.pairs <= budget
        ratios.append(found.loss / loss[pairs <= budget].min())
    assert np.mean(np.isclose(ratios, 1)) >= 0.9 and max(ratios) < 1.05


def test_the_figures_of_every_move():
    groups, union, pool = random_cover(0)[0].matches, (3, 6, 24), [1, 5, 6, 20]
    for going, row in enumerate(groups.after_moves(union, pool)):
        kept = union[:going] + union[going + 1 :]
        assert row == pytest.approx([groups.outside([*kept, *coming]).total for coming in [*zip(pool), ()]])
