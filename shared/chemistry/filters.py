"""The first, free stage of a screen: which molecules are worth an estimate at all."""

from functools import cache

import msgspec
from rdkit import Chem
from rdkit.Chem import rdMolDescriptors

from shared.chemistry.amines import AMINE_CLASSES, amine_classes
from shared.errors import InputError

_ELEMENTS = {Chem.GetPeriodicTable().GetElementSymbol(number): number for number in range(1, 119)}


class Filters(msgspec.Struct, frozen=True):
    """Conditions on the neutral parent. A molecule must meet all that are set."""

    min_weight: float | None = None  # g/mol
    max_weight: float | None = None
    elements: tuple[str, ...] = ()  # the only ones allowed; hydrogen always is
    require_smarts: tuple[str, ...] = ()  # every one must match
    exclude_smarts: tuple[str, ...] = ()
    amine_classes: tuple[str, ...] = ()  # any one is enough
    exclude_amine_classes: tuple[str, ...] = ()

    def check(self) -> None:
        for weight in (self.min_weight, self.max_weight):
            if weight is not None and not weight >= 0:
                raise InputError(f"{weight:g} is not a molecular weight. Give a positive number, in g/mol.")
        if self.min_weight is not None and self.max_weight is not None and self.min_weight > self.max_weight:
            raise InputError(
                f"The least weight, {self.min_weight:g}, is above the greatest, {self.max_weight:g}."
            )
        for symbol in self.elements:
            if symbol.capitalize() not in _ELEMENTS:
                raise InputError(f"{symbol!r} is not an element. Give symbols, such as C,N,O,Cl.")
        for smarts in self.require_smarts + self.exclude_smarts:
            _pattern(smarts)
        for name in self.amine_classes + self.exclude_amine_classes:
            if name not in AMINE_CLASSES:
                raise InputError(f"{name!r} is not an amine class. Choose from {', '.join(AMINE_CLASSES)}.")

    def reason(self, mol: Chem.Mol) -> str | None:
        """Why the molecule is filtered out, or None when it passes."""
        if self.min_weight is not None or self.max_weight is not None:
            weight = rdMolDescriptors._CalcMolWt(mol)  # Descriptors.MolWt, without its slow import
            if self.min_weight is not None and weight < self.min_weight:
                return f"weight {weight:.2f} is below {self.min_weight:g}"
            if self.max_weight is not None and weight > self.max_weight:
                return f"weight {weight:.2f} is above {self.max_weight:g}"
        if self.elements and (match := mol.GetSubstructMatch(_other_element(self.elements))):
            return f"contains {mol.GetAtomWithIdx(match[0]).GetSymbol()}"
        for smarts in self.require_smarts:
            if not mol.HasSubstructMatch(_pattern(smarts), useChirality=True):
                return f"lacks {smarts}"
        for smarts in self.exclude_smarts:
            if mol.HasSubstructMatch(_pattern(smarts), useChirality=True):
                return f"matches {smarts}"
        if self.amine_classes or self.exclude_amine_classes:
            classes = amine_classes(mol)
            if self.amine_classes and classes.isdisjoint(self.amine_classes):
                return f"amine class is not {' or '.join(self.amine_classes)}"
            for name in self.exclude_amine_classes:
                if name in classes:
                    return f"amine class {name} is excluded"
        return None


@cache
def _pattern(smarts: str) -> Chem.Mol:
    # RDKit would take what follows a space for a title, and match on the first part alone.
    pattern = Chem.MolFromSmarts(smarts.strip()) if len(smarts.split()) == 1 and smarts.isascii() else None
    if pattern is None:
        raise InputError(f"{smarts!r} is not a valid SMARTS pattern.")
    return Chem.MergeQueryHs(pattern)  # so that N[H] matches, though hydrogens are implicit


@cache
def _other_element(allowed: tuple[str, ...]) -> Chem.Mol:
    numbers = [1, *(_ELEMENTS[symbol.capitalize()] for symbol in allowed)]
    return Chem.MolFromSmarts(f"[{';'.join(f'!#{number}' for number in numbers)}]")
