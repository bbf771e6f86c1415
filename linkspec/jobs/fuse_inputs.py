"""Judge the sources of a `fuse` before anything is fitted to them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from linkspec.compiler.fusion import FusionSteps
from linkspec.errors import InputError
from linkspec.fusion.data import Sample
from linkspec.fusion.labels import Findings
from linkspec.jobs.workspace import Workspace

_OTHER_SCALE = 5  # times, in both the total and the mean weight


def checked_input(workspace: Workspace, steps: FusionSteps, name: str, findings: Findings) -> dict[str, Any]:
    """The source's entry in the summary."""
    source, (facts,) = steps.spec.sources[name], workspace.engine.rows(f"fusion_input_{name}")
    rows, read = facts["records"], workspace.inputs[name]["rows"]
    if not rows:
        raise InputError(
            f"`where` leaves out every row of `{name}`" if read else f"`{name}` has no rows to fuse"
        )
    if facts["bad_weights"]:
        raise InputError(
            f"the weight `{source.weight}` of `{name}` is missing, negative or not a number in "
            f"{int(facts['bad_weights']):,} of {rows:,} rows, first in row {facts['first_bad_weight']}",
            "correct those weights, or leave the rows out with `where`",
        )
    if not facts["largest_weight"]:
        raise InputError(f"the weight `{source.weight}` of `{name}` is 0 in every row")
    for part, column in (("stratum", source.strata), ("cluster", source.cluster)):
        if row := facts.get(f"first_without_{part}"):
            message = f"the {part} `{column}` of `{name}` is missing, first in row {row}"
            raise InputError(message, "fill it in, or leave those rows out with `where`")
    missing, unreadable = {}, {}
    for field in steps.fields_of(name):
        present, bad = facts[f"present_{field.number}"], int(facts.get(f"unreadable_{field.number}") or 0)
        where = f"{steps.spec.name}:{field.line}: `{field.name}`"
        if bad > present:
            raise InputError(
                f"{where} cannot be read in {bad:,} of the {bad + present:,} rows of `{name}` "
                "that have a value",
                "check its column and type, or list the codes for no answer under `missing`",
            )
        if not present:
            raise InputError(f"{where} is missing in every row of `{name}`", "check its column, or remove it")
        if bad:
            findings.notes.append(
                f"`{field.name}` cannot be read in {bad:,} rows of {name}; they count as missing."
            )
        missing[field.name], unreadable[field.name] = rows - present, bad
    return {
        "rows": rows,
        "left_out": read - rows,
        "largest_weight": facts["largest_weight"],
        "missing": missing,
        "unreadable": unreadable,
    }


def pooling_factors(
    steps: FusionSteps, files: Sequence[Sample], largest: Sequence[float]
) -> tuple[float, ...]:
    """What each file's weights, which are shares of its `largest`, count for in P(X)."""
    if steps.fuse.pool == "size":
        return tuple(file.effective_size / float(file.weight.sum()) for file in files)
    totals = [float(file.weight.sum()) * top for file, top in zip(files, largest, strict=True)]
    means = [total / file.rows.sum() for file, total in zip(files, totals, strict=True)]
    # Weights that sum to one population, or that average alike, are on one scale whatever the sample sizes.
    if all(max(values) > _OTHER_SCALE * min(values) for values in (totals, means)):
        sums = ", ".join(f"{total:,.6g} in `{file.name}`" for file, total in zip(files, totals, strict=True))
        raise InputError(
            f"the weights are on different scales: they sum to {sums}, "
            "so one file would decide the common fields' shares",
            "add `pool by size` to `fuse`, or scale the weights to one population",
        )
    return tuple(top / max(largest) for top in largest)
