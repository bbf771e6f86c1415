from pathlib import Path

import pytest

from linkspec.catalogue.levels import default_levels
from linkspec.catalogue.types import TYPES
from linkspec.errors import InputError
from linkspec.language.diagnostics import SpecError
from linkspec.language.expressions import Column, FieldValue, Test, columns_in, fields_in
from linkspec.language.formatter import format_spec
from linkspec.language.loader import parse_key, read_spec_text
from linkspec.language.names import as_typed
from linkspec.language.parser import keywords
from linkspec.language.spec import Bounds, Choose, Link, Location, Probability

GOOD = Path(__file__).parent / "good"


def text_of(name):
    return (GOOD / f"{name}.lk").read_text("utf-8")


def test_sources(load):
    spec = load(text_of("sources"))
    a, b, _ = spec.sources.values()
    assert (a.id, a.location.missing, columns_in(a.truth), columns_in(a.where)) == (
        "id",
        ("NA", "?"),
        ("entity",),
        ("age",),
    )
    assert b.location == Location("b", "b.csv", 4, encoding="cp1252", sheet="s", table="t", decimal=",")
    assert (b.id, b.weight, b.strata, b.cluster) == (None, "w", "sex", "zip")
    assert (spec.link, spec.dedupe, spec.seed) == (Link(("a", "b"), "many-to-one", 6), ("b",), 7)
    assert list(spec.fields["surname"].values) == ["a", "b"]


def test_columns_are_named_as_in_the_header(load):
    spec = load(text_of("odd_names"))
    columns = [columns_in(field.values["the file"])[0] for field in spec.fields.values()]
    assert columns == ["First Name", "姓", "नाम", "Größe", "NAME", "a`b"]
    assert spec.sources["the file"].id == "ID"


def test_levels(load):
    surname, tags, place, dob = load(text_of("levels")).comparisons
    labels = ["exact", "levenshtein <= 1", "damerau <= 1", "sounds close", "swapped with given", "other"]
    assert [level.label for level in surname.levels] == labels
    exact, *_, close, swapped, other = surname.levels
    assert (exact.m, exact.u) == (Probability(0.7, False, 500), Probability(0.001, True))
    assert close.test.operands[0] == Test("boolean", "jaccard", "surname", 0.5, grams=3)
    assert swapped.test == Test("boolean", "swapped", "surname", other="given")
    assert (other.test, other.m) == (None, Probability(0.05, False, 100))
    assert [level.label for level in tags.levels] == ["overlap >= 2", "cosine >= 0.5", "else"]
    assert (close.text, other.text) == ("jaccard(3) >= 0.5 and not sounds_alike", "else")
    assert place.written
    assert fields_in(dob.levels[1].test) == ("dob", "surname")


def test_blocks(load):
    spec = load(text_of("blocks"))
    assert [block.name for block in spec.accepts] == ["sure", "accept tags"]
    assert [block.name for block in spec.blocks[:2]] == ["tags", "on"]
    assert [(key.text, key.within, key.relative) for key in spec.blocks[2].keys] == [
        ("(year(dob) - 1900) / 10 within 1", 1, False),
        ("amount within 2.5%", 0.025, True),
    ]
    assert [parse_key(spec, key.text) for key in spec.blocks[2].keys] == list(spec.blocks[2].keys)
    assert (spec.choose.method, spec.choose.at_most) == (2, 2)
    assert spec.bounds == Bounds(omega=0.007, precision=0.99, recall=0.98, review=0, pairs=5_000_000)


@pytest.mark.parametrize("text", ["", "nothing", "surname, dob", "surname\nseed 1", "surname within 2"])
def test_a_bad_saved_key_is_refused(text, load):
    spec = load(text_of("blocks"))
    with pytest.raises(SpecError):
        parse_key(spec, text)


def test_derived_fields(load):
    spec = load(text_of("derived"))
    assert columns_in(spec.fields["year"].values["b"]) == ("dob",)
    assert spec.fields["whole"].values["b"] == Column("text", "surname")
    assert list(spec.fields["note"].values) == ["a"]
    assert [name for name, field in spec.fields.items() if field.shared] == ["whole"]
    assert [comparison.field for comparison in spec.comparisons] == ["born", "year", "whole", "band"]


def test_a_model_given_in_full_needs_no_source(load):
    spec = load(text_of("plan") + "choose blocks by method 1")
    assert (spec.sources, spec.prior, spec.bounds.mu) == ({}, Probability(0.01, True), 0.05)
    assert spec.choose == Choose(1, None, 7, spec.blocks)


