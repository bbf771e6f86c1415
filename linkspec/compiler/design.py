"""From a spec's comparisons and keys to the layout of a pattern, and each block as terms of it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from linkspec.language.expressions import (
    Call,
    Convert,
    Expr,
    FieldValue,
    Operation,
    Test,
    columns_in,
    fields_in,
)
from linkspec.language.spec import Block, Comparison, Key, Spec
from linkspec.linkage.layout import BANDS, NEAR_BAND_WIDTH, Component, Grade, Layout, Term
from linkspec.linkage.pairing import Pairing

_MISSING = Grade("missing")
_TEXTS = (
    "given_name",
    "family_name",
    "name",
    "text",
    "code",
    "email",
    "phone",
    "address",
    "postcode",
    "place",
)


def identity(key: Key) -> Key:
    """The same for two spellings of one key."""
    return replace(key, text="")


def is_whole(key: Key) -> bool:
    """Whether a key agrees just when one field's values are equal."""
    return isinstance(key.value, FieldValue) and key.within is None and key.value.kind != "list"


class Design:
    """A pattern must tell whether `keys` agree: by default, those of all the spec's blocks."""

    def __init__(self, spec: Spec, keys: Iterable[Key] | None = None) -> None:
        self.spec = spec
        self.pairing = Pairing.of(spec)
        self.blocks: tuple[Block, ...] = (*spec.accepts, *spec.blocks)
        self.comparisons = {comparison.field: comparison for comparison in spec.comparisons}
        told = (*spec.accepts, *(spec.choose.among if spec.choose else ()), *spec.blocks)
        declared = [key for block in told for key in block.keys] if keys is None else list(keys)

        self.refining: dict[str, list[Key]] = {name: [] for name in self.comparisons}
        self._terms: dict[Key, list[tuple[str, int | None]]] = {}
        for key in declared:
            if identity(key) not in self._terms:
                self._terms[identity(key)] = self._place(key)
        refining = (key for keys in self.refining.values() for key in keys)
        self.texts = {identity(key): key.text for key in (*declared, *refining)}
        self.keys = list(self.texts)

        components = [self._component(name, keys) for name, keys in self.refining.items()]
        if len(self.pairing.scopes) > 1 and spec.prior is None:
            names = self.pairing.sources
            scopes = [Grade(f"{names[s]} × {names[t]}") for s, t in self.pairing.scopes]
            components.append(Component("pair of sources", "sources", (_MISSING, *scopes)))
        self.layout = Layout(tuple(components))

    def terms(self, keys: Sequence[Key]) -> tuple[Term, ...]:
        """Conditions on a pattern under which all these keys agree."""
        place = {name: c for c, name in enumerate(self.refining)}
        return tuple(Term(place[name], bit) for key in keys for name, bit in self._terms[identity(key)])

    @property
    def scheme(self) -> list[tuple[Term, ...]]:
        return [self.terms(block.keys) for block in self.blocks]

    def _place(self, key: Key) -> list[tuple[str, int | None]]:
        """A key refines the comparison that it is drawn from.

        One drawn from several would count their evidence twice. It stands instead for agreement of its
        parts, which is enough for the key to agree; the fit leaves out the few other pairs that it finds.
        """
        owners = self._owners(key.value)
        if len(owners) > 1:
            parts = [part for part in _parts(key.value) if fields_in(part)]
            if not parts:
                return [(owner, None) for owner in owners]
            keys = [Key(part, f"{key.text}, part {number}") for number, part in enumerate(parts, 1)]
            return [term for part in keys for term in self._place(part)]
        owner = owners[0]
        whole = isinstance(key.value, FieldValue) and key.value.name == owner and key.value.kind != "list"
        if (
            whole
            and key.within is None
            and owner in self.comparisons
            and _exact_first(self.comparisons[owner])
        ):
            return [(owner, None)]
        keys = self.refining.setdefault(owner, [])
        known = [identity(other) for other in keys]
        if identity(key) not in known:
            keys.append(key)
        return [(owner, [*known, identity(key)].index(identity(key)))]

    def _owners(self, value: Expr) -> list[str]:
        """The compared fields behind a key; failing any, the first field that it names."""
        owners: list[str] = []
        for name in fields_in(value):
            if name in self.comparisons:
                owners.append(name)
            else:
                alike = [other for other in self.comparisons if self._columns(other) & self._columns(name)]
                owners += alike or [name]
        return list(dict.fromkeys(owners)) or [next(iter(self.comparisons))]

    def _columns(self, field: str) -> set[tuple[str, str]]:
        values = self.spec.fields[field].values
        return {(source, column) for source, value in values.items() for column in columns_in(value)}

    def _component(self, name: str, keys: Sequence[Key]) -> Component:
        field, texts = self.spec.fields[name], tuple(key.text for key in keys)
        if name not in self.comparisons:
            return Component(
                name, "key", (_MISSING, Grade("present")), texts, False, field.type, field.shared
            )
        comparison = self.comparisons[name]
        levels = [Grade(level.label, 1, level.m, level.u) for level in comparison.levels]
        plain = Component(
            name, "comparison", (_MISSING, *levels), texts, _exact_first(comparison), field.type, field.shared
        )
        if plain.fixed("u"):
            return plain
        for number, level in enumerate(levels[:-1]):
            if not (level.u and level.u.fixed):
                near = BANDS // NEAR_BAND_WIDTH if field.type in _TEXTS else 1
                levels[number] = replace(level, bands=BANDS if number == 0 and plain.exact else near)
        return replace(plain, levels=(_MISSING, *levels))


def _exact_first(comparison: Comparison) -> bool:
    test = comparison.levels[0].test
    return isinstance(test, Test) and test.comparator == "exact" and test.field == comparison.field


def _parts(value: Expr) -> tuple[Expr, ...]:
    if isinstance(value, Call):
        return value.arguments
    if isinstance(value, Operation):
        return value.operands
    return (value.value,) if isinstance(value, Convert) else ()
