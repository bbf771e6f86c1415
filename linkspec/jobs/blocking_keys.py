"""The keys that a search may build blocks from, and which of them each pattern agrees on."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from linkspec.catalogue.types import TYPES
from linkspec.compiler.design import Design, is_whole
from linkspec.jobs.link_records import Records
from linkspec.language.expressions import fields_in
from linkspec.language.loader import parse_key
from linkspec.language.names import as_typed
from linkspec.language.spec import Block, Key, Spec
from linkspec.linkage.arrays import Ints
from linkspec.linkage.conjunctions import Keys
from linkspec.linkage.cover import NO_GROUPS, Groups, bits
from linkspec.linkage.evidence import Counts
from linkspec.linkage.layout import States, index_states
from linkspec.linkage.region import Region

_MOST_KEYS = 60  # a bit each
_MOST_FIELDS = 30


def offered_keys(spec: Spec, records: Records) -> list[Key]:
    """Those of the fields' types. Where they are too many, fields that tell records apart best come first."""
    filled = {name: sum(records.pairing.pairs(records.present(name))) for name in records.bands}

    def evidence(name: str) -> float:
        chance = (_equal_pairs(records, name) + 1) / (filled[name] + 1)
        # Values that never repeat, such as row numbers, may yet be alike; but they are the least promising.
        repeats = sum(row["repeats"] for row in records.bands[name]) / max(min(records.present(name)), 1)
        return float(-np.log(chance)) * filled[name] * min(0.01 + 20 * repeats, 1)

    ranked = sorted((name for name in filled if filled[name]), key=evidence, reverse=True)[:_MOST_FIELDS]
    offers = [(name, text) for name in ranked for text in TYPES[spec.fields[name].type].keys]
    first = [(name, TYPES[spec.fields[name].type].keys[0]) for name in ranked]
    taken = list(dict.fromkeys(first + offers))[:_MOST_KEYS]
    return [
        parse_key(spec, text.format(field=as_typed(name)))
        for name in records.bands
        for text in TYPES[spec.fields[name].type].keys
        if (name, text) in taken
    ]


def field_of(key: Key) -> str:
    return next(iter(fields_in(key.value)))


def as_block(keys: Sequence[Key], mask: int) -> Block:
    """Named as a `block` line with no name would be."""
    chosen = tuple(keys[bit] for bit in bits(mask))
    return Block(" + ".join(key.text for key in chosen), chosen, 0)


def block_line(block: Block) -> str:
    unnamed = block.name == " + ".join(key.text for key in block.keys)
    name = "" if unnamed else f"{as_typed(block.name)} "
    return f"block {name}on {', '.join(key.text for key in block.keys)}"


def agreeing(design: Design, keys: Sequence[Key], states: Sequence[States], patterns: Ints) -> Ints:
    """For each pattern, a bit for each key that agrees."""
    return Region(states, [design.terms([key]) for key in keys]).blocks_of(patterns)


def describe_keys(design: Design, records: Records, keys: Sequence[Key], sample: Counts) -> Keys:
    """From value counts and the pairs drawn at random."""
    drawn = NO_GROUPS
    if len(sample.pairs):
        states = [
            States(c, np.unique(codes))
            for c, codes in zip(design.layout.components, sample.codes.T, strict=True)
        ]
        drawn = Groups.of(agreeing(design, keys, states, index_states(states, sample.codes)), sample.pairs)
    names = [field_of(key) for key in keys]
    equal = np.array([_equal_pairs(records, name) for name in names]) / max(records.pairs, 1)
    sampled = (drawn.pairs @ drawn.held([1 << bit for bit in range(len(keys))]) + 0.5) / (drawn.total + 1)
    whole = [is_whole(key) for key in keys]
    fields = list(dict.fromkeys(names))
    rates = np.where(whole, equal, np.maximum(sampled, equal))
    return Keys([fields.index(name) for name in names], whole, np.maximum(rates, 1e-30), drawn, records.pairs)


def _equal_pairs(records: Records, name: str) -> float:
    return float(sum(row["pairs"] for row in records.bands[name]))
