"""From a table's records to standard structures, in order, on all cores when there are many."""

from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice

from rdkit import Chem

from producer.files.columns import StructureColumn
from producer.files.headers import Holds, cell_holds
from producer.files.table import Record, Table
from shared.chemistry.amines import is_secondary_amine
from shared.chemistry.filters import Filters
from shared.chemistry.identity import family_of
from shared.chemistry.notations import read_structure, resolve, with_names
from shared.chemistry.pool import map_blocks
from shared.chemistry.standardize import NO_STRUCTURE, Rejection, Structure

BLOCK_ROWS = 1_000
_BLOCKS_WORTH_A_POOL = 3  # starting it costs about as much as reading these

# A result, and whether it is a secondary amine.
Judged = tuple[Structure | Rejection, bool]


def resolved_blocks(
    table: Table, columns: Sequence[StructureColumn], filters: Filters | None = None
) -> Iterator[list[tuple[Record, list[Judged]]]]:
    records = table.records()
    blocks = iter(lambda: list(islice(records, BLOCK_ROWS)), [])
    waiting: deque[list[Record]] = deque()

    def texts_of(block: list[Record]) -> list[str]:
        waiting.append(block)  # the user's other cells never travel to the pool
        return [_text(record, column) for record in block for column in columns]

    for results in _read_blocks(map(texts_of, blocks), filters):
        each = iter(results)
        yield [
            (record, [_settled(table, record, column, columns, next(each), filters) for column in columns])
            for record in waiting.popleft()
        ]


def _read_blocks(blocks: Iterator[list[str]], filters: Filters | None) -> Iterator[list[Judged]]:
    read = partial(_read_block, filters)
    yield from map(read, islice(blocks, 1))  # at once, so that progress shows
    ahead = list(islice(blocks, _BLOCKS_WORTH_A_POOL))
    yield from (
        map(read, ahead) if len(ahead) < _BLOCKS_WORTH_A_POOL else map_blocks(read, chain(ahead, blocks))
    )


def _read_block(filters: Filters | None, texts: list[str]) -> list[Judged]:
    return [_judged(read_structure(text), filters) for text in texts]


def _judged(result: Structure | Rejection, filters: Filters | None) -> Judged:
    if filters is None or isinstance(result, Rejection):
        return result, False
    mol = Chem.MolFromSmiles(result.smiles)
    if reason := filters.reason(mol):
        result = Rejection("filtered", "; ".join(filter(None, [reason, result.note])), result.smiles)
    return result, is_secondary_amine(mol)


def _text(record: Record, column: StructureColumn) -> str:
    return record.molfile if column.index is None else record.cell(column.index)


def _settled(
    table: Table,
    record: Record,
    column: StructureColumn,
    columns: Sequence[StructureColumn],
    read: Judged,
    filters: Filters | None,
) -> Judged:
    """Look up what is no structure. That happens in this process, so that the catalogue is loaded once."""
    result = read[0]
    if (
        column.holds == Holds.SMILES
        and not _is_invalid(result)
        and not _may_be_shifted(table, record, columns)
    ):
        return read
    if table.overflows(record):
        reason = f"more cells than columns: put quotes round any cell that holds {table.separator!r}"
        return Rejection("invalid", reason), False
    result = with_names(_text(record, column), column.notation, result)
    if other := record.cell(column.fallback).strip():
        result = _with_fallback(result, other, column)
    return read if result is read[0] else _judged(result, filters)


def _may_be_shifted(table: Table, record: Record, columns: Sequence[StructureColumn]) -> bool:
    """Whether a surplus cell to the left may have pushed the structures on, and others into their place."""
    surplus = len(record.cells) - len(table.columns)
    return surplus > 0 and any(
        all(
            column.index and cell_holds(record.cell(column.index + shift)) == Holds.SMILES
            for column in columns
        )
        for shift in range(1, surplus + 1)
    )


def _with_fallback(
    result: Structure | Rejection, other: str, column: StructureColumn
) -> Structure | Rejection:
    if column.index is None:  # an SDF record with no drawing, but a SMILES field
        return resolve(other) if result == NO_STRUCTURE else result
    by_name = resolve(other, "name")
    if _is_invalid(result):
        return result if _is_invalid(by_name) and result != NO_STRUCTURE else by_name
    if (
        isinstance(result, Structure)
        and isinstance(by_name, Structure)
        and family_of(result.smiles) != family_of(by_name.smiles)
    ):
        return Rejection("invalid", f"the columns disagree: {result.note}, but {by_name.note}")
    return result


def _is_invalid(result: Structure | Rejection) -> bool:
    return isinstance(result, Rejection) and result.status == "invalid"
