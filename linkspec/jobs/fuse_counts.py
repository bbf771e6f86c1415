"""Run the counting steps, and read their results into the arrays that the method works on."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from linkspec.compiler.fusion import CLASSES, UNITS, FusionSteps, NetworkField, Part
from linkspec.engines.base import Columns, Engine, as_rows
from linkspec.errors import InputError, LimitError
from linkspec.fusion.coding import Coding
from linkspec.fusion.data import MISSING, Floats, Ints, Rule, Sample, Scatter, Study, Variable, distinct
from linkspec.fusion.labels import Findings, compare_codings, in_order
from linkspec.jobs.fuse_inputs import checked_input, pooling_factors
from linkspec.jobs.workspace import Workspace
from linkspec.limits import MAX_LABELS, MAX_RULE_CELLS

_EXTREME = 1e100  # squares must stay finite
_ROWS_PER_CLASS = 100  # below this, neighbouring classes of a number are merged


@dataclass(frozen=True)
class Counted:
    study: Study
    coding: Coding
    inputs: dict[str, dict[str, Any]]


def count(
    workspace: Workspace, steps: FusionSteps, findings: Findings, saved: Sequence[Variable] = ()
) -> Counted:
    """With `saved`, the labels and classes are those of a saved model."""
    engine = workspace.engine
    engine.run(steps.values())
    inputs = {name: checked_input(workspace, steps, name, findings) for name in steps.sources}
    engine.run(steps.labels())
    listed = _listed(engine, steps)
    for step in steps.counting():
        engine.run(step)
    ruled = [_ruled_out(engine, steps, at, listed) for at in range(len(steps.fuse.impossible))]
    variables, whole = [], set()
    lookups: list[Ints] = []
    for field in steps.fields:
        v = field.number
        if field.is_number:
            (scale,) = engine.rows(f"fusion_scale_{field.name}")
            rows = min(inputs[name]["rows"] for name in steps.fuse.sources)
            variable, values = _number(field, scale, rows, listed.get(v), ruled)
            variable = replace(variable, cuts=saved[v].cuts) if saved else variable
            lookup = variable.classes(values)
            whole |= {v} if scale["whole"] else set()
        else:
            variable, lookup = _category(steps, field, listed[v], findings, saved[v] if saved else None)
        variables.append(variable)
        lookups.append(np.append(lookup, MISSING).astype(np.int8 if variable.size < 127 else np.int16))
    coding = Coding(tuple(variables), tuple(lookups), frozenset(whole), steps.spec.seed)
    samples = [_sample(engine, part, coding) for part in steps.parts()]
    files, extra = samples[: len(steps.fuse.sources)], samples[len(steps.fuse.sources) :]
    largest = [inputs[name].pop("largest_weight") for name in steps.sources]
    for name, sample, top in zip(steps.sources, samples, largest, strict=False):
        inputs[name] |= {
            "total_weight": float(sample.weight.sum() * top),
            "effective_size": sample.effective_size,
        }
    study = Study(
        coding.variables,
        tuple(files),
        pooling_factors(steps, files, largest[: len(files)]),
        tuple(_rule(rule, coding) for rule in ruled),
        extra[0] if extra and len(extra[0].weight) else None,
    )
    return Counted(study, coding, inputs)


def _listed(engine: Engine, steps: FusionSteps) -> dict[int, Columns]:
    """Each listed field's values, in the order of their codes."""
    sizes = {}
    for field in (field for field in steps.fields if field.listed):
        query = engine.dialect.render("fusion/size", table=f"fusion_labels_{field.name}")
        sizes[field.number] = size = as_rows(engine.fetch(query))[0]["size"]
        if not field.is_number and size > MAX_LABELS:
            raise LimitError(
                f"{steps.spec.name}:{field.line}: `{field.name}` has {size:,} labels; "
                f"the limit in `fuse` is {MAX_LABELS:,}",
                "give it the type `number`, merge labels with `bin`, `prefix` or `recode`, or remove it",
            )
    for condition in steps.fuse.impossible:
        fields = steps.rule_fields(condition)
        if (cells := math.prod(sizes[field.number] for field in fields)) > MAX_RULE_CELLS:
            names = ", ".join(f"`{field.name}`" for field in fields)
            raise LimitError(
                f"the `impossible` on {names} spans {cells:,} combinations of values; "
                f"the limit is {MAX_RULE_CELLS:,}",
                "split the condition, or round the numbers in it",
            )
    return {v: engine.read(f"fusion_labels_{steps.fields[v].name}", "code") for v in sizes}


def _ruled_out(engine: Engine, steps: FusionSteps, at: int, listed: Mapping[int, Columns]) -> Rule:
    """Over SQL's codes."""
    fields = steps.rule_fields(steps.fuse.impossible[at])
    allowed = np.ones([len(listed[field.number]["code"]) for field in fields], dtype=bool)
    allowed[tuple(engine.read(f"fusion_impossible_{at + 1}").values())] = False
    return Rule(tuple(field.number for field in fields), allowed)


