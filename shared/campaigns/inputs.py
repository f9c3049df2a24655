"""The submitted file as it is stored: its rows, and their distinct molecules, in blocks."""

import msgspec


class StoredRow(msgspec.Struct, frozen=True, array_like=True, gc=False):
    cells: list[str]
    molecules: tuple[int, ...]  # one or two; none if the row was rejected
    smiles: tuple[str, ...]  # standard; empty where there is none
    rejection: str  # the status of a rejected row
    note: str
    secondary_amine: bool = False


class MoleculeBlock(msgspec.Struct):
    """Molecules are numbered from 0 in order of first appearance."""

    first: int
    smiles: list[str] = []
    folds: list[int] = []
    measured: dict[str, list[float | None]] = {}  # by property; a study's are hidden from their folds
    private: list[int] = []  # a study's molecules whose values may not enter a prompt
