"""Choose a screen's short list from what is believed about each molecule, and say how sure that is."""

import math

import msgspec
import numpy as np
from numpy.typing import NDArray

from shared.method.error_law import Floats, chance_positive, chance_within

__all__ = ["Beliefs", "Goal", "Selection", "chance_within", "select"]

Flags = NDArray[np.bool_]

_BISECTIONS = 24
_BLOCK = 1 << 15  # molecules at a time, so that temporary arrays stay in the processor's cache


class Goal(msgspec.Struct, frozen=True):
    """The best `count` or `share` (0 to 1), all inside `window`, or with both, the likeliest inside it."""

    count: int | None = None
    share: float | None = None
    bottom: bool = False
    window: tuple[float | None, float | None] | None = None  # JSON writes an infinite end as None, too

    def places(self, molecules: int) -> int | None:
        """The length of the short list, or None when the window alone decides."""
        if self.count is not None:
            return min(self.count, molecules)
        if self.share is not None:
            return min(max(1, math.floor(self.share * molecules + 0.5)), molecules)
        return None


class Beliefs(msgspec.Struct, frozen=True):
    value: Floats
    sd: Floats  # 0 for a measurement
    eligible: Floats  # the probability that the requirements on other properties hold

    @property
    def qualified(self) -> Flags:
        """Only a molecule at least as likely to meet the requirements as not can be selected."""
        return self.eligible >= 0.5


class Selection(msgspec.Struct, frozen=True):
    selected: Flags
    p_selected: Floats  # the probability that measuring everything would select the molecule
    rank: NDArray[np.int64]  # from 1, the selected first


def select(goal: Goal, beliefs: Beliefs) -> Selection:
    molecules = len(beliefs.value)
    places = goal.places(molecules)
    chance = chance_of_goal(goal, beliefs) * beliefs.eligible
    selected = np.zeros(molecules, dtype=bool)
    if goal.window is None:
        merit = _oriented(goal, beliefs)
        # Requirements put two properties in play, and only the probability weighs one against the other.
        keys = (-merit,) if (beliefs.eligible == 1).all() else (-merit, -chance)
        allowed = beliefs.qualified
    else:
        merit = chance
        keys = (-chance,)
        allowed = chance > 0.5 if places is None else beliefs.qualified & (chance > 0)
    order = np.lexsort(keys)
    selected[order[allowed[order]][:places]] = True
    rank = np.empty(molecules, dtype=np.int64)
    rank[np.lexsort((-merit, ~allowed, ~selected))] = np.arange(1, molecules + 1)
    return Selection(selected, chance, rank)


def chance_of_goal(goal: Goal, beliefs: Beliefs) -> Floats:
    """The probability that each molecule's true value is inside the window, or beyond the true cut."""
    if goal.window is not None:
        return chance_within(beliefs.value, beliefs.sd, *goal.window)
    places = goal.places(len(beliefs.value))
    if places is None or beliefs.eligible.sum() <= places:
        return np.ones(len(beliefs.value))
    return _chance_beyond_cut(_oriented(goal, beliefs), beliefs, places)


def _oriented(goal: Goal, beliefs: Beliefs) -> Floats:
    return -beliefs.value if goal.bottom else beliefs.value


def _chance_beyond_cut(merit: Floats, beliefs: Beliefs, places: int) -> Floats:
    """The true cut is taken to lie where `places` eligible molecules are expected beyond it."""
    blocks = [slice(start, start + _BLOCK) for start in range(0, len(merit), _BLOCK)]

    def beyond(cut: float) -> Floats:
        return np.concatenate([chance_positive(merit[block] - cut, beliefs.sd[block]) for block in blocks])

    def expected(chance: Floats) -> float:
        return float((chance * beliefs.eligible).sum())

    margin = 10 * float(beliefs.sd.max()) + 1
    low, high = float(merit.min()) - margin, float(merit.max()) + margin
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        low, high = (middle, high) if expected(beyond(middle)) > places else (low, middle)
    # Measurements right at the cut share the places that are left.
    generous, strict = beyond(low), beyond(high)
    jump = expected(generous) - expected(strict)
    left = min(max((places - expected(strict)) / jump, 0.0), 1.0) if jump > 0 else 0.0
    return strict + left * (generous - strict)
