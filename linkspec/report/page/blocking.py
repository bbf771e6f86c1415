"""The blocks in use, and the alternatives under each of Kelley's methods."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from linkspec.report.page.charts import FULL, Chart, logarithmic
from linkspec.report.page.parts import Badge, Cell, Code, Figure, Gauge, Part, Section, Table, Text, percent
from linkspec.report.words import amount, plural, rate

_HOW = {
    "declared": "The spec declares the blocks",
    "chosen": "linkspec chose among the spec's blocks",
    "searched": "The spec declares no block, so linkspec searched for them",
}
_LONGEST = 48  # letters in a scheme's name; past it, blocks go by their numbers


def section(summary: Mapping[str, Any]) -> Section:
    facts, pairs = summary["blocking"], summary["pairs"]
    lead = (
        f"{_HOW[facts['how']]}. They keep {pairs['candidates']:,} of {plural(pairs['total'], 'pair')}, and "
        f"are expected to lose {amount(summary['expected']['missed_by_blocking'])} matches."
    )
    schemes = [*facts["method1"]["schemes"], *facts["method2"]["schemes"]]
    numbered = any(len(", ".join(scheme["blocks"])) > _LONGEST for scheme in schemes)
    numbers = {block["name"]: str(number) for number, block in enumerate(facts["blocks"], 1) if numbered}
    used = {block["name"] for block in facts["blocks"] if block["used"]}

    def schemes_of(method: str, numbers_of: Callable[[Mapping[str, Any]], list[str]]) -> list[list[Cell]]:
        return [
            [
                ", ".join(numbers.get(name, name) for name in scheme["blocks"]),
                Badge("this run", "quiet") if set(scheme["blocks"]) == used else "",
                *numbers_of(scheme),
                _standing(scheme, facts[method]["chosen"]),
            ]
            for scheme in facts[method]["schemes"]
        ]

    first = schemes_of(
        "method1", lambda s: [f"{s['pairs']:,.0f}", percent(s["loss"]), percent(s["loss_high"])]
    )
    second = schemes_of(
        "method2",
        lambda s: [
            f"{s['pairs']:,.0f}",
            amount(s["review"]),
            percent(s["false_non_match"]),
            rate(s["false_match"]),
        ],
    )
    omega = f"{100 * facts['omega']['bound']:.10g}%{' by default' * facts['omega']['default']}"
    parts: list[Part] = [
        Text(lead),
        _blocks(facts["blocks"], numbers),
        *_trade_off(facts, pairs["candidates"]),
        Table(
            ["Blocks", "", "Pairs", "Loss", "95% upper end", ""],
            first,
            left=2,
            title="Method 1: keep the rule, and compare the fewest pairs",
            note=(
                "Loss is the share of matches that the rule would have linked or reviewed, but the blocks "
                "leave out. A scheme is admissible if the upper end of its loss is within ω, which is "
                f"{omega}."
            ),
            plain=True,
        ),
        Table(
            ["Blocks", "", "Pairs", "To review", "False non-matches", "False matches", ""],
            second,
            left=2,
            title="Method 2: set the rule again inside the blocks, and review the fewest pairs",
            note="A scheme is admissible if a rule keeps the upper ends of both errors within ω1 and ω2.",
            plain=True,
        ),
    ]
    if not facts["method1"]["exact"]:
        parts.append(Text("Not every set of blocks was tried, so a better one may exist."))
    if not second:
        parts.append(Text("Method 2 needs a bound on each kind of error, such as `precision` and `recall`."))
    if facts["how"] == "searched":
        parts += [Text("To keep these blocks, put them in the spec:"), Code("\n".join(facts["lines"]))]
    return Section("blocking", "Blocking", parts)


def _standing(scheme: Mapping[str, Any], chosen: Sequence[str]) -> Badge:
    if not scheme["admissible"]:
        return Badge("inadmissible", "quiet")
    return (
        Badge("its choice", "good") if set(scheme["blocks"]) == set(chosen) else Badge("admissible", "good")
    )


def _blocks(blocks: Sequence[Mapping[str, Any]], numbers: Mapping[str, str]) -> Table:
    most = max([1, *(block["pairs"] for block in blocks)])
    rows: list[list[Cell]] = [
        [
            numbers.get(block["name"], ""),
            block["name"],
            "" if block["used"] else Badge("not used", "quiet"),
            amount(block["only_matches"]),
            f"{block['only_pairs']:,.0f}",
            f"{block['pairs']:,.0f}",
            Gauge([(0, block["pairs"] / most, "blue" if block["used"] else "grey")]),
        ]
        for block in blocks
    ]
    note = "A block adds the pairs, and the matches, that no other block in use finds."
    return Table(
        ["", "Block", "", "Matches added", "Pairs added", "Pairs", ""], rows, 3, note=note, plain=True
    )


def _trade_off(facts: Mapping[str, Any], compared: int) -> list[Part]:
    steps, bound = facts["trade_off"], facts["omega"]["bound"]
    if len(steps) < 2 or not compared:
        return []
    sizes = [compared, *(step["pairs"] for step in steps)]
    x = logarithmic("pairs compared", max(min(sizes) / 1.4, 1), max(sizes))
    y = logarithmic(
        "loss, in percent", 0.01, 100 * max(bound, *(step["loss_high"] for step in steps)), "≤0.01"
    )
    chart = Chart(x, y, FULL, 280)
    chart.line("red", [(0, 100 * bound), (100 * max(sizes), 100 * bound)])
    chart.line("pale", [(step["pairs"], 100 * step["loss_high"]) for step in steps])
    losses = [(step["pairs"], 100 * step["loss"]) for step in steps]
    chart.line("blue", losses)
    chart.dots("blue", losses)
    chart.cut(compared, "this run")
    title = "What more pairs buy"
    legend = [("blue", "matches lost"), ("pale", "upper end of the 95% interval"), ("red", "ω")]
    note = "A dot is a set of blocks that loses less than any tried with fewer pairs."
    if facts["how"] == "searched":
        note += " These are the search's own estimates, made before the final fit."
    return [Figure(title, chart.svg(title), legend, note)]
