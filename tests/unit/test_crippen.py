import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem
from rdkit.Chem import rdMolDescriptors

from shared.cases.defaults import default_cases
from shared.chemistry.fingerprints import parse_standard
from shared.settings.properties import built_in_properties
from worker.local.atoms import roles_of
from worker.local.crippen import crippen_descriptors
from worker.local.graphs import graph_of

# Joined at random, they make atoms that differ only at the far end of a pattern.
ENDS = ["[2H]O", "O", "N", "C", "F", "[2H]N", "O=C", "[O-][N+](=O)", "c1ccccc1", "N#C", "C[Si](C)(C)", "S"]
LINKS = ["C", "C(=O)", "C(=N)", "C(=S)", "C=C", "O", "N", "S", "S(=O)", "c2ccncc2", "C2CC2", "P(=O)(O)"]


def assert_as_rdkit(smiles):
    molecules = [parse_standard(each) for each in smiles]
    graph = graph_of(molecules)
    expected = [rdMolDescriptors.CalcCrippenDescriptors(Chem.MolFromSmiles(each)) for each in smiles]
    np.testing.assert_allclose(crippen_descriptors(molecules, graph, roles_of(graph)), expected, atol=1e-9)


def test_the_default_cases_get_rdkits_values():
    assert_as_rdkit([case.smiles for case in default_cases(built_in_properties()["logp"])])


def test_a_deuterium_is_typed_by_what_lies_three_bonds_away():
    assert_as_rdkit(["[2H]OC(C)=O", "[2H]OC(C)=[Se]", "[2H]OC(C)=C", "[2H]OC(C)=P"])


@given(st.lists(st.tuples(st.sampled_from(ENDS), st.lists(st.sampled_from(LINKS), max_size=3)), min_size=1))
def test_any_surroundings_get_rdkits_values(chains):
    assert_as_rdkit([Chem.CanonSmiles(end + "".join(links)) for end, links in chains])
