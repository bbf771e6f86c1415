"""The command line, with a Spark of its own each time. Everything listens on loopback alone."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pyspark
import pytest

import linkspec
from tests.spark.comparing import SMALL, assert_same

DATA = Path(__file__).parents[2] / "specs" / "data"
QUICK_JAVA = "-XX:TieredStopAtLevel=1"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "small.lk").write_text(SMALL.format(data=DATA))
    (tmp_path / "tmp").mkdir()
    return tmp_path


def environment(folder, **changes):
    inherited = {name: value for name, value in os.environ.items() if "SPARK" not in name}
    return inherited | {"TMPDIR": str(folder / "tmp"), "SPARK_SUBMIT_OPTS": QUICK_JAVA} | changes


def run(folder, *options, **changes):
    command = [
        sys.executable,
        "-m",
        "linkspec",
        "run",
        "small.lk",
        "--engine",
        "spark",
        "--out",
        "spark",
        *options,
    ]
    return subprocess.run(
        command, cwd=folder, env=environment(folder, **changes), capture_output=True, text=True, timeout=900
    )


def assert_as_duckdb(folder, done):
    assert done.returncode == 0, done.stderr
    linkspec.run(folder / "small.lk", out=folder / "duckdb")
    assert_same(folder / "duckdb", folder / "spark")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def test_with_no_settings_a_local_session_runs_quietly_and_leaves_nothing(folder):
    done = run(folder)
    assert [line for line in done.stderr.splitlines() if "incubator" not in line] == []
    assert sorted(path.name for path in folder.iterdir()) == ["small.lk", "spark", "tmp"]
    assert list((folder / "tmp").iterdir()) == []
    assert_as_duckdb(folder, done)
    assert "CACHE TABLE" in next((folder / "spark" / "sql").glob("*compare.sql")).read_text()


def test_two_executor_processes(folder):
    events = folder / "events"
    events.mkdir()
    settings = {"eventLog.enabled": "true", "eventLog.dir": events, "eventLog.compress": "false"}
    settings |= {
        "executor.extraJavaOptions": QUICK_JAVA,
        "scheduler.minRegisteredResourcesRatio": 1,
        "cores.max": 2,
    }
    arguments = "".join(f"--conf spark.{name}={value} " for name, value in settings.items()) + "pyspark-shell"
    assert_as_duckdb(
        folder, run(folder, "--master", "local-cluster[2,1,1024]", PYSPARK_SUBMIT_ARGS=arguments)
    )
    lines = [line for path in events.rglob("events*") for line in path.read_text().splitlines()]
    for executor in "01":
        assert any("SparkListenerTaskEnd" in line and f'"Executor ID":"{executor}"' in line for line in lines)


@contextmanager
def connect_server(folder):
    port = free_port()
    settings = {
        "connect.grpc.binding.address": "127.0.0.1",
        "connect.grpc.binding.port": port,
        "ui.enabled": "false",
    }
    settings |= {"driver.host": "127.0.0.1", "driver.bindAddress": "127.0.0.1", "master": "local[2]"}
    command = [Path(pyspark.__file__).parent / "bin" / "spark-submit"]
    command += [f"--conf=spark.{name}={value}" for name, value in settings.items()]
    command += ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer"]
    home = str(Path(pyspark.__file__).parent)
    changes = {"SPARK_HOME": home, "SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    with (folder / "server.log").open("w") as log:
        server = subprocess.Popen(
            command, cwd=folder / "tmp", env=environment(folder, **changes), stdout=log, stderr=log
        )
    try:
        while "Spark Connect server started" not in (said := (folder / "server.log").read_text()):
            assert server.poll() is None, said
            time.sleep(0.5)
        yield f"sc://127.0.0.1:{port}"
    finally:
        server.terminate()
        server.wait()


def test_spark_connect(folder):
    with connect_server(folder) as address:
        done = run(folder, "--master", address, "--source", f"census={(DATA / 'census.csv').as_uri()}")
    assert_as_duckdb(folder, done)


def assert_refused(done, folder, *phrases):
    assert done.returncode == 2 and not (folder / "spark").exists()
    assert "Traceback" not in done.stderr and all(phrase in done.stderr for phrase in phrases), done.stderr


def test_a_connect_server_that_is_not_there(folder):
    with socket.socket() as held:  # The port is ours, and nothing listens on it.
        held.bind(("127.0.0.1", 0))
        done = run(folder, "--master", f"sc://127.0.0.1:{held.getsockname()[1]}")
    assert_refused(done, folder, "no Spark Connect server answers")


def test_missing_java(folder):
    assert_refused(run(folder, JAVA_HOME=str(folder)), folder, "needs Java", "install Java 17")


def test_old_java(folder):
    (folder / "bin").mkdir()
    (folder / "bin" / "java").write_text("#!/bin/sh\necho 'java version \"1.8.0_412\"' >&2\n")
    (folder / "bin" / "java").chmod(0o755)
    assert_refused(run(folder, JAVA_HOME=str(folder)), folder, "is Java 8", "install Java 17")


def test_missing_pyspark(folder):
    (folder / "pyspark.py").write_text("raise ImportError")
    assert_refused(run(folder), folder, 'pip install "linkspec[spark]"')
