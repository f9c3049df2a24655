"""Amine classes as solvent chemists use them: amide, aniline and aromatic nitrogens do not count."""

from rdkit import Chem

AMINE_CLASSES = ("primary", "secondary", "tertiary", "hindered", "alkanolamine", "polyamine")

_query = Chem.MolFromSmarts
_AMINE_NITROGEN = "NX3+0;!H3;!$(N~[!#1;!$([CX4])])"
_AMINE = _query(f"[{_AMINE_NITROGEN}]")
_PATTERNS = {
    "primary": _query(f"[{_AMINE_NITROGEN};H2]"),
    "secondary": _query(f"[{_AMINE_NITROGEN};H1]"),
    "tertiary": _query(f"[{_AMINE_NITROGEN};H0]"),
    # Sartori and Savage: NH2 on a tertiary carbon, or NH on a secondary or tertiary one.
    "hindered": _query(f"[{_AMINE_NITROGEN};$([NH2]C([#6])([#6])[#6]),$([NH1]C([#6])[#6])]"),
    "alkanolamine": _query("[OX2H][CX4]"),
}
_NOT_ALIPHATIC_AMINE = _query(
    "[a,!#1&!#6&!#7&!#8,!+0,$([#7,#8]=,#*),$([#7,#8]~[#7,#8]),$([#7][#6]=,#*),$([#7][#6][#7,#8])]"
)


def amine_classes(mol: Chem.Mol) -> frozenset[str]:
    """Every class that the molecule belongs to; empty when it is no amine."""
    nitrogens = len(mol.GetSubstructMatches(_AMINE))
    if not nitrogens:
        return frozenset()
    classes = {name for name, pattern in _PATTERNS.items() if mol.HasSubstructMatch(pattern)}
    return frozenset(classes | {"polyamine"} if nitrogens > 1 else classes)


def is_secondary_amine(mol: Chem.Mol) -> bool:
    """Whether it has the NH that forms a stable nitrosamine."""
    return bool(mol.HasSubstructMatch(_PATTERNS["secondary"]))


def is_aliphatic_amine(mol: Chem.Mol) -> bool:
    """An amine of C, H, N and O, with no aromatic ring and no other group but alcohol, ether, C=C or C#C."""
    return bool(mol.HasSubstructMatch(_AMINE)) and not mol.HasSubstructMatch(_NOT_ALIPHATIC_AMINE)
