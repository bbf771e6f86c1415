"""Do the files describe one population, and does imputation keep what each of them shows?"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import chdtrc

from linkspec.fusion.data import MISSING, Floats, Sample, Study, ratio, shares
from linkspec.fusion.impute import Imputer, Records
from linkspec.fusion.labels import Findings
from linkspec.fusion.model import Pool
from linkspec.fusion.moments import inverse, moments

_ROWS = 5_000  # of each file, on which imputation is tried
_PAIRS = 200  # the strongest associations that are reported
_DIFFERENT = 0.05  # in total variation
_LEVEL = 1e-3
_BROKEN = 0.01  # of a file's rows; more than this are no slips


def common_fields(study: Study, findings: Findings) -> list[dict[str, Any]]:
    found = []
    for v in study.common:
        variable = study.variables[v]
        margins = np.array([shares(file.counts([v], [variable.size])) for file in study.files])
        sizes = np.array(
            [
                file.effective_size * file.weight[file.complete([v])].sum() / file.weight.sum()
                for file in study.files
            ]
        )
        overall = sizes @ margins / sizes.sum()
        statistic = float(sizes @ ratio((margins - overall) ** 2, overall).sum(axis=1))
        freedom = (int(np.count_nonzero(overall)) - 1) * (len(margins) - 1)
        p_value = float(chdtrc(freedom, statistic)) if freedom else 1.0
        distance = max(_distance(first, second) for first in margins for second in margins)
        differs = distance > _DIFFERENT and p_value < _LEVEL
        if differs:
            findings.notes.append(
                f"`{variable.name}` is distributed differently in the files "
                f"(total variation {distance:.2f}): do they cover one population, and ask one question?"
            )
        entry = {
            "field": variable.name,
            "labels": _labels(study, v),
            "shares": {file.name: margin.tolist() for file, margin in zip(study.files, margins, strict=True)},
            "distance": distance,
            "p_value": p_value,
            "differs": differs,
        }
        if variable.is_number:
            entry["moments"] = {file.name: _mean_and_spread(study, file, v) for file in study.files}
            if distance > 0.9 and differs:
                findings.doubts.append(
                    f"The files' values of `{variable.name}` hardly overlap: are they in one unit?"
                )
        found.append(entry)
    return found


def broken_rules(study: Study, findings: Findings) -> list[dict[str, Any]]:
    found = []
    for number, rule in enumerate(study.rules, 1):
        names = [study.variables[v].name for v in rule.fields]
        which = f"Rule {number} of `impossible`, on {', '.join(f'`{name}`' for name in names)},"
        if rule.allowed.all():
            # The files may well lack a range of numbers. A label that they lack is more likely mistyped.
            said = (
                findings.notes if any(study.variables[v].is_number for v in rule.fields) else findings.doubts
            )
            said.append(f"{which} rules out no combination of the files' values: check its labels.")
        rows: dict[str, int] = {}
        for file in (*study.files, *filter(None, [study.auxiliary])):
            if set(rule.fields) <= set(file.codes) and not (rows and file is study.auxiliary):
                rows[file.name] = broken = int(file.rows[rule.broken_by(file.codes)].sum())
                if broken:
                    said = findings.doubts if broken > _BROKEN * file.rows.sum() else findings.notes
                    said.append(
                        f"{which} is broken by {broken:,} rows of {file.name}, which keep their values."
                    )
        found.append({"fields": names, "combinations": int((~rule.allowed).sum()), "broken_by": rows})
    return found


def survival(study: Study, imputer: Imputer, pools: Sequence[Pool]) -> dict[str, list[dict[str, Any]]]:
    """Each file's own fields as it has them, beside the same fields imputed into the other files."""
    trials = [
        (records.take(np.arange(min(len(records), _ROWS))), weight[:_ROWS]) for records, weight in pools
    ]
    filled = [(imputer.fill(records), shares(weight)) for records, weight in trials]
    margins: list[dict[str, Any]] = []
    associations: list[dict[str, Any]] = []
    for owner, file in enumerate(study.files):
        observed = _as_sample(study, [trials[owner]])
        imputed = _as_sample(study, [pool for at, pool in enumerate(filled) if at != owner])
        own = study.owned_by(owner)
        for v in own:
            variable = study.variables[v]
            before, after = (shares(sample.counts([v], [variable.size])) for sample in (file, imputed))
            entry: dict[str, Any] = {
                "field": variable.name,
                "labels": _labels(study, v),
                "observed": before.tolist(),
                "imputed": after.tolist(),
                "distance": _distance(before, after),
            }
            if variable.is_number:
                entry["moments"] = {
                    "observed": _mean_and_spread(study, file, v),
                    "imputed": _mean_and_spread(study, imputed, v),
                }
            margins.append(entry)
            for u in (*study.common, *(u for u in own if u < v)):
                strengths = {
                    "observed": _association(study, observed, u, v),
                    "imputed": _association(study, imputed, u, v),
                }
                associations.append({"fields": [study.variables[u].name, variable.name], **strengths})
    associations.sort(key=lambda entry: -abs(entry["observed"]))
    return {"margins": margins, "associations": associations[:_PAIRS]}


def _as_sample(study: Study, pools: Sequence[tuple[Records, Floats]]) -> Sample:
    weight = np.concatenate([weight for _, weight in pools])
    codes = {v: np.concatenate([records.codes[v] for records, _ in pools]) for v in pools[0][0].codes}
    sample = Sample("", codes, np.ones(len(weight)), weight, weight**2, weight)
    means = {}
    for v in pools[0][0].values:
        values = np.concatenate([records.values[v] for records, _ in pools])
        means[v] = np.where(
            codes[v] == MISSING, 0, (values - study.variables[v].centre) / study.variables[v].scale
        )
    return replace(sample, means=means)


def _association(study: Study, sample: Sample, u: int, v: int) -> float:
    """Cramér's V of two categories, the correlation ratio of a category and a number, or Pearson's r."""
    first, second = study.variables[u], study.variables[v]
    if not (first.is_number or second.is_number):
        table = shares(sample.counts([u, v], [first.size, second.size]), None)
        expected = np.outer(table.sum(axis=1), table.sum(axis=0))
        freedom = min(np.count_nonzero(table.sum(axis=axis)) for axis in (0, 1)) - 1
        return math.sqrt(ratio((table - expected) ** 2, expected).sum() / max(freedom, 1))
    found = moments(sample, study.variables, [u, v])
    cross = found.between([u], [v])
    size = math.sqrt(
        max(
            np.trace(inverse(found.between([u], [u])) @ cross @ inverse(found.between([v], [v])) @ cross.T), 0
        )
    )
    return math.copysign(size, cross[0, 0]) if first.is_number and second.is_number else size


def _mean_and_spread(study: Study, sample: Sample, v: int) -> dict[str, float]:
    variable, found = study.variables[v], moments(sample, study.variables, [v])
    return {
        "mean": variable.centre + variable.scale * found.mean[0],
        "sd": variable.scale * math.sqrt(found.covariance[0, 0]),
    }


def _labels(study: Study, v: int) -> list[str]:
    if (cuts := study.variables[v].cuts) is None:
        return list(study.variables[v].labels)
    return [*(f"≤ {cut:g}" for cut in cuts), f"> {cuts[-1]:g}" if cuts else "all"]


def _distance(first: Floats, second: Floats) -> float:
    return float(abs(first - second).sum() / 2)
