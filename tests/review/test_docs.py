from linkspec import limits
from linkspec.report.label_text import PROBLEM_WORDS
from tests.manual import ROOT

PAGE = (ROOT / "docs" / "review.md").read_text(encoding="utf-8")


def test_the_page_has_every_problem_and_the_limit():
    assert all(f"| `{problem}` |" in PAGE for problem in PROBLEM_WORDS)
    assert f"at most {limits.MAX_REVIEW_PAIRS:,} pairs" in PAGE
