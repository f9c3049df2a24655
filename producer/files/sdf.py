"""SD files as tables. Records are split here so that one that RDKit cannot read keeps its row and fields."""

import re
from collections.abc import Iterator
from itertools import islice

from producer.files.source import Source
from producer.files.table import HEAD_ROWS, Record, Table
from shared.errors import InputError

SDF_ENDINGS = (".sdf", ".sd", ".mol")
MAX_RECORD_CHARACTERS = 10_000_000
MAX_FIELDS = 2_000

_END_OF_RECORD = re.compile(r"\n\$\$\$\$[^\n]*\n")
_FIELD = re.compile(r"\n>[^<\n]*<([^\n]*)>[^\n]*")
_COUNTS_LINE = re.compile(r"^[ \d]{6}.*V[23]000[ \r]*$", re.MULTILINE)


def is_sdf(source: Source) -> bool:
    with source.text() as text:
        return _COUNTS_LINE.search("".join(islice(text, 10))) is not None or (
            source.ending in SDF_ENDINGS and "M  END" in text.read(MAX_RECORD_CHARACTERS)
        )


def read_sdf(source: Source) -> Table:
    fields: dict[str, None] = {}
    for number, text in enumerate(_record_texts(source), 1):  # any record may bring a new field
        if text.count("\nM  END") > 1:
            raise InputError(
                f"{source.name}, record {number}, holds several structures. End each with a line $$$$."
            )
        fields.update(dict.fromkeys(_FIELD.findall(text)))
        if len(fields) > MAX_FIELDS:
            raise InputError(f"{source.name} has over {MAX_FIELDS:,} different data fields, the limit.")

    def records() -> Iterator[Record]:
        for number, text in enumerate(_record_texts(source), 1):
            molfile, *rest = _FIELD.split(text)
            values: dict[str, str] = {}
            for field, value in zip(rest[::2], rest[1::2], strict=True):
                values[field] = "\n".join(filter(None, [values.get(field), value.strip("\n")]))
            title, molfile = _with_three_header_lines(molfile)
            yield Record(number, [title, *(values.get(field, "") for field in fields)], molfile)

    return Table(
        name=source.name,
        columns=["title", *fields],
        records=records,
        head=list(islice(records(), HEAD_ROWS)),
        notes=[],
        has_molfiles=True,
    )


def _record_texts(source: Source) -> Iterator[str]:
    rest = ""
    with source.text() as file:
        while chunk := file.read(1 << 20) + file.readline():
            *texts, rest = _END_OF_RECORD.split(rest + chunk.replace("\r\n", "\n").replace("\r", "\n"))
            yield from texts
            if len(rest) > MAX_RECORD_CHARACTERS:
                raise InputError(
                    f"{source.name} has a record of over {MAX_RECORD_CHARACTERS:,} characters, the limit. "
                    "Records must end with $$$$."
                )
    if rest.strip():
        yield rest.rstrip().removesuffix("$$$$")


def _with_three_header_lines(molfile: str) -> tuple[str, str]:
    """The title, and the molfile as RDKit needs it: editors add and drop the blank lines around a title."""
    counts = _COUNTS_LINE.search(molfile)
    if counts is None:
        return molfile.partition("\n")[0], f"{molfile}\nM  END\n"
    title, program, comment = ["", "", "", *molfile[: counts.start()].split("\n")[:-1]][-3:]
    return title, f"\n{program}\n{comment}\n{molfile[counts.start() :]}\nM  END\n"
