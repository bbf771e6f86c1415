"""`explain` must say what the run said, for every kind of run, from the output folder and the sources."""

import json
import random
import shutil

import pyarrow.csv
import pytest

import linkspec
from tests.commands import command
from tests.review.projects import (
    BLOCKS,
    BOUNDS,
    ODD_NAME,
    PAIR,
    TINY_B,
    TWO,
    pairs_of,
    people,
    read,
    sheet_rows,
    spec_in,
    tiny,
    write,
)

THREE = TWO + 'source c "c.csv" id id\n'
KINDS = {
    "one-to-one": {},
    "many-to-one": {"head": TWO + "link a, b many-to-one\n"},
    "accept": {"tail": "accept on birth_date, sex\n" + BLOCKS + BOUNDS},
    "dedupe": {"head": 'source d "d.csv" id id\ndedupe d\n'},
    "row numbers": {"head": 'source a "a.csv"\nsource b "b.csv" where sex = "F"\nlink a, b\n'},
    "three sources": {"head": THREE + "link a, b, c one-to-one\n"},
    "link and dedupe": {
        "head": 'source d "d.csv" id id\nsource b "b.csv" id id\nlink d, b one-to-one\ndedupe d\n'
    },
    "rare words": {"tail": "field address: address\nblock on rare_words(address)\n" + BLOCKS + BOUNDS},
    "searched blocks": {"tail": BOUNDS},
    "chosen blocks": {"tail": BLOCKS + "choose blocks by method 1 at most 2\n" + BOUNDS},
}


def explain(out, names):
    return linkspec.explain(out, ":".join(names[:2]), ":".join(names[2:]))


def assert_as_run(result, each=1):
    rng, checked = random.Random(1), 0
    for decision, table in (("link", result.links), ("review", result.review)):
        rows = list(pairs_of(table).items())
        for names, row in rng.sample(rows, min(each, len(rows))):
            said = explain(result.out, names)
            assert (said.decision, said.compared) == (decision, True)
            assert said.weight == pytest.approx(row["weight"], abs=1e-6)
            assert said.probability == pytest.approx(row["probability"], abs=1e-8)
            assert all(field["level"] == row[field["name"]] for field in said.facts["fields"])
            assert next(block["name"] for block in said.facts["blocks"] if block["holds"]) == row["block"]
            assert f"{names[2]} {names[3]}" in str(said)
            checked += 1
    assert checked


def assert_strata_as_run(result):
    rows = sheet_rows(linkspec.review(result.out, sample=20, workbook=True).path)
    sizes = {row["stratum"]: int(row["stratum_size"]) for row in rows}
    for decision, table in (("link", result.links), ("review", result.review)):
        assert sum(size for name, size in sizes.items() if name.startswith(decision)) == len(table)


@pytest.fixture(scope="module")
def linked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("linked")
    return linkspec.run(people(folder), out=folder / "out", report=False)


@pytest.mark.parametrize("kind", KINDS)
def test_explain_and_the_sample_agree_with_the_run(tmp_path, kind):
    format = "parquet" if kind in ("dedupe", "three sources", "accept") else "csv"
    spec = people(tmp_path, share=5, **KINDS[kind])
    result = linkspec.run(spec, out=tmp_path / "out", format=format, report=False)
    assert_as_run(result)
    assert_strata_as_run(result)


def test_a_model_reused_on_other_files(tmp_path, linked):
    spec = people(tmp_path, share=2)
    assert_as_run(linkspec.run(spec, out=tmp_path / "out", model=linked.out / "model.yaml", report=False), 2)


def test_rivals_are_the_other_pairs_at_either_end(linked):
    written = pairs_of(linked.links) | pairs_of(linked.review)

    def rivals_of(pair):
        return {names for names in written if (names[1] == pair[1]) != (names[3] == pair[3])}

    pair = max(pairs_of(linked.review), key=lambda pair: len(rivals_of(pair)))
    said = explain(linked.out, pair)
    rivals = {(*r["left"].values(), *r["right"].values()): r for r in said.facts["rivals"]}
    assert (
        {names for names, rival in rivals.items() if rival["decision"] != "non_link"}
        == rivals_of(pair)
        != set()
    )
    for names in rivals_of(pair):
        assert rivals[names]["probability"] == pytest.approx(written[names]["probability"], abs=1e-8)
    assert "Rivals under one-to-one:" in str(said)


