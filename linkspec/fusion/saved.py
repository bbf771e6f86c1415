"""The `fusion` part of model.yaml: every fitted number, and the way back to a model."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from linkspec.errors import InputError
from linkspec.fusion.coupling import Coupling
from linkspec.fusion.data import Study, Variable
from linkspec.fusion.model import Model
from linkspec.fusion.network import Network, Node, Regression, Table
from linkspec.fusion.structure import Graph


def dump(model: Model, sources: Sequence[str]) -> dict[str, Any]:
    """`nodes` is the network under independence; `between_files` replaces some of its nodes."""
    variables = model.network.variables
    fields = []
    for variable in variables:
        entry: dict[str, Any] = {
            "name": variable.name,
            "source": None if variable.owner is None else sources[variable.owner],
        }
        fields.append(
            entry
            | ({"labels": list(variable.labels)} if variable.cuts is None else {"cuts": list(variable.cuts)})
        )
    between = {}
    for coupling in model.couplings:
        between[variables[coupling.child].name] = {
            "associations": [[variables[v].name for v in term] for term in coupling.terms],
            **_dumped(model.network.nodes[coupling.child], variables),
        }
    return {
        "fields": fields,
        "nodes": {variables[v].name: _dumped(node, variables) for v, node in model.independent.nodes.items()},
        "between_files": between,
    }


def saved_variables(
    saved: Mapping[str, Any], wanted: Sequence[tuple[str, str | None, bool]]
) -> list[Variable]:
    """In the order of `wanted`: each field's name, its one source, and whether it is a number."""
    if "fusion" not in saved:
        raise InputError(
            "the saved model has no network: it is not from a spec with `fuse`", "run without --model"
        )
    with _damage():
        fields = {
            (field["name"], field["source"], "cuts" in field): field for field in saved["fusion"]["fields"]
        }
        if different := sorted(name for name, _, _ in fields.keys() ^ set(wanted)):
            raise InputError(
                f"the saved model and the spec differ in the field `{different[0]}`", "run without --model"
            )
        return [
            Variable(key[0], None, cuts=tuple(sorted(map(float, fields[key]["cuts"]))))
            if key[2]
            else Variable(key[0], None, tuple(map(str, fields[key]["labels"])))
            for key in wanted
        ]


def load(saved: Mapping[str, Any], study: Study) -> Model:
    variables = study.variables
    at = {variable.name: v for v, variable in enumerate(variables)}
    with _damage():
        part = saved["fusion"]
        independent = Network(
            variables, {v: _loaded(part["nodes"][name], v, at, study) for name, v in at.items()}
        )
        changed = {
            at[name]: _loaded(entry, at[name], at, study) for name, entry in part["between_files"].items()
        }
        network = replace(independent, nodes={**independent.nodes, **changed})
        if any(variables[u].owner not in (None, variables[v].owner) for u, v in independent.arcs):
            raise ValueError("an arc between files is among `nodes`")
        _ = independent.order, network.order  # a cycle has none
        couplings = tuple(
            _coupling(network, at[name], [[at[u] for u in term] for term in entry["associations"]])
            for name, entry in part["between_files"].items()
        )
    return Model(independent, network, Graph(independent.parents), couplings, fixed=True)


def _coupling(network: Network, child: int, terms: Sequence[Sequence[int]]) -> Coupling:
    parents, own = network.parents[child], (None, network.variables[child].owner)
    context = tuple(v for v in parents if network.variables[v].owner in own)
    if not all(term and set(term) <= set(parents) for term in terms):
        raise ValueError(f"an association of `{network.variables[child].name}` is not with its parents")
    return Coupling(child, context, tuple(v for v in parents if v not in context), tuple(map(tuple, terms)))


def _dumped(node: Node, variables: Sequence[Variable]) -> dict[str, Any]:
    parents = [variables[u].name for u in node.parents]
    if isinstance(node, Regression):
        terms = [term.tolist() for term in node.terms]
        return {"parents": parents, "intercept": node.intercept, "terms": terms, "variance": node.variance}
    rows = node.probability.reshape(-1, node.probability.shape[-1])
    return {"parents": parents, "probability": rows.tolist(), "unseen": np.flatnonzero(~node.seen).tolist()}


def _loaded(entry: Mapping[str, Any], v: int, at: Mapping[str, int], study: Study) -> Node:
    parents, name = tuple(at[name] for name in entry["parents"]), study.variables[v].name
    if study.variables[v].is_number:
        widths = [1 if study.variables[u].is_number else study.variables[u].size for u in parents]
        terms = tuple(
            np.array(term, dtype=float).reshape(width)
            for term, width in zip(entry["terms"], widths, strict=True)
        )
        node = Regression(parents, float(entry["intercept"]), terms, float(entry["variance"]))
        if not np.isfinite(np.hstack([node.intercept, node.variance, *terms])).all() or node.variance < 0:
            raise ValueError(f"the regression of `{name}` has a number out of range")
        return node
    probability = np.array(entry["probability"], dtype=float).reshape(study.shape((*parents, v)))
    if (probability < 0).any() or not np.allclose(probability.sum(axis=-1), 1):
        raise ValueError(f"the probabilities of `{name}` do not sum to 1")
    seen = np.ones(probability.shape[:-1], dtype=bool)
    seen.reshape(-1)[np.array(entry["unseen"], dtype=int)] = False
    return Table(parents, probability, seen)


@contextmanager
def _damage() -> Iterator[None]:
    try:
        yield
    except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
        said = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise InputError(
            f"the saved model's `fusion` part is damaged: {said}", "use a model.yaml as a run wrote it"
        ) from None
