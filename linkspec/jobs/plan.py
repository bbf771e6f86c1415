"""The rule and both of Kelley's comparisons, without linking."""

from __future__ import annotations

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from linkspec.compiler.design import Design
from linkspec.compiler.records import keys_step
from linkspec.errors import LinkspecError
from linkspec.jobs import model_file
from linkspec.jobs.block_sizes import largest_groups
from linkspec.jobs.blocking import (
    Choice,
    choose_blocks,
    fit_blocks,
    method_of,
    narrow,
    rule_of,
    survey_blocks,
)
from linkspec.jobs.blocking_advice import advise, missed_bounds, written
from linkspec.jobs.blocking_schemes import schemes_of
from linkspec.jobs.blocking_summary import describe
from linkspec.jobs.link_records import prepare_records
from linkspec.jobs.workspace import Workspace
from linkspec.language.spec import Spec
from linkspec.linkage import guard
from linkspec.linkage.arrays import probability
from linkspec.linkage.cover import bits
from linkspec.linkage.estimates import estimate
from linkspec.linkage.evidence import Status
from linkspec.linkage.given import given_model
from linkspec.linkage.kelley import BRIEF, THOROUGH, Kelley
from linkspec.linkage.ledger import Ledger, Spread
from linkspec.linkage.model import Model
from linkspec.linkage.rule import Decision, derive
from linkspec.linkage.schemes import Schemes
from linkspec.linkage.uncertainty import Doubt

_LISTED_SCHEMES = 256
_LISTED_PATTERNS = 1024
_LARGEST_GROUPS = 3


def plan_job(workspace: Workspace, model: Path | None) -> dict[str, Any]:
    spec = workspace.spec
    if spec.linked_sources:
        return _with_data(workspace, model)
    if spec.fuse:
        raise LinkspecError(f"{spec.name} has no `link` or `dedupe`, so there is no rule or block to plan")
    if model is not None:
        raise LinkspecError(f"{spec.name} has no sources and fixes its own model", "leave out --model")
    return _without_data(spec)


def _without_data(spec: Spec) -> dict[str, Any]:
    assert spec.prior
    design = Design(spec)
    if spec.accepts:
        raise LinkspecError(
            f"`accept` ({spec.name}, line {spec.accepts[0].line}) needs data", "remove it, or declare sources"
        )
    for block in design.blocks:
        for key in block.keys:
            if any(term.key is not None for term in design.terms([key])):
                raise LinkspecError(
                    f"with no source, nothing says how often pairs agree on `{key.text}` "
                    f"({spec.name}, line {block.line})",
                    "block on whole fields whose first level is `exact`, or declare sources",
                )
    model = given_model(design.layout, spec.prior.value)
    spread, bounds = Spread.of(model, spec.seed), replace(spec.bounds, review=None, pairs=None)
    schemes = Schemes(model, Doubt(), spread, design.scheme, bounds)
    plan: dict[str, Any] = {"ok": True, "missed": [], "doubts": [], "p": model.p, "pairs": None}
    plan["rule"] = _rule(spec, model, spread, schemes.ledger(schemes.everything), Doubt(), 1, 0)
    if not spec.blocks:
        nothing = {"chosen": [], "exact": True, "schemes": []}
        return plan | {"method1": nothing, "method2": nothing, "blocks": [], "advice": []}
    kelley = Kelley(schemes, spec.choose.at_most if spec.choose else None, THOROUGH)
    method = method_of(spec)
    taken = kelley.by(method).best if spec.choose else schemes.outcome(schemes.everything, method)
    plan |= describe(
        spec, spec.blocks, [spec.blocks[block] for block in bits(taken.scheme)], kelley, _LISTED_SCHEMES
    )
    plan["missed"] = written(spec, taken.missed)
    plan["ok"] = not plan["missed"]
    return plan | {"advice": advise(spec, plan, kelley, None)}


