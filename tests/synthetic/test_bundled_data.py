"""The files in specs/data are generated. `python -m tests.synthetic.test_bundled_data` rewrites them."""

from pathlib import Path

from linkspec.synthetic import Settings, dedupe_table, link_tables
from linkspec.synthetic.writing import write_table

DATA = Path(__file__).parents[2] / "specs" / "data"


def write_bundled(folder):
    census, register = link_tables(Settings(records=2_000, seed=1))
    tables = {"census": census, "register": register, "visits": dedupe_table(Settings(records=2_000, seed=2))}
    for name, table in tables.items():
        write_table(table, folder / f"{name}.csv")


def test_the_committed_files_are_the_generators(tmp_path):
    write_bundled(tmp_path)
    for name in ("census.csv", "register.csv", "visits.csv"):
        assert (DATA / name).read_bytes().splitlines() == (tmp_path / name).read_bytes().splitlines()


if __name__ == "__main__":
    write_bundled(DATA)
