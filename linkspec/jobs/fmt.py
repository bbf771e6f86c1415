"""Lay out a spec file in place."""

from __future__ import annotations

import os
import shutil
import tempfile
from pathlib import Path

from linkspec.errors import OutputError
from linkspec.language.formatter import format_spec
from linkspec.language.loader import read_spec_text


def format_file(path: Path, write: bool) -> bool:
    """Whether the layout differs. The file is replaced whole, as UTF-8, with the line ends that it had."""
    text = format_spec(read_spec_text(path), path.name)
    before = path.read_bytes()
    after = text.replace("\n", "\r\n" if b"\r\n" in before else "\n").encode()
    if write and after != before:
        target = path.resolve()
        try:
            with tempfile.TemporaryDirectory(dir=target.parent, prefix=".linkspec-") as folder:
                draft = Path(folder) / target.name
                draft.write_bytes(after)
                shutil.copymode(target, draft)
                os.replace(draft, target)
        except OSError as error:
            raise OutputError(f"cannot write {path}: {error.strerror}") from None
    return after != before