def test_a_pair_outside_the_blocks_has_the_weight_that_a_run_would_give_it(tmp_path, linked):
    folder = linked.out.parent
    right = read(folder / "b.csv")
    # Namesakes, so that the weight depends on how common the name is.
    a, b = next(
        (a, b)
        for a in read(folder / "a.csv")
        for b in right
        if a["given_name"] == b["given_name"]
        and all(a[key][:2] != b[key][:2] for key in ("surname", "birth_date", "postcode"))
    )
    said = linkspec.explain(linked.out, a["id"], b["id"])
    assert (said.compared, said.decision) == (False, "non_link")
    assert [block["holds"] for block in said.facts["blocks"]] == [False] * 3
    assert "never compared" in str(said) and "surname differs" in str(said)

    # A label has the pair compared.
    labels = write(tmp_path / "labels.csv", [("a", a["id"], "b", b["id"], "match")], (*PAIR, "label"))
    model = linked.out / "model.yaml"
    forced = linkspec.run(folder / "job.lk", out=tmp_path / "out", model=model, labels=labels, report=False)
    row = pairs_of(forced.links)["a", a["id"], "b", b["id"]]
    assert said.weight == pytest.approx(row["weight"], abs=1e-6)
    assert "It is labelled a match" in str(linkspec.explain(forced.out, a["id"], b["id"]))
    assert_strata_as_run(forced)


def test_dates_are_read_as_the_whole_column_settled(tmp_path):
    spec = people(tmp_path, share=8)
    rows = read(tmp_path / "b.csv")
    write(tmp_path / "b.csv", [r | {"birth_date": "/".join(r["birth_date"].split("-")[::-1])} for r in rows])
    result = linkspec.run(spec, out=tmp_path / "out", report=False)
    born = {row["id"]: row["birth_date"] for row in rows}
    names = next(
        names
        for names, row in pairs_of(result.links).items()
        if row["birth_date"] == "exact" and born[names[3]][5:7] != born[names[3]][8:] <= "12"
    )
    [date] = [field for field in explain(result.out, names).facts["fields"] if field["name"] == "birth_date"]
    assert (date["right"], date["level"]) == (born[names[3]], "exact")


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    return linkspec.run(tiny(folder), out=folder / "out", report=False).out


def test_a_textbook_weight_is_the_sum_of_its_fields(small):
    shown = command("explain", small, "007", "2")
    assert shown.exit_code == 0 and ODD_NAME in shown.output and "dependence" not in shown.output
    facts = json.loads(command("explain", small, "007", "2", "--json").output)
    assert [2 ** field["weight"] for field in facts["fields"]] == pytest.approx([0.1 / 0.98, 0.9 / 0.02])
    assert 2 ** facts["prior"] == pytest.approx(0.05 / 0.95)
    assert (facts["status"], facts["decision"]) == ("outranked", "review")
    assert [rival["right"]["id"] for rival in facts["rivals"]] == ["3"]


@pytest.mark.parametrize(
    ("typed", "first_line"),
    [
        (("1", "1"), "a 1 and b 1: a link."),
        (("7", "04"), "a 7 and b 04: for review."),
        (("04", "7"), "a 7 and b 04: for review."),
        (("=1+1", "-5x"), "a =1+1 and b -5x: for review."),
        (("b:7", "a:1"), "a 1 and b 7: never compared, so a non-link."),
    ],
)
def test_ids_as_people_type_them(small, typed, first_line):
    assert command("explain", small, *typed).output.splitlines()[0] == first_line


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        (("1", "4"), "no record of `a`, `b` has the id `4`"),
        (("a:1", "007"), "both records are in `a`, which this spec does not deduplicate"),
        (("007", "007"), "is one record"),
        (("1", "'); --"), "has the id `'); --`"),
    ],
)
def test_ids_of_no_pair(small, typed, message):
    refused = command("explain", small, *typed)
    assert refused.exit_code == 2 and message in refused.output


def test_ids_of_several_pairs_need_their_sources(tmp_path):
    out = linkspec.run(tiny(tmp_path, "dedupe a, b"), out=tmp_path / "out", report=False).out
    with pytest.raises(linkspec.InputError, match=r"(?s)fit 3 pairs.*`a:1 b:9`"):
        linkspec.explain(out, "1", "9")


