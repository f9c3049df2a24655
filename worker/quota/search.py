"""Finds a provider's real limits from its refusals. Pure functions.

The search starts open: its rate climbs for as long as it holds calls back. When refusals pile up it blames
either the rate or the number of calls in flight, stays just under what the provider accepted, and after a
while probes upward again, ever faster. Refusals that go on while it stays under are noise, which it learns
to put up with.
"""

import msgspec
from msgspec.structs import replace

_CLIMB_PER_CALL = 2.5  # calls a second; this doubles the rate every 0.3 s
_MOST_OVER_USED = 4.0  # the rate climbs no further than this many times what is used
_HOLD = 0.93  # of the rate found
_FIRST_PATIENCE, _MOST_PATIENCE = 25, 400  # calls between a cut and the next probe
_SETTLING_SECONDS = 1.0  # until calls made before a cut have left a per-second window
_SAFE_PROGRESS = 0.7
_LIMIT_GONE_PROGRESS = 3.0

# Two cumulative sums: each refusal adds 1, and each call takes away the share that is tolerated.
_WALL, _WALL_TOLERANCE = 2.7, 0.3  # four refusals in a row
_UNEASE, _UNEASE_TOLERANCE = 2.5, 0.012


class Search(msgspec.Struct, frozen=True, array_like=True):
    rate: float  # calls a second
    slots: int | None = None
    found_rate: float | None = None  # at most one of the two is set
    found_slots: int | None = None
    patience: float = 0.0
    progress: float = 0.0  # calls held back since the cut, over patience; probing starts near 1
    cut_at: float = 0.0
    climbed_at: float = 0.0
    wall: float = 0.0
    unease: float = 0.0
    lowest_refused: int = 0  # calls in flight, at the start of a call, among the refusals now counted
    highest_answered: float = 0.0  # likewise among recent answers, bar outliers
    safe_calls: float = 0.0
    safe_refusals: float = 0.0

    @property
    def is_open(self) -> bool:
        return self.found_rate is None and self.found_slots is None

    @property
    def noise(self) -> float:
        """The share of calls that are refused whatever we do."""
        return min(0.25, self.safe_refusals / (self.safe_calls + 20))

    @property
    def hit_wall(self) -> bool:
        return self.wall >= _WALL + 10 * self.noise

    @property
    def must_cut(self) -> bool:
        return self.hit_wall or self.unease >= _UNEASE + 40 * self.noise

    def is_safe(self, at: float) -> bool:
        return not self.is_open and self.progress < _SAFE_PROGRESS and at > self.cut_at + _SETTLING_SECONDS


def after_start(search: Search, at: float, *, paced: bool, last_slot: bool, used_rate: float) -> Search:
    """`paced`: the search's rate held this call back. `last_slot`: it fills the search's slots."""
    if search.wall or search.unease:
        wall = max(0.0, search.wall - _WALL_TOLERANCE)
        unease = max(0.0, search.unease - _UNEASE_TOLERANCE - 1.5 * search.noise)
        search = replace(search, wall=wall, unease=unease)
    if search.is_safe(at):
        fading = 0.997
        calls, refusals = search.safe_calls * fading + 1, search.safe_refusals * fading
        search = replace(search, safe_calls=calls, safe_refusals=refusals)
    if paced and search.found_rate is None and search.rate < _MOST_OVER_USED * used_rate:
        search = replace(search, rate=search.rate + _CLIMB_PER_CALL, climbed_at=at)
    held_back = last_slot if search.found_rate is None else paced
    if search.is_open or not held_back or at < search.cut_at + _SETTLING_SECONDS:
        return search
    return _probing(search, search.progress + 1 / search.patience)


def _probing(search: Search, progress: float) -> Search:
    if progress > _LIMIT_GONE_PROGRESS:
        return replace(search, slots=None, found_rate=None, found_slots=None, patience=0.0, progress=0.0)
    reach = progress**4
    if search.found_slots is not None:
        slots = search.found_slots + int(reach * max(1, search.found_slots / 20))
        return replace(search, progress=progress, slots=slots)
    assert search.found_rate is not None
    return replace(search, progress=progress, rate=search.found_rate * (_HOLD + (1 - _HOLD) * reach))


def after_answer(search: Search, in_flight: int) -> Search:
    gap = in_flight - search.highest_answered
    return replace(search, highest_answered=search.highest_answered + gap * (0.25 if gap > 0 else 0.005))


def after_refusal(search: Search, started: float, in_flight: int, *, told_to_wait: bool) -> Search:
    counting = search.wall or search.unease
    # Scattered refusals must not end the first climb, unless each of them costs a pause.
    climbing = search.is_open and started < search.climbed_at + 0.5 and not told_to_wait
    return replace(
        search,
        wall=search.wall + 1,
        unease=search.unease + (not climbing),
        lowest_refused=min(search.lowest_refused, in_flight) if counting else in_flight,
        safe_refusals=search.safe_refusals + (search.is_safe(started) and search.wall < 1),
    )


def cut(search: Search, now: float, accepted_rate: float) -> Search:
    """Slots are to blame if calls were refused only with more in flight than answered calls had."""
    patience = min(_MOST_PATIENCE, max(_FIRST_PATIENCE, 2.5 * search.patience))
    search = replace(search, patience=patience)
    if search.lowest_refused > search.highest_answered + 0.25:
        slots = search.lowest_refused
        search = replace(search, found_rate=None, found_slots=slots, patience=max(patience, 2 * slots))
        return _restarted(search, now)
    rate = min(accepted_rate, search.rate * (0.85 if search.hit_wall else 1.0))
    return found(search, now, rate, window=1.0)


def found(search: Search, now: float, rate: float, window: float) -> Search:
    """The provider accepts this rate, and counts calls over this many seconds."""
    patience = max(search.patience, _FIRST_PATIENCE, 2 * rate * window)
    return _restarted(replace(search, slots=None, found_slots=None, found_rate=rate, patience=patience), now)


def _restarted(search: Search, now: float) -> Search:
    return _probing(replace(search, cut_at=now, wall=0.0, unease=0.0), 0.0)
