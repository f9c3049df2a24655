"""What each atom of a graph is, chemically."""

import msgspec
import numpy as np
from numpy.typing import NDArray

from worker.local.graphs import AROMATIC, DOUBLE, SINGLE, TRIPLE, Graph

HYDROGEN, CARBON, NITROGEN, OXYGEN, FLUORINE, SULFUR = 1, 6, 7, 8, 9, 16

Mask = NDArray[np.bool_]


class Roles(msgspec.Struct, frozen=True):
    aromatic: Mask
    double: Mask
    triple: Mask
    saturated: Mask
    halogen: Mask
    oxo: Mask  # bears =O or =S
    by_oxo: Mask  # as the N of an amide, or the OH of an acid
    by_aromatic: Mask
    amine: Mask  # a nitrogen with nothing but saturated carbons on it


def roles_of(graph: Graph) -> Roles:
    def beside(bonds: Mask) -> Mask:
        return graph.over_bonds(bonds) > 0

    element, end = graph.element, graph.end
    aromatic, double, triple = (beside(graph.order == order) for order in (AROMATIC, DOUBLE, TRIPLE))
    saturated = ~(aromatic | double | triple)
    oxo = beside((graph.order == DOUBLE) & np.isin(element, (OXYGEN, SULFUR))[end])
    alkyl = saturated & (element == CARBON)
    return Roles(
        aromatic=aromatic,
        double=double,
        triple=triple,
        saturated=saturated,
        halogen=np.isin(element, (FLUORINE, 17, 35, 53)),
        oxo=oxo,
        by_oxo=beside((graph.order == SINGLE) & oxo[end]),
        by_aromatic=beside(aromatic[end]),
        amine=(element == NITROGEN) & saturated & (graph.charge == 0) & ~beside(~alkyl[end]),
    )
