"""Hashes that name an atom's kind and its surroundings, for all atoms of a graph at once."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from worker.local.graphs import Graph

Labels = NDArray[np.uint64]


def label_of(*columns: NDArray[Any]) -> Labels:
    mixed = np.full(len(columns[0]), 0x9E3779B97F4A7C15, np.uint64)
    for column in columns:
        mixed ^= column.astype(np.uint64)
        mixed *= np.uint64(0xBF58476D1CE4E5B9)
        mixed ^= mixed >> np.uint64(29)
    return mixed


def neighbours(graph: Graph, labels: Labels) -> Labels:
    """For each atom, one label for its bonds and what is at their ends, in any order."""
    sums = np.zeros_like(labels)
    np.add.at(sums, graph.start, label_of(labels[graph.end], graph.order))
    return sums
