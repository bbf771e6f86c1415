"""Each command on several shapes of job: `python -m tests.benchmarks.shapes [--records N]… [CASE…]`.

Every figure is a whole process: seconds, and peak MB. Time should grow no faster than records and pairs do.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.speed import apart, show

RUN = "run spec.lk --out out"
FRAMES = """import linkspec, pandas
linkspec.run("spec.lk", sources={name: pandas.read_parquet(f"{name}.parquet") for name in "ab"})"""
# For each case: the shape of its data, and commands of which the last is timed.
CASES = {
    "link": ("link", [RUN]),
    "pandas": ("link", [None]),
    "model": ("link", [RUN, "run spec.lk --model out/model.yaml --out again"]),
    "check": ("link", ["check spec.lk"]),
    "compile": ("link", ["compile spec.lk"]),
    "plan": ("link", ["plan spec.lk"]),
    "init": ("link", ["init a.parquet b.parquet"]),
    **{
        shape: (shape, [RUN])
        for shape in (
            "search",
            "dedupe",
            "large-clusters",
            "skewed-key",
            "windows",
            "lists",
            "long-text",
            "forty-fields",
        )
    },
}


def generate(shape, records, folder):
    from tests.benchmarks.shapes_data import write

    write(shape, records, folder)


def timed(words, folder):
    command = [sys.executable, *(["-m", "linkspec", *words.split()] if words else ["-c", FRAMES])]
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    cell = f"{time.perf_counter() - start:.1f} s, {usage.ru_maxrss / 1e3:,.0f} MB"
    if words == RUN and (folder / "out").exists():
        pairs = json.loads((folder / "out" / "summary.json").read_bytes())["pairs"]["candidates"]
        cell += f", {pairs / 1e6:.2f}M pairs"
    return cell + f" (exit {process.returncode})" * bool(process.returncode)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--records", type=int, action="append", help="in each file")
    options = parser.parse_args()
    sizes = options.records or [1_000, 100_000, 1_000_000]
    show(["case", *(f"{records:,}" for records in sizes)])
    show(["---"] + ["---:"] * len(sizes))
    with tempfile.TemporaryDirectory(prefix="linkspec-shapes-") as work:
        for name in options.cases:
            (shape, commands), cells = CASES[name], []
            for records in sizes:
                if not (folder := Path(work, f"{shape}-{records}")).exists():
                    apart(generate, shape, records, folder)
                cells.append([timed(words, folder) for words in commands][-1])
            show([name, *cells])


if __name__ == "__main__":
    main()