def _with_data(workspace: Workspace, model: Path | None) -> dict[str, Any]:
    spec, engine = workspace.spec, workspace.engine
    saved, kept = None, spec.blocks
    if model is not None:
        content = model_file.read(model)
        kept = model_file.saved_blocks(content, spec) if spec.choose or not spec.blocks else spec.blocks
        saved = model_file.restore(content, Design(replace(spec, blocks=kept)))
    records = prepare_records(workspace)
    choice: Choice
    if not spec.blocks:
        choice = fit_blocks(workspace, records, kept, saved) if saved else choose_blocks(workspace, records)
        kelley, blocks = Kelley(schemes_of(choice.design, choice.fitted), None, BRIEF), choice.blocks
    else:
        choice, blocks = survey_blocks(workspace, records, saved), spec.blocks
        assert choice.kelley
        kelley = choice.kelley
        if spec.choose:
            choice = narrow(workspace, records, choice)
    design, fitted, fit = choice.design, choice.fitted, choice.fitted.fit
    rule = rule_of(spec, fitted)
    doubts = (
        guard.doubts(fit.model, fitted.evidence, fitted.candidates, fitted.lost, not saved)
        if fit.doubt.noise
        else []
    )

    plan: dict[str, Any] = {"doubts": doubts, "p": fit.model.p, "pairs": records.pairs}
    plan["rule"] = _rule(
        spec, fit.model, fitted.spread, fitted.ledger, fit.doubt, records.pairs, fitted.lone_shift
    )
    plan |= describe(
        spec, blocks, choice.blocks if spec.choose else blocks, kelley, _LISTED_SCHEMES * bool(spec.blocks)
    )
    plan["trade_off"] = choice.trade_off or plan["trade_off"]
    plan["advice"] = advise(spec, plan, kelley, (design, records, fitted, rule))
    refused = not spec.choose and [block.name for block in blocks if block not in choice.blocks]
    if refused:
        plan["advice"].insert(
            0, f"A run would be refused: with `{'`, `'.join(refused)}` the blocks make too many pairs."
        )

    telling = Design(replace(spec, blocks=blocks))
    engine.run(keys_step(engine.dialect, telling))
    for block, groups in zip(
        plan["blocks"], largest_groups(engine, telling, blocks, _LARGEST_GROUPS), strict=True
    ):
        block["largest"] = groups
    missed = sorted(missed_bounds(spec, fitted, rule))
    return {"ok": not (doubts or refused or missed), "missed": missed} | plan


def _rule(
    spec: Spec, model: Model, spread: Spread, ledger: Ledger, doubt: Doubt, pairs: float, shift: float
) -> dict[str, Any]:
    """Method 1's rule, and its errors were there no blocking."""
    rule = derive(ledger, doubt, pairs, spec.bounds)
    if not doubt.noise:
        ledger = replace(ledger, inside=np.ones(len(ledger.inside), bool))
    rates = estimate(ledger, doubt, pairs, rule).rates
    prior = math.log2(max(model.p, 1e-300) / max(1 - model.p, 1e-300)) + shift

    def cut(log_odds: float) -> dict[str, float | None]:
        weight = round(log_odds - prior, 6) + 0.0 if math.isfinite(log_odds) else None
        return {"weight": weight, "probability": float(probability(log_odds))}

    patterns = []
    if spread.complete and len(spread.m) <= _LISTED_PATTERNS:
        decisions = rule.decide(spread.log_odds + shift, np.full(len(spread.m), Status.OPEN))
        weights = model.weight(spread.patterns)
        for row in np.argsort(-spread.log_odds.round(9), kind="stable"):
            states = list(zip(model.states, spread.patterns[row], strict=True))
            details = [part.component.detail(int(part.codes[state])) for part, state in states]
            patterns.append(
                {
                    "levels": {
                        part.component.name: part.component.levels[part.level[state]].label
                        for part, state in states
                        if part.component.role == "comparison"
                    },
                    "detail": "; ".join(filter(None, details)),
                    "m": float(spread.m[row]),
                    "u": float(spread.u[row]),
                    "weight": float(weights[row]),
                    "decision": Decision(decisions[row]).name.lower(),
                }
            )
    return {
        "mu": rates["mu"].value,
        "lambda": rates["lambda"].value,
        "precision": rates["precision"].value,
        "link": cut(rule.link),
        "reject": cut(rule.reject),
        "patterns": patterns,
    }
