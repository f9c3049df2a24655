"""The seeded draws of an evaluation: folds, pairs and bootstrap resamples."""

import heapq
import math
import random
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from shared.method.error_law import Floats
from shared.method.evaluation_scores import Contest, Measure
from shared.method.metrics import average

Metric = Callable[[Floats, Floats, Floats], Floats]  # of the truth, the answers and the weights

PAIRS_PER_ROUND = 80
_RESAMPLES = 1000
_RESAMPLES_AT_ONCE = 100
_FEWEST_TO_TELL = 10  # a bootstrap of fewer items is not to be believed


def assign_folds(families: Sequence[str], folds: int, seed: int) -> list[int]:
    """Number each molecule's fold from 1. A family stays together, and the largest are placed first."""
    sizes = Counter(families)
    names = sorted(sizes)
    random.Random(seed).shuffle(names)
    loads = [(0, fold) for fold in range(1, folds + 1)]
    fold_of = {}
    for family in sorted(names, key=lambda name: -sizes[name]):
        load, fold_of[family] = loads[0]
        heapq.heapreplace(loads, (load + sizes[family], fold_of[family]))
    return [fold_of[family] for family in families]


def sample_pairs(
    folds: Sequence[int], values: Sequence[float], rounds: int, seed: int
) -> list[list[tuple[int, int]]]:
    """Positions of untied pairs within a fold. A pair returns only after all the others have had a turn."""
    order = sorted(range(len(values)), key=lambda position: (folds[position], values[position]))
    keys = [(folds[position], values[position]) for position in order]
    # In this order a molecule's higher partners are one stretch, so pairs can be numbered without a list.
    end_of_tie = {key: place + 1 for place, key in enumerate(keys)}
    end_of_fold = {fold: place + 1 for place, (fold, _) in enumerate(keys)}
    first_number = np.cumsum([0, *(end_of_fold[key[0]] - end_of_tie[key] for key in keys)])
    total = int(first_number[-1])
    size = min(PAIRS_PER_ROUND, total)
    rng = random.Random(seed)
    deck = rng.sample(range(total), min(total, rounds * size))

    def pair(number: int) -> tuple[int, int]:
        place = int(np.searchsorted(first_number, number, side="right")) - 1
        lower, higher = order[place], order[end_of_tie[keys[place]] + number - first_number[place]]
        return (lower, higher) if rng.random() < 0.5 else (higher, lower)

    return [[pair(deck[(turn * size + draw) % len(deck)]) for draw in range(size)] for turn in range(rounds)]


def plain(number: ArrayLike) -> float | None:
    """A result as JSON can hold it."""
    value = float(np.asarray(number))
    return value if math.isfinite(value) else None


class Bootstrap:
    """Resamples families of molecules, since pairs that share a molecule share its error."""

    def __init__(self, families: Sequence[Sequence[str]], seed: int) -> None:
        """`families` holds, for each item, the family of its molecule or those of its two."""
        names = sorted({name for item in families for name in item})
        number = {name: position for position, name in enumerate(names)}
        members = [[number[item[0]], number[item[-1]]] for item in families]
        self._first, self._second = np.array(members, dtype=int).reshape(-1, 2).T
        rng = np.random.default_rng(random.Random(seed).getrandbits(64))
        draws = [rng.integers(max(len(names), 1), size=len(names)) for _ in range(_RESAMPLES)]
        self._counts = np.array([np.bincount(draw, minlength=len(names)).astype(np.uint8) for draw in draws])

    def mean_metric(
        self, metric: Metric, truth: Floats, answers: Sequence[Floats], counted: ArrayLike = True
    ) -> Measure | None:
        """The mean of a metric over several sets of answers, in which NaN is no answer."""
        known = [(np.nan_to_num(said), np.isfinite(said) & np.asarray(counted)) for said in answers]

        def statistic(weights: Floats) -> Floats:
            return np.asarray(np.mean([metric(truth, said, weights * used) for said, used in known], axis=0))

        return self.measure(statistic)

    def measure(self, statistic: Callable[[Floats], Floats]) -> Measure | None:
        """`statistic` takes weights for the items, one row a resample. None when it is not defined."""
        value = plain(statistic(np.ones((1, len(self._first))))[0])
        if value is None:
            return None
        batches = np.split(self._counts, _RESAMPLES // _RESAMPLES_AT_ONCE)
        results = np.concatenate([statistic(self._weights(counts.astype(float))) for counts in batches])
        low, high = np.nanquantile(np.append(results, value), [0.025, 0.975])
        return Measure(value, float(low), float(high))

    def _weights(self, counts: Floats) -> Floats:
        return counts[:, self._first] * np.where(self._first == self._second, 1.0, counts[:, self._second])


def contest(strategy: str, gains: Floats, bootstrap: Bootstrap) -> Contest:
    """`gains` is how much better than the local estimate each item was answered, or NaN to leave it out."""
    counted = np.isfinite(gains)
    items = int(counted.sum())
    gain = bootstrap.measure(lambda weights: average(np.nan_to_num(gains), weights * counted))
    if gain is None or items < _FEWEST_TO_TELL or gain.low <= 0 <= gain.high:
        return Contest(strategy, items, gain, "too few to tell")
    return Contest(strategy, items, gain, "panel" if gain.low > 0 else "local")
