"""The TextMate grammar knows the language's words. Set LINKSPEC_REWRITE=1 to bring its lists up to date."""

import json
import os
import re
from pathlib import Path

import pytest

from linkspec.catalogue.comparators import COMPARATORS
from linkspec.catalogue.functions import FUNCTIONS
from linkspec.catalogue.types import TYPES
from linkspec.language.fusing import SETTINGS
from linkspec.language.parser import keywords
from linkspec.language.probabilities import BOUNDS
from linkspec.language.syntax_errors import FORMS

PATH = Path(__file__).parents[2] / "grammar" / "linkspec.tmLanguage.json"
WORD_LIST = re.compile(r"(?<=\\b\()[\w|]*(?=\)\\b)")
WORDS = {
    "statement": set(FORMS),
    "keyword": set(keywords().values()) - set(FORMS) | {"else"},
    "field": set(TYPES),
    "test": set(COMPARATORS),
    "function": {*FUNCTIONS, "rare_words", "sql"},
    "bound": set(BOUNDS),
    "constant": {"true", "false", "links", *(choice for choices in SETTINGS.values() for choice in choices)},
}


@pytest.mark.parametrize("rule", WORDS)
def test_word_list(rule):
    grammar = json.loads(PATH.read_text("utf-8"))
    entry = grammar["repository"][rule]
    if os.environ.get("LINKSPEC_REWRITE"):
        entry["match"] = WORD_LIST.sub("|".join(sorted(WORDS[rule])), entry["match"])
        PATH.write_text(json.dumps(grammar, indent=2, ensure_ascii=False) + "\n", "utf-8")
    assert set(WORD_LIST.search(entry["match"])[0].split("|")) == WORDS[rule]


def highlighted(line):
    """As an editor does it: the leftmost match wins, and of those the first rule."""
    grammar = json.loads(PATH.read_text("utf-8"))
    rules = [pattern["include"].removeprefix("#") for pattern in grammar["patterns"]]
    assert set(rules) == set(grammar["repository"])
    named = (f"(?P<{rule.replace('-', '_')}>{grammar['repository'][rule]['match']})" for rule in rules)
    return [(match.lastgroup, match[0].strip()) for match in re.finditer("|".join(named), line)]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (
            'source a "x # \\" y" id `on it` # link',
            [
                ("statement", "source"),
                ("string", '"x # \\" y"'),
                ("keyword", "id"),
                ("quoted_name", "`on it`"),
                ("comment", "# link"),
            ],
        ),
        (
            "field f1: date = year(day)",
            [("field", "field f1: date"), ("operator", "="), ("function", "year")],
        ),
        (
            "  jaccard >= 5% or left.id",
            [
                ("test", "jaccard"),
                ("operator", ">="),
                ("number", "5%"),
                ("keyword", "or"),
                ("side", "left.id"),
            ],
        ),
        ("  ω1 <= 1e-7", [("bound", "ω1"), ("operator", "<="), ("number", "1e-7")]),
        ("link a, b one-to-one", [("statement", "link"), ("cardinality", "one-to-one")]),
    ],
)
def test_highlighting(line, expected):
    assert highlighted(line) == expected
