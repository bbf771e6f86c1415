"""model.yaml: every fitted number, written and read back."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from linkspec.compiler.design import Design
from linkspec.errors import InputError
from linkspec.language.loader import parse_key
from linkspec.language.spec import Block, Spec
from linkspec.linkage.arrays import TINY, Floats
from linkspec.linkage.fit import Fit
from linkspec.linkage.layout import States
from linkspec.linkage.mixture import Mixture
from linkspec.linkage.model import Model
from linkspec.linkage.rule import Rule
from linkspec.linkage.uncertainty import Doubt

FORMAT = 1
_LARGEST = 50_000_000  # bytes
_REFIT = "run without --model to fit a new one"


def comparisons(model: Model) -> dict[str, list[dict[str, Any]]]:
    """Each level's m, u and weight over all classes: the model as a textbook would print it."""
    table = {}
    for c, component in enumerate(model.layout.components):
        if component.role == "comparison":
            table[component.name] = [
                {
                    "level": level.label,
                    "m": _short(m),
                    "u": _short(u),
                    "weight": _short(np.log2(max(m, TINY) / max(u, TINY))),
                }
                for level, m, u in zip(component.levels[1:], *model.level_shares(c), strict=True)
            ]
    return table


def dependences(model: Model) -> list[dict[str, Any]]:
    found = [
        {
            "among": "non-matches",
            "name": name,
            "fields": list(model.dependences[name]),
            "share": _short(share),
        }
        for name, share in zip(model.non_match.names[1:], model.non_match.shares[1:], strict=True)
    ]
    for factor in model.factors:
        fields = [
            c.name
            for c, table in zip(model.layout.components, factor.tables, strict=True)
            if (table != 1).any()
        ]
        name = "missing together" if factor.shares.sum() < 1.5 else "one follows the other"
        found.append({"among": "non-matches", "name": name, "fields": fields, "share": 1.0})
    if len(model.match.names) > 1:
        for name, share in zip(model.match.names, model.match.shares, strict=True):
            found.append({"among": "matches", "name": name, "fields": [], "share": _short(share)})
    return found


def document(
    design: Design, fit: Fit, records: Mapping[str, int], scarcity: Floats, rule: Rule, doubts: list[str]
) -> dict[str, Any]:
    model = fit.model
    names = [component.name for component in model.layout.components]

    def classes(mixture: Mixture) -> list[dict[str, Any]]:
        return [
            {
                "name": name,
                "share": float(mixture.shares[k]),
                "states": {
                    field: table[k].tolist()
                    for field, table in zip(names, mixture.tables, strict=True)
                    if (table[k] != 1).any()
                },
            }
            for k, name in enumerate(mixture.names)
        ]

    linkage = {
        "p": model.p,
        "records": dict(records),
        "blocks": [
            {"name": block.name, "keys": [key.text for key in block.keys]} for block in design.spec.blocks
        ],
        "comparisons": comparisons(model),
        "dependences": dependences(model),
        "rule": asdict(rule),
        "fit": {
            "iterations": fit.iterations,
            "converged": fit.converged,
            "doubt": asdict(fit.doubt),
            "doubts": doubts,
        },
        "scarcity": scarcity.tolist(),
        "components": [
            _structure(design, c)
            | {"states": np.stack([states.level, states.band, states.keys], axis=1).tolist()}
            for c, states in enumerate(model.states)
        ],
        "match_classes": classes(model.match),
        "non_match_classes": classes(model.non_match),
        "factors": [classes(factor) for factor in model.factors],
    }
    return {"format": FORMAT, "linkage": linkage}


def write(path: Path, content: Mapping[str, Any]) -> None:
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    text = yaml.dump(
        dict(content), Dumper=dumper, sort_keys=False, default_flow_style=None, allow_unicode=True, width=110
    )
    path.write_text(text, encoding="utf-8", newline="\n")


