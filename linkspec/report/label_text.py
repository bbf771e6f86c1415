"""What a run says of clerks' labels, from summary.json."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping
from typing import Any

from linkspec.report.terminal import table
from linkspec.report.words import plural, rate
from linkspec.sources.parts import printable

PROBLEMS_FILE = "label_problems.csv"
PROBLEM_WORDS = {
    "contradictory": "one pair labelled both ways; left to the model",
    "too_many_partners": "more partners than the link allows; rival pairs go to review",
    "intransitive": "a non-match inside a chain of matches; clusters keep it apart",
    "unknown_id": "no record has this id; not used",
    "out_of_scope": "not a pair that this spec could link; not used",
}


def label_lines(labels: Mapping[str, Any]) -> list[str]:
    text = f"Labels: {labels['matches']:,} match, {labels['non_matches']:,} non-match"
    text += "".join(f", {labels[kind]:,} {kind}" for kind in ("unsure", "blank") if labels[kind]) + "."
    if doubted := sum(labels["against_model"].values()):
        text += f" The model would have said otherwise of {doubted:,}."
    if labels["outside_blocks"]:
        text += f" No block holds {labels['outside_blocks']:,}."
    lines = textwrap.wrap(text, 100)
    if total := sum(labels["problems"].values()):
        lines.append(f"Problems in {plural(total, 'row')} of the labels, listed in {PROBLEMS_FILE}:")
    for problem, words in PROBLEM_WORDS.items():
        if count := labels["problems"][problem]:
            lines.append(f"  {plural(count, 'row')}: {words}")
            rows = [
                [
                    f"  {printable(row['file'])}, row {row['row']}",
                    *(printable(f"{row[f'{s}_source']} {row[f'{s}_id']}".strip()) for s in ("left", "right")),
                    row["label"],
                ]
                for row in labels["first_problems"]
                if row["problem"] == problem
            ]
            lines += table(rows, left=4)
    return lines + (["", *_sample_lines(labels["sample"])] if labels["sample"] else []) + [""]


def _sample_lines(sample: Mapping[str, Any]) -> list[str]:
    lines = [f"Measured on {sample['labelled']:,} of {plural(sample['pairs'], 'sampled pair')}:"]
    if sample["measures"]:
        rows = [["", "by labels", "95% interval", "by the model"]]
        for name, words in (("precision", "precision"), ("recall", "recall inside the blocks")):
            measure = sample["measures"][name]
            estimate, model = (
                "n/a" if measure[k] is None else rate(measure[k]) for k in ("estimate", "model")
            )
            rows.append([words, estimate, " to ".join(map(rate, measure["interval"])), model])
        lines += table(rows)
    return lines + textwrap.wrap(" ".join(sample_notes(sample)), 100, break_on_hyphens=False)


def sample_notes(sample: Mapping[str, Any]) -> list[str]:
    """What a reader of the design-based estimates must know."""
    measures = sample["measures"]
    if measures is None:
        return [
            "There is no estimate, because the strata in the labels do not add up to the pairs that were "
            "sampled from. Give every part of the sample, with its blank rows."
        ]
    notes = [
        "These judge the run that the sample was drawn from, before its labels were applied"
        + ("." if sample["current"] else "; that run had another spec or other data.")
    ]
    if bare := [s["name"] for s in sample["strata"] if not s["matches"] + s["non_matches"]]:
        notes.append(f"No pair has been decided in: {'; '.join(bare)}.")
    if measures["recall_floor"] < measures["recall"]["interval"][0]:
        notes.append(
            "Recall takes it that no remote non-link matches, as none in the sample did; "
            f"without that, the interval starts at {rate(measures['recall_floor'])}."
        )
    if sample["other_samples"]:
        notes.append(f"The labels of {plural(sample['other_samples'], 'other sample')} were only applied.")
    return notes
