"""Time Spark with a 1 GB driver: `python -m tests.benchmarks.spark [RECORDS ...]`.

Two generated Parquet files are linked one-to-one, from the start of Java to the tables on disk. Two executor
processes on loopback, with one core and 1 GB each, read the files and do the work. It needs Linux, for /proc.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from tests.benchmarks.speed import apart, without_truth

HEADINGS = (
    *("records a side", "candidate pairs", "seconds", "CPU seconds"),
    *("driver: Python MB", "driver: Java heap MB", "driver: Java process MB"),
    *("executors' disk MB", "DuckDB seconds", "links that differ"),
)


def generate(folder, records):
    from linkspec.synthetic import Settings, write_link

    spec = write_link(folder, Settings(records=records), format="parquet")
    spec.write_text(without_truth(spec.read_text(encoding="utf-8")), encoding="utf-8")
    return spec


def family(process):
    """The process and all below it, eldest first."""
    children = (child for task in process.glob("task/*/children") for child in task.read_text().split())
    return [process, *(member for child in children for member in family(Path("/proc", child)))]


def watch(process, scratch):
    """Peak memory in MB and CPU seconds by process, and the peak size of `scratch` in MB."""
    memory, seconds, disk = {}, Counter(), 0
    while process.poll() is None:
        with suppress(OSError, TypeError):  # A process or file may go at any moment.
            for member in family(Path("/proc", str(process.pid))):
                is_driver = b"SparkSubmit" in (member / "cmdline").read_bytes()
                role = "java" if is_driver else "python" if member.name == str(process.pid) else member.name
                peak = int(re.search(r"VmHWM:\s*(\d+)", (member / "status").read_text())[1]) / 1024
                memory[role] = max(peak, memory.get(role, 0))
                ticks = (member / "stat").read_text().rpartition(")")[2].split()[11:13]
                seconds[member.name] = sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
            disk = max(disk, sum(path.stat().st_size for path in scratch.rglob("*")) / 2**20)
        time.sleep(1)
    return memory, seconds.total(), disk


def measure(records, folder):
    spec, scratch, collections = apart(generate, folder, records), folder / "tmp", folder / "gc.log"
    scratch.mkdir()
    command = [sys.executable, "-m", "linkspec", "run", spec, "--no-report", "--out"]
    start = time.perf_counter()
    subprocess.run([*command, folder / "duckdb"], stdout=subprocess.DEVNULL, check=True)
    on_duckdb = time.perf_counter() - start

    command += [folder / "spark", "--master", "local-cluster[2,1,1024]", "--memory-limit", "1GiB"]
    command += [f"--source={name}={(folder / f'{name}.parquet').as_uri()}" for name in "ab"]
    environment = os.environ | {"TMPDIR": str(scratch), "SPARK_SUBMIT_OPTS": f"-Xlog:gc:file={collections}"}
    start = time.perf_counter()
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL)
    memory, cpu, disk = watch(process, scratch)
    seconds = time.perf_counter() - start
    if process.returncode:
        sys.exit(f"the Spark run ended with status {process.returncode}")

    def links(engine):
        with (folder / engine / "links.csv").open() as file:
            return {tuple(line.split(",")[:4]) for line in file}

    print((folder / "spark" / "run.log").read_text(), file=sys.stderr)
    pairs = int(re.search(r'"candidates": (\d+)', (folder / "spark" / "summary.json").read_text())[1])
    heap = max(map(int, re.findall(r"->(\d+)M", collections.read_text())))  # after a collection
    differing = len(links("spark") ^ links("duckdb"))
    return records, pairs, seconds, cpu, memory["python"], heap, memory["java"], disk, on_duckdb, differing


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("records", type=int, nargs="*", default=[100_000, 300_000, 1_000_000])
    sizes = parser.parse_args().records
    print("| " + " | ".join(HEADINGS) + " |\n" + "|--:" * len(HEADINGS) + "|", flush=True)
    for records in sizes:
        with tempfile.TemporaryDirectory() as folder:
            print(
                "| " + " | ".join(f"{figure:,.0f}" for figure in measure(records, Path(folder))) + " |",
                flush=True,
            )


if __name__ == "__main__":
    main()
