"""The parser's tables and the compiled templates, kept between runs. No spec or data comes here.

An entry is code, so it is read only from a folder that nobody else can enter. It opens with a hash of
itself and of all that it was made from, so a stale or damaged one is made again.
"""

from __future__ import annotations

import hashlib
import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

_SEAL_BYTES = 32


@cache
def _folder() -> Path | None:
    try:
        named = os.environ.get("XDG_CACHE_HOME", "")
        folder = (Path(named) if os.path.isabs(named) else Path.home() / ".cache") / "linkspec"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = folder.lstat()
    except (OSError, RuntimeError):
        return None
    is_private = os.name != "posix" or (status.st_uid == os.getuid() and not status.st_mode & 0o077)
    return folder if is_private else None


def _path(name: str) -> Path | None:
    """Each installation has entries of its own."""
    folder = _folder()
    return folder and folder / hashlib.sha256(os.fsencode(f"{__file__}\0{name}")).hexdigest()[:32]


def _seal(made_from: str, content: bytes) -> bytes:
    return hashlib.sha256(f"{sys.version}\0{made_from}\0".encode() + content).digest()


def recall(name: str, made_from: str) -> bytes | None:
    with suppress(OSError):
        if path := _path(name):
            entry = path.read_bytes()
            if entry[:_SEAL_BYTES] == _seal(made_from, entry[_SEAL_BYTES:]):
                return entry[_SEAL_BYTES:]
    return None


def keep(name: str, made_from: str, content: bytes) -> None:
    with suppress(OSError):
        if path := _path(name):
            path.write_bytes(_seal(made_from, content) + content)
