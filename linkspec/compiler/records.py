"""The steps that clean and encode each record once."""

from __future__ import annotations

import random
from collections.abc import Mapping
from typing import Any

from linkspec.catalogue.forms import form_sql
from linkspec.catalogue.types import TYPES
from linkspec.compiler.design import Design
from linkspec.compiler.expressions import Scope
from linkspec.compiler.pair_tests import PairTests, forms_needed, kind_of
from linkspec.compiler.spellings import Spellings
from linkspec.compiler.steps import Dialect, Step
from linkspec.language.expressions import fields_in
from linkspec.language.spec import Spec
from linkspec.linkage.layout import BAND_RATIO, BANDS
from linkspec.linkage.pairing import Pairing

NICKNAMES_PATH = "reference/nicknames.csv"


def linked_fields(spec: Spec) -> list[str]:
    """The fields that every linked source has."""
    return [name for name, field in spec.fields.items() if set(spec.linked_sources) <= set(field.values)]


def has_truth(spec: Spec) -> bool:
    return all(spec.sources[name].truth is not None for name in spec.linked_sources)


def uses_nicknames(spec: Spec) -> bool:
    return any(form.form == "full_name" for form in forms_needed(spec))


def fields_step(dialect: Dialect, spec: Spec, spellings: Mapping[str, Spellings]) -> Step:
    sources = []
    for name in spec.linked_sources:
        source, scope = spec.sources[name], Scope(dialect, spellings.get(name, {}))
        values = []
        for field in (spec.fields[field] for field in linked_fields(spec)):
            value = field.values[name]
            sql = scope.date_digits(value) if value.kind == "date" else scope.sql(value)
            values.append(
                {"name": field.name, "line": field.line, "sql": sql, "unreadable": scope.unreadable(value)}
            )
        truth = scope.sql(source.truth) if source.truth is not None and has_truth(spec) else None
        where = None if source.where is None else scope.sql(source.where)
        sources.append(
            {"name": name, "line": source.location.line, "truth": truth, "where": where, "fields": values}
        )
    return dialect.step("linkage/fields", "work out each record's fields", sources=sources)


def records_step(dialect: Dialect, spec: Spec) -> Step:
    forms = forms_needed(spec)
    fields: list[dict[str, Any]] = []
    rng = random.Random(spec.seed)
    for name in linked_fields(spec):
        field, kind = spec.fields[name], kind_of(spec, name)
        field_type = TYPES[field.type]
        cleaned = "written" if kind == "date" else dialect.snippet(field_type.clean, x="written")
        own = [form for form in forms if form.field == name]
        fields.append(
            {
                "name": name,
                "type": field.type,
                "line": field.line,
                "kind": kind,
                "multiplier": 1 + int(rng.random() * 2**22),
                "clean": dialect.snippet(field_type.match, x=cleaned),
                "nicknames": any(form.form == "full_name" for form in own),
                "forms": [
                    (
                        form.column,
                        None
                        if form.form == "full_name"
                        else form_sql(dialect, form.form, kind, "v.value", form.size),
                    )
                    for form in own
                ],
            }
        )
    return dialect.step(
        "linkage/records",
        "clean, count and encode each distinct value",
        fields=fields,
        pairing=Pairing.of(spec),
        truth=has_truth(spec),
        ratio=BAND_RATIO,
        last_band=BANDS - 1,
        nicknames=NICKNAMES_PATH,
        keep_raw=spec.fuse is not None,
    )


def keys_step(dialect: Dialect, design: Design, records: str = "records") -> Step:
    tests, keys, fields = PairTests(dialect, design), [], []
    for key in design.keys:
        if (sql := tests.key_value(key)) is not None:
            named = list(dict.fromkeys(fields_in(key.value)))
            field = named[0] if len(named) == 1 else None
            column, text = tests.key_column(key), design.texts[key]
            keys.append({"column": column, "sql": sql, "text": text, "field": field, "rare": key.rare})
            fields += named
    return dialect.step(
        "linkage/keys",
        "work out the blocking keys",
        keys=keys,
        fields=list(dict.fromkeys(fields)),
        records=records,
        pairing=design.pairing,
    )
