"""One streaming writer for each output format."""

import csv
import io
import math
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any, BinaryIO

import msgspec

from shared.chemistry.pool import map_blocks
from shared.errors import InputError

Cell = str | float | int | bool | None
Rows = Iterable[Sequence[Cell]]
Writer = Callable[[BinaryIO, Sequence[str], Rows], None]

SHEET_ROWS = 1_048_576
_CELL_CHARACTERS = 32_767
_FORMULA_START = frozenset("=+-@\t\r\n \uff1d\uff0b\uff0d\uff20")
_FORMULA = re.compile(r"\s*[-=+@\uff1d\uff0b\uff0d\uff20]")
# A signed number, with a unit or not, or a mark such as "-" or "+/-".
_HARMLESS = re.compile(r"\s*(?:[-+][\d.,]+(?:[eE][-+]?\d+)?(?: ?[%°]?[CFK]?)|[-+/]+)\s*")


def as_text(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bool):
        return "true" if cell else "false"
    return "" if cell is None or not math.isfinite(cell) else str(cell)


def defused(text: str) -> str:
    """With an apostrophe in front if a spreadsheet would run it."""
    return f"'{text}" if _FORMULA.match(text) and not _HARMLESS.fullmatch(text) else text


def restored(text: str) -> str:
    """Undo `defused`."""
    return text[1:] if defused(text[1:]) == text else text


def write_delimited(file: BinaryIO, columns: Sequence[str], rows: Rows, separator: str) -> None:
    for batch in _batches(chain([columns], rows)):
        text = io.StringIO()
        texts = [
            [
                (defused(cell) if cell[:1] in _FORMULA_START else cell)
                if isinstance(cell, str)
                else as_text(cell)
                for cell in row
            ]
            for row in batch
        ]
        # The writer would leave a lone carriage return unquoted, and so start a new row.
        has_return = "\r" in "".join(map("".join, texts))
        csv.writer(
            text,
            delimiter=separator,
            lineterminator="\n",
            quoting=csv.QUOTE_ALL if has_return else csv.QUOTE_MINIMAL,
        ).writerows(texts)
        file.write(text.getvalue().encode(errors="replace"))


def write_json_lines(file: BinaryIO, columns: Sequence[str], rows: Rows) -> None:
    encoder = msgspec.json.Encoder(enc_hook=float)
    for batch in _batches(rows):
        file.write(encoder.encode_lines([dict(zip(columns, row, strict=True)) for row in batch]))


def write_xlsx(file: BinaryIO, columns: Sequence[str], rows: Rows) -> None:
    """Text is stored as text, so nothing is a formula. Rows past a sheet's end go on to the next."""
    import xlsxwriter

    with tempfile.TemporaryDirectory() as scratch:
        workbook = xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        with workbook:
            bold = workbook.add_format({"bold": True})
            sheet, number = _new_sheet(workbook, columns, bold), 0
            for row in rows:
                number += 1
                if number == SHEET_ROWS:
                    sheet, number = _new_sheet(workbook, columns, bold), 1
                for column, cell in enumerate(row):
                    _write_cell(sheet, number, column, cell)


def _new_sheet(workbook: Any, columns: Sequence[str], bold: Any) -> Any:
    sheet = workbook.add_worksheet()
    sheet.freeze_panes(1, 0)
    sheet.set_row(0, None, bold)
    for column, header in enumerate(columns):
        sheet.set_column(
            column, column, 30 if "smiles" in header.lower() else max(12, min(30, len(header) + 2))
        )
        _write_cell(sheet, 0, column, header)
    return sheet


def _write_cell(sheet: Any, row: int, column: int, cell: Cell) -> None:
    if not as_text(cell):
        return
    if isinstance(cell, bool):
        sheet.write_boolean(row, column, cell)
    elif not isinstance(cell, str):
        sheet.write_number(row, column, cell)
    elif len(cell) > _CELL_CHARACTERS:
        raise InputError(
            f"Row {row} has a cell of over {_CELL_CHARACTERS:,} characters. Write CSV, not xlsx."
        )
    elif cell.startswith("<r>") and cell.endswith("</r>"):  # XlsxWriter would pass this through as markup
        sheet.write_rich_string(row, column, cell[0], cell[1], cell[2:])
    else:
        sheet.write_string(row, column, cell)


def write_sdf(file: BinaryIO, columns: Sequence[str], rows: Rows) -> None:
    """Laying molecules out is slow, so all but the first batch is done on all cores."""
    records, batches = partial(_sdf_records, columns), _batches(rows)
    file.writelines(map(records, islice(batches, 1)))
    file.writelines(map_blocks(records, batches))


def _sdf_records(columns: Sequence[str], rows: Rows) -> bytes:
    """A rejected row is a record with no atoms; a pair is one record with both molecules."""
    from rdkit import Chem

    records = []
    drawn = [index for index, header in enumerate(columns) if re.fullmatch("standard_smiles(_[ab])?", header)]
    drawn = drawn or [index for index, header in enumerate(columns) if header == "smiles"]
    titles = [index for index, header in enumerate(columns) if header.lower() in ("title", "name")][:1]
    fields = [re.sub(r"[<>\r\n]", "_", header) or "column" for header in columns]
    for row in rows:
        smiles = ".".join(filter(None, (as_text(row[index]) for index in drawn)))
        mol = Chem.MolFromSmiles(smiles) or Chem.Mol()
        title = "".join(_field_text(" ".join(as_text(row[index]).split())) for index in titles)
        data = "".join(
            f">  <{field}>\n{text}\n\n" if (text := _field_text(as_text(cell))) else f">  <{field}>\n\n"
            for field, cell in zip(fields, row, strict=True)
        )
        records.append(f"{title}{Chem.MolToMolBlock(mol)}{data}$$$$\n")
    return "".join(records).encode(errors="replace")


def _field_text(text: str) -> str:
    """A blank line would end the field, $$$$ the record, and `> <x>` would begin another field."""
    lines = filter(str.strip, text.splitlines())
    return "\n".join(f" {line}" if re.match(r"\$\$\$\$|>.*<|M  END", line) else line for line in lines)


def _batches(rows: Rows) -> Iterator[list[Sequence[Cell]]]:
    each = iter(rows)
    return iter(lambda: list(islice(each, 1000)), [])
