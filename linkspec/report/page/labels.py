"""What clerks decided, and what a labelled sample says of the errors."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from linkspec.report.label_text import PROBLEM_WORDS, PROBLEMS_FILE, sample_notes
from linkspec.report.page.parts import Cell, Part, Section, Table, Text, listed, percent
from linkspec.report.words import amount, plural

_MEASURES = {"precision": "precision", "recall": "recall inside the blocks"}


def warnings(facts: Mapping[str, Any]) -> list[Part]:
    rows = sum(facts["problems"].values())
    text = f"The labels have {plural(rows, 'row')} in conflict or out of place: see Clerks' labels."
    return [Text(text, "warn")] if rows else []


def section(summary: Mapping[str, Any]) -> Section:
    if "labels" not in summary:
        return Section("labels", "Clerks' labels")
    facts = summary["labels"]
    against = facts["against_model"]
    files = listed([f"`{file['name']}` ({plural(file['rows'], 'row')})" for file in facts["files"]])
    lead = f"Labels override the model. They are from {files}."
    if facts["blank"]:
        lead += f" Not yet labelled: {plural(facts['blank'], 'row')}."
    if facts["outside_blocks"]:
        lead += f" Outside the blocks: {plural(facts['outside_blocks'], 'labelled pair')}."
    counts: list[list[Cell]] = [
        ["match", f"{facts['matches']:,}", f"{against['matches']:,}"],
        ["non-match", f"{facts['non_matches']:,}", f"{against['non_matches']:,}"],
        ["unsure", f"{facts['unsure']:,}", ""],
    ]
    # Ids stay off the page: they may be national numbers.
    problems: list[list[Cell]] = [
        [
            PROBLEM_WORDS[name],
            ", ".join(str(found["row"]) for found in facts["first_problems"] if found["problem"] == name),
            f"{rows:,}",
        ]
        for name, rows in facts["problems"].items()
        if rows
    ]
    parts: list[Part] = [
        Text(lead),
        Table(["Label", "Pairs", "Against the model"], counts),
        Table(
            ["Problem", "Such as rows", "Rows"],
            problems,
            left=2,
            title="Conflicts and other problems",
            note=f"`{PROBLEMS_FILE}` lists each row, with its ids.",
            plain=True,
        ),
    ]
    return Section("labels", "Clerks' labels", parts + (_sample(facts["sample"]) if facts["sample"] else []))


def _sample(sample: Mapping[str, Any]) -> list[Part]:
    measures = sample["measures"]
    rows = [_measure(words, measures[name]) for name, words in _MEASURES.items()] if measures else []
    lead = (
        f"Clerks labelled {sample['labelled']:,} of a stratified sample of {plural(sample['pairs'], 'pair')}."
    )
    parts: list[Part] = [
        Text(" ".join([lead, *sample_notes(sample)]), "quiet" if measures and sample["current"] else "warn"),
        Table(["Measure", "By the labels", "95% interval", "By the model"], rows),
    ]
    strata: list[list[Cell]] = [
        [
            stratum["name"],
            f"{stratum['size']:,}",
            amount(stratum["expected"]),
            *(f"{stratum[label]:,}" for label in ("matches", "non_matches", "unsure")),
        ]
        for stratum in sample["strata"]
    ]
    headings = ["Stratum", "Pairs", "Matches expected", "Labelled match", "Non-match", "Unsure"]
    return [*parts, Table(headings, strata, plain=True)]


def _measure(name: str, found: Mapping[str, Any]) -> list[Cell]:
    low, high = found["interval"]
    estimate, model = ("" if found[key] is None else percent(found[key]) for key in ("estimate", "model"))
    return [name, estimate or "too few labels", f"{percent(low)} to {percent(high)}", model]
