from itertools import combinations

import numpy as np
import pytest

from linkspec.linkage.arrays import components, scramble
from linkspec.linkage.clusters import Edges, cluster
from linkspec.linkage.pairing import Pairing

DEDUPE = Pairing(("a",), (0,), "many-to-many")


def clusters_of(edges, records, pairing=DEDUPE, source=None, forced=None, values=None):
    left, right, chance = (np.array(column) for column in zip(*edges, strict=True))
    forced = np.zeros(len(left), np.int8) if forced is None else np.array(forced)
    source = np.zeros(records, np.int8) if source is None else np.array(source)
    values = scramble(np.arange(records) if values is None else values).astype(np.int64)
    linked = (chance >= 0.5) & (forced >= 0) | (forced > 0)
    return cluster(Edges(left, right, chance, linked, forced), source, lambda: values, pairing, 0.9).first


def clique(members, chance=0.999):
    return [(a, b, chance) for a, b in combinations(members, 2)]


def test_one_link_does_not_chain_two_entities():
    first = clusters_of([*clique(range(5)), *clique(range(5, 10)), (4, 5, 0.9)], 10)
    assert first.tolist() == [0] * 5 + [5] * 5


def test_a_pair_that_was_not_compared_is_filled_in():
    assert clusters_of(clique(range(4))[1:], 5).tolist() == [0, 0, 0, 0, 4]


def test_a_labelled_non_match_is_kept_apart():
    first = clusters_of([(0, 1, 0.999), (1, 2, 0.9), (0, 2, 0.0)], 3, forced=[0, 0, -1])
    assert first.tolist() == [0, 0, 2]


@pytest.mark.parametrize("seed", range(10))
def test_one_to_one_holds_across_four_sources(seed):
    rng, source = np.random.default_rng(seed), np.repeat(np.arange(4), 10)
    edges = [(a, b, rng.uniform(0.4, 1)) for a, b in combinations(range(40), 2) if source[a] != source[b]]
    edges = [edge for edge in edges if rng.random() < 0.3]
    first = clusters_of(edges, 40, Pairing(tuple("abcd"), (), "one-to-one"), source)
    assert len(set(zip(first, source, strict=True))) == 40
    assert len(set(first)) < 25


@pytest.mark.parametrize("seed", range(10))
def test_the_numbering_of_records_has_no_say(seed):
    rng = np.random.default_rng(seed)
    edges = [(a, b, rng.choice([0.6, 0.9])) for a, b in combinations(range(40), 2) if rng.random() < 0.1]
    place = rng.permutation(40)
    moved = [(*sorted((place[a], place[b])), chance) for a, b, chance in edges]
    first, again = clusters_of(edges, 40), clusters_of(moved, 40, values=np.argsort(place))[place]
    assert ((first[:, None] == first) == (again[:, None] == again)).all()


def test_a_component_of_100_000_records_falls_into_its_entities():
    edges = [edge for start in range(0, 100_000, 5) for edge in clique(range(start, start + 5))]
    edges += [(end - 1, end, 0.7) for end in range(5, 100_000, 5)]
    assert (clusters_of(edges, 100_000) == np.arange(100_000) // 5 * 5).all()


@pytest.mark.parametrize("seed", range(10))
def test_components_against_a_closure(seed):
    left, right = np.random.default_rng(seed).integers(0, 60, (2, 45))
    near = np.eye(60)
    near[left, right] = near[right, left] = 1
    label = components(60, left, right)
    assert ((label[:, None] == label) == (np.linalg.matrix_power(near, 60) > 0)).all()
