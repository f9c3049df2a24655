"""Fragments whose contributions add up, as in a group-contribution method, hashed into sparse columns."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, eye_array

from shared.chemistry.fingerprints import Tokens
from worker.local.atoms import CARBON, NITROGEN, OXYGEN, Roles
from worker.local.graphs import Graph
from worker.local.labels import Labels, label_of, neighbours

COLUMNS = 1 << 19
_REACH = 5  # bonds


def fragment_matrices(graph: Graph, roles: Roles, morgan: Tokens) -> tuple[csr_array, ...]:
    """Three kinds: atoms with their neighbours, pairs of atoms, and environments of radius 2."""
    bonding = roles.aromatic + 2 * roles.double + 4 * roles.triple
    atom = label_of(graph.element, graph.hydrogens, graph.charge, bonding, graph.degree)
    group = label_of(atom, roles.by_oxo, roles.by_aromatic)
    centred = (
        atom,
        label_of(group, roles.amine),
        label_of(atom, neighbours(graph, label_of(graph.element, roles.aromatic))),
        label_of(atom, neighbours(graph, label_of(graph.element, bonding, roles.oxo))),
    )
    morgan_owner = np.repeat(np.arange(graph.molecules), morgan.sizes)
    # Blind to the neighbours' hydrogens and rings, these recur more often than Morgan's.
    outline = label_of(graph.element, roles.aromatic, roles.oxo)
    coarse = label_of(
        outline, graph.hydrogens, neighbours(graph, label_of(outline, neighbours(graph, outline)))
    )
    environments = np.concatenate((label_of(morgan.keys >> np.uint64(32)), coarse))
    return (
        _count(np.tile(graph.owner, len(centred)), np.concatenate(centred), graph.molecules),
        _by_occurrence(_count(*_pairs(graph, roles, atom, group), graph.molecules)),
        _count(np.concatenate((morgan_owner, graph.owner)), environments, graph.molecules),
    )


def _pairs(graph: Graph, roles: Roles, atom: Labels, group: Labels) -> tuple[NDArray[np.int64], Labels]:
    hetero = graph.element != CARBON
    polar = np.isin(graph.element, (NITROGEN, OXYGEN))
    kind = label_of(hetero, roles.halogen, polar, polar & (graph.hydrogens > 0))
    setting = label_of(kind, roles.aromatic)
    firsts, labels = [np.arange(len(atom))], [group]

    def add(first: NDArray[Any], label: Labels, *tag: int) -> None:
        firsts.append(first)
        labels.append(label + label_of(*np.array(tag)[:, None]))

    bonds = csr_array((np.ones(len(graph.start), bool), (graph.start, graph.end)), shape=(len(atom),) * 2)
    frontier = reached = eye_array(len(atom), dtype=bool, format="csr")
    for distance in range(1, _REACH + 1):
        frontier = (frontier @ bonds) > reached
        reached = reached + frontier
        one, other = frontier.tocoo().coords
        if distance < _REACH:
            once = one < other
            add(one[once], atom[one[once]] + atom[other[once]], distance, 0)
        one, other = one[hetero[one]], other[hetero[one]]
        add(one, group[one] + setting[other], distance, 1)
        both = hetero[other] & (one < other)
        one, other = one[both], other[both]
        add(one, group[one] + group[other], distance, 2)
        add(one, kind[one] + kind[other], distance, 3)
    return graph.owner[np.concatenate(firsts)], np.concatenate(labels)


def _count(owner: NDArray[np.int64], labels: Labels, molecules: int) -> csr_array:
    cells = owner * COLUMNS + (labels.view(np.int64) & (COLUMNS - 1))
    cells, counts = np.unique(cells, return_counts=True)
    starts = np.searchsorted(cells, np.arange(molecules + 1) * COLUMNS)
    return _matrix(counts, cells, starts)


def _by_occurrence(counts: csr_array) -> csr_array:
    """A column each for the first, second, ... occurrence, since a repeated group counts for less."""
    repeats = counts.data.astype(np.int64)
    ends = np.concatenate(([0], repeats.cumsum()))
    columns = np.repeat(counts.indices - ends[:-1], repeats) + np.arange(ends[-1])
    return _matrix(np.ones(ends[-1], np.float32), columns, ends[counts.indptr])


def _matrix(data: NDArray[Any], columns: NDArray[Any], starts: NDArray[Any]) -> csr_array:
    parts = (data.astype(np.float32), (columns & (COLUMNS - 1)).astype(np.int32), starts.astype(np.int32))
    return csr_array(parts, shape=(len(starts) - 1, COLUMNS))
