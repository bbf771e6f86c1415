"""Checks the `fuse` group. X is the common fields; Y and Z are those that one source has alone."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any

from lark import Token, Tree

from linkspec import limits
from linkspec.catalogue.types import TYPES
from linkspec.language.diagnostics import Mistake
from linkspec.language.expressions import Expr, Kind, fields_in
from linkspec.language.fields import Fields
from linkspec.language.kinds import A_KIND
from linkspec.language.names import as_typed, listing, nearest
from linkspec.language.outline import Outline
from linkspec.language.pairs import FieldTyper
from linkspec.language.spec import Fuse, Link
from linkspec.language.syntax import (
    Node,
    branches,
    keyword,
    leaves,
    line_of,
    mistake,
    text_of,
    tokens,
    whole_number,
)

SETTINGS = {
    "pool": ("weight", "size"),
    "join": ("pooled", "union", "intersection", "average"),
    "structure": ("learned", "saturated"),
}
_Arc = tuple[str, str]


def fused_sources(statement: Tree, outline: Outline) -> tuple[str, ...]:
    names = tokens(statement, "NAME")
    known = tuple(outline.known(names, "source"))
    if len(names) < 2:
        raise mistake(names[-1], "`fuse` needs two sources or more", "name another, after a comma")
    if len(known) < len(names):
        raise Mistake
    return known


def auxiliary_sources(statement: Tree, outline: Outline) -> list[str]:
    """`auxiliary links` means the links, even if a source has that name; backticks then name the source."""
    names = [_names(clause)[0] for clause in _clauses(statement, "auxiliary")]
    return [text_of(name) for name in names if name != "links" and text_of(name) in outline.sources]


def _clauses(statement: Tree, word: str) -> list[Tree]:
    return [clause for clause in branches(statement) if keyword(clause) == word]


def _names(clause: Tree) -> list[Token]:
    return tokens(clause, "NAME")


class FuseChecker:
    """`identifiers` are the fields that the spec's linkage uses."""

    def __init__(
        self,
        statement: Tree,
        sources: Sequence[str],
        outline: Outline,
        fields: Fields,
        identifiers: Collection[str],
    ) -> None:
        self.statement, self.sources, self.outline, self.fields = statement, tuple(sources), outline, fields
        self.identifiers = identifiers
        self.part = outline.report.part
        listed = [name for clause in self._clauses("common") for name in _names(clause)]
        self.common = outline.known(listed, "field")
        self.knows_common = bool(listed) and len(self.common) == len(listed)

    def check(self, link: Link | None) -> Fuse:
        self._check_roles()
        found: dict[str, Any] = {}
        for word, choices in SETTINGS.items():
            with self.part():
                if clause := self.outline.once(self._clauses(word)):
                    found[word] = _choice(_names(clause)[0], word, choices)
        with self.part():
            found |= self._auxiliary(link)
        with self.part():
            found |= self._impute()
        with self.part():
            found |= self._arcs()
        for word, key, check in (
            ("impossible", "impossible", self._impossible),
            ("table", "tables", self._table),
            ("correlation", "correlations", self._correlation),
        ):
            results = []
            for clause in self._clauses(word):
                with self.part():
                    results.append(check(clause))
            found[key] = tuple(dict.fromkeys(results))
        return Fuse(self.sources, tuple(self.common), line_of(self.statement), **found)

    def _clauses(self, word: str) -> list[Tree]:
        return _clauses(self.statement, word)

    def _kind(self, field: str) -> Kind:
        return TYPES[self.outline.field_types[field]].kind

    def _holders(self, field: str) -> list[str]:
        return [source for source in self.sources if self.fields.has(field, source)]

    def _owner(self, field: str) -> str | None:
        """The one source that has a field of Y or Z."""
        holders = self._holders(field)
        return holders[0] if len(holders) == 1 and field not in self.common else None

    def _check_roles(self) -> None:
        with self.part():
            if not self._clauses("common"):
                fix = "list the fields that they all have, as `common age, sex`"
                raise mistake(self.statement, "nothing ties the sources together", fix)
        in_network = [field for field in self.outline.fields if field in self.common or self._owner(field)]
        with self.part():
            if len(in_network) > limits.MAX_FUSED_FIELDS:
                message = f"`fuse` has {len(in_network)} fields; the limit is {limits.MAX_FUSED_FIELDS}"
                raise mistake(self.statement, message, "leave out the fields that the result does not need")
        for field, statement in self.outline.fields.items():
            name, kind = tokens(statement, "NAME")[0], self._kind(field)
            with self.part():
                if field in in_network:
                    if field in self.common:
                        self.fields.require(field, self.sources)
                    if kind in ("list", "point"):
                        message = f"{A_KIND[kind]} cannot be in a network"
                        raise mistake(self.common.get(field, name), message, "use a category")
                elif self._is_stray(field) and field not in self.identifiers and self.outline.complete:
                    group = f"{{ {as_typed(self.sources[0])} = … }}"
                    fix = f"add it to `common`, or give it to one source: `{group}`"
                    holders = listing(self._holders(field))
                    raise mistake(name, f"{holders} each have `{field}`, but it is not listed as common", fix)

    def _is_stray(self, field: str) -> bool:
        in_several = len(self._holders(field)) >= 2 and self.fields.is_certain(field)
        return in_several and self.knows_common and field not in self.common

    def _check_in_network(self, field: str, node: Node) -> None:
        if not self._holders(field):
            self.fields.require(field, self.sources)
        elif self._is_stray(field) and field in self.identifiers:
            message = f"`{field}` is an identifier of the linkage, so it stays out of the network"
            raise mistake(node, message, "add it to `common`, or leave it out here")

    def _network_fields(self, clause: Tree) -> dict[str, Token]:
        known = self.outline.known(_names(clause), "field")
        for field, token in known.items():
            self._check_in_network(field, token)
        if len(known) < len(_names(clause)):
            raise Mistake
        return known

    def _table(self, clause: Tree) -> tuple[str, ...]:
        known = self._network_fields(clause)
        for field, token in known.items():
            if (kind := self._kind(field)) != "text":
                fix = "give it the type `category`"
                if kind == "number":
                    fix += (
                        f", in bands if need be: `bin({as_typed(field)}, 10, 20)`; or ask for a `correlation`"
                    )
                raise mistake(token, f"a table needs categories, and `{field}` is {A_KIND[kind]}", fix)
        return tuple(known)

    def _correlation(self, clause: Tree) -> tuple[str, ...]:
        if len(_names(clause)) != 2:
            raise mistake(clause, "a correlation is between two fields", "write a line for each pair")
        known = self._network_fields(clause)
        for field, token in known.items():
            if (type_name := self.outline.field_types[field]) != "number":
                message = f"a correlation needs numbers, and `{field}` has the type `{type_name}`"
                raise mistake(token, message, "give it the type `number`, or ask for a `table`")
        return tuple(known)

    def _impossible(self, clause: Tree) -> Expr:
        node = branches(clause)[0]
        condition = FieldTyper(self.outline.field_types, self.outline.is_excused).check(node, "boolean")
        if not fields_in(condition):
            raise mistake(node, "this condition names no field", "write fields without quotation marks")
        for field in fields_in(condition):
            self._check_in_network(field, next((t for t in leaves(node) if text_of(t) == field), node))
        return condition

    def _auxiliary(self, link: Link | None) -> dict[str, Any]:
        if not (clause := self.outline.once(self._clauses("auxiliary"))):
            return {}
        name, fused = _names(clause)[0], ", ".join(map(as_typed, self.sources))
        if name == "links":
            if not (link and len(set(self.sources) & set(link.sources)) >= 2) and self.outline.complete:
                message = "`auxiliary links` needs a `link` between sources that are fused"
                raise mistake(clause, message, f"add `link {fused}`, or name another source")
            return {"auxiliary_links": True}
        if (source := self.outline.source(name)) in self.sources:
            raise mistake(name, f"`{source}` is one of the sources being fused", "name another source")
        if self.outline.complete and all(map(self.fields.is_certain, self.outline.fields)):
            owners = {self._owner(field) for field in self.outline.fields if self.fields.has(field, source)}
            if len(owners - {None}) < 2:
                lacking = listing((other for other in self.sources if other not in owners), "or")
                fix = f"give it such a field: add `{as_typed(source)} = …` to that field's group"
                raise mistake(name, f"`{source}` has none of the fields that {lacking} has alone", fix)
        return {"auxiliary_source": source}

    def _impute(self) -> dict[str, Any]:
        if not (clause := self.outline.once(self._clauses("impute"))):
            return {}
        into = self.outline.known(_names(clause), "source")
        for source, token in into.items():
            if source not in self.sources:
                raise mistake(token, f"`{source}` is not being fused", f"name {listing(self.sources, 'or')}")
        draws = [
            whole_number(n, "the number of draws", 1, limits.MAX_DRAWS) for n in tokens(clause, "NUMBER")
        ]
        return {"impute_into": tuple(into), "draws": draws[0] if draws else 1}

    def _arcs(self) -> dict[str, Any]:
        arcs: dict[str, dict[_Arc, Tree]] = {"require": {}, "forbid": {}}
        for word, found in arcs.items():
            for clause in self._clauses(word):
                with self.part():
                    parent, child = self._network_fields(clause)
                    if word == "require":
                        self._check_direction(parent, child, clause)
                    elif (parent, child) in arcs["require"]:
                        related = (arcs["require"][parent, child], "required here")
                        message = "this arc is both required and forbidden"
                        raise mistake(clause, message, "keep one of them", "forbidden here", related)
                    found[parent, child] = clause
        graph: TopologicalSorter[str] = TopologicalSorter()
        for parent, child in arcs["require"]:
            graph.add(child, parent)
        try:
            graph.prepare()
        except CycleError as error:
            circle = error.args[1]
            message = f"the required arcs form a cycle: {' -> '.join(circle)}"
            raise mistake(arcs["require"][circle[-2], circle[-1]], message, "remove one of them") from None
        return {"required": tuple(arcs["require"]), "forbidden": tuple(arcs["forbid"])}

    def _check_direction(self, parent: str, child: str, clause: Tree) -> None:
        start, end = self._owner(parent), self._owner(child)
        if start and child in self.common:
            message = (
                f"no arc can run into the common field `{child}` from `{parent}`, which only `{start}` has"
            )
            raise mistake(
                clause, message, f"turn it round: `require {as_typed(child)} -> {as_typed(parent)}`"
            )
        if start and self._kind(parent) in ("number", "date") and self._kind(child) == "text":
            message = (
                f"`{parent}` is a number that only `{start}` has, so it cannot be a parent of a category"
            )
            raise mistake(clause, message, f"turn the arc round, or make `{parent}` a category with `bin`")
        if start and end and start != end and not self._clauses("auxiliary"):
            message = f"no source shows `{parent}` and `{child}` together, so this arc cannot be estimated"
            raise mistake(clause, message, "remove it, or add `auxiliary` rows that have both")


def _choice(token: Token, word: str, choices: Sequence[str]) -> str:
    if (name := text_of(token)) not in choices:
        match = nearest(name, choices)
        fix = f"did you mean `{match}`?" if match else f"write {listing(choices, 'or')}"
        raise mistake(token, f"`{name}` is not a choice for `{word}`", fix)
    return name
