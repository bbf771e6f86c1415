"""Where the blocks miss a bound: what would meet it, or the trade-off that can be had."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from linkspec.compiler.design import Design
from linkspec.jobs.block_sizes import most_candidates
from linkspec.jobs.blocking import method_of
from linkspec.jobs.blocking_keys import agreeing, as_block, block_line, describe_keys, offered_keys
from linkspec.jobs.link_fit import Fitted
from linkspec.jobs.link_records import Records
from linkspec.language.names import listing, series
from linkspec.language.spec import Spec
from linkspec.linkage.cover import NO_GROUPS, Cover, Groups, bits
from linkspec.linkage.estimates import estimate, judge
from linkspec.linkage.kelley import Kelley
from linkspec.linkage.region import Region
from linkspec.linkage.rule import Decision, Rule
from linkspec.linkage.schemes import allowed_loss, most_lost, upper_loss
from linkspec.report.words import bound_text, rounded_up

Run = tuple[Design, Records, Fitted, Rule]

_LOSSES = {"omega", "omega1", "recall"}
_MOST_ADDED = 6  # blocks
_SHOWN_POINTS = 4


def missed_bounds(spec: Spec, fitted: Fitted, rule: Rule) -> set[str]:
    """The written bounds that a run with this fit and rule does not keep."""
    candidates = fitted.candidates
    reviewed = rule.decide(candidates.log_odds, candidates.status) == Decision.REVIEW
    verdicts = judge(
        estimate(fitted.ledger, fitted.fit.doubt, fitted.evidence.pairs, rule),
        spec.bounds,
        spec.choose.method if spec.choose else None,
        round(float((candidates.matches + candidates.others)[reviewed].sum())),
        int(fitted.evidence.candidates.pairs.sum()),
    )
    return {name for name, verdict in verdicts.items() if verdict["holds"] is False}


def advise(spec: Spec, described: Mapping[str, Any], kelley: Kelley, run: Run | None) -> list[str]:
    """`described` has the figures of `kelley`. With no `run`, there are no data."""
    used = sum(1 << number for number, block in enumerate(described["blocks"]) if block["used"])
    outcome, advice = kelley.schemes.outcome(used, described["method"]), []
    missed = missed_bounds(spec, *run[2:]) if run else set(written(spec, outcome.missed))
    loss, best = outcome.rates["omega"].value, kelley.method1.best
    declared = described["how"] == "declared"

    if missed & _LOSSES and spec.blocks:
        advice.append(_less_loss(spec, kelley, used, run))
    if declared and "pairs" in missed and best.admissible:
        names = series(f"`{spec.blocks[block].name}`" for block in bits(best.scheme))
        advice.append(
            f"Blocking on {names} alone would make {best.pairs:,.0f} pairs, and lose few enough matches."
        )
    elif "pairs" in missed or (missed & _LOSSES and not declared):
        advice += _trade_off(described["trade_off"])
    elif not spec.blocks and described["omega"]["default"] and loss > 2 * allowed_loss(spec.bounds):
        advice.append(
            f"The search stopped well short of its aim: the blocks lose about {loss:.1%} of the matches. "
            "To let it make more pairs, write `omega <=` or `pairs <=` in `errors`."
        )
    if "review" in missed and run and spec.bounds.review is not None:
        advice += _less_review(run[2], run[3], spec.bounds.review)
    return advice


def written(spec: Spec, bounds: Sequence[str]) -> list[str]:
    """Without ω, where that is only the default."""
    return [name for name in bounds if name != "omega" or spec.bounds.omega is not None]


def _less_loss(spec: Spec, kelley: Kelley, used: int, run: Run | None) -> str:
    schemes = kelley.schemes
    whole = schemes.outcome(schemes.everything, method_of(spec))
    limits = [f"`at most {kelley.at_most}`"] * (kelley.at_most < schemes.count)
    limits += ["`pairs <=`"] * (spec.bounds.pairs is not None)
    if limits and used != schemes.everything and not _LOSSES & set(whole.missed):
        return (
            f"All the declared blocks together would lose few enough matches: raise {series(limits, 'or')}."
        )
    if run and used == schemes.everything:
        return _blocks_to_add(*run)
    most = bound_text("omega", rounded_up(whole.rates["omega"].high))
    return f"Even all the declared blocks together keep only ω {most}: declare more."


def _trade_off(points: list[dict[str, Any]]) -> list[str]:
    if not points:
        return []
    offers = []
    for place in np.unique(np.linspace(0, len(points) - 1, _SHOWN_POINTS).round().astype(int)):
        loss, pairs, share = (points[place][name] for name in ("loss_high", "pairs", "pair_share"))
        cost = f"{share:.2%} of all pairs" if pairs is None else f"about {pairs:,} pairs"
        offers.append(f"ω {bound_text('omega', rounded_up(loss))} with {cost}")
    return [f"The trade-off that can be had: {'; '.join(offers)}."]


def _blocks_to_add(design: Design, records: Records, fitted: Fitted, rule: Rule) -> str:
    """From the model alone, and so over the keys that its patterns already tell."""
    spec, model, spread, doubt = design.spec, fitted.fit.model, fitted.spread, fitted.fit.doubt
    search = "remove the `block` lines, so that linkspec searches among more keys"
    told = [
        key for block in (*design.blocks, *(spec.choose.among if spec.choose else ())) for key in block.keys
    ]
    keys = [key for key in offered_keys(spec, records) if Design(spec, [*told, key]).layout == design.layout]
    wanted = ~Region(model.states, design.scheme).contains(spread.patterns)
    wanted &= spread.log_odds + fitted.lone_shift >= rule.reject
    if not keys or not wanted.any():
        return f"To lose fewer matches, {search}."
    design = Design(spec, [*told, *keys])
    matches = float(fitted.ledger.matches.sum())
    lost = estimate(fitted.ledger, doubt, fitted.evidence.pairs, rule).rates["omega"].value * matches
    masks = agreeing(design, keys, model.states, spread.patterns[wanted])
    groups = Groups.of(masks, spread.m[wanted] * lost / spread.m[wanted].sum())
    known = describe_keys(design, records, keys, fitted.evidence.sample)
    join = sum(records.counts) / 10
    cover = Cover(
        groups,
        NO_GROUPS,
        lambda union, price: known.grow(groups.outside(union), price, join) + known.neighbours(union),
        known.by_chance,
        _MOST_ADDED,
        lambda block: join,
    )
    # A fit to the wider blocks will find matches that this one could not see, so aim well inside the bound.
    limit = most_lost(allowed_loss(spec.bounds), matches, doubt) * (0.6 if doubt.noise else 1)
    room = (spec.bounds.pairs or most_candidates(spec, records)) - fitted.evidence.candidates.pairs.sum()
    point = cover.cheapest(cover.trade_off(4.0 ** np.arange(1, 11), limit, room), limit, room)
    if not point.union:
        return f"To lose fewer matches, {search}."
    lines = listing(block_line(as_block(keys, block)) for block in point.union)
    reached = bound_text("omega", rounded_up(float(upper_loss(np.array([point.loss]), matches, doubt)[0])))
    more = round(point.pairs, 1 - math.floor(math.log10(point.pairs + 1)))
    return f"Adding {lines} should give ω {reached}, for roughly {more:,.0f} more pairs. Or {search}."


def _less_review(fitted: Fitted, rule: Rule, most: int) -> list[str]:
    """Move one cut toward the other until the review is small enough."""
    candidates = fitted.candidates
    rows = candidates[rule.decide(candidates.log_odds, candidates.status) == Decision.REVIEW]
    rows = rows[np.argsort(rows.log_odds, kind="stable")]
    sizes = rows.matches + rows.others
    top, bottom = rows.log_odds[np.cumsum(sizes[::-1])[::-1] > most], rows.log_odds[np.cumsum(sizes) > most]
    offers = []
    for moved, names in (
        (replace(rule, reject=min(top.max() + 1e-6, rule.link)), ("lambda", "recall")),
        (replace(rule, link=bottom.min()), ("mu", "precision")),
    ):
        reviewed = moved.decide(candidates.log_odds, candidates.status) == Decision.REVIEW
        if round(float((candidates.matches + candidates.others)[reviewed].sum())) <= most:
            rates = estimate(fitted.ledger, fitted.fit.doubt, fitted.evidence.pairs, moved).rates
            error, share = rounded_up(rates[names[0]].high), 1 - rounded_up(1 - rates[names[1]].low)
            offers.append(
                f"`{names[0]} {bound_text(names[0], error)}` or `{names[1]} {bound_text(names[1], share)}`"
            )
    return [f"A review of at most {most:,} pairs can be had with {'; or with '.join(offers)}."] * bool(offers)
