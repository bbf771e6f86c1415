"""Time the network join: `python -m tests.benchmarks.fusion_speed [pgmpy] [scale]`.

Both cases learn, fit and impute on 20 categories: 12 common, and 4 in each file. `pgmpy` runs linkspec beside
stock pgmpy on 20,000 rows a file. `scale` runs linkspec on up to a million rows a file. Each run is a process
of its own, from CSV files to a CSV file. Run it on an idle machine.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.speed import ROOT, apart, show

AFTER_IMPORTS = """\
import sys, time
import linkspec, linkspec.fusion.search, linkspec.fusion.formats, linkspec.jobs.fuse, linkspec.jobs.run
start = time.perf_counter()
linkspec.run(sys.argv[1], out=sys.argv[2], report=False, tables=False)
print(time.perf_counter() - start)
"""


def generate(folder, rows):
    import numpy as np

    from tests.fusion.known import spec_for, wide_files

    frames = wide_files(rows, np.random.default_rng(1))
    folder.mkdir()
    for name, frame in frames.items():
        frame.to_csv(folder / f"{name}.csv", index=False)
    (folder / "fuse.lk").write_text(spec_for(frames, "table y0, z0", "impute into a"), encoding="utf-8")
    return folder


def measure(*arguments):
    """A process's seconds and CPU seconds, its peak megabytes, and what it printed."""
    start = time.perf_counter()
    environment = os.environ | {"TQDM_DISABLE": "1", "PYTHONWARNINGS": "ignore"}
    process = subprocess.Popen(arguments, cwd=ROOT, env=environment, stdout=subprocess.PIPE, text=True)
    printed = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"failed with status {process.returncode}: {printed}")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak_bytes / 1e6, printed


def command_line(folder):
    linkspec = Path(sys.executable).with_name("linkspec")
    return measure(linkspec, "run", folder / "fuse.lk", "--no-report", "--out", folder / "out")


def against_pgmpy(work):
    folder = apart(generate, work / "pgmpy", 20_000)
    *ours, _, _ = min(command_line(folder) for _ in range(3))
    warm = measure(sys.executable, "-c", AFTER_IMPORTS, folder / "fuse.lk", folder / "out")[-1]
    *theirs, _, printed = measure(sys.executable, "-m", "tests.benchmarks.fusion_stock", folder)
    show(["20,000 rows a file", "linkspec", "stock pgmpy", "speed-up"])
    show(["---"] + ["---:"] * 3)
    names = "seconds", "CPU seconds", "seconds after imports"
    for name, mine, stock in zip(names, [*ours, float(warm)], [*theirs, float(printed)], strict=True):
        show([name, f"{mine:.2f}", f"{stock:.1f}", f"{stock / mine:.0f}×"])


def scale(work):
    show(["rows a file", "seconds", "CPU seconds", "peak MB"])
    show(["---:"] * 4)
    for rows in (250_000, 500_000, 1_000_000):
        seconds, cpu, memory, _ = command_line(apart(generate, work / str(rows), rows))
        show([f"{rows:,}", f"{seconds:.1f}", f"{cpu:.1f}", f"{memory:,.0f}"])


def main():
    cases = {"pgmpy": against_pgmpy, "scale": scale}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", default=list(cases), help=", ".join(cases))
    names = parser.parse_args().cases
    if unknown := set(names) - set(cases):
        parser.error(f"no case {unknown.pop()}; choose from {', '.join(cases)}")
    with tempfile.TemporaryDirectory(prefix="linkspec-fusion-") as work:
        for name in dict.fromkeys(names):
            cases[name](Path(work))
            print()


if __name__ == "__main__":
    main()
