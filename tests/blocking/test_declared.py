"""Declared blocks with data: their figures, `choose`, and what is said when a bound is missed."""

import json
import re

import pytest
from click.testing import CliRunner
from pyarrow import parquet

import linkspec
from linkspec.cli import main
from linkspec.jobs import blocking
from tests.blocking.people import LOOSE, TWO_FIELDS, spec, tables


def run(more, *bounds, **options):
    return linkspec.run(spec("ab", more, *bounds), sources=tables(), **options)


def scheme_of(method, names):
    return next(scheme for scheme in method["schemes"] if scheme["blocks"] == names)


def test_what_a_block_adds_is_what_a_run_without_it_lacks():
    whole = run(LOOSE).summary
    fewer = run(LOOSE.replace("block B on birth_date\n", "")).summary
    alone = run("block on birth_date").summary
    block = whole["blocking"]["blocks"][2]
    assert block["pairs"] == alone["pairs"]["candidates"]
    assert block["only_pairs"] == whole["pairs"]["candidates"] - fewer["pairs"]["candidates"]
    lost = fewer["evaluation"]["missed_by_blocking"] - whole["evaluation"]["missed_by_blocking"]
    assert block["only_matches"] == pytest.approx(lost, abs=4)
    everything = scheme_of(whole["blocking"]["method1"], list("GSBPA"))
    assert everything["pairs"] == whole["pairs"]["candidates"]
    assert everything["loss"] == pytest.approx(whole["errors"]["omega"]["estimate"], rel=1e-3)


def test_method_1_drives_the_run_as_the_plan_says(tmp_path):
    lines, bound = LOOSE + "choose blocks by method 1", "omega <= 3%"
    plan = linkspec.plan(spec("ab", lines, bound), sources=tables()).summary["method1"]
    result = run(lines, bound, out=tmp_path / "out")
    summary, chosen = result.summary, scheme_of(plan, plan["chosen"])
    assert len(plan["schemes"]) == 31
    assert chosen["pairs"] == min(scheme["pairs"] for scheme in plan["schemes"] if scheme["admissible"])
    assert [block["name"] for block in summary["blocks"]] == plan["chosen"] != list("GSBPA")
    assert set(result.links["block"].to_pylist()) <= set(plan["chosen"])
    assert summary["pairs"]["candidates"] == chosen["pairs"]
    assert summary["errors"]["omega"]["estimate"] == pytest.approx(chosen["loss"], rel=0.02)
    assert summary["ok"] and summary["evaluation"]["omega"] <= 0.03
    assert run(lines, bound, model=tmp_path / "out/model.yaml").links.equals(result.links)


def test_method_2_keeps_its_overall_bounds_with_the_least_review():
    summary = run(LOOSE + "choose blocks by method 2 at most 3", "omega1 <= 3%", "omega2 <= 2e-7").summary
    second = summary["blocking"]["method2"]
    chosen = scheme_of(second, [block["name"] for block in summary["blocks"]])
    assert summary["ok"] and chosen["blocks"] == second["chosen"] and len(second["chosen"]) <= 3
    assert chosen["review"] == min(scheme["review"] for scheme in second["schemes"] if scheme["admissible"])
    assert summary["decisions"]["review"] == pytest.approx(chosen["review"], abs=10)
    assert summary["evaluation"]["recall_with_review"] >= 0.97


def test_a_block_too_large_to_join_is_still_weighed(monkeypatch):
    monkeypatch.setattr(blocking, "_SURVEYED_PAIRS", 100_000)
    summary = run(LOOSE + "block X on sex\nchoose blocks by method 1", "omega <= 3%").summary
    block = summary["blocking"]["blocks"][-1]
    assert summary["ok"] and not block["used"] and block["pairs"] > 1_800_000


def test_a_fixed_model_gives_the_same_figures_with_data_as_without():
    fields = "field surname: code\nfield postcode: code\nfield sex: category\nprior p = 0.01\n"
    fields += "".join(
        f"compare {name} {{ exact m = {m} u = {u} }}\nblock on {name}\n"
        for name, m, u in (("surname", 0.9, 0.05), ("postcode", 0.85, 0.1), ("sex", 0.95, 0.45))
    )
    fields += "choose blocks by method 1 at most 1\nerrors {\nmu <= 0.02525\nlambda <= 0.026\nomega <= 0.1\n}"
    filled = {name: table.drop_null()[:300] for name, table in tables().items()}
    text = spec("ab", fields=fields, job="link a, b")
    bare = linkspec.plan(f"linkspec 1\n{fields}").summary
    for summary in (
        linkspec.plan(text, sources=filled).summary,
        linkspec.run(text, sources=filled).summary["blocking"],
    ):
        for method in ("method1", "method2"):
            assert summary[method]["chosen"] == bare[method]["chosen"]
            for ours, theirs in zip(summary[method]["schemes"], bare[method]["schemes"], strict=True):
                figures = [name for name, value in theirs.items() if isinstance(value, float)]
                assert [ours[name] for name in figures] == pytest.approx(
                    [theirs[name] for name in figures], abs=1e-8
                )


def test_a_missed_omega_exits_1_and_the_blocks_that_it_suggests_meet_it(tmp_path):
    for name, table in tables().items():
        parquet.write_table(table, tmp_path / f"{name}.parquet")
    (tmp_path / "spec.lk").write_text(spec("ab", TWO_FIELDS, "omega <= 3%"), "utf-8")
    for command in (["plan"], ["run", "--no-report", "--out", str(tmp_path / "out")]):
        result = CliRunner().invoke(main, [*command, str(tmp_path / "spec.lk")], catch_exceptions=False)
        assert result.exit_code == 1 and "Not met: ω" in result.stdout and "Adding `block on" in result.stdout
    [advice] = json.loads((tmp_path / "out/summary.json").read_text("utf-8"))["blocking"]["advice"]
    assert run(TWO_FIELDS + "\n".join(re.findall(r"`(block on .*?)`", advice)), "omega <= 3%").ok


def test_too_many_pairs_names_the_blocks_that_would_do():
    result = run(LOOSE, "omega <= 3%", "pairs <= 20000")
    names = result.summary["blocking"]["method1"]["chosen"]
    assert not result.ok and all(f"`{name}`" in result.summary["blocking"]["advice"][0] for name in names)
    assert run(
        "\n".join(line for line in LOOSE.splitlines() if line.split()[1] in names), "pairs <= 20000"
    ).ok


def test_too_much_review_names_bounds_that_would_do():
    result = run(LOOSE, "mu <= 1e-8", "lambda <= 0.2%", "review <= 20")
    assert result.summary["errors"]["review"]["holds"] is False
    lambda_ = re.search(r"`(lambda <= .*?)`", result.summary["blocking"]["advice"][-1])[1]
    assert run(LOOSE, "mu <= 1e-8", lambda_, "review <= 20").ok
