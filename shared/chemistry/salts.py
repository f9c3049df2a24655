"""The neutral parent of a salt, hydrate or ion. Anything else with several parts is refused, never cut."""

from functools import cache

import msgspec
from rdkit import Chem
from rdkit.Chem import rdqueries
from rdkit.Chem.MolStandardize import rdMolStandardize

# Neutral forms, without stereochemistry. These go whatever the parent is.
MINERAL_COUNTER_IONS = {
    "F": "fluoride",
    "Cl": "chloride",
    "Br": "bromide",
    "I": "iodide",
    "O=S(=O)(O)O": "sulfate",
    "O=S(O)O": "sulfite",
    "NS(=O)(=O)O": "sulfamate",
    "O=[N+]([O-])O": "nitrate",
    "O=NO": "nitrite",
    "O=P(O)(O)O": "phosphate",
    "[O-][Cl+3]([O-])([O-])O": "perchlorate",
    "O=C(O)O": "carbonate",
    "OB(O)O": "borate",
    "F[B-](F)(F)F": "tetrafluoroborate",
    "F[P-](F)(F)(F)(F)F": "hexafluorophosphate",
}
METAL_COUNTER_IONS = {
    "Li": "lithium",
    "Na": "sodium",
    "K": "potassium",
    "Rb": "rubidium",
    "Cs": "caesium",
    "Mg": "magnesium",
    "Ca": "calcium",
    "Sr": "strontium",
    "Ba": "barium",
}
# These go only beside a base: alone they are the molecule, and beside ethanol they are part of a blend.
ORGANIC_COUNTER_IONS = {
    "O=CO": "formate",
    "CC(=O)O": "acetate",
    "CCC(=O)O": "propionate",
    "O=C(O)C(F)(F)F": "trifluoroacetate",
    "O=C(O)CO": "glycolate",
    "CC(O)C(=O)O": "lactate",
    "O=C(O)C(=O)O": "oxalate",
    "O=C(O)CC(=O)O": "malonate",
    "O=C(O)CCC(=O)O": "succinate",
    "O=C(O)CCCCC(=O)O": "adipate",
    "O=C(O)C=CC(=O)O": "maleate or fumarate",
    "O=C(O)CC(O)C(=O)O": "malate",
    "O=C(O)C(O)C(O)C(=O)O": "tartrate",
    "O=C(O)CC(O)(CC(=O)O)C(=O)O": "citrate",
    "O=C(O)C(O)C(O)C(O)C(O)CO": "gluconate",
    "O=C(O)c1ccccc1": "benzoate",
    "O=C(O)c1ccccc1O": "salicylate",
    "O=C(O)c1cc2ccccc2c(Cc2c(O)c(C(=O)O)cc3ccccc23)c1O": "pamoate",
    "CS(=O)(=O)O": "mesylate",
    "CCS(=O)(=O)O": "esylate",
    "O=S(=O)(O)CCO": "isethionate",
    "COS(=O)(=O)O": "methyl sulfate",
    "O=S(=O)(O)C(F)(F)F": "triflate",
    "O=S(=O)(O)c1ccccc1": "besylate",
    "Cc1ccc(S(=O)(=O)O)cc1": "tosylate",
    "O=S(=O)(O)c1ccc2ccccc2c1": "napsylate",
    "CC1(C)C2CCC1(CS(=O)(=O)O)C(=O)C2": "camsylate",
    "O=[N+]([O-])c1cc([N+](=O)[O-])c(O)c([N+](=O)[O-])c1": "picrate",
    "N#CS": "thiocyanate",
}

_PERMANENT_ION = "a permanent ion, which has no neutral form"

