import csv
import random
from fractions import Fraction

import pytest

from linkspec.catalogue.comparators import COMPARATORS
from linkspec.catalogue.forms import FORMS, form_sql
from linkspec.catalogue.nicknames import NICKNAMES
from tests import oracle
from tests.values.reading import DUCKDB, evaluate


def check(name, kind, pairs, threshold=None, grams=None):
    comparator = COMPARATORS[name]
    form, size = comparator.form, comparator.size(threshold, grams)
    sides = [form_sql(DUCKDB, form, kind, side, size) if form in FORMS else side for side in "lr"]
    sql = DUCKDB.snippet(comparator.sql, l=sides[0], r=sides[1], t=str(threshold))
    left, right = zip(*pairs, strict=True)
    found = evaluate(f"coalesce({sql}, FALSE)", l=left, r=right)
    expected = [oracle.passes(name, *pair, threshold, grams) for pair in pairs]
    assert [pair for pair, a, b in zip(pairs, found, expected, strict=True) if a != b] == []
    assert True in expected and False in expected


def near_pairs(letters, longest=12):
    """Strings beside copies of themselves with up to four edits."""
    rng = random.Random(2)
    pairs = []
    for _ in range(2500):
        word = rng.choices(letters, k=rng.randint(1, longest))
        copy = list(word)
        for _ in range(rng.randint(0, 4)):
            at = rng.randrange(len(copy) + 1)
            if rng.random() < 0.4:
                copy[at : at + 2] = copy[at : at + 2][::-1]
            else:
                copy[at : at + rng.randint(0, 1)] = rng.choices(letters, k=rng.randint(0, 1))
        pairs.append(tuple(" ".join("".join(text).split()) or "a" for text in (word, copy)))
    return pairs


@pytest.mark.parametrize("letters", ["abcde", "aéя李ि😀"])
@pytest.mark.parametrize("name", ["levenshtein", "damerau"])
@pytest.mark.parametrize("edits", [0, 1, 2, 3])
def test_edit_distances(name, edits, letters):
    check(name, "text", near_pairs(letters), edits)


@pytest.mark.parametrize("letters", ["abcde", "aéя李ि😀"])
@pytest.mark.parametrize("name", ["jaro", "jaro_winkler"])
@pytest.mark.parametrize("threshold", [0.5, 0.75, 0.8, 0.88, 0.9, 1])
def test_jaro(name, threshold, letters):
    check(name, "text", near_pairs(letters), threshold)


def test_a_score_on_the_threshold_passes():
    assert oracle.jaro_winkler("jon", "jan") == Fraction(8, 10)
    check("jaro_winkler", "text", [("jon", "jan"), ("jon", "ann")], 0.8)


@pytest.mark.parametrize("grams", [None, 2, 3])
@pytest.mark.parametrize(
    ("name", "threshold"), [("jaccard", 0.6), ("cosine", 0.5), ("overlap", 0.5), ("overlap", 2)]
)
def test_tokens(name, threshold, grams):
    check(name, "text", near_pairs("abя  ") + near_pairs("abcdefghijkl ", 120)[:100], threshold, grams)


def test_lists():
    check("jaccard", "list", [(["a b", "c"], ["c"]), (["a b", "c"], ["a", "b", "c"])], 0.5)


@pytest.mark.parametrize("name", ["sounds_alike", "starts_alike"])
def test_tests_with_no_threshold(name):
    check(name, "text", near_pairs("abphwsclя"))


def test_differences():
    numbers = [(a / 100, b / 100) for a in range(-20, 120, 3) for b in range(-20, 120)]
    check("difference", "number", numbers, 0.1)
    check("relative_difference", "number", numbers, 0.1)
    dates = ["20200228", "20200301", "20200302", "20200230", "19691231", "19700101"]
    check("difference", "date", [(a, b) for a in dates for b in dates], 2)


def test_soundex():
    known = {"Robert": "R163", "Ashcraft": "A261", "Tymczak": "T522", "Pfister": "P236", "Honeyman": "H555"}
    known |= {"Lee": "L000", "Wheeler": "W460", "Łukasz": "L220", "Иван": "Иван"}
    words = [*known, *(left for left, _ in near_pairs("aybphwHWsckdlmnr -é"))]
    codes = evaluate(form_sql(DUCKDB, "sound", "text", "x"), x=words)
    assert codes[: len(known)] == list(known.values())
    assert codes == [oracle.soundex(word) for word in words]


def test_each_short_form_leads_to_one_full_name_in_one_step():
    with NICKNAMES.open(encoding="utf-8") as file:
        rows = [(row["short_form"], row["full_name"]) for row in csv.DictReader(file)]
    names = dict(rows)
    assert len(names) == len(rows) > 300
    assert names.keys().isdisjoint(names.values())
    assert all(oracle.clean("given_name", name) == name for row in rows for name in row)
    assert oracle.passes("nickname", "bill", "will")
