"""Many molecules as one graph in arrays, so that features are computed a block at a time."""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray
from rdkit import Chem
from rdkit.Chem import rdMolDescriptors

AROMATIC, SINGLE, DOUBLE, TRIPLE = 3, 2, 4, 6  # bond orders, doubled


class Graph(msgspec.Struct, frozen=True):
    """One entry for each atom, or for each bond in each direction."""

    molecules: int
    owner: NDArray[np.int64]  # the atom's molecule
    element: NDArray[np.int64]
    hydrogens: NDArray[np.int64]
    charge: NDArray[np.int64]
    in_ring: NDArray[np.int64]
    degree: NDArray[np.int64]
    start: NDArray[np.int64]
    end: NDArray[np.int64]
    order: NDArray[np.int64]

    def over_bonds(self, amounts: NDArray[Any]) -> NDArray[Any]:
        """For each atom, the sum over the bonds that start at it."""
        return np.bincount(self.start, amounts, len(self.owner))

    def over_atoms(self, amounts: NDArray[Any]) -> NDArray[Any]:
        """For each molecule, the sum over its atoms."""
        return np.bincount(self.owner, amounts, self.molecules)


def graph_of(molecules: Sequence[Chem.Mol]) -> Graph:
    invariants: list[int] = []
    sizes, cells, orders = [], [], []
    for molecule in molecules:
        adjacency = Chem.GetAdjacencyMatrix(molecule, True)
        bonded = (adjacency != 0).ravel().nonzero()[0]
        sizes.append(len(adjacency))
        cells.append(bonded)
        orders.append(adjacency.take(bonded))
        invariants += rdMolDescriptors.GetConnectivityInvariants(molecule)
    first_atom = np.cumsum(sizes) - sizes
    owner = np.repeat(np.arange(len(sizes)), sizes)
    bond_owner = np.repeat(np.arange(len(sizes)), [len(bonded) for bonded in cells])
    start, end = np.divmod(np.concatenate(cells), np.array(sizes)[bond_owner]) + first_atom[bond_owner]

    # Asking RDKit atom by atom is slow, so one atom speaks for all that share its invariant.
    _, examples, kind = np.unique(np.array(invariants), return_index=True, return_inverse=True)
    atoms = [molecules[owner[i]].GetAtomWithIdx(int(i - first_atom[owner[i]])) for i in examples]
    facts = [  # the invariant counts a bonded deuterium as a hydrogen, so these must too
        (atom.GetAtomicNum(), atom.GetTotalNumHs(True), atom.GetFormalCharge(), atom.IsInRing())
        for atom in atoms
    ]
    element, hydrogens, charge, in_ring = (column[kind] for column in np.array(facts, np.int64).T)
    degree = np.bincount(start, minlength=len(owner))
    order = (2 * np.concatenate(orders)).astype(np.int64)
    return Graph(len(sizes), owner, element, hydrogens, charge, in_ring, degree, start, end, order)
