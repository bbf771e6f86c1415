import pytest

import linkspec
from linkspec.language.formatter import format_spec
from linkspec.synthetic import Settings, link_tables
from tests.starting.blind import as_text, write_csv


@pytest.fixture(scope="session")
def people():
    """Two files of the same invented people, as rows of text."""
    return [as_text(table) for table in link_tables(Settings(records=1000, seed=5))]


class Draft:
    def __init__(self, text):
        assert format_spec(text, "draft.lk") == text
        self.text, self.spec = text, linkspec.check(text)
        self.comments = " ".join(line.partition("#")[2].strip() for line in text.splitlines())

    @property
    def fields(self):
        """Each field's type, by the columns that it reads in each source."""
        from linkspec.language.expressions import columns_in

        return {
            " | ".join(" ".join(columns_in(value)) for value in field.values.values()): field.type
            for field in self.spec.fields.values()
        }


@pytest.fixture
def draft(tmp_path, monkeypatch):
    """Drafts a spec for lists of rows, or paths. Every draft must check, and be in the standard layout."""
    monkeypatch.chdir(tmp_path)

    def draft(*tables, **options):
        paths = [
            write_csv(f"{name}.csv", table) if isinstance(table, list) else table
            for name, table in zip("abcd", tables, strict=False)
        ]
        return Draft(linkspec.init(*paths, **options))

    return draft
