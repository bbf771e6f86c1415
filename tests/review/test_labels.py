"""`run --labels`: what labels do to links, clusters and the fit, and the files that they come in."""

import pytest

import linkspec
from tests.commands import command
from tests.review.projects import PAIR, cluster_of, ids_of, people, read, sheet_rows, tiny, write


def run(spec, *rows, header=("left_id", "right_id", "label"), **options):
    return linkspec.run(spec, labels=write(spec.parent / "labels.csv", rows, header), **options)


def problems(result):
    return {name: count for name, count in result.summary["labels"]["problems"].items() if count}


@pytest.fixture(scope="module")
def reviewed(tmp_path_factory):
    """The rows that go to a clerk, with their checks."""
    folder = tmp_path_factory.mktemp("reviewed")
    out = linkspec.run(tiny(folder), out=folder / "out", report=False).out
    rows = sheet_rows(linkspec.review(out, workbook=True).path)
    return {(r["left_id"], r["right_id"]): {n: r[n] for n in (*PAIR, "label", "check")} for r in rows}


def test_labels_decide_links_and_clusters(tmp_path):
    spec = tiny(tmp_path)
    before = linkspec.run(spec)
    assert ids_of(before.links) == {("1", "1")}
    rows = [("1", "1", "non-match"), ("007", "3", "match"), ("9", "9", "match"), ("7", "04", "unsure")]
    after = run(spec, *rows, ("Ø,6", "7", ""))
    assert ids_of(after.links) == {("007", "3"), ("9", "9")}
    # The label settles its rival too.
    assert ids_of(before.review) - ids_of(after.review) == {("007", "2"), ("007", "3")}
    cluster = cluster_of(after)
    assert cluster["a", "9"] == cluster["b", "9"] and cluster["a", "1"] != cluster["b", "1"]
    facts = after.summary["labels"]
    counts = [facts[name] for name in ("matches", "non_matches", "unsure", "blank", "outside_blocks")]
    assert counts == [2, 1, 1, 1, 1]
    assert facts["against_model"] == {"matches": 2, "non_matches": 1}
    assert after.links.to_pylist()[1]["block"] == "label"


def test_the_order_of_the_labels_changes_no_result(tmp_path):
    spec, rows = tiny(tmp_path), [("1", "1", "no"), ("007", "3", "yes"), ("9", "9", "yes")]
    outs = [run(spec, *rows[::step], out=tmp_path / f"out{step}").out for step in (1, -1)]
    for name in ("links.csv", "clusters.csv", "model.yaml", "fitted/labels.parquet"):
        assert (outs[0] / name).read_bytes() == (outs[1] / name).read_bytes()
    assert not list(outs[0].glob("*.parquet"))


def test_labels_move_the_fit(tmp_path):
    spec = people(tmp_path, share=8)
    before = linkspec.run(spec)
    # Suppose that the clerks know better: no pair whose given names are not the same is a match.
    rows = [row for row in before.links.to_pylist() if row["given_name"] not in ("exact", "missing")]
    after = run(spec, *((row["left_id"], row["right_id"], "no") for row in rows))
    m = [result.summary["fit"]["comparisons"]["given_name"][0]["m"] for result in (before, after)]
    assert m[1] > m[0] + 0.05


def test_two_clerks_who_disagree_are_shown_and_their_files_kept(tmp_path):
    spec, out, header = tiny(tmp_path), tmp_path / "out", ("left_id", "right_id", "label")
    out.mkdir()
    ann = write(out / "ann.csv", [("7", "04", "match"), ("Ø,6", "7", "match"), ("1", "1", "unsure")], header)
    bob = write(out / "bob.csv", [("Ø,6", "7", "yes"), ("7", "04", "no"), ("gone", "2", "no")], header)
    files = {path: path.read_bytes() for path in (ann, bob)}
    shown = command("run", spec, "--out", out, "--labels", ann, "--labels", bob).output
    assert "2 rows: one pair labelled both ways" in shown and "bob.csv, row 3   7   04   non-match" in shown
    assert [(r["file"], r["row"], r["problem"]) for r in read(out / "label_problems.csv")] == [
        ("ann.csv", "2", "contradictory"),
        ("bob.csv", "3", "contradictory"),
        ("bob.csv", "4", "unknown_id"),
    ]
    assert {row["left_id"] for row in read(out / "links.csv")} == {"1", "Ø,6"}
    assert "7" in {row["left_id"] for row in read(out / "review.csv")}
    linkspec.run(spec, out=out, report=False)
    assert not (out / "label_problems.csv").exists()
    assert all(path.read_bytes() == content for path, content in files.items())


@pytest.mark.parametrize("cardinality", ["one-to-one", "many-to-one", "many-to-many"])
def test_a_record_with_two_partners(tmp_path, cardinality):
    both = {("007", "2"), ("007", "3")}
    result = run(tiny(tmp_path, f"link a, b {cardinality}"), *((*pair, "match") for pair in both))
    if cardinality == "many-to-many":
        assert not problems(result) and both <= ids_of(result.links)
    else:
        assert problems(result) == {"too_many_partners": 2}
        assert both <= ids_of(result.review) and result.summary["accepted"]["pairs"] == 0


