"""Whole-molecule descriptors: only those that cost microseconds."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem
from rdkit.Chem import rdMolDescriptors

from worker.local.atoms import CARBON, FLUORINE, NITROGEN, OXYGEN, SULFUR, Roles
from worker.local.crippen import crippen_descriptors
from worker.local.graphs import SINGLE, Graph


def bulk_descriptors(molecules: Sequence[Chem.Mol], graph: Graph, roles: Roles) -> NDArray[np.float64]:
    """Crippen's LogP first."""
    rows = [
        (
            rdMolDescriptors.CalcTPSA(molecule),
            rdMolDescriptors.CalcExactMolWt(molecule),
            rdMolDescriptors.CalcNumRings(molecule),
            rdMolDescriptors.CalcChi1v(molecule),
            rdMolDescriptors.CalcHallKierAlpha(molecule),
            rdMolDescriptors.CalcLabuteASA(molecule),
        )
        for molecule in molecules
    ]
    # Sums over atoms differ in their last bits with the order of the atoms, which enantiomers need not share.
    return np.column_stack((crippen_descriptors(molecules, graph, roles), rows)).round(7)


def group_counts(graph: Graph, roles: Roles) -> NDArray[np.float64]:
    carbon, nitrogen, oxygen, fluorine, sulfur = (
        graph.element == number for number in (CARBON, NITROGEN, OXYGEN, FLUORINE, SULFUR)
    )
    hydrogens, degree, neutral = graph.hydrogens, graph.degree, graph.charge == 0
    hydroxyl = oxygen & (hydrogens > 0)
    inner = (degree[graph.start] > 1) & (degree[graph.end] > 1)
    rotors = (graph.order == SINGLE) & inner & (graph.in_ring[graph.start] & graph.in_ring[graph.end] == 0)
    per_atom = (
        np.ones(len(degree)),
        hydrogens,
        carbon,
        nitrogen,
        oxygen,
        sulfur,
        fluorine,
        roles.halogen & ~fluorine,
        ~(carbon | nitrogen | oxygen | sulfur | roles.halogen),
        # The skeleton.
        roles.aromatic,
        roles.aromatic & (degree > 2),
        graph.in_ring & ~roles.aromatic,
        carbon & roles.saturated,
        carbon & (hydrogens == 3),
        carbon & (hydrogens == 2),
        carbon & roles.saturated & (degree > 2),
        carbon & roles.double & ~roles.oxo,
        roles.triple,
        graph.over_bonds(rotors) / 2,
        # Oxygen: carbonyls, acids, phenols, ethers.
        roles.oxo,
        hydroxyl,
        hydroxyl & roles.by_oxo,
        hydroxyl & roles.by_aromatic,
        oxygen & (degree == 2),
        # Nitrogen: azines, amides, anilines, imines, amines.
        nitrogen * hydrogens,
        nitrogen & roles.aromatic,
        nitrogen & roles.aromatic & (hydrogens == 0) & (degree == 2),
        nitrogen & roles.by_oxo,
        nitrogen & roles.by_aromatic & ~roles.aromatic & ~roles.by_oxo & neutral,
        nitrogen & roles.double & neutral,
        roles.amine,
        roles.amine * hydrogens,
        # Charges, donors and acceptors.
        graph.charge > 0,
        (nitrogen | oxygen) & (hydrogens > 0),
        nitrogen | oxygen,
    )
    return np.column_stack([graph.over_atoms(amounts) for amounts in per_atom])
