"""The clerk's page: one file, which asks for nothing else."""

from __future__ import annotations

import base64
import hashlib
from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup

from linkspec.jobs.labels_file import PAIR_COLUMNS, digest
from linkspec.output.csv_text import never_a_formula
from linkspec.report.clerks.batch import Batch
from linkspec.report.clerks.marks import mark

_HERE = Path(__file__).parent
_SIGNATURE = '<meta name="generator" content="linkspec review">'


def review_page(batch: Batch) -> bytes:
    marks = cache(mark)
    pairs = [
        {
            # The browser keeps a label for as long as the clerk would see the same two records.
            "key": digest([item.names, item.left, item.right], 16),
            "names": item.names,
            "cells": [*map(never_a_formula, item.names), item.check, *item.design],
            "fields": list(map(marks, item.left, item.right, batch.fields.values())),
        }
        for item in batch.items
    ]
    data = {
        "file": f"{batch.name}-labels.csv",
        "header": [*PAIR_COLUMNS, "label", "note", *batch.carried],
        "fields": [name.replace("_", " ") for name in batch.fields],
        "pairs": pairs,
    }
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(_HERE), autoescape=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters["hash"] = lambda text: base64.b64encode(
        hashlib.sha256(text.encode()).digest()
    ).decode()
    style, script = (Markup((_HERE / name).read_text(encoding="utf-8")) for name in ("page.css", "page.js"))
    page = environment.get_template("page.html.j2")
    return page.render(
        batch=batch, data=data, style=style, script=script, signature=Markup(_SIGNATURE)
    ).encode()


def is_page(path: Path) -> bool:
    with path.open("rb") as file:
        return _SIGNATURE.encode() in file.read(200)
