import csv
import json
from dataclasses import dataclass
from pathlib import Path

import pytest
from click.testing import CliRunner

from linkspec.cli import main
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


@dataclass
class Ran:
    status: int
    said: str
    out: Path

    def table(self, name):
        with (self.out / f"{name}.csv").open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))

    @property
    def summary(self):
        return json.loads((self.out / "summary.json").read_text(encoding="utf-8"))

    def levels(self, field):
        return {(row["left_id"], row["right_id"]): row[field] for row in self.table("links")}


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Writes the files and the spec into a fresh working directory, and gives a command there."""
    monkeypatch.chdir(tmp_path)

    def run(spec, files=(), *options, command="run"):
        for name, content in {**dict(files), "job.lk": f"linkspec 1\n{spec}\n"}.items():
            with (tmp_path / name).open("w", encoding="utf-8", newline="") as file:
                file.write(content) if isinstance(content, str) else csv.writer(file).writerows(content)
        result = CliRunner().invoke(main, [command, "job.lk", *options], catch_exceptions=False)
        return Ran(result.exit_code, result.output, tmp_path / "out" / "job")

    return run


@pytest.fixture
def fixed():
    """Fields with a model that needs no fit, so that a handful of records will do.

    Agreement on the first makes a link, whatever the others say.
    """

    def lines(fields):
        text = "prior p = 0.1\n"
        for place, (name, definition) in enumerate(fields.items()):
            odds = "m = 0.6 u = 0.4" if place else "m = 0.999 u = 0.000001"
            text += f"field `{name}`: {definition}\ncompare `{name}` {{ exact {odds} }}\n"
        return text + f"block first on `{next(iter(fields))}`\n"

    return lines
