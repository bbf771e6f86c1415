"""Folders private to the user. Each is removed when its run ends or, if that is killed, by the next."""

from __future__ import annotations

import errno
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from linkspec.errors import OutputError

PREFIX = ".linkspec-tmp-"
_MARK = "in-use"
# Present in a scratch folder while files of the last good result may be in it.
JOURNAL = "journal.json"


def _lock(folder: Path, wait: bool) -> int | None:
    """A descriptor that holds the folder's lock until it closes or its process dies.

    None if another holds it, or if the system has no such locks.
    """
    if sys.platform == "win32":
        return None
    import fcntl

    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    except OSError:
        return None
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except OSError:
        os.close(descriptor)
        return None
    return descriptor


@contextmanager
def locked(folder: Path, wait: bool = True) -> Iterator[bool]:
    """Whether the lock was won."""
    descriptor = _lock(folder, wait)
    try:
        yield descriptor is not None
    finally:
        if descriptor is not None:
            os.close(descriptor)


class Scratch:
    """A new folder of mode 0700 in `parent`, or else among the system's temporary files."""

    def __init__(self, parent: Path | None = None) -> None:
        if parent is None:
            parent = Path(tempfile.gettempdir()).resolve()
            sweep(parent)
        self.path = Path(tempfile.mkdtemp(prefix=PREFIX, dir=parent))
        self._descriptor = _lock(self.path, wait=True)
        try:
            # Only after the lock, so that no sweep takes a folder just made for a dead one.
            (self.path / _MARK).touch()
        except OSError:
            self.remove()
            raise

    def abandon(self) -> None:
        """Leave the folder to the next sweep."""
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def remove(self) -> None:
        _remove(self.path)
        self.abandon()


def _remove(folder: Path) -> None:
    """The mark goes last, so that a sweep finishes what a kill interrupts."""
    for entry in folder.glob("*/"):
        shutil.rmtree(entry, ignore_errors=True)
    shutil.rmtree(folder, ignore_errors=True)


def sweep(parent: Path, rescue: Callable[[Path], None] | None = None) -> None:
    """Remove this user's scratch folders whose runs are dead, once `rescue` has taken back what it needs.

    Without `rescue`, a folder that holds part of an earlier result is left alone.
    """
    for folder in parent.glob(f"{PREFIX}*"):
        with suppress(OSError), locked(folder, wait=False) as dead:
            if dead and folder.stat().st_uid == os.getuid() and (folder / _MARK).exists():
                if rescue:
                    rescue(folder)
                if not (folder / JOURNAL).exists():
                    _remove(folder)


def is_disk_full(error: BaseException | None) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def disk_full(doing: str) -> OutputError:
    return OutputError(
        f"the disk is full, so linkspec could not {doing}",
        "free some space, or point --out and TMPDIR at a larger disk",
    )
