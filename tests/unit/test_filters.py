import pytest
from rdkit import Chem

from shared.chemistry.amines import amine_classes, is_aliphatic_amine
from shared.chemistry.filters import Filters
from shared.errors import InputError


@pytest.mark.parametrize(
    ("smiles", "classes"),
    [
        ("NCCO", "primary alkanolamine"),
        ("CC(C)(N)CO", "primary hindered alkanolamine"),
        ("CC(C)N", "primary"),
        ("CC(C)NC", "secondary hindered"),
        ("NCCN1CCNCC1", "primary secondary tertiary polyamine"),
        ("NCc1ccccc1", "primary"),
        ("NCCNC(C)=O", "primary"),
        ("Nc1ccccc1", ""),
        ("CNC(C)=O", ""),
        ("c1ccncc1", ""),
        ("CNN", ""),
        ("CCO", ""),
    ],
)
def test_amine_classes(smiles, classes):
    assert amine_classes(Chem.MolFromSmiles(smiles)) == set(classes.split())


def test_aliphatic_amines():
    amines = ["NCCO", "C1COCCN1", "C=CCN"]
    others = ["NCc1ccccc1", "NCC(=O)O", "N#CCN", "NCC(F)(F)F", "CCO"]
    assert [smiles for smiles in amines + others if is_aliphatic_amine(Chem.MolFromSmiles(smiles))] == amines


@pytest.mark.parametrize(
    ("filters", "reason"),
    [
        (Filters(), None),
        (Filters(min_weight=61, max_weight=62, elements=("C", "n", "O"), require_smarts=("N[H]",)), None),
        (Filters(amine_classes=("tertiary", "primary"), exclude_amine_classes=("secondary",)), None),
        (Filters(min_weight=70), "weight 61.08 is below 70"),
        (Filters(max_weight=60), "weight 61.08 is above 60"),
        (Filters(elements=("C", "N")), "contains O"),
        (Filters(require_smarts=("[OH]", "c")), "lacks c"),
        (Filters(exclude_smarts=("[OH]",)), "matches [OH]"),
        (Filters(amine_classes=("tertiary",)), "amine class is not tertiary"),
        (Filters(exclude_amine_classes=("primary",)), "amine class primary is excluded"),
    ],
)
def test_the_reason_that_ethanolamine_is_filtered(filters, reason):
    filters.check()
    assert filters.reason(Chem.MolFromSmiles("NCCO")) == reason


@pytest.mark.parametrize(
    "filters",
    [
        Filters(require_smarts=("[N",)),
        Filters(exclude_smarts=("N O",)),
        Filters(exclude_smarts=("",)),
        Filters(elements=("Xx",)),
        Filters(amine_classes=("quaternary",)),
        Filters(min_weight=200, max_weight=100),
        Filters(max_weight=float("nan")),
    ],
)
def test_bad_filters_are_refused(filters):
    with pytest.raises(InputError):
        filters.check()
