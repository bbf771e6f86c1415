"""Cells in, values out: by way of a real spec, or of bare SQL."""

import duckdb
import pyarrow as pa

from linkspec.compiler.expressions import Scope
from linkspec.compiler.steps import dialect
from linkspec.jobs.workspace import Workspace
from linkspec.language.expressions import Clean

DUCKDB = dialect("duckdb")


def evaluate(sql, **columns):
    cells = pa.table(columns)
    with duckdb.connect() as connection:
        connection.register("cells", cells)
        return [row[0] for row in connection.execute(f"SELECT {sql} FROM cells").fetchall()]


def read(field, cells, *, option="", show="sql"):
    """Field `f` of each row. `field` is its type and expression, or its whole line; `cells` are column x."""
    columns = cells if isinstance(cells, dict) else {"x": cells}
    rows = len(next(iter(columns.values())))
    line = field if field.startswith("field") else f"field f: {field}"
    text = f'linkspec 1\nsource s "s.csv" id id {option}\ndedupe s\n{line}\n'
    table = pa.table({"id": list(range(rows)), **columns})
    with Workspace(text, sources={"s": table}, out=None) as workspace:
        workspace.load(["s"])
        found = workspace.spec.fields["f"]
        value = found.values["s"]
        scope = Scope(DUCKDB, workspace.spellings["s"])
        sql = getattr(scope, show)(Clean(value.kind, found.type, value)) or "FALSE"
        workspace.engine.execute(f"CREATE TABLE result AS SELECT linkspec_row, {sql} AS value FROM raw_s")
        return workspace.engine.arrow("result", "linkspec_row")["value"].to_pylist()
