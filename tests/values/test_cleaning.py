import random
import unicodedata

import pytest

from linkspec.catalogue.types import TYPES
from linkspec.compiler.expressions import Scope
from linkspec.language.expressions import Clean, Column, Constant
from linkspec.language.loader import load_spec, parse_key
from tests import oracle
from tests.values.reading import DUCKDB, evaluate, read

TEXT_TYPES = [name for name, field_type in TYPES.items() if field_type.kind == "text"]

EXAMPLES = {
    "family_name": {
        "O'Neil": "oneil",
        "O’NEIL": "oneil",
        "Smith-Jones": "smith jones",
        "Łoś": "los",
        "Sørensen": "sorensen",
        "STRAUß": "strauss",
        "Đặng": "dang",
        "İnönü": "inonu",
        "Null": "null",
        "Na": "na",
        "g4igor": "g4igor",
        "ΠΑΠΆΣ": "παπασ",
        "Παπάς": "παπασ",
        "Ёлкин Андрей": "елкин андрей",
        "हिन्दी": "हिन्दी",
        "สมศักดิ์": "สมศักดิ์",
        "ごとう José": "ごとう jose",
        "김민준": "김민준",
        "مُحَمَّد": "محمد",
        "Mül\u00adler": "muller",
        "--": None,
    },
    "code": {"007": "007", "ab-12 3/4": "ab1234", "1" * 30: "1" * 30, "4223.0": "4223", "?": None},
    "postcode": {"PO8 2er": "po82er", "01234": "01234"},
    "category": {" Not Stated ": "Not Stated", "<5": "<5"},
    "phone": {"+44 (20) 7946-0000": "442079460000", "٠١٢.3": "0123", "none": None},
    "email": {"Ann Lee <A.Lee@X.org>": "a.lee@x.org", "mailto:A@x.org": "a@x.org", "-": None},
    "address": {"12, North Street.": "12 n st", "12 N. St": "12 n st", "Streetly Road": "streetly rd"},
    "list": {
        "b; A|É, a,": ["a", "b", "e"],
        "[b, 'a, c', NULL]": ["a, c", "b"],
        '["b","a;c",null,"o\'x"]': ["a;c", "b", "o'x"],
        "[]": None,
        ";": None,
    },
    "point": {
        "51.5, -0.12": {"lat": 51.5, "lon": -0.12},
        "(51,5; −0,12)": {"lat": 51.5, "lon": -0.12},
        "51.5,-0.12": {"lat": 51.5, "lon": -0.12},
        "51.5,3": {"lat": 51.5, "lon": 3},
        "POINT (-0.12 51.5)": {"lat": 51.5, "lon": -0.12},
        "{'lat': 1.5, 'lon': 2}": {"lat": 1.5, "lon": 2},
        "91, 0": None,
        "51,5": None,
        "north": None,
    },
}


@pytest.mark.parametrize("type_name", EXAMPLES)
def test_examples(type_name):
    cells = {**EXAMPLES[type_name], None: None}
    assert dict(zip(cells, read(f"{type_name} = x", list(cells)), strict=True)) == cells


@pytest.mark.parametrize("type_name", TEXT_TYPES)
def test_cleaning_agrees_with_the_oracle(type_name):
    rng = random.Random(1)
    plain = [*"abZ09 -'.,()+", "Street", " road ", ".0"]
    pieces = [*plain, *"éŁøßÆǿİςΆйЁが한ệ٣’\u200d_/@<>\t😀", "हिं", "e\u0301"]
    cells = [
        unicodedata.normalize("NFC", "".join(rng.choices(rng.choice([plain, pieces]), k=rng.randint(1, 6))))
        for _ in range(4000)
    ]
    cleaned = evaluate(Scope(DUCKDB).sql(Clean("text", type_name, Column("text", "x"))), x=cells)
    assert list(zip(cells, cleaned, strict=True)) == [(cell, oracle.clean(type_name, cell)) for cell in cells]


def test_categories_match_in_any_case():
    matched = evaluate(DUCKDB.snippet(TYPES["category"].match, x="x"), x=["Male", "MALE", "1.0", "1.5"])
    assert matched == ["male", "male", "1", "1.5"]


def test_a_literal_is_cleaned_before_the_step_is_written():
    assert Scope(DUCKDB).sql(Clean("text", "address", Constant("text", "St John's Road"))) == "'st johns rd'"


@pytest.mark.parametrize("name", ["text_", "word_", "run_", "linkspec_1_", 'a "b"', "select"])
def test_a_column_may_be_named_as_the_names_inside_the_sql(name):
    sql = Scope(DUCKDB).sql(Clean("text", "address", Column("text", name)))
    assert evaluate(sql, **{name: ["É が Road"]}) == ["e が rd"]


@pytest.mark.parametrize("type_name", TYPES)
def test_candidate_keys_are_keys(type_name, tmp_path):
    text = f'linkspec 1\nsource s "s.csv"\ndedupe s\nfield f: {type_name}\n'
    spec = load_spec(text, "keys.lk", tmp_path, lambda _: ["f"])
    for key in TYPES[type_name].keys:
        assert parse_key(spec, key.format(field="f")).value.kind != "point"
