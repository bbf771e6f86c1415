"""Time linkspec beside Splink: `python -m tests.benchmarks.speed [CASE ...]`.

Each tool runs as a whole process, in turn, from files on disk to links and clusters on disk, training
included. Neither sees the truth. The table gives each tool's fastest run, and Splink's accuracy at the
threshold that the truth shows to be best. The public cases need LINKSPEC_DATA. Run it on an idle machine.
"""

import argparse
import importlib
import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tests.benchmarks.speed_cases import CASES, DEFAULT_CASES, WARM_UP

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ("linkspec", "splink")
COLUMNS = {
    "seconds": ("seconds", ".2f"),
    "cpu": ("CPU seconds", ".1f"),
    "memory": ("peak MB", ",.0f"),
    "pairs": ("candidate pairs", ","),
    "f1": ("F1", ".4f"),
    "false": ("false", ","),
    "missed": ("missed", ","),
}


def apart(function, *arguments):
    """Call in another process. This one stays small, because a child's peak memory starts at its parent's."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def generate(case, folder):
    from linkspec.synthetic import Settings, write_dedupe, write_link

    return (write_dedupe if case.is_dedupe else write_link)(folder, Settings(records=case.records))


def score(tool, case, data, out):
    return getattr(importlib.import_module("tests.benchmarks.speed_scoring"), f"score_{tool}")(
        case, data, out
    )


def without_truth(spec):
    """In the benchmark's specs, `truth` comes last on a source's line."""
    return re.sub(r"^(source .*?)\s+truth .*$", r"\1", spec, flags=re.MULTILINE)


def prepare(name, folder):
    """The folder of a case's data, and a copy of its spec that declares no truth."""
    folder.mkdir()
    if CASES[name].records:
        data, spec = folder, apart(generate, CASES[name], folder)
    else:
        data = Path(os.environ["LINKSPEC_DATA"]).resolve()
        spec = data.parent / "specs" / f"{name}.lk"
    blind = folder / "blind.lk"
    blind.write_text(without_truth(spec.read_text(encoding="utf-8")), encoding="utf-8")
    return data, blind


def command(tool, name, data, spec, out, same_blocks):
    if tool == "splink":
        flags = ["--same-blocks"] if same_blocks else []
        return [sys.executable, "-m", "tests.benchmarks.speed_splink", name, data, out, *flags]
    sources = [f"--source={source}={data / file}" for source, file in CASES[name].files.items()]
    return [Path(sys.executable).with_name("linkspec"), "run", spec, "--no-report", "--out", out, *sources]


def measure(arguments, out, bytecode):
    """Run a command that is to leave clusters in `out`, and return its time and memory."""
    environment = {**os.environ, "PYTHONPYCACHEPREFIX": str(bytecode), "PYTHONDONTWRITEBYTECODE": ""}
    log = out.with_suffix(".log")
    with log.open("wb") as file:
        start = time.perf_counter()
        process = subprocess.Popen(arguments, cwd=ROOT, env=environment, stdout=file, stderr=file)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        print(log.read_text(encoding="utf-8"), file=sys.stderr)
    # linkspec exits 1 with its outputs written when a bound is not met.
    if process.returncode not in (0, 1) or not (out / "clusters.csv").exists():
        raise SystemExit(f"failed with status {process.returncode}: {' '.join(map(str, arguments))}")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {"seconds": seconds, "cpu": usage.ru_utime + usage.ru_stime, "memory": peak_bytes / 1e6}


def time_case(name, folder, options, repeats):
    """The data's folder, and for each tool its fastest run and that run's output folder."""
    data, spec = prepare(name, folder)
    runs = {tool: [] for tool in options.tools}
    for repeat in range(repeats):
        for tool in options.tools:
            out = folder / f"{tool}-{repeat}"
            arguments = command(tool, name, data, spec, out, options.same_blocks)
            runs[tool].append((measure(arguments, out, folder.parent / "bytecode"), out))
    return data, {tool: min(each, key=lambda run: run[0]["seconds"]) for tool, each in runs.items()}


def ratios(ours, theirs):
    errors = [result["false"] + result["missed"] for result in (ours, theirs)]
    return [
        f"{theirs['seconds'] / ours['seconds']:.1f}×",
        f"{ours['memory'] / theirs['memory']:.2f}",
        f"{errors[0] / errors[1]:.2f}" if errors[1] else f"{errors[0]} to 0",
    ]


def show(cells):
    print("|", " | ".join(cells), "|", flush=True)


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", default=DEFAULT_CASES, help=", ".join(CASES))
    parser.add_argument("--only", choices=TOOLS, help="run one tool")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each tool on each case (default: 3)")
    parser.add_argument(
        "--same-blocks",
        action="store_true",
        help="give Splink the spec's blocks where its example has others",
    )
    options = parser.parse_args()
    options.tools = [options.only] if options.only else TOOLS
    if options.repeats < 1:
        parser.error("--repeats is at least 1")
    for name in options.cases:
        if name not in CASES:
            parser.error(f"no case {name}; choose from {', '.join(CASES)}")
        if not CASES[name].records and not os.environ.get("LINKSPEC_DATA"):
            parser.error(f"{name} needs LINKSPEC_DATA to name the folder of public data sets")
    return options


def main():
    options = parse_options()
    titles = [title for title, _ in COLUMNS.values()]
    with tempfile.TemporaryDirectory(prefix="linkspec-speed-") as work:
        time_case(WARM_UP, Path(work, "warm-up"), options, 1)  # compiles the bytecode
        show(["case", "tool", *titles, "speed-up", "memory ratio", "error ratio"])
        show(["---"] * 2 + ["---:"] * (len(titles) + 3))
        for name in dict.fromkeys(options.cases):
            data, fastest = time_case(name, Path(work, name), options, options.repeats)
            results = {
                tool: run | apart(score, tool, CASES[name], data, out) for tool, (run, out) in fastest.items()
            }
            for tool, result in results.items():
                figures = [format(result[key], form) for key, (_, form) in COLUMNS.items()]
                compared = tool == "linkspec" and "splink" in results
                show([name, tool, *figures, *(ratios(result, results["splink"]) if compared else [""] * 3)])


if __name__ == "__main__":
    main()
