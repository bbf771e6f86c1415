"""Kelley's example through the command line, and the manual's account of it."""

import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from linkspec.cli import main

ROOT = Path(__file__).parents[2]
KELLEY = (ROOT / "specs" / "kelley.lk").read_text("utf-8")


@pytest.fixture
def plan(tmp_path):
    def invoke(text, *options):
        (tmp_path / "spec.lk").write_text(text, "utf-8")
        return CliRunner().invoke(main, ["plan", str(tmp_path / "spec.lk"), *options], catch_exceptions=False)

    return invoke


def column(method, name):
    return [scheme[name] for scheme in method["schemes"]]


def test_the_rule_sits_on_its_bounds_and_reviews_only_011(plan):
    rule = json.loads(plan(KELLEY, "--json").stdout)["rule"]
    assert (rule["mu"], rule["lambda"]) == (0.02525, 0.026)
    found = {
        "".join(str(int(level == "exact")) for level in g["levels"].values()): (g["m"], g["u"], g["decision"])
        for g in rule["patterns"]
    }
    assert found == {
        "000": (0.00075, 0.47025, "non_link"),
        "001": (0.01425, 0.38475, "non_link"),
        "010": (0.00425, 0.05225, "non_link"),
        "100": (0.00675, 0.02475, "non_link"),
        "011": (0.08075, 0.04275, "review"),
        "101": (0.12825, 0.02025, "link"),
        "110": (0.03825, 0.00275, "link"),
        "111": (0.72675, 0.00225, "link"),
    }


@pytest.mark.parametrize("p", [1e-6, 0.01, 0.32, 0.3215, 0.5, 0.9])
def test_both_methods_for_any_p(plan, p):
    result = plan(KELLEY.replace("p = 1%", f"p = {p}"), "--json")
    first, second = (json.loads(result.stdout)[method] for method in ("method1", "method2"))
    assert result.exit_code == 0
    assert column(first, "blocks") == column(second, "blocks") == [["B1"], ["B2"], ["B3"]]
    assert column(first, "loss") == [0.08075, 0.12825, 0.03825]
    assert column(first, "pair_share") == pytest.approx([0.85 * p + 0.05, 0.75 * p + 0.1, 0.5 * p + 0.45])
    assert (column(first, "admissible"), first["chosen"]) == ([True, False, True], ["B1"])
    reviews = [0.108 * p + 0.02025, 0.038 * p + 0.04275, 0.108 * p + 0.02025]
    assert column(second, "review_share") == pytest.approx(reviews)
    assert column(second, "false_non_match") == [0.10675, 0.15425, 0.145]
    assert column(second, "false_match") == [0.005, 0.005, 0.00225]
    assert second["chosen"] == (["B2"] if p > 9 / 28 else ["B1"])


def test_a_bound_that_no_scheme_keeps_exits_1_with_the_trade_off(plan):
    result = plan(KELLEY.replace("omega  <= 0.1", "omega <= 0.01"))
    said = " ".join(result.stdout.split())
    assert result.exit_code == 1
    assert "No scheme is admissible" in said and "raise `at most 1`" in said
    assert "ω <= 0.081 with 5.85% of all pairs; ω <= 0.039 with 45.50% of all pairs" in said


def test_a_rule_alone_needs_no_block(plan):
    result = plan(re.sub(r"(?m)^(block|choose).*", "", KELLEY))
    assert result.exit_code == 0 and "review" in result.stdout and "Method" not in result.stdout


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("block on prefix(f1, 2)", "how often pairs agree on `prefix(f1, 2)`"),
        ("accept on f1, f2", "needs data"),
    ],
)
def test_what_only_data_can_tell_is_refused(plan, line, said):
    result = plan(f"{KELLEY}\n{line}\n")
    assert result.exit_code == 2 and said in result.stderr


def test_the_manual_shows_what_the_command_prints(plan):
    manual = (ROOT / "docs" / "blocking.md").read_text("utf-8")
    shown = re.search(r"(?s)```console\n\$ linkspec plan specs/kelley.lk\n(.*?)```", manual)[1]
    assert plan(KELLEY).stdout == shown
