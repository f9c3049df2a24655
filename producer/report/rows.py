"""The exported rows, numbered and named, with their cells by column."""

from collections.abc import Container, Iterator
from typing import Any, NamedTuple

from producer.files.headers import key
from producer.files.output import distinct_headers
from producer.results.export import result_table
from shared.campaigns.inputs import StoredRow
from shared.store.facts import StoredFacts


class Row(NamedTuple):
    number: int  # in the output, from 1
    name: str  # empty if the file gives none
    stored: StoredRow
    added: dict[str, Any]


class Rows:
    """Can be read more than once, and a screen's selection is the same each time."""

    def __init__(self, facts: StoredFacts) -> None:
        spec = facts.spec
        self._table = result_table(facts)
        self.user_columns = distinct_headers(spec.columns, self._table.columns)
        self.columns = [*self.user_columns, *self._table.columns]
        at = {key(header): position for position, header in enumerate(spec.columns)}
        self._names = [] if spec.name_column is None else [spec.name_column]
        if "higher" in self._table.columns and {"namea", "nameb"} <= at.keys():
            self._names = [at["namea"], at["nameb"]]

    def read(self, only: Container[int] | None = None) -> Iterator[Row]:
        for number, (stored, added) in enumerate(self._table.rows(), 1):
            if only is None or number in only:
                name = " vs ".join([stored.cells[position].strip() for position in self._names])
                yield Row(number, name, stored, dict(zip(self._table.columns, added, strict=True)))