_query = Chem.MolFromSmarts
_WILDCARD = _query("[#0]")
_FOREIGN = _query("[!#6;!#7;!#8;!#1;!#5;!#9;!#14;!#15;!#16;!#17;!#33;!#34;!#35;!#52;!#53]")
_CARBON = _query("[#6]")
_CHARGED = _query("[!+0]")
_COMPLEX_FLUORIDE = _query("[B-,P-](F)(F)(F)F")  # takes no proton
_PROTONATED = _query("[#7+;!H0;!$(*~[-])]")
_UNPAIRED = rdqueries.NumRadicalElectronsGreaterQueryAtom(0)
_IONIC_BOND = _query(f"[{','.join(METAL_COUNTER_IONS)}]-[#7,#8,#16,F,Cl,Br,I]")
_BETAINE = _query("[$([NX4+,PX4+;H0;!$(*~[!#6]);!$(*~[-])]),$([O-][C,S,P]=O)]")
_AMINOXYL = _query("[OX1+0]-[NX3]")
_BASE = _query("[#7+0;!$(N#*);!$(N-[C,S,P]=O)]")
_ACID = _query("[OX2H,SX2H;$(*-*=[O,S]),$(*-a)]")
_UNCHARGER = rdMolStandardize.Uncharger()
# RDKit's stock rules go the other way, which would give DMSO two standard forms.
_OXIDES = rdMolStandardize.NormalizerFromData(
    "sulfone\t[S+2:1]([O-:2])[O-:3]>>[S+0:1](=[O+0:2])=[O+0:3]\n"
    "oxide\t[#15,#16,#34;+1:1]-[O-:2]>>[*+0:1]=[O+0:2]\n"
    "azide\t[N-:1]-[N+:2]#[N:3]>>[N+0:1]=[N+:2]=[N-:3]\n"
    "diazo\t[C-:1]-[N+:2]#[N:3]>>[C+0:1]=[N+:2]=[N-:3]\n",
    rdMolStandardize.CleanupParameters(),
)


class NoParentError(Exception):
    """The structure is not one neutral organic molecule, nor a salt of one. The message says why."""


class Parent(msgspec.Struct, frozen=True):
    smiles: str
    note: str
    was_salt: bool


class _Part(msgspec.Struct, frozen=True):
    """One connected piece, neutralised as far as protons allow."""

    mol: Chem.Mol
    smiles: str
    flat: str  # without stereochemistry and isotopes
    written_charge: int
    was_protonated: bool


def neutral_parent(mol: Chem.Mol) -> Parent:
    if mol.HasSubstructMatch(_WILDCARD):
        raise NoParentError("a fragment or generic structure (it has * or an R group)")
    if not mol.HasSubstructMatch(_CARBON):
        raise NoParentError("inorganic")
    counter_ions: list[str] = []
    if mol.HasSubstructMatch(_FOREIGN):
        mol, counter_ions = _without_metal_ions(mol)
    pieces = Chem.GetMolFrags(mol, asMols=True) if len(Chem.GetMolFrags(mol)) > 1 else [mol]
    parts = [_neutralised(piece) for piece in pieces]
    parent = _choose_parent(parts)
    _check_molecule(parent.mol)

    others = [part for part in parts if part.smiles != parent.smiles]
    water = [part for part in others if part.flat == "O" and not part.written_charge]
    counter_ions += [
        _counter_ion_name(part, parent) for part in others if part not in water and part.smiles != "[H+]"
    ]
    is_ion = any(part.written_charge for part in parts)
    notes = []
    if counter_ions:
        notes.append(f"neutral parent of the {' and '.join(dict.fromkeys(counter_ions))} salt")
    elif is_ion:
        notes.append("neutral form of the ion")
    elif len(parts) - len(others) > 1:
        notes.append("identical parts merged")
    elif parent.was_protonated:
        notes.append("neutral form of the zwitterion")
    if water:
        notes.append("water removed")
    return Parent(parent.smiles, "; ".join(notes), bool(counter_ions) or is_ion)


def _without_metal_ions(mol: Chem.Mol) -> tuple[Chem.Mol, list[str]]:
    """Remove alkali and alkaline-earth ions, also where the salt is drawn with a bond, as in CO[Na]."""
    edited = Chem.RWMol(mol)
    for metal, partner in mol.GetSubstructMatches(_IONIC_BOND):
        edited.RemoveBond(metal, partner)
        atom = edited.GetAtomWithIdx(partner)
        atom.SetFormalCharge(atom.GetFormalCharge() - 1)
    names = []
    for (index,) in sorted(mol.GetSubstructMatches(_FOREIGN), reverse=True):
        atom = edited.GetAtomWithIdx(index)
        if atom.GetSymbol() not in METAL_COUNTER_IONS or atom.GetDegree():
            raise NoParentError(f"a metal complex or other compound of {atom.GetSymbol()}")
        names.append(METAL_COUNTER_IONS[atom.GetSymbol()])
        edited.RemoveAtom(index)
    if Chem.SanitizeMol(edited, catchErrors=True):
        raise NoParentError("a metal complex")
    return edited.GetMol(), names


