"""The pairs that one file puts before a clerk."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from linkspec.jobs.labels_file import DESIGN_COLUMNS, Names


@dataclass(frozen=True)
class Item:
    names: Names
    check: str
    design: Sequence[str]  # the cells of DESIGN_COLUMNS, in a sample
    left: Sequence[str]  # a value for each field
    right: Sequence[str]


@dataclass(frozen=True)
class Batch:
    name: str
    spec_name: str
    fields: Mapping[str, str]  # each one's type
    items: Sequence[Item]

    @property
    def carried(self) -> tuple[str, ...]:
        """The columns that go back with the labels, and that a clerk need not see."""
        return ("check", *(DESIGN_COLUMNS if self.items[0].design else ()))
