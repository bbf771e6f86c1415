"""The order of a category's labels, and signs that two files code it differently."""

from __future__ import annotations

import difflib
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations

from linkspec.errors import InputError

Counts = Mapping[str, int]  # rows, by label

_APART = 0.1  # of each file's rows, under labels that the other lacks
_SHOWN = 8
_NUMBER = re.compile(r"((?<![\w.])-)?(\d+(?:\.\d+)?|\binf\b)", re.IGNORECASE)


@dataclass
class Findings:
    """Sentences. A doubt sets the exit status; a note does not."""

    doubts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def in_order(labels: Iterable[str]) -> tuple[str, ...]:
    """As a reader would sort them: `9` before `10`, and `[16,34]` before `(34,44]`."""

    def key(label: str) -> tuple[str, list[float], bool, str]:
        numbers = list(_NUMBER.finditer(label))
        words = label[: numbers[0].start()] if numbers else label
        return _bare(words), [float(number[0]) for number in numbers], not label.startswith("<"), label

    return tuple(sorted(labels, key=key))


def compare_codings(name: str, counts: Mapping[str, Counts], findings: Findings) -> None:
    """`counts` has an entry for each source with this field."""
    for (first, left), (second, right) in combinations(counts.items(), 2):
        only_left, only_right = in_order(left.keys() - right.keys()), in_order(right.keys() - left.keys())
        plain = {_spelling(label): label for label in only_right}
        twins = [(label, plain[_spelling(label)]) for label in only_left if _spelling(label) in plain]
        if twins:
            pairs = "; ".join(
                f"{_quoted([a])} in {first} is {_quoted([b])} in {second}" for a, b in twins[:_SHOWN]
            )
            raise InputError(
                f"the labels of `{name}` differ only in how they are written: {pairs}",
                f'give them one spelling, as in `recode(…, "{twins[0][1]}", "{twins[0][0]}")` for {second}',
            )
        sides = f"only {first} has {_quoted(only_left)}; only {second} has {_quoted(only_right)}"
        if min(_share(left, only_left), _share(right, only_right)) > _APART and (
            not left.keys() & right.keys()
            or min(_expected(left, only_left, right), _expected(right, only_right, left)) > 10
        ):
            raise InputError(
                f"the labels of `{name}` do not overlap: {sides}", "bring them to one coding with `recode`"
            )
        if alike := _misspelt(only_left, only_right):
            pairs = "; ".join(
                f"{_quoted([a])} in {first}, {_quoted([b])} in {second}" for a, b in alike[:_SHOWN]
            )
            findings.doubts.append(
                f"`{name}` has labels that look like one label spelt in two ways: {pairs}."
            )
        for source, other, own, labels in (
            (first, second, left, only_left),
            (second, first, right, only_right),
        ):
            if labels:
                findings.notes.append(
                    f"`{name}` is {_quoted(labels)} in {_share(own, labels):.1%} of the rows of {source}, "
                    f"and never in {other}."
                )
    _find_twins(name, {label for own in counts.values() for label in own}, findings)


def _find_twins(name: str, labels: Iterable[str], findings: Findings) -> None:
    spellings: dict[tuple[str, tuple[float, ...], str], list[str]] = {}
    for label in sorted(labels):
        spellings.setdefault(_spelling(label), []).append(label)
    for (letters, numbers, _), same in spellings.items():
        if len(same) > 1:
            # As codes, `a` and `A`, or `0110` and `110`, can well mean different things.
            said = findings.notes if numbers or len(letters) < 2 else findings.doubts
            said.append(f"`{name}` counts {_quoted(same)} as different labels; `recode` can merge them.")


def _bare(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFKD", text).casefold() if c.isalnum())


def _spelling(label: str) -> tuple[str, tuple[float, ...], str]:
    """The same for `Not stated` and `not_stated`, or for `1`, `01` and `1.0`; but not for `<5` and `5+`."""
    numbers = tuple(float(number[0]) for number in _NUMBER.finditer(label))
    return (
        _bare(_NUMBER.sub("", label)),
        numbers,
        re.sub(r"[^<>=+(\[\])]|\s", "", label) + "-" * label.endswith("-"),
    )


def _misspelt(left: Sequence[str], right: Sequence[str]) -> list[tuple[str, str]]:
    words = {_bare(label): label for label in right if not _NUMBER.search(label)}
    close = ((label, difflib.get_close_matches(_bare(label), words, 1, 0.8)) for label in left[:100])
    return [(label, words[found[0]]) for label, found in close if found]


def _share(counts: Counts, labels: Sequence[str]) -> float:
    return sum(counts[label] for label in labels) / sum(counts.values())


def _expected(counts: Counts, labels: Sequence[str], other: Counts) -> float:
    """The rows that the other file should have under each of these labels, on average."""
    return _share(counts, labels) * sum(other.values()) / len(labels)


def _quoted(labels: Sequence[str]) -> str:
    more = f" and {len(labels) - _SHOWN} more" if len(labels) > _SHOWN else ""
    return ", ".join(f'"{label}"' for label in labels[:_SHOWN]) + more
