"""Which reader a file needs, by its content: endings are often wrong, and a pipe has none."""

from collections.abc import Iterable

from producer.files.delimited import read_delimited
from producer.files.sdf import is_sdf, read_sdf
from producer.files.source import Source
from producer.files.table import Table
from producer.files.workbook import WORKBOOK_SIGNATURES, read_workbook
from shared.errors import InputError


def read_table(path: str, named_columns: Iterable[str | None]) -> Table:
    """`named_columns`, the user's options, help to find the header."""
    source = Source(path)
    wanted = [column for column in named_columns if column]
    with source.binary() as file:
        signature = file.read(4)
    if signature in WORKBOOK_SIGNATURES:
        table = read_workbook(source, wanted)
    elif source.ending in (".json", ".jsonl", ".ndjson"):
        raise InputError(f"{source.name}: JSON is not read. Give CSV, TSV, SMILES, SDF or xlsx.")
    else:
        table = read_sdf(source) if is_sdf(source) else read_delimited(source, wanted)
    if not table.head:
        raise InputError(f"{source.name} has no rows of molecules.")
    return table
