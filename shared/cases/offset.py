"""Finds a shift that new measurements share, the usual sign of LogD or of another unit."""

import random
from collections.abc import Sequence
from statistics import median

from rdkit import Chem
from rdkit.Chem import rdMolDescriptors

from shared.cases.case import Case
from shared.cases.similarity import SimilarityIndex
from shared.cases.view import CaseView
from shared.settings.properties import Property

_FEWEST, _SAMPLE = 5, 300
_SAME_SIDE = 0.8


def shared_offset(prop: Property, library: CaseView, new: Sequence[Case]) -> float | None:
    """Each value is set against its nearest case's, moved by the baseline's difference. That needs no fit."""
    if len(new) < _FEWEST or not library.cases:
        return None
    sample = random.Random(0).sample(new, min(len(new), _SAMPLE))
    nearest = SimilarityIndex([case.smiles for case in library.cases]).nearest(
        [case.smiles for case in sample], 1, 0.0
    )
    offsets = [
        _beyond_baseline(prop, case) - _beyond_baseline(prop, library.cases[position])
        for case, hits in zip(sample, nearest, strict=True)
        for position, _ in hits
    ]
    if len(offsets) < _FEWEST:
        return None
    typical = median(offsets)
    on_its_side = sum(offset * typical > 0 for offset in offsets) / len(offsets)
    return typical if abs(typical) > prop.close and on_its_side >= _SAME_SIDE else None


def _beyond_baseline(prop: Property, case: Case) -> float:
    baseline: float = (
        rdMolDescriptors.CalcCrippenDescriptors(Chem.MolFromSmiles(case.smiles))[0] if prop.baseline else 0.0
    )
    return case.value - baseline
