"""Ten times the records in bounded memory: `python -m tests.benchmarks.ten_million [--memory-limit SIZE]`.

The larger files are ten populations, each with its own names, places and centuries, so that a record has as
many candidates as in the smaller ones.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.speed import apart, measure, show, without_truth


def generate(folder, populations):
    import duckdb

    from linkspec.synthetic import Settings, link_tables, spec_text

    folder.mkdir()
    for number, letter in enumerate("bcdfghklmn"[:populations]):
        for name, table in zip("ab", link_tables(Settings(records=1_000_000, seed=number + 1)), strict=True):
            marked = ", ".join(
                f"{column} || '{letter}' AS {column}" for column in ("id", "surname", "postcode")
            )
            born = f"CAST(birth_date + to_years({100 * number}) AS DATE)"
            duckdb.from_arrow(table).project(
                f"* EXCLUDE (person) REPLACE ({marked}, {born} AS birth_date)"
            ).write_parquet(str(folder / f"{name}-{letter}.parquet"))
    spec = spec_text({name: f"{name}-*.parquet" for name in "ab"}, "link a, b one-to-one")
    (folder / "spec.lk").write_text(without_truth(spec), encoding="utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memory-limit", default="8GB")
    limit = parser.parse_args().memory_limit
    show(["records a side", "candidate pairs", "seconds", "peak MB"])
    show(["---:"] * 4)
    with tempfile.TemporaryDirectory(prefix="linkspec-large-") as work:
        for millions in (1, 10):
            folder = Path(work, str(millions))
            apart(generate, folder, millions)
            command = [sys.executable, "-m", "linkspec", "run", folder / "spec.lk", "--out", folder / "out"]
            cost = measure([*command, "--memory-limit", limit], folder / "out", Path(work, "bytecode"))
            pairs = json.loads((folder / "out" / "summary.json").read_bytes())["pairs"]["candidates"]
            show([f"{millions}M", f"{pairs:,}", f"{cost['seconds']:.0f}", f"{cost['memory']:,.0f}"])
            print((folder / "out" / "run.log").read_text("utf-8"), file=sys.stderr)


if __name__ == "__main__":
    main()
