"""Settles which blocks a run uses: by Kelley's choice among those declared, or by a search."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from linkspec.compiler.design import Design
from linkspec.compiler.records import keys_step
from linkspec.jobs.block_sizes import count_pairs, most_candidates
from linkspec.jobs.blocking_schemes import schemes_of
from linkspec.jobs.link_fit import Fitted, fit_model
from linkspec.jobs.link_patterns import count_patterns
from linkspec.jobs.link_records import Records
from linkspec.jobs.model_file import Saved
from linkspec.jobs.workspace import Workspace
from linkspec.language.spec import Block, Spec
from linkspec.linkage.cover import bits
from linkspec.linkage.estimates import estimate
from linkspec.linkage.kelley import THOROUGH, Kelley
from linkspec.linkage.rule import Rule, derive, overall_bounds

# The pairs that are compared to fit a model for `choose`: this many, or this many per record.
_SURVEYED_PAIRS, _SURVEYED_PAIRS_PER_RECORD = 5_000_000, 10
_ATTEMPTS = 3


@dataclass(frozen=True)
class Choice:
    """The blocks are those of `design`; their pairs have been compared, and `fitted` weighs them."""

    design: Design
    fitted: Fitted
    kelley: Kelley | None = None  # of the declared blocks, where it chose among them
    trade_off: list[dict[str, Any]] = field(default_factory=list)  # that a search found

    @property
    def blocks(self) -> tuple[Block, ...]:
        return self.design.spec.blocks


def choose_blocks(workspace: Workspace, records: Records, labels: bool = False) -> Choice:
    """For a spec with `choose`, or with no `block` line."""
    spec = workspace.spec
    if not spec.blocks:
        return _search(workspace, records, labels)
    return narrow(workspace, records, survey_blocks(workspace, records, None, labels), labels)


def narrow(workspace: Workspace, records: Records, survey: Choice, labels: bool = False) -> Choice:
    """From a survey of the declared blocks to those that the spec's method takes."""
    spec = workspace.spec
    assert spec.choose and survey.kelley
    blocks = tuple(spec.blocks[block] for block in bits(survey.kelley.by(spec.choose.method).best.scheme))
    if blocks == survey.blocks:
        return survey
    # The wider fit saw more, and it made the choice, so it stands.
    wide = survey.fitted
    saved = Saved(wide.fit, records.counts, wide.graph.scarcity, rule_of(spec, wide), [])
    return replace(fit_blocks(workspace, records, blocks, saved, labels), kelley=survey.kelley)


def survey_blocks(
    workspace: Workspace, records: Records, saved: Saved | None, labels: bool = False
) -> Choice:
    """Fit to the declared blocks, or to as many as can be afforded, and weigh up the unions of them all."""
    spec, engine = workspace.spec, workspace.engine
    design = Design(spec)
    engine.run(keys_step(engine.dialect, design))
    sizes = count_pairs(engine, design, spec.blocks)
    limit = most_candidates(spec, records)
    wanted = max(_SURVEYED_PAIRS, _SURVEYED_PAIRS_PER_RECORD * sum(records.counts)) if spec.choose else limit
    joined: list[int] = []
    for block in sorted(range(len(sizes)), key=sizes.__getitem__):
        # A fit cannot see how often matches differ on a key that all its blocks have.
        blind = not joined or set.intersection(*({key.text for key in spec.blocks[b].keys} for b in joined))
        if not joined or sum(sizes[b] for b in (*joined, block)) <= (limit if blind else wanted):
            joined.append(block)
    among = replace(spec, blocks=tuple(spec.blocks[block] for block in sorted(joined)))
    choice = fit_blocks(workspace, records, among.blocks, saved, labels, design)
    schemes = schemes_of(design, choice.fitted, sum(1 << block for block in joined), sizes)
    return replace(choice, kelley=Kelley(schemes, spec.choose.at_most if spec.choose else None, THOROUGH))


def method_of(spec: Spec) -> int:
    return spec.choose.method if spec.choose else 1


def rule_of(spec: Spec, fitted: Fitted) -> Rule:
    return derive(fitted.ledger, fitted.fit.doubt, fitted.evidence.pairs, spec.bounds, method_of(spec))


def fit_blocks(
    workspace: Workspace,
    records: Records,
    blocks: tuple[Block, ...],
    saved: Saved | None,
    labels: bool = False,
    telling: Design | None = None,
) -> Choice:
    """Patterns tell the keys of `telling` too."""
    keys = None if telling is None else [key for block in telling.blocks for key in block.keys]
    design = Design(replace(workspace.spec, blocks=blocks), keys)
    evidence = count_patterns(workspace.engine, design, records, saved is None, labels)
    return Choice(design, fit_model(workspace, design, records, evidence, saved, labels))


def _search(workspace: Workspace, records: Records, labels: bool) -> Choice:
    """The pilot's figures are estimates. Where the whole job then misses a written bound, aim lower."""
    from linkspec.jobs.blocking_search import Search

    search, spec = Search(workspace, records), workspace.spec
    for attempt in range(1, _ATTEMPTS + 1):
        choice = fit_blocks(workspace, records, search.blocks(search.best), None, labels)
        compared = choice.fitted.evidence.candidates.pairs.sum()
        too_many = 0 if spec.bounds.pairs is None else compared / max(spec.bounds.pairs, 1)
        if attempt == _ATTEMPTS or not search.tighten(too_many, _excess_loss(spec, choice.fitted)):
            break
        if not search.choose_again():
            workspace.engine.run(
                keys_step(workspace.engine.dialect, choice.design)
            )  # in place of the search's
            break
    return replace(choice, trade_off=search.trade_off())


def _excess_loss(spec: Spec, fitted: Fitted) -> float:
    """The lost matches, as a multiple of what the written bounds allow; 0 with no such bound."""
    bounds = spec.bounds
    rates = estimate(fitted.ledger, fitted.fit.doubt, fitted.evidence.pairs, rule_of(spec, fitted)).rates
    limits = [("omega1", None if bounds.recall is None else 1 - bounds.recall)]
    limits += [("omega1", overall_bounds(bounds)[0]) if method_of(spec) == 2 else ("omega", bounds.omega)]
    return max(
        (rates[name].high / max(most, 1e-12) for name, most in limits if most is not None), default=0.0
    )
