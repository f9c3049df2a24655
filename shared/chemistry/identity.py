"""When two standard SMILES are, for some purpose, the same molecule."""

from rdkit import Chem, rdBase

rdBase.DisableLog("rdApp.*")


def family_of(smiles: str) -> str:
    """A key shared by stereoisomers, isotopologues and mobile-hydrogen tautomers."""
    mol = Chem.MolFromSmiles(smiles)
    skeleton: str = Chem.MolToInchiKey(mol, options="/SNon")[:14]
    return skeleton or Chem.MolToSmiles(mol, isomericSmiles=False)  # InChI declines a few structures


def mirror_image(smiles: str) -> str:
    """The standard SMILES of the enantiomer: the molecule's own when it is achiral or meso."""
    if "@" not in smiles:
        return smiles
    mol = Chem.MolFromSmiles(smiles)
    for atom in mol.GetAtoms():
        atom.InvertChirality()
    return str(Chem.CanonSmiles(Chem.MolToSmiles(mol)))
