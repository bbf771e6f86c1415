"""The SQL behind labels, pairs for review, and the explanation of one pair."""

from __future__ import annotations

from collections.abc import Sequence

from linkspec.compiler.design import Design
from linkspec.compiler.expressions import Scope
from linkspec.compiler.load import raw_table
from linkspec.compiler.pair_tests import PairTests
from linkspec.compiler.records import linked_fields
from linkspec.compiler.spellings import Spellings
from linkspec.compiler.steps import Dialect, Step
from linkspec.language.expressions import columns_in
from linkspec.language.spec import Key, Spec

LABELS_PATH = "fitted/labels.parquet"
WANTED_PATH = "wanted.parquet"  # what one query is to look up; no run keeps it


def labels_step(dialect: Dialect) -> Step:
    return dialect.step("review/labels", "read the clerks' labels", path=LABELS_PATH)


def shown_query(dialect: Dialect, spec: Spec, source: str, spellings: Spellings, ids: Sequence[str]) -> str:
    scope = Scope(dialect, spellings)
    fields = [
        {
            "sql": scope.date_digits(value) if value.kind == "date" else scope.sql(value),
            "unreadable": scope.unreadable(value),
            "columns": columns_in(value),
        }
        for value in (spec.fields[name].values[source] for name in linked_fields(spec))
    ]
    return dialect.render("review/shown", fields=fields, table=raw_table(source), ids=ids)


def chosen_pairs_step(dialect: Dialect, fields: Sequence[str], pairs: Sequence[tuple[int, int]]) -> Step:
    """`WANTED_PATH` has the records' numbers and bands. In the table `chosen`, `block` numbers the pairs."""
    title = "set out the pairs to explain"
    return dialect.step("review/chosen_pairs", title, fields=fields, pairs=pairs, path=WANTED_PATH)


def key_checks_query(dialect: Dialect, design: Design, keys: Sequence[Key]) -> str:
    tests = PairTests(dialect, design)
    checks = [{"agrees": tests.key_agrees(key), "column": tests.key_column(key)} for key in keys]
    return dialect.render("review/key_checks", keys=checks)
