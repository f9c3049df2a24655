"""From a structure as written to the canonical SMILES of its neutral parent, or the reason it has none."""

import re
from typing import Literal

import msgspec
from rdkit import Chem, rdBase
from rdkit.Chem import rdqueries

from shared.chemistry.salts import NoParentError, neutral_parent

STANDARDIZATION_VERSION = 1
MAX_ATOMS = 500  # hydrogens aside
MAX_STRUCTURE_CHARACTERS = 20_000

rdBase.DisableLog("rdApp.*")

_STRICT = Chem.SmilesParserParams()
_STRICT.parseName = False  # or "N methyl piperazine" would be ammonia with a title
_UNCHECKED = Chem.SmilesParserParams()
_UNCHECKED.parseName = _UNCHECKED.sanitize = _UNCHECKED.removeHs = False

# RDKit skips some characters that it does not know, so they are ruled out first.
_SMILES = re.compile(r"[A-Za-z0-9@+\-\[\]()=#$:/\\%.*<>]+(?:[ \t]+\|[ -~]*\|)?")
# One piece made of the usual elements, with no brackets but those of a stereocentre, a pyrrole or a nitro.
_ORDINARY = re.compile(
    r"(?:[BCNOPSFIbcnopslr0-9()=#/\\%-]+|\[(?:C@@?H?|nH|N\+\]\(=O\)\[O-)\]|O=\[N\+\]\(\[O-\]\))*+"
)
_CARBON = re.compile(r"C(?!l)|c")
_INORGANIC_CARBON = frozenset({"O=C=O", "[C-]#[O+]", "O=C(O)O"})
_LABELLED = rdqueries.HasPropQueryAtom("molFileAlias")
_REPEAT_UNITS = frozenset({"SRU", "COP", "MON", "MER", "CRO", "GRA", "MOD", "ANY", "GEN"})


class Structure(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A neutral, single molecule."""

    smiles: str
    note: str = ""
    was_salt: bool = False  # it was written with a counter-ion, or as an ion


class Rejection(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """Why a row gets no estimate."""

    status: Literal["invalid", "unsupported", "filtered"]
    reason: str
    smiles: str = ""  # the standard SMILES of a filtered molecule


NO_STRUCTURE = Rejection("invalid", "no structure given")
_TOO_LARGE = Rejection("unsupported", f"more than {MAX_ATOMS} atoms, hydrogens aside")
_NOT_SMILES = Rejection("invalid", "not a valid SMILES")


def standardize_smiles(text: str) -> Structure | Rejection:
    """Standardise a SMILES or CXSMILES. Standardising the result again changes nothing."""
    text = text.strip()
    if not text:
        return NO_STRUCTURE
    if len(text) > MAX_STRUCTURE_CHARACTERS:
        return Rejection("unsupported", f"longer than {MAX_STRUCTURE_CHARACTERS:,} characters")
    if not _SMILES.fullmatch(text):
        return _NOT_SMILES
    if len(text) > MAX_ATOMS:  # ring perception on a huge graph takes minutes, so count first
        unchecked = Chem.MolFromSmiles(text, _UNCHECKED)
        if unchecked is not None and unchecked.GetNumHeavyAtoms() > MAX_ATOMS:
            return _TOO_LARGE
    mol = Chem.MolFromSmiles(text, _STRICT)
    if mol is None:
        return _why_invalid(Chem.MolFromSmiles(text, _UNCHECKED))
    if _ORDINARY.fullmatch(text) and _CARBON.search(text):
        smiles = Chem.MolToSmiles(mol)
        # A stereocentre short of a neighbour is a radical, and the parser may have separated charges.
        if smiles not in _INORGANIC_CARBON and _is_ordinary(smiles):
            return Structure(smiles)
    return _parent_of(mol)


def standardize_drawing(mol: Chem.Mol) -> Structure | Rejection:
    """Standardise a molecule that was read, unsanitised, from a connection table or an InChI."""
    if mol.GetNumAtoms() == 0:
        return NO_STRUCTURE
    if mol.GetNumHeavyAtoms() > MAX_ATOMS:
        return _TOO_LARGE
    if reason := _unexpanded_label(mol):
        return Rejection("unsupported", reason)
    checked = Chem.Mol(mol)
    if Chem.SanitizeMol(checked, catchErrors=True):
        return _why_invalid(mol)
    Chem.AssignStereochemistry(checked, cleanIt=True, force=True)
    return _parent_of(Chem.RemoveHs(checked))


def _unexpanded_label(mol: Chem.Mol) -> str:
    """RDKit reads an atom labelled Ph or NHBoc as the one atom beneath the label."""
    for atom in mol.GetAtomsMatchingQuery(_LABELLED):
        label = atom.GetProp("molFileAlias")
        if re.sub(r"H\d?(?![a-z])|[^A-Za-z]", "", label) not in ("", atom.GetSymbol()):
            return f"a group is drawn only as the label {label[:20]!r}: expand it"
    return ""


def _is_ordinary(smiles: str) -> bool:
    return "[" not in smiles or _ORDINARY.fullmatch(smiles) is not None


def _parent_of(mol: Chem.Mol) -> Structure | Rejection:
    repeats = any(group.GetProp("TYPE") in _REPEAT_UNITS for group in Chem.GetMolSubstanceGroups(mol))
    if repeats or mol.HasProp("_molLinkNodes"):
        return Rejection("unsupported", "a polymer or a repeating unit, not one molecule")
    try:
        parent = neutral_parent(mol)
    except NoParentError as error:
        return Rejection("unsupported", str(error))
    if "~" in parent.smiles:
        return Rejection("unsupported", "a query structure (a bond has no definite order)")
    if parent.smiles in _INORGANIC_CARBON:
        return Rejection("unsupported", "inorganic")
    notes = [parent.note] if parent.note else []
    if any(group.GetGroupType() != Chem.StereoGroupType.STEREO_ABSOLUTE for group in mol.GetStereoGroups()):
        notes.append("relative stereochemistry: the isomer drawn is used")
    return Structure(parent.smiles, "; ".join(notes), parent.was_salt)


def _why_invalid(unchecked: Chem.Mol | None) -> Rejection:
    if unchecked is None:
        return _NOT_SMILES
    for problem in Chem.DetectChemistryProblems(unchecked):
        if problem.GetType() == "AtomValenceException":
            symbol = unchecked.GetAtomWithIdx(problem.GetAtomIdx()).GetSymbol()
            return Rejection("invalid", f"impossible structure: too many bonds on {symbol}")
    return Rejection("invalid", "impossible structure: aromatic atoms that form no aromatic ring")
