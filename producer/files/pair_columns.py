"""Which two columns of a table hold a pair's structures."""

import re

from producer.files.columns import StructureColumn, column_at, holdings, listing, named_column
from producer.files.headers import Holds, header_holds, key, words
from producer.files.table import Table
from shared.errors import InputError

_SIDE = re.compile(r"(?:(.+)([ab12])|([ab12])(.+))")


def pair_columns(table: Table, name_a: str | None, name_b: str | None) -> tuple[StructureColumn, ...]:
    a = None if name_a is None else named_column(table, name_a, "--column-a")
    b = None if name_b is None else named_column(table, name_b, "--column-b")
    if a is None or b is None:
        holds = holdings(table)
        free = [index for index, held in enumerate(holds) if held and index not in (a, b)]
        if a is None:
            a = _side_column(table, free, holds, "a1")
        if b is None:
            b = _side_column(table, free, holds, "b2")
        free = [index for index in free if index not in (a, b)]
        best = [index for index in free if holds[index] == max(holds[other] for other in free)]
        if len(best) == (a is None) + (b is None):  # the only ones left, from left to right
            a = best.pop(0) if a is None else a
            b = best.pop(0) if b is None else b
    if a is None or b is None or a == b:
        raise InputError(
            f"{table.name} needs two columns of molecules, smiles_a and smiles_b. "
            f"Name them with --column-a and --column-b: {listing(table)}."
        )
    return column_at(table, a), column_at(table, b)


def has_pairs(table: Table) -> bool:
    return {"a", "b"} <= (sides := set(map(_side, table.columns))) or {"1", "2"} <= sides


def _side(header: str) -> str:
    if key(header) in ("a", "b"):
        return key(header)
    match = _SIDE.fullmatch(key(header))
    if match and header_holds(match[1] or match[4]):
        return match[2] or match[3]
    return words(header)[-1] if words(header) else ""


def _side_column(table: Table, free: list[int], holds: list[Holds], marks: str) -> int | None:
    marked = [index for index in free if _side(table.columns[index]) in tuple(marks)]
    marked = [index for index in marked if not table.columns[index].startswith("standard_smiles")] or marked
    best = [index for index in marked if holds[index] == max(holds[other] for other in free)]
    return best[0] if len(best) == 1 else None
