"""The spec and the SQL that ran."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from markupsafe import escape

from linkspec.report.page.parts import Code, Part, Section, Text

# In bytes of the page, which stays under 3 MB.
_SPEC_ROOM = 400_000
_SQL_ROOM = 1_000_000
_LINE = len("<span></span>")


def section(summary: Mapping[str, Any], spec_text: str, sql: Mapping[str, str]) -> Section:
    versions = ", ".join(f"{name} {version}" for name, version in summary["versions"].items())
    parts: list[Part] = [Text(f"Run with {versions}. The spec's SHA-256 is `{summary['spec']['sha256']}`.")]
    fits = _size(spec_text) + _LINE * spec_text.count("\n") <= _SPEC_ROOM
    parts.append(
        Code(spec_text.rstrip("\n")) if fits else Text("The spec is too long to show: see `spec.lk`.")
    )
    parts.append(Text("These steps ran, in this order. Each is also a file in `sql/`."))
    room = _SQL_ROOM
    for name, text in sql.items():
        title = re.match(r"-- Step \d+: (.*?)\. Generated from", text)
        if _size(text) > room:
            text = "-- Too long to show here: see the file."
        room -= _size(text)
        parts.append(Code(text, name, title[1] if title else ""))
    return Section("spec", "Spec and SQL", parts)


def _size(text: str) -> int:
    return len(escape(text).encode())