def _neutralised(mol: Chem.Mol) -> _Part:
    charge = Chem.GetFormalCharge(mol)
    edited = mol.HasSubstructMatch(_CHARGED) and not mol.HasSubstructMatch(_COMPLEX_FLUORIDE)
    protonated = edited and mol.HasSubstructMatch(_PROTONATED)
    if edited:
        atoms = mol.GetNumAtoms(onlyExplicit=False)
        mol = _UNCHARGER.uncharge(_OXIDES.normalize(mol))
        protons_gained = mol.GetNumAtoms(onlyExplicit=False) - atoms
        if protons_gained != Chem.GetFormalCharge(mol) - charge:  # RDKit gives a carbocation a hydride
            raise NoParentError(_PERMANENT_ION)
    smiles = Chem.MolToSmiles(mol)
    if ":" in smiles:
        mol = Chem.Mol(mol)
        for atom in mol.GetAtoms():
            atom.SetAtomMapNum(0)
        smiles, edited = Chem.MolToSmiles(mol), True
    if edited or "@" in smiles:  # parsing again drops stereocentres that only a proton or a label made
        mol = Chem.MolFromSmiles(smiles)
        if mol is None:
            raise NoParentError("an ion with no neutral form")
        smiles = Chem.MolToSmiles(mol)
    has_labels = any(mark in smiles for mark in "[/\\")
    flat = Chem.MolToSmiles(mol, isomericSmiles=False) if has_labels else smiles
    return _Part(mol, smiles, flat, charge, protonated)


def _choose_parent(parts: list[_Part]) -> _Part:
    minerals, acids = _canonical_tables()
    organic = {
        part.smiles: part
        for part in parts
        if part.flat not in minerals and part.mol.HasSubstructMatch(_CARBON)
    }
    if not organic:
        raise NoParentError("inorganic")
    candidates = list(organic.values())
    if len(candidates) > 1:
        candidates = [part for part in candidates if part.flat not in acids]
        if len(candidates) != 1 or not _is_base(candidates[0]):
            for part in candidates:
                _check_molecule(part.mol)
            raise NoParentError(
                f"a blend, or a salt of two organic parts ({len(organic)} different molecules): "
                "give each its own row"
            )
    return candidates[0]


def _is_base(part: _Part) -> bool:
    return part.written_charge > 0 or part.mol.HasSubstructMatch(_BASE)


def _check_molecule(mol: Chem.Mol) -> None:
    if Chem.GetFormalCharge(mol) or mol.HasSubstructMatch(_BETAINE):
        raise NoParentError(_PERMANENT_ION)
    if len(mol.GetAtomsMatchingQuery(_UNPAIRED)) > len(mol.GetSubstructMatches(_AMINOXYL)):
        raise NoParentError("a radical (an atom in brackets may be short of hydrogens)")


def _counter_ion_name(part: _Part, parent: _Part) -> str:
    minerals, acids = _canonical_tables()
    if name := minerals.get(part.flat) or acids.get(part.flat):
        return name
    if part.flat == "O":
        return "hydroxide" if part.written_charge < 0 else "hydronium"
    if part.flat == "N" and (parent.written_charge < 0 or parent.mol.HasSubstructMatch(_ACID)):
        return "ammonium"
    raise NoParentError(f"a blend or adduct with {part.smiles}, which is not a listed counter-ion")


@cache
def _canonical_tables() -> tuple[dict[str, str], dict[str, str]]:
    """The tables keyed as this version of RDKit writes SMILES."""
    minerals, acids = (
        {Chem.CanonSmiles(smiles): name for smiles, name in table.items()}
        for table in (MINERAL_COUNTER_IONS, ORGANIC_COUNTER_IONS)
    )
    return minerals, acids
