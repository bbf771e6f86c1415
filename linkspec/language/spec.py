"""A checked, frozen spec: what every later stage reads. `line` is always a line of the spec's text."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from linkspec.language.diagnostics import Diagnostic
from linkspec.language.expressions import Expr

Cardinality = Literal["one-to-one", "many-to-one", "many-to-many"]

DEFAULT_SEED = 1969
DEFAULT_STRENGTH = 100.0


@dataclass(frozen=True)
class Location:
    """Where a source is and how to read it: all that is needed to learn its columns."""

    name: str
    path: str  # as written: a file or glob, relative to the spec
    line: int
    encoding: str | None = None
    sheet: str | None = None
    table: str | None = None  # of a DuckDB or SQLite file
    missing: tuple[str, ...] = ()
    decimal: str | None = None  # the decimal mark, where the data cannot settle it


@dataclass(frozen=True)
class Source:
    """Columns are named as in the header. `truth` (text) and `where` (boolean) are over columns alone."""

    location: Location
    id: str | None = None
    truth: Expr | None = None
    where: Expr | None = None
    weight: str | None = None
    strata: str | None = None
    cluster: str | None = None

    @property
    def name(self) -> str:
        return self.location.name


@dataclass(frozen=True)
class Field:
    """`values` has, for each source with this field, an expression over that source's columns alone.

    It has the kind of the field's type, and is not yet cleaned. A field that it names is written out
    in place, under a `Clean`.
    """

    name: str
    type: str
    values: Mapping[str, Expr]
    shared: bool
    line: int


@dataclass(frozen=True)
class Probability:
    """`= value` fixes it; `~ value` is a prior worth `strength` pairs."""

    value: float
    fixed: bool
    strength: float = DEFAULT_STRENGTH


@dataclass(frozen=True)
class Level:
    """`test` is None for `else`. The label is the one written, or else the test's text."""

    label: str
    test: Expr | None
    line: int
    m: Probability | None = None
    u: Probability | None = None
    text: str = ""  # the test, or `else`, in the canonical layout, whatever the label


@dataclass(frozen=True)
class Comparison:
    """Levels in order, always ending in `else`. `missing` is implied and not listed."""

    field: str
    levels: tuple[Level, ...]
    line: int
    written: bool  # False where the levels are the type's


@dataclass(frozen=True)
class Key:
    """`value` is over fields, with no side. `within` is a window: a share where `relative`."""

    value: Expr
    text: str  # as it would be typed, with its window
    within: float | None = None
    relative: bool = False
    rare: int | None = None  # of `rare_words`: `value` has all the words, and so many of the rarest count


@dataclass(frozen=True)
class Block:
    """A `block` or an `accept`. One with no name of its own is named by its keys, joined with ` + `."""

    name: str
    keys: tuple[Key, ...]
    line: int


@dataclass(frozen=True)
class Link:
    sources: tuple[str, ...]
    cardinality: Cardinality
    line: int


@dataclass(frozen=True)
class Choose:
    method: Literal[1, 2]
    at_most: int | None
    line: int
    among: tuple[Block, ...] = ()  # the declared blocks, which `Spec.blocks` gives up once the choice is made


@dataclass(frozen=True)
class Bounds:
    mu: float | None = None
    lambda_: float | None = None
    omega: float | None = None
    omega1: float | None = None
    omega2: float | None = None
    precision: float | None = None
    recall: float | None = None
    review: int | None = None
    pairs: int | None = None


@dataclass(frozen=True)
class Fuse:
    sources: tuple[str, ...]
    common: tuple[str, ...]
    line: int
    pool: Literal["weight", "size"] = "weight"
    join: Literal["pooled", "union", "intersection", "average"] = "pooled"
    structure: Literal["learned", "saturated"] = "learned"
    required: tuple[tuple[str, str], ...] = ()
    forbidden: tuple[tuple[str, str], ...] = ()
    impossible: tuple[Expr, ...] = ()  # boolean, over fields with no side
    auxiliary_source: str | None = None
    auxiliary_links: bool = False
    tables: tuple[tuple[str, ...], ...] = ()
    correlations: tuple[tuple[str, str], ...] = ()
    impute_into: tuple[str, ...] = ()
    draws: int = 1


@dataclass(frozen=True)
class Spec:
    """Mappings keep the order of the text. Comparisons follow the order of their fields."""

    name: str  # the file's name, for messages and comments
    folder: Path  # what paths are relative to
    text: str
    sources: Mapping[str, Source]
    fields: Mapping[str, Field]
    comparisons: tuple[Comparison, ...] = ()
    link: Link | None = None
    dedupe: tuple[str, ...] = ()
    accepts: tuple[Block, ...] = ()
    blocks: tuple[Block, ...] = ()
    choose: Choose | None = None
    prior: Probability | None = None
    bounds: Bounds = Bounds()
    fuse: Fuse | None = None
    seed: int = DEFAULT_SEED
    warnings: tuple[Diagnostic, ...] = ()

    @property
    def linked_sources(self) -> tuple[str, ...]:
        """The sources of `link`, left first, then any others of `dedupe`."""
        return tuple(dict.fromkeys((*(self.link.sources if self.link else ()), *self.dedupe)))
