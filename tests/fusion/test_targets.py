"""A few seeds of each study in tests/benchmarks/fusion_accuracy.py."""

from functools import partial

import numpy as np
import pytest

from tests.benchmarks.fusion_accuracy import means
from tests.fusion import studies
from tests.fusion.known import population


def test_closer_to_the_truth_than_a_hot_deck():
    whole, deck_whole, y_by_z, deck_y_by_z = means(studies.against_hot_deck, population, 4)
    assert whole <= 0.5 * deck_whole
    assert y_by_z <= 0.8 * deck_y_by_z


@pytest.mark.parametrize("dense", ["additive", "unrelated"])
def test_as_close_as_the_saturated_structure_where_every_field_matters(dense):
    default, saturated = means(studies.against_saturated, partial(population, dense=dense), 1, 40_000)
    assert default <= 1.2 * saturated


@pytest.mark.parametrize("structure", ["learned", "saturated"])
def test_the_95_percent_bounds_cover_cells_that_lie_on_the_true_bounds(structure):
    extreme = partial(population, dependence=1, labels=(2, 2))
    wide, plain, width, _, ignoring = means(studies.coverage, extreme, 4, f"structure {structure}")
    assert plain < 0.8 < 0.95 <= wide
    assert width < ignoring


def test_links_cut_the_distance_to_a_quarter():
    with_links, without = studies.with_and_without_links(0, rows=8_000, both=4_000)
    assert with_links <= without / 4


def test_draws_vary_by_the_doubt_about_the_parameters(random):
    error, half_width = studies.rubin(random, draws=30)
    # The standard errors that 300 donors leave. Draws with fixed parameters would give half as much.
    expected = 2 * np.sqrt(np.array([0.213, 1.33]) / 300)
    assert (0.8 * expected < half_width).all()
    assert (half_width < 1.7 * expected).all()
    assert (error < half_width).all()
