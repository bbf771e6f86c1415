from dataclasses import dataclass

import pytest

from linkspec.jobs.workspace import Workspace


@dataclass
class Loaded:
    ids: list
    rows: list
    facts: dict

    def column(self, place=0):
        return [row[place] for row in self.rows]


def spec_text(path, columns, options):
    fields = "".join(f"field f{number}: text = `{column}`\n" for number, column in enumerate(columns))
    return f'linkspec 1\nsource s "{path}" {options}\ndedupe s\n{fields}'


@pytest.fixture
def write_spec(tmp_path):
    def write(path="people.csv", columns=("name", "town"), options="id id"):
        spec = tmp_path / "job.lk"
        spec.write_text(spec_text(path, columns, options), encoding="utf-8")
        return spec

    return write


@pytest.fixture
def load(tmp_path, write_spec):
    """The raw table of a source. `data` is a file's text or bytes, a data frame, or None if it is there."""

    def run(data=None, path="people.csv", columns=("name", "town"), options="id id", **settings):
        if isinstance(data, str | bytes):
            (tmp_path / path).write_bytes(data.encode() if isinstance(data, str) else data)
        elif data is not None:
            settings["sources"] = {"s": data}
        with Workspace(write_spec(path, columns, options), **{"out": None, **settings}) as workspace:
            workspace.load(["s"])
            rows = [list(row.values()) for row in workspace.engine.rows("raw_s")]
            workspace.publish()
        assert [row[0] for row in rows] == list(range(1, len(rows) + 1))
        return Loaded([row[1] for row in rows], [row[2:] for row in rows], workspace.inputs["s"])

    return run
