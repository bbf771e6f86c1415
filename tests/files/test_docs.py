import re
from pathlib import Path

from linkspec import limits
from linkspec.output.csv_text import never_a_formula

DOCS = Path(__file__).parents[2] / "docs"


def test_every_limit_is_stated():
    rows = re.findall(r"\| ([\d,]+) \| `(\w+)` \|", (DOCS / "safety.md").read_text("utf-8"))
    limited = {name: f"{value:,}" for name, value in vars(limits).items() if name.isupper()}
    assert {name: figure for figure, name in rows} == limited


def test_the_examples_of_the_formula_rule():
    section = (DOCS / "files.md").read_text("utf-8").partition("## Formulas")[2]
    rows = re.findall(r"\| `(.+)` \| `(.+)` \|", section)
    assert rows
    assert [(text, never_a_formula(text)) for text, _ in rows] == rows
