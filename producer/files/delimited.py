"""CSV, TSV and SMILES files. The separator is the one under which the first rows hold molecules."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice

from producer.files.headers import cell_holds, is_number
from producer.files.source import MAX_LINE_BYTES, Source
from producer.files.table import HEAD_ROWS, Layout, Record, Table, find_layout, is_filled, table_of
from shared.errors import InputError

SMILES_ENDINGS = (".smi", ".smiles", ".ism", ".can", ".cxsmiles")

_SPACE = " "
_SEPARATORS = ("\t", ";", ",", "|")  # a tie goes to the one that is rarest inside a name
_WORD = re.compile(r'"([^"]*)"(?!\S)|((?:^# *)?\S+(?: \|\S*\|(?!\S))?)')  # CXSMILES keeps its extension

csv.field_size_limit(MAX_LINE_BYTES)


def read_delimited(source: Source, wanted: Sequence[str]) -> Table:
    with source.text() as text:
        lines = list(islice(filter(str.strip, text), HEAD_ROWS))
    separator, layout, head = _best_reading(source, lines, wanted, look_up_names=False)
    if not layout.named and 2 * layout.recognised <= len(head):
        separator, layout, head = _best_reading(source, lines, wanted, look_up_names=True)
    width = _spaced_width(head, layout) if separator == _SPACE else None

    def rows() -> Iterator[Record]:
        with source.text() as text:
            if separator == _SPACE:
                yield from _split_at_spaces(text, width)
            else:
                yield from _split_as_csv(text, separator, _is_padded(lines, separator), source.name)

    return table_of(source.name, rows, layout, separator)


def _best_reading(
    source: Source, lines: list[str], wanted: Sequence[str], look_up_names: bool
) -> tuple[str, Layout, list[list[str]]]:
    is_smiles_file = source.ending in SMILES_ENDINGS
    layout_of = partial(
        find_layout, wanted=wanted, look_up_names=look_up_names, header_is_usual=not is_smiles_file
    )
    readings = []
    for separator in _SEPARATORS:
        head = []
        with suppress(csv.Error):
            reader = csv.reader(lines, delimiter=separator, skipinitialspace=_is_padded(lines, separator))
            head = list(filter(is_filled, reader))
        readings.append((separator, layout_of(head), head))
    best = max(readings, key=lambda reading: _merit(*reading[1:]))

    head = [record.cells for record in _split_at_spaces(lines, None)]
    spaced = layout_of(head)
    if is_smiles_file:
        has_columns = any(len(row) > 1 for row in best[2])
        use_spaces = spaced.recognised > best[1].recognised or not has_columns
    else:  # elsewhere a space is more likely a slip inside a SMILES, or part of a name
        is_one_column = best[1].named and best[1].header is not None and len(head[0]) == 1
        use_spaces = spaced.recognised > 2 * best[1].recognised and not is_one_column and not look_up_names
    return (_SPACE, spaced, head) if use_spaces and spaced.recognised else best


def _merit(layout: Layout, head: list[list[str]]) -> tuple[bool, bool, int, int]:
    widths = Counter(map(len, head[layout.first_record :]))
    evenness = 0 if layout.named else max(widths.values(), default=0)
    has_columns = layout.named and layout.header is not None and len(head[layout.header]) > 1
    return layout.recognised > 0 or has_columns, layout.named, layout.recognised + has_columns, evenness


def _is_padded(lines: list[str], separator: str) -> bool:
    """Whether quoted cells follow a space, as in `a, "b, c"`."""
    return any(f'{separator} "' in line.replace('""', "") for line in lines)


def _split_as_csv(lines: Iterable[str], separator: str, padded: bool, name: str) -> Iterator[Record]:
    # Strict, or a quote that is never closed would swallow the rows after it.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=padded, strict=True)
    number = 1
    try:
        for cells in reader:
            if is_filled(cells):
                yield Record(number, cells)
            number = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{name}, line {number}: a quotation mark opens a cell but does not end it ({error}). "
            "Close it or remove it."
        ) from error


def _split_at_spaces(lines: Iterable[str], width: int | None) -> Iterator[Record]:
    """The last of `width` cells takes the rest of the line, since names have spaces."""
    for number, line in enumerate(lines, 1):
        if '"' in line or "|" in line or line.startswith("#"):
            found = list(_WORD.finditer(line))
            cells = [word[2] or word[1] for word in found]
            if width and len(cells) > width:
                cells[width - 1 :] = [line[found[width - 1].start() :].rstrip()]
        else:
            cells = line.strip().split(None, width - 1 if width else -1)
        if is_filled(cells):
            yield Record(number, cells)


def _spaced_width(head: list[list[str]], layout: Layout) -> int:
    if layout.header is not None:
        return max(2, len(head[layout.header]))
    rows = [row for row in head[layout.first_record :] if any(map(cell_holds, row))]
    if len(set(map(len, rows))) == 1 and all(is_number(row[-1]) for row in rows):
        return len(rows[0])
    last_molecule = Counter(max(index for index, cell in enumerate(row) if cell_holds(cell)) for row in rows)
    return 2 + (last_molecule.most_common(1)[0][0] if rows else 0)
