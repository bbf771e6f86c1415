"""Forms of a value that tests need, prepared once per distinct value and not once per pair."""

from __future__ import annotations

from typing import TYPE_CHECKING

from linkspec.language.expressions import Kind

if TYPE_CHECKING:
    from linkspec.compiler.steps import Dialect

_FUNCTIONS = "{% import 'values/functions.sql.j2' as f %}"

# Templates over `x`, which for a date is its yyyymmdd digits.
FORMS: dict[str, str] = {
    "tokens": _FUNCTIONS
    + "{% if size %}{{ f.grams(d.list_join(x, \"' '\") if kind == 'list' else x, size) }}"
    "{% elif kind == 'list' %}{{ x }}{% else %}{{ f.words(x) }}{% endif %}",
    "sound": _FUNCTIONS + "{% call(text) d.let(x, 'text_') %}{{ f.soundex(text) }}{% endcall %}",
    "number": "{% if kind == 'date' %}"
    "CAST({{ d.days_between(\"DATE '1970-01-01'\", d.date_from_digits(x)) }} AS DOUBLE)"
    "{% else %}{{ x }}{% endif %}",
    "start": "left({{ x }}, {{ size }})",
    "end": "right({{ x }}, {{ size }})",
    "unordered": "least({{ x }}, left({{ x }}, 4) || right({{ x }}, 2) || substr({{ x }}, 5, 2))",
    "date": "{{ d.date_from_digits(x) }}",
}


def form_sql(dialect: Dialect, form: str, kind: Kind, value_sql: str, size: int | None = None) -> str:
    return dialect.snippet(FORMS[form], x=value_sql, kind=kind, size=size)
