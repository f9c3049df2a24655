"""The histogram of a campaign's values, with its cut and some well-known amines. Places are percentages."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shared.campaigns.spec import Screen
from shared.cases.view import CaseView
from shared.chemistry.names import abbreviations
from shared.chemistry.standardize import Structure, standardize_smiles

REFERENCE_AMINES = ("MEA", "DEA", "MDEA", "AMP", "PZ", "TEOA", "BZA")
_LABEL_WIDTH = 26  # what a label takes of a telephone's screen


class Mark(NamedTuple):
    label: str
    value: float
    name: str = ""


class Bar(NamedTuple):
    low: float
    high: float
    total: int
    selected: int


class Distribution(NamedTuple):
    low: float
    high: float
    bars: list[Bar]
    ticks: list[float]
    cuts: list[Mark]
    references: list[Mark]

    def place(self, value: float) -> float:
        return round(100 * (value - self.low) / (self.high - self.low), 2)

    def lanes(self) -> list[int]:
        """How far below the axis each reference's label goes: under those that it would run into."""
        places = [self.place(mark.value) for mark in self.references]
        lanes: list[int] = []
        for n in reversed(range(len(places))):
            crowded = bool(lanes) and places[n + 1] - places[n] < _LABEL_WIDTH
            lanes.append(lanes[-1] + 1 if crowded else 0)
        return lanes[::-1]


def reference_amines(view: CaseView) -> list[Mark]:
    """Those that have a measurement, lowest first."""
    marks = []
    for label in REFERENCE_AMINES:
        [meaning] = abbreviations()[label]
        structure = standardize_smiles(meaning.smiles)
        if isinstance(structure, Structure) and (case := view.find(structure.smiles)):
            marks.append(Mark(label, case.value, meaning.name))
    return sorted(marks, key=lambda mark: mark.value)


def cuts_of(screen: Screen | None, selected_values: NDArray[np.float64]) -> list[Mark]:
    if screen and screen.window:
        return [
            Mark(label, end)
            for label, end in zip(("from", "to"), screen.window, strict=True)
            if end is not None
        ]
    if screen and len(selected_values):
        return [Mark("cut", float(selected_values.max() if screen.bottom else selected_values.min()))]
    return []


def distribution_of(
    values: NDArray[np.float64],
    selected_values: NDArray[np.float64],
    cuts: Sequence[Mark],
    references: Sequence[Mark],
) -> Distribution:
    """There must be at least one value. A window's end far from all of them is left off."""
    ends = [values.min(), values.max(), *(mark.value for mark in references)]
    span = float(np.ptp(ends)) or 1.0
    cuts = [cut for cut in cuts if min(ends) - span <= cut.value <= max(ends) + span]
    ends += [cut.value for cut in cuts]
    width = _round_step(max(float(np.ptp(ends)), span) / min(90, 20 + 3 * math.sqrt(len(values))))
    edges = np.arange(math.floor(min(ends) / width) - 1, math.floor(max(ends) / width) + 3) * width
    totals, chosen = (np.histogram(each, edges)[0].tolist() for each in (values, selected_values))
    bars = [Bar(*bar) for bar in zip(edges.tolist(), edges[1:].tolist(), totals, chosen, strict=False)]
    low, high = bars[0].low, bars[-1].high
    step = _round_step((high - low) / 10)
    ticks = [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]
    return Distribution(low, high, bars, ticks, list(cuts), list(references))


def _round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(factor * power for factor in (1, 2, 2.5, 5, 10) if factor * power >= least)
