"""Signs that the data cannot support the fit. Each is a sentence: the cause, then what to add."""

from __future__ import annotations

import numpy as np

from linkspec.linkage.evidence import Evidence
from linkspec.linkage.factors import COMMON
from linkspec.linkage.ledger import Ledger
from linkspec.linkage.model import Model

_FEWEST_FIELDS = 3
_FEWEST_MATCHES = 20
_PLACES = ("address", "postcode", "place")
_FIX = "fix m, u and p in the spec, or reuse a fit to larger files with --model"


def doubts(model: Model, evidence: Evidence, candidates: Ledger, lost: float, trained: bool) -> list[str]:
    """`lost` is the expected number of matches outside the blocks. A saved model was not `trained` here."""
    if not evidence.pairs:
        return ["There are no pairs to compare: a source has too few rows. Check the files and any `where`."]
    if not evidence.candidates.pairs.sum():
        return [
            "No pair agrees on all the keys of any block. Check that the key fields are filled alike "
            "in each source, or add looser blocks."
        ]
    if not trained:
        return []

    informative = []
    for c, component in enumerate(model.layout.components):
        if component.role == "comparison":
            present = model.non_match.margin(c) @ model.states[c].present
            if present > 0.01 and model.level_shares(c)[1].max() < 1 - 1e-12 and _varies(evidence, c):
                informative.append(c)
    names = ", ".join(f"`{model.layout.components[c].name}`" for c in informative) or "none"
    open_fields = [c for c in informative if not model.layout.components[c].fixed("m")]
    if len(informative) < _FEWEST_FIELDS and (open_fields or not informative):
        return [
            f"Too few fields: a fit needs at least {_FEWEST_FIELDS} compared fields whose values vary, "
            f"and here there are {len(informative)} ({names}). Add fields, or fix m, u and p in the spec."
        ]

    pairs = candidates.matches + candidates.others
    found = float(candidates.matches.sum())
    sure = float(pairs[candidates.matches > 0.9 * pairs].sum())
    if evidence.pairs < 10 * _FEWEST_MATCHES and open_fields:
        return [
            f"Too few pairs: {evidence.pairs:,} cannot show how matches differ from non-matches. "
            f"Add records, {_FIX}."
        ]
    if sure < _FEWEST_MATCHES and open_fields:
        return [
            f"No true matches, or too few to learn from: only {sure:,.0f} pairs stand clearly apart from "
            f"chance. If the files do hold the same entities, add fields or looser blocks, {_FIX}."
        ]
    return _relatives(model, informative, evidence.has_rivals) or _overlap(candidates, found, lost)


def _varies(evidence: Evidence, c: int) -> bool:
    """False for a constant column, on which every pair agrees."""
    totals = evidence.totals[c]
    return bool(totals.pairs.sum() < evidence.pairs * (1 - 1e-9))


def _relatives(model: Model, informative: list[int], rivals: bool) -> list[str]:
    components = model.layout.components
    shares = {c: model.level_shares(c) for c in informative if not components[c].fixed("m")}
    shared = [c for c in shares if components[c].shared]
    personal = [
        c for c in informative if not components[c].shared and model.level_shares(c)[1][0] < 2 * COMMON
    ]
    if shared and not personal:
        return [
            "Relatives cannot be told from matches: every field that says much is one that a household "
            "shares. Add a field that differs within a household, such as a given name or a date of birth."
        ]
    only_places = len(shared) > 1 and all(components[c].type in _PLACES for c in shared)
    lone = components[personal[0]] if len(personal) == 1 else None
    if only_places and lone and lone.type in ("date", "given_name") and not rivals:
        return [
            f"Neighbours cannot be told from matches: beside where people live, only `{lone.name}` says "
            "much. Add a family name or another personal field, or declare one-to-one if that holds."
        ]
    # A field that usually names a person, or most of the personal fields, should usually agree on a match.
    failing = [c for c in personal if c in shares and shares[c][0][-1] > 0.5]
    naming = [c for c in failing if components[c].type in ("given_name", "name")]
    if naming or 2 * len(failing) > len(personal) > 0:
        worst = max(naming or failing, key=lambda c: shares[c][0][-1])
        cause = (
            "Relatives or namesakes may have been taken for matches"
            if shared
            else "There may be no true matches"
        )
        return [
            f"{cause}: {shares[worst][0][-1]:.0%} of the fitted matches disagree outright on "
            f"`{components[worst].name}`. Check that the files hold the same entities and that the column is "
            "right; name with `shared` any other fields that a household has in common; add personal fields."
        ]
    return []


def _overlap(candidates: Ledger, found: float, lost: float) -> list[str]:
    pairs = candidates.matches + candidates.others
    unsure = float(np.sum(candidates.matches * candidates.others / pairs)) / max(found, 1e-9)
    if unsure > 0.4:
        return [
            f"Too few fields to tell matches from chance: the typical fitted match has a probability of only "
            f"{1 - unsure:.2f}. Add fields, or levels that tell more."
        ]
    if lost > found:
        return [
            f"The fit puts most of the matches ({lost:,.0f} of {found + lost:,.0f}) outside the blocks, "
            "where it cannot see them. Add looser blocks."
        ]
    return []
