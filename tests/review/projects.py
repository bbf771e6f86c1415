"""Small projects to explain, review and label."""

import csv
from pathlib import Path

DATA = Path(__file__).parents[2] / "specs" / "data"
PAIR = ("left_source", "left_id", "right_source", "right_id")
FIELDS = """
field given_name: given_name
field surname:    family_name
field sex:        category
field birth_date: date
field postcode:   postcode
"""
BLOCKS = "block on surname\nblock on birth_date\nblock on prefix(given_name, 2), postcode\n"
BOUNDS = "errors {\n  precision >= 99.9%\n  lambda <= 0.2%\n}\n"
TWO = 'source a "a.csv" id id truth person\nsource b "b.csv" id id truth person\n'

ODD_NAME = '<b>O\'Neil & "Sons"'
# With m, u and p fixed, pairs that agree on both fields are links, and those that agree on one are reviewed.
TINY_RULES = """
field name: text
field town: text
compare name { exact m = 0.9 u = 0.02 }
compare town { exact m = 0.9 u = 0.02 }
prior p = 0.05
block on name
block on town
errors {
  mu <= 0.001
  lambda <= 0.011
}
"""
TINY_A = [
    ("1", "Ada", "York"),
    ("007", ODD_NAME, "Hull"),
    ("7", "Cy", "Bath"),
    ("=1+1", "</script><img src=x onerror=alert(1)>", "Ely"),
    ("12345678901234567890", "=SUM(A1:A9)", "Łódź"),
    ("Ø,6", "<r>Fay</r>", "Rye"),
    ("9", "Gus", "Wick"),
]
TINY_B = [
    ("1", "Ada", "York"),
    ("2", "Bo", "Hull"),
    ("3", "Cyd", "Hull"),
    ("04", "Di", "Bath"),
    ("-5x", "Ed", "Ely"),
    ("6", "Flo", "Łódź"),
    ("7", "Faye", "Rye"),
    ("9", "Hal", "Oban"),
]


def read(path):
    with open(path, newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def write(path, rows, header=None):
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(header or rows[0])
        writer.writerows(rows if header else [row.values() for row in rows])
    return path


def spec_in(folder, text):
    folder.mkdir(exist_ok=True)
    (folder / "job.lk").write_text(f"linkspec 1\n{text}", encoding="utf-8")
    return folder / "job.lk"


def people(folder, head=TWO + "link a, b one-to-one\n", tail=BLOCKS + BOUNDS, share=3):
    """One in `share` of the example's people. Ids are numbers, and so are the same in every source."""
    spec = spec_in(folder, head + FIELDS + tail)
    for name, file, step in (
        ("a", "census", 1),
        ("b", "register", 1),
        ("c", "register", 2),
        ("d", "visits", 1),
    ):
        rows = [row for row in read(DATA / f"{file}.csv") if int(row["person"]) % share == 0][::step]
        write(folder / f"{name}.csv", [row | {"id": number} for number, row in enumerate(rows, 1)])
    return spec


def tiny(folder, job="link a, b one-to-one", id=" id id"):
    spec = spec_in(folder, f'source a "a.csv"{id}\nsource b "b.csv"{id}\n{job}\n{TINY_RULES}')
    write(folder / "a.csv", TINY_A, ("id", "name", "town"))
    write(folder / "b.csv", TINY_B, ("id", "name", "town"))
    return spec


def pairs_of(table):
    return {tuple(row[name] for name in PAIR): row for row in table.to_pylist()}


def ids_of(table):
    return {names[1::2] for names in pairs_of(table)}


def cluster_of(result):
    return {(row["source"], row["id"]): row["cluster_id"] for row in result.clusters.to_pylist()}


def truth_of(folder):
    person = {(s, row["id"]): row["person"] for s in "abcd" for row in read(folder / f"{s}.csv")}
    return lambda names: person[tuple(names[:2])] == person[tuple(names[2:])]


def sheet_rows(path):
    import openpyxl

    header, *rows = openpyxl.load_workbook(path)["Pairs"].values
    return [dict(zip(header, row, strict=True)) for row in rows]


def fill_workbook(path, label_of):
    """As a clerk would. `label_of` is given a row's sources and ids."""
    import openpyxl

    rows, book = sheet_rows(path), openpyxl.load_workbook(path)
    for number, row in enumerate(rows, 2):
        book["Pairs"].cell(number, 1, label_of(tuple(row[name] for name in PAIR)))
    book.save(path)
