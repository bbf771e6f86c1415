"""Every kind of run has a report, which says what is particular to it."""

import random
import re

import pytest

import linkspec
from linkspec.report.page.parts import percent
from tests.report.runs import BLOCKS, FIELDS, SPECS, Page, people, read, run, write
from tests.review.projects import fill_workbook

LINK = "link a, b one-to-one\n" + FIELDS
FIXED = """
link a, b
prior p = 0.2%
field surname: family_name
field birth_date: date
compare surname { exact m = 90% u = 0.2% }
compare birth_date { exact m = 90% u ~ 0.01% }
block on surname
"""


def report(result):
    page = Page(result.out)
    for section, text in page.text.items():
        if section not in ("head", "spec"):
            assert not re.search(r"\b(nan|inf|None)\b", text), (section, text)
    assert not re.search(r'="[^"]*\b(nan|inf)\b', page.html)
    assert not re.search(r'width="-', page.html)
    return page


def test_dedupe(tmp_path):
    result = run(tmp_path, "dedupe a\n" + FIELDS + BLOCKS, {"a": people("visits")})
    page = report(result)
    assert "Deduplicated a" in page.text["header"]
    sizes = result.summary["clusters"]["sizes"]
    assert page.rows["clusters"][3][:3] == ["3", str(sizes["3"]), str(3 * sizes["3"])]
    assert sum(int(row[2]) for row in page.rows["clusters"][1:]) == len(people("visits"))


def test_many_sources(tmp_path):
    files = {"a": people("census", 300), "b": people("register", 300), "c": people("census", 200)}
    page = report(run(tmp_path, "link a, b, c one-to-one\n" + FIELDS + BLOCKS, files))
    assert re.search(r"Linked a \(.*\), b \(.*\) and c \(", page.text["header"])
    assert [row[0] for row in page.rows["link-rates"][1:] if row[0]] == ["a", "b", "c"]


@pytest.mark.parametrize(
    "right", [[], [people("register")[0] | {"surname": "Zz", "birth_date": "1801-01-01"}]]
)
def test_no_candidates(tmp_path, right):
    page = report(run(tmp_path, LINK + BLOCKS, {"a": people("census"), "b": right}, "id id truth person"))
    assert "The fit is in doubt" in page.text["header"]
    assert "No pair was compared" in page.text["decisions"]


def test_no_links_and_a_fit_in_doubt(tmp_path):
    others = [row for row in people("register", 3000) if int(row["person"]) >= 1900]
    result = run(tmp_path, LINK + BLOCKS, {"a": people("census"), "b": others}, "id id truth person")
    page = report(result)
    assert result.summary["evaluation"]["matches"] == 0
    assert "The fit is in doubt" in page.text["header"]
    assert result.summary["doubts"][0].replace("`", "") in page.text["verdict"]


def test_a_bound_that_is_not_met_comes_first_with_its_cause(tmp_path):
    page = report(run(tmp_path, LINK + "block on surname\nerrors {\nprecision >= 90%\nrecall >= 99.9%\n}"))
    assert "1 of 2 bounds is not met" in page.text["header"]
    assert page.row("verdict", "precision")[-1] == "holds"
    assert page.row("verdict", "recall")[-1] == "not met"
    assert "Not met: recall" in page.text["verdict"]


def test_both_cuts_are_drawn(tmp_path):
    result = run(tmp_path, LINK + BLOCKS + "errors {\nprecision >= 99.5%\nlambda <= 1%\nreview <= 9000\n}")
    assert result.summary["decisions"]["review"]
    text = report(result).text["decisions"]
    assert re.search(r"reject [+−]\d", text)
    assert re.search(r"link [+−]\d", text)


def test_a_truth_that_belies_the_verdict_is_pointed_out(tmp_path):
    files = {
        "a": people("census"),
        "b": [row | {"person": f"{row['person']}0"} for row in people("register")],
    }
    result = run(tmp_path, LINK + BLOCKS + "errors { precision >= 90% }", files, "id id truth person")
    assert result.ok
    assert "truth breaks a bound that the estimates keep: precision" in report(result).text["verdict"]


def test_given_m_and_u_are_marked(tmp_path):
    page = report(run(tmp_path, FIXED))
    assert page.row("weights", "surname")[:5] == ["surname", "exact", "0.9000 fixed", "0.0020 fixed", "+8.8"]
    assert page.row("weights", "birth_date")[3].endswith("prior 0.0001")


@pytest.mark.parametrize(
    ("bounds", "said"),
    [("mu <= 1e-30\nlambda <= 1%", "No pair is sure enough"), ("mu <= 1e-5\nlambda <= 1e-9", "go to review")],
)
def test_cuts_beyond_every_pair(tmp_path, bounds, said):
    page = report(run(tmp_path, FIXED.replace("~", "=") + f"errors {{\n{bounds}\n}}"))
    assert said in page.text["decisions"]


