import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from linkspec.errors import OutputError
from linkspec.jobs.workspace import Workspace
from linkspec.output import swap
from linkspec.output.folder import OutputFolder

FIRST = {
    "links.csv": "1",
    "review.csv": "1",
    "sql/01_a.sql": "1",
    "inputs/a.parquet": "1",
    "summary.json": "1",
}
SECOND = {"links.parquet": "2", "review.csv": "2", "sql/01_b.sql": "2", "summary.json": "2"}


def put(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def publish(out, files, inputs=()):
    folder = OutputFolder(out, inputs)
    try:
        put(folder.staging, files)
        folder.publish()
    finally:
        folder.close()


def held(out):
    paths = (path for path in out.rglob("*") if path.is_file() and path.name != ".linkspec.json")
    return {path.relative_to(out).as_posix(): path.read_text() for path in paths}


@pytest.fixture
def out(tmp_path):
    publish(tmp_path / "out", FIRST)
    return tmp_path / "out"


@pytest.mark.parametrize("can_exchange", [True, False])
def test_a_rerun_replaces_the_whole_result(out, monkeypatch, can_exchange):
    if not can_exchange:
        monkeypatch.setattr(swap, "exchange", lambda *_: False)
    out.chmod(0o750)
    publish(out, SECOND)
    assert held(out) == SECOND
    assert not (out / "inputs").exists()
    assert out.stat().st_mode & 0o777 == 0o750
    assert os.listdir(out.parent) == ["out"]


def test_other_peoples_files_survive(out, tmp_path):
    theirs = {
        "labels.csv": "x",
        "notes/a.txt": "x",
        "sql/mine.sql": "x",
        "links.csv": "edited, and now stale",
    }
    put(out, theirs)
    (out / "empty").mkdir()
    (out / "shortcut").symlink_to(tmp_path / "gone")
    publish(out, SECOND)
    assert held(out) == SECOND | theirs
    assert (out / "empty").is_dir() and (out / "shortcut").is_symlink()


@pytest.mark.parametrize(
    ("name", "why"), [("review.csv", "has been edited"), ("links.parquet", "did not write")]
)
def test_what_would_be_overwritten_is_refused_early_and_again_at_the_end(out, name, why):
    folder = OutputFolder(out)
    folder.claim(SECOND)
    put(out, {name: "a clerk's work"})
    with pytest.raises(OutputError, match=f"{name}, which .*{why}"):
        folder.claim(SECOND)
    put(folder.staging, SECOND)
    with pytest.raises(OutputError, match=why):
        folder.publish()
    folder.close()
    assert held(out) == FIRST | {name: "a clerk's work"}


def test_an_earlier_output_that_is_now_an_input_is_kept(out):
    with pytest.raises(OutputError, match="is an input"):
        publish(out, SECOND, [out / "review.csv"])
    publish(out, SECOND | {"review.csv": "1"}, [out / "review.csv", out / "links.csv"])
    assert held(out) == SECOND | {"review.csv": "1", "links.csv": "1"}


def test_nothing_is_written_or_removed_through_a_link_or_a_forged_manifest(out, tmp_path):
    put(tmp_path, {"elsewhere/01_b.sql": "1", "victim": "1"})
    manifest = json.loads((out / ".linkspec.json").read_text())
    for name in ("../victim", str(tmp_path / "victim"), "away/01_b.sql"):
        manifest["files"][name] = manifest["files"]["links.csv"]
    (out / ".linkspec.json").write_text(json.dumps(manifest))
    (out / "away").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(OutputError, match="away, which linkspec did not write"):
        publish(out, {"away/01_b.sql": "2"})
    publish(out, SECOND)
    assert (tmp_path / "victim").exists() and held(tmp_path / "elsewhere") == {"01_b.sql": "1"}


def test_the_working_directory_stays_the_same_folder(out, monkeypatch):
    monkeypatch.chdir(out)
    publish(Path("."), SECOND)
    assert held(Path(".")) == SECOND


def test_a_link_to_a_folder_stays_a_link(out, tmp_path):
    (tmp_path / "latest").symlink_to(out)
    publish(tmp_path / "latest", SECOND)
    assert (tmp_path / "latest").is_symlink() and held(out) == SECOND


def test_out_may_not_be_a_file(out):
    with pytest.raises(OutputError, match="is a file"):
        OutputFolder(out / "links.csv" / "deeper")


def test_of_two_runs_at_once_the_later_wins_whole(tmp_path):
    slow = OutputFolder(tmp_path / "out")
    put(slow.staging, SECOND)
    publish(tmp_path / "out", FIRST)
    slow.publish()
    slow.close()
    assert held(tmp_path / "out") == SECOND


def test_the_folder_may_hold_the_spec_and_its_sources(load, tmp_path):
    for _ in range(2):
        assert load("id,name,town\n1,a,b\n", out=tmp_path).ids == ["1"]
    assert set(held(tmp_path)) == {"job.lk", "people.csv", "run.log", "sql/01_read_s.sql"}


def test_an_output_used_as_a_source_has_the_csv_rule_undone(load, tmp_path):
    text = "id,name,town\n'-a,'=b,'t\n"
    publish(tmp_path / "out", {"fused.csv": text})
    assert load(path="out/fused.csv").rows == [["=b", "'t"]]
    assert load(text).rows == [["'=b", "'t"]]


KILLED_AT_A_MOVE = """
import json, os, sys
from pathlib import Path
from linkspec.output import folder, swap
moves, move = iter(range(int(sys.argv[2]))), swap._move
swap._move = lambda *paths: move(*paths) if next(moves, None) is not None else os._exit(9)
output = folder.OutputFolder(Path(sys.argv[1]))
for name, text in json.loads(sys.argv[3]).items():
    (output.staging / name).parent.mkdir(exist_ok=True)
    (output.staging / name).write_text(text)
output.publish()
"""


@pytest.mark.parametrize("moves", [0, 1, 4, 8, 10])
def test_a_kill_between_renames_is_undone_by_the_next_run(out, moves):
    put(out, {"labels.csv": "x"})
    done = subprocess.run([sys.executable, "-c", KILLED_AT_A_MOVE, out, str(moves), json.dumps(SECOND)])
    assert done.returncode == 9
    OutputFolder(out).close()
    assert held(out) == FIRST | {"labels.csv": "x"}
    publish(out, SECOND)
    assert held(out) == SECOND | {"labels.csv": "x"}


JOB = """
import resource, sys
from pathlib import Path
from linkspec.errors import LinkspecError
from linkspec.jobs.workspace import Workspace
try:
    with Workspace(Path("job.lk"), out=Path("out")) as workspace:
        workspace.load(["s"])
        if sys.argv[1] == "wait":
            print("running", flush=True)
            workspace.engine.execute("SELECT sum(hash(i)) FROM range(1000000000000) r(i)")
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        if sys.argv[1] == "python":
            (workspace.folder / "report.html").write_text("x" * 200_000)
        workspace.engine.execute("CREATE TABLE t AS FROM range(100000)")
        workspace.engine.export("t", "links", "csv")
        workspace.publish()
except LinkspecError as error:
    print(error)
except KeyboardInterrupt:
    sys.exit(130)
"""


@pytest.fixture
def job(tmp_path, write_spec):
    put(tmp_path, {"people.csv": "id,name,town\n1,a,b\n"})
    write_spec()
    (tmp_path / "tmp").mkdir()
    environment = os.environ | {"TMPDIR": str(tmp_path / "tmp")}
    return lambda mode: subprocess.Popen(
        [sys.executable, "-c", JOB, mode], cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True
    )


@pytest.mark.parametrize(
    ("sent", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)]
)
def test_a_signal_leaves_the_last_result(out, job, tmp_path, monkeypatch, sent, status):
    with job("wait") as process:
        assert process.stdout.readline() == "running\n"
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.2)
        process.send_signal(sent)
        assert process.wait(30) == status
    assert held(out) == FIRST
    if sent == signal.SIGKILL:
        assert len(list(tmp_path.rglob(".linkspec-tmp-*"))) == 2
        monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "tmp"))
        with Workspace(tmp_path / "job.lk", out=out):
            pass
    assert not list(tmp_path.rglob(".linkspec-tmp-*"))


@pytest.mark.parametrize("writer", ["python", "duckdb"])
def test_a_full_disk_leaves_the_last_result(out, job, tmp_path, writer):
    assert "the disk is full" in job(writer).communicate(timeout=60)[0]
    assert held(out) == FIRST
    assert not list(tmp_path.rglob(".linkspec-tmp-*"))
