"""What a header or a cell suggests that its column holds."""

import re
import unicodedata
from enum import IntEnum
from functools import lru_cache

from shared.chemistry import names
from shared.chemistry.notations import could_be_name, read_structure, resolve
from shared.chemistry.standardize import Structure


class Holds(IntEnum):
    """In rising order of trust."""

    NOTHING = 0
    NAME = 1
    INCHI_KEY = 2
    CAS = 3
    INCHI = 4
    SMILES = 5


_NAME_WORDS = frozenset({"name", "names", "iupac", "abbreviation", "abbr", "acronym", "synonym"})
# These say "a molecule" and leave the notation open.
_MOLECULE_WORDS = frozenset(
    {"compound", "molecule", "mol", "structure", "amine", "solvent", "chemical", "substance", "identifier"}
)
_NUMBER = re.compile(r"[-+\u2212]?(?:\d++[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?")


def words(header: str) -> list[str]:
    """`Isomeric SMILES`, `isomeric_smiles` and ` ISOMERIC-SMILES ` have the same words."""
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", header).lower())


def key(header: str) -> str:
    return "".join(words(header))


def header_holds(header: str) -> Holds:
    if re.search(r"[,;|\t=]", header):  # several headers split at the wrong separator, or an InChI
        return Holds.NOTHING
    parts, joined = words(header), key(header)
    if len(parts) > 6:  # a sentence
        return Holds.NOTHING
    if re.search(r"smiles?([ab12]|string|code)?$", joined) or {"smiles", "smi"} & set(parts):
        return Holds.SMILES
    if "inchi" in joined:
        return Holds.INCHI_KEY if "key" in joined else Holds.INCHI
    if "cas" in parts or joined in ("casrn", "casno", "casnr", "casnumber"):
        return Holds.CAS
    noun = joined.removesuffix("name")
    if _NAME_WORDS & set(parts) or noun.removesuffix("s") in _MOLECULE_WORDS | _NAME_WORDS:
        return Holds.NAME
    return Holds.NOTHING


@lru_cache(maxsize=4096)
def cell_holds(cell: str, look_up_names: bool = False) -> Holds:
    """What a cell proves. Lone letters and inorganics prove nothing: N and B are also grades and flags."""
    text = cell.strip()
    if names.CAS_NUMBER.fullmatch(text):
        return Holds.CAS
    if names.INCHI_KEY.fullmatch(text):
        return Holds.INCHI_KEY
    if names.is_abbreviation(text):
        return Holds.NAME
    if len(text) < 2 or is_number(text):
        return Holds.NOTHING
    result = read_structure(cell)
    if isinstance(result, Structure) or (result.status == "unsupported" and re.search(r"C(?!l)|c1", text)):
        return Holds.INCHI if text[:6].lower() == "inchi=" else Holds.SMILES
    if look_up_names and could_be_name(text) and isinstance(resolve(text, "name"), Structure):
        return Holds.NAME
    return Holds.NOTHING


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell.strip()) is not None
