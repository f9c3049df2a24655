"""What an ended call changes: tokens, pauses and the search for the real limits. Pure functions."""

from msgspec.structs import replace

from shared.method.reply import Outcome
from worker.quota import search as searching
from worker.quota.search import Search
from worker.quota.state import OPENING_RATE, Outage, Report, State

_REFUSALS = frozenset({Outcome.RATE_LIMITED, Outcome.OVERLOADED, Outcome.UNREACHABLE})
_NEEDS_MENDING = frozenset({Outcome.BAD_KEY, Outcome.NO_BALANCE, Outcome.UNKNOWN_MODEL})
PAUSING = _REFUSALS | _NEEDS_MENDING

_MENDING_PAUSE = 1.0  # time for the model to be suspended before its waiting callers fail too
_LONGEST_HICCUP = 0.05
_FIRST_BACKOFF, _BACKOFF_GROWTH, _LONGEST_BACKOFF = 0.3, 2.5, 20.0
_LONG_OUTAGE = 2.5  # longer than a per-second limit can explain


def settle(state: State, now: float, report: Report) -> State:
    grant = report.grant
    state = replace(
        state, tokens_in_minute=state.tokens_in_minute.plus(grant.start, report.tokens - grant.claim.held)
    )
    if report.outcome is None:
        return state
    if report.outcome in _REFUSALS:
        return _refused(state, now, report)
    if report.outcome in _NEEDS_MENDING:
        return paused(state, now + _MENDING_PAUSE)
    latency = (
        report.seconds if state.latency is None else state.latency + 0.05 * (report.seconds - state.latency)
    )
    return replace(state, latency=latency, search=searching.after_answer(state.search, grant.in_flight))


def paused(state: State, until: float) -> State:
    return replace(state, paused_until=max(state.paused_until, until))


def _refused(state: State, now: float, report: Report) -> State:
    started = report.grant.start
    state = replace(
        state,
        calls_in_second=state.calls_in_second.plus(started, -1),
        calls_in_minute=state.calls_in_minute.plus(started, -1),
    )
    state = paused(state, now + (report.retry_after or min(_LONGEST_HICCUP, 1 / state.search.rate)))
    if state.outage:
        is_test = started == state.outage.test_started
        return _backed_off(state, now, state.outage) if is_test else state
    if started < state.search.cut_at:  # already acted on
        return state

    told_to_wait = bool(report.retry_after)
    search = searching.after_refusal(state.search, started, report.grant.in_flight, told_to_wait=told_to_wait)
    if not search.must_cut:
        return replace(state, search=search)
    state = replace(state, search=searching.cut(search, now, _accepted_rate(state, now, search.hit_wall)))
    if not search.hit_wall or (state.search.slots and report.outcome is not Outcome.UNREACHABLE):
        return state
    calls = state.calls_in_minute
    outage = Outage(now, report.outcome is Outcome.RATE_LIMITED, calls.total(now), calls.first_use(now))
    return _backed_off(state, now, outage)


def _accepted_rate(state: State, now: float, hit_wall: bool) -> float:
    rate = max(1.0, state.calls_in_second.total(now))
    if not hit_wall:  # the last second may have been a pause
        rate = max([rate, *state.calls_in_minute.since(now - 4)])
    if state.counts_by_minute:
        rate = min(rate, max(1.0, state.calls_in_minute.total(now)) / 60)
    return rate


def _backed_off(state: State, now: float, outage: Outage) -> State:
    until = now + min(_LONGEST_BACKOFF, _FIRST_BACKOFF * _BACKOFF_GROWTH ** min(outage.tests, 10))
    minute_ends = outage.accepted_since + 61
    if outage.rate_limited and minute_ends > now:
        until = min(until, minute_ends)
    return paused(replace(state, outage=replace(outage, tests=outage.tests + 1, test_started=None)), until)


def recovered(state: State, now: float, outage: Outage) -> State:
    """A test call was not refused."""
    assert outage.test_started is not None
    state = replace(state, outage=None)
    if outage.test_started - outage.since < _LONG_OUTAGE:
        return state if outage.accepted else _afresh(state, now)
    if not (outage.rate_limited and outage.accepted):
        return _afresh(state, now)
    # The calls accepted before the outage filled a window, which has only now begun to empty.
    window = min(60.0, outage.test_started - outage.accepted_since)
    search = searching.found(state.search, now, outage.accepted / window, window)
    return replace(state, search=search, counts_by_minute=window > 45)


def _afresh(state: State, now: float) -> State:
    return replace(state, search=Search(OPENING_RATE, cut_at=now), counts_by_minute=False)
