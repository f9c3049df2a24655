"""What all workers know about one quota, and what they tell it. Times are on the store's clock."""

import math

import msgspec

from shared.method.reply import Outcome
from worker.quota.search import Load, Search
from worker.quota.tally import Tally

# Calls reach the provider a little unevenly; this share of a limit keeps them under it even so.
HEADROOM = 0.975
OPENING_RATE = 25.0  # calls a second, when nothing is known about the limits
OPENING_RATE_WITH_LIMITS = 200.0


class Limits(msgspec.Struct, frozen=True, array_like=True):
    rpm: float | None = None
    tpm: float | None = None
    concurrency: int | None = None

    @property
    def opening_rate(self) -> float:
        return OPENING_RATE if self == Limits() else OPENING_RATE_WITH_LIMITS

    def spacing(self, tokens: float) -> float:
        """The seconds of quota that a call of this size takes."""
        return 60 / HEADROOM * max(1 / (self.rpm or math.inf), min(1.0, tokens / (self.tpm or math.inf)))

    def within(self, other: "Limits") -> "Limits":
        pairs = zip(msgspec.structs.astuple(self), msgspec.structs.astuple(other), strict=True)
        return Limits(
            *(min(mine or theirs, theirs or mine) if mine or theirs else None for mine, theirs in pairs)
        )


class Member(msgspec.Struct, frozen=True, array_like=True):
    """One process's limiter for one model."""

    limits: Limits
    in_flight: int
    expires: float
    waiting_since: float | None  # of its oldest caller
    due_back: float


class Outage(msgspec.Struct, frozen=True, array_like=True):
    """The provider refuses everything. Single calls test it, ever further apart."""

    since: float
    rate_limited: bool
    accepted: float  # calls in the minute before
    accepted_since: float
    last_refusal: float
    backoff: float  # the next pause
    test_seconds: float  # a refusal comes back within this
    test_started: float | None = None


class State(msgspec.Struct, frozen=True, array_like=True):
    born: float
    updated: float
    search: Search
    members: dict[str, Member] = {}
    next_call: float = 0.0  # by the configured limits
    last_call: float = 0.0
    paused_until: float = 0.0
    outage: Outage | None = None
    counts_by_minute: bool = False  # an outage has shown that the provider's window is long
    recent_calls: Tally = Tally(0.1, 20)  # refused calls are taken out again
    calls_in_minute: Tally = Tally(1.0, 60)
    tokens_in_minute: Tally = Tally(1.0, 60)
    latency: float | None = None
    tokens_per_call: float = 0.0

    @property
    def in_flight(self) -> int:
        return sum(member.in_flight for member in self.members.values())

    def limits_with(self, limits: Limits) -> Limits:
        """Where those who share the quota disagree, the strictest limits hold."""
        for member in self.members.values():
            if member.limits != limits:
                limits = limits.within(member.limits)
        return limits

    def slots(self, limits: Limits) -> float:
        return min(limits.concurrency or math.inf, self.search.slots or math.inf)


class Claim(msgspec.Struct, frozen=True, gc=False):
    """The tokens of a call that waits to start."""

    expected: float  # what it is likely to count once it has ended
    held: float  # what it counts until then


class Grant(msgspec.Struct, frozen=True, gc=False):
    start: float
    load: Load
    claim: Claim


class Report(msgspec.Struct, frozen=True, gc=False):
    """A call has ended."""

    grant: Grant
    outcome: Outcome | None  # None: it was never made
    tokens: float
    seconds: float = 0.0
    retry_after: float | None = None


class Visit(msgspec.Struct, frozen=True):
    """All that a member has to say since its last visit."""

    member: str
    limits: Limits
    in_flight: int = 0  # without the calls reported here
    reports: tuple[Report, ...] = ()
    claims: tuple[Claim, ...] = ()  # oldest first
    waited: float = 0.0  # by the oldest
    knows_born: float | None = None  # of the state that it saw last


class Verdict(msgspec.Struct, frozen=True):
    now: float
    grants: tuple[Grant, ...]  # for the first claims
    opens_in: float  # no other claim can be granted sooner
    come_back_in: float
    slots_scarce: bool
