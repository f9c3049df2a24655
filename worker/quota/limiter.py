"""What a task calls before and after it asks a model."""

import time

import msgspec

from shared.method.reply import Outcome, Reply
from shared.settings.models import ModelSettings
from worker.quota import rule
from worker.quota.forecast import Forecast
from worker.quota.line import STAY_AWAY_SECONDS, Line, Ticket
from worker.quota.reading import QuotaReading, read
from worker.quota.settling import PAUSING
from worker.quota.state import Claim, Limits, Report
from worker.quota.stores import Store, StoreDown

_SETTLE_WITHIN = 60.0  # seconds after a call's deadline; then its slot is taken back


class Permit(msgspec.Struct, frozen=True):
    """The right to make one call, now."""

    ticket: Ticket


class Limiter:
    """Thread-safe."""

    def __init__(self, store: Store, model: ModelSettings) -> None:
        self._store, self._model = store, model
        self._limits = Limits(model.rpm, model.tpm, model.concurrency)
        self._line = Line(store, model.quota_name, self._limits, model.timeout + _SETTLE_WITHIN, self._claim)
        self._forecast = Forecast()
        self._unreadable_until = 0.0

    def acquire(self, tokens_in: int, output_cap: int, max_wait: float) -> Permit | float:
        """Block until the call may start, or give the seconds to stay away.

        `tokens_in` is an estimate; any steady error in it is learned from the replies.
        """
        ticket = Ticket(tokens_in, output_cap, max_wait)
        self._line.wait(ticket)
        return Permit(ticket) if ticket.grant else ticket.stay_away

    def settle(self, permit: Permit, reply: Reply | None) -> None:
        """Free the call's slot and learn from its reply. None: the call was not made after all."""
        ticket = permit.ticket
        grant, tokens = ticket.grant, 0.0
        assert grant is not None
        if reply is None:
            self._line.report(ticket, Report(grant, None, tokens), urgent=False)
            return
        if usage := reply.usage:
            tokens = self._model.quota_tokens(usage.tokens_in, usage.tokens_out, ticket.output_cap)
            self._forecast = self._forecast.after(ticket.tokens_in, ticket.output_cap, usage)
        elif reply.maybe_billed or reply.outcome is Outcome.OK:
            tokens = grant.claim.expected
        report = Report(grant, reply.outcome, tokens, reply.seconds, reply.retry_after)
        self._line.report(ticket, report, urgent=reply.outcome in PAUSING)

    def reading(self) -> QuotaReading:
        """While Redis is down, the quota reads as new and paused."""
        if time.monotonic() >= self._unreadable_until:
            try:
                state, now = self._store.look(self._model.quota_name)
                return read(rule.as_of(state, now, self._limits), now, self._limits)
            except StoreDown:
                self._unreadable_until = time.monotonic() + STAY_AWAY_SECONDS
        blank = read(rule.as_of(None, 0.0, self._limits), 0.0, self._limits)
        return msgspec.structs.replace(blank, paused_for=STAY_AWAY_SECONDS)

    def interrupt(self) -> None:
        self._line.interrupt()

    def close(self) -> None:
        self._line.close()

    def _claim(self, ticket: Ticket) -> Claim:
        return self._forecast.claim(self._model, ticket.tokens_in, ticket.output_cap)
