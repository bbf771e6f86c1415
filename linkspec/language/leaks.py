"""Ids and truth are never evidence in silence. A real identifier may be both, so this is no error."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from linkspec.language.diagnostics import Diagnostic
from linkspec.language.expressions import columns_in
from linkspec.language.outline import Outline
from linkspec.language.spec import Field, Source
from linkspec.language.syntax import span, tokens


def leak_warnings(
    evidence: Iterable[Field], sources: Mapping[str, Source], outline: Outline
) -> Iterator[Diagnostic]:
    """At most one for each field that is compared, or used in a key."""
    for field in evidence:
        where = span(tokens(outline.fields[field.name], "NAME")[0])
        read = [
            (sources[name], column) for name, value in field.values.items() for column in columns_in(value)
        ]
        of_truth = [(source, c) for source, c in read if source.truth and c in columns_in(source.truth)]
        of_id = [(source, c) for source, c in read if c == source.id]
        for source, column in (of_truth or of_id)[:1]:
            start = f"the field `{field.name}` is evidence, and reads `{column}`"
            if of_truth:
                message = f"{start}, which gives the `truth` of `{source.name}` that the run is scored by"
                fix = "leave the field out of comparisons and keys, or remove `truth`"
            else:
                message = f"{start}, the `id` of `{source.name}`, though ids may agree just by numbering"
                fix = "leave the field out; or, if it is a real identifier, choose another `id` or none"
            yield Diagnostic(message, where, fix)
