"""The script's data: gzipped JSON, the most important rows first, while there is room."""

import base64
import gzip
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import msgspec

from producer.files.writers import as_text, defused
from producer.report.drawings import Drawing, draw_all
from producer.report.rows import Row
from producer.report.stories import Storyteller
from shared.chemistry.pool import map_blocks

Value = TypeVar("Value")

MOST_LISTED = 40_000
MOST_DETAILED = 3_000
CHUNK = 100  # rows
_MOST_CASES_DRAWN = 1_500
_WORTH_A_POOL = 1_500  # drawings


class Payload(NamedTuple):
    rows: str
    drawings: str
    stories: list[str]  # in chunks, in the order of the rows; each is unpacked when a reader opens one
    listed: int
    drawn: int
    told: int
    has_private_cases: bool


def pack_payload(teller: Storyteller, rows: Sequence[Row], room: int) -> Payload:
    """`rows` are in order of priority, and `room` in characters. A part may use what the last left."""
    listed, _ = fitting((list(map(_listed, chunk)) for chunk in _chunks(rows)), room // 2)
    listing = pack([row for chunk in listed for row in chunk])
    rows = rows[: CHUNK * len(listed)]
    room -= len(listing)

    detailed = rows[:MOST_DETAILED]
    drawn, used = fitting(_draw([_structures(chunk) for chunk in _chunks(detailed)]), room // 2)
    detailed = detailed[: CHUNK * len(drawn)]
    room -= used

    told, used = fitting(map(teller.tell, _chunks(detailed)), room * 4 // 5)
    stories = [story for chunk in told for story in chunk]
    cases = {case.smiles: case for story in stories for near in story.neighbourhoods for case in near.cases}
    own = set(_structures(detailed))
    undrawn = [smiles for smiles in cases if smiles not in own][:_MOST_CASES_DRAWN]
    drawn += fitting(_draw(list(_chunks(undrawn))), room - used)[0]

    return Payload(
        rows=listing,
        drawings=pack({smiles: drawing for chunk in drawn for smiles, drawing in chunk.items()}),
        stories=list(map(pack, told)),
        listed=len(rows),
        drawn=len(detailed),
        told=len(stories),
        has_private_cases=any(case.private for case in cases.values()),
    )


def pack(value: object) -> str:
    return base64.b64encode(gzip.compress(msgspec.json.encode(value), 5, mtime=0)).decode()


def fitting(chunks: Iterable[Value], room: int) -> tuple[list[Value], int]:
    """The first chunks that fit the room once packed, and how much of it they take."""
    kept, used = [], 0
    for chunk in chunks:
        # Text that packs very well must still be quick to open.
        size = max(len(pack(chunk)), len(msgspec.json.encode(chunk)) // 5)
        if used + size > room:
            break
        kept.append(chunk)
        used += size
    return kept, used


def _listed(row: Row) -> tuple[object, ...]:
    """The cells as text and, only where that differs, as a spreadsheet may safely read them."""
    cells = [*row.stored.cells, *map(as_text, row.added.values())]
    safe = list(map(defused, cells))
    return (row.number, row.name, cells) if safe == cells else (row.number, row.name, cells, safe)


def _draw(chunks: Sequence[Sequence[str]]) -> Iterator[dict[str, Drawing]]:
    return map_blocks(draw_all, chunks) if sum(map(len, chunks)) >= _WORTH_A_POOL else map(draw_all, chunks)


def _structures(rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(smiles for row in rows for smiles in row.stored.smiles if smiles))


def _chunks(values: Sequence[Value]) -> Iterator[Sequence[Value]]:
    return (values[start : start + CHUNK] for start in range(0, len(values), CHUNK))
