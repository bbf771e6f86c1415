"""Invented people in households, recorded with errors, for examples, tests and benchmarks."""

from linkspec.synthetic.settings import Settings
from linkspec.synthetic.tables import dedupe_table, link_tables, many_to_one_tables
from linkspec.synthetic.writing import spec_text, write_dedupe, write_example, write_link

__all__ = [
    "Settings",
    "dedupe_table",
    "link_tables",
    "many_to_one_tables",
    "spec_text",
    "write_dedupe",
    "write_example",
    "write_link",
]
