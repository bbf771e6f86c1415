"""What the report adds to a run, and what a diff of two runs takes.

python -m tests.benchmarks.report_cost [--records N] [SPEC]
"""

import tempfile
import time
from pathlib import Path

import click

import linkspec
from linkspec.synthetic import Settings, write_link


class Stopwatch:
    """Notes when it was made, and when the first step of the report begins."""

    def __init__(self):
        self.start = self.report = None
        self.mark()

    def mark(self, title=""):
        now = time.perf_counter(), time.process_time()
        self.start = self.start or now
        self.report = now if title == "count for the report" else self.report

    def since(self, moment):
        return f"{time.perf_counter() - moment[0]:.2f} s ({time.process_time() - moment[1]:.2f} s of CPU)"


@click.command()
@click.argument("spec", required=False, type=click.Path(exists=True, path_type=Path))
@click.option("--records", default=1_000_000, show_default=True, help="In each generated file.")
def main(spec, records):
    """SPEC is a linkage with two blocks or more. By default, generated people are linked."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        spec = spec or write_link(folder / "data", Settings(records=records), format="parquet")
        watch = Stopwatch()
        old = linkspec.run(spec, out=folder / "old", tables=False, progress=watch.mark)
        print(f"run: {watch.since(watch.start)}; report, with publishing: {watch.since(watch.report)}")
        print(f"report.html: {(old.out / 'report.html').stat().st_size / 1e6:.2f} MB")

        lines = spec.read_text(encoding="utf-8").splitlines()
        lines.remove(next(line for line in lines if line.startswith("block")))
        (folder / "new.lk").write_text("\n".join(lines), encoding="utf-8")
        sources = {name: spec.parent / facts["path"] for name, facts in old.summary["inputs"].items()}
        new = linkspec.run(folder / "new.lk", sources=sources, out=folder / "new", tables=False, report=False)
        watch = Stopwatch()
        links = linkspec.diff(old.out, new.out, tables=False).summary["linkage"]["links"]
        print(f"diff of {links['old']:,} links, with one block less: {watch.since(watch.start)}")


if __name__ == "__main__":
    main()
