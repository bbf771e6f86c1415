"""The levels that a field type brings when the spec has no `compare` for the field, in spec syntax."""

from __future__ import annotations

from collections.abc import Mapping

_DEFAULT_LEVELS: dict[str, tuple[str, ...]] = {
    "given_name": (
        "exact",
        "one_edit: damerau <= 1",
        "short_form: nickname or starts_alike",
        "swapped: swapped with {family_name}",
        "half_swapped: crossed with {family_name}",
        "close: jaro_winkler >= 0.88",
        "similar: jaro_winkler >= 0.75",
    ),
    "family_name": (
        "exact",
        "one_edit: damerau <= 1",
        "close: jaro_winkler >= 0.88",
        "similar: jaro_winkler >= 0.75",
    ),
    "name": (
        "exact",
        "close: jaro_winkler >= 0.94",
        "most_words: jaccard >= 0.6",
        "some_words: overlap >= 0.5",
    ),
    "text": ("exact", "cut_short: starts_alike", "most_words: jaccard >= 0.7", "some_words: jaccard >= 0.4"),
    "code": ("exact", "one_edit: damerau <= 1", "two_edits: levenshtein <= 2"),
    "category": ("exact",),
    "number": ("exact", "close: relative_difference <= 1%", "similar: relative_difference <= 10%"),
    "date": (
        "exact",
        "one_edit: damerau <= 1 or day_month_swapped",
        "same_year: same_start >= 4",
        "same_day: same_end >= 4",
    ),
    "email": ("exact", "close: levenshtein <= 2", "similar: jaro_winkler >= 0.88"),
    "phone": ("exact", "same_number: same_end >= 7", "one_edit: damerau <= 1"),
    "address": ("exact", "close: jaro_winkler >= 0.92", "similar: jaro_winkler >= 0.75"),
    "postcode": ("exact", "one_edit: damerau <= 1", "same_area: same_start >= 3"),
    "place": ("exact", "close: jaro_winkler >= 0.88"),
    "list": ("exact", "most_items: jaccard >= 0.5", "an_item: overlap >= 1"),
    "point": (
        "exact",
        "close: distance_km <= 0.1",
        "nearby: distance_km <= 1",
        "same_area: distance_km <= 10",
    ),
}


def default_levels(type_name: str, first_of_type: Mapping[str, str]) -> tuple[str, ...]:
    """The type's levels, without `else`.

    `first_of_type` maps a type to the first compared field that has it, as it would be typed. A level
    that needs a field of another type is left out where there is none.
    """
    levels = []
    for level in _DEFAULT_LEVELS[type_name]:
        try:
            levels.append(level.format_map(first_of_type))
        except KeyError:
            continue
    return tuple(levels)
