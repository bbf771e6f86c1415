"""The tests that a level can make. Checker, compiler and docs all draw on this table."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from linkspec.language.expressions import Kind


@dataclass(frozen=True)
class Comparator:
    """`sql` is a template over `l` and `r`, the two sides in the prepared `form`, and `t`, the threshold.

    A date's `value` form is its digits, year first, so string tests see an impossible date too.
    """

    name: str
    kinds: tuple[Kind, ...]  # of the fields that it applies to
    doc: str
    sql: str
    form: str = "value"  # a key of `linkspec.catalogue.forms.FORMS`
    operator: Literal[">=", "<="] | None = None  # None where it takes no threshold
    highest: float | None = None  # thresholds run from 0 to this
    whole: bool = False  # the threshold is a whole number
    grams: bool = False  # `name(q)` compares q-grams in place of tokens
    other: bool = False  # written `name with FIELD`
    passes_equal: bool = True  # equal values always pass

    def size(self, threshold: float | None, grams: int | None) -> int | None:
        """The number of characters that the form is cut to, if any."""
        return int(threshold or 0) if self.form in ("start", "end") else grams


_STRINGS: tuple[Kind, ...] = ("text", "date")
_SETS: tuple[Kind, ...] = ("text", "list")

COMPARATORS: dict[str, Comparator] = {
    comparator.name: comparator
    for comparator in (
        Comparator(
            "exact",
            ("text", "number", "date", "list", "point"),
            "The cleaned values are equal.",
            "{{ l }} = {{ r }}",
            form="code",
        ),
        Comparator(
            "jaro_winkler",
            _STRINGS,
            "Jaro similarity, with a bonus for a common start when it is above 0.7.",
            "{{ d.jaro_winkler_at_least(l, r, t) }}",
            operator=">=",
            highest=1,
        ),
        Comparator(
            "jaro", _STRINGS, "Jaro similarity.", "{{ d.jaro_at_least(l, r, t) }}", operator=">=", highest=1
        ),
        Comparator(
            "levenshtein",
            _STRINGS,
            "Characters inserted, deleted or replaced.",
            "{{ d.levenshtein_at_most(l, r, t) }}",
            operator="<=",
            whole=True,
        ),
        Comparator(
            "damerau",
            _STRINGS,
            "As `levenshtein`, with a swap of neighbours as one edit.",
            "{{ d.damerau_at_most(l, r, t) }}",
            operator="<=",
            whole=True,
        ),
        Comparator(
            "jaccard",
            _SETS,
            "Tokens in both, as a share of tokens in either.",
            "{{ d.shared(l, r) }} * (1 + {{ t }}) >= {{ t }} * ({{ d.size(l) }} + {{ d.size(r) }}) - 1e-9",
            form="tokens",
            operator=">=",
            highest=1,
            grams=True,
        ),
        Comparator(
            "cosine",
            _SETS,
            "Tokens in both, over the geometric mean of the two token counts.",
            "{{ d.shared(l, r) }} >= {{ t }} * sqrt({{ d.size(l) }} * {{ d.size(r) }}) - 1e-9",
            form="tokens",
            operator=">=",
            highest=1,
            grams=True,
        ),
        Comparator(
            "overlap",
            _SETS,
            "Tokens in both. A whole threshold is a count; one below 1 is a share of the shorter side.",
            "{{ d.shared(l, r) }} >= {{ t }}"
            "{% if t | float < 1 %} * least({{ d.size(l) }}, {{ d.size(r) }}) - 1e-9{% endif %}",
            form="tokens",
            operator=">=",
            grams=True,
            passes_equal=False,
        ),
        Comparator(
            "difference",
            ("number", "date"),
            "The absolute difference; in days for dates.",
            "abs({{ l }} - {{ r }}) <= {{ t }} + 1e-13 * abs({{ l }} + {{ r }})",
            form="number",
            operator="<=",
        ),
        Comparator(
            "relative_difference",
            ("number",),
            "The absolute difference over the larger magnitude.",
            "abs({{ l }} - {{ r }}) <= ({{ t }} + 1e-13) * greatest(abs({{ l }}), abs({{ r }}))",
            form="number",
            operator="<=",
            highest=2,
        ),
        Comparator(
            "distance_km",
            ("point",),
            "The great-circle distance.",
            "12742.0176 * asin(least(1, sqrt(pow(sin(radians({{ l }}.lat - {{ r }}.lat) / 2), 2)"
            " + cos(radians({{ l }}.lat)) * cos(radians({{ r }}.lat))"
            " * pow(sin(radians({{ l }}.lon - {{ r }}.lon) / 2), 2)))) <= {{ t }}",
            operator="<=",
        ),
        Comparator(
            "sounds_alike",
            ("text",),
            "The Soundex codes are equal.",
            "{{ l }} = {{ r }}",
            form="sound",
        ),
        Comparator(
            "swapped",
            ("text", "number", "date"),
            "Each side has this field's value in the other field.",
            "{{ l }} = {{ other_r }} AND {{ r }} = {{ other_l }}",
            other=True,
            passes_equal=False,
        ),
        Comparator(
            "crossed",
            ("text", "number", "date"),
            "One side, at least, has this field's value in the other field.",
            "({{ l }} = {{ other_r }} OR {{ r }} = {{ other_l }})",
            other=True,
            passes_equal=False,
        ),
        Comparator(
            "nickname",
            ("text",),
            "Two forms of one English given name, such as Bill and William.",
            "({{ l }} = {{ r }})",
            form="full_name",
            passes_equal=False,
        ),
        Comparator(
            "starts_alike",
            ("text",),
            "One value is the start of the other: an initial, a short form, or text that was cut off.",
            "({{ d.starts_with(l, r) }} OR {{ d.starts_with(r, l) }})",
        ),
        Comparator(
            "same_start",
            _STRINGS,
            "The number of characters at the start that agree.",
            "{{ l }} = {{ r }}",
            form="start",
            operator=">=",
            whole=True,
        ),
        Comparator(
            "same_end",
            _STRINGS,
            "The number of characters at the end that agree.",
            "{{ l }} = {{ r }}",
            form="end",
            operator=">=",
            whole=True,
        ),
        Comparator(
            "day_month_swapped",
            ("date",),
            "The same year, and the same day and month in either order.",
            "{{ l }} = {{ r }}",
            form="unordered",
        ),
    )
}
