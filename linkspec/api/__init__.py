"""The Python API. The command line is a thin layer on it.

A `spec` is a path, or the text of one. `sources` gives, by source name, a path or a pandas, Polars or Arrow
table to read in place of the spec's own. A bad spec or input raises `LinkspecError`.

Imports are late, so that importing linkspec, and `--help`, cost nothing.
"""
