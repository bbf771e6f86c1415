"""What can be varied about a generated population and its files."""

from dataclasses import dataclass
from typing import Literal

from linkspec.errors import LinkspecError

MOST_RECORDS = 20_000_000


@dataclass(frozen=True)
class Settings:
    records: int = 2_000
    """Rows in the first file."""
    other_records: int | None = None
    """Rows in each other file, if not the same."""
    overlap: float = 0.8
    """Of the people in the first file or another, whichever has fewer, the share that are in both."""
    coverage: Literal["person", "household"] = "person"
    """Whether a file misses people one by one, or whole households."""
    cluster_size: float = 1.6
    """Mean records a person, in a file that has duplicates."""
    household_size: float = 2.4
    """Mean people a household."""
    twin_rate: float = 0.04
    """The chance that a child is the twin of the sibling before."""
    mover_rate: float = 0.1
    """The share of people who move between one file and the next."""
    renamed_rate: float = 0.02
    """The share of adult women who change surname between one file and the next."""
    error_rate: float = 0.04
    """About the chance that a field is wrong in a record of ordinary care."""
    gap_rate: float = 0.015
    """About the chance that a field is blank in such a record."""
    sloppy_share: float = 0.05
    """The share of records that are several times as likely to have each error and gap."""
    seed: int = 1

    def __post_init__(self) -> None:
        for size in (self.records, self.later_records):
            if not 1 <= size <= MOST_RECORDS:
                raise LinkspecError(f"a generated file has 1 to {MOST_RECORDS:,} records, not {size:,}")
        rates = ("twin_rate", "mover_rate", "renamed_rate", "error_rate", "gap_rate")
        for name in ("overlap", "sloppy_share", *rates):
            if not 0 <= getattr(self, name) <= 1:
                raise LinkspecError(f"{name} is a share from 0 to 1, not {getattr(self, name)}")
        for name in ("cluster_size", "household_size"):
            if not getattr(self, name) >= 1:
                raise LinkspecError(f"{name} is at least 1, not {getattr(self, name)}")
        if self.coverage not in ("person", "household"):
            raise LinkspecError(f'coverage is "person" or "household", not {self.coverage!r}')
        if self.seed < 0:
            raise LinkspecError(f"the seed is 0 or more, not {self.seed}")

    @property
    def later_records(self) -> int:
        return self.records if self.other_records is None else self.other_records
