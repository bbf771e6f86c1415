"""How long `explain` and `review` take beside the run, and how quickly a page of 10,000 pairs responds.

python -m tests.benchmarks.review_speed [--records N] [--format csv|parquet]
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click

from linkspec.synthetic import Settings, write_link
from tests.browser import chromium, visit

# Milliseconds for each key, with the layout that follows it.
KEY_TIMES = """() => Array.from({length: 200}, () => {
  const start = performance.now();
  document.dispatchEvent(new KeyboardEvent("keydown", {key: "m"}));
  document.body.getBoundingClientRect();
  return performance.now() - start;
}).sort((a, b) => a - b)"""


def timed(title, *words):
    def clocks():
        return time.perf_counter(), os.times().children_user + os.times().children_system

    start = clocks()
    done = subprocess.run(
        [sys.executable, "-m", "linkspec", *map(str, words)], capture_output=True, text=True
    )
    assert done.returncode in (0, 1) and "Traceback" not in done.stderr, done.stderr
    seconds, cpu = (now - then for now, then in zip(clocks(), start, strict=True))
    print(f"{title}: {seconds:.2f} s ({cpu:.2f} s of CPU)")


@click.command()
@click.option("--records", default=1_000_000, show_default=True, help="In each generated file.")
@click.option(
    "--format", type=click.Choice(["csv", "parquet"]), default="csv", help="Of sources and results."
)
def main(records, format):
    with tempfile.TemporaryDirectory() as name:
        out = Path(name) / "out"
        spec = write_link(Path(name) / "data", Settings(records=records), format=format)
        timed("run", "run", spec, "--out", out, "--format", format, "--no-report")
        timed("review --sample 10000", "review", out, "--sample", 10_000)
        with chromium() as browser, visit(browser, out / "sample.html") as page:
            opening = page.evaluate("performance.getEntriesByType('navigation')[0].domComplete")
            keys = page.evaluate(KEY_TIMES)
            print(f"page: opens in {opening:.0f} ms; a key takes {keys[100]:.1f} ms, at worst {keys[-1]:.1f}")
            with page.expect_download() as download:
                page.keyboard.press("s")
            with open(download.value.path(), newline="", encoding="utf-8-sig") as file:
                pair = next(row for row in csv.DictReader(file) if row["stratum"].startswith("link"))
        timed("explain", "explain", out, pair["left_id"], pair["right_id"])


if __name__ == "__main__":
    main()
