"""Each shell, on a terminal, loads the script and is given a tab."""

import os
import pty
import select
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SHELLS = {
    "bash": (["bash", "--norc", "-i"], 'eval "$(linkspec completion bash)"'),
    "zsh": (["zsh", "-f", "-i"], 'autoload -U compinit; compinit -uD; eval "$(linkspec completion zsh)"'),
    "fish": (["fish", "--no-config", "-i"], "linkspec completion fish | source"),
}
COMPLETED = {
    "comple": "completion",
    "run --memory-l": "run --memory-limit",
    "run --format p": "run --format parquet",
    "check peo": "check people.lk",
    "fmt people.lk waves/f": "fmt people.lk waves/first.lk",
    "run wav": "run waves/",
    "init people.c": "init people.csv",
}


def read_until(terminal, end):
    seen = b""
    while end not in seen:
        assert select.select([terminal], [], [], 60)[0], seen
        seen += os.read(terminal, 4096)


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_options_and_specs(shell, tmp_path):
    if not shutil.which(shell):
        pytest.skip(f"install {shell} to run this test")
    (tmp_path / "waves").mkdir()
    for name in ("people.lk", "people.csv", "waves/first.lk", "waves/first.csv"):
        (tmp_path / name).touch()
    # A stand-in that completes as linkspec does, and otherwise notes what it was called with.
    stand_in = tmp_path / "bin" / "linkspec"
    stand_in.parent.mkdir()
    stand_in.write_text(
        f'#!/bin/sh\n[ -n "$_LINKSPEC_COMPLETE" ] || [ "$1 $#" = "completion 2" ] &&\n'
        f'  exec "{Path(sys.executable).with_name("linkspec")}" "$@"\n'
        'echo "$*" >> called; echo "was called"\n'
    )
    stand_in.chmod(0o755)
    program, loading = SHELLS[shell]
    settings = os.environ | {"PATH": f"{stand_in.parent}:{os.environ['PATH']}", "HOME": str(tmp_path)}
    terminal, inner = pty.openpty()
    process = subprocess.Popen(
        ["setsid", "--ctty", *program],
        stdin=inner,
        stdout=inner,
        stderr=inner,
        cwd=tmp_path,
        env=settings | {"TERM": "xterm"},
    )
    try:
        for line in (f"{loading}; linkspec ready", *(f"linkspec {typed}\t" for typed in COMPLETED)):
            os.write(terminal, f"{line}\n".encode())
            read_until(terminal, b"was called")
    finally:
        process.kill()
        process.wait()
        os.close(terminal)
        os.close(inner)
    called = (tmp_path / "called").read_text().splitlines()[1:]
    assert [line.rstrip("/") for line in called] == [line.rstrip("/") for line in COMPLETED.values()]
