"""The network as files for other tools: BIF or JSON, which pgmpy reads back, and Graphviz's DOT."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pgmpy.factors.continuous import LinearGaussianCPD
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork, LinearGaussianBayesianNetwork
from pgmpy.readwrite import BIFWriter

from linkspec.fusion.network import Network, Regression

# What pgmpy's reader would take for syntax, and the escape's own mark.
_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_.-]")
_NOT_IN_A_STATE = re.compile(r"[^A-Za-z0-9_.+<>=\[\]-]|(?<=t)a(?=ble)|(?<=d)e(?=fault)|(?<=p)r(?=operty)")


def network_file(kinds: Sequence[bool]) -> str | None:
    """Given which fields are numbers. pgmpy has no model of a network with both kinds."""
    return "network.bif" if not any(kinds) else "network.json" if all(kinds) else None


def write_network(network: Network, path: Path) -> None:
    if path.suffix == ".bif":
        path.write_text(str(BIFWriter(discrete_network(network))), encoding="ascii", newline="\n")
    else:
        gaussian_network(network).save(str(path))


def discrete_network(network: Network) -> DiscreteBayesianNetwork:
    """Names and labels are percent-encoded where BIF needs it; `urllib.parse.unquote` gives them back."""
    names = [_escaped(_NOT_IN_A_NAME, variable.name) for variable in network.variables]
    states = [
        [_escaped(_NOT_IN_A_STATE, label) for label in variable.labels] for variable in network.variables
    ]
    model = DiscreteBayesianNetwork()
    model.name = "linkspec"
    model.add_nodes_from(names)
    model.add_edges_from([(names[parent], names[child]) for parent, child in network.arcs])
    for v, parents in network.parents.items():
        table = network.table(v).probability
        model.add_cpds(
            TabularCPD(
                names[v],
                table.shape[-1],
                table.reshape(-1, table.shape[-1]).T.round(15),
                [names[u] for u in parents] or None,
                list(table.shape[:-1]) or None,
                {names[u]: states[u] for u in (v, *parents)},
            )
        )
    return model


def gaussian_network(network: Network) -> LinearGaussianBayesianNetwork:
    names = [variable.name for variable in network.variables]
    model = LinearGaussianBayesianNetwork()
    model.add_nodes_from(names)
    model.add_edges_from([(names[parent], names[child]) for parent, child in network.arcs])
    for v, node in network.nodes.items():
        assert isinstance(node, Regression)
        beta = [node.intercept, *(float(term[0]) for term in node.terms)]
        model.add_cpds(
            LinearGaussianCPD(names[v], beta, node.variance**0.5, [names[u] for u in node.parents])
        )
    return model


def network_dot(nodes: Sequence[Mapping[str, Any]], arcs: Sequence[Mapping[str, Any]]) -> str:
    """From the summary's nodes and arcs."""
    lines = ["digraph linkspec {", "  rankdir=LR;"]
    for number, source in enumerate(dict.fromkeys(node["source"] for node in nodes)):
        lines += [f"  subgraph cluster_{number} {{", f"    label={_quoted(source or 'common')};"]
        for node in (node for node in nodes if node["source"] == source):
            lines.append(
                f"    {_quoted(node['name'])} [shape={'ellipse' if node['kind'] == 'number' else 'box'}];"
            )
        lines.append("  }")
    for arc in arcs:
        style = " [style=dashed]" if arc["between_files"] else " [style=bold]" if arc["required"] else ""
        lines.append(f"  {_quoted(arc['from'])} -> {_quoted(arc['to'])}{style};")
    return "\n".join([*lines, "}\n"])


def _escaped(unsafe: re.Pattern[str], text: str) -> str:
    return unsafe.sub(lambda found: "".join(f"%{byte:02X}" for byte in found[0].encode()), text)


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