def test_sources_that_have_changed_or_moved(tmp_path):
    out = linkspec.run(tiny(tmp_path / "job"), out=tmp_path / "out", report=False).out
    source, original = tmp_path / "job" / "b.csv", tmp_path / "original.csv"
    shutil.copy(source, original)
    for old, new in (("Oban", "Obon"), ("town", "city")):
        source.write_bytes(original.read_bytes().replace(old.encode(), new.encode()))
        for words in (("explain", out, 1, 1), ("review", out)):
            refused = command(*words)
            assert refused.exit_code == 2 and "source `b` has changed since the run" in refused.output
    source.unlink()
    assert "--source b=PATH" in command("explain", out, 1, 1).output
    assert command("explain", out, 1, 1, "--source", f"b={original}").exit_code == 0


def test_results_that_have_been_sorted_in_a_spreadsheet(tmp_path):
    out = linkspec.run(tiny(tmp_path), out=tmp_path / "out", report=False).out
    for name, words in (("clusters.csv", ("explain", out, 1, 1)), ("review.csv", ("review", out))):
        write(out / name, read(out / name)[::-1])
        assert f"{name} has been edited since the run" in command(*words).output


def test_a_project_in_another_folder(tmp_path, monkeypatch):
    """What explain needs of a run is the same wherever it ran, and serves wherever it is taken."""
    (tmp_path / "one").mkdir()
    first = linkspec.run(tiny(tmp_path / "one" / "specs"), out=tmp_path / "one" / "out", report=False).out
    monkeypatch.chdir(tiny(tmp_path / "two").parent)
    linkspec.run("job.lk", out="results", report=False)
    for name in ("spec.lk", "fitted/readings.json", "fitted/bands.npy"):
        assert (first / name).read_bytes() == (tmp_path / "two" / "results" / name).read_bytes()
    monkeypatch.chdir(tmp_path)
    shutil.rmtree(tmp_path / "two")
    (tmp_path / "one").rename(tmp_path / "moved")
    assert linkspec.explain("moved/out", 1, 1).decision == "link"


def test_sources_given_as_frames_or_in_place_of_the_specs_own(tmp_path, monkeypatch):
    spec = tiny(tmp_path / "job")
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "b.csv", [("x", "Ada", "York"), *TINY_B[1:]], ("id", "name", "town"))
    frame = pyarrow.csv.read_csv(tmp_path / "job" / "a.csv")
    out = linkspec.run(spec, sources={"a": frame, "b": "b.csv"}, out=tmp_path / "out", report=False).out
    monkeypatch.chdir(tmp_path / "job")
    assert linkspec.explain(out, 1, "x").decision == "link"
    assert linkspec.explain(out, 1, "x", sources={"a": frame}).decision == "link"


def test_a_folder_that_is_not_a_run(tmp_path):
    refused = command("explain", tmp_path, 1, 1)
    assert refused.exit_code == 2 and "holds no summary.json" in refused.output


def test_every_kind_of_value_from_odd_columns_and_files(tmp_path):
    """The sources are a workbook and a glob, and the pattern needs two words."""
    import openpyxl

    extra = [f"f{number}" for number in range(24)]
    header = ("key", 'the "name"', "sum", "tags", "lat", "lon", "born", *extra)
    rows = [
        (
            f"k{n}",
            f"n{n}",
            f"{n},5",
            f"x{n};y",
            f"5{n},5",
            "-1",
            f"1990-02-3{n}" if n < 1 else "1990-02-11",
            *[f"v{n}"] * 24,
        )
        for n in range(4)
    ]
    book = openpyxl.Workbook()
    for row in (header, *rows):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    for number in (0, 1):
        write(tmp_path / f"b{number}.csv", rows[number::2], header)
    fields = "".join(f"field {name}: code\n" for name in extra)
    spec = spec_in(
        tmp_path,
        'source a "a.xlsx" id key\nsource b "b*.csv" id key\nlink a, b one-to-one\n'
        'field `the "name"`: name\nfield sum: number\nfield tags: list = split(tags, ";")\n'
        f"field home: point = point(lat, lon)\nfield born: date\n{fields}"
        "block on tags\nblock on sum within 2\n",
    )
    result = linkspec.run(spec, out=tmp_path / "out", report=False)
    assert_as_run(result)
    shown = [field["right"] for field in linkspec.explain(result.out, "k1", "k0").facts["fields"]]
    assert shown[:5] == ["n0", "0.5", "x0, y", "50.5, -1", "1990-02-30"]
    assert linkspec.review(result.out, sample=16).pairs == 16
