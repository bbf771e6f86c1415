"""The network as pgmpy holds it, and as files that pgmpy reads back: BIF for categories, JSON for numbers."""

from __future__ import annotations

import re
from pathlib import Path

from pgmpy.factors.continuous import LinearGaussianCPD
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork, LinearGaussianBayesianNetwork
from pgmpy.readwrite import BIFWriter

from linkspec.fusion.network import Network, Regression

# What pgmpy's reader would take for syntax, and the escape's own mark.
_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_.-]")
_NOT_IN_A_STATE = re.compile(r"[^A-Za-z0-9_.+<>=\[\]-]|(?<=t)a(?=ble)|(?<=d)e(?=fault)|(?<=p)r(?=operty)")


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


def _escaped(unsafe: re.Pattern[str], text: str) -> str:
    return unsafe.sub(lambda found: "".join(f"%{byte:02X}" for byte in found[0].encode()), text)
