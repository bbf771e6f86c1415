"""The user's limits on threads and memory, checked before any engine starts."""

from __future__ import annotations

import re
from dataclasses import dataclass

from linkspec.errors import LinkspecError

MAX_THREADS = 1024
MIN_MEMORY = 64 * 1000**2
MAX_MEMORY = 1000**5


@dataclass(frozen=True)
class Resources:
    """None leaves the choice to the engine."""

    threads: int | None = None
    memory: int | None = None  # bytes

    @classmethod
    def checked(cls, threads: int | None, memory_limit: str | None) -> Resources:
        return cls(
            None if threads is None else _checked_threads(threads),
            None if memory_limit is None else _bytes(memory_limit),
        )


def _checked_threads(threads: int) -> int:
    if not 1 <= threads <= MAX_THREADS:
        raise LinkspecError(f"cannot run on {threads} threads", f"give a number from 1 to {MAX_THREADS}")
    return threads


def _bytes(size: str) -> int:
    """`8GB`, `8g` or `1.5 GiB`, in bytes."""
    match = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) *([kmgt])(i?)b?", str(size).strip().lower())
    if not match:
        raise LinkspecError(f"cannot read the memory limit `{size}`", "give a size such as 4GB or 500MB")
    count = int(float(match[1]) * (1024 if match[3] else 1000) ** ("kmgt".index(match[2]) + 1))
    if count < MIN_MEMORY:
        raise LinkspecError(f"a memory limit of {size} is too small for any job", "give at least 64MB")
    return min(count, MAX_MEMORY)
