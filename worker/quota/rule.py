"""The quota rule: given the shared state and a member's visit, which calls may start and when. Pure."""

from msgspec.structs import replace

from worker.quota import search as searching
from worker.quota.search import Load, Search
from worker.quota.settling import paused, recovered, settle
from worker.quota.state import Claim, Grant, Limits, Member, State, Verdict, Visit

HEARTBEAT = 1.0  # a member with calls in flight visits at least this often
LEASE = 20.0  # and loses their slots if it stays away this long
_IDLE_LEASE = 2.0  # how long the limits of a member without calls still count
_FORGET_AFTER = 120.0  # what was learned lapses after this long without a call
_SENIORITY = 0.5  # a member goes first once its callers have waited this much and a quarter longer
_VISIT_SPACING = 0.002  # for each member, so that visits seldom collide


def decide(state: State | None, now: float, visit: Visit) -> tuple[State, Verdict]:
    state = _brought_up_to_date(state, now, visit)
    for report in visit.reports:
        state = settle(state, now, report, state.in_flight + visit.in_flight)

    limits = state.limits_with(visit.limits)
    in_flight = state.in_flight + visit.in_flight
    # Starts are handed out a little ahead, so that the pace holds between visits.
    horizon = max(0.04, 2 * least_spacing(state))
    must_yield = _has_senior(state, now, now - 1.25 * visit.waited)
    grants: list[Grant] = []
    opens, needs_slot = now, False
    for claim in visit.claims:
        opens = _earliest_start(state, now, limits, claim, horizon)
        needs_slot = opens <= now + horizon and (must_yield or in_flight >= state.slots(limits))
        if needs_slot or opens > now + horizon:
            break
        grants.append(Grant(opens, _load(state, opens, opens - now, in_flight), claim))
        state = _started(state, now, limits, grants[-1])
        in_flight += 1

    waiting = len(grants) < len(visit.claims)
    come_back_in = HEARTBEAT
    if needs_slot:  # another member may free one
        come_back_in = min(0.1, max(0.005, (state.latency or 0.2) / 30))
    elif waiting:
        come_back_in = min(0.1, opens - now - 0.7 * horizon)
    held = visit.in_flight + len(grants)
    member = Member(
        visit.limits,
        held,
        expires=now + (LEASE if held else _IDLE_LEASE),
        waiting_since=now - visit.waited if waiting else None,
        due_back=now + come_back_in + horizon,
    )
    state = replace(state, members=state.members | {visit.member: member})
    slots_scarce = in_flight + 1 >= 0.8 * state.slots(limits)
    return state, Verdict(now, tuple(grants), opens - now, come_back_in, slots_scarce)


def least_spacing(state: State) -> float:
    return _VISIT_SPACING * len(state.members)


def as_of(state: State | None, now: float, limits: Limits, without: str | None = None) -> State:
    """The state with everything that has lapsed taken out."""
    if state is None or now < state.updated - HEARTBEAT:  # or the store's clock was set back
        return State(born=now, updated=now, search=Search(limits.opening_rate))
    members = {name: each for name, each in state.members.items() if each.expires > now and name != without}
    state = replace(state, updated=now, members=members)
    if now > max(state.born, state.last_call, state.paused_until) + _FORGET_AFTER + (state.latency or 0):
        state = replace(state, search=Search(limits.opening_rate), outage=None, counts_by_minute=False)
    return state


def _brought_up_to_date(stored: State | None, now: float, visit: Visit) -> State:
    state = as_of(stored, now, visit.limits, without=visit.member)
    if visit.knows_born not in (None, state.born):
        # The state was lost. Assume that a call has just started, and let the others declare theirs.
        tokens = visit.claims[0].expected if visit.claims else 0.0
        state = paused(state, state.born + max(1.5 * HEARTBEAT, visit.limits.spacing(tokens)))
    return state


def _has_senior(state: State, now: float, waiting_since: float) -> bool:
    return any(
        other.waiting_since is not None
        and other.waiting_since < waiting_since - _SENIORITY
        and other.due_back > now
        for other in state.members.values()
    )


def _earliest_start(state: State, now: float, limits: Limits, claim: Claim, horizon: float) -> float:
    # Never before now: time that went unused earns no burst.
    start = max(now, state.paused_until, state.next_call, state.last_call + 1 / state.search.rate)
    if state.outage and state.outage.test_started is not None:
        verdict_due = state.outage.test_started + state.outage.test_seconds
        if now < verdict_due:
            start = max(start, verdict_due + horizon)
    if limits.tpm:
        # Pacing alone would let large calls overfill a minute.
        start = max(start, state.tokens_in_minute.falls_to(now, limits.tpm - claim.held))
    return start


def _load(state: State, start: float, ahead: float, in_flight: int) -> Load:
    ending = int(in_flight * min(1.0, ahead / state.latency)) if state.latency else 0  # before this starts
    return Load(in_flight - ending, state.recent_calls.within(start - 1, start))


def _started(state: State, now: float, limits: Limits, grant: Grant) -> State:
    start, claim = grant.start, grant.claim
    if state.outage and state.outage.test_started is None:
        state = replace(state, outage=replace(state.outage, test_started=start))
    elif state.outage:
        state = recovered(state, now, state.outage, grant.load.in_flight)
    search = searching.after_start(
        state.search,
        start,
        grant.load,
        paced=start > now and start == state.last_call + 1 / state.search.rate,
    )
    usual = state.tokens_per_call or claim.expected
    return replace(
        state,
        search=search,
        last_call=start,
        next_call=start + limits.spacing(claim.expected),
        recent_calls=state.recent_calls.plus(start, 1),
        calls_in_minute=state.calls_in_minute.plus(start, 1),
        tokens_in_minute=state.tokens_in_minute.plus(start, claim.held),
        tokens_per_call=usual + 0.05 * (claim.expected - usual),
    )