def test_forty_fields(tmp_path):
    rng = random.Random(1)
    left = [{"id": n} | {f"f{f}": f"v{rng.randrange(12)}" for f in range(40)} for n in range(300)]
    right = [row | {f"f{rng.randrange(40)}": "v0" for _ in range(5)} for row in left]
    fields = "".join(f"field f{f}: category\n" for f in range(40))
    page = report(run(tmp_path, f"link a, b\n{fields}block on f0\nblock on f1", {"a": left, "b": right}))
    assert len([row for row in page.rows["weights"][1:] if row[0]]) == 40
    assert len(page.html.encode()) < 3_000_000


def test_a_reused_model(tmp_path):
    first = run(tmp_path / "first", LINK + BLOCKS, report=False)
    page = report(run(tmp_path / "again", LINK + BLOCKS, model=first.out / "model.yaml"))
    assert "The model is that of an earlier run" in page.text["fit"]


def test_accepted_pairs(tmp_path):
    result = run(tmp_path, LINK + BLOCKS + "accept on surname, birth_date")
    assert f"accept took {result.summary['accepted']['pairs']} pairs" in report(result).text["verdict"]


@pytest.mark.parametrize("blocks", ["", BLOCKS + "block on postcode\nchoose blocks by method 2\n"])
def test_blocking_under_both_methods(tmp_path, blocks):
    result = run(
        tmp_path,
        LINK + blocks + "errors {\nprecision >= 95%\nrecall >= 90%\nomega2 <= 1e-4\nomega1 <= 0.1\n}",
    )
    page, facts = report(result), result.summary["blocking"]
    assert "Method 1:" in page.text["blocking"]
    assert "Method 2:" in page.text["blocking"]
    schemes = [*facts["method1"]["schemes"], *facts["method2"]["schemes"]]
    standings = [
        row[-1] for row in page.rows["blocking"] if row[-1] in ("its choice", "admissible", "inadmissible")
    ]
    assert [standing != "inadmissible" for standing in standings] == [s["admissible"] for s in schemes]
    assert blocks or all(line in page.text["blocking"] for line in facts["lines"])


def test_labels_and_their_conflicts(tmp_path):
    first, second = read(run(tmp_path / "first", LINK + BLOCKS, report=False).out / "links.csv")[:2]
    labels = [(first, "match"), (second, "match"), (second, "non_match")]
    rows = [{"left_id": p["left_id"], "right_id": p["right_id"], "label": label} for p, label in labels]
    write(tmp_path / "labels.csv", rows)
    page = report(run(tmp_path / "again", LINK + BLOCKS, labels=tmp_path / "labels.csv"))
    assert "2 rows in conflict" in page.text["verdict"]
    assert page.row("labels", "match")[1] == "1"
    assert page.row("labels", "one pair labelled both ways")[-1] == "2"
    assert second["left_id"] not in page.html


def test_a_labelled_sample(tmp_path):
    first = run(tmp_path, LINK + BLOCKS, report=False)
    linkspec.review(first.out, sample=120, workbook=True, out=tmp_path / "sample.xlsx")
    person = {row["id"]: row["person"] for row in people("census") + people("register")}
    fill_workbook(
        tmp_path / "sample.xlsx", lambda n: "match" if person[n[1]] == person[n[3]] else "non_match"
    )
    result = run(tmp_path, LINK + BLOCKS, labels=tmp_path / "sample.xlsx")
    page, measures = report(result), result.summary["labels"]["sample"]["measures"]
    assert "120 of a stratified sample of 120" in page.text["labels"]
    for name in ("precision", "recall"):
        assert page.row("labels", name)[2] == " to ".join(map(percent, measures[name]["interval"]))


def test_statistical_matching(tmp_path):
    result = linkspec.run(SPECS / "surveys.lk", out=tmp_path)
    page, cells = report(result), read(tmp_path / "tables" / "band-health.csv")
    assert list(page.text)[2:] == [
        "verdict",
        "inputs",
        "network",
        "tables",
        "correlations",
        "diagnostics",
        "spec",
    ]
    assert page.charts["network"] == 1
    assert [row[1:4] for row in page.rows["tables"][1:]] == [
        [
            cell["health"],
            f"{float(cell['probability']):.4f}",
            f"{float(cell['lower']):.4f} to {float(cell['upper']):.4f}",
        ]
        for cell in cells
    ]
    assert "The files cannot test this" in page.text["verdict"]


def test_link_and_fuse(tmp_path):
    page = report(linkspec.run(SPECS / "surveys_linked.lk", out=tmp_path))
    assert re.search("Linked taxes.*Fused taxes", page.text["header"])
    assert {"weights", "truth", "network", "tables"} <= set(page.text)
    assert "dependent" in page.row("diagnostics", "income and health")
