"""One process's callers of one model, waiting their turn.

Each caller sleeps on a lock of its own. One visit to the store speaks for them all, and reports the calls
that have ended, so the traffic to Redis does not grow with the number of threads or calls.
"""

import math
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable
from itertools import islice

from worker.quota import rule
from worker.quota.state import Claim, Grant, Limits, Report, State, Verdict, Visit
from worker.quota.stores import Store, StoreDown

STAY_AWAY_SECONDS = 1.0  # the least that a caller is sent away for
_FEWEST_CLAIMS = 4  # a visit brings these, and twice as many as the last was granted
_SWEEP_SECONDS = 0.05


class Ticket:
    """A caller's place in the line."""

    def __init__(self, tokens_in: int, output_cap: int, max_wait: float) -> None:
        self.tokens_in, self.output_cap = tokens_in, output_cap
        self.since = time.monotonic()
        self.deadline = self.since + max_wait
        self.grant: Grant | None = None
        self.start = 0.0  # on this machine's clock
        self.stay_away = STAY_AWAY_SECONDS  # if there is no grant
        self.served = threading.Lock()
        self.served.acquire()


class Line:
    def __init__(
        self, store: Store, name: str, limits: Limits, longest_call: float, claim: Callable[[Ticket], Claim]
    ) -> None:
        self._claim = claim  # worked out as late as possible, since the forecast improves
        self._most_claims = _FEWEST_CLAIMS
        self._store, self._name, self._limits, self._longest_call = store, name, limits, longest_call
        self._member = uuid.uuid4().hex[:12]
        self._waiting: deque[Ticket] = deque()
        self._in_flight: dict[Ticket, None] = {}  # oldest first
        self._reports: list[Report] = []
        self._born: float | None = None
        self._interrupted = False
        self._slots_scarce = False
        self._visiting = False
        self._spacing = 0.0
        self._last_visit = self._last_sweep = self._down_until = -math.inf
        self._due = math.inf
        self._keeper: threading.Thread | None = None
        self._keeper_wakes = math.inf
        self._lock = threading.Lock()
        self._due_sooner = threading.Condition(self._lock)

    def wait(self, ticket: Ticket) -> None:
        """Returns when the ticket's call may start, or without a grant."""
        with self._lock:
            if self._interrupted or ticket.since < self._down_until:
                return
            self._waiting.append(ticket)
            # A caller behind others changes nothing until their visit is due.
            if len(self._waiting) == 1 or self._visiting:
                self._visit_soon(self._spacing)
        ticket.served.acquire()
        if ticket.grant and (early := ticket.start - time.monotonic()) > 0:
            time.sleep(early)

    def report(self, ticket: Ticket, report: Report, *, urgent: bool) -> None:
        with self._lock:
            if ticket not in self._in_flight:
                return
            del self._in_flight[ticket]
            self._reports.append(report)
            if urgent or self._slots_scarce:
                self._visit_soon(0.0 if urgent else self._spacing)
            else:
                self._set_due(time.monotonic() + 0.02)

    def interrupt(self) -> None:
        with self._lock:
            self._interrupted = True
            self._send_all_away()

    def close(self) -> None:
        """Tell the store what it does not know yet."""
        self.interrupt()
        with self._lock:
            while self._visiting:
                self._due_sooner.wait(0.005)
            if self._reports:
                self._visit()
            self._in_flight.clear()
            self._reports.clear()
            self._due = math.inf
            self._due_sooner.notify()

    def _visit_soon(self, spacing: float) -> None:
        now = time.monotonic()
        if not self._visiting and now >= max(self._last_visit + spacing, self._down_until):
            self._visit()  # in this thread, which saves waking another
        else:
            self._set_due(self._last_visit + spacing)

    def _set_due(self, due: float) -> None:
        self._due = min(self._due, max(due, self._down_until))
        if self._keeper is None:
            self._keeper = threading.Thread(target=self._keep_visiting, name="quota", daemon=True)
            self._keeper.start()
        elif self._due < self._keeper_wakes and not self._visiting:
            self._keeper_wakes = self._due
            self._due_sooner.notify()

    def _keep_visiting(self) -> None:
        with self._lock:
            while self._waiting or self._in_flight or self._reports or self._visiting:
                now = time.monotonic()
                if self._visiting or now < self._due:
                    self._keeper_wakes = now + rule.HEARTBEAT
                    if not self._visiting:
                        self._keeper_wakes = min(self._keeper_wakes, self._due)
                    self._due_sooner.wait(self._keeper_wakes - now)
                else:
                    self._visit()
            self._keeper = None

    def _visit(self) -> None:
        """Called with the lock held, which it lets go while the store works."""
        now = self._last_visit = time.monotonic()
        while self._in_flight and (oldest := next(iter(self._in_flight))).start < now - self._longest_call:
            del self._in_flight[oldest]  # its caller died without a report
        claims = tuple(map(self._claim, islice(self._waiting, self._most_claims)))
        waited = now - self._waiting[0].since if claims else 0.0
        reports, self._reports = tuple(self._reports), []
        visit = Visit(self._member, self._limits, len(self._in_flight), reports, claims, waited, self._born)

        self._visiting, self._due = True, math.inf
        try:
            state, verdict, offset = self._ask_store(visit)
        except StoreDown:
            self._down_until = time.monotonic() + STAY_AWAY_SECONDS
            self._send_all_away()
            come_back_in = rule.HEARTBEAT
        else:
            self._serve(state, verdict, offset)
            come_back_in = verdict.come_back_in
            if self._waiting and len(verdict.grants) == len(claims):
                come_back_in = 0.0
            come_back_in = max(come_back_in, rule.least_spacing(state))
        finally:
            self._visiting = False
        self._set_due(now + come_back_in)

    def _ask_store(self, visit: Visit) -> tuple[State, Verdict, float]:
        """Also gives what to add to the store's times to get this machine's."""
        offset = 0.0

        def change(stored: State | None, now: float) -> tuple[State, Verdict]:
            nonlocal offset
            offset = time.monotonic() - now
            return rule.decide(stored, now, visit)

        self._lock.release()
        try:
            return *self._store.update(self._name, change), offset
        finally:
            self._lock.acquire()

    def _serve(self, state: State, verdict: Verdict, offset: float) -> None:
        self._born, self._slots_scarce = state.born, verdict.slots_scarce
        self._most_claims = _FEWEST_CLAIMS + max(
            2 * len(verdict.grants), (self._most_claims - _FEWEST_CLAIMS) // 2
        )
        self._spacing = self._store.visit_spacing
        if verdict.slots_scarce:  # each moment that a slot stands empty is lost
            self._spacing = min(self._spacing, max((state.latency or 0) / 200, rule.least_spacing(state) / 4))
        for grant in verdict.grants[: len(self._waiting)]:  # the line is empty after an interrupt
            ticket = self._waiting.popleft()
            ticket.grant, ticket.start = grant, grant.start + offset
            self._in_flight[ticket] = None
            ticket.served.release()
        now = time.monotonic()
        if self._waiting and now > self._last_sweep + _SWEEP_SECONDS:
            self._last_sweep = now
            self._send_late_ones_away(now, verdict.opens_in, state.search.found_rate and state.search.rate)

    def _send_late_ones_away(self, now: float, opens_in: float, found_rate: float | None) -> None:
        """Those that could not start in time even if the quota served this line alone."""
        staying: deque[Ticket] = deque()
        wait = opens_in
        for ticket in self._waiting:
            if now + wait > ticket.deadline and ticket.since < self._last_visit:
                ticket.stay_away = max(wait, STAY_AWAY_SECONDS)
                ticket.served.release()
            else:
                staying.append(ticket)
                wait += max(self._limits.spacing(self._claim(ticket).expected), 1 / (found_rate or math.inf))
        self._waiting = staying

    def _send_all_away(self) -> None:
        while self._waiting:
            self._waiting.popleft().served.release()
