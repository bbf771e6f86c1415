"""What callers may pass for a spec or a path."""

from __future__ import annotations

import os
from pathlib import Path

PathLike = str | os.PathLike[str]


def as_spec(spec: PathLike) -> Path | str:
    return (
        spec if isinstance(spec, str) and ("\n" in spec or spec.split()[:1] == ["linkspec"]) else Path(spec)
    )


def as_path(path: PathLike | None) -> Path | None:
    return None if path is None else Path(path)
