"""Test independence on rows that show Y and Z together, and decide which arcs run between the files."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import chdtrc

from linkspec.errors import InputError
from linkspec.fusion.coupling import Coupling
from linkspec.fusion.data import Arc, Floats, Rule, Sample, Study
from linkspec.fusion.fit import fit_node
from linkspec.fusion.moments import inverse
from linkspec.fusion.network import Network, Table, ancestors, topological
from linkspec.fusion.structure import LEARNED_CELLS, Knowledge

LEVEL = 0.05  # shared among all the pairs tested
_LABELS_TESTED = 20  # of a category: the commonest
_BLOCK = 10_000


@dataclass(frozen=True)
class Verdict:
    first: int
    second: int
    rows: float
    statistic: float
    freedom: int
    p_value: float
    rejected: bool


def verdicts(study: Study, network: Network) -> list[Verdict]:
    """For each pair of fields of different files: do their residuals, given their parents, go together?"""
    sample = study.auxiliary
    if sample is None:
        return []
    owners = {v: study.variables[v].owner for v in sorted(sample.codes) if v not in study.common}
    residuals = {v: _residuals(study, network, sample, v) for v in owners}
    pairs = [(u, v) for u, v in combinations(owners, 2) if owners[u] != owners[v]]
    found = []
    for u, v in pairs:
        cells = np.flatnonzero(~np.isnan(residuals[u][:, 0] + residuals[v][:, 0]) & (sample.weight > 0))
        if not len(cells):
            continue
        first, second = (
            r - np.average(r, axis=0, weights=sample.weight[cells])
            for r in (residuals[u][cells], residuals[v][cells])
        )
        total = ((first * sample.weight[cells, None]).T @ second).ravel()
        covariance = np.zeros((len(total), len(total)))
        for block in np.array_split(np.arange(len(cells)), len(cells) // _BLOCK + 1):
            products = (first[block, :, None] * second[block, None, :]).reshape(len(block), -1)
            covariance += (products * sample.squares[cells[block], None]).T @ products
        precision = inverse(covariance)
        statistic, freedom = float(total @ precision @ total), round(float((precision * covariance).sum()))
        p_value = float(chdtrc(freedom, statistic)) if freedom else 1.0
        rows = float(sample.rows[cells].sum())
        found.append(Verdict(u, v, rows, statistic, freedom, p_value, p_value < LEVEL / len(pairs)))
    return found


def crossing_rules(study: Study) -> list[Rule]:
    """The rules that tie categories of different files together."""
    specific = [[study.variables[v] for v in rule.fields if v not in study.common] for rule in study.rules]
    return [
        rule
        for rule, fields in zip(study.rules, specific, strict=True)
        if len({field.owner for field in fields}) > 1 and not any(field.is_number for field in fields)
    ]


def plan(study: Study, network: Network, knowledge: Knowledge, tests: list[Verdict]) -> list[Coupling]:
    """The arcs that are required, that a rule needs, and that a test calls for; parents first."""
    variables = study.variables
    parents = {v: set(found) for v, found in network.parents.items()}

    def graph() -> dict[int, tuple[int, ...]]:
        return {v: tuple(found) for v, found in parents.items()}

    def is_foreign(parent: int, child: int) -> bool:
        return variables[parent].owner not in (None, variables[child].owner)

    associated: list[Arc] = []
    for parent, child in sorted(arc for arc in knowledge.required if is_foreign(*arc)):
        text = f"`require {variables[parent].name} -> {variables[child].name}`"
        if not any({test.first, test.second} == {parent, child} for test in tests):
            raise InputError(
                f"{text} joins two files, and no auxiliary row shows both fields", "remove the line"
            )
        if child in ancestors(graph(), [parent]):
            raise InputError(f"{text} closes a cycle with the arcs that were learned", "turn it round")
        parents[child].add(parent)
        associated.append((parent, child))
    order = topological(graph())
    for rule in crossing_rules(study):
        last = max((v for v in rule.fields if v not in study.common), key=order.index)
        parents[last] |= set(rule.fields) - {last}
    for test in sorted(
        (test for test in tests if test.rejected), key=lambda test: (test.p_value, -test.statistic)
    ):
        ways = [(test.first, test.second), (test.second, test.first)]
        for parent, child in sorted(
            ways, key=lambda arc: (variables[arc[0]].is_number, variables[arc[0]].owner)
        ):
            cells = math.prod(study.shape({*parents[child], parent, child}))
            fits = variables[child].is_number or (
                cells <= 4 * LEARNED_CELLS and not variables[parent].is_number
            )
            if (
                fits
                and (parent, child) not in knowledge.forbidden
                and child not in ancestors(graph(), [parent])
            ):
                parents[child].add(parent)
                associated.append((parent, child))
                break
    couplings = []
    for child in topological(graph()):
        if foreign := tuple(sorted(v for v in parents[child] if is_foreign(v, child))):
            context = parents[child].difference(foreign)
            # Given these too, the child's own distribution is as its file has it.
            above = [v for v in ancestors(graph(), foreign) if v not in study.common]
            for v in sorted({u for field in above for u in parents[field] if u in study.common}):
                cells = math.prod(study.shape({*context, *foreign, v, child}))
                fits = variables[child].is_number or cells <= LEARNED_CELLS
                if fits and (v, child) not in knowledge.forbidden:
                    context.add(v)
            terms = tuple((v,) for v in foreign if (v, child) in associated)
            couplings.append(Coupling(child, tuple(sorted(context)), foreign, terms))
    return couplings


def _residuals(study: Study, network: Network, sample: Sample, v: int) -> Floats:
    """Of each cell, given those of its parents that the auxiliary rows have; NaN where one is missing."""
    parents = tuple(u for u in network.parents[v] if u in sample.codes)
    node, length = fit_node(study, v, parents), len(sample.weight)
    codes = {u: np.maximum(sample.codes[u], 0) for u in (*parents, v)}
    if isinstance(node, Table):
        residuals = -node.given(codes, length)
        residuals[np.arange(length), codes[v]] += 1
        counts = sample.counts([v], study.shape([v]))
        residuals = residuals[:, np.argsort(-counts, kind="stable")[:_LABELS_TESTED]]
    else:
        values = {
            u: study.variables[u].centre + study.variables[u].scale * means
            for u, means in sample.means.items()
        }
        residuals = (values[v] - node.mean(codes, values, length))[:, None] / study.variables[v].scale
    return np.where(sample.complete((*parents, v))[:, None], residuals, np.nan)
