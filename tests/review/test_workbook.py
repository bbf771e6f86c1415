"""The clerk's workbook, and where `review` may write."""

import openpyxl
import pytest

import linkspec
from linkspec import limits
from tests.commands import command
from tests.review.projects import TINY_A, fill_workbook, ids_of, sheet_rows, tiny, write


@pytest.fixture
def out(tmp_path):
    return linkspec.run(tiny(tmp_path), out=tmp_path / "out", format="parquet", report=False).out


def test_round_trip(out):
    assert "--labels" in command("review", out, "--workbook").output
    path = out / "review.xlsx"
    assert {row["name (a)"] for row in sheet_rows(path)} == {name for _, name, _ in TINY_A[1:6]}
    sheet = openpyxl.load_workbook(path)["Pairs"]
    assert {cell.data_type for row in sheet for cell in row if cell.value} == {"s"}
    assert not {"weight", "probability"} & {cell.value for cell in sheet[1]}
    assert sheet["C2"].fill.fgColor.rgb != sheet["E2"].fill.fgColor.rgb  # names differ, and towns do not

    # openpyxl keeps each cell's type, so a value such as =1+1 stays text here too.
    fill_workbook(path, lambda names: {"3": "non-match", "7": None}.get(names[3], "Match"))
    labelled = path.read_bytes()
    result = linkspec.run(out.parent / "job.lk", out=out, labels=path, report=False)
    matched = {("007", "2"), ("7", "04"), ("=1+1", "-5x"), ("12345678901234567890", "6")}
    assert ids_of(result.links) == matched | {("1", "1")}

    refused = command("review", out, "--workbook")
    assert refused.exit_code == 2 and "may hold a clerk's labels" in refused.output
    assert path.read_bytes() == labelled


def test_only_a_page_of_linkspecs_own_is_replaced(out):
    page, book = linkspec.review(out).path, linkspec.review(out, workbook=True).path
    linkspec.run(out.parent / "job.lk", out=out, report=False)
    assert page.exists() and book.exists()
    assert linkspec.review(out, workbook=True).path == book  # the same bytes
    before = page.read_bytes()
    assert linkspec.review(out, part=(1, 2), out=page).pairs == 3 and page.read_bytes() != before
    page.write_text("<p>mine")
    for target in (page, out.parent / "a.csv"):
        assert command("review", out, "--out", target).exit_code == 2
    assert page.read_text() == "<p>mine"


def test_too_many_pairs_are_shared_out(out, monkeypatch):
    monkeypatch.setattr(limits, "MAX_REVIEW_PAIRS", 4)
    assert "--part 1/2" in command("review", out).output
    assert "Wrote 3 pairs to" in command("review", out, "--part", "2/2").output
    assert (out / "review-2-of-2.html").exists()
    assert command("review", out, "--part", "3/2").exit_code == 2


def test_nothing_to_review(tmp_path):
    spec = tiny(tmp_path)
    write(tmp_path / "b.csv", [("1", "Zed", "Nowhere")], ("id", "name", "town"))
    out = linkspec.run(spec, out=tmp_path / "out", report=False).out
    for options in ([], ["--sample", 10]):
        said = command("review", out, *options)
        assert said.exit_code == 0 and "no pairs to review" in said.output
    assert not list(out.glob("*.html"))
    assert not linkspec.explain(out, 1, 1).compared
