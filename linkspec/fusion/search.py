"""Learn a graph on each file with pgmpy's hill climbing, and join the graphs on the common fields."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set
from graphlib import TopologicalSorter
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd
from pgmpy.base import DAG
from pgmpy.causal_discovery import ExpertKnowledge, HillClimbSearch

from linkspec.fusion.data import Arc, Sample, Study
from linkspec.fusion.network import ancestors, parents_of
from linkspec.fusion.replicates import bootstrap
from linkspec.fusion.scores import Score, steady_effect
from linkspec.fusion.structure import LEARNED_CELLS, Graph, Knowledge, with_rules

RESTARTS = 3
BOOTSTRAPS = 10  # of each file, for `join average`
SEARCH_CELLS = 100_000  # hill climbing sees at most so many cells of a file
WEAK_ARC_LEVEL = 1e-3
WEAK_ARC_ROWS = 10  # that each combination of parents must keep, on average
_TEST_CELLS = 600  # the largest two-way table whose covariance is worth inverting


def learn(study: Study, knowledge: Knowledge, join: str, seed: int) -> Graph:
    """No arc of the result runs between fields of different files."""
    search, common = _Search(study, knowledge, np.random.default_rng([seed, 1])), study.common
    by_file: list[frozenset[Arc]] = []
    dropped: list[Arc] = []
    if join == "pooled":
        arcs = search.best(study.pooled, common)
    else:
        if join == "average":
            samples = (search.resampled(file) for file in study.files for _ in range(BOOTSTRAPS))
            graphs = [frozenset(search.best(sample, common, quick=True)) for sample in samples]
        else:
            graphs = by_file = [frozenset(search.best(file, common)) for file in study.files]
        least = {"union": 1, "intersection": len(graphs), "average": len(graphs) / 2}[join]
        arcs, dropped = search.merge(graphs, least)
    for owner, file in enumerate(study.files):
        arcs |= search.best(file, study.owned_by(owner), common)
    return Graph(with_rules(study, arcs), tuple(by_file), tuple(dropped))


class Climber(HillClimbSearch):
    """pgmpy lists moves in a set's order, and looks for cycles by listing paths, which can take for ever."""

    def _legal_operations_dag(
        self, model: DAG, scoring_method: Score, forbidden_edges: Set[Arc], required_edges: Set[Arc], **_: Any
    ) -> Iterator[tuple[tuple[str, Arc], float]]:
        """Each move that leaves no cycle, with its gain. Of equal gains the first is taken."""
        parents = {v: frozenset(model.predecessors(v)) for v in model}
        above: dict[int, frozenset[int]] = {}
        for v in TopologicalSorter(parents).static_order():
            above[v] = parents[v].union(*(above[u] for u in parents[v]))
        now = {v: scoring_method.local_score(v, parents[v]) for v in model}

        def gain(u: int, v: int) -> float:
            return scoring_method.local_score(v, parents[v] ^ {u}) - now[v]

        for u, v in permutations(sorted(model), 2):
            if u not in parents[v]:
                if (u, v) not in forbidden_edges and v not in above[u]:
                    yield ("+", (u, v)), gain(u, v)
            elif (u, v) not in required_edges:
                yield ("-", (u, v)), gain(u, v)
                if (v, u) not in forbidden_edges and not any(u in above[other] for other in parents[v]):
                    yield ("flip", (u, v)), gain(u, v) + gain(v, u)


