import bz2
import csv
import gzip
import hashlib
import io
import lzma
import unicodedata
import zipfile

import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from linkspec.errors import LinkspecError

CLEAN = "id,name,town\n007,José Muñoz,Zürich\n7,Null,\n#8,Na,Québec\n"
IDS = ["007", "7", "#8"]
ROWS = [["José Muñoz", "Zürich"], ["Null", None], ["Na", "Québec"]]
FILLER = "".join(f"p{number},Ann Smith,Leeds\n" for number in range(30_000))

SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "padded": CLEAN.replace(",", ", "),
    "padded with tabs and no-break spaces": CLEAN.replace(",", "\u00a0\t, "),
    "no-break space inside": CLEAN.replace("é M", "é\u00a0M"),
    "padded with NULs": CLEAN.replace("Null", "Null\0\0"),
    "a separator ends each record": CLEAN.replace("\n", ",\n").replace("town,", "town"),
    "byte order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.rstrip(),
    "title": "Register extract\n\n" + CLEAN,
    "title from a spreadsheet": '"Register,\n2024",,\n,,\n' + CLEAN,
    "title with a comma, over semicolons": "Register, 2024\n" + CLEAN.replace(",", ";"),
    "comment above": "# made by a script\n" + CLEAN,
    "header in capitals": CLEAN.replace("id,name,town", " ID , Name,TOWN "),
    "decomposed": unicodedata.normalize("NFD", CLEAN),
    "unnamed and repeated columns": "".join(f",{line},x,x\n" for line in CLEAN.splitlines()),
    "windows": CLEAN.encode("cp1252"),
    "excel unicode text": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "utf-16 unmarked": CLEAN.encode("utf-16-be"),
}


@pytest.mark.parametrize("saved", SAVED)
def test_a_file_as_people_save_it_reads_like_the_clean_one(load, saved):
    loaded = load(SAVED[saved])
    assert (loaded.ids, loaded.rows, loaded.facts["empty_rows"]) == (IDS, ROWS, 0)


def zipped(*names):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name in names:
            archive.writestr(name, CLEAN)
    return data.getvalue()


@pytest.mark.parametrize(
    ("suffix", "data"),
    [
        ("csv.gz", gzip.compress(CLEAN.encode())),
        ("csv.gz", gzip.compress(CLEAN.encode("cp1252"))),
        ("csv.zst", pa.compress(CLEAN.encode(), "zstd", asbytes=True)),
        ("csv.bz2", bz2.compress(CLEAN.encode())),
        ("csv.xz", lzma.compress(CLEAN.encode())),
        ("zip", zipped("people.csv", "__MACOSX/._people.csv")),
    ],
    ids=["gz", "gz-windows", "zst", "bz2", "xz", "zip"],
)
def test_compressed(load, suffix, data):
    loaded = load(data, f"people.{suffix}")
    assert loaded.rows == ROWS
    assert loaded.facts["sha256"] == hashlib.sha256(data).hexdigest()


@pytest.mark.parametrize("cut", [0.5, 0.999])
def test_a_truncated_archive_is_an_error(load, cut):
    data = gzip.compress((CLEAN + FILLER).encode())
    with pytest.raises(LinkspecError, match=r"people\.csv\.gz"):
        load(data[: int(len(data) * cut)], "people.csv.gz")


def test_a_zip_of_two_files_is_an_error(load):
    with pytest.raises(LinkspecError, match="holds 2 files"):
        load(zipped("a.csv", "b.csv"), "people.zip")


@pytest.mark.parametrize("blank", ["\n", ",,\n", " , ,\n", "   \n", '"","",""\n'])
def test_empty_rows_are_counted_and_take_no_number(load, blank):
    loaded = load(f'id,name,town\n{blank}a,"Ann\nLee",\n{blank}b,,\n{blank}', options="")
    assert (loaded.ids, loaded.column()) == (["1", "2"], ["Ann\nLee", None])
    assert loaded.facts["empty_rows"] == 3


def test_what_first_appears_far_down_is_still_read_right(load):
    last = load(f'id,name,town\n{FILLER}z,"Weiß, Jürgen",Köln\n'.encode("cp1252"))
    assert last.rows[-1] == ["Weiß, Jürgen", "Köln"]
    assert (last.facts["rows"], last.facts["encoding"]) == (30_001, "cp1252")


def test_western_names_are_not_taken_for_another_alphabet(load):
    names = ["José Muñoz", "Zoë", "François", "Søren", "João", "O’Brien", "Hélène", "Niccolò", "Åsa"] * 10
    text = "name\n" + "\n".join(names)
    assert load(text.encode("cp1252"), columns=["name"], options="").column() == names


def test_a_declared_encoding_is_obeyed(load):
    assert load(CLEAN.encode("cp850"), options='id id encoding "cp850"').rows == ROWS


