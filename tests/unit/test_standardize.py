import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem

from shared.chemistry.identity import family_of, mirror_image
from shared.chemistry.salts import MINERAL_COUNTER_IONS, ORGANIC_COUNTER_IONS
from shared.chemistry.standardize import MAX_ATOMS, Rejection, Structure, standardize_smiles

PIECES = ["C", "N", "O", "c1ccccc1", "(C)", "(=O)", "[C@H](O)", "[NH2+]", "[O-]", ".", "Cl", "[Na+]", "/C=C/"]
PIECES += ["[S+]([O-])", "[N+](=O)[O-]", "[13CH2]", "[CH2:1]", "*", "[C@@]", "c1cc[nH]c1"]


@pytest.mark.parametrize(
    "salt",
    ["NCCO.Cl", "[NH3+]CCO.[Cl-]", "[NH3+]CCO", "NCCO.NCCO.OS(=O)(=O)O.O", "NCCO.[H+].[Cl-]"]
    + [f"NCCO.{ion}" for ion in MINERAL_COUNTER_IONS | ORGANIC_COUNTER_IONS],
)
def test_a_salt_gives_its_parent_with_a_note(salt):
    result = standardize_smiles(salt)
    assert (result.smiles, result.was_salt) == ("NCCO", True)
    assert result.note


@pytest.mark.parametrize(
    ("text", "smiles", "was_salt"),
    [
        ("CC(=O)O", "CC(=O)O", False),
        ("CC(=O)[O-].[Na+]", "CC(=O)O", True),
        ("CC(=O)O[Na]", "CC(=O)O", True),
        ("CC(=O)[O-].[NH4+]", "CC(=O)O", True),
        ("C1CNCCN1.O.O", "C1CNCCN1", False),
        ("[NH3+]CC(=O)[O-]", "NCC(=O)O", False),
        ("C1=CC=CC=C1N", "Nc1ccccc1", False),
        ("C[S+](C)[O-]", "CS(C)=O", False),
        ("CN(=O)=O", "C[N+](=O)[O-]", False),
        ("[H]N([H])[CH3:7]", "CN", False),
        ("C[N@@H+](CC)CCO", "CCN(C)CCO", True),
        (" OCCN |$;;;$| ", "NCCO", False),
    ],
)
def test_spellings(text, smiles, was_salt):
    result = standardize_smiles(text)
    assert (result.smiles, result.was_salt) == (smiles, was_salt)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("CN(CCO)CCO.C1CNCCN1", "blend"),
        ("NCCO.CO", "blend"),
        ("NCCO.N", "blend"),
        ("CCO.CC(=O)O", "blend"),
        ("C[N+](C)(C)C.[Cl-]", "permanent ion"),
        ("C[N+](C)(C)CC(=O)[O-]", "permanent ion"),
        ("C[n+]1cccc(C(=O)[O-])c1", "permanent ion"),
        ("c1ccccc1[C+](C)C.[Cl-]", "permanent ion"),
        ("N", "inorganic"),
        ("ClCl", "inorganic"),
        ("O=C=O", "inorganic"),
        ("[Na+].[Na+].[O-]C([O-])=O", "inorganic"),
        ("NCCN.[Cu+2]", "metal"),
        ("C[Mg]Br", "metal"),
        ("*CCN", "R group"),
        ("C[C@](N)O", "radical"),
        ("CCCN |Sg:n:1::ht|", "polymer"),
        ("C" * (MAX_ATOMS + 1), "atoms"),
    ],
)
def test_what_is_not_one_neutral_molecule_is_unsupported(text, reason):
    result = standardize_smiles(text)
    assert result.status == "unsupported"
    assert reason in result.reason


@pytest.mark.parametrize("text", ["", "CCO ethanol", "N methyl piperazine", "CC O", "C1CC", "CCOé", "CC\nO"])
def test_bad_text_is_invalid_and_logs_nothing(text, capfd):
    assert standardize_smiles(text).status == "invalid"
    assert capfd.readouterr().err == ""


@given(st.lists(st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join), min_size=20))
def test_standardising_twice_changes_nothing(texts):
    for text in texts:
        if isinstance(result := standardize_smiles(text), Structure):
            assert standardize_smiles(result.smiles) == Structure(result.smiles)
            assert Chem.GetFormalCharge(Chem.MolFromSmiles(result.smiles)) == 0


@given(st.text())
def test_any_text_gets_an_answer(text):
    assert isinstance(standardize_smiles(text), Structure | Rejection)


def test_a_family_holds_stereoisomers_isotopologues_and_tautomers():
    assert family_of("C[C@H](N)CO") == family_of("CC(N)CO") == family_of("[13CH3][C@@H](N)CO")
    assert family_of("O=c1cccc[nH]1") == family_of("Oc1ccccn1")
    assert family_of("CCCCCCCCCCN") != family_of("CCCCCCCCCCCCN")


def test_mirror_images():
    meso = standardize_smiles("C[C@H]1CCC[C@@H](C)N1").smiles
    assert mirror_image("C[C@H](N)CO") == "C[C@@H](N)CO"
    assert mirror_image(meso) == meso
    assert mirror_image("C/C=C/CN") == "C/C=C/CN"
