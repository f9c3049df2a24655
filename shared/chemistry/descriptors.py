"""The surface facts that a model is given about each molecule of a pair."""

from functools import lru_cache

from rdkit import Chem
from rdkit.Chem import rdMolDescriptors


@lru_cache(maxsize=4096)
def weight_and_polar_area(smiles: str) -> tuple[float, float]:
    molecule = Chem.MolFromSmiles(smiles)
    return round(rdMolDescriptors._CalcMolWt(molecule), 1), round(rdMolDescriptors.CalcTPSA(molecule), 1)