def test_commas_in_every_row_do_not_outvote_the_header(load):
    loaded = load("id\ttown\n1\t1, High St, Hull\n2\t2, Low Rd, Ely\n", columns=["town"])
    assert loaded.column() == ["1, High St, Hull", "2, Low Rd, Ely"]


def test_other_ways_of_quoting(load):
    assert load('id,name,town\n1,"Al \\"Bud\\" Lee",Hull\n').column() == ['Al "Bud" Lee']
    assert load("'id','name','town'\n'1','Lee, Al','Hull'\n").column() == ["Lee, Al"]


def test_apostrophes_are_not_quotes(load):
    assert load("id,name,town\n1,'t Hooft,Delft\n2,Jones',Hull\n").column() == ["'t Hooft", "Jones'"]


def test_a_nul_in_a_plain_file(load):
    assert load("id,name,town\n1,Ann\0,Hull\n2,Bo,Ely\0\0\0\n").rows == [["Ann", "Hull"], ["Bo", "Ely"]]


def test_missing_tokens(load):
    loaded = load("id,name,town\n1, NA ,?\n2,Na,N/A\n", options='id id missing "NA", "?"')
    assert loaded.rows == [[None, None], ["Na", "N/A"]]


def test_no_rows_and_one_column(load):
    assert load("id,name,town\n").rows == []
    assert load("name\nAnn Lee\nBo\n", columns=["name"], options="").column() == ["Ann Lee", "Bo"]


def test_odd_column_names(load):
    names = ["select", 'a "b"', "it's; --", "{{ x }}", "rowid"]
    text = 'select,"a ""b""",it\'s; --,{{ x }},rowid\n1,2,3,4,5\n'
    assert load(text, columns=names, options="").rows == [["1", "2", "3", "4", "5"]]


HEAD = "id,name,town\n"
REFUSED = {
    "short row": (HEAD + "1,Ann,Hull\n2,Bo\n3,Cy,York\n", "line 3 of people.csv has 2 of the header's 3"),
    "long row": (HEAD + "1,Lee, Ann,Hull\n2,Bo,York\n", "line 2 of people.csv has more values"),
    "long rows throughout": (
        HEAD + "1,Lee,Ann,Hull\n2,Day,Bo,York\n",
        "line 2 of people.csv has more values",
    ),
    "long row that ends blank": (HEAD + "1,Bo,York\n2,Lee, Ann,\n3,Cy,\n", "line 3 of people.csv has more"),
    "short row far down": (HEAD + FILLER + "z,Bo\n", "line 30002 of people.csv"),
    "note": (HEAD + "1,Ann,Hull\n# checked\n2,Bo,York\n", "line 3 .* `# checked`"),
    "open quote": (HEAD + '1,Ann,"Hull\n2,Bo,York\n', "line 2 .* quote"),
    "text after a quote": (HEAD + '1,"Bud" Abbott,Hull\n', "line 2 .* quote"),
    "two stray quotes": (HEAD + '1,"Ann,Hull\n2,Bo,York\n3,Cy",Bath\n', "joins several rows into one"),
    "repeated id": (HEAD + "1,Ann,Hull\n2,Bo,York\n1,Cy,Bath\n", "`1` is in records 1 and 3"),
    "missing id": (HEAD + "1,Ann,Hull\n ,Bo,York\n", "missing in record 2"),
    "second header": (CLEAN + HEAD + "9,Di,Ely\n", "record 4 .* repeats the header"),
    "total": (CLEAN + "Total,,3\n", "is a total"),
    "repeated column": ("id,name,town,name\n1,a,b,c\n", "2 columns called `name`"),
    "no header": ("1,Ann,Hull\n2,Bo,York\n", "no column"),
    "empty": ("", "is empty"),
    "binary": (bytes(range(256)) * 9, "not (a )?text"),
    "two encodings": (
        (CLEAN + FILLER * 2).encode() + "9,Zoë,Ely\n".encode("cp1252"),
        "line 60005 of people.csv is not utf-8",
    ),
}


@pytest.mark.parametrize("case", REFUSED)
def test_what_cannot_be_read_right_is_refused(load, case):
    data, message = REFUSED[case]
    with pytest.raises(LinkspecError, match=message):
        load(data)


def test_row_numbers_follow_the_file_on_any_number_of_threads(load):
    text = "name,town\n" + "".join(f"{number},{'x' * 150}\n" for number in range(1, 130_001))
    loaded = load(text, columns=["name"], options="", threads=4)
    assert loaded.ids == loaded.column()


CELLS = st.text(st.sampled_from("ab é,;|\t\"'\\#="), max_size=6)


@settings(max_examples=40, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.lists(st.tuples(CELLS, CELLS), max_size=5), st.sampled_from(",;\t|"), st.sampled_from(["\n", "\r\n"])
)
def test_whatever_the_csv_module_writes_reads_back(load, rows, separator, ending):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=ending)
    writer.writerows([("id", "name", "town"), *((number, *row) for number, row in enumerate(rows))])
    assert load(text.getvalue()).rows == [[cell.strip() or None for cell in row] for row in rows]
