"""The network join in stock pgmpy: `python -m tests.benchmarks.fusion_stock FOLDER`.

It learns the graph of the common fields on both files, then each file's own fields given that graph; fits
by maximum likelihood; and draws the fields of b.csv for the rows of a.csv. It prints the seconds of that
work alone, after its imports.
"""

import sys
import time
from pathlib import Path

import pandas as pd
from pgmpy import config
from pgmpy.causal_discovery import ExpertKnowledge, HillClimbSearch
from pgmpy.models import DiscreteBayesianNetwork


def learn(frame, knowledge=None):
    search = HillClimbSearch("bic-d", expert_knowledge=knowledge, return_type="dag", show_progress=False)
    return list(search.fit(frame).causal_graph_.edges)


def fitted(arcs, frame):
    model = DiscreteBayesianNetwork(arcs)
    model.add_nodes_from(frame.columns)
    return model.fit(frame)


def fuse(folder):
    a, b = (pd.read_csv(folder / f"{name}.csv", dtype="category") for name in "ab")
    common = [column for column in a if column in b]
    pooled = pd.concat([a[common], b[common]], ignore_index=True)
    fixed = learn(pooled)
    tables = fitted(fixed, pooled).get_cpds()
    for frame in (a, b):
        barred = [(u, v) for u in frame for v in common if u != v and (u, v) not in fixed]
        model = fitted(learn(frame, ExpertKnowledge(forbidden_edges=barred, required_edges=fixed)), frame)
        tables += [model.get_cpds(column) for column in frame if column not in common]
    joined = DiscreteBayesianNetwork([(u, table.variable) for table in tables for u in table.variables[1:]])
    joined.add_nodes_from([table.variable for table in tables])
    joined.add_cpds(*tables)
    joined.predict(a, stochastic=True, seed=1).to_csv(folder / "stock.csv", index=False)


if __name__ == "__main__":
    config.set_show_progress(False)
    start = time.perf_counter()
    fuse(Path(sys.argv[1]))
    print(time.perf_counter() - start)
