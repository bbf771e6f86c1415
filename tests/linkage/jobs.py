"""Small jobs on tables in memory."""

import csv
from collections import defaultdict

import pyarrow as pa

import linkspec
from linkspec.synthetic.writing import FIELDS

BLOCKS = "block on given_name\nblock on surname\nblock on birth_date\nblock on postcode\n"
PEOPLE = FIELDS + BLOCKS


def spec_for(sources, job, body=PEOPLE, options="id id truth person"):
    lines = [f'source {name} "{name}.csv" {options}' for name in sources]
    return "\n".join(["linkspec 1", *lines, job, body, ""])


def run(sources, job, body=PEOPLE, options="id id truth person", **settings):
    tables = {
        name: pa.Table.from_pylist(rows) if isinstance(rows, list) else rows for name, rows in sources.items()
    }
    return linkspec.run(spec_for(sources, job, body, options), sources=tables, **settings)


def pairs(table):
    return {(row["left_id"], row["right_id"]) for row in table.to_pylist()}


def groups(clusters):
    members = defaultdict(set)
    for row in clusters.to_pylist():
        members[row["cluster_id"]].add((row["source"], row["id"]))
    return {frozenset(group) for group in members.values()}


def with_column(table, name, values):
    column = pa.array(values, pa.string())
    if name in table.column_names:
        return table.set_column(table.column_names.index(name), name, column)
    return table.append_column(name, column)


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
