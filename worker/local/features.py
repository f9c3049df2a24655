"""Everything that the estimate knows about a molecule. None of it depends on stereochemistry."""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from shared.chemistry.amines import is_aliphatic_amine
from shared.chemistry.fingerprints import Tokens, morgan_counts, parse_standard, tokens_of
from worker.local.atoms import roles_of
from worker.local.descriptors import bulk_descriptors, group_counts
from worker.local.fragments import fragment_matrices
from worker.local.graphs import graph_of

_BLOCK = 500
_HEAVIEST_ELEMENT = 118


class Features(msgspec.Struct, frozen=True):
    """A row for each molecule."""

    descriptors: NDArray[np.float64]
    fragments: tuple[csr_array, ...]
    atoms: NDArray[np.float64]  # hydrogens aside
    crippen: NDArray[np.float64]
    amine: NDArray[np.bool_]
    elements: NDArray[np.bool_]  # a column for each atomic number

    def take(self, rows: NDArray[Any]) -> "Features":
        fragments = tuple(matrix[rows] for matrix in self.fragments)
        rest = (self.atoms, self.crippen, self.amine, self.elements)
        return Features(self.descriptors[rows], fragments, *(column[rows] for column in rest))


def featurize(smiles: Sequence[str]) -> tuple[Features, Tokens]:
    """The features and Morgan tokens of one or more standard SMILES."""
    blocks = [_featurize_block(smiles[start : start + _BLOCK]) for start in range(0, len(smiles), _BLOCK)]
    features, tokens = zip(*blocks, strict=True)

    def joined(parts: Sequence[Any], field: str) -> NDArray[Any]:
        return np.concatenate([getattr(part, field) for part in parts])

    fragments = tuple(vstack(kind) for kind in zip(*(each.fragments for each in features), strict=True))
    rest = (joined(features, field) for field in ("atoms", "crippen", "amine", "elements"))
    return (
        Features(joined(features, "descriptors"), fragments, *rest),
        Tokens(joined(tokens, "keys"), joined(tokens, "sizes")),
    )


def _featurize_block(smiles: Sequence[str]) -> tuple[Features, Tokens]:
    molecules = [parse_standard(each) for each in smiles]
    fingerprints = [morgan_counts(molecule) for molecule in molecules]
    tokens = tokens_of(fingerprints)
    graph = graph_of(molecules)
    roles = roles_of(graph)
    bulk = bulk_descriptors(molecules, graph, roles)
    asymmetry = np.array([len(each) for each in fingerprints]) / tokens.sizes

    amine = (graph.over_atoms(roles.amine) > 0) & (graph.over_atoms(roles.aromatic | roles.oxo) == 0)
    amine[amine] = [is_aliphatic_amine(molecules[row]) for row in np.flatnonzero(amine)]
    elements = np.zeros((len(molecules), _HEAVIEST_ELEMENT + 1), bool)
    elements[graph.owner, graph.element] = True
    features = Features(
        descriptors=np.column_stack((np.sqrt(group_counts(graph, roles)), bulk, asymmetry)),
        fragments=fragment_matrices(graph, roles, tokens),
        atoms=np.bincount(graph.owner).astype(np.float64),
        crippen=bulk[:, 0],
        amine=amine,
        elements=elements,
    )
    return features, tokens