def read(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > _LARGEST:
            raise InputError(f"{path} is too large to be a model")
        content = yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except OSError as error:
        raise InputError(f"cannot read the model {path}: {error.strerror}") from None
    except (yaml.YAMLError, RecursionError):
        content = None
    if not isinstance(content, dict) or not isinstance(content.get("format"), int):
        raise InputError(f"{path} is not a linkspec model", "give the model.yaml of an earlier run")
    if content["format"] != FORMAT:
        raise InputError(
            f"{path} has format {content['format']}, and this linkspec reads format {FORMAT}",
            "upgrade linkspec",
        )
    return content


@dataclass(frozen=True)
class Saved:
    fit: Fit
    records: tuple[int, ...]
    scarcity: Floats
    rule: Rule
    doubts: list[str]


def saved_blocks(content: Mapping[str, Any], spec: Spec) -> tuple[Block, ...]:
    """The blocks that were searched for, or chosen, when the model was fitted."""
    lines = {block.name: block.line for block in spec.blocks}
    try:
        return tuple(
            Block(
                str(block["name"]),
                tuple(parse_key(spec, str(key)) for key in block["keys"]),
                lines.get(block["name"], 0),
            )
            for block in _linkage(content)["blocks"]
        )
    except (KeyError, TypeError) as error:
        raise _damaged(error) from None


def restore(content: Mapping[str, Any], design: Design) -> Saved:
    try:
        return _restore(_linkage(content), design)
    except (KeyError, TypeError, ValueError, IndexError, AttributeError) as error:
        raise _damaged(error) from None


def _restore(linkage: Mapping[str, Any], design: Design) -> Saved:
    components = design.layout.components
    saved = {part["name"]: part for part in linkage["components"]}
    if set(saved) != {component.name for component in components}:
        now = ", ".join(component.name for component in components)
        raise InputError(f"the model was fitted to {', '.join(saved)}, and this spec compares {now}", _REFIT)
    states, orders = [], []
    for c, component in enumerate(components):
        part = saved[component.name]
        for aspect, now in _structure(design, c).items():
            if (sorted(part[aspect]) != sorted(now)) if aspect == "keys" else part[aspect] != now:
                raise InputError(
                    f"the {aspect} of `{component.name}` were {part[aspect]} for the model, "
                    f"and are {now} in this spec",
                    _REFIT,
                )
        level, band, flags = np.array(part["states"], np.int64).T
        keys = sum((flags >> bit & 1) << component.keys.index(key) for bit, key in enumerate(part["keys"]))
        codes = np.array(component.starts)[level] + band + keys * component.starts[-1]
        orders.append(np.argsort(codes))
        states.append(States(component, codes[orders[-1]]))

    def mixture(classes: list[dict[str, Any]]) -> Mixture:
        tables = [
            np.array([latent["states"].get(component.name, [1.0] * len(order)) for latent in classes], float)[
                :, order
            ]
            for component, order in zip(components, orders, strict=True)
        ]
        result = Mixture(
            tuple(str(c["name"]) for c in classes),
            np.array([c["share"] for c in classes], float),
            tuple(tables),
        )
        if not all((np.isfinite(part) & (part >= 0)).all() for part in (result.shares, *tables)):
            raise ValueError("a probability is negative or not a number")
        return result

    fields = {d["name"]: tuple(d["fields"]) for d in linkage["dependences"] if d["among"] == "non-matches"}
    non_match, p = mixture(linkage["non_match_classes"]), float(linkage["p"])
    if not 0 <= p < 1:
        raise ValueError("p is not a probability")
    model = Model(
        design.layout,
        tuple(states),
        p,
        mixture(linkage["match_classes"]),
        non_match,
        tuple(mixture(factor) for factor in linkage["factors"]),
        {name: fields[name] for name in non_match.names[1:]},
    )
    if comparisons(model) != linkage["comparisons"]:
        raise InputError(
            "`comparisons` in the model no longer sums up its classes, so the file has been edited",
            "to set m or u yourself, write them in the spec's `compare` blocks",
        )
    how = linkage["fit"]
    fit = Fit(model, int(how["iterations"]), bool(how["converged"]), Doubt(**how["doubt"]))
    records = tuple(int(count) for count in linkage["records"].values())
    return Saved(
        fit,
        records,
        np.array(linkage["scarcity"], float),
        Rule(**linkage["rule"]),
        list(map(str, how["doubts"])),
    )


def _structure(design: Design, c: int) -> dict[str, Any]:
    component = design.layout.components[c]
    written = design.comparisons[component.name].levels if component.role == "comparison" else ()
    return {
        "name": component.name,
        "type": component.type,
        "levels": [level.label for level in component.levels],
        "tests": [level.text for level in written[:-1]],
        "bands": [level.bands for level in component.levels],
        "keys": list(component.keys),
    }


def _linkage(content: Mapping[str, Any]) -> Mapping[str, Any]:
    if "linkage" not in content:
        raise InputError("the model is of a statistical matching, and this spec links records", _REFIT)
    return content["linkage"]


def _damaged(error: Exception) -> InputError:
    return InputError(f"the model is damaged or incomplete ({error})", _REFIT)


def _short(value: float) -> float:
    return float(f"{value:.9g}")
