from pathlib import Path

import pytest

from linkspec.errors import InputError
from linkspec.language.loader import load_spec

PEOPLE = ["id", "given", "surname", "sex", "dob", "age", "amount", "zip", "lat", "lon", "tags", "entity"]
HEADERS = {
    "a.csv": [*PEOPLE, "income", "wealth", "w"],
    "b.csv": [*PEOPLE, "job", "hours", "w"],
    "c.csv": ["id", "sex", "income", "job", "car"],
    "odd.csv": ["ID", "First Name", "HH.P.id", "name", "NAME", "姓", "नाम", "Größe", "a`b"],
}


def columns_of(location):
    if location.path not in HEADERS:
        raise InputError(f"there is no file {location.path}", "check the path")
    return HEADERS[location.path]


@pytest.fixture
def load():
    """Checks a spec against the headers above, or against `columns` for every source."""

    def load(text, name="spec.lk", columns=None):
        return load_spec(text, name, Path(), (lambda _: columns) if columns else columns_of)

    return load


@pytest.fixture
def meaning():
    """All that a spec says, apart from where in the text it says it."""

    def meaning(value):
        if hasattr(value, "__dataclass_fields__"):
            skipped = {"line", "folder"} | ({"text", "name"} if hasattr(value, "folder") else set())
            return type(value), {
                key: meaning(part) for key, part in vars(value).items() if key not in skipped
            }
        if isinstance(value, dict):
            return [(key, meaning(part)) for key, part in value.items()]
        return [meaning(part) for part in value] if isinstance(value, tuple) else value

    return meaning
