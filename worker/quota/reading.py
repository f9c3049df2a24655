"""A quota's state as the dispatcher and Prometheus see it."""

import math

import msgspec

from worker.quota.state import Limits, State

_SLACK_SECONDS = 0.5  # what a caller may spend waiting, and on its other work, for each call


class QuotaReading(msgspec.Struct, frozen=True):
    """For all workers, and all models of the account, together. A limit is None while none is known."""

    callers: int  # this many at once keep the quota full without long waits
    paused_for: float
    rpm: float | None  # configured or found, whichever is lower
    tpm: float | None
    concurrency: int | None
    calls_last_minute: int
    tokens_last_minute: int
    in_flight: int
    share_used: float | None  # of the limit that is nearest to full
    latency: float | None  # seconds


def read(state: State, now: float, own_limits: Limits) -> QuotaReading:
    search = state.search
    found = Limits(rpm=search.found_rate and 60 * search.rate, concurrency=search.slots)
    limits = state.limits_with(own_limits).within(found)
    calls, tokens = sum(state.calls_in_minute.since(now - 59)), sum(state.tokens_in_minute.since(now - 59))
    uses = ((calls, limits.rpm), (tokens, limits.tpm), (state.in_flight, limits.concurrency))
    return QuotaReading(
        callers=_callers(state, now, limits, max(calls / 60, state.recent_calls.within(now - 1, now))),
        paused_for=max(0.0, state.paused_until - now),
        rpm=limits.rpm,
        tpm=limits.tpm,
        concurrency=limits.concurrency,
        calls_last_minute=round(calls),
        tokens_last_minute=round(tokens),
        in_flight=state.in_flight,
        share_used=max((used / limit for used, limit in uses if limit), default=None),
        latency=state.latency,
    )


def _callers(state: State, now: float, limits: Limits, used_rate: float) -> int:
    """Little's law, at the highest rate that the quota could soon allow."""
    latency = state.latency
    if latency is None:  # the first calls have taken this long so far
        latency = max(_SLACK_SECONDS, now - state.calls_in_minute.first_use(now))
    rate = min(state.search.rate, max(limits.opening_rate, 2 * used_rate))
    if spacing := limits.spacing(state.tokens_per_call):
        rate = min(rate, 1 / spacing)
    if limits.concurrency and latency:
        rate = min(rate, limits.concurrency / latency)
    return math.ceil(rate * (1.1 * latency + _SLACK_SECONDS)) + 1
