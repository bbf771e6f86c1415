import re
from pathlib import Path

import pytest

from linkspec.language.formatter import format_spec
from linkspec.language.parser import keywords
from linkspec.language.probabilities import BOUNDS

ROOT = Path(__file__).parents[2]
REFERENCE = (ROOT / "docs" / "language.md").read_text("utf-8")


def examples(text):
    return re.findall(r"^```lk\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def test_every_example_in_the_docs_parses():
    pages = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]
    found = [(page.name, example) for page in pages for example in examples(page.read_text("utf-8"))]
    assert found
    for name, example in found:
        assert format_spec(example, name).strip()


@pytest.mark.parametrize("example", examples(REFERENCE), ids=lambda example: example.split()[0])
def test_the_reference_is_in_canonical_layout(example):
    assert format_spec(example, "language.md") == example


def test_the_opening_example_checks(load):
    spec = load(examples(REFERENCE)[0], columns=["person_id", "age", "given", "surname", "dob"])
    assert [block.name for block in spec.blocks] == ["surname + year(born)", "given + born within 3"]


def test_the_reference_has_every_keyword_and_bound():
    assert {*keywords().values(), *BOUNDS} <= set(
        re.findall(r"\w+", " ".join(re.findall(r"`+[^`]+`+", REFERENCE)))
    )
