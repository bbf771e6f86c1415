"""Small runs, and their reports as plain data."""

import csv
from html.parser import HTMLParser
from pathlib import Path

import linkspec

SPECS = Path(__file__).parents[2] / "specs"
FIELDS = """
field given_name: given_name
field surname: family_name
field sex: category
field birth_date: date
field postcode: postcode
"""
BLOCKS = "block on surname\nblock on birth_date\n"


def read(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def write(path, rows, header=None):
    with open(path, "w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, header or list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def people(name, most=500):
    """The bundled records of about `most` people; the same ones from each file."""
    return [row for row in read(SPECS / "data" / f"{name}.csv") if int(row["person"]) < most]


def run(folder, statements, files=None, options="id id", **settings):
    """Each of `files` is a source. By default they are `a` and `b`, of invented people."""
    files = {"a": people("census"), "b": people("register")} if files is None else files
    folder.mkdir(exist_ok=True)
    lines = ["linkspec 1"]
    for name, rows in files.items():
        write(folder / f"{name}.csv", rows, None if rows else list(people("census")[0]))
        lines.append(f'source {name} "{name}.csv" {options}')
    (folder / "spec.lk").write_text("\n".join([*lines, statements]), encoding="utf-8")
    return linkspec.run(folder / "spec.lk", out=folder / "out", **settings)


class Page(HTMLParser):
    """By section: its `text`, the `rows` of its tables, and its number of `charts`."""

    def __init__(self, out):
        super().__init__()
        self.text, self.rows, self.charts = {}, {}, {}
        self._section, self._cell = "head", None
        self.html = (out / "report.html").read_text(encoding="utf-8")
        self.feed(self.html)

    def handle_starttag(self, tag, attributes):
        if tag in ("section", "header"):
            self._section = dict(attributes).get("id", tag)
        elif tag == "tr":
            self.rows.setdefault(self._section, []).append([])
        elif tag in ("td", "th"):
            self._cell = ""
        elif tag == "svg" and ("role", "img") in attributes:
            self.charts[self._section] = self.charts.get(self._section, 0) + 1

    def handle_endtag(self, tag):
        if tag in ("td", "th"):
            self.rows[self._section][-1].append(self._cell.strip())
            self._cell = None

    def handle_data(self, data):
        self.text[self._section] = self.text.get(self._section, "") + data
        if self._cell is not None:
            self._cell += data

    def row(self, section, start):
        return next(row for row in self.rows[section] if any(cell.startswith(start) for cell in row[:2]))
