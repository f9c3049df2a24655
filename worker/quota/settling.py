"""What an ended call changes: tokens, pauses and the search for the real limits. Pure functions."""

import math

from msgspec.structs import replace

from shared.method.reply import Outcome
from worker.quota import search as searching
from worker.quota.search import Search
from worker.quota.state import OPENING_RATE, Grant, Outage, Report, State

_REFUSALS = frozenset({Outcome.RATE_LIMITED, Outcome.OVERLOADED, Outcome.UNREACHABLE})
_NEEDS_MENDING = frozenset({Outcome.BAD_KEY, Outcome.NO_BALANCE, Outcome.UNKNOWN_MODEL})
PAUSING = _REFUSALS | _NEEDS_MENDING

_MENDING_PAUSE = 1.0  # time for the model to be suspended before its waiting callers fail too
_LONGEST_HICCUP = 0.05  # the pause after a lone refusal
_LONGEST_PAUSE = 600.0  # whatever Retry-After says, since the key may have changed by then
_BACKOFF_GROWTH, _LONGEST_BACKOFF = 2.5, 20.0
_LONG_OUTAGE = 1.5  # longer than a per-second limit can explain


def settle(state: State, now: float, report: Report, in_flight: int) -> State:
    grant = report.grant
    tokens = state.tokens_in_minute.plus(grant.start, report.tokens - grant.claim.held)
    state = replace(state, tokens_in_minute=tokens)
    if report.outcome is None:
        return state
    if report.outcome in _REFUSALS:
        return _refused(state, now, report, in_flight)
    if report.outcome in _NEEDS_MENDING:
        return paused(state, now + _MENDING_PAUSE)
    usual = report.seconds if state.latency is None else state.latency
    search = searching.after_answer(state.search, grant.start, grant.load.in_flight)
    return replace(state, latency=usual + 0.05 * (report.seconds - usual), search=search)


def paused(state: State, until: float) -> State:
    return replace(state, paused_until=max(state.paused_until, until))


def _refused(state: State, now: float, report: Report, in_flight: int) -> State:
    started = report.grant.start
    state = replace(
        state,
        recent_calls=state.recent_calls.plus(started, -1),
        calls_in_minute=state.calls_in_minute.plus(started, -1),
    )
    pause = report.retry_after or min(_LONGEST_HICCUP, 1 / state.search.rate)
    state = paused(state, now + min(pause, _LONGEST_PAUSE))
    if state.outage:
        return _refused_in_outage(state, now, state.outage, report.grant)
    search = state.search
    if state.counts_by_minute and state.calls_in_minute.total(now) > 60 * search.rate:
        # Earlier, faster calls still fill the window, so this says nothing against the present rate.
        return paused(state, state.calls_in_minute.falls_to(now, 60 * search.rate))
    if started <= search.cut_at:  # too early to tell whether that cut was enough
        search = replace(search, wall=search.wall + 1)
    else:
        told_to_wait = bool(report.retry_after)
        search = searching.after_refusal(
            search, started, report.grant.load, state.calls_in_minute.total(now), told_to_wait=told_to_wait
        )
        if search.must_cut:
            accepted_in_flight = in_flight - round(sum(state.recent_calls.since(started)))
            rate = _accepted_rate(state, now, search, told_to_wait)
            search = searching.cut(
                search, max(now, state.last_call), rate, accepted_in_flight, told_to_wait=told_to_wait
            )
    if not search.hit_wall:
        return replace(state, search=search)
    state = replace(state, search=replace(search, wall=0.0))
    outage = Outage(
        since=now,
        rate_limited=report.outcome is Outcome.RATE_LIMITED,
        accepted=state.calls_in_minute.total(now),
        accepted_since=state.calls_in_minute.first_use(now),
        last_refusal=now,
        backoff=min(1.0, 10 / state.search.rate),
        test_seconds=min(_LONGEST_BACKOFF, 0.02 + 2 * (now - started)),
    )
    return _backed_off(state, now, outage)


def _accepted_rate(state: State, now: float, search: Search, told_to_wait: bool) -> float:
    if state.counts_by_minute:
        return max(1.0, state.calls_in_minute.total(now)) / 60
    rate = max(1.0, search.refused_at.last_second)
    if told_to_wait and not search.hit_wall:  # that second may have held a pause
        rate = max([rate, *state.calls_in_minute.since(now - 4)])
    elif not search.hit_wall:  # or a lull
        rate = max(rate, state.recent_calls.within(now - 2, now) / 2)
    return rate


def _refused_in_outage(state: State, now: float, outage: Outage, grant: Grant) -> State:
    if grant.start != outage.test_started:  # it was on its way when the outage began
        return replace(state, outage=replace(outage, accepted=max(0.0, outage.accepted - 1)))
    search = state.search
    if search.slots and searching.slots_explain(search, grant.load.in_flight):
        search = searching.with_slots(search, now, grant.load.in_flight, search.patience)
    elif search.slots:
        search = searching.blame_rate_instead(search, now)
    return _backed_off(replace(state, search=search), now, replace(outage, last_refusal=now))


def _backed_off(state: State, now: float, outage: Outage) -> State:
    until = now + outage.backoff
    minute_ends = outage.accepted_since + 61
    if outage.rate_limited and minute_ends > now:
        until = min(until, minute_ends)
    backoff = min(_LONGEST_BACKOFF, outage.backoff * _BACKOFF_GROWTH)
    return paused(replace(state, outage=replace(outage, backoff=backoff, test_started=None)), until)


def recovered(state: State, now: float, outage: Outage, in_flight: int) -> State:
    """A test call was not refused."""
    assert outage.test_started is not None
    state = replace(state, outage=None)
    was_long = max(outage.last_refusal, state.paused_until - 1) - outage.since > _LONG_OUTAGE
    if not outage.accepted or (was_long and not outage.rate_limited):
        return _afresh(state, now)
    if not was_long or 2 * in_flight >= (state.search.slots or math.inf):
        return state
    # The calls accepted before the outage filled a window, which has only now begun to empty.
    window = min(60.0, max(_LONG_OUTAGE, outage.test_started - outage.accepted_since))
    by_minute = window > 45
    patience = max(200.0, 2 * outage.accepted) if by_minute else max(25.0, outage.accepted / 2)
    search = searching.with_rate(state.search, now, outage.accepted / window, patience)
    return replace(state, search=search, counts_by_minute=by_minute)


def _afresh(state: State, now: float) -> State:
    return replace(state, search=Search(OPENING_RATE, cut_at=now), counts_by_minute=False)
