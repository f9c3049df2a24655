"""The script's data: gzipped JSON in chunks, most important first, while there is room."""

import base64
import gzip
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import msgspec

from producer.files.writers import as_text, defused
from producer.report.drawings import draw_all
from producer.report.rows import Row
from producer.report.stories import Storyteller
from shared.chemistry.pool import map_blocks

Value = TypeVar("Value")

MOST_LISTED = 40_000
MOST_DETAILED = 3_000
_MOST_CASES_DRAWN = 1_500
_CHUNK = 100
_WORTH_A_POOL = 1_500  # drawings


class Payload(NamedTuple):
    rows: list[str]
    drawings: list[str]
    stories: list[str]  # chunk n holds the stories of chunk n of the rows
    listed: int
    drawn: int
    told: int
    has_private_cases: bool


def pack_payload(teller: Storyteller, rows: Sequence[Row], room: int) -> Payload:
    """`rows` are in order of priority, and `room` in characters. A part may use what the last left."""
    listing = pack_within((list(map(_listed, chunk)) for chunk in _chunks(rows)), room // 2)
    rows = rows[: _CHUNK * len(listing)]
    room -= sum(map(len, listing))

    detailed = rows[:MOST_DETAILED]
    drawings = _pack_drawings([_structures(chunk) for chunk in _chunks(detailed)], room // 2)
    detailed = detailed[: _CHUNK * len(drawings)]
    room -= sum(map(len, drawings))

    cases: dict[str, bool] = {}  # whether each is private

    def told(chunk: Sequence[Row]) -> object:
        stories = teller.tell(chunk)
        cases.update(
            (case.smiles, case.private)
            for story in stories
            for near in story.neighbourhoods
            for case in near.cases
        )
        return stories

    stories = pack_within(map(told, _chunks(detailed)), room * 4 // 5)
    room -= sum(map(len, stories))

    drawn = set(_structures(detailed))
    undrawn = [smiles for smiles in cases if smiles not in drawn][:_MOST_CASES_DRAWN]
    drawings += _pack_drawings(list(_chunks(undrawn)), room)
    counts = len(rows), len(detailed), min(len(detailed), _CHUNK * len(stories))
    return Payload(listing, drawings, stories, *counts, any(cases.values()))


def pack_within(chunks: Iterable[object], room: int) -> list[str]:
    packed = []
    for chunk in chunks:
        text = base64.b64encode(gzip.compress(msgspec.json.encode(chunk), 6, mtime=0)).decode()
        room -= len(text)
        if room < 0:
            break
        packed.append(text)
    return packed


def _listed(row: Row) -> tuple[object, ...]:
    """The cells as text and, only where that differs, as a spreadsheet may safely read them."""
    cells = [*row.stored.cells, *map(as_text, row.added.values())]
    safe = list(map(defused, cells))
    return (row.number, row.name, cells) if safe == cells else (row.number, row.name, cells, safe)


def _pack_drawings(chunks: Sequence[Sequence[str]], room: int) -> list[str]:
    many = sum(map(len, chunks)) >= _WORTH_A_POOL
    return pack_within(map_blocks(draw_all, chunks) if many else map(draw_all, chunks), room)


def _structures(rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(smiles for row in rows for smiles in row.stored.smiles if smiles))


def _chunks(values: Sequence[Value]) -> Iterator[Sequence[Value]]:
    return (values[start : start + _CHUNK] for start in range(0, len(values), _CHUNK))
