import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem, DataStructs
from rdkit.Chem import rdFingerprintGenerator

from shared.cases.similarity import SimilarityIndex

MORGAN = rdFingerprintGenerator.GetMorganGenerator(radius=2)
LINKS = ["C", "CC", "N", "O", "C(C)", "C(=O)", "c1ccc(cc1)", "C1CCN(CC1)", "c1cc([nH]c1)", "[C@H](F)"]
molecules = st.lists(st.sampled_from(LINKS), max_size=6).map(lambda p: Chem.CanonSmiles(f"C{''.join(p)}C"))


def by_rdkit(query, cases, limit, above):
    target, *others = (MORGAN.GetSparseCountFingerprint(Chem.MolFromSmiles(s)) for s in [query, *cases])
    ranked = sorted(enumerate(DataStructs.BulkTanimotoSimilarity(target, others)), key=lambda hit: -hit[1])
    return [hit for hit in ranked if hit[1] > above][:limit]


@given(st.lists(molecules, max_size=40), molecules, st.integers(0, 8), st.sampled_from([0.0, 0.1, 0.5]))
def test_agrees_with_rdkit(cases, query, limit, above):
    assert SimilarityIndex(cases).nearest([query], limit, above) == [by_rdkit(query, cases, limit, above)]


def test_agrees_with_rdkit_when_most_environments_are_rare():
    cases = [Chem.CanonSmiles(f"C{a}{b}{c}C") for a in LINKS for b in LINKS for c in LINKS]
    queries = [*cases[::37], "ClC(Cl)Cl", "NCCO"]
    assert SimilarityIndex(cases).nearest(queries, 6, 0.1) == [by_rdkit(q, cases, 6, 0.1) for q in queries]


def test_homologues_are_ordered_by_length():
    index = SimilarityIndex(["C" * carbons + "N" for carbons in (18, 12, 9, 8)])
    [hits] = index.nearest(["CCCCCCCCN"], 4, 0.1)
    assert [position for position, _ in hits] == [3, 2, 1, 0]
    assert hits[0][1] == 1.0 > hits[1][1]


@pytest.mark.parametrize(("cases", "queries", "expected"), [([], ["CCN"], [[]]), (["CCN"], [], [])])
def test_nothing_to_compare(cases, queries, expected):
    assert SimilarityIndex(cases).nearest(queries, 3, 0.1) == expected
