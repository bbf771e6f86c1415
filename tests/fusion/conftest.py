import numpy as np
import pytest

from tests.fusion.known import population


@pytest.fixture
def random():
    return np.random.default_rng(1)


@pytest.fixture
def known(random):
    return population(random, common=3)


@pytest.fixture
def frames(known, random):
    return known.files(2_000, random)