def test_a_non_match_inside_a_chain_of_matches(tmp_path):
    rows = [("2", "3", "match"), ("3", "6", "match"), ("6", "2", "non-match"), ("7", "7", "match")]
    result = run(tiny(tmp_path, "dedupe b"), *rows)
    assert problems(result) == {"intransitive": 3, "out_of_scope": 1}
    assert ids_of(result.links) == {("2", "3"), ("3", "6")}
    cluster = cluster_of(result)
    assert cluster["b", "2"] != cluster["b", "6"] and cluster["b", "3"] in (
        cluster["b", "2"],
        cluster["b", "6"],
    )


SAVED = """left_source,left_id,right_source,right_id,label
a,'=1+1,b,'-5x,match
a,7,b,04,match
a,1,b,1,non-match
"""
SPELLINGS = {
    "as saved": SAVED.encode(),
    "Excel in Europe": SAVED.replace(",", ";").replace("\n", "\r\n").replace(";04", ";4").encode("utf-8-sig"),
    "Unicode text": SAVED.replace(",", "\t").encode("utf-16"),
    "typed": b"Round 1,,\n,,\n Label ,Right ID,Left ID\nY ,'-5x,'=1+1\n,,\nTRUE,04,7\nNot a match.,1,1\n",
    "the other way round": b"left_id,right_id,is_match\n-5x,=1+1,1.0\n04,7,1\n1,1,0\n",
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_files_as_people_save_them(tmp_path, spelling):
    (tmp_path / "labels.csv").write_bytes(SPELLINGS[spelling])
    result = linkspec.run(tiny(tmp_path), labels=tmp_path / "labels.csv")
    assert ids_of(result.links) == {("=1+1", "-5x"), ("7", "04")} and not problems(result)


def test_the_check_tells_007_from_7_once_a_spreadsheet_has_dropped_the_zeros(tmp_path, reviewed):
    rows = [reviewed["007", "2"] | {"left_id": "7"}, reviewed["7", "04"] | {"right_id": "4"}]
    labels = write(tmp_path / "labels.csv", [row | {"label": "match"} for row in rows])
    assert ids_of(linkspec.run(tiny(tmp_path), labels=labels).links) == {
        ("1", "1"),
        ("007", "2"),
        ("7", "04"),
    }


@pytest.mark.parametrize("altered", [{"left_id": "1.23457E+19"}, {"right_id": "2"}])
def test_ids_that_no_longer_fit_their_check(tmp_path, reviewed, altered):
    row = reviewed["12345678901234567890", "6"] | {"label": "match"} | altered
    with pytest.raises(linkspec.InputError, match=r"row 2 of .* are not those that were labelled"):
        linkspec.run(tiny(tmp_path), labels=write(tmp_path / "labels.csv", [row]))


def test_labels_outlast_a_record_that_leaves(tmp_path, reviewed):
    spec = tiny(tmp_path)
    write(tmp_path / "a.csv", [row for row in read(tmp_path / "a.csv") if row["id"] != "007"])
    rows = [reviewed["007", "2"] | {"left_id": "7"}, reviewed["Ø,6", "7"]]
    result = linkspec.run(spec, labels=write(tmp_path / "labels.csv", [r | {"label": "match"} for r in rows]))
    assert problems(result) == {"unknown_id": 1} and ids_of(result.links) == {("1", "1"), ("Ø,6", "7")}


def test_row_numbers_are_not_trusted_in_a_file_that_has_changed(tmp_path):
    spec = tiny(tmp_path, id="")
    out = linkspec.run(spec, out=tmp_path / "out", report=False).out
    row = sheet_rows(linkspec.review(out, workbook=True).path)[0]
    labels = write(tmp_path / "labels.csv", [row | {"label": "match"}])
    assert linkspec.run(spec, labels=labels).summary["labels"]["matches"] == 1
    write(tmp_path / "a.csv", read(tmp_path / "a.csv")[::-1])
    with pytest.raises(linkspec.InputError, match="row numbers of another version"):
        linkspec.run(spec, labels=labels)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("left_id,right_id\n1,1\n", "has no column `label`"),
        ("left_id,right_id,label\n", "no row of"),
        ("left_id,right_id,label\n1,1,mach\n", "has the label `mach`"),
        ("left_id,right_id,label\n1,,match\n", "not both ids"),
        ("left_id,right_id,label\nx,y,match\n", "is of a pair that this spec could link"),
        ("left_source,left_id,right_id,label\nz,1,1,match\n", "names the source `z`"),
        ("left_id,right_id,label\n1,9,match\n", "fit 3 pairs"),
        ("left_id,right_id,label,stratum,stratum_size,sample\n1,2,no,link,3,x\n", "have been altered"),
        (None, "there is no file"),
    ],
)
def test_files_that_are_refused(tmp_path, text, message):
    spec, labels = tiny(tmp_path, "dedupe a, b"), tmp_path / "labels.csv"
    if text:
        labels.write_text(text)
    refused = command("run", spec, "--out", tmp_path / "out", "--labels", labels)
    assert refused.exit_code == 2 and message in refused.output and not (tmp_path / "out").exists()
