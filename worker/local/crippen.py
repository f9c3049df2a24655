"""Crippen's LogP and molar refractivity, as RDKit gives them but many times faster.

RDKit matches over a hundred patterns against each molecule. An atom's type depends only on its close
surroundings, and those recur, so RDKit is asked once about each.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem
from rdkit.Chem import rdMolDescriptors

from worker.local.atoms import HYDROGEN, OXYGEN, Roles
from worker.local.graphs import Graph
from worker.local.labels import Labels, label_of, neighbours

_contributions: dict[int, NDArray[np.float64]] = {}  # of an atom with its hydrogens, by its surroundings


def crippen_descriptors(molecules: Sequence[Chem.Mol], graph: Graph, roles: Roles) -> NDArray[np.float64]:
    """A row for each molecule: LogP, then refractivity."""
    labels = _surroundings(graph, roles)
    distinct, examples, kind = np.unique(labels, return_index=True, return_inverse=True)
    for label, owner in zip(distinct.tolist(), graph.owner[examples].tolist(), strict=True):
        if label not in _contributions:
            atoms = slice(*np.searchsorted(graph.owner, (owner, owner + 1)))
            _contributions.update(zip(labels[atoms].tolist(), _ask_rdkit(molecules[owner]), strict=True))
    by_atom = np.array([_contributions[label] for label in distinct.tolist()])[kind]
    return np.column_stack([graph.over_atoms(column) for column in by_atom.T])


def _surroundings(graph: Graph, roles: Roles) -> Labels:
    """Crippen's patterns reach one bond from most atoms, two from oxygen, and three from a deuterium."""
    labels = label_of(graph.element, roles.aromatic, graph.hydrogens, graph.charge, graph.degree)
    reach = np.select([graph.element == HYDROGEN, graph.element == OXYGEN], [3, 2], 1)
    wanted = labels.copy()
    for bonds in range(1, reach.max() + 1):
        labels = label_of(labels, neighbours(graph, labels))
        wanted[reach == bonds] = labels[reach == bonds]
    return wanted


def _ask_rdkit(molecule: Chem.Mol) -> NDArray[np.float64]:
    """Each atom's contribution, with those of its implicit hydrogens."""
    count, complete = molecule.GetNumAtoms(), Chem.AddHs(molecule)
    parts = np.array(rdMolDescriptors._CalcCrippenContribs(complete))
    bearers = Chem.GetAdjacencyMatrix(complete)[:count, count:]
    contributions: NDArray[np.float64] = parts[:count] + bearers @ parts[count:]
    return contributions
