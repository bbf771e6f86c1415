"""Text files: bytes, perhaps compressed, to text."""

from __future__ import annotations

import codecs
import io
import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from importlib import import_module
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
# Lists of names are too unlike prose for chardet to tell one 8-bit encoding from another: given the choice,
# it takes most Western ones for Central European. So any other has to be declared.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_NAME_THE_ENCODING = 'save it as UTF-8, or name its encoding on the source\'s line, as in encoding "cp1250"'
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


def chunks(path: Path) -> Iterator[bytes]:
    """The unpacked file, cut after line feeds where it has them."""
    with open_bytes(path) as file:
        while chunk := file.read(CHUNK) + file.readline(CHUNK):
            yield chunk


def _encoding_of(stretches: Iterable[bytes], label: str) -> str:
    """chardet's verdict on the first stretch that is more than ASCII, however far down that lies."""
    sample = next((chunk for chunk in stretches if not chunk.isascii() or b"\0" in chunk[:4]), None)
    if sample is None:
        return "utf-8"
    import chardet

    found = chardet.detect(
        sample, max_bytes=len(sample), include_encodings=_ENCODINGS, no_match_encoding=None
    )
    if not found["encoding"]:
        raise InputError(f"{label} is not text in UTF-8, UTF-16 or Windows-1252", _NAME_THE_ENCODING)
    return codecs.lookup(found["encoding"]).name


class TextPart(Part):
    """Read in place where DuckDB can; else through plain UTF-8, into a Parquet copy."""

    def __init__(self, path: Path, label: str, encoding: str | None) -> None:
        self.path, self.label = path, label
        self._declared = encoding and _known(encoding)
        with open_bytes(path) as file:
            self._head = file.read(HEAD_BYTES) + file.readline(CHUNK)
        suffix = path.suffix.lower()
        # DuckDB's patterns cannot spell a backslash.
        self._copied = (suffix in PACKED and suffix not in _DUCKDB_UNPACKS) or "\\" in path.as_posix()
        self._plain: Path | None = None

    @cached_property
    def encoding(self) -> str:
        return self._declared or _encoding_of(chunks(self.path), self.label)

    @property
    def in_place(self) -> bool:
        return not self._copied and self.encoding in ("utf-8", "utf-8-sig")

    def head(self) -> str:
        """The first lines. No more of the file is read."""
        encoding = self._declared or _encoding_of([self._head], self.label)
        text = self._head.decode(encoding, "replace").lstrip("\ufeff")
        if "\0" in text[:1000].partition("\n")[0]:
            raise InputError(f"{self.label} is not text in the encoding {encoding}", _NAME_THE_ENCODING)
        return text.replace("\r\n", "\n").replace("\r", "\n")

    def give_up_in_place(self) -> None:
        """DuckDB refuses some files that a plain copy mends, such as those with mixed line ends."""
        self._copied = True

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
            problem = f"line {line} of {self.label} is not {self.encoding} text"
            raise InputError(problem, _NAME_THE_ENCODING) from None


def _known(encoding: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)
    except (LookupError, ValueError):
        raise InputError(
            f"there is no encoding called `{encoding}`", 'use a name such as "utf-8", "cp1252" or "utf-16"'
        ) from None
    return codecs.lookup(encoding).name
