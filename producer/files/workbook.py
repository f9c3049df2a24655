"""Spreadsheets: the visible sheet that best holds molecules."""

import datetime
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice

import msgspec
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from producer.files.headers import Holds, cell_holds, key
from producer.files.source import Source
from producer.files.table import HEAD_ROWS, Layout, Record, Table, find_layout, is_filled, table_of
from shared.errors import InputError

WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
MAX_WORKBOOK_BYTES = 500_000_000  # unpacked; a sheet is held in memory whole
MAX_SHEET_CELLS = 30_000_000  # from A1 to the furthest filled row and column

_FILLED_CELL = re.compile(rb'c r="([A-Z]+)(\d+)"[^>]*(?<!/)>')


def read_workbook(source: Source, wanted: Sequence[str], suits: Callable[[Table], bool]) -> Table:
    sheets = _visible_sheets(source)
    found = _with_molecules(sheets, wanted, False) or _with_molecules(sheets, wanted, True)
    if not found:
        raise InputError(
            f"No visible sheet of {source.name} has a column of molecules. "
            "Head one 'smiles', 'name' or 'cas', or name it with --column."
        )

    def merit(table: Table, layout: Layout) -> tuple[bool, ...]:
        """A cover sheet may have a cell that says "Name", and a legend may list abbreviations."""
        held = max(
            (cell_holds(cell) for record in table.head for cell in record.cells), default=Holds.NOTHING
        )
        has_wanted = {key(header) for header in wanted} <= set(map(key, table.columns))
        return (
            bool(table.head),
            has_wanted,
            suits(table),
            held >= Holds.INCHI,
            held > Holds.NAME,
            layout.recognised > 0,
            layout.named,
        )

    tables = [
        (sheet, table_of(source.name, partial(_rows, sheet), layout), layout) for sheet, layout in found
    ]
    sheet, table, _ = max(tables, key=lambda entry: merit(*entry[1:]))
    table = msgspec.structs.replace(table, is_sheet=True)
    if len(sheets) == 1:
        return table
    others = ", ".join(repr(other.name) for other in sheets if other is not sheet)
    note = f"Read only sheet {sheet.name!r} of {source.name}, not {others}."
    return msgspec.structs.replace(table, notes=[note, *table.notes])


def _visible_sheets(source: Source) -> list[CalamineSheet]:
    with source.binary() as file:
        content = io.BytesIO(file.read(MAX_WORKBOOK_BYTES + 1))
    try:
        _check_limits(content, source.name)
        content.seek(0)
        workbook = CalamineWorkbook.from_filelike(content)
        sheets = [
            workbook.get_sheet_by_name(about.name, load_merged_cells=False)
            for about in workbook.sheets_metadata
            if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible
        ]
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise InputError(
            f"Cannot read {source.name} as a spreadsheet ({error}). "
            "Save it again as xlsx or CSV, with no password and not zipped."
        ) from error
    return [sheet for sheet in sheets if sheet.start is not None]


def _check_limits(content: io.BytesIO, name: str) -> None:
    size = content.getbuffer().nbytes
    archive = zipfile.ZipFile(content) if zipfile.is_zipfile(content) else None
    members = archive.infolist() if archive else []
    if max(size, sum(member.file_size for member in members)) > MAX_WORKBOOK_BYTES:
        raise InputError(
            f"{name} unpacks to over {MAX_WORKBOOK_BYTES // 10**6} MB, the limit. Save it as CSV."
        )
    for member in members:
        if archive and "worksheets/" in member.filename and _extent(archive, member) > MAX_SHEET_CELLS:
            raise InputError(
                f"A sheet of {name} spans over {MAX_SHEET_CELLS:,} cells, the limit. "
                "Clear any stray cell far from the table, or save it as CSV."
            )


def _extent(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> int:
    """The reader allocates the whole rectangle, and aborts the process when it cannot."""
    letters, height = {b""}, 0
    with archive.open(member) as xml:
        while chunk := xml.read(1 << 22):
            if cells := _FILLED_CELL.findall(chunk):
                letters.update(column for column, _ in cells)
                height = int(cells[-1][1])
    last = max(letters, key=lambda column: (len(column), column))
    return height * int(sum(26**place * (letter - 64) for place, letter in enumerate(reversed(last))))


def _with_molecules(
    sheets: list[CalamineSheet], wanted: Sequence[str], look_up_names: bool
) -> list[tuple[CalamineSheet, Layout]]:
    heads = [[record.cells for record in islice(_rows(sheet), HEAD_ROWS)] for sheet in sheets]
    layouts = [find_layout(head, wanted, look_up_names) for head in heads]
    return [
        (sheet, layout)
        for sheet, layout, head in zip(sheets, layouts, heads, strict=True)
        if layout.named or 2 * layout.recognised > (0 if look_up_names else len(head) - layout.first_record)
    ]


def _rows(sheet: CalamineSheet) -> Iterator[Record]:
    rows: Iterable[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    for number, values in enumerate(rows, 1):
        cells = [value if isinstance(value, str) else _as_shown(value) for value in values]
        if is_filled(cells):
            yield Record(number, cells)


def _as_shown(value: object) -> str:
    if isinstance(value, CellError):
        return value.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:  # a barcode keeps its digits
        return str(int(value))
    if isinstance(value, float):
        return f"{value:.15g}"  # a spreadsheet's precision: 98.67, not 98.66999999999999
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ")
    return str(value)
