"""Searched blocks beside written ones: `python -m tests.benchmarks.blocking [--records N] [CASE ...]`.

Each run is a whole process. Loss and F1 are against the truth, which no run sees while it chooses. `ω` counts
the lost matches that the rule would have wanted, and `lost` all of them. The public cases need LINKSPEC_DATA.
"""

import argparse
import json
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from linkspec.synthetic import Settings, write_link

SPLINK_PAIRS = 450_741  # of the ten rules in Splink's example for historical_50k, which keep 67.0% of matches


@dataclass(frozen=True)
class Run:
    pairs: int
    omega: float
    lost: float
    f1: float
    lines: list[str]
    seconds: float


def run(label, spec, blocks=None, bound=None):
    """`blocks` are lines to stand in for the spec's own."""
    text = re.sub(
        r'(source \w+ +)"(.*?)"', lambda m: f'{m[1]}"{spec.parent / m[2]}"', spec.read_text("utf-8")
    )
    if blocks is not None:
        text = re.sub(r"(?m)^block .*\n", "", text) + "\n".join(["", *blocks, ""])
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "spec.lk").write_text(text + (f"errors {{ {bound} }}\n" if bound else ""), "utf-8")
        start, cpu = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        command = [sys.executable, "-m", "linkspec", "run", "spec.lk", "--no-report"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        seconds, cpu = (
            time.perf_counter() - start,
            sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu,
        )
        if not Path(folder, "out/spec").exists():
            sys.exit(done.stderr)
        summary = json.loads(Path(folder, "out/spec/summary.json").read_text("utf-8"))
    truth = summary["evaluation"]
    f1 = (truth["clusters"] if summary["job"]["kind"] == "dedupe" else truth)["f1"]
    lost = truth["missed_by_blocking"] / truth["matches"]
    result = Run(
        summary["pairs"]["candidates"], truth["omega"], lost, f1, summary["blocking"]["lines"], seconds
    )
    print(
        f"  {label:28}{len(result.lines):3} blocks {result.pairs:11,} pairs  ω {result.omega:.4f}"
        f"  lost {lost:.4f}  F1 {f1:.4f}  exit {done.returncode} {seconds:6.1f} s ({cpu:.1f} CPU)",
        flush=True,
    )
    return result


def public(name):
    return Path(os.environ["LINKSPEC_DATA"]).resolve().parent / "specs" / f"{name}.lk"


def within_omega(name, f1):
    written = run("written", public(name))
    found = run("omega <= 0.005", public(name), [], "omega <= 0.005")
    return {
        "half the pairs": found.pairs <= written.pairs / 2,
        "true ω <= 0.01": found.omega <= 0.01,
        f"F1 >= {f1}": found.f1 >= f1,
    }


def historical():
    found = run(f"pairs <= {SPLINK_PAIRS}", public("historical"), [], f"pairs <= {SPLINK_PAIRS}")
    return {"within the pairs": found.pairs <= SPLINK_PAIRS, "keeps 75%": found.lost <= 0.25}


def households(records):
    with tempfile.TemporaryDirectory() as folder:
        spec = write_link(Path(folder), Settings(records=records), format="parquet")
        written = run("six two-field blocks", spec)
        found = run(f"pairs <= {written.pairs}", spec, [], f"pairs <= {written.pairs}")
        run(f"pairs <= {20 * records}", spec, [], f"pairs <= {20 * records}")
        default = run("no bound", spec, [])
        pasted = run("those blocks, pasted in", spec, default.lines)
    return {
        "no more pairs, at no more loss": found.pairs <= written.pairs and found.lost <= written.lost,
        f"search takes {default.seconds / pasted.seconds:.2f} times as long (2 at a million records)": (
            default.seconds <= 2 * pasted.seconds or records < 1_000_000
        ),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    cases = {
        "febrl3": lambda: within_omega("febrl3", 0.995),
        "essnet": lambda: within_omega("essnet", 0.997),
        "historical": historical,
        "households": lambda: households(options.records),
    }
    parser.add_argument("cases", nargs="*", metavar="CASE", default=list(cases), help=", ".join(cases))
    parser.add_argument("--records", type=int, default=1_000_000, help="in each file of households")
    options, met = parser.parse_args(), True
    for name in options.cases:
        print(name, flush=True)
        for target, holds in cases[name]().items():
            print(f"  {'met' if holds else 'MISSED'}: {target}")
            met &= holds
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
