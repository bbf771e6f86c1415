"""Putting new files in the place of old ones, all or none."""

from __future__ import annotations

import json
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from linkspec.output import manifest
from linkspec.output.scratch import JOURNAL

NEW = "new"
_OLD = "old"


def exchange(first: Path, second: Path) -> bool:
    """Swap two folders in one step. False if the system or the disk cannot."""
    if sys.platform == "win32":
        return False
    import ctypes

    libc = ctypes.CDLL(None)
    paths = os.fsencode(first), os.fsencode(second)
    at_working_directory, swap = -100, 2
    if hasattr(libc, "renameat2"):
        return bool(libc.renameat2(at_working_directory, paths[0], at_working_directory, paths[1], swap) == 0)
    return hasattr(libc, "renamex_np") and libc.renamex_np(*paths, swap) == 0


def move_in(scratch: Path, out: Path, old: Sequence[str], new: Sequence[str]) -> None:
    """Move `old` out of `out`, then `new` in, under a journal from which `roll_back` can undo it.

    No two results are ever mixed. The summary and the manifest leave first and arrive last, so a folder
    that has them is whole.
    """
    last = ("summary.json", manifest.NAME)
    arrivals = {name: (scratch / NEW / name).stat().st_ino for name in sorted(new, key=lambda n: n in last)}
    draft = scratch / f"{JOURNAL}.part"
    draft.write_text(json.dumps({"old": list(old), "new": arrivals, "out": os.path.relpath(out, scratch)}))
    draft.rename(scratch / JOURNAL)
    try:
        for name in sorted(old, key=lambda name: name not in last):
            _move(out / name, scratch / _OLD / name)
        for name in arrivals:
            _move(scratch / NEW / name, out / name)
    except BaseException:
        roll_back(scratch)
        raise
    (scratch / JOURNAL).unlink()
    _prune(out, old)


def roll_back(scratch: Path) -> None:
    """Restore the result that an unfinished `move_in` was replacing."""
    if not (scratch / JOURNAL).exists():
        return
    journal = json.loads((scratch / JOURNAL).read_text())
    out = (scratch / journal["out"]).resolve()
    if scratch.parent not in (out, out.parent):
        return
    for name, inode in journal["new"].items():
        if manifest.is_inside(out, name) and (out / name).exists() and (out / name).stat().st_ino == inode:
            (out / name).unlink()
    for name in journal["old"]:
        if manifest.is_inside(out, name) and (scratch / _OLD / name).exists() and not (out / name).exists():
            _move(scratch / _OLD / name, out / name)
    (scratch / JOURNAL).unlink()
    _prune(out, [name for name in journal["new"] if manifest.is_inside(out, name)])


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.rename(target)


def _prune(out: Path, names: Sequence[str]) -> None:
    """Remove the subfolders that the going of `names` has emptied."""
    for folder in sorted({parent for name in names for parent in Path(name).parents[:-1]}, reverse=True):
        with suppress(OSError):
            (out / folder).rmdir()


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Ctrl-C and SIGTERM wait until the block ends."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    held: list[int] = []
    handlers = {
        number: signal.signal(number, lambda caught, _: held.append(caught))
        for number in (signal.SIGINT, signal.SIGTERM)
        if signal.getsignal(number) is not None
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if held:
            signal.raise_signal(held[0])
