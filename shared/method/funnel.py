"""Plan a screen's paid stages: whom the panel is asked about, and which pairs it compares at the cut."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from shared.method.error_law import Floats, chance_within
from shared.method.opinions import Vote
from shared.method.pair_calibration import vote_margins
from shared.method.selection import Beliefs, Flags, Goal, Selection, chance_of_goal, select

Positions = NDArray[np.intp]

_LAST_ROUND = 10
_SMALLEST_ROUND = 64
_NEGLIGIBLE = 0.002  # a smaller chance of changing sides is not worth a call
_TOLERANCE = 0.02  # settled: the changes of side still expected are this share of the short list
_ASKS_PER_PLACE, _SPARE_ASKS = 8.5, 50
# Local errors may be this many times their stated sd on a library unlike the cases. That is allowed
# for as long as the panel has seen only this share of the library.
_CAUTION, _CAUTIOUS_SHARE = 3.0, 0.02
_MOST_CONTENDERS = 200
_PAIR_WEIGHT = 0.5  # all the votes on a pair count as this many independent comparisons


def ask_limit(goal: Goal, beliefs: Beliefs, sd_after: Floats) -> tuple[int, int]:
    """How many molecules the panel is expected to be asked about, and the most that it will be."""
    asked = np.zeros(len(beliefs.value), dtype=bool)
    doubtful = len(_doubtful(goal, beliefs, asked, sd_after))
    places = goal.places(len(asked))
    ceiling = len(asked) if places is None else int(_ASKS_PER_PLACE * places) + _SPARE_ASKS
    # Answers move the cut, which can put molecules in doubt that looked safe.
    room = math.ceil(1.5 * doubtful) + _SPARE_ASKS if doubtful else 0
    at_most = min(room, ceiling, int(((beliefs.sd > 0) & beliefs.qualified).sum()))
    return min(doubtful, at_most), at_most


def next_round(
    goal: Goal, beliefs: Beliefs, asked: Flags, sd_after: Floats, round_number: int, limit: int
) -> Positions:
    """Whom to ask about in this round (counted from 1), the most doubtful first. Empty when settled."""
    room = limit - int(asked.sum())
    if room <= 0 or round_number > _LAST_ROUND:
        return np.empty(0, dtype=np.intp)
    doubtful = _doubtful(goal, beliefs, asked, sd_after)[:room]
    # Early rounds take a part only, since their answers show where the cut really lies.
    rounds_to_share = max(1, 5 - round_number)
    return doubtful[: max(_SMALLEST_ROUND, math.ceil(len(doubtful) / rounds_to_share))]


def _doubtful(goal: Goal, beliefs: Beliefs, asked: Flags, sd_after: Floats) -> Positions:
    """The molecules whose answers would settle the selection, the most doubtful first."""
    selection = select(goal, beliefs)
    is_open = ~asked & (beliefs.sd > 0) & beliefs.qualified
    tolerated = _TOLERANCE * int(selection.selected.sum())
    if goal.window is not None and goal.places(len(asked)) is not None:
        doubt = _doubt_among_likeliest(goal, beliefs, selection, is_open, sd_after)
        return _enough_to_settle(doubt * is_open, tolerated)

    def doubt_if(sd: Floats) -> Floats:
        # An answer may move a value by its whole error. Values that have had theirs stay put.
        chance = chance_of_goal(goal, Beliefs(beliefs.value, sd * is_open, beliefs.eligible))
        return np.where(selection.selected, 1 - chance, chance * beliefs.eligible) * is_open

    doubt = doubt_if(beliefs.sd)
    doubtful = _enough_to_settle(doubt, tolerated)
    spare = int(_CAUTIOUS_SHARE * len(asked)) - int(asked.sum())
    if len(doubtful) >= spare:
        return doubtful
    cautious = min(spare, len(_enough_to_settle(doubt_if(_CAUTION * beliefs.sd), tolerated)))
    return np.argsort(-doubt, kind="stable")[: min(max(len(doubtful), cautious), np.count_nonzero(doubt))]


def _enough_to_settle(doubt: Floats, tolerated: float) -> Positions:
    candidates = np.flatnonzero(doubt >= _NEGLIGIBLE)
    candidates = candidates[np.argsort(-doubt[candidates], kind="stable")]
    still_expected = np.cumsum(doubt[candidates][::-1])
    return candidates[: np.count_nonzero(still_expected > tolerated)]


def _doubt_among_likeliest(
    goal: Goal, beliefs: Beliefs, selection: Selection, is_open: Flags, sd_after: Floats
) -> Floats:
    """Any molecule inside the window will do, so outsiders matter only as far as places are badly held."""
    selected, chance = selection.selected, selection.p_selected
    doubt = np.where(selected, 1 - chance_of_goal(goal, beliefs), 0.0)
    low, high = goal.window or (None, None)
    half_width = math.inf if low is None or high is None else (high - low) / 2
    at_best = chance_within(0.0, sd_after, -half_width, half_width) * beliefs.eligible
    weakest = chance[selected].min(initial=1.0) if selected.sum() == goal.places(len(chance)) else 0.0
    challengers = np.flatnonzero(is_open & ~selected & (at_best > weakest + _TOLERANCE))
    challengers = challengers[np.argsort(selection.rank[challengers])]
    # Enough challengers that those found inside could replace the selected that are not.
    needed = np.cumsum(chance[challengers]) - chance[challengers] < 2 * (1 - chance[selected]).sum()
    doubt[challengers[needed]] = chance[challengers[needed]] * (1 - weakest)
    return doubt


def pair_limit(goal: Goal, molecules: int) -> int:
    """The most pairs that `pairs_at_cut` gives. An order says nothing about a window, so that has none."""
    places = goal.places(molecules)
    if goal.window is not None or places is None or places >= molecules:
        return 0
    return min(max(8, places // 4), _MOST_CONTENDERS, molecules)


def pairs_at_cut(goal: Goal, beliefs: Beliefs, asked: Flags) -> list[tuple[int, int]]:
    """Pair each contender inside the short list with two just outside it."""
    per_side = pair_limit(goal, len(asked)) // 2
    if not per_side:
        return []
    selection = select(goal, beliefs)
    chance = chance_of_goal(goal, beliefs)
    open_to_doubt = asked & (beliefs.sd > 0) & beliefs.qualified
    inside = np.flatnonzero(open_to_doubt & selection.selected & (chance < 0.9))
    outside = np.flatnonzero(open_to_doubt & ~selection.selected & (chance > 0.1))
    inside = inside[np.argsort(-selection.rank[inside])][:per_side]
    outside = outside[np.argsort(selection.rank[outside])][:per_side]
    if not len(inside) or not len(outside):
        return []
    pairs = {
        (int(inside[place % len(inside)]), int(outside[(place + step) % len(outside)]))
        for place in range(max(len(inside), len(outside)))
        for step in (0, 1)
    }
    return sorted(pairs)


def merge_comparisons(beliefs: Beliefs, comparisons: Sequence[tuple[int, int, Sequence[Vote]]]) -> Beliefs:
    """Move the compared values by a Bradley-Terry fit. In each vote, `a` is the first position.

    The voters are the models that gave the values, and they repeat their errors. So the votes on a
    pair count for little however many they are, and no sd shrinks.
    """
    import choix

    leads = sorted(
        (first, second, math.fsum(margins.values()) / len(margins))
        for first, second, votes in comparisons
        if (margins := vote_margins(votes))
    )
    compared = np.unique([lead[:2] for lead in leads]).astype(np.intp)
    value, sd = beliefs.value[compared], beliefs.sd[compared]
    if not sd.any():
        return beliefs
    # Each estimate enters as games against a fixed opponent, as many as carry the same information.
    unit = max(float(np.median(sd[sd > 0])), float(np.ptp(value)) / 10)
    strength = (value - np.median(value)) / unit
    expected = 1 / (1 + np.exp(-strength))
    games = (unit / np.maximum(sd, unit / 100)) ** 2 / (expected * (1 - expected))
    wins = np.zeros((len(compared) + 1, len(compared) + 1))
    wins[:-1, -1], wins[-1, :-1] = games * expected, games * (1 - expected)
    for first, second, lead in leads:
        row, column = np.searchsorted(compared, (first, second))
        wins[row, column] += _PAIR_WEIGHT * (1 + lead) / 2
        wins[column, row] += _PAIR_WEIGHT * (1 - lead) / 2
    fitted = choix.ilsr_pairwise_dense(wins, initial_params=np.append(strength, 0.0), max_iter=1000, tol=1e-6)
    merged = beliefs.value.copy()
    merged[compared] += np.where(sd > 0, unit * (fitted[:-1] - fitted[-1] - strength), 0.0)
    return Beliefs(merged, beliefs.sd, beliefs.eligible)
