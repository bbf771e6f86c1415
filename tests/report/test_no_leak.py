"""No name, date, address or id of a record reaches the page."""

import re

import linkspec
from tests.report.runs import BLOCKS, FIELDS, SPECS, Page, people, read, run

NAMES = ("Quillfeather", "Zabrowski", "Vantongeren")


def test_no_value_of_the_example(tmp_path):
    linkspec.run(SPECS / "people.lk", out=tmp_path)
    page = Page(tmp_path)
    words = set(re.findall(r"[\w-]+", " ".join(page.text.values()).lower()))
    for row in read(SPECS / "data" / "census.csv"):
        assert not {row[column].lower() for column in ("id", "birth_date", "town")} & words
        # A short name may be an English word by chance.
        assert not {name.lower() for name in (row["given_name"], row["surname"]) if len(name) > 5} & words
        assert not any(row[column] and row[column].lower() in page.html for column in ("address", "postcode"))


def test_categories_that_may_identify_are_counted_without_their_labels(tmp_path):
    def rows(name):
        return [
            row
            | {
                "surname": NAMES[n % 3],
                "lastName": NAMES[n % 3],
                "c1": f"1931-07-1{n % 3}",
                "c2": "Quillfeather" if n % 2 else f"Other{n % 200}",
            }
            for n, row in enumerate(people(name))
        ]

    categories = {
        "f1": "lastName",
        "f2": "c1",
        "f3": "c2",
        "f4": "prefix(surname, 9)",
        "f5": "concat(year(birth_date))",
    }
    fields = "".join(f"field {f}: category = {value}\ncompare {f} never\n" for f, value in categories.items())
    result = run(
        tmp_path, "link a, b\n" + FIELDS + fields + BLOCKS, {"a": rows("census"), "b": rows("register")}
    )
    page = Page(result.out)
    assert not re.search("quill|zabrow|vanton|1931-07", page.html, re.IGNORECASE)
    assert all(f"By {field}" in page.text["link-rates"] for field in categories)
    assert {row[1] for row in page.rows["link-rates"] if row[0] != "Source"} == {
        *("F", "M", "missing", "labels with under 20 records", "labels with 20 records or more")
    }


def test_statistical_matching_withholds_them_too(tmp_path):
    left = [{"id": n, "surname": NAMES[n % 3], "y": "ab"[n % 2]} for n in range(120)]
    right = [{"id": n, "surname": NAMES[n % 2], "z": "cd"[n % 5 % 2]} for n in range(120)]
    spec = """
    field surname: category
    field y: category { a = y }
    field z: category { b = z }
    fuse a, b {
      common surname
      table surname, y
    }"""
    result = run(tmp_path, spec, {"a": left, "b": right})
    assert any(NAMES[2] in note for note in result.summary["fusion"]["notes"])
    page = Page(result.out)
    assert not any(name in page.html for name in NAMES)
    assert "may identify people" in page.text["tables"]
