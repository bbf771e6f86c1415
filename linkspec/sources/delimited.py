"""CSV and its kin. DuckDB finds the separator; the read is then strict, and every line is accounted for."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import duckdb

from linkspec.engines.duckdb_connection import exact_pattern
from linkspec.errors import InputError
from linkspec.output import manifest
from linkspec.output.csv_text import as_written
from linkspec.sources.desk import Desk
from linkspec.sources.parts import HEADER_ROWS, Scan, header_row, printable
from linkspec.sources.text import TextPart, chunks

_OWN_HEADERS = (["left_source", "left_id", "right_source"], ["source", "id", "cluster_id"])


@dataclass(frozen=True)
class Lines:
    """Of a file, below its header."""

    count: int
    blank_at_end: int
    quoted: bool


class Delimited(TextPart):
    edited = True

    def __init__(self, path: Path, label: str, encoding: str | None, desk: Desk) -> None:
        super().__init__(path, label, encoding)
        head = self.head()
        self._separator, self._quote, self._escape = _sniff(head, desk)
        rows = _first_rows(head, self._separator, self._quote)
        place = header_row([row for row, _ in rows])
        if place is None:
            raise InputError(f"{label} is empty: it has not even a header")
        self._titles = place
        self.header, self._header_ends = rows[place]
        self._guarded = self.header[:3] in _OWN_HEADERS or path.name in manifest.read(path.parent)
        if self._guarded:
            self.header = [as_written(name) for name in self.header]
        if b"\n" not in self._head:
            self.give_up_in_place()  # Lines are counted by their line feeds.
        elif any("\n" in name for name in self.header):
            self.give_up_in_place()  # DuckDB would take the break in a heading for the file's line end.

    def text_scan(self, wanted: Mapping[str, int], desk: Desk) -> Scan:
        path, compression = self.readable(desk)
        stored = self.columns
        if len({name.lower() for name in stored}) < len(stored):
            stored = [f"{name} ({place})" for place, name in enumerate(stored, 1)]
        options: dict[str, str | int | bool] = {
            "header": True,
            "skip": self._titles,
            "delim": self._separator,
            "quote": self._quote,
            "escape": self._escape,
            "compression": compression,
        }
        names = {name: stored[place] for name, place in wanted.items()}
        types = dict.fromkeys(stored, "VARCHAR")
        return Scan("csv", (path,), types, names, options, has_empty_rows=True, guarded=self._guarded)

    def lines(self) -> Lines:
        import numpy as np

        feeds, quoted, tail = 0, False, b""
        long, first_long = 0, 0
        for chunk in chunks(self.path if self.in_place or not self._plain else self._plain):
            # Unlike bytes.count, numpy lets other threads run.
            codes = np.frombuffer(chunk, np.uint8)
            ends = np.flatnonzero(codes == ord("\n"))
            quoted = quoted or self._quote.encode() in chunk
            if not quoted:
                bounds = np.concatenate([[0], ends, [len(chunk)]])
                gaps = np.diff(np.searchsorted(np.flatnonzero(codes == ord(self._separator)), bounds))
                found = feeds + 1 + np.flatnonzero((gaps >= len(self.header)) & (np.diff(bounds) > gaps + 2))
                found = found[found > self._header_ends]
                long, first_long = long + len(found), first_long or int(found[:1].sum())
            feeds, tail = feeds + len(ends), chunk
        # DuckDB overlooks a last value that is one too many if it is blank. On most rows that is a habit of
        # the file; on a few, an unquoted separator may have pushed the values along.
        if 0 < 2 * long <= feeds - self._header_ends:
            raise self._too_long(f"line {first_long} of {self.label}")
        ending = tail[len(tail.rstrip()) :].count(b"\n")
        return Lines(feeds + (not tail.endswith(b"\n")) - self._header_ends, max(ending - 1, 0), quoted)

    def breaks_in_values(self, desk: Desk) -> int:
        """How many line ends lie inside quotes. It is an error if they lie between records."""
        [(breaks, joins_records, example)] = desk.query("load/line_breaks", scan=self.text_scan({}, desk))
        if joins_records:
            raise InputError(
                f"a stray quote in {self.label} joins several rows into one, "
                f"from `{self._quote}{printable(example.rstrip())}`",
                self._quoting_fix(),
            )
        return int(breaks)

    def explain(self, said: str) -> InputError:
        line = re.search(r"CSV Error on Line: (\d+)", said)
        where = f"line {line[1]} of {self.label}" if line else self.label
        text = re.search(r"Original Line: \n*(.*)", said)
        shown = f": `{printable(text[1])}`" if text else ""
        if counts := re.search(r"Expected Number of Columns: (\d+) Found: (\d+)", said):
            expected, found = map(int, counts.groups())
            if found > expected:
                return self._too_long(where, shown)
            return InputError(
                f"{where} has {found} of the header's {expected} values{shown}",
                "complete the row, or remove it if it is a note or a total",
            )
        if "Maximum line size" in said:
            return InputError(f"{where} is over 2 MB long, or opens a quote that never closes")
        return InputError(
            f"{where} has a quote that does not close where its value ends{shown}", self._quoting_fix()
        )

    def _too_long(self, where: str, shown: str = "") -> InputError:
        return InputError(
            f"{where} has more values than the header's {len(self.header)}{shown}",
            f"put quotes round any value that holds `{printable(self._separator)}`",
        )

    def _quoting_fix(self) -> str:
        return 'put quotes round the whole value, and double each quote inside it: """Bud"" Abbott"'


def _first_rows(head: str, separator: str, quote: str = '"') -> list[tuple[list[str], int]]:
    """Each with the number of the line on which it ends."""
    text = io.StringIO(head[: csv.field_size_limit()])
    reader = csv.reader(text, delimiter=separator, quotechar=quote, skipinitialspace=True)
    return [(row, reader.line_num) for row in islice(reader, HEADER_ROWS)]


def _fitting_rows(head: str, separator: str) -> int:
    rows = [row for row, _ in _first_rows(head, separator)]
    width = len(rows[header_row(rows) or 0]) if rows else 0
    return sum(len(row) == width > 1 for row in rows)


def _sniff(head: str, desk: Desk) -> tuple[str, str, str]:
    """The separator, the quote and its escape."""
    if hint := re.match(r'"?sep=([^\w\n"])"?\n', head):  # Excel's convention
        return hint[1], '"', '"'
    sample, text = desk.temporary(), "".join(islice(io.StringIO(head), 2 * HEADER_ROWS))
    sample.write_text(text, encoding="utf-8", newline="\n")
    unquoted = '"' not in text and not text.startswith("'")  # Trying quotes is most of the work.
    try:
        readings = desk.query("load/sniff", path=exact_pattern(sample), unquoted=unquoted)
    except duckdb.InvalidInputException:
        readings = [(",", '"', '"')]  # The strict read will say what is wrong, and where.
    separator, quote, escape = max(readings, key=lambda reading: _fitting_rows(head, reading[0][0]))
    # The sample may happen to have no quotes, or a name such as 't Hooft.
    quote = "'" if quote == "'" and head.startswith("'") else '"'
    return separator[0], quote, "\\" if escape == "\\" else quote