def _rule(rule: Rule, coding: Coding) -> Rule:
    allowed = np.ones([coding.variables[v].size + 1 for v in rule.fields], dtype=bool)
    broken = zip(rule.fields, np.nonzero(~rule.allowed), strict=True)
    allowed[tuple(coding.lookups[v][codes] for v, codes in broken)] = False
    return Rule(rule.fields, allowed[(slice(-1),) * allowed.ndim].copy())


def _number(
    field: NetworkField, scale: Mapping[str, Any], rows: int, listed: Columns | None, rules: Sequence[Rule]
) -> tuple[Variable, Floats]:
    """The variable, and a value that stands for each of SQL's codes."""
    tops = np.array([scale[f"cut_{at + 1}"] for at in range(CLASSES)], dtype=float)
    if not (1 / _EXTREME < scale["scale"] < _EXTREME and abs(scale["centre"]) < _EXTREME):
        raise LimitError(
            f"`{field.name}` has values of the order of {max(scale['scale'], abs(scale['centre'])):.0e}; "
            f"the limits in `fuse` are {1 / _EXTREME:.0e} and {_EXTREME:.0e}",
            "change its unit, or list the code for no answer under `missing`",
        )
    stride = next((n for n in (1, 2) if rows * n >= CLASSES * _ROWS_PER_CLASS), CLASSES // 2)
    cuts = {float(top) for top in tops[stride - 1 :: stride] if top < tops[-1]}
    values = tops if listed is None else np.asarray(listed["value"], dtype=float)
    for rule in (rule for rule in rules if field.number in rule.fields):
        # A class must end wherever a rule's verdict changes.
        verdicts = np.moveaxis(rule.allowed, rule.fields.index(field.number), 0).reshape(len(values), -1)
        cuts.update(values[:-1][(verdicts[1:] != verdicts[:-1]).any(axis=1)].tolist())
    if len(cuts) >= MAX_LABELS:
        raise LimitError(
            f"`impossible` cuts `{field.name}` into {len(cuts) + 1:,} ranges; the limit is {MAX_LABELS:,}",
            "round the numbers that it compares",
        )
    return Variable(field.name, field.owner, (), tuple(sorted(cuts)), scale["centre"], scale["scale"]), values


def _category(
    steps: FusionSteps, field: NetworkField, listed: Columns, findings: Findings, saved: Variable | None
) -> tuple[Variable, Ints]:
    values = listed["value"].tolist()
    counts = {
        source: {label: int(rows) for label, rows in zip(values, listed[f"rows_{at}"], strict=True) if rows}
        for at, source in enumerate(steps.sources)
        if f"rows_{at}" in listed
    }
    compare_codings(field.name, counts, findings)
    labels = in_order({label for source in steps.fuse.sources for label in counts.get(source, ())})
    if saved:
        if new := [label for label in labels if label not in saved.labels]:
            raise InputError(
                f'the saved model has no label "{new[0]}" for `{field.name}`', "run without --model"
            )
        labels = saved.labels
    code = {label: at for at, label in enumerate(labels)}
    return Variable(field.name, field.owner, labels), np.array([code.get(label, MISSING) for label in values])


def _sample(engine: Engine, part: Part, coding: Coding) -> Sample:
    columns = engine.read(
        part.counts, *(field.name for field in part.fields), *["linkspec_unit"] * part.design
    )
    codes = {field.number: coding.lookups[field.number][columns.pop(field.name)] for field in part.fields}
    rows = columns.pop("linkspec_rows").astype(float)
    weight = columns.get("linkspec_weight", rows)
    sample = Sample(
        part.name,
        codes,
        rows,
        weight,
        columns.get("linkspec_squares", rows),
        columns.get("linkspec_once", weight),
    )
    if part.design:
        units, unit = np.unique(columns["linkspec_unit"], return_inverse=True)
        sample = replace(sample, unit=unit, strata=np.unique(units // UNITS, return_inverse=True)[1])
    numbers = tuple(field.number for field in part.fields if field.is_number)
    if not numbers or not len(rows):
        return sample
    means = {v: np.ma.filled(columns.pop(f"linkspec_sum_{v}"), 0) / weight for v in numbers}
    sample = replace(sample, means=means)
    return replace(sample, scatter=((1.0, _scatter(engine, part, sample, numbers)),))


def _scatter(engine: Engine, part: Part, sample: Sample, numbers: tuple[int, ...]) -> Scatter:
    """All products, less those of the cells' means: a row for each pattern in either."""
    totals = engine.read(part.products, *(f"present_{v}" for v in sample.codes))
    flags = [(codes != MISSING).astype(np.int8) for codes in sample.codes.values()]
    first, pattern = distinct(flags, len(sample.weight))
    present = {
        v: np.concatenate([totals[f"present_{v}"], codes[first] != MISSING])
        for v, codes in sample.codes.items()
    }
    within = np.zeros((len(present[numbers[0]]), len(numbers), len(numbers)))
    for (i, u), (j, v) in combinations_with_replacement(enumerate(numbers), 2):
        between = np.bincount(pattern, sample.weight * sample.means[u] * sample.means[v])
        within[:, i, j] = within[:, j, i] = np.concatenate(
            [np.ma.filled(totals[f"product_{u}_{v}"], 0), -between]
        )
    return Scatter(numbers, present, within)
