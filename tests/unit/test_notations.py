import csv
import subprocess
import sys
from pathlib import Path

import pytest
from chemicals.identifiers import search_chemical
from rdkit import Chem

from shared.chemistry.names import abbreviations
from shared.chemistry.notations import resolve

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("text", "smiles"),
    [
        ("MDEA", "CN(CCO)CCO"),
        ("amp", "CC(C)(N)CO"),
        ("DETA", "NCCNCCN"),
        ("DEA", "OCCNCCO"),
        ("2-MPZ", "CC1CNCCN1"),
        ("Ethanolamine (MEA)", "NCCO"),
        ("TEA (triethylamine)", "CCN(CC)CC"),
        ("\u03b2-alanine", "NCCC(=O)O"),
        ("CAS No. 141-43-5", "NCCO"),
        ("[141-43-5]", "NCCO"),
        ('="141-43-5"', "NCCO"),
        ("ETHANOLAMINE", "NCCO"),
        ("thiophenol", "Sc1ccccc1"),
        ("urea", "NC(N)=O"),
        ("141-43-5", "NCCO"),
        ("141\u201343\u20135", "NCCO"),
        ("ethanolamine hydrochloride", "NCCO"),
        ("HZAXFHJVJLSVMW-UHFFFAOYSA-N", "NCCO"),
    ],
)
def test_a_name_says_what_it_resolved_to(text, smiles):
    result = resolve(text, "name")
    assert result.smiles == smiles
    assert "resolved to" in result.note


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("TEA", "triethanolamine (OCCN(CCO)CCO) or triethylamine"),
        ("DIPA", "diisopropylamine"),
        ("DMF", "too short"),
        ("NBS", "among names"),
        ("CO", "carbon monoxide"),
        ("xylene", "which isomer"),
        ("diaminopropane", "which isomer"),
        ("MDEA (piperazine)", "known name"),
        ("polyethylene glycol", "polymer"),
        ("petroleum ether", "mixture"),
        ("control", "no structure"),
        ("141-43-6", "check digit"),
        ("1975-04-07", "date"),
        ("unobtainamine", "known name"),
    ],
)
def test_a_doubtful_name_is_refused(text, reason):
    assert reason in resolve(text, "name").reason


def test_text_that_is_also_a_smiles_follows_its_column():
    assert resolve("CO", "smiles").smiles == "CO"


@pytest.mark.parametrize(
    "smiles", ["C[C@H](N)CO", "C/C=C/CN", "CC(N)=O", "CNC(C)=O", "O=c1cccc[nH]1", "CC(=O)NO", "NC(N)=S"]
)
def test_an_inchi_or_a_molfile_gives_the_same_structure_as_the_smiles(smiles):
    mol = Chem.MolFromSmiles(smiles)
    assert resolve(Chem.MolToInchi(mol)).smiles == resolve(Chem.MolToMolBlock(mol)).smiles == smiles


def test_a_drawing_that_leaves_the_structure_open_is_refused():
    molfile = Chem.MolToMolBlock(Chem.MolFromSmiles("NCCO"))

    def labelled(label):
        return resolve(molfile.replace("M  END", f"A    1\n{label}\nM  END"))

    assert "'NHBoc'" in labelled("NHBoc").reason
    assert labelled("NH2").smiles == labelled("H2N").smiles == labelled("N1").smiles == "NCCO"
    for order in "5678":
        assert "query" in resolve(molfile.replace("  1  2  1", f"  1  2  {order}")).reason


def test_abbreviations_and_examples_agree_with_the_catalogue():
    examples = list(csv.DictReader((ROOT / "examples/amines.csv").read_text().splitlines()))
    named = [(meaning.name, meaning.smiles) for meanings in abbreviations().values() for meaning in meanings]
    for name, smiles in named + [(row["name"], row["smiles"]) for row in examples]:
        assert Chem.CanonSmiles(search_chemical(name).smiles) == smiles, name


def test_the_manual_lists_every_abbreviation():
    manual = (ROOT / "docs/files.md").read_text(encoding="utf-8")
    for abbreviation, meanings in abbreviations().items():
        (line,) = [
            line for line in manual.splitlines() if line.startswith("|") and f"`{abbreviation}`" in line
        ]
        assert all(meaning.name in line for meaning in meanings)


def test_smiles_and_abbreviations_do_not_load_the_catalogue():
    script = (
        "import sys; from producer.files.molecules import typed_molecules;"
        "list(typed_molecules(['NCCO', 'C1CC', 'not_a_smiles', 'MEA']).blocks());"
        "sys.exit('chemicals' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
