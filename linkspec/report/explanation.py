"""The explanation of one pair, in words."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from linkspec.report.terminal import table
from linkspec.report.words import plural, rate
from linkspec.sources.parts import printable

_RIVALS_SHOWN = 5
_VALUE_WIDTH = 32
_DECISIONS = {"link": "a link", "review": "for review", "non_link": "a non-link"}
_SETTLED = {
    "accepted": "It agrees on every key of an `accept` pass, so it is a link whatever its probability.",
    "disputed": "A pass or a label says it matches, but a rival has as strong a claim, so it goes to review.",
    "labelled_match": "It is labelled a match, which overrides the model.",
    "labelled_non_match": "It is labelled a non-match, which overrides the model.",
}


def explanation_lines(facts: Mapping[str, Any]) -> list[str]:
    left, right = _name(facts["left"]), _name(facts["right"])
    verdict = _DECISIONS[facts["decision"]] if facts["compared"] else "never compared, so a non-link"
    return [
        f"{left} and {right}: {verdict}.",
        *_wrap(_reason(facts)),
        "",
        *_evidence(facts),
        "",
        *_blocks(facts),
        *_rivals(facts),
        *_wrap(_clusters(facts)),
    ]


def _reason(facts: Mapping[str, Any]) -> str:
    if facts["status"] in _SETTLED:
        return _SETTLED[facts["status"]]
    chance = _chance(facts["log_odds"])
    if not facts["compared"]:
        alone = "" if facts["cardinality"] == "many-to-many" else ", with no rival"
        return (
            f"No block holds the pair. Had it been compared{alone}, its probability would have been "
            f"{chance}, and it would have been {_DECISIONS[facts['would_be']]}."
        )
    if facts["shift"] is None:
        return f"Its fields give it a probability of {chance}, too low for the run to keep it."
    rule = facts["rule"]
    link, reject = (_cut(rule[name]) for name in ("link", "reject"))
    text = f"Its probability is {chance}. Links need {link}"
    text += f", and review starts at {reject}." if rule["reviews"] and rule["link"] != rule["reject"] else "."
    if facts["status"] == "outranked":
        text += f" A rival is at least as likely, and the link is {facts['cardinality']}."
    return text


def _evidence(facts: Mapping[str, Any]) -> list[str]:
    rows = [["", _name(facts["left"]), _name(facts["right"]), "level", "bits"]]
    for field in facts["fields"]:
        level = field["level"] or ("not compared" if field["weight"] is None else "only blocked on")
        if (field["one_in"] or 1) > 1:
            level += f" (1 in {field['one_in']:,} or rarer)"
        values = (printable(field[side], _VALUE_WIDTH) for side in ("left", "right"))
        rows.append([printable(field["name"]), *values, printable(level), _bits(field["weight"])])
    sums = [("dependence between fields", facts["dependence"])] if abs(facts["dependence"]) >= 0.005 else []
    sums += [("weight", facts["weight"]), ("prior odds", facts["prior"])]
    odds = facts["weight"] + facts["prior"]
    is_labelled = facts["status"].startswith("labelled")
    if facts["shift"] is not None and not is_labelled:
        rivals = facts["shift"] - facts["scarcity"]
        parts = [
            ("other records are taken", facts["scarcity"]),
            ("rivals" if rivals < 0 else "support", rivals),
        ]
        sums += [(name, bits) for name, bits in parts if abs(bits) >= 0.005]
        odds = facts["log_odds"]
    sums.append(("odds, without the label" if is_labelled else "odds of a match", odds))
    lines = table([*rows, *(["", "", "", name, _bits(bits)] for name, bits in sums)], left=4)
    return [*lines[: len(rows)], "", *lines[len(rows) :]]


def _blocks(facts: Mapping[str, Any]) -> list[str]:
    def fault(key: Mapping[str, Any]) -> str:
        lacking = " and ".join(_name(facts[side]) for side in key["missing"])
        return f"{key['key']} is missing in {lacking}" if lacking else f"{key['key']} differs"

    rows = [
        [
            ("accept " if block["accept"] else "") + printable(block["name"]),
            "; ".join(fault(key) for key in block["keys"] if not key["agrees"]) or "holds the pair",
        ]
        for block in facts["blocks"]
    ]
    return ["Blocks:", *table(rows, left=2), ""]


def _rivals(facts: Mapping[str, Any]) -> list[str]:
    if facts["cardinality"] == "many-to-many":
        return []
    rivals = facts["rivals"]
    if not rivals:
        return ["No rival has a chance."]
    rows = [["", "", "differs on", "decision", "weight", "probability"]]
    for rival in rivals[:_RIVALS_SHOWN]:
        rows.append(
            [
                _name(rival["left"]),
                _name(rival["right"]),
                _differences(rival["fields"]),
                rival["decision"].replace("_", "-") + " (labelled)" * rival["status"].startswith("labelled"),
                _bits(rival["weight"]),
                _chance(rival["log_odds"]),
            ]
        )
    more = [f"  and {len(rivals) - _RIVALS_SHOWN:,} more"] if len(rivals) > _RIVALS_SHOWN else []
    return [f"Rivals under {facts['cardinality']}:", *table(rows, left=4), *more, ""]


def _differences(fields: Sequence[Mapping[str, Any]]) -> str:
    names = [
        field["name"]
        for field in fields
        if field["level"] not in (None, "missing", "exact") and field["left"] != field["right"]
    ]
    return printable(", ".join(names), 40)


def _clusters(facts: Mapping[str, Any]) -> str:
    left, right = facts["left"], facts["right"]
    if left["cluster"] == right["cluster"]:
        why = "" if facts["decision"] == "link" else " Other links join them."
        return f"Both are in cluster {left['cluster']}, of {plural(left['cluster_size'], 'record')}.{why}"
    where = " and ".join(
        f"{end['cluster']} ({plural(end['cluster_size'], 'record')})" for end in (left, right)
    )
    why = " The link was dropped, as the rest of those clusters do not go together."
    return f"They are in clusters {where}.{why if facts['decision'] == 'link' else ''}"


def _name(record: Mapping[str, Any]) -> str:
    return printable(f"{record['source']} {record['id']}")


def _bits(value: float | None) -> str:
    return "" if value is None else f"{round(value, 2) + 0.0:+.2f}"


def _chance(log_odds: float) -> str:
    if abs(log_odds) > 16.6:
        return "over 0.99999" if log_odds > 0 else "under 0.00001"
    return rate(1 / (1 + 2**-log_odds))


def _cut(cut: Mapping[str, Any]) -> str:
    if cut["log_odds"] is None:
        return "more than any pair has" if cut["probability"] else "0"
    return (
        f"odds of {_bits(cut['log_odds'])} bits" if abs(cut["log_odds"]) > 16.6 else _chance(cut["log_odds"])
    )


def _wrap(text: str) -> list[str]:
    return textwrap.wrap(text, 100, break_on_hyphens=False)
