import re
import runpy
from datetime import date
from pathlib import Path

import pytest

from linkspec.errors import InputError
from tests.values.reading import read

DOCS = Path(__file__).parents[2] / "docs"


def rows(heading):
    section = (DOCS / "values.md").read_text(encoding="utf-8").split(f"# {heading}\n")[1].split("\n#")[0]
    found = [line.strip("| ").split(" | ") for line in section.splitlines() if line.startswith("| `")]
    assert found
    return found


def test_the_catalogue_is_current():
    script = runpy.run_path(str(DOCS / "make_catalogue.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["page"](), "run docs/make_catalogue.py"


@pytest.mark.parametrize(
    ("type_name", "row"), [(name, row) for name in ("date", "number") for row in rows(f"{name.title()}s")]
)
def test_examples_of_columns(type_name, row):
    cells = re.findall("`(.*?)`", row[0])
    if row[1] == "stops":
        with pytest.raises(InputError, match="column `x`"):
            read(f"{type_name} = x", cells)
    else:
        parse = date.fromisoformat if type_name == "date" else float
        assert read(f"{type_name} = x", cells)[0] == (None if row[1] == "missing" else parse(row[1]))


@pytest.mark.parametrize("row", rows("Giving the format"))
def test_examples_of_formats(row):
    cell, format, day = (text.strip("`") for text in row[:3])
    assert read(f'date = parse_date(x, "{format}")', [cell]) == [date.fromisoformat(day)]
