"""The one shape that every input format is read into, and where its header stands."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import msgspec

from producer.files.headers import Holds, cell_holds, header_holds, is_number, key
from shared.chemistry.notations import could_be_name

HEAD_ROWS = 100  # the layout is judged on this many
_COMMENT = re.compile(r"```|#(?! ?\d|N/A|[A-Z/0]+[!?])")


class Record(NamedTuple):
    number: int  # the line or sheet row as the user's editor counts it; in an SDF, the record
    cells: list[str]  # as many as the file gave, which may be fewer or more than the columns
    molfile: str = ""

    def cell(self, column: int | None) -> str:
        return self.cells[column] if column is not None and column < len(self.cells) else ""


class Table(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    columns: list[str]
    records: Callable[[], Iterator[Record]]
    head: list[Record]
    notes: list[str]
    has_header: bool = True
    has_molfiles: bool = False
    is_sheet: bool = False
    separator: str = ","
    above_header: list[str] = []  # it may name groups of columns

    def overflows(self, record: Record) -> bool:
        return len(record.cells) > len(self.columns) and is_filled(record.cells[len(self.columns) :])

    def fitted(self, record: Record) -> list[str]:
        """One cell a column. Surplus cells stay, joined to the last."""
        cells, width = record.cells, len(self.columns)
        if len(cells) == width:
            return cells
        if self.overflows(record):
            return [*cells[: width - 1], self.separator.join(cells[width - 1 :])]
        return cells[:width] + [""] * (width - len(cells))


class Layout(msgspec.Struct, frozen=True):
    """Where the table begins among the first non-empty rows, and the evidence that it is one of molecules."""

    header: int | None
    first_record: int
    recognised: int  # rows that hold a molecule
    named: bool  # a header says where the molecules are


def is_filled(cells: Iterable[str]) -> bool:
    return bool("".join(cells).strip())


def filled_width(cells: Sequence[str]) -> int:
    return max((index + 1 for index, cell in enumerate(cells) if cell.strip()), default=0)


def find_layout(
    rows: Sequence[list[str]], wanted: Sequence[str], look_up_names: bool, header_is_usual: bool = True
) -> Layout:
    """`wanted` holds the headers that the user named in options."""
    holds = [[cell_holds(cell, look_up_names) for cell in row] for row in rows]
    # A header such as "SMILES,MEA,DEA" holds what reads as a molecule, and is none.
    top = next((index for index, row in enumerate(holds) if any(row)), None)
    if top is not None and "smiles" in map(key, rows[top]) and max(holds[top]) != Holds.SMILES:
        holds[top] = [Holds.NOTHING]
    with_molecule = [index for index, row in enumerate(holds) if any(row)]
    if not rows:
        return Layout(None, 0, 0, False)
    width = Counter(filled_width(rows[index]) for index in with_molecule or range(len(rows))).most_common(1)[
        0
    ][0]
    wanted_keys = {key(header) for header in wanted if not header.isdigit()}

    def strength(row: list[str]) -> int:
        if any(key(cell) in wanted_keys for cell in row if cell):
            return max(Holds) + 1
        return max(map(header_holds, row))

    def is_wide(index: int) -> bool:  # a title may mention SMILES or MEA, but is narrower than the table
        return 2 * filled_width(rows[index]) > width

    first = next(filter(is_wide, with_molecule), len(rows))
    header = max(
        (index for index in range(first) if is_wide(index) or key(rows[index][0]) == "smiles"),
        key=lambda index: (is_wide(index), strength(rows[index]), sum(map(bool, rows[index]))),
        default=None,
    )
    if header is not None and strength(rows[header]):
        return Layout(header, header + 1, len(with_molecule), True)
    if first == len(rows):
        return Layout(None, 0, 0, False)
    return _layout_by_content(rows, first, holds[first], len(with_molecule), header_is_usual)


def _layout_by_content(
    rows: Sequence[list[str]], first: int, holds: list[Holds], recognised: int, header_is_usual: bool
) -> Layout:
    """No header is known, so rows above the first molecule are titles, a header, or records with a fault."""
    start = first
    while start and _could_be_record(rows[start - 1], rows[first], holds, header_is_usual):
        start -= 1
    above = rows[start - 1] if start else []
    if above and not above[0].startswith("#") and 2 * filled_width(above) > filled_width(rows[first]):
        return Layout(start - 1, start, recognised, False)
    return Layout(None, start, recognised, False)


def _could_be_record(row: list[str], model: list[str], holds: list[Holds], header_is_usual: bool) -> bool:
    """Judged against `model`, the first row with a molecule, whose cells hold `holds`."""
    cells = [cell for cell, held in zip(row, holds, strict=False) if held == max(holds)]
    if row[0].startswith(("#", "```")) or not cells:
        return False
    if not header_is_usual or all(_is_faulty_smiles(cell) for cell in cells):
        return True
    numeric = [is_number(cell) for cell, below in zip(row, model, strict=False) if cell and is_number(below)]
    if numeric:
        return all(numeric)
    if max(holds) == Holds.NAME:  # a name that the catalogue lacks, unless it is "Amine 1" or "Solvent B"
        is_header = all(header_holds(re.sub(r"(?i)[ _-][ab]$|\d$", "", cell.strip())) for cell in cells)
        return not is_header and 2 * filled_width(row) > filled_width(model)
    return all(cell_holds(cell, look_up_names=True) for cell in cells)


def _is_faulty_smiles(cell: str) -> bool:
    """Mistyped, or followed by a name. A header in any script is neither."""
    if not cell.strip() or "_" in cell or re.search(r"[^\W\x00-\x7f]", cell.split()[0]):
        return False
    return not could_be_name(cell) or cell_holds(cell.split()[0]) == Holds.SMILES


def table_of(name: str, rows: Callable[[], Iterator[Record]], layout: Layout, separator: str = ",") -> Table:
    """Apply a layout to the non-empty rows of a text file or a sheet."""
    top = list(islice(rows(), layout.first_record + HEAD_ROWS))

    def records() -> Iterator[Record]:
        return (
            record
            for record in islice(rows(), layout.first_record, None)
            if not _is_comment(record, separator)
        )

    head = [record for record in top[layout.first_record :] if not _is_comment(record, separator)]
    widest = max((filled_width(record.cells) for record in head), default=0)
    titles = layout.first_record if layout.header is None else layout.header
    notes = [f"Skipped {titles} title row{'s' * (titles > 1)} at the top of {name}."] if titles else []
    if layout.header is None:
        columns = [f"column_{number}" for number in range(1, widest + 1)]
    else:
        header = top[layout.header].cells
        columns = header[: max(filled_width(header), widest)]
        if _lacks_index_header(columns, head):
            columns = ["", *columns]
    return Table(
        name=name,
        columns=columns,
        records=records,
        head=head,
        notes=notes,
        has_header=layout.header is not None,
        separator=separator,
        above_header=top[layout.header - 1].cells if layout.header else [],
    )


def _is_comment(record: Record, separator: str) -> bool:
    """Not a row whose id is #12, nor a spreadsheet's #N/A."""
    first = record.cells[0]
    if not _COMMENT.match(first):
        return False
    rest = record.cells[1:]
    is_prose = separator == " " or first.startswith(("# ", "##")) or not is_filled(rest)
    return is_prose and not any(map(cell_holds, rest))


def _lacks_index_header(columns: list[str], head: list[Record]) -> bool:
    """R writes row names with no header above them."""
    holds = list(map(header_holds, columns))
    if Holds.SMILES not in holds or any(len(record.cells) != len(columns) + 1 for record in head):
        return False
    column = holds.index(Holds.SMILES)
    here, beside = (
        sum(cell_holds(record.cells[index]) == Holds.SMILES for record in head)
        for index in (column, column + 1)
    )
    return beside > 0 and here == 0
