"""JSON Lines, or one JSON array of objects."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

import duckdb

from linkspec.errors import InputError
from linkspec.sources.desk import Desk
from linkspec.sources.parts import Scan, printable
from linkspec.sources.text import TextPart

# A key counts as a column if it is in any of this many first objects.
KEY_SAMPLE = 20_000


class JsonLines(TextPart):
    def __init__(self, path: Path, label: str, encoding: str | None, desk: Desk) -> None:
        super().__init__(path, label, encoding)
        self._format = "array" if self.head().lstrip().startswith("[") else "newline_delimited"
        try:
            keys = self._keys(desk)
        except InputError:
            self.give_up_in_place()
            keys = self._keys(desk)
        if not keys:
            raise InputError(f"{label} has no JSON objects, so it has no columns")
        self.header = list(keys)
        self._fractions = keys

    def _keys(self, desk: Desk) -> dict[str, bool]:
        path, compression = self.readable(desk)
        try:
            found = desk.query(
                "load/json_keys", path=path, format=self._format, compression=compression, sample=KEY_SAMPLE
            )
        except duckdb.InvalidInputException as error:
            raise self.explain(str(error)) from None
        return dict(found)

    def text_scan(self, wanted: Mapping[str, int], desk: Desk) -> Scan:
        path, compression = self.readable(desk)
        names = {name: self.header[place] for name, place in wanted.items()}
        columns = self.columns
        for name, key in names.items():
            for other, column in zip(self.header, columns, strict=True):
                if other != key and column.lower() == name.lower():
                    raise InputError(
                        f"{self.label} has both `{key}` and `{other}`", "spell the key in one way"
                    )
        return Scan(
            "json",
            (path,),
            dict.fromkeys(names.values() or self.header[:1], "JSON"),
            names,
            {"format": self._format, "records": "true", "compression": compression},
            frozenset(name for name, key in names.items() if self._fractions[key]),
        )

    def explain(self, said: str) -> InputError:
        cause = re.sub(r'^[\w ]+Error: | in file ".*?",?| (Try|Did you)\b.*', "", said.partition("\n")[0])
        return InputError(
            f"cannot read {self.label}: {printable(cause, 200)}",
            "give one whole JSON object on each line, or one array of objects",
        )
