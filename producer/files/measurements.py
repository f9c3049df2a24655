"""A file of measured values as cases: replicates merged, and every row left out accounted for."""

import math
import statistics
from collections.abc import Sequence

import msgspec
from rdkit import Chem
from rdkit.Chem import rdMolDescriptors

from producer.files.columns import label, name_column, structure_column
from producer.files.formats import read_table
from producer.files.headers import key, words
from producer.files.quantities import (
    UnusableValueError,
    decimal_mark,
    find_unit,
    read_value,
    units_of,
)
from producer.files.resolution import resolved_blocks
from producer.files.table import Record, Table
from producer.files.value_column import column_unit, has_values, value_column
from producer.files.value_context import ValueContext
from producer.files.writers import restored
from shared.cases.case import Case
from shared.chemistry.identity import family_of
from shared.chemistry.standardize import Rejection, Structure
from shared.errors import InputError
from shared.settings.properties import Property

_SOURCE_WORDS = frozenset({"source", "reference", "references", "ref", "citation", "doi"})
_EXPORT_COLUMNS = ("spread", "replicates")


class Measurements(msgspec.Struct, frozen=True):
    cases: list[Case]  # one a structure; private, whatever the file says
    skipped: list[tuple[int, str]]  # the row, as the user's editor numbers it, and the reason
    notes: list[str]


def read_measurements(
    path: str,
    prop: Property,
    *,
    column: str | None = None,
    value_column: str | None = None,
    unit: str | None = None,
    salts_as_parent: bool = False,
) -> Measurements:
    table = read_table(path, [column, value_column], lambda sheet: has_values(sheet, prop))
    structures = structure_column(table, column)
    reader = _CaseReader(table, prop, structures.index, name_column(table, [structures]), value_column, unit)
    replicates: dict[str, list[Case]] = {}
    skipped = []
    for block in resolved_blocks(table, [structures]):
        for record, [(result, _)] in block:
            if isinstance(result, Rejection):
                skipped.append((record.number, result.reason))
            elif result.was_salt and not salts_as_parent:
                reason = "measured on a salt or an ion; --salts-as-parent takes the value for the parent's"
                skipped.append((record.number, reason))
            else:
                try:
                    case = reader.case(record, result)
                    replicates.setdefault(case.smiles, []).append(case)
                except UnusableValueError as error:
                    skipped.append((record.number, str(error)))
    notes = [*table.notes, f"Reading {structures.describe(table)} of {table.name}, and {reader.describe()}."]
    notes += _replicate_notes([group for group in replicates.values() if len(group) > 1], prop)
    return Measurements([_merged(group) for group in replicates.values()], skipped, notes)


class _CaseReader:
    """Knows where a table keeps each part of a case."""

    def __init__(
        self,
        table: Table,
        prop: Property,
        structure: int | None,
        name: int | None,
        value: str | None,
        unit: str | None,
    ) -> None:
        self._table, self._prop, self._name = table, prop, name
        self._value = value_column(table, prop, value, structure)
        self._unit = column_unit(table, self._value, prop, unit)
        keys = [key(header) for header in table.columns]
        self._context = ValueContext(table, prop, self._value, is_asked_for=value is not None)
        self._units = self._context.units
        self._source = next(
            (
                index
                for index, header in enumerate(table.columns)
                if _SOURCE_WORDS & set(words(header)) and index != self._value
            ),
            None,
        )
        # Only in a file that `cases export` wrote is it known what `spread` and `replicates` mean.
        is_export = {*_EXPORT_COLUMNS, "source", "set", "shared"} <= set(keys)
        self._exported = {header: keys.index(header) for header in _EXPORT_COLUMNS} if is_export else {}
        self._mark = decimal_mark([record.cell(self._value) for record in table.records()])
        if table.is_sheet and self._mark == ",":  # the cells stored as numbers still come with a point
            self._mark = None
        if self._unit is None and self._units is None:
            raise InputError(
                f"Column {label(table, self._value)} of {table.name} does not state its unit. "
                f"Give --unit: {', '.join(units_of(prop))}."
            )

    def describe(self) -> str:
        unit = f" in {self._unit}" if self._unit else ""
        if self._units is not None:
            unit = f" in the units of column {label(self._table, self._units)}"
        return f"{self._prop.title}{unit} from column {label(self._table, self._value)}"

    def case(self, record: Record, structure: Structure) -> Case:
        if self._table.overflows(record):
            raise UnusableValueError(
                f"more cells than columns: put quotes round any cell that holds {self._table.separator!r}"
            )
        self._context.check(record)
        cell = record.cell(self._value)
        has_mass_units = len(units_of(self._prop)) > 1 and "mol" in self._prop.unit
        weight = rdMolDescriptors._CalcMolWt(Chem.MolFromSmiles(structure.smiles)) if has_mass_units else 1.0
        case = Case(
            smiles=structure.smiles,
            value=read_value(cell, self._prop, self._row_unit(record), weight, self._mark),
            source=restored(record.cell(self._source).strip()) or self._table.name,
            family=family_of(structure.smiles),
            name=restored(record.cell(self._name).strip()),
            shared=False,
        )
        return self._with_exported_fields(case, record) if self._exported else case

    def _row_unit(self, record: Record) -> str:
        stated = record.cell(self._units).strip()
        unit = find_unit(stated, self._prop) if stated else self._unit
        if unit is None:
            raise UnusableValueError(f"{stated[:40]!r} is not a unit of {self._prop.title}")
        return unit

    def _with_exported_fields(self, case: Case, record: Record) -> Case:
        cells = {header: record.cell(index).strip() for header, index in self._exported.items()}
        try:
            spread, count = float(cells["spread"].replace(",", ".") or 0), int(cells["replicates"] or 1)
        except ValueError as error:
            raise UnusableValueError("spread and replicates must be numbers") from error
        if not (0 <= spread < math.inf and 1 <= count < 10**6):
            raise UnusableValueError("impossible spread or count of replicates")
        return msgspec.structs.replace(case, spread=spread, replicates=count)


def _merged(group: Sequence[Case]) -> Case:
    """The mean and sample standard deviation of all the measurements behind these rows."""
    if len(group) == 1:
        return group[0]
    count = sum(case.replicates for case in group)
    mean = statistics.fmean([case.value for case in group], [case.replicates for case in group])
    squares = math.fsum(
        (case.replicates - 1) * case.spread**2 + case.replicates * (case.value - mean) ** 2 for case in group
    )
    return msgspec.structs.replace(
        group[0],
        value=round(mean, 10),
        spread=round(math.sqrt(squares / (count - 1)), 10),
        replicates=count,
        source="; ".join(dict.fromkeys(case.source for case in group)),
        name=next((case.name for case in group if case.name), ""),
    )


def _replicate_notes(groups: list[list[Case]], prop: Property) -> list[str]:
    if not groups:
        return []
    notes = [f"Merged {sum(map(len, groups))} replicate rows into the means of {len(groups)} molecules."]
    ranges = [(group[0].smiles, sorted(case.value for case in group)) for group in groups]
    apart = [
        f"{smiles} ({values[0]:g} to {values[-1]:g})"
        for smiles, values in ranges
        if values[-1] - values[0] > 2 * prop.close
    ]
    if apart:
        more = f" and {len(apart) - 5} more" if len(apart) > 5 else ""
        notes.append(f"Replicates disagree for {', '.join(apart[:5])}{more}.")
    return notes
