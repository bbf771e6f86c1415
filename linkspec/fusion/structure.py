"""The graph of the joined network, before any arc runs between files."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations

from linkspec.fusion.data import Arc, Study
from linkspec.fusion.network import Parents, parents_of, topological

LEARNED_CELLS = 200_000  # the largest table that the search itself proposes


@dataclass(frozen=True)
class Knowledge:
    required: frozenset[Arc] = frozenset()
    forbidden: frozenset[Arc] = frozenset()

    def permits(self, study: Study, arc: Arc) -> bool:
        """Whether one file can show the arc, and the spec allows it."""
        parent, child = (study.variables[v] for v in arc)
        if parent.owner not in (None, child.owner) or arc in self.forbidden:
            return False
        # Among fields that are observed together, the arc from the category to the number says as much.
        backwards = parent.is_number and not child.is_number and parent.owner == child.owner
        return arc in self.required or not backwards


@dataclass(frozen=True)
class Graph:
    parents: Parents
    by_file: tuple[frozenset[Arc], ...] = ()  # the arcs among common fields that each file gave alone
    dropped: tuple[Arc, ...] = ()  # left out of the join, as they closed a cycle or outgrew a table


def saturated(study: Study, knowledge: Knowledge) -> Graph:
    """Every arc that is permitted, from common fields to own ones and from categories to numbers."""
    variables = study.variables
    every = sorted(range(len(variables)), key=lambda v: (v not in study.common, variables[v].is_number))
    order = _respecting(every, [arc for arc in knowledge.required if knowledge.permits(study, arc)])
    arcs = [arc for arc in combinations(order, 2) if knowledge.permits(study, arc)]
    return Graph(with_rules(study, arcs))


def _respecting(order: Sequence[int], arcs: Iterable[Arc]) -> list[int]:
    """`order`, changed only as far as `arcs` need."""
    ranked = parents_of(
        range(len(order)), [(order.index(parent), order.index(child)) for parent, child in arcs]
    )
    return [order[at] for at in topological(ranked)]


def with_rules(study: Study, arcs: Iterable[Arc]) -> Parents:
    """A zero must lie in one table: the last field of a rule within a file gets the others as parents."""
    variables = study.variables
    parents = parents_of(range(len(variables)), arcs)
    every = sorted(parents, key=lambda v: (variables[v].owner is not None, not variables[v].is_number))
    order = _respecting(every, [(parent, v) for v in parents for parent in parents[v]])
    for rule in study.rules:
        last = max(rule.fields, key=order.index)
        in_one_file = all(variables[v].owner in (None, variables[last].owner) for v in rule.fields)
        if in_one_file and not any(
            variables[v].is_number and variables[v].owner is not None for v in rule.fields
        ):
            parents[last] = tuple(sorted({*parents[last], *rule.fields} - {last}))
    return parents
