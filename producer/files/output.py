"""Where the rows go, and in which format: by the ending, or to standard output."""

import gzip
import signal
import sys
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import BinaryIO, cast

from producer.files import writers
from producer.files.atomic import check_writable, whole_file
from producer.files.terminal import print_table
from producer.files.writers import Cell, Writer
from shared.errors import InputError

__all__ = ["check_output", "check_writable", "whole_file", "write_rows"]

_WRITERS: dict[str, Writer] = {
    ".csv": partial(writers.write_delimited, separator=","),
    ".tsv": partial(writers.write_delimited, separator="\t"),
    ".xlsx": writers.write_xlsx,
    ".sdf": writers.write_sdf,
    ".jsonl": writers.write_json_lines,
    ".ndjson": writers.write_json_lines,
}


def check_output(path: str | None, inputs: Sequence[str]) -> None:
    if path is not None and path != "-":
        check_writable(path, inputs)
        _writer_for(path)


def write_rows(
    path: str | None,
    user_columns: Sequence[str],
    added_columns: Sequence[str],
    rows: Iterable[Sequence[Cell]],
) -> None:
    """Each row holds the user's cells, then the added ones."""
    columns = [*distinct_headers(user_columns, added_columns), *added_columns]
    if path is not None and path != "-":
        write = _writer_for(path)
        with whole_file(path) as file:
            if path.lower().endswith(".gz"):
                with gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
                    write(cast(BinaryIO, packed), columns, rows)
            else:
                write(file, columns, rows)
    elif sys.stdout.isatty():
        print_table(columns, len(user_columns), rows)
    else:
        sys.stdout.flush()
        try:
            _WRITERS[".csv"](sys.stdout.buffer, columns, rows)
            sys.stdout.buffer.flush()
        except BrokenPipeError:  # `| head`: end as other programs do, since exit code 1 has another meaning
            signal.signal(signal.SIGPIPE, signal.SIG_DFL)
            signal.raise_signal(signal.SIGPIPE)


def distinct_headers(user_columns: Sequence[str], added_columns: Sequence[str]) -> list[str]:
    """The user's `status` becomes `input_status` beside ours, and their second `name` becomes `name_2`."""
    taken = {*user_columns, *added_columns}
    headers: dict[str, None] = {}
    for header in user_columns:
        if header in added_columns or header in headers:
            stem = f"input_{header}" if header in added_columns else header or "column"
            header, count = stem, 1
            while header in taken:
                count += 1
                header = f"{stem}_{count}"
            taken.add(header)
        headers[header] = None
    return list(headers)


def _writer_for(path: str) -> Writer:
    name = Path(path).name.lower()
    ending = Path(name.removesuffix(".gz")).suffix
    if ending not in _WRITERS or name.endswith(".xlsx.gz"):
        raise InputError(
            f"Cannot tell which format to write from the name {path}. "
            "End it in .csv, .tsv, .sdf or .jsonl (each may add .gz), or in .xlsx."
        )
    return _WRITERS[ending]
