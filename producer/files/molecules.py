"""The molecules, or pairs, that a command is asked about: one row out for every record in."""

from collections.abc import Iterator, Sequence

import msgspec

from producer.files.columns import StructureColumn, name_column, structure_column
from producer.files.formats import read_table
from producer.files.pair_columns import has_pairs, pair_columns
from producer.files.resolution import resolved_blocks
from producer.files.table import Record, Table
from shared.chemistry.filters import Filters
from shared.chemistry.names import FORMULAS
from shared.chemistry.standardize import Rejection, Structure


class Row(msgspec.Struct, frozen=True, gc=False):
    cells: list[str]  # the user's, one a column
    structures: tuple[Structure | Rejection, ...]  # one, or two for a pair
    secondary_amine: bool = False  # only worked out when there are filters


class MoleculeFile:
    def __init__(
        self, table: Table, structures: Sequence[StructureColumn], notes: list[str], filters: Filters | None
    ) -> None:
        self.columns = table.columns
        self.name_column = name_column(table, structures)
        self.notes = notes
        self._table, self._structures, self._filters = table, structures, filters

    def blocks(self) -> Iterator[list[Row]]:
        """The rows in order, a block at a time. A fault far down the file raises InputError when reached."""
        for block in resolved_blocks(self._table, self._structures, self._filters):
            yield [
                Row(self._table.fitted(record), tuple([result for result, _ in judged]), judged[0][1])
                for record, judged in block
            ]


def read_molecules(path: str, *, column: str | None = None, filters: Filters | None = None) -> MoleculeFile:
    if filters is not None:
        filters.check()
    table = read_table(path, [column])
    return _molecule_file(table, [structure_column(table, column)], filters)


def read_pairs(path: str, *, column_a: str | None = None, column_b: str | None = None) -> MoleculeFile:
    table = read_table(path, [column_a, column_b], has_pairs)
    return _molecule_file(table, pair_columns(table, column_a, column_b), None)


def typed_molecules(texts: Sequence[str]) -> MoleculeFile:
    """Molecules from the command line, where text that is a valid SMILES is one."""
    records = [Record(number, [text]) for number, text in enumerate(texts, 1)]
    table = Table(
        name="the command line", columns=["input"], records=records.__iter__, head=records, notes=[]
    )
    notes = [f"Read {text} as a SMILES, not as {FORMULAS[text]}." for text in texts if text in FORMULAS]
    return MoleculeFile(table, [StructureColumn(0)], notes, None)


def _molecule_file(
    table: Table, structures: Sequence[StructureColumn], filters: Filters | None
) -> MoleculeFile:
    used = " and ".join(column.describe(table) for column in structures)
    if not table.has_header:
        columns = list(table.columns)
        for column, suffix in zip(structures, ["_a", "_b"] if len(structures) > 1 else [""], strict=True):
            if column.index is not None:
                columns[column.index] = column.holds.name.lower() + suffix
        table = msgspec.structs.replace(table, columns=columns)
    return MoleculeFile(table, structures, [*table.notes, f"Reading {used} of {table.name}."], filters)
