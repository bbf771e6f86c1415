"""The report's numbers, against the run's own files."""

import json
import math
import os
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

from linkspec.jobs.report_figures import histogram
from linkspec.linkage.ledger import TOLERANCE, Ledger
from linkspec.linkage.rule import Rule
from linkspec.report.page.charts import linear
from linkspec.report.page.parts import percent, wilson
from tests.report.runs import BLOCKS, FIELDS, Page, people, read, run

SPEC = "link a, b one-to-one\n" + FIELDS + "field group: category\ncompare group never\n" + BLOCKS


@pytest.fixture(scope="module")
def files():
    """Group `Far` is in one file alone, and group `Few` is too small to name."""
    left, right = people("census"), people("register")
    shared = {row["person"] for row in right}
    groups = ["Few" if n < 5 else "Near" if row["person"] in shared else "Far" for n, row in enumerate(left)]
    return {
        "a": [row | {"group": group} for row, group in zip(left, groups, strict=True)],
        "b": [row | {"group": "Near"} for row in right],
    }


@pytest.fixture(scope="module")
def result(tmp_path_factory, files):
    return run(tmp_path_factory.mktemp("figures"), SPEC, files, "id id truth person")


def test_link_rates_equal_a_count_of_the_links(result, files):
    page, linked = Page(result.out), {row["left_id"] for row in read(result.out / "links.csv")}
    records = Counter(row["group"] for row in files["a"])
    links = Counter(row["group"] for row in files["a"] if row["id"] in linked)
    for group, shown in (("Far", "Far"), ("Near", "Near"), ("Few", "labels with under 20")):
        row = next(row for row in reversed(page.rows["link-rates"][:-1]) if row[1].startswith(shown))
        assert row[2:4] == [str(records[group]), str(links[group])]
    assert page.row("link-rates", "Far")[5] == "lower"
    assert "Few" not in page.html


def test_missing_values_equal_a_count_of_the_file(result, files):
    missing = sum(not row["surname"] for row in files["a"])
    assert Page(result.out).row("inputs", "surname")[2:5] == [
        str(len(files["a"]) - missing),
        "0",
        str(missing),
    ]


def test_the_trade_off_passes_through_the_run(result):
    page = Page(result.out)
    assert page.row("trade-off", "no review")[1:] == page.row("trade-off", "this run")[1:]


def test_a_wider_review_holds_the_pairs_of_its_probabilities(result):
    links = [float(row["probability"]) for row in read(result.out / "links.csv")]
    assert Page(result.out).row("trade-off", "widest")[3] == str(sum(p >= 1024 / 1025 for p in links))


def test_the_spec_and_every_step_are_there_whole(result):
    text = Page(result.out).text["spec"]
    assert (result.out / "spec.lk").read_text().strip() in text
    assert all(step.read_text() in text for step in (result.out / "sql").iterdir())


def _run_apart(result, out, seed, *options):
    """Returns the modules that the run imported."""
    code = "import json, sys\nfrom linkspec.cli import main\n"
    code += "try: main()\nfinally: print(json.dumps(list(sys.modules)))"
    command = [sys.executable, "-c", code, "run", result.out.parent / "spec.lk", "--out", out, *options]
    done = subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": seed}, capture_output=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def test_equal_inputs_give_equal_bytes(result, tmp_path):
    for seed in "12":
        assert "leather" in _run_apart(result, tmp_path / seed, seed, "--threads", seed)
        assert (tmp_path / seed / "report.html").read_bytes() == (result.out / "report.html").read_bytes()


def test_no_report_does_none_of_the_work(result, tmp_path):
    modules = _run_apart(result, tmp_path, "1", "--no-report")
    assert not [
        name
        for name in modules
        if name.startswith(("leather", "linkspec.jobs.report", "linkspec.report.page"))
    ]
    assert not [*tmp_path.glob("report.html"), *tmp_path.glob("sql/*figures*")]
    assert (tmp_path / "summary.json").read_bytes() == (result.out / "summary.json").read_bytes()


@pytest.mark.parametrize(
    ("share", "shown"),
    [
        (0, "0%"),
        (1, "100%"),
        (0.123, "12.3%"),
        (0.99996, "99.9960%"),
        (1e-9, "<0.0001%"),
        (1 - 1e-9, ">99.9999%"),
    ],
)
def test_a_share_is_never_rounded_to_none_or_all(share, shown):
    assert percent(share) == shown


def test_the_interval_is_wilsons():
    from scipy.stats import binomtest

    assert wilson(7, 20) == pytest.approx(tuple(binomtest(7, 20).proportion_ci(method="wilson")), abs=1e-4)


@pytest.mark.parametrize(("low", "high"), [(-52.7, 49.3), (0.99, 1), (-30, -2), (5, 5), (0, 1e-3)])
def test_an_axis_has_a_few_distinct_ticks_within_it(low, high):
    axis = linear("", low, high)
    labels = {axis.format_tick(tick, 0, 0) for tick in axis.ticks() if axis.contains(tick)}
    assert 3 <= len(labels) == len(axis.ticks()) <= 10


@pytest.mark.parametrize(
    ("link", "reject"), [(3.3, -4.1), (0.0, 0.0), (math.inf, -2.7), (-math.inf, -math.inf)]
)
def test_each_bar_of_the_histogram_holds_its_pairs_and_one_decision(link, reject):
    odds = np.random.default_rng(1).integers(-2000, 2000, 5000) / 64
    found = histogram(Ledger.of_pairs(odds), Rule(link - TOLERANCE, reject - TOLERANCE, True))
    bars = np.array(list(found["pairs"].values()))
    assert bars.sum(axis=0).tolist() == np.histogram(odds, found["edges"])[0].tolist()
    assert (np.count_nonzero(bars, axis=0) <= 1).all()
    assert sum(found["pairs"]["link"]) == (odds >= link).sum()
