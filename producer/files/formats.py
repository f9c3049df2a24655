"""Which reader a file needs, by its content: endings are often wrong, and a pipe has none."""

from collections.abc import Callable, Iterable

import msgspec

from producer.files.delimited import read_delimited
from producer.files.sdf import is_sdf, read_sdf
from producer.files.source import Source
from producer.files.table import Table
from producer.files.workbook import WORKBOOK_SIGNATURES, read_workbook
from shared.errors import InputError


def read_table(
    path: str, named_columns: Iterable[str | None], suits: Callable[[Table], bool] = lambda table: True
) -> Table:
    """`named_columns`, the user's options, help to find the header, and `suits` to choose among sheets."""
    source = Source(path)
    wanted = [column for column in named_columns if column]
    with source.binary() as file:
        signature = file.read(4)
    if signature in WORKBOOK_SIGNATURES:
        table = read_workbook(source, wanted, suits)
    elif source.ending in (".json", ".jsonl", ".ndjson"):
        raise InputError(f"{source.name}: JSON is not read. Give CSV, TSV, SMILES, SDF or xlsx.")
    else:
        table = read_sdf(source) if is_sdf(source) else read_delimited(source, wanted)
        if not source.encoding.lower().startswith("utf"):
            note = f"Read {source.name} as {source.encoding}. If any letters look wrong, save it as UTF-8."
            table = msgspec.structs.replace(table, notes=[note, *table.notes])
    if not table.head:
        raise InputError(f"{source.name} has no rows of molecules.")
    return table
