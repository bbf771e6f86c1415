"""A level is called unreachable only if no pair reaches it: checked against every pair of small values."""

import itertools
import random

import duckdb
import pytest

from linkspec.language.diagnostics import SpecError

WORDS = ["".join(letters) for size in (1, 2, 3, 4) for letters in itertools.product("abc", repeat=size)]
TEXT_TESTS = {
    "exact": "l = r",
    "left.x = right.x": "l = r",
    **{f"levenshtein <= {t}": f"levenshtein(l, r) <= {t}" for t in (0, 1, 2)},
    **{f"damerau <= {t}": f"damerau_levenshtein(l, r) <= {t}" for t in (1, 2)},
    **{f"jaro >= {t}": f"jaro_similarity(l, r) >= {t}" for t in (0.8, 0.9)},
    **{f"jaro_winkler >= {t}": f"jaro_winkler_similarity(l, r) >= {t}" for t in (0.8, 0.9)},
    **{f"jaccard(1) >= {t}": f"jaccard(l, r) >= {t}" for t in (0.5, 1)},
}
GAPS = ["between 0 and 2", "between 1 and 4", "between -1 and 1", "< 2", "<= 2", "> 0", ">= 0", "= 2"]
NUMBER_TESTS = {
    "exact": "l = r",
    **{f"difference <= {t}": f"abs(l - r) <= {t}" for t in (1, 3)},
    **{f"right.x - left.x {gap}": f"r - l {gap}" for gap in GAPS},
    "2 > right.x - left.x": "2 > r - l",
}


def combined(rng, tests):
    (a, sql_a), (b, sql_b) = rng.sample(sorted(tests.items()), 2)
    form = rng.choice(["{0}", "{0}", "{0}", "not {0}", "{0} and {1}", "{0} or {1}"])
    return form.format(a, b), form.format(sql_a, sql_b)


@pytest.mark.parametrize(
    ("kind", "values", "tests"), [("text", WORDS, TEXT_TESTS), ("number", range(9), NUMBER_TESTS)]
)
def test_no_reachable_level_is_refused(kind, values, tests, load):
    connection, rng, refused = duckdb.connect(), random.Random(2), 0
    connection.execute("CREATE TABLE pairs AS FROM unnest($1) a(l), unnest($1) b(r)", [list(values)])
    for _ in range(400):
        (first, first_sql), (second, second_sql) = combined(rng, tests), combined(rng, tests)
        levels = f"compare x {{\n{first}\n{second}\n}}"
        try:
            load(f'linkspec 1\nsource a "a.csv"\ndedupe a\nfield x: {kind} = age\n{levels}')
        except SpecError as error:
            assert "no pair can reach" in str(error)
            query = f"SELECT count(*) FROM pairs WHERE NOT ({first_sql}) AND ({second_sql})"
            assert connection.execute(query).fetchall() == [(0,)], levels
            refused += 1
    assert refused > 40


def test_a_loose_level_may_count_against_a_match(load):
    levels = "compare sex { exact m = 0.9 u = 0.01  jaro >= 0.5 m = 0.05 u = 0.3 }"
    spec = load(f'linkspec 1\nsource a "a.csv"\ndedupe a\nfield sex: text\n{levels}')
    assert [level.u.value for level in spec.comparisons[0].levels[:2]] == [0.01, 0.3]
