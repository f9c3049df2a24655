"""Rows as a table that fits a terminal: the main columns only."""

import re
from collections.abc import Sequence
from itertools import islice

from producer.files.writers import Cell, Rows, as_text

SHOWN_ROWS = 200

_LABEL = re.compile(r"(?i).*name.*|input|title|id|abbreviation")
_RESULT = re.compile(r"rank|selected|p_selected|higher|p_a_higher|.*_(estimate|low|high|basis)|in_domain")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")  # an escape sequence in a cell must not reach the terminal


def print_table(columns: Sequence[str], user_count: int, rows: Rows) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    each = iter(rows)
    head = list(islice(each, SHOWN_ROWS))
    console = Console()
    shown = _main_columns(columns, user_count, head, console.width)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index in shown:
        header = _CONTROL.sub(" ", columns[index])
        is_text = any(isinstance(row[index], str) for row in head) and not _RESULT.fullmatch(header)
        table.add_column(
            Text(header if is_text else header.replace("_", "\n", 1)),
            justify="left" if is_text else "right",
            no_wrap=not is_text,
            overflow="fold",
        )
    for row in head:
        table.add_row(*(Text(_shown(row[index])) for index in shown))
    console.print(table)
    remarks = [index for index, header in enumerate(columns) if header in ("status", "note")]
    rows_by_remark: dict[str, list[str]] = {}
    for number, row in enumerate(head, 1):
        if words := [text for index in remarks if (text := _shown(row[index])) not in ("", "ok")]:
            rows_by_remark.setdefault(": ".join(words), []).append(str(number))
    for remark, numbers in rows_by_remark.items():
        console.print(Text(f"{'Rows' if numbers[1:] else 'Row'} {', '.join(numbers)}: {remark}"))
    if more := sum(1 for _ in each):
        console.print(Text(f"... and {more:,} more rows. Write them all to a file with -o."))


def _main_columns(
    columns: Sequence[str], user_count: int, head: list[Sequence[Cell]], width: int
) -> list[int]:
    added = range(user_count, len(columns))
    results = [index for index in added if _RESULT.fullmatch(columns[index])]
    if not results:  # a plain listing, such as of cases
        return list(range(len(columns)))
    structures = [index for index in added if columns[index].startswith("standard_smiles")]
    labels = [index for index in range(user_count) if _LABEL.fullmatch(columns[index])] or range(user_count)
    filled = [index for index in results if any(row[index] is not None for row in head)]
    labels = labels[: max(1, len(structures))]
    shown = [*labels, *structures, *filled]
    # In a narrow terminal, the details of required properties go first, then the structures.
    details = [index for index in filled if columns[index].endswith(("_low", "_high", "_basis"))][3:]
    for dispensable in (details, structures if labels else []):
        if sum(_width(columns[index], [row[index] for row in head]) + 2 for index in shown) > width:
            shown = [index for index in shown if index not in dispensable]
    return shown


def _width(header: str, cells: Sequence[Cell]) -> int:
    return max(map(len, [*header.split("_", 1), *map(_shown, cells)]))


def _shown(cell: Cell) -> str:
    return f"{cell:.2f}" if isinstance(cell, float) else _CONTROL.sub(" ", as_text(cell))
