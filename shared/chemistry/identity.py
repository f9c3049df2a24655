"""When two standard SMILES are, for some purpose, the same molecule."""

from rdkit import Chem, rdBase
from rdkit.Chem.MolStandardize import rdMolStandardize

rdBase.DisableLog("rdApp.*")

_AMIDES = rdMolStandardize.NormalizerFromData(
    "amide\t[O,S;H1:1]-[C:2]=[NX2H0+0:3]>>[*H0:1]=[C:2]-[NH1:3]\n"
    "primary amide\t[O,S;H1:1]-[C:2]=[NH1:3]>>[*H0:1]=[C:2]-[NH2:3]\n",
    rdMolStandardize.CleanupParameters(),
)
_IMIDIC_ACID = Chem.MolFromSmarts("[OH]C=N")  # RDKit scores it above a hydroxamic acid
_TAUTOMERS = rdMolStandardize.TautomerEnumerator()
_TAUTOMERS.SetMaxTautomers(50)
_TAUTOMERS.SetRemoveSp3Stereo(False)
_TAUTOMERS.SetRemoveBondStereo(False)


def family_of(smiles: str) -> str:
    """A key shared by stereoisomers, isotopologues and mobile-hydrogen tautomers."""
    mol = Chem.MolFromSmiles(smiles)
    skeleton: str = Chem.MolToInchiKey(mol, options="/SNon")[:14]
    return skeleton or Chem.MolToSmiles(mol, isomericSmiles=False)  # InChI declines a few structures


def usual_tautomer(smiles: str) -> str:
    """The likeliest of the tautomers that share one InChI, which does not say where a mobile hydrogen is."""
    mol = Chem.MolFromSmiles(smiles)
    inchi = Chem.MolToInchi(mol)
    mol = _AMIDES.normalize(mol)  # first, since a peptide has too many tautomers to list
    forms = [mol, *_TAUTOMERS.Enumerate(mol)]
    forms.sort(key=lambda form: (form.HasSubstructMatch(_IMIDIC_ACID), -_TAUTOMERS.ScoreTautomer(form)))
    for form in forms:
        written: str = Chem.CanonSmiles(Chem.MolToSmiles(form))
        if Chem.MolToInchi(Chem.MolFromSmiles(written)) == inchi:
            return written
    return smiles


def mirror_image(smiles: str) -> str:
    """The standard SMILES of the enantiomer: the molecule's own when it is achiral or meso."""
    if "@" not in smiles:
        return smiles
    mol = Chem.MolFromSmiles(smiles)
    for atom in mol.GetAtoms():
        atom.InvertChirality()
    return str(Chem.CanonSmiles(Chem.MolToSmiles(mol)))
