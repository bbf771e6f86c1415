"""The record of which files in an output folder linkspec wrote, and what they held."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath

NAME = ".linkspec.json"
FORMAT = 1
LOG = "run.log"

# Path within the folder to SHA-256. The log, which holds timings, has none.
Manifest = dict[str, str | None]


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def files_in(folder: Path) -> list[str]:
    """Everything below `folder` but real subfolders."""
    paths = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return sorted(path.relative_to(folder).as_posix() for path in paths)


def describe(folder: Path) -> Manifest:
    names = [name for name in files_in(folder) if name != NAME]
    with ThreadPoolExecutor(4) as pool:
        hashes = pool.map(lambda name: None if name == LOG else sha256(folder / name), names)
        return dict(zip(names, hashes, strict=True))


def write(folder: Path, files: Mapping[str, str | None]) -> None:
    text = json.dumps({"linkspec_manifest": FORMAT, "files": files}, indent=1, sort_keys=True)
    (folder / NAME).write_text(text + "\n", encoding="utf-8", newline="\n")


def read(folder: Path) -> Manifest:
    """Empty if it is absent or damaged: every file then counts as someone else's.

    A manifest can arrive in a pull request too, so an entry that points outside the folder is ignored.
    """
    try:
        files = json.loads((folder / NAME).read_bytes())["files"]
        return {
            name: digest
            for name, digest in files.items()
            if is_inside(folder, name) and (isinstance(digest, str) or name == LOG)
        }
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return {}


def is_inside(folder: Path, name: str) -> bool:
    """Whether `name` stays below `folder`, through no symbolic link."""
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or not path.parts:
        return False
    return not any((folder / part).is_symlink() for part in (path, *path.parents[:-1]))
