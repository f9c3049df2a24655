"""What a row's other cells say about its value: its unit, or that it is not the measurement it seems."""

import re

from producer.files.columns import label
from producer.files.headers import words
from producer.files.quantities import CENSORED, UnusableValueError, find_unit
from producer.files.table import Record, Table
from producer.files.value_column import COMPUTED, title_key
from shared.settings.properties import Property

_UNIT_WORDS = frozenset({"unit", "units", "uom", "metric"})
_RELATION_WORDS = frozenset({"relation", "qualifier", "operator", "modifier", "sign", "prefix"})
_KIND_WORDS = frozenset({"type", "kind", "method", "basis", "property", "endpoint", "parameter"})
_PRESSURE_WORDS = frozenset({"pressure"})
_REMARK_WORDS = frozenset({"note", "notes", "comment", "comments", "remark", "remarks"})
_NOT_LOGP = re.compile(r"(?i)\blog ?d|\b[acmx]logp")
_ATMOSPHERE = {
    "mmhg": 760,
    "torr": 760,
    "atm": 1,
    "bar": 1.013,
    "mbar": 1013,
    "hpa": 1013,
    "kpa": 101.3,
    "mpa": 0.1013,
    "pa": 101_325,
}


class ValueContext:
    def __init__(self, table: Table, prop: Property, value: int, is_asked_for: bool) -> None:
        self._table, self._prop, self._value, self._is_asked_for = table, prop, value, is_asked_for
        self._relations = self._companions(_RELATION_WORDS)
        if value and not _RELATION_WORDS & set(words(table.columns[value - 1])):
            self._relations.append(value - 1)
        self._kinds = self._companions(_KIND_WORDS)
        self._wants_logp = prop.name == "logp" and not _NOT_LOGP.search(table.columns[value])
        self._pressures = self._companions(_PRESSURE_WORDS) if prop.name == "bp" else []
        self.units = self._unit_column() if prop.unit else None
        after = table.columns[value + 1 : value + 2]
        is_typed = table.separator == "," and not (table.is_sheet or table.has_molfiles)
        self._may_spill = is_typed and bool(after) and set(words(after[0])) <= _REMARK_WORDS

    def check(self, record: Record) -> None:
        """Raise UnusableValueError if the row shows that its value is no plain measurement."""
        cell, after = record.cell(self._value).strip(), record.cell(self._value + 1)
        if self._may_spill and re.fullmatch(r"[-+\u2212]?\d+,\d+", f"{cell},{after}"):
            raise UnusableValueError(
                f"{cell},{after} may be one number cut at its comma: write {cell}.{after}"
            )
        for index in self._relations:
            if CENSORED.search(mark := record.cell(index).strip()) and not any(map(str.isalnum, mark)):
                raise UnusableValueError(f"{mark[:4]}{cell[:40]} is a limit, not a measured value")
        for index in self._kinds:
            kind = record.cell(index).strip()
            is_other = self._wants_logp and _NOT_LOGP.search(kind)
            if is_other or (COMPUTED.search(kind) and not self._is_asked_for):
                raise UnusableValueError(
                    f"not measured {self._prop.title}: column {label(self._table, index)} says {kind[:40]!r}"
                )
        for index in self._pressures:
            if not _is_atmospheric(pressure := record.cell(index).strip(), self._table.columns[index]):
                raise UnusableValueError(
                    f"not at 1 atm: column {label(self._table, index)} says {pressure[:40]!r}"
                )

    def _companions(self, marks: frozenset[str]) -> list[int]:
        """The columns headed like `unit` or `bp unit`, the value's own first. `mp unit` is another's."""
        own = {title_key(self._table.columns[self._value], self._prop), self._prop.name}
        found = []
        for index, header in enumerate(self._table.columns):
            parts = words(header)
            rest = "".join(part for part in parts if part not in marks and part not in _ATMOSPHERE)
            if (
                marks & set(parts)
                and index != self._value
                and rest in {*own, "", "standard", "value", "data"}
            ):
                found.append((rest not in own, index < self._value, index))
        return [index for *_, index in sorted(found)]

    def _unit_column(self) -> int | None:
        """One that stands apart and holds no unit of the property is another's, such as an amount's."""
        for index in self._companions(_UNIT_WORDS):
            cells = (record.cell(index) for record in self._table.head)
            if index == self._value + 1 or any(find_unit(cell, self._prop) for cell in cells):
                return index
        return None


def _is_atmospheric(cell: str, header: str) -> bool:
    number = re.search(r"\d*[.,]?\d+", cell)
    if number is None:
        return not re.search(r"(?i)vac|reduc", cell)
    stated = [unit for unit in re.findall("[a-z]+", f"{cell} {header}".lower()) if unit in _ATMOSPHERE]
    normals = [_ATMOSPHERE[unit] for unit in stated[:1] or ("mmhg", "hpa", "kpa")]
    return any(abs(float(number[0].replace(",", ".")) / normal - 1) < 0.05 for normal in normals)