def test_fusion(load):
    spec = load(text_of("fusion"))
    fuse = spec.fuse
    assert (fuse.common, fuse.pool, fuse.join, fuse.structure) == (
        ("sex", "age"),
        "size",
        "average",
        "saturated",
    )
    assert (fuse.required, fuse.forbidden) == ((("sex", "job"), ("income", "job")), (("age", "income"),))
    assert (fuse.tables, fuse.correlations) == ((("income", "job"),), (("wealth", "hours"),))
    assert (fuse.impute_into, fuse.draws, fuse.auxiliary_source) == (("a", "b"), 5, "c")
    assert fields_in(fuse.impossible[0]) == ("age", "job")
    assert (list(spec.fields["job"].values), spec.comparisons) == (["b", "c"], ())


def test_beside_fusion_a_link_compares_the_fields_that_all_sources_have(load):
    spec = load(text_of("link_and_fusion"))
    assert [comparison.field for comparison in spec.comparisons] == ["sex", "age", "surname"]
    assert spec.fuse.auxiliary_links


def test_three_sources_can_be_fused(load):
    assert load(text_of("three_fused")).fuse.sources == ("a", "b", "c")


def test_every_type_brings_levels_and_keys_that_check(load):
    fields = "".join(f"field `a {name}`: {name} = given\n" for name in TYPES)
    spec = load(f'linkspec 1\nsource a "a.csv"\ndedupe a\n{fields}')
    first_of_type = {name: f"`a {name}`" for name in TYPES}
    for comparison, (name, field_type) in zip(spec.comparisons, TYPES.items(), strict=True):
        assert len(comparison.levels) == len(default_levels(name, first_of_type)) + 1
        for key in field_type.keys:
            assert fields_in(parse_key(spec, key.format(field=as_typed(comparison.field))).value) == (
                f"a {name}",
            )


@pytest.mark.parametrize(
    "word", [*keywords().values(), "left", "else", "exact", "true", "links", "sql", "year"]
)
def test_no_word_is_reserved(word, load):
    text = """linkspec 1
        source W "x" id W weight W truth W where W is not missing and W = W
        source other "x" where not W = "x" id W
        link other, W one-to-one
        dedupe W
        field W: category
        field x: category { other = W  W = prefix(W, 1) }
        shared x, W
        compare W { exact m = 0.9 label: left.W != right.W }
        compare x { swapped with W m = 0.1 }
        block on W
        block W_ on x, W
        accept name on W, x
        fuse other, W { common x, W  table W, x  require W -> x  impossible W = "1"  impute into other, W }
    """
    if word == "not":  # `other = not not = …` is a condition
        text = text.replace("W  W", "W, W")
    spec = load(text.replace("W", word), columns=[word])
    assert spec.link.sources == spec.fuse.impute_into == ("other", word)
    assert spec.sources[word].id == spec.sources[word].weight == spec.sources["other"].id == word
    assert spec.blocks[1].keys[1].value == FieldValue("text", word)
    assert spec.fuse.common == ("x", word)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").encode("utf-16"),
        lambda text: text.replace(" ", "\t").encode(),
        lambda text: text.replace("  ", "\u00a0").rstrip().encode(),
        lambda text: text.replace('"a.csv"', "“a.csv”").replace('"b.csv"', "'b.csv'").encode(),
        lambda text: text.replace("<=", "≤").replace("%", "\u00a0%").replace("μ", "\u00b5").encode(),
        lambda text: text.replace("{\n", "\n{").replace("%\n ", "%,").encode(),
        lambda text: text.replace("é", "e\u0301").encode(),
    ],
)
def test_a_spec_means_the_same_however_it_was_saved(change, tmp_path, load, meaning):
    text = text_of("blocks") + "errors { μ <= 0.1 }\nblock clé on dob\n"
    (tmp_path / "spec.lk").write_bytes(change(text))
    assert meaning(load(read_spec_text(tmp_path / "spec.lk"))) == meaning(load(text))


def test_a_file_that_cannot_be_read_is_named(tmp_path):
    (tmp_path / "old.lk").write_bytes("linkspec 1\n# Größe".encode("cp1252"))
    with pytest.raises(InputError, match=r"line 2 .* is not UTF-8"):
        read_spec_text(tmp_path / "old.lk")
    with pytest.raises(InputError, match=r"cannot read the spec .*gone\.lk"):
        read_spec_text(tmp_path / "gone.lk")


def test_the_public_specs_are_canonical_and_parse_with_lark_alone(public_data):
    from lark import Lark

    plain = Lark((GOOD.parents[2] / "grammar" / "linkspec.lark").read_text(encoding="utf-8"), parser="lalr")
    paths = list((public_data.parent / "specs").glob("*.lk"))
    assert paths
    for path in paths:
        text = read_spec_text(path)
        assert format_spec(text, path.name) == text
        assert plain.parse(text).children[0].data == "version"
