"""Which columns of a table hold the structures, and which one labels them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import msgspec

from producer.files.headers import Holds, cell_holds, header_holds, key, words
from producer.files.table import Table
from shared.chemistry.notations import Notation, read_structure, resolve
from shared.chemistry.standardize import Structure
from shared.errors import InputError

_TITLES = {
    Holds.SMILES: "SMILES",
    Holds.INCHI: "InChI",
    Holds.CAS: "CAS numbers",
    Holds.INCHI_KEY: "InChIKeys",
    Holds.NAME: "names",
}


class StructureColumn(msgspec.Struct, frozen=True):
    index: int | None  # None: an SDF's drawings
    holds: Holds = Holds.SMILES
    fallback: int | None = None  # names for unknown CAS numbers; SMILES for empty drawings

    @property
    def notation(self) -> Notation:
        return "smiles" if self.holds >= Holds.INCHI else "name"

    def describe(self, table: Table) -> str:
        if self.index is None:
            return "the drawn structures"
        return f"{_TITLES[self.holds]} from column {label(table, self.index)}"


def label(table: Table, index: int) -> str:
    header = table.columns[index].strip()
    return repr(header[:60]) if table.has_header and header else str(index + 1)


def listing(table: Table, indices: Iterable[int] | None = None) -> str:
    labels = [label(table, index) for index in (range(len(table.columns)) if indices is None else indices)]
    return ", ".join(labels[:30]) + (", ..." if len(labels) > 30 else "")


def named_column(table: Table, name: str, option: str) -> int:
    """The column that an option names: by its header, loosely if need be, or by its number from 1."""
    matches = [index for index, header in enumerate(table.columns) if header.strip() == name.strip()] or [
        index for index, header in enumerate(table.columns) if key(name) and key(header) == key(name)
    ]
    if len(matches) > 1:
        numbers = " or ".join(str(index + 1) for index in matches)
        raise InputError(f"{table.name} has several columns {name!r}. Give {option} the number: {numbers}.")
    if matches:
        return matches[0]
    if name.isdecimal() and 1 <= int(name) <= len(table.columns):
        return int(name) - 1
    raise InputError(f"{table.name} has no column {name!r} for {option}. Its columns: {listing(table)}.")


def structure_column(table: Table, name: str | None) -> StructureColumn:
    if name is not None:
        return column_at(table, named_column(table, name, "--column"))
    if table.has_molfiles:
        fields = [index for index, header in enumerate(table.columns) if header_holds(header) == Holds.SMILES]
        return StructureColumn(None, fallback=fields[0] if fields else None)
    holds = holdings(table)
    best = max(holds)
    if not best:
        raise InputError(
            f"Found no column of SMILES, InChI, CAS numbers or names in {table.name}. "
            f"Name one with --column: {listing(table)}."
        )
    candidates = _narrowed(table, [index for index, held in enumerate(holds) if held == best], best)
    if len(candidates) > 1:
        raise InputError(
            f"{table.name} has {_TITLES[best]} in several columns: {listing(table, candidates)}. "
            "Choose one with --column."
        )
    if best == Holds.SMILES and (rival := _rival(table, candidates[0], holds)) is not None:
        raise InputError(
            f"{table.name} has different molecules in columns {listing(table, [rival, *candidates])}, "
            "if the second holds SMILES. Choose one with --column."
        )
    names = [index for index, held in enumerate(holds) if held == Holds.NAME]
    names = _narrowed(table, names, Holds.NAME) if names and best in (Holds.CAS, Holds.INCHI_KEY) else []
    return StructureColumn(candidates[0], best, names[0] if len(names) == 1 else None)


def name_column(table: Table, structures: Sequence[StructureColumn]) -> int | None:
    """The best column to label a molecule by."""
    taken = {column.index for column in structures if column.holds != Holds.NAME}

    def merit(index: int) -> int:
        header = table.columns[index]
        if index in taken or not any(record.cell(index).strip() for record in table.head):
            return 0
        if key(header) in ("name", "namea"):
            return 5
        if header_holds(header) == Holds.NAME and not {"salt", "file", "supplier", "vendor"} & set(
            words(header)
        ):
            return 4
        if key(header) in ("title", "label", "id") or words(header)[-1:] == ["id"]:
            return 3
        if index in (column.index for column in structures):
            return 2
        return int(not table.has_header and index - 1 in taken)

    best = max(range(len(table.columns)), key=merit)
    return best if merit(best) else None


def column_at(table: Table, index: int) -> StructureColumn:
    holds = _column_holds(table, index, look_up_names=False) or _column_holds(
        table, index, look_up_names=True
    )
    return StructureColumn(index, holds or Holds.SMILES)


def holdings(table: Table) -> list[Holds]:
    columns = range(len(table.columns))
    holds = [_column_holds(table, index, look_up_names=False) for index in columns]
    if max(holds) > Holds.NAME:
        return holds
    holds = [_column_holds(table, index, look_up_names=True) for index in columns]
    if any(holds):
        return holds
    # Most cells are faulty, or all are empty so far.
    return [
        max(
            header_holds(table.columns[index]),
            *(cell_holds(record.cell(index), True) for record in table.head),
        )
        for index in columns
    ]


def _column_holds(table: Table, index: int, look_up_names: bool) -> Holds:
    """A header that names a notation is believed. Otherwise most cells must agree."""
    cells = [cell for record in table.head if (cell := record.cell(index)).strip()]
    said = header_holds(table.columns[index])
    if said == Holds.SMILES:  # even if empty at the top, unless it is a flag or an id
        return said if key(table.columns[index]) == "smiles" or _evidence(table, index) else Holds.NOTHING
    if not cells:
        return Holds.NOTHING
    if said > Holds.NAME:
        return said
    seen = Counter(held for cell in cells if (held := cell_holds(cell, look_up_names)))
    if 2 * seen.total() <= len(cells):
        return said
    held = seen.most_common(1)[0][0]
    if held == Holds.SMILES and "name" in key(table.columns[index]):
        return Holds.NAME
    # CO, NO, SO and CN are also formulas, answers and countries.
    is_short = all(len(cell.strip()) <= 2 for cell in cells)
    if is_short and table.has_header and (said or len(table.columns) > 1):
        return said
    return held


def _evidence(table: Table, index: int) -> int:
    return sum(bool(cell_holds(record.cell(index), True)) for record in table.head)


def _narrowed(table: Table, candidates: list[int], holds: Holds) -> list[int]:
    """Drop the candidates that cannot be meant, or that say the same as another."""
    if len(candidates) == 1:
        return candidates
    if holds == Holds.NAME:  # several names for one molecule are usual; take the column that resolves best
        best = max(candidates, key=lambda index: _evidence(table, index))
        return [index for index in candidates if index == best or _names_others(table, index, best)]
    candidates = [index for index in candidates if _evidence(table, index)] or candidates
    candidates = [index for index in candidates if header_holds(table.columns[index]) == holds] or candidates
    # Our own output, read again: the added columns give way to the user's.
    added = ("standard_smiles", "nearest")
    candidates = [index for index in candidates if not table.columns[index].startswith(added)] or candidates
    isomeric = [index for index in candidates if "isomeric" in key(table.columns[index])]
    plain = [index for index in candidates if re.match("canonical|connectivity", key(table.columns[index]))]
    if len(isomeric) == 1 and len(plain) == len(candidates) - 1:  # PubChem's two spellings
        return isomeric
    if holds == Holds.SMILES and _always_agree(table, candidates):
        # The one that shows the salts, or a salt's value would pass for its parent's.
        return [max(candidates, key=lambda index: _salts(table, index))]
    return candidates


def _salts(table: Table, index: int) -> int:
    results = (read_structure(record.cell(index)) for record in table.records())
    return sum(isinstance(result, Structure) and result.was_salt for result in results)


def _rival(table: Table, index: int, holds: list[Holds]) -> int | None:
    """Codes such as CCS and BOC are valid SMILES. A column of names or numbers may contradict them."""
    cells = [cell for record in table.head if (cell := record.cell(index).strip())]
    if header_holds(table.columns[index]) or not all(cell.isalpha() for cell in cells):
        return None
    others = [other for other, held in enumerate(holds) if held and other != index]
    return next((other for other in others if _names_others(table, other, index, "smiles")), None)


def _names_others(table: Table, one: int, other: int, notation: Notation = "name") -> bool:
    """Whether two columns of names mostly resolve to different molecules, as `amine` and `solvent` would."""
    pairs = [
        (resolve(record.cell(one), "name"), resolve(record.cell(other), notation)) for record in table.head
    ]
    differ = [a.smiles != b.smiles for a, b in pairs if isinstance(a, Structure) and isinstance(b, Structure)]
    return 2 * sum(differ) > len(differ)


def _always_agree(table: Table, candidates: list[int]) -> bool:
    if len(candidates) == 1:
        return True
    for count, record in enumerate(table.records()):
        results = [read_structure(record.cell(index)) for index in candidates]
        if count > 2000 or len({isinstance(result, Structure) and result.smiles for result in results}) > 1:
            return False
    return True
