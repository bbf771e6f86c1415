"""The field types. Checker, compiler and docs all draw on this table."""

from __future__ import annotations

from dataclasses import dataclass

from linkspec.language.expressions import Kind

AS_IT_IS = "{{ x }}"


@dataclass(frozen=True)
class FieldType:
    """`clean` and `match` are templates over `x`.

    `clean` gives the value that expressions and outputs see. The linkage compares `match` of that.
    """

    name: str
    kind: Kind
    shared: bool  # different entities agree on such fields together, as a household does
    doc: str
    clean: str = AS_IT_IS
    keys: tuple[str, ...] = ("{field}",)  # candidate blocking keys, in spec syntax
    match: str = AS_IT_IS


def _cleaning(macro: str) -> str:
    return "{% import 'values/cleaning.sql.j2' as cleaning %}{{ cleaning." + macro + "(x) }}"


TYPES: dict[str, FieldType] = {
    field_type.name: field_type
    for field_type in (
        FieldType(
            "given_name",
            "text",
            False,
            "Case and accents are folded, apostrophes dropped, and other punctuation read as a space.",
            _cleaning("words"),
            ("{field}", "prefix({field}, 1)", "prefix({field}, 3)", "soundex({field})"),
        ),
        FieldType(
            "family_name",
            "text",
            True,
            "Cleaned as `given_name` is.",
            _cleaning("words"),
            ("{field}", "prefix({field}, 3)", "suffix({field}, 4)", "soundex({field})"),
        ),
        FieldType(
            "name",
            "text",
            False,
            "A whole name, or an organisation's. Cleaned as `given_name` is.",
            _cleaning("words"),
            (
                "{field}",
                "prefix({field}, 4)",
                "suffix({field}, 4)",
                "rare_words({field}, 1)",
                "rare_words({field})",
            ),
        ),
        FieldType(
            "text",
            "text",
            False,
            "Free text. Cleaned as `given_name` is.",
            _cleaning("words"),
            (
                "{field}",
                "prefix({field}, 4)",
                "prefix({field}, 8)",
                "rare_words({field}, 1)",
                "rare_words({field})",
            ),
        ),
        FieldType(
            "code",
            "text",
            False,
            "An identifier. Only letters and digits count, in any case; `007` is not `7`.",
            _cleaning("code"),
            ("{field}", "prefix({field}, 4)", "suffix({field}, 4)"),
        ),
        FieldType(
            "category",
            "text",
            False,
            "A label, kept as typed but trimmed. Linkage compares labels in any case.",
            _cleaning("label"),
            match=_cleaning("label_match"),
        ),
        FieldType(
            "number",
            "number",
            False,
            "A number in any of the usual spellings.",
            keys=("{field}", "{field} within 2%", "{field} within 10%", "{field} within 30%"),
        ),
        FieldType(
            "date",
            "date",
            False,
            "A date in any of the usual spellings. The digits of an impossible date are still compared.",
            keys=(
                "{field}",
                "year({field})",
                "month({field}) * 100 + day({field})",
                "{field} within 7",
                "{field} within 30",
            ),
        ),
        FieldType(
            "email",
            "text",
            False,
            "Lower case, without spaces, `mailto:` or a display name.",
            _cleaning("email"),
            ("{field}", 'split({field}, "@", 1)'),
        ),
        FieldType(
            "phone",
            "text",
            True,
            "The digits alone.",
            _cleaning("phone"),
            ("{field}", "suffix({field}, 7)"),
        ),
        FieldType(
            "address",
            "text",
            True,
            "Cleaned as `given_name` is, with common English words shortened: `street` to `st`, and so on.",
            _cleaning("address"),
            ("{field}", "prefix({field}, 6)", "longest_word({field})"),
        ),
        FieldType(
            "postcode",
            "text",
            True,
            "Cleaned as `code` is, so spaces do not count.",
            _cleaning("code"),
            ("{field}", "prefix({field}, 3)"),
        ),
        FieldType(
            "place",
            "text",
            True,
            "A town, region or country. Cleaned as `given_name` is.",
            _cleaning("words"),
            ("{field}", "prefix({field}, 4)"),
        ),
        FieldType(
            "list",
            "list",
            False,
            "Items parted by `;`, `|` or `,`, in brackets or not. "
            "Order, repeats, case and accents do not count.",
            _cleaning("items"),
        ),
        FieldType(
            "point",
            "point",
            False,
            "`point(lat, lon)`, or text such as `51.5, -0.12`, in degrees.",
            keys=("grid({field}, 0.001)", "grid({field}, 0.01)", "grid({field}, 0.1)"),
        ),
    )
}
