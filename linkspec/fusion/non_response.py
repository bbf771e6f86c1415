"""Maximum likelihood when items are missing at random, by Monte Carlo EM.

The rows that have a whole family are enough when nothing is observed below a missing value. Otherwise
what lies below says something of it, and who answered may depend on that.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from linkspec.fusion.data import MISSING, Codes, Floats, Ints, Sample, Study
from linkspec.fusion.fit import fit
from linkspec.fusion.impute import Imputer, Records, mixed
from linkspec.fusion.network import Network, ancestors

ROUNDS = 8
COPIES = 60_000  # of a file's incomplete cells, in all
_COPIES_PER_ROW = 40
_BATCH = 100_000


@dataclass(frozen=True)
class Completion:
    """Copies of a file's cells, with missing labels drawn."""

    origin: Ints
    share: Floats
    codes: Codes

    def of(self, file: Sample) -> Sample:
        bare = replace(file, codes={}, means={}, scatter=())
        return replace(bare.take(self.origin).reweighted(self.share), codes=self.codes)


def complete(study: Study, network: Network, seed: int) -> list[Completion]:
    """Nothing, if no file needs it."""
    fields = _categories(network)
    below = {u for v in fields for u in network.parents[v]}
    if not any(below & file.incomplete for file in study.files):
        return []
    network = Network(network.variables, {v: network.nodes[v] for v in fields})
    completions: list[Completion] = []
    for _ in range(ROUNDS):
        completions = [_completed(file, network, below, seed, at) for at, file in enumerate(study.files)]
        network = refit(study, network, completions)
    return completions


def refit(study: Study, network: Network, completions: Sequence[Completion]) -> Network:
    if not completions:
        return network
    files = tuple(completion.of(file) for completion, file in zip(completions, study.files, strict=True))
    fitted = fit(replace(study, files=files), network.parents, _categories(network))
    return replace(network, nodes={**network.nodes, **fitted.nodes})


def _categories(network: Network) -> list[int]:
    """The fields with no number at or above them."""
    return [
        v
        for v in network.nodes
        if not any(network.variables[u].is_number for u in ancestors(network.parents, [v]))
    ]


def _completed(file: Sample, network: Network, below: set[int], seed: int, number: int) -> Completion:
    lacking = ~file.complete(below)
    per_row = min(COPIES / max(file.rows[lacking].sum(), 1), _COPIES_PER_ROW)
    copies = np.where(lacking, np.ceil(file.rows * per_row), 1).astype(int)
    origin = np.repeat(np.arange(len(copies)), copies)
    own = Network(network.variables, {v: node for v, node in network.nodes.items() if v in file.codes})
    keys = mixed(np.arange(len(origin), dtype=np.uint64), seed, number)
    records = Records(keys, {v: file.codes[v][origin] for v in own.nodes})
    waiting = np.flatnonzero(np.any([records.codes[v] == MISSING for v in own.nodes], axis=0))
    for rows in np.array_split(waiting, len(waiting) // _BATCH + 1):
        part = records.take(rows)
        Imputer(own, sweeps=3).settle(part)
        records.put(rows, part)
    return Completion(origin, 1 / copies[origin], records.codes)
