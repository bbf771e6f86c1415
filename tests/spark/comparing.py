"""Whether two runs wrote the same."""

import json

import pytest

# Few fields and simple levels, since Spark's time on so few records goes on planning.
SMALL = """linkspec 1
source census   "{data}/census.csv"    id id
source register "{data}/register.csv"  id id
link census, register one-to-one
field surname:    family_name
field birth_date: date
field postcode:   postcode
compare birth_date {{ exact }}
compare postcode {{ exact }}
block on surname
block on birth_date
"""


def tables(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*.csv")}


def figures(value, path=""):
    if not isinstance(value, dict | list):
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {name: figure for key, item in items for name, figure in figures(item, f"{path}/{key}").items()}


def assert_same(on_duckdb, on_spark):
    """The tables byte for byte, and the summary but for how the inputs were read."""
    expected, found = tables(on_duckdb), tables(on_spark)
    assert max(table.count(b"\n") for table in expected.values()) > 100
    assert [name for name in expected | found if expected.get(name) != found.get(name)] == []
    summaries = [json.loads((folder / "summary.json").read_bytes()) for folder in (on_duckdb, on_spark)]
    assert "spark" in summaries[1]["versions"]
    expected, found = (figures(summary | {"versions": None, "inputs": None}) for summary in summaries)
    assert found == {
        name: pytest.approx(figure, rel=1e-6, abs=1e-9) if isinstance(figure, float) else figure
        for name, figure in expected.items()
    }