class _Search:
    def __init__(self, study: Study, knowledge: Knowledge, random: np.random.Generator) -> None:
        self.study = study
        self.knowledge = knowledge
        self.random = random

    def resampled(self, file: Sample) -> Sample:
        sample = self._reduced(file, self.study.common).thinned(SEARCH_CELLS)
        return sample.reweighted(bootstrap(sample, self.random))

    def best(
        self, sample: Sample, children: Sequence[int], fixed: Sequence[int] = (), quick: bool = False
    ) -> set[Arc]:
        """Arcs into `children`, from each other and from `fixed`."""
        nodes = [*fixed, *children]
        open_arcs = [
            arc
            for arc in permutations(nodes, 2)
            if arc[1] in children and self.knowledge.permits(self.study, arc)
        ]
        if not open_arcs:
            return set()
        required = self.knowledge.required.intersection(open_arcs)
        knowledge = ExpertKnowledge(
            forbidden_edges=sorted(set(permutations(nodes, 2)).difference(open_arcs)),
            required_edges=sorted(required),
        )
        sample = self._reduced(sample, nodes)
        score = Score(sample.thinned(SEARCH_CELLS), self.study.variables)

        def climb(start: Iterable[Arc]) -> tuple[float, set[Arc]]:
            graph = DAG()
            graph.add_nodes_from(nodes)
            graph.add_edges_from(sorted(self._admit(start, set(required))[0]))
            climber = Climber(score, graph, 0, None, knowledge, "dag", show_progress=False)
            found = climber.fit(pd.DataFrame(np.zeros((2, len(nodes))), columns=nodes)).causal_graph_
            return score.score(found), {(int(parent), int(child)) for parent, child in found.edges}

        best = climb(())
        if quick:
            return best[1]
        starts = RESTARTS if len(children) > 1 else 0
        if math.prod(self.study.shape(fixed)) * max(self.study.shape(children)) <= min(
            LEARNED_CELLS, sample.rows.sum()
        ):
            # From above, the search finds parents that matter only together.
            whole = open_arcs if fixed or len(nodes) <= 8 else []
            best = max(best, climb(whole), key=lambda found: found[0]) if whole else best
        for _ in range(starts):
            turned = [arc[::-1] if self.random.random() < 0.5 else arc for arc in sorted(best[1])]
            best = max(best, climb(arc for arc in turned if arc in open_arcs), key=lambda found: found[0])
        return self._with_weak_arcs(sample, best[1], open_arcs)

    def merge(self, graphs: Sequence[frozenset[Arc]], least: float) -> tuple[set[Arc], list[Arc]]:
        """Join fields that are neighbours in `least` of the graphs, whichever way the arc runs in each.

        Arcs enter by how many graphs have them, then by their score alone on the pooled rows.
        """
        common = self.study.common
        votes = Counter(arc for graph in graphs for arc in graph)
        score = Score(self._reduced(self.study.pooled, common), self.study.variables)
        wanted = [arc for arc in votes if votes[arc] + votes[arc[::-1]] >= least]
        wanted.sort(key=lambda arc: (-votes[arc], -score.local_score(arc[1], arc[:1]), arc))
        return self._admit(wanted, {arc for arc in self.knowledge.required if arc[1] in common})

    def _admit(self, wanted: Iterable[Arc], arcs: set[Arc]) -> tuple[set[Arc], list[Arc]]:
        dropped = []
        for arc in wanted:
            if arc not in arcs and self._has_room(arcs, arc):
                arcs.add(arc)
            elif arc not in arcs:
                dropped.append(arc)
        return arcs, dropped

    def _has_room(self, arcs: set[Arc], arc: Arc) -> bool:
        parent, child = arc
        parents = parents_of(range(len(self.study.variables)), arcs)
        cells = math.prod(self.study.shape((*parents[child], *arc)))
        fits = self.study.variables[child].is_number or cells <= LEARNED_CELLS
        return fits and child not in ancestors(parents, [parent])

    def _with_weak_arcs(self, sample: Sample, arcs: set[Arc], open_arcs: Sequence[Arc]) -> set[Arc]:
        """A score charges a parent for every interaction, and so drops weak ones that shift a joined table.

        Add those whose plain effect is beyond doubt, strongest first, while there are rows to spare.
        """
        variables = self.study.variables
        for child in sorted({child for _, child in open_arcs if not variables[child].is_number}):
            others = [
                u for u, v in open_arcs if v == child and math.prod(self.study.shape((u, v))) <= _TEST_CELLS
            ]
            while others:
                parents = sorted(u for u, v in arcs if v == child)
                others = [u for u in others if u not in parents and self._has_room(arcs, (u, child))]
                tests = {u: steady_effect(sample, variables, child, parents, u) for u in others}
                others = [
                    u for u, (p, _, rows) in tests.items() if p < WEAK_ARC_LEVEL and rows >= WEAK_ARC_ROWS
                ]
                if others:
                    arcs.add((min(others, key=lambda u: (tests[u][0], -tests[u][1])), child))
        return arcs

    def _reduced(self, sample: Sample, fields: Sequence[int]) -> Sample:
        return sample if any(self.study.variables[v].is_number for v in fields) else sample.project(fields)
