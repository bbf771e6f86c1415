"""The examples of docs/review.md run, and print what the page shows. A line `...` stands for any lines."""

import re
from pathlib import Path

from linkspec import limits
from linkspec.report.label_text import PROBLEM_WORDS
from tests.commands import command

PAGE = (Path(__file__).parents[2] / "docs" / "review.md").read_text(encoding="utf-8")


def test_the_examples_print_what_the_page_shows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in re.findall(r"`(\w+\.\w+)`[^`\n]*:\n\n```(?:lk|csv)\n(.*?)```", PAGE, re.DOTALL):
        Path(name).write_text(text, encoding="utf-8")
    examples = re.findall(r"^\$ linkspec (.*?)\n(.*?)(?=^\$|^```)", PAGE, re.DOTALL | re.MULTILINE)
    assert len(examples) == 6
    for words, shown in examples:
        result = command(*words.split())
        pattern = ".*".join(map(re.escape, shown.split("...\n")))
        assert result.exit_code == 0 and re.fullmatch(pattern, result.output, re.DOTALL), result.output


def test_the_page_has_every_problem_and_the_limit():
    assert all(f"| `{problem}` |" in PAGE for problem in PROBLEM_WORDS)
    assert f"at most {limits.MAX_REVIEW_PAIRS:,} pairs" in PAGE
