"""Statements to a `Spec`: calls each part's check in order, then checks the parts against each other."""

from __future__ import annotations

from pathlib import Path
from typing import cast

from lark import Tree

from linkspec import limits
from linkspec.language.blocks import check_blocks, check_choose
from linkspec.language.comparisons import check_comparisons, compare_statements
from linkspec.language.diagnostics import Mistake
from linkspec.language.expressions import fields_in
from linkspec.language.fields import Fields
from linkspec.language.fusing import FuseChecker, auxiliary_sources, fused_sources
from linkspec.language.leaks import leak_warnings
from linkspec.language.names import as_typed
from linkspec.language.outline import Outline
from linkspec.language.probabilities import check_belief, check_bounds
from linkspec.language.sources import ColumnsOf, check_source
from linkspec.language.spec import DEFAULT_SEED, Cardinality, Link, Spec
from linkspec.language.syntax import (
    branches,
    canonical,
    keyword,
    line_of,
    mistake,
    text_of,
    tokens,
    whole_number,
)

_LINKAGE_RULES = ("compare", "prior", "block", "accept", "choose", "errors")


def check(outline: Outline, folder: Path, columns_of: ColumnsOf) -> Spec:
    """The result is sound only if nothing has been added to the outline's report."""
    report = outline.report
    opened = {name: check_source(name, outline, columns_of) for name in outline.sources}

    link = fuse = choose = prior = None
    if statement := outline.only("link"):
        link = _check_link(statement, outline)
    dedupe = _check_dedupe(outline, link)
    linked = tuple(dict.fromkeys((*(link.sources if link else ()), *dedupe)))
    fused: tuple[str, ...] = ()
    auxiliary: list[str] = []
    if fusing := outline.only("fuse"):
        with report.part():
            fused, auxiliary = fused_sources(fusing, outline), auxiliary_sources(fusing, outline)
    used = tuple(dict.fromkeys((*linked, *fused, *auxiliary))) or tuple(opened)
    fields = Fields(outline, {name: record for name, (_, record) in opened.items()}, used)

    written = compare_statements(outline)
    compared = [name for name in outline.fields if name not in written or not tokens(written[name], "NEVER")]
    if fusing:
        compared = [
            name
            for name in compared
            if name in written or (linked and all(fields.has(name, s) for s in linked))
        ]
    comparisons = check_comparisons(outline, written, compared)
    blocks, accepts = check_blocks(outline)
    evidence = [level.test for comparison in comparisons for level in comparison.levels if level.test]
    evidence += [key.value for block in (*blocks, *accepts) for key in block.keys]
    needed = dict.fromkeys([*compared, *(name for expr in evidence for name in fields_in(expr))])
    for name in needed:
        fields.require(name, linked)

    bounds, seed = check_bounds(outline), DEFAULT_SEED
    with report.part():
        if statement := outline.only("choose"):
            choose = check_choose(statement, blocks, bounds, outline.complete)
    with report.part():
        if statement := outline.only("prior"):
            prior = check_belief(branches(statement)[0], "p")
    with report.part():
        if statement := outline.only("seed"):
            seed = whole_number(tokens(statement)[1], "the seed", 0, limits.MAX_SEED)
    if fusing and fused:
        fuse = FuseChecker(fusing, fused, outline, fields, needed if linked else ()).check(link)

    sources = {name: source for name, (source, _) in opened.items()}
    weighed = [field for name, field in fields.checked.items() if linked and name in needed]
    spec = Spec(
        name=report.name,
        folder=folder,
        text=report.text,
        sources=sources,
        fields=fields.checked,
        comparisons=tuple(comparisons),
        link=link,
        dedupe=dedupe,
        accepts=accepts,
        blocks=blocks,
        choose=choose,
        prior=prior,
        bounds=bounds,
        fuse=fuse,
        seed=seed,
        warnings=tuple(leak_warnings(weighed, sources, outline)),
    )
    if outline.complete and outline.statements:
        with report.part():
            _check_purpose(spec, outline)
    return spec


def _check_link(statement: Tree, outline: Outline) -> Link:
    names = tokens(statement, "NAME")
    cardinality = next((canonical(token) for token in tokens(statement, "CARDINALITY")), "many-to-many")
    distinct = {text_of(name): name for name in reversed(names)}
    with outline.report.part():
        if len(distinct) == 1:
            fix = f"name a second source; to find pairs within this one, write `dedupe {names[0]}`"
            raise mistake(names[-1], "`link` needs two different sources", fix)
        if cardinality == "one-to-many":
            fix = f"swap the sources: `link {', '.join(reversed(names))} many-to-one`"
            raise mistake(tokens(statement)[-1], "there is no `one-to-many`", fix)
        if cardinality == "many-to-one" and len(names) > 2:
            fix = "link two sources, or use `one-to-one` or `many-to-many`"
            raise mistake(tokens(statement)[-1], "`many-to-one` needs exactly two sources", fix)
    sources = outline.known(names if len(distinct) > 1 else names[:1], "source")
    return Link(tuple(sources), cast(Cardinality, cardinality), line_of(statement))


def _check_dedupe(outline: Outline, link: Link | None) -> tuple[str, ...]:
    named = outline.known((name for line in outline.all("dedupe") for name in tokens(line, "NAME")), "source")
    for source, token in named.items():
        with outline.report.part():
            if link and source not in link.sources:
                message = (
                    f"beside a `link`, only linked sources can be deduplicated, and `{source}` is not one"
                )
                raise mistake(token, message, "add it to the `link`, or deduplicate it in a spec of its own")
    return tuple(named)


def _check_purpose(spec: Spec, outline: Outline) -> None:
    linking = [*outline.all("link"), *outline.all("dedupe")]
    if linking:
        if not spec.comparisons:
            fix = "declare a field that every linked source has, as `field surname: family_name`"
            raise mistake(linking[0], "there is no field to compare", fix)
    elif outline.all("fuse"):
        for statement in outline.statements:
            if statement.data in _LINKAGE_RULES and not tokens(statement, "NEVER"):
                with outline.report.part():
                    message = f"`{keyword(statement)}` is about linkage, and this spec links nothing"
                    raise mistake(statement, message, "remove it, or add a `link`")
    elif spec.sources or not spec.comparisons:
        raise _nothing_to_do(spec, outline)
    elif not outline.report.diagnostics:
        _check_all_given(spec, outline)


def _nothing_to_do(spec: Spec, outline: Outline) -> Mistake:
    names = [as_typed(name) for name in spec.sources]
    fix = "declare a `source`, and `link`, `dedupe` or `fuse`"
    if len(names) == 1:
        fix = f"add `dedupe {names[0]}`"
    elif names:
        fix = f"add `link {', '.join(names)}`; or `dedupe` or `fuse` them"
    return mistake([outline.statements[0], *outline.sources.values()][-1], "this spec has nothing to do", fix)


def _check_all_given(spec: Spec, outline: Outline) -> None:
    """With no source there is nothing to estimate from, but a model that is given in full can be planned."""
    fix = "declare sources and `link` or `dedupe` them; or fix every m, u and p with `=`"
    for comparison in spec.comparisons:
        chances = [chance for level in comparison.levels if level.test for chance in (level.m, level.u)]
        if not all(chance and chance.fixed for chance in chances):
            message = f"there is no source from which to estimate m and u for `{comparison.field}`"
            raise mistake(outline.fields[comparison.field], message, fix)
    if not (spec.prior and spec.prior.fixed):
        where = outline.only("prior") or outline.statements[0]
        raise mistake(
            where, "there is no source from which to estimate p", "add `prior p = …`, or " + fix.split(";")[0]
        )
