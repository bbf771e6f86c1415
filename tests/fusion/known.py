"""Populations whose joint table is known, and the few lines that fuse samples of them."""

import gzip
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np
import pandas as pd
from pgmpy.inference import VariableElimination
from pgmpy.readwrite import BIFReader

import linkspec


@dataclass(frozen=True)
class Known:
    """`joint` has an axis for each common field x0, x1…, then y, then z."""

    joint: np.ndarray

    @property
    def common(self):
        return [f"x{at}" for at in range(self.joint.ndim - 2)]

    @property
    def fields(self):
        return [*self.common, "y", "z"]

    @property
    def y_by_z(self):
        return self.joint.sum(axis=tuple(range(self.joint.ndim - 2)))

    def sample(self, rows, random):
        cells = random.choice(self.joint.size, rows, p=self.joint.ravel())
        return pd.DataFrame(dict(zip(self.fields, np.unravel_index(cells, self.joint.shape), strict=True)))

    def files(self, rows, random):
        return {
            "a": self.sample(rows, random).drop(columns="z"),
            "b": self.sample(rows, random).drop(columns="y"),
        }


def population(random, common=6, dense=None, dependence=0.0, labels=(4, 4)):
    """Each field has up to three parents; with `dense`, y and z have every common field.

    `dense` is "additive" for a weak effect of each, or "unrelated" for another distribution in every cell.
    `dependence` is the share of people whose y and z are as alike as their distributions allow.
    """
    sizes = [int(size) for size in random.integers(2, 5, common)]

    def table(parents, size):
        shape = [sizes[at] if at in parents else 1 for at in range(common)]
        return random.dirichlet(np.ones(size), shape)

    def own(size):
        if dense == "additive":
            scores = sum(np.log(table([at], size)) * random.uniform(0.1, 0.5) for at in range(common))
            return np.exp(scores) / np.exp(scores).sum(axis=-1, keepdims=True)
        return table(
            range(common) if dense else random.choice(common, min(common, random.integers(2, 4)), False), size
        )

    x = np.ones(sizes)
    for at, size in enumerate(sizes):
        x = (
            x
            * np.swapaxes(
                table(random.choice(at, min(at, 2), False) if at else [], size) * 0.8 + 0.2 / size, at, -1
            )[..., 0]
        )
    y, z = own(labels[0])[..., :, None], own(labels[1])[..., None, :]
    top_y, top_z = y.cumsum(axis=-2), z.cumsum(axis=-1)
    alike = np.maximum(np.minimum(top_y, top_z) - np.maximum(top_y - y, top_z - z), 0)
    joint = x[..., None, None] * ((1 - dependence) * y * z + dependence * alike)
    return Known(joint / joint.sum())


@cache
def _example(name):
    path = files("pgmpy") / "utils" / "example_models" / f"{name}.bif.gz"
    return BIFReader(string=gzip.decompress(path.read_bytes()).decode()).get_model()


def published(name, random, common=6):
    """Neighbouring fields of a network that pgmpy ships, with y and z made independent given the others."""
    network = _example(name)
    chosen = [str(random.choice(sorted(network.nodes)))]
    while len(chosen) < common + 2:
        near = {other for node in chosen for other in network.get_markov_blanket(node)} - set(chosen)
        chosen.append(str(random.choice(sorted(near))))
    factor = VariableElimination(network).query(chosen, show_progress=False)
    joint = factor.values.transpose([factor.variables.index(node) for node in chosen[::-1]])
    y, z = joint.sum(axis=-1, keepdims=True), joint.sum(axis=-2, keepdims=True)
    joint = y * z / np.maximum(y.sum(axis=-2, keepdims=True), 1e-300)
    return Known(joint / joint.sum())


def wide_files(rows, random, common=12, own=4):
    """Two samples of a network too large for a joint table. Each field has up to three parents."""
    names = [f"{role}{at}" for role, count in (("x", common), ("y", own), ("z", own)) for at in range(count)]
    sizes, codes = dict(zip(names, random.integers(2, 6, len(names)), strict=True)), {}
    (chance,) = random.spawn(1)  # so that the network is the same for any number of rows
    for name in names:
        earlier = [other for other in codes if other[0] in ("x", name[0])]
        parents = random.permutation(earlier)[: random.integers(1, 4)]
        table = random.dirichlet(np.ones(sizes[name]), [sizes[parent] for parent in parents])
        tops = table.cumsum(axis=-1)[tuple(codes[parent] for parent in parents)][..., :-1]
        codes[name] = (chance.random((2 * rows, 1)) > tops).sum(axis=1).astype(np.int8)
    people = pd.DataFrame(codes)
    return {"a": people[:rows].filter(regex="[xy]"), "b": people[rows:].filter(regex="[xz]")}


def spec_for(frames, *lines, numbers=(), options=None, top="", common=None):
    """Every column is a field, but for `w`, `id`, `stratum` and `psu`. A source called `c` is auxiliary."""
    fused = [name for name in frames if name != "c"]
    columns = [c for name in fused for c in frames[name].columns if c not in ("w", "id", "stratum", "psu")]
    common = common or [c for c in dict.fromkeys(columns) if columns.count(c) == len(fused)]
    text = ["linkspec 1", top]
    text += [f'source {name} "{name}.csv" {(options or {}).get(name, "")}' for name in frames]
    for column in dict.fromkeys(columns):
        holders = "\n".join(f"  {name} = `{column}`" for name, frame in frames.items() if column in frame)
        text.append(f"field `{column}`: {'number' if column in numbers else 'category'} {{\n{holders}\n}}")
    auxiliary = ["auxiliary c"] * ("c" in frames)
    listed = ", ".join(f"`{column}`" for column in common)
    return "\n".join([*text, f"fuse {', '.join(fused)} {{", f"common {listed}", *auxiliary, *lines, "}\n"])


def fuse(frames, *lines, out=None, model=None, threads=None, **how):
    return linkspec.run(
        spec_for(frames, *lines, **how), sources=frames, out=out, report=False, model=model, threads=threads
    )


def cells(result, fields, shape, column="probability"):
    """A table of fields whose labels are 0, 1, 2…, as an array."""
    table = result.tables["tables/" + "-".join(fields)].to_pandas()
    found = np.zeros(shape)
    found[tuple(table[field].astype(int) for field in fields)] = table[column]
    return found


def shares(frame, fields, shape):
    found = np.zeros(shape)
    np.add.at(found, tuple(frame[field].astype(int) for field in fields), 1 / len(frame))
    return found


def distance(first, second):
    return abs(first - second).sum() / 2


def hot_deck(frames, common, random):
    """`a` with the z of a random row of `b` in its class; a class with no donor drops its last field."""
    a, b = frames["a"].assign(z=-1), frames["b"]
    for used in range(len(common), -1, -1):
        keys = [
            sum((frame[x].to_numpy() * 10**at for at, x in enumerate(common[:used])), np.zeros(len(frame)))
            for frame in (a, b)
        ]
        order = np.argsort(keys[1])
        start, end = (np.searchsorted(keys[1][order], keys[0], side) for side in ("left", "right"))
        found = (a["z"].to_numpy() < 0) & (end > start)
        a.loc[found, "z"] = b["z"].to_numpy()[order[random.integers(start[found], end[found])]]
    return a
