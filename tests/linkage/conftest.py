import pytest

from linkspec.synthetic import Settings, link_tables


@pytest.fixture(scope="package")
def two():
    return dict(zip("ab", link_tables(Settings(records=800, seed=11)), strict=True))
