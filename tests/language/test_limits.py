import pytest

from linkspec import limits
from linkspec.errors import InputError, LimitError
from linkspec.language.diagnostics import SpecError
from linkspec.language.loader import read_spec_text

START = 'linkspec 1\nsource a "a.csv"\ndedupe a\nfield age: number\n'


def lines(form, count):
    return "".join(form.format(n=n, next=n + 1) + "\n" for n in range(count))


def chain(length, use="f{next}"):
    return lines(f"field f{{n}}: text = {use}", length - 1) + f"field f{length - 1}: text = given\n"


@pytest.mark.parametrize(
    ("more", "most"),
    [
        (lambda n: "#" * (n - len(START)), limits.MAX_SPEC_CHARACTERS),
        (lambda n: f"field {'x' * n}: text = given", limits.MAX_NAME_CHARACTERS),
        (lambda n: lines('source s{n} "a.csv"', n - 1), limits.MAX_SOURCES),
        (lambda n: lines("field f{n}: name = given", n - 1), limits.MAX_FIELDS),
        (lambda n: f"compare age {{\n{lines('difference <= {n}', n - 1)}}}", limits.MAX_LEVELS),
        (lambda n: lines("block b{n} on age", n), limits.MAX_BLOCKS),
        (lambda n: "block on age\n" + lines("accept a{n} on age", n - 1), limits.MAX_BLOCKS),
        (lambda n: lines("block on age within {n}", n), limits.MAX_DERIVED_KEYS),
        (lambda n: "block on " + ", ".join(["age"] * n), limits.MAX_KEYS),
        (chain, limits.MAX_FIELD_CHAIN),
        (lambda n: "\n".join(reversed(chain(n).split("\n"))), limits.MAX_FIELD_CHAIN),
    ],
)
def test_a_limit_is_allowed_and_one_more_is_refused(more, most, load):
    assert load(START + more(most)).comparisons
    with pytest.raises(SpecError, match=f"(at most|more than) {most:,} "):
        load(START + more(most + 1))


@pytest.mark.parametrize(
    "more",
    [
        "block on " + "(" * 5000 + "age" + ")" * 5000,
        "block on " + "not " * 5000 + "age",
        "block on age" + " + 1" * 5000,
        chain(8, "lower(" * 50 + "f{next}" + ")" * 50),
    ],
    ids=["brackets", "not", "sum", "fields"],
)
def test_deep_nesting_is_refused(more, load):
    with pytest.raises(SpecError, match="nested more than"):
        load(START + more)


def test_fields_that_multiply_when_written_out_are_refused(load):
    with pytest.raises(SpecError, match="written out in full"):
        load(START + chain(8, "concat(" + ", ".join(["f{next}"] * 50) + ")"))


def test_a_long_recoding_is_allowed(load):
    spec = load(START + f"field job: category = recode(given{lines(', {n}, {next}', 3000)})")
    assert len(spec.fields["job"].values["a"].arguments) == 6001


def test_a_data_file_given_as_the_spec_gets_a_short_answer(load, tmp_path):
    with pytest.raises(SpecError, match="stopped after 50 mistakes"):
        load("1,Ada,Lovelace\n" * 1_000)
    with pytest.raises(SpecError, match="at most 60,000 words"):
        load("1,Ada,Lovelace\n" * 20_000)
    (tmp_path / "people.csv").write_text("1,Ada,Lovelace\n" * 200_000)
    with pytest.raises(InputError, match="is not a spec"):
        read_spec_text(tmp_path / "people.csv")
    with pytest.raises(LimitError, match="is too large"):
        read_spec_text((tmp_path / "people.csv").rename(tmp_path / "people.lk"))
