"""An input as bytes or text that can be read more than once, whether a file, a gzip or a pipe."""

import gzip
import io
import os
import sys
import tempfile
import weakref
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, cast

import chardet

from shared.errors import InputError

MAX_LINE_BYTES = 1_000_000
MAX_UNPACKED_BYTES = 4_000_000_000
MAX_PACKING_RATIO = 200  # lists of molecules pack about 5 to 1
_ANY_RATIO_BYTES = 100_000_000
_CHUNK_BYTES = 1 << 16
_EXAMINED_BYTES = 10_000_000  # for the encoding
_ENCODINGS = [
    "ascii",
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "utf-32",
    "cp1252",
    "gb18030",
    "cp932",
]


class Source:
    def __init__(self, path: str) -> None:
        self.name = "standard input" if path == "-" else Path(path).name
        self.ending = Path(self.name.lower().removesuffix(".gz")).suffix
        try:
            self._file = _seekable(path)
        except OSError as error:
            hint = "" if self.ending else " To give `predict` a molecule instead of a file, use -s."
            raise InputError(f"Cannot read {path}: {error.strerror}.{hint}") from error
        weakref.finalize(self, self._file.close)
        self._size = os.fstat(self._file.fileno()).st_size
        if self._size > MAX_UNPACKED_BYTES:
            raise _too_large(self.name)

    @contextmanager
    def binary(self) -> Iterator[IO[bytes]]:
        """The unpacked bytes from their start. Only one reading may be under way at a time."""
        with open(self._file.fileno(), "rb", closefd=False) as file:
            file.seek(0)
            try:
                yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if file.peek()[:2] == b"\x1f\x8b" else file
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                raise InputError(f"{self.name} is a damaged or incomplete gzip file: {error}.") from error

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        """The text, with its line endings as they are."""
        encoding = self.encoding
        with self.binary() as file, io.TextIOWrapper(file, encoding, newline="") as text:
            try:
                yield text
            except UnicodeError as error:
                raise InputError(f"{self.name} is not text, or mixes encodings. Save it as UTF-8.") from error

    @cached_property
    def encoding(self) -> str:
        self._check_limits()
        with self.binary() as file:
            encoding = chardet.detect(
                file.read(_EXAMINED_BYTES + 1), max_bytes=_EXAMINED_BYTES, include_encodings=_ENCODINGS
            )["encoding"]
        if encoding is None:
            raise InputError(f"{self.name} is not text: it has control bytes. Give CSV, SMILES, SDF or xlsx.")
        return "utf-8" if encoding == "ascii" else encoding  # its superset, for the bytes not examined

    def _check_limits(self) -> None:
        """Hold the whole input to the limits before any row is used."""
        total = 0
        with self.binary() as file:
            while chunk := file.read(_CHUNK_BYTES):
                rest = file.readline(MAX_LINE_BYTES)
                if len(rest) == MAX_LINE_BYTES and b"\r" not in rest:
                    raise InputError(f"{self.name} has a line of over {MAX_LINE_BYTES:,} bytes, the limit.")
                total += len(chunk) + len(rest)
                if total > MAX_UNPACKED_BYTES:
                    raise _too_large(self.name)
                if total > max(_ANY_RATIO_BYTES, MAX_PACKING_RATIO * self._size):
                    raise InputError(
                        f"{self.name} unpacks to over {MAX_PACKING_RATIO} times its size, the limit."
                    )


def _seekable(path: str) -> IO[bytes]:
    if path == "-":
        return _spooled(sys.stdin.buffer, "standard input")
    if Path(path).is_file():
        return Path(path).open("rb")
    with Path(path).open("rb") as pipe:
        return _spooled(pipe, path)


def _spooled(pipe: IO[bytes], name: str) -> IO[bytes]:
    copy = tempfile.TemporaryFile()  # noqa: SIM115  (the Source closes it)
    while chunk := pipe.read(_CHUNK_BYTES):
        copy.write(chunk)
        if copy.tell() > MAX_UNPACKED_BYTES:
            raise _too_large(name)
    copy.flush()
    return copy


def _too_large(name: str) -> InputError:
    return InputError(f"{name} holds over {MAX_UNPACKED_BYTES / 1e9:g} GB, the limit. Split it.")
