"""The page in Chromium. `visit` fails on any console error, and on any request."""

import re

import pytest

import linkspec
from tests.browser import chromium, visit
from tests.report.runs import FIELDS, SPECS, people, run

ODD = """<b>O'Neil & "Sons" {{ 7 * 7 }}"""
WIDER_THAN_THE_PAGE = """[...document.querySelectorAll("section > *, table, .chart text")].filter(node => {
    const box = node.getBoundingClientRect(), main = document.querySelector("main").getBoundingClientRect();
    return box.left < main.left - 2 || box.right > main.right + 2;
}).map(node => node.textContent.slice(0, 60))"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    return linkspec.run(SPECS / "people.lk", out=tmp_path_factory.mktemp("people")).out / "report.html"


def test_the_verdict_is_on_the_first_screen_and_the_rest_follows(browser, example):
    with visit(browser, example) as page:
        assert page.inner_text("h1") == "Every bound holds"
        box = page.locator("#verdict table").bounding_box()
        assert box["y"] + box["height"] < 900
        assert page.locator("nav a").all_inner_texts() == [
            *("Verdict", "Inputs", "Weights", "Decisions", "Trade-off", "Blocking", "Model fit", "Clusters"),
            *("Link rates", "Against the truth", "Spec and SQL"),
        ]
        page.click("nav >> text=Clusters")
        assert abs(page.locator("#clusters").bounding_box()["y"]) < 60
        page.locator("details summary").first.click()
        assert page.locator("details pre").first.is_visible()


def test_every_chart_has_visible_marks_and_fits(browser, example):
    with visit(browser, example) as page:
        assert page.locator("script").count() == 0
        assert page.locator("svg.chart").count() >= 7
        for chart in page.locator("svg.chart").all():
            mark = chart.locator(".blue > *, .pale > *").first
            assert "rgb" in mark.evaluate(
                "node => getComputedStyle(node).fill + getComputedStyle(node).stroke"
            )
        assert page.evaluate(WIDER_THAN_THE_PAGE) == []
        page.set_viewport_size({"width": 400, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= 400


def test_it_prints_on_a_few_pages_with_nothing_cut_off(browser, example):
    with visit(browser, example, viewport={"width": 680, "height": 1000}) as page:
        page.emulate_media(media="print")
        assert not page.locator("nav").is_visible()
        assert page.evaluate(WIDER_THAN_THE_PAGE) == []
        assert 4 <= len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) <= 10


def test_odd_names_are_shown_as_typed(browser, tmp_path):
    field = f"{ODD} <img src=x>"
    files = {
        "a": [
            row | {field: ODD if row["sex"] == "F" else "</td>", "y": f"<i>{int(row['person']) % 2}"}
            for row in people("census")
        ],
        "b": [
            row | {field: ODD if row["sex"] == "F" else "</td>", "z": f"<i>{int(row['person']) % 3}"}
            for row in people("register")
        ],
    }
    spec = f"""
    # </pre><script>console.error(1)</script>
    link a, b one-to-one
    {FIELDS.replace("field sex: category", f"field `{field}`: category")}
    block `{ODD}` on surname
    field y: category {{ a = y }}
    field z: category {{ b = z }}
    fuse a, b {{
      common `{field}`
      table `{field}`, y, z
    }}"""
    with visit(browser, run(tmp_path, spec, files).out / "report.html") as page:
        for section in ("inputs", "weights", "link-rates", "tables", "diagnostics", "spec"):
            assert field in page.inner_text(f"#{section}")
        for section in ("blocking", "link-rates", "tables"):
            assert ODD in [text.strip() for text in page.locator(f"#{section} td").all_inner_texts()]
        assert field in page.text_content("#network svg")
        assert "</pre><script>" in page.inner_text("#spec")
        assert page.locator("main b, i, img, script").count() == 0
