"""The steps that turn the sources of a `fuse` into counts and moments. None depends on the data."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from linkspec.catalogue.types import TYPES
from linkspec.compiler.expressions import Scope
from linkspec.compiler.steps import Dialect, Step
from linkspec.language.expressions import (
    Clean,
    Column,
    Constant,
    Convert,
    Expr,
    FieldValue,
    Operation,
    fields_in,
)
from linkspec.language.spec import Source, Spec

CLASSES = 8  # of a number, at its quantiles
UNITS = 64  # in a stratum
POOL_ROWS = 50_000
_EPOCH = Constant("date", "1970-01-01")


@dataclass(frozen=True)
class NetworkField:
    number: int
    name: str
    line: int
    kind: str
    owner: int | None
    ruled: bool  # named by an `impossible`

    @property
    def is_number(self) -> bool:
        return self.kind != "text"

    @property
    def listed(self) -> bool:
        """Whether each value has a code of its own; otherwise its class is its code."""
        return self.ruled or not self.is_number

    @property
    def code_type(self) -> str:
        return "INTEGER" if self.ruled and self.is_number else "SMALLINT"


@dataclass(frozen=True)
class Part:
    """Rows that are counted together: a source, or the linked people."""

    name: str
    table: str
    counts: str
    products: str
    fields: tuple[NetworkField, ...]
    weighted: bool
    design: bool = False
    linked: bool = False


class FusionSteps:
    """`links` names the view of links, where the spec has `auxiliary links`."""

    def __init__(self, spec: Spec, dialect: Dialect, spellings: Mapping[str, Any], links: str | None) -> None:
        assert spec.fuse is not None
        self.spec, self.fuse, self.dialect, self._spellings = spec, spec.fuse, dialect, spellings
        self.links = links if self.fuse.auxiliary_links else None
        self.sources = fusion_sources(spec)
        self.fields = network_fields(spec)

    def fields_of(self, source: str) -> tuple[NetworkField, ...]:
        return tuple(field for field in self.fields if source in self.spec.fields[field.name].values)

    def rule_fields(self, condition: Expr) -> list[NetworkField]:
        return [field for field in self.fields if field.name in fields_in(condition)]

    def records_table(self, source: str) -> str:
        linked = self.links and source in self.fuse.sources
        return f"fusion_linked_{source}" if linked else f"fusion_records_{source}"

    def record_fields(self, source: str) -> tuple[NetworkField, ...]:
        """The columns of its `records_table`: links bring in the other sources' fields."""
        return self.fields if self.links else self.fields_of(source)

    def parts(self) -> list[Part]:
        """The fused sources in order, then the auxiliary rows if there are any."""
        parts = [
            Part(
                name,
                self.records_table(name),
                f"fusion_counts_{name}",
                f"fusion_products_{name}",
                self.fields_of(name),
                weighted=self.spec.sources[name].weight is not None,
                design=_has_design(self.spec.sources[name]),
                linked=bool(self.links),
            )
            for name in self.sources
        ]
        if self.links:
            names = "fusion_together", "fusion_together_counts", "fusion_together_products"
            parts.append(Part("links", *names, self.fields, weighted=True))
        return parts

    def values(self) -> Step:
        return self.dialect.step("fusion/fusion_values", "read the fields to fuse", sources=self._sources())

    def labels(self) -> Step:
        sources = self._sources()
        fields = [
            _described(field, sources=[s for s in sources if field in self.fields_of(s["name"])])
            for field in self.fields
        ]
        return self.dialect.step(
            "fusion/fusion_labels", "list each field's values", fields=fields, classes=CLASSES
        )

    def counting(self) -> list[Step]:
        step, sources = self.dialect.step, self._sources()
        fused = sources[: len(self.fuse.sources)]
        steps = []
        if self.fuse.impossible:
            scope = Scope(self.dialect, field=self._listed_value)
            rules = [
                {"fields": self.rule_fields(rule), "sql": scope.sql(rule)} for rule in self.fuse.impossible
            ]
            steps.append(step("fusion/fusion_impossible", "find what is impossible", rules=rules))
        steps.append(
            step("fusion/fusion_records", "code the records", sources=sources, classes=CLASSES, units=UNITS)
        )
        if self.links:
            title = "join the people who are in both files"
            steps.append(
                step("fusion/fusion_links", title, links=self.links, sources=fused, fields=self.fields)
            )
        title = "count each file's combinations"
        values = {"parts": self.parts(), "pools": fused, "pool_rows": POOL_ROWS}
        return [*steps, step("fusion/fusion_counts", title, **values)]

    def _sources(self) -> list[dict[str, Any]]:
        return [self._source(number, self.spec.sources[name]) for number, name in enumerate(self.sources)]

    def _source(self, number: int, source: Source) -> dict[str, Any]:
        scope, quote = Scope(self.dialect, self._spellings.get(source.name, {})), self.dialect.identifier
        fields = []
        for field in self.fields_of(source.name):
            declared = self.spec.fields[field.name]
            value: Expr = Clean(TYPES[declared.type].kind, declared.type, declared.values[source.name])
            number_of_days = Operation("number", "-", (value, _EPOCH))
            sql = scope.sql(number_of_days if field.kind == "date" else value)
            fields.append(_described(field, sql=sql, unreadable=scope.unreadable(value)))
        weight = (
            Convert("number", Column("text", source.weight)) if source.weight else Constant("number", 1.0)
        )
        return {
            "number": number,
            "name": source.name,
            "line": source.location.line,
            "fields": fields,
            "weight": scope.sql(weight),
            "where": source.where and scope.sql(source.where),
            "design": _has_design(source),
            "stratum": quote(source.strata) if source.strata else self.dialect.literal("all"),
            "cluster": quote(source.cluster or "linkspec_id"),
        }

    def _listed_value(self, value: FieldValue) -> str:
        field = next(field for field in self.fields if field.name == value.name)
        return self.dialect.render("fusion/listed_value", field=field)


def fusion_sources(spec: Spec) -> tuple[str, ...]:
    """The fused sources, then the auxiliary one."""
    assert spec.fuse is not None
    return (*spec.fuse.sources, *filter(None, [spec.fuse.auxiliary_source]))


def network_fields(spec: Spec) -> tuple[NetworkField, ...]:
    """X, then each source's own. Any other field that several sources have is an identifier of the link."""
    assert spec.fuse is not None
    owners: dict[str, int | None] = dict.fromkeys(spec.fuse.common)
    for owner, source in enumerate(spec.fuse.sources):
        for name, field in spec.fields.items():
            if [held for held in spec.fuse.sources if held in field.values] == [source]:
                owners[name] = owner
    ruled = {name for condition in spec.fuse.impossible for name in fields_in(condition)}
    fields = []
    for number, (name, holder) in enumerate(owners.items()):
        field, kind = spec.fields[name], TYPES[spec.fields[name].type].kind
        fields.append(NetworkField(number, name, field.line, kind, holder, name in ruled))
    return tuple(fields)


def _has_design(source: Source) -> bool:
    return bool(source.strata or source.cluster)


def _described(field: NetworkField, **more: Any) -> dict[str, Any]:
    return {
        **vars(field),
        "is_number": field.is_number,
        "listed": field.listed,
        "code_type": field.code_type,
        **more,
    }
