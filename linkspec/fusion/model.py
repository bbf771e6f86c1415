"""The stages of the method in order: parameters for a graph, then the arcs between files."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from linkspec.errors import InputError
from linkspec.fusion import auxiliary, non_response
from linkspec.fusion.cells import probabilities
from linkspec.fusion.coupling import Coupling, coupled, with_interactions
from linkspec.fusion.data import Floats, Study
from linkspec.fusion.fit import fit
from linkspec.fusion.impute import Donors, Imputer, Records, uniform
from linkspec.fusion.network import Network, Node, Regression, Table
from linkspec.fusion.replicates import bootstrap
from linkspec.fusion.structure import Graph, Knowledge

Pool = tuple[Records, Floats]  # a sample of one file's records, and their weights


@dataclass(frozen=True)
class Model:
    independent: Network  # with no arc between files: all that the files themselves say
    network: Network
    graph: Graph
    couplings: tuple[Coupling, ...] = ()
    completions: tuple[non_response.Completion, ...] = ()
    strain: float = 0.0  # the most that a field's distribution had to move to obey the rules
    fixed: bool = False  # the parameters come from other files, so these cannot say how sure they are


def fit_model(study: Study, graph: Graph, knowledge: Knowledge, seed: int) -> Model:
    independent = fit(study, graph.parents)
    completions = non_response.complete(study, independent, seed)
    network = independent = non_response.refit(study, independent, completions)
    couplings, strain = [], 0.0
    for planned in auxiliary.plan(study, network, knowledge, auxiliary.verdicts(study, network)):
        couplings.append(with_interactions(study, network, planned))
        network, moved = coupled(study, network, couplings[-1])
        strain = max(strain, moved)
    return Model(independent, network, graph, tuple(couplings), tuple(completions), strain)


def reused(study: Study, saved: Model, knowledge: Knowledge, seed: int) -> Model:
    """A saved model. On the files that it was fitted to, its draws can vary as they did in its own run."""
    _check_obeyed(study, saved.network, knowledge)
    try:
        independent = fit(study, saved.independent.parents)
    except InputError:
        return saved
    completions = non_response.complete(study, independent, seed)
    independent = non_response.refit(study, independent, completions)
    has_rows = study.auxiliary is not None or not any(coupling.terms for coupling in saved.couplings)
    if has_rows and all(_same(node, saved.independent.nodes[v]) for v, node in independent.nodes.items()):
        return replace(saved, completions=tuple(completions), fixed=False)
    return saved


def imputer(study: Study, model: Model, pools: Sequence[Pool], seed: int, draw: int | None = None) -> Imputer:
    """With `draw`, the parameters are those of a bootstrap replicate, as Rubin's rules need."""
    independent, network = model.independent, model.network
    if draw is not None and not model.fixed:
        random = np.random.default_rng([seed, 2, draw])
        files = tuple(file.reweighted(bootstrap(file, random)) for file in study.files)
        extra = study.auxiliary and study.auxiliary.reweighted(bootstrap(study.auxiliary, random))
        study = replace(study, files=files, auxiliary=extra)
        network = independent = non_response.refit(study, fit(study, independent.parents), model.completions)
        for coupling in model.couplings:
            network, _ = coupled(study, network, coupling)
    donors = {}
    for v, node in independent.nodes.items():
        if isinstance(node, Regression):
            records, weight = _pooled(study, pools, v)
            if draw is not None:
                weight = weight * -np.log(uniform(records.keys, seed, 3, draw))
            donors[v] = Donors.of(v, node, records, weight)
    return Imputer(network, study.rules, donors)


def _check_obeyed(study: Study, network: Network, knowledge: Knowledge) -> None:
    names, refit = [variable.name for variable in study.variables], "run without --model"
    ruled = {(u, v) for rule in study.rules for u in rule.fields for v in rule.fields}
    for word, arcs in (
        ("require", knowledge.required.difference(network.arcs)),
        ("forbid", knowledge.forbidden.intersection(network.arcs) - ruled),
    ):
        if arcs:
            u, v = min(arcs)
            raise InputError(f"the saved model does not obey `{word} {names[u]} -> {names[v]}`", refit)
    for number, rule in enumerate(study.rules, 1):
        if any(study.variables[v].is_number and v not in study.common for v in rule.fields):
            continue  # such a rule is no part of the network
        if probabilities(study, network, rule.fields)[~rule.allowed].sum() > 1e-9:
            raise InputError(f"the saved model does not obey rule {number} of `impossible`", refit)


def _same(first: Node, second: Node) -> bool:
    numbers = [
        node.probability
        if isinstance(node, Table)
        else np.hstack([node.intercept, node.variance, *node.terms])
        for node in (first, second)
    ]
    return np.allclose(numbers[0], numbers[1], rtol=1e-9, atol=1e-12)


def _pooled(study: Study, pools: Sequence[Pool], v: int) -> Pool:
    if (owner := study.variables[v].owner) is not None:
        return pools[owner]
    parts = [records for records, _ in pools]
    records = Records(
        np.concatenate([part.keys for part in parts]),
        {u: np.concatenate([part.codes[u] for part in parts]) for u in study.common},
        {u: np.concatenate([part.values[u] for part in parts]) for u in study.common if u in parts[0].values},
    )
    totals = [factor * file.weight.sum() for factor, file in zip(study.factors, study.files, strict=True)]
    return records, np.concatenate(
        [weight * total / weight.sum() for (_, weight), total in zip(pools, totals, strict=True)]
    )
