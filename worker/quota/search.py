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
_LOWEST_RATE = 1 / 60
_HOLD = 0.93  # of the rate found
_FIRST_PATIENCE, _MOST_PATIENCE = 12, 400  # calls between a cut and the next probe
_UNEARNED_PATIENCE_SECONDS = 20
_SETTLING_SECONDS = 1.0  # until calls made before a cut have left a per-second window
_SAFE_PROGRESS = 0.7  # up to here the rate is clearly under the one found
_ACQUITTING_CALLS = 8  # accepted beyond the slots found
_FEWEST_CALLS = 40  # accepted in the last minute; with fewer, scattered refusals say nothing
_FAR_PROGRESS = 2.0  # about twice the limit found
_LIMIT_GONE_PROGRESS = 3.0  # five times the limit found, or more

# Two cumulative sums: each refusal adds 1, and each call takes away the share that is tolerated.
_WALL, _WALL_TOLERANCE = 2.7, 0.3  # four refusals in a row
_UNEASE, _UNEASE_TOLERANCE = 2.5, 0.012


class Load(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """The other calls when one starts."""

    in_flight: int = 0
    last_second: float = 0.0


class Search(msgspec.Struct, frozen=True, array_like=True):
    rate: float  # calls a second
    slots: int | None = None
    found_rate: float | None = None  # at most one of the two is set
    found_slots: int | None = None
    patience: float = 0.0
    progress: float = 0.0  # calls held back since the cut, over patience; probing starts near 1
    cut_at: float = 0.0
    climbed_at: float = 0.0
    wall: float = 0.0  # rises when most calls are refused
    unease: float = 0.0  # rises when more are refused than noise explains
    refused_at: Load = Load()  # the lightest among the refusals now counted
    highest_answered: float = 0.0  # calls in flight at the start of recent answered calls, bar outliers
    beyond_slots: int = 0  # calls started well past found_slots, less three times those refused
    last_cut: Load = Load()  # the slots and the rate that the last cut had to choose between
    safe_calls: float = 0.0  # fading counts, taken under the rate found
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

    @property
    def is_holding(self) -> bool:
        return self.found_rate is not None and self.progress < _SAFE_PROGRESS

    def is_beyond_slots(self, load: Load) -> bool:
        return self.found_slots is not None and load.in_flight >= self.found_slots + self.found_slots // 6

    def is_safe(self, at: float) -> bool:
        return self.is_holding and at > self.cut_at + _SETTLING_SECONDS


def after_start(search: Search, at: float, load: Load, *, paced: bool) -> Search:
    """`paced`: the search's rate held this call back."""
    if search.wall or search.unease:
        wall = max(0.0, search.wall - _WALL_TOLERANCE)
        unease = max(0.0, search.unease - _UNEASE_TOLERANCE - 1.5 * search.noise)
        search = replace(search, wall=wall, unease=unease)
    if search.is_safe(at):
        fading = 0.997
        calls, refusals = search.safe_calls * fading + 1, search.safe_refusals * fading
        search = replace(search, safe_calls=calls, safe_refusals=refusals)
    leeway = 10 if search.is_open else 0.5
    if paced and search.found_rate is None and search.rate < _MOST_OVER_USED * (load.last_second + leeway):
        search = replace(search, rate=search.rate + _CLIMB_PER_CALL, climbed_at=at)
    if search.is_beyond_slots(load):
        # With slow calls, finding the slots innocent by probing alone would take minutes.
        piling_up = load.in_flight > max(search.last_cut.in_flight + 1, load.last_second)
        if piling_up and search.beyond_slots >= _ACQUITTING_CALLS:
            return blame_rate_instead(search, at)
        search = replace(search, beyond_slots=search.beyond_slots + 1)
    held_back = paced if search.slots is None else load.in_flight + 1 >= search.slots
    if search.is_open or not held_back or at < search.cut_at + _SETTLING_SECONDS:
        return search
    haste = 1.0
    if not search.is_holding:  # the cut was likely needless if there is noise, or calls pass beyond it
        haste += 40 * search.noise + min(3, max(0, search.beyond_slots) // 2)
    return _probing(search, search.progress + haste / search.patience)


def _probing(search: Search, progress: float) -> Search:
    if progress > _LIMIT_GONE_PROGRESS:
        return replace(search, slots=None, found_rate=None, found_slots=None, patience=0.0, progress=0.0)
    reach = progress**4
    if search.found_slots is not None:
        slots = search.found_slots + int(reach * max(1, search.found_slots / 20))
        return replace(search, progress=progress, slots=slots)
    assert search.found_rate is not None
    # Dipping by the supposed noise makes it vanish, if it was really a rate still too high.
    hold = _HOLD - search.noise / 2
    return replace(search, progress=progress, rate=search.found_rate * (hold + (1 - hold) * reach))


def after_answer(search: Search, started: float, in_flight: int) -> Search:
    if search.slots and started < search.cut_at:  # its count of calls in flight held doomed ones
        return search
    gap = in_flight - search.highest_answered
    return replace(search, highest_answered=search.highest_answered + gap * (0.25 if gap > 0 else 0.005))


def after_refusal(
    search: Search, started: float, load: Load, last_minute: float, *, told_to_wait: bool
) -> Search:
    if last_minute < _FEWEST_CALLS or search.is_holding:
        weight = 0.0  # too little to go by, or noise
    elif told_to_wait:  # each of these costs a long pause
        weight = _UNEASE if load.last_second >= 2 else 1.0
    elif search.is_open and started < search.climbed_at + 0.5:  # scattered refusals must not end a climb
        weight = 0.0
    else:
        weight = 1.0
    beyond = search.is_beyond_slots(load)
    if search.unease or (search.wall and search.refused_at != Load()):
        before = search.refused_at
        load = Load(min(before.in_flight, load.in_flight), min(before.last_second, load.last_second))
    return replace(
        search,
        wall=search.wall + 1,
        unease=search.unease + weight,
        refused_at=load,
        beyond_slots=search.beyond_slots - 3 * beyond,
        safe_refusals=search.safe_refusals + (search.is_safe(started) and search.wall < 1),
    )


def cut(search: Search, now: float, rate: float, accepted_in_flight: int, *, told_to_wait: bool) -> Search:
    """`rate` is what the provider has lately accepted."""
    if search.hit_wall:
        rate = min(rate, 0.85 * search.rate)
        search = replace(search, safe_refusals=search.safe_refusals / 4)  # those were likely no noise
    else:
        rate = min(max(rate, 0.85 * (search.found_rate or 0)), search.rate)
        search = replace(search, wall=0.0)  # or the same refusals would cause a second cut
    patience = max(_FIRST_PATIENCE, rate)
    if _SAFE_PROGRESS < search.progress < _FAR_PROGRESS:  # refused near the limit found, so it is likely real
        earned = 4 * max(search.patience, patience)
        patience = max(min(_MOST_PATIENCE, earned), rate * (15 if told_to_wait else 4))
    else:  # the cut may be a mistake, which the patience earned at a higher limit would keep for long
        patience = max(patience, min(search.patience, _UNEARNED_PATIENCE_SECONDS * rate))
    slots = _slots_to_blame(search, rate, accepted_in_flight)
    search = replace(search, last_cut=Load(search.refused_at.in_flight, rate))
    if not slots:
        return with_rate(search, now, rate, patience)
    # Still paced, so that the next probe is refused before many more calls follow it.
    return with_slots(replace(search, rate=min(search.rate, _MOST_OVER_USED * rate)), now, slots, patience)


def _slots_to_blame(search: Search, rate: float, accepted_in_flight: int) -> int | None:
    """The concurrency limit that explains the refusals, or None if a rate limit explains them better."""
    slots, before = search.refused_at.in_flight, search.last_cut
    # Whichever of the two comes out the same from cut to cut is likely the limit.
    same_slots, same_rate = _near(slots, before.in_flight, 0.12), _near(rate, before.last_second, 0.25)
    if same_rate and not same_slots and abs(slots - before.in_flight) > 2 and slots > rate:
        return None
    if search.found_slots and search.beyond_slots < 0 and slots >= search.found_slots - 1:
        return search.found_slots  # the probe past them has failed
    if search.found_rate and slots > rate >= max(3, 0.8 * search.found_rate):
        return None  # slow calls pile up at any rate, and this one is no lower than before
    # In doubt, blame the slots: they show their innocence sooner than a rate does.
    if (search.is_open or (same_slots and not same_rate)) and slots > search.highest_answered - 1:
        return slots
    return slots if slots_explain(search, slots) and slots + 1 >= 0.85 * accepted_in_flight else None


def _near(value: float, other: float, share: float) -> bool:
    return abs(value - other) <= share * other


def blame_rate_instead(search: Search, now: float) -> Search:
    return with_rate(search, now, search.last_cut.last_second, search.patience)


def slots_explain(search: Search, in_flight: int) -> bool:
    """Whether a call was refused with more in flight than answered calls have had."""
    return in_flight > search.highest_answered + 0.25


def with_slots(search: Search, now: float, slots: int, patience: float) -> Search:
    if search.found_slots and slots < search.found_slots:  # fewer slots take longer over as many calls
        patience = max(_FIRST_PATIENCE, patience * slots / search.found_slots)
    search = replace(search, highest_answered=min(search.highest_answered, slots - 1), patience=patience)
    return _restarted(replace(search, found_rate=None, found_slots=slots), now)


def with_rate(search: Search, now: float, rate: float, patience: float) -> Search:
    rate = max(rate, _LOWEST_RATE)
    return _restarted(replace(search, slots=None, found_slots=None, found_rate=rate, patience=patience), now)


def _restarted(search: Search, now: float) -> Search:
    return _probing(replace(search, cut_at=now, refused_at=Load(), unease=0.0, beyond_slots=0), 0.0)
