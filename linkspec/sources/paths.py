"""From a path or glob, as written, to the local files that it names."""

from __future__ import annotations

import glob
import os
import re
from pathlib import Path

from linkspec.errors import InputError


def find_files(written: str, folder: Path) -> list[Path]:
    """Absolute and sorted. A name that exists is taken as it stands, even if it looks like a glob."""
    if re.match(r"table:|(hdfs|s3a|abfss?|gs|dbfs|file):/", written):
        raise InputError(f"`{written}` is for Spark to read", "add --engine spark, or give a file's path")
    if re.match(r"[A-Za-z][\w+.-]+://|md:", written):
        raise InputError(f"`{written}` is a URL, and a run fetches nothing", "download it, and give its path")
    if not written or "\0" in written:
        raise InputError("a source's path cannot be empty or hold a NUL character")
    path = folder / os.path.expanduser(written)
    if os.path.isdir(path):
        raise InputError(
            f"`{written}` is a folder", f'name its files, as in "{written.rstrip("/")}/*.parquet"'
        )
    if os.path.exists(path):
        return [_regular(_absolute(path))]
    if not re.search(r"[*?[]", written):
        raise InputError(f"there is no file `{written}` (looked for {os.path.abspath(path)})", _near(path))
    matches = (
        folder / name for name in glob.glob(os.path.expanduser(written), root_dir=folder, recursive=True)
    )
    # Excel keeps a lock file, ~$name.xlsx, beside an open workbook.
    files = {
        match.resolve(): _absolute(match) for match in sorted(matches) if not match.name.startswith("~$")
    }
    if found := [_regular(file) for file in files.values() if not file.is_dir()]:
        return found
    raise InputError(f"no file matches `{written}` in {os.path.abspath(folder)}")


def _regular(path: Path) -> Path:
    if not path.is_file():
        raise InputError(f"{path} is not a regular file", "save the data to a file first")
    return path


def _absolute(path: Path) -> Path:
    """The last part stays as written: a link's own name tells the format."""
    return path.parent.resolve() / path.name


def _near(path: Path) -> str | None:
    from difflib import get_close_matches

    names = os.listdir(path.parent) if os.path.isdir(path.parent) else []
    return next((f"did you mean `{name}`?" for name in get_close_matches(path.name, names, 1, 0.8)), None)
