"""Seeded damage to specs: never a traceback, and formatting changes nothing but the layout."""

import random
import re
from pathlib import Path

import pytest

from linkspec.language.diagnostics import Report, SpecError
from linkspec.language.formatter import format_spec
from linkspec.language.parser import parse, tidy

HERE = Path(__file__).parent
GOOD = [path.read_text("utf-8") for path in sorted(HERE.glob("good/*.lk"))]
ALL = GOOD + [path.read_text("utf-8") for path in sorted(HERE.glob("bad/*.lk"))]
PIECE = re.compile(r'"[^"\n]*"|`[^`\n]*`|#.*|[\w.%]+|[-<>=!]+|[ ]+|.|\n')
SCRAPS = [*"{}()\"'`#,:.=~-%\\\n\r\0\x0c\u2028\ud800é’", "1e400", "0", "9" * 5000, '""', "` `", "²"]
SCRAPS += sorted({piece for text in ALL for piece in PIECE.findall(text)})


def mangled(rng):
    pieces = PIECE.findall(rng.choice(rng.choice((GOOD, GOOD, ALL)))) or [""]
    for _ in range(rng.choice((1, 1, 2, 5))):
        at = rng.randrange(len(pieces))
        scrap = rng.choice(rng.choice((SCRAPS, pieces)))
        pieces[at] = rng.choice(("", scrap, pieces[at] + scrap, f"{pieces[at]} {scrap} "))
    return "".join(pieces)


def relaid(rng, text):
    """The same spec, as a careless typist might lay it out."""
    result, parentheses = [], 0
    for piece in PIECE.findall(text):
        parentheses += (piece == "(") - (piece == ")")
        breaks = ["\n", "\n\n\n", f" # note {len(result)}\n", f"\n\n# note {len(result)}\n\t"]
        if piece == "\n" or (piece.isspace() and parentheses and rng.random() < 0.3):
            piece = rng.choice(breaks)
        elif piece.isspace():
            piece = rng.choice((" ", "   ", "\t"))
        elif piece in "{}" and rng.random() < 0.5:
            piece = rng.choice(breaks) + piece
        result.append(piece)
    return "".join(result)


def comments(text):
    return list(parse(Report("spec.lk", tidy(text))).comments.values())


def check_formatting(text, load, meaning):
    formatted = format_spec(text, "spec.lk")
    assert format_spec(formatted, "spec.lk") == formatted, text
    assert comments(formatted) == comments(text), text
    outcomes = []
    for version in (text, formatted):
        try:
            outcomes.append(meaning(load(version)))
        except SpecError as error:
            outcomes.append(sorted(diagnostic.message for diagnostic in error.diagnostics))
    assert outcomes[0] == outcomes[1], text


@pytest.mark.parametrize("seed", range(4))
def test_mangled_text_loads_or_is_explained(seed, load, meaning):
    rng, loaded, refused = random.Random(seed), 0, 0
    for _ in range(300):
        text = mangled(rng)
        try:
            load(text)
            loaded += 1
        except SpecError as error:
            assert str(error).encode().count(b"= fix: ") >= len(error.diagnostics) > 0
            refused += 1
        report = Report("spec.lk", tidy(text))
        if parse(report).complete:
            check_formatting(text, load, meaning)
    assert loaded > 10 and refused > 100


@pytest.mark.parametrize("text", GOOD, ids=range(len(GOOD)))
def test_formatting_keeps_meaning_and_comments(text, load, meaning):
    assert format_spec(text, "spec.lk") == text
    rng = random.Random(3)
    for _ in range(15):
        untidy = relaid(rng, text)
        assert meaning(load(untidy)) == meaning(load(text))
        check_formatting(untidy, load, meaning)


def test_the_canonical_layout():
    untidy = """

        linkspec 1
        source a 'x.csv' id id where x<>-1 # one
        source bbb “y.csv” missing "NA" ,"?"


        field x:category=recode(x,
        "a","b" # two
        )
        compare x
        { exact,m=.9,u~1 %
        # three
        close:jaccard(3)≥0.5 m=0.05
        }
        errors{mu<=1e-7 lambda<=1%}
        fuse a,bbb{common x,y,}"""
    assert format_spec(untidy, "spec.lk").split("\n") == [
        "linkspec 1",
        'source a   "x.csv"  id id  where x != -1  # one',
        'source bbb "y.csv"  missing "NA", "?"',
        "",
        "field x: category = recode(x,",
        '  "a", "b"  # two',
        ")",
        "compare x {",
        "  exact                     m = .9    u ~ 1%",
        "  # three",
        "  close: jaccard(3) >= 0.5  m = 0.05",
        "}",
        "errors {",
        "  mu     <= 1e-7",
        "  lambda <= 1%",
        "}",
        "fuse a, bbb { common x, y }",
        "",
    ]


def test_text_that_does_not_parse_is_not_formatted():
    with pytest.raises(SpecError, match="expected `on`"):
        format_spec("linkspec 1\nblock surname", "spec.lk")
