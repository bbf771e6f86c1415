"""The clerk's page, in a real browser."""

import pytest

import linkspec
from linkspec.report.clerks.marks import mark
from tests.browser import chromium, visit
from tests.commands import command
from tests.review.projects import ODD_NAME, TINY_A, ids_of, read, tiny, write


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    linkspec.run(tiny(folder), out=folder / "out", report=False)
    assert "Wrote 6 pairs" in command("review", folder / "out").output
    return folder / "out" / "review.html"


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def save(page, folder):
    with page.expect_download() as download:
        page.keyboard.press("s")
    download.value.save_as(folder / download.value.suggested_filename)
    return folder / download.value.suggested_filename


def test_a_clerks_round_trip(browser, path, tmp_path):
    with visit(browser, path) as page:
        assert page.locator(".value").all_inner_texts() == [ODD_NAME, "Bo", "Hull", "Hull"]
        assert page.locator(".state").all_inner_texts() == ["≠ different", "= same"]
        press(page, "m", "m")
        # A second thought, with a note that holds every key that labels.
        press(page, "ArrowLeft")
        assert page.inner_text("#other-pairs") == "Pair 1: match"
        press(page, "t")
        page.keyboard.type('=mum, "s" n')
        press(page, "Enter", "n", "1")

        tab = page.context.new_page()
        page.close()
        tab.goto(path.as_uri())
        assert (tab.inner_text("#count"), tab.input_value("#place")) == ("3 of 6 labelled", "4")
        press(tab, "u")
        tab.click("text=Match M")
        assert tab.is_hidden("#done")
        press(tab, "M")
        assert "Save the labels" in tab.inner_text("#done")
        labels = save(tab, tmp_path)

    rows = read(labels)
    assert labels.name == "review-labels.csv" and rows[1]["note"] == '\'=mum, "s" n'
    assert [row["label"] for row in rows] == ["match", "non-match", "match", "unsure", "match", "match"]
    assert rows[4]["left_id"] == "'=1+1"
    result = linkspec.run(path.parents[1] / "job.lk", labels=labels)
    matched = {("007", "2"), ("12345678901234567890", "6"), ("=1+1", "-5x"), ("Ø,6", "7")}
    assert ids_of(result.links) == matched | {("1", "1")} and ids_of(result.review) == {("7", "04")}


def test_text_stays_text_and_no_score_is_in_the_page(browser, path):
    with visit(browser, path) as page:
        shown = set()
        for _ in range(6):
            shown.add(page.locator(".value").first.inner_text())
            assert not page.locator("#pair :is(b, img, r, script)").count()
            press(page, "ArrowRight")
    assert shown == {name for _, name, _ in TINY_A[1:6]}
    text = path.read_text(encoding="utf-8")
    for row in read(path.parent / "review.csv"):
        assert row["weight"][:5] not in text and row["probability"][:5] not in text


def test_slips_label_nothing_unseen(browser, path):
    with visit(browser, path) as page:
        for _ in range(3):
            page.keyboard.down("n")  # held
        page.keyboard.up("n")
        page.dblclick("text=Unsure U")
        press(page, "Space", "Control+m")
        assert page.inner_text("#count") == "2 of 6 labelled"
        press(page, "ArrowLeft", "ArrowLeft", "Delete", "ArrowRight", "g")
        assert (page.inner_text("#count"), page.input_value("#place")) == ("1 of 6 labelled", "3")
        page.once("dialog", lambda dialog: dialog.accept())
        page.click("#reset")
        page.reload()
        assert page.inner_text("#count") == "0 of 6 labelled"


def test_two_tabs_keep_each_others_labels(browser, path, tmp_path):
    with visit(browser, path) as page:
        other = page.context.new_page()
        other.goto(path.as_uri())
        press(other, "ArrowRight", "n")
        page.wait_for_selector("text=1 of 6 labelled")
        press(page, "m")
        assert [row["label"] for row in read(save(page, tmp_path))][:3] == ["match", "non-match", ""]


def test_a_browser_that_keeps_nothing_says_so(browser, path, tmp_path):
    with visit(browser, path) as page:
        assert page.is_hidden("#no-storage")
        page.add_init_script("Object.defineProperty(window, 'localStorage', {get() { throw Error(); }})")
        page.reload()
        press(page, "m")
        assert page.is_visible("#no-storage") and read(save(page, tmp_path))[0]["label"] == "match"


def test_a_sample_goes_round_with_its_design(browser, path, tmp_path):
    with visit(browser, linkspec.review(path.parent, sample=100).path) as page:
        assert "link" not in page.inner_text("main")
        press(page, *"m" * 7)
        labels = save(page, tmp_path)
    sample = linkspec.run(path.parents[1] / "job.lk", labels=labels).summary["labels"]["sample"]
    assert sample["labelled"] == 7 and sample["measures"]["precision"]["interval"] == [1, 1]


def test_ten_thousand_pairs_are_drawn_one_at_a_time(browser, tmp_path):
    spec = tiny(tmp_path, "link a, b")
    spec.write_text(spec.read_text().replace("mu <= 0.001", "mu <= 1e-9").replace("0.011", "1e-9"))
    for name in "ab":
        write(
            tmp_path / f"{name}.csv",
            [(n, f"{name}{n}", n // 10) for n in range(1000)],
            ("id", "name", "town"),
        )
    made = linkspec.review(linkspec.run(spec, out=tmp_path / "out", report=False).out)
    with visit(browser, made.path) as page:
        page.fill("#place", "10000")
        press(page, "Enter", "m", "n")
        assert page.inner_text("#count") == "2 of 10,000 labelled" and page.locator("*").count() < 200
        rows = read(save(page, tmp_path))
    assert (len(rows), rows[0]["label"], rows[-1]["label"]) == (10_000, "non-match", "match")


@pytest.mark.parametrize(
    ("left", "right", "type"),
    [
        ("Jo[h]n", "Jon", "given_name"),
        ("Sm[i]th", "SM[Y]TH", "family_name"),
        ("Mar[ht]a", "Mar[th]a", "given_name"),
        ("[Smith]", "[Boorwood]", "family_name"),
        ("1970-[04]-28", "1970-[05]-28", "date"),
        ("[1970-04-28]", "[1985-11-03]", "date"),
        ("[120]", "[121]", "number"),
        ("[6] Mill Road", "[20] Mill Road", "address"),
        ("क[म]ला", "क[मि]ला", "name"),
        ("SMITH", "smith", "name"),
        ("", "Smith", "name"),
    ],
)
def test_differences_are_marked(left, right, type):
    marks = mark(*(text.replace("[", "").replace("]", "") for text in (left, right)), type)
    shown = ["".join(f"[{piece}]" if n % 2 else piece for n, piece in enumerate(side)) for side in marks[1:]]
    assert shown == [left, right]
