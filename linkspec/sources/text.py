"""Text files: bytes, perhaps compressed, to text."""

from __future__ import annotations

import codecs
import io
import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import replace
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import IO, TYPE_CHECKING

import duckdb

from linkspec.engines.duckdb_connection import exact_pattern
from linkspec.errors import InputError
from linkspec.sources.parts import Part, Scan, listed

if TYPE_CHECKING:
    import zipfile

    from linkspec.sources.desk import Desk

HEAD_BYTES = 1 << 18
CHUNK = 1 << 20
_PACKERS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
PACKED = (*_PACKERS, ".zst", ".zip")
_DUCKDB_UNPACKS = {".gz": "gzip", ".zst": "zstd"}
_SAMPLE_LINES = 2000
_BLANK_LINE = re.compile(r"\n[ \t\xa0\x1a]+(?=\n|\Z)")


def open_bytes(path: Path) -> IO[bytes]:
    suffix = path.suffix.lower()
    if suffix in _PACKERS:
        stream: IO[bytes] = import_module(_PACKERS[suffix]).open(path)
        return stream
    if suffix == ".zst":
        import pyarrow

        return io.BufferedReader(pyarrow.input_stream(path, compression="zstd"))
    if suffix == ".zip":
        import zipfile

        with zipfile.ZipFile(path) as archive:
            return archive.open(_only_member(archive, path))
    return path.open("rb")


def inner_suffix(path: Path) -> str:
    """The suffix of the file once unpacked."""
    if path.suffix.lower() == ".zip":
        with open_bytes(path) as member:
            return Path(member.name).suffix.lower()
    return (path.with_suffix("") if path.suffix.lower() in PACKED else path).suffix.lower()


def _only_member(archive: zipfile.ZipFile, path: Path) -> str:
    names = [name for name in archive.namelist() if not re.search(r"/$|(^|/)(\.|__MACOSX)", name)]
    if len(names) != 1:
        raise InputError(
            f"{path.name} holds {len(names)} files, not one: {listed(names)}", "unzip it, and name the file"
        )
    return names[0]


def _is_utf8(data: bytes) -> bool:
    """`data` may stop in the middle of a character."""
    try:
        codecs.getincrementaldecoder("utf-8")().decode(data)
    except UnicodeDecodeError:
        return False
    return b"\0" not in data


def _encoding_of(path: Path, head: bytes) -> str:
    import chardet

    if b"\0" not in head:
        # Among mostly plain lines, the few with accents are all the evidence that there is.
        with open_bytes(path) as file:
            lines = list(islice((line for line in file if not line.isascii()), _SAMPLE_LINES))
        if 2 * sum(map(_is_utf8, lines)) >= len(lines):
            return "utf-8"  # and any line that is not is reported, instead of garbling the rest
        head = b"".join(lines)
    encoding = chardet.detect(head, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True)
    if not encoding["encoding"]:
        raise InputError(f"{path.name} is not a text file", "save it as CSV, or give it its usual extension")
    return codecs.lookup(encoding["encoding"]).name


class TextPart(Part):
    """Read in place where DuckDB can; else through plain UTF-8, into a Parquet copy."""

    encoding: str

    def __init__(self, path: Path, label: str, encoding: str | None) -> None:
        self.path, self.label = path, label
        self._declared = encoding is not None
        with open_bytes(path) as file:
            self._head = file.read(HEAD_BYTES)
        self.encoding = _known(encoding) if encoding else "utf-8"
        if not encoding and not _is_utf8(self._head):
            self.encoding = _encoding_of(path, self._head)
        suffix = path.suffix.lower()
        self.in_place = (
            self.encoding in ("utf-8", "utf-8-sig")
            and (suffix in _DUCKDB_UNPACKS or suffix not in PACKED)
            and "\\" not in path.as_posix()  # DuckDB's patterns cannot spell it
        )
        self._plain: Path | None = None

    def head(self) -> str:
        """The first whole lines."""
        text = self._head.decode(self.encoding, "replace").lstrip("\ufeff")
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        if "\0" in text[:1000]:
            raise InputError(
                f"{self.label} is not text in the encoding {self.encoding}",
                'save it as CSV, or correct `encoding "…"` on the source\'s line',
            )
        return text if len(self._head) < HEAD_BYTES else text.rpartition("\n")[0] or text

    def give_up_in_place(self) -> None:
        """DuckDB refused the file: it may be another encoding further down, or have mixed line ends."""
        self.in_place, self._plain = False, None
        if not self._declared and self.encoding == "utf-8":
            self.encoding = _encoding_of(self.path, self._head)

    def readable(self, desk: Desk) -> tuple[str, str]:
        """A pattern for the file, or for its plain UTF-8 twin, and the compression of that."""
        if self.in_place:
            return exact_pattern(self.path), _DUCKDB_UNPACKS.get(self.path.suffix.lower(), "uncompressed")
        if self._plain is None or not self._plain.exists():
            self._plain = desk.temporary()
            with self._plain.open("w", encoding="utf-8", newline="\n") as plain:
                plain.writelines(self._plain_text())
        return exact_pattern(self._plain), "uncompressed"

    def scan(self, wanted: Mapping[str, int], desk: Desk, copy: str) -> Scan:
        scan = self.text_scan(wanted, desk)
        if self.in_place:
            return scan
        names = scan.names or {"record": next(iter(scan.types))}
        columns = [(name, desk.dialect.identifier(stored)) for name, stored in names.items()]
        try:
            desk.copy(desk.dialect.render("load/reader", scan=scan), columns, copy)
        except duckdb.InvalidInputException as error:
            raise self.explain(str(error)) from None
        return replace(
            scan,
            format="parquet",
            paths=(copy,),
            types={name: scan.types[stored] for name, stored in names.items()},
            names={name: name for name in wanted},
            options={},
            has_empty_rows=False,
        )

    @abstractmethod
    def text_scan(self, wanted: Mapping[str, int], desk: Desk) -> Scan: ...

    @abstractmethod
    def explain(self, said: str) -> InputError:
        """DuckDB's complaint about the file, in the user's terms."""

    def _plain_text(self) -> Iterator[str]:
        """Line for line, with one kind of line end, and nothing on a line of spaces."""
        try:
            with io.TextIOWrapper(open_bytes(self.path), self.encoding) as file:
                while text := file.read(CHUNK) + file.readline():
                    yield _BLANK_LINE.sub("\n", "\n" + text.replace("\ufeff", ""))[1:]
        except UnicodeError:
            with io.TextIOWrapper(open_bytes(self.path), self.encoding, "replace") as file:
                line = next((number for number, text in enumerate(file, 1) if "\ufffd" in text), 1)
            raise InputError(
                f"line {line} of {self.label} is not {self.encoding} text",
                'save the whole file as UTF-8, or name its encoding on the source\'s line: encoding "cp1252"',
            ) from None


def _known(encoding: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)
    except (LookupError, ValueError):
        raise InputError(
            f"there is no encoding called `{encoding}`", 'use a name such as "utf-8", "cp1252" or "utf-16"'
        ) from None
    return codecs.lookup(encoding).name
