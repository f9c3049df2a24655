"""Whatever stands in a cell (SMILES, CXSMILES, InChI, a molfile, a name, a CAS number) as a structure."""

import re
import unicodedata
from typing import Literal

import msgspec
from rdkit import Chem

from shared.chemistry import names
from shared.chemistry.identity import usual_tautomer
from shared.chemistry.standardize import (
    MAX_STRUCTURE_CHARACTERS,
    Rejection,
    Structure,
    standardize_drawing,
    standardize_smiles,
)

# What a column is said to hold. It settles text that is both a name and a SMILES.
Notation = Literal["smiles", "name"]

_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200c\u200d\u2060\ufeff\u00ad"))
_BRACKET_ATOM = re.compile(r"\[[^\]]*\]")
_NOT_A_SMILES_LETTER = re.compile(r"[ad-kmqt-zADEGJ-MQRT-Z]")
_NUMBERS_AND_DASHES = re.compile(r"\d+(?:[-/.\u2010-\u2014\u2212]\d+){2}")
_DRESSED_CAS_NUMBER = re.compile(r"""(?i)(?:CAS[-a-z .:#]*|[\[('"=]+)(\d+-\d\d-\d)[\])"]?""")
_LONGEST_NAME = 1000


def read_structure(text: str) -> Structure | Rejection:
    """Read the notations that spell a structure out, and so need no catalogue."""
    if "M  END" in text:
        return _drawn(Chem.MolFromMolBlock(text, sanitize=False, removeHs=False), "molfile")
    text = _tidy(text)
    if text[:6].lower() == "inchi=" and len(text) <= MAX_STRUCTURE_CHARACTERS:
        return _read_inchi(f"InChI={text[6:]}")
    return standardize_smiles(text)


def resolve(text: str, notation: Notation = "smiles") -> Structure | Rejection:
    return with_names(text, notation, read_structure(text))


def with_names(text: str, notation: Notation, as_structure: Structure | Rejection) -> Structure | Rejection:
    """Settle what `text` means, given what `read_structure` made of it."""
    if isinstance(as_structure, Rejection) and as_structure.status == "invalid":
        return names.look_up(_tidy(text)) if could_be_name(text) else as_structure
    if notation == "smiles":
        return as_structure
    text = _tidy(text)
    if text in names.FORMULAS:
        return names.look_up(text)
    if len(text) <= 4 and names.is_listed(text):  # NBS, PCP, BOP
        return Rejection("invalid", f"{text} stands among names: if it is a SMILES, head the column 'smiles'")
    if text.isalpha() and isinstance(as_structure, Rejection):  # PIP is no P-I-P
        return names.look_up(text)
    return as_structure


def could_be_name(text: str) -> bool:
    """False for a mistyped SMILES or InChI, which should keep its own reason and not load the catalogue."""
    text = _tidy(text)
    if len(text) > _LONGEST_NAME or "_" in text or "M  END" in text or text[:6].lower() == "inchi=":
        return False
    return bool(
        _NUMBERS_AND_DASHES.fullmatch(text) or _NOT_A_SMILES_LETTER.search(_BRACKET_ATOM.sub("", text))
    )


def _read_inchi(inchi: str) -> Structure | Rejection:
    mol = Chem.MolFromInchi(inchi, sanitize=False, removeHs=False) if inchi.isascii() else None
    result = _drawn(mol, "InChI")
    if isinstance(result, Structure) and "(H" in inchi:  # mobile hydrogens: acetamide arrives as CC(=N)O
        return msgspec.structs.replace(result, smiles=usual_tautomer(result.smiles))
    return result


def _tidy(text: str) -> str:
    text = (text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_INVISIBLE)).strip()
    return number[1] if (number := _DRESSED_CAS_NUMBER.fullmatch(text)) else text


def _drawn(mol: Chem.Mol | None, notation: str) -> Structure | Rejection:
    return Rejection("invalid", f"not a valid {notation}") if mol is None else standardize_drawing(mol)
