"""What only a process of its own can show: the cache, light imports, and the last exit status."""

import os
import subprocess
import sys

import pytest

SPEC = 'linkspec 1\nsource a "a.csv"\ndedupe a\nfield name: name\nblock on name\n'


@pytest.fixture
def python(tmp_path):
    (tmp_path / "job.lk").write_text(SPEC)
    (tmp_path / "a.csv").write_text("name\nAnn Lee\nAnn Lee\n")

    def run(*arguments, cache="cache"):
        environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / cache)}
        command = [sys.executable, *arguments]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    return run


def test_the_cache_never_changes_the_sql(python, tmp_path):
    def compiled(**where):
        done = python("-m", "linkspec", "compile", "job.lk", "--out", "out", **where)
        assert (done.returncode, done.stderr) == (0, "")
        return {path.name: path.read_bytes() for path in (tmp_path / "out" / "sql").iterdir()}

    def entries():
        return {path: path.stat().st_mtime_ns for path in (tmp_path / "cache" / "linkspec").iterdir()}

    cold = compiled()
    written = entries()
    assert written and not any(b"Ann Lee" in path.read_bytes() for path in written)
    assert (compiled(), entries()) == (cold, written)
    for path in written:
        path.write_bytes(path.read_bytes().replace(b"SELECT", b"DELETE")[:-1])
    assert compiled() == cold
    assert compiled(cache="a.csv/no folder can go here") == cold


def test_a_cache_that_others_can_enter_is_not_used(python, tmp_path):
    folder = tmp_path / "cache" / "linkspec"
    folder.mkdir(parents=True)
    folder.chmod(0o755)
    assert python("-m", "linkspec", "check", "job.lk").returncode == 0
    assert not list(folder.iterdir())


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [(["--help"], {"duckdb", "lark", "jinja2"}), (["check", "job.lk"], {"chardet", "rich"})],
)
def test_quick_commands_import_little(python, arguments, unwanted):
    done = python("-X", "importtime", "-m", "linkspec", *arguments)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "click" in imported
    assert not imported & {"numpy", "pandas", "pyarrow", "scipy", *unwanted}


def test_a_fault_is_not_taken_for_a_finished_run(python):
    script = "from linkspec import cli; cli.running.api.check = None; cli.main(['check', 'job.lk'])"
    done = python("-c", script)
    assert done.returncode == 3 and "TypeError" in done.stderr
