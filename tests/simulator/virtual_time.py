"""Plays the quota rule against a provider's meter on an imaginary clock, so that minutes take moments."""

import heapq
import itertools
import math
import random

from shared.method.reply import Outcome
from tests.simulator.meter import Meter
from tests.simulator.stats import Call, ModelStats
from worker.quota import rule
from worker.quota.state import Claim, Limits, Report, Visit


class _Worker:
    def __init__(self, name):
        self.name, self.waiting, self.reports, self.in_flight, self.due = name, [], [], 0, math.inf


class Rehearsal:
    """Three workers whose callers never tire. `model` is a SimulatedModel, and may be replaced."""

    def __init__(self, model, limits=None, *, callers=40, sizes=(800, 1200), transit=0.01, seed=0):
        self.model, self.limits, self.sizes, self.transit = model, limits or Limits(), sizes, transit
        self.stats, self.state, self.now = ModelStats(), None, 1000.0
        self._random, self._meter = random.Random(seed), Meter()
        self._events, self._order = [], itertools.count()
        self._workers = [_Worker(name) for name in "abc"]
        self.add_callers(callers)

    def add_callers(self, each):
        for worker in self._workers:
            for _ in range(each):
                self._queue(worker)

    def run(self, seconds):
        """The provider's counts for these further seconds."""
        self.stats, end = ModelStats(), self.now + seconds
        while self._events[0][0] < end:
            self.now, _, action, arguments = heapq.heappop(self._events)
            action(*arguments)
        self.now = end
        return self.stats

    def _at(self, when, action, *arguments):
        heapq.heappush(self._events, (when, next(self._order), action, arguments))

    def _plan_visit(self, worker, delay):
        if self.now + delay < worker.due:
            worker.due = self.now + delay
            self._at(worker.due, self._visit, worker)

    def _queue(self, worker):
        tokens = self._random.randint(*self.sizes)
        worker.waiting.append((self.now, Claim(tokens, tokens)))
        self._plan_visit(worker, 0.002)

    def _visit(self, worker):
        if worker.due != self.now:
            return
        claims = tuple(claim for _, claim in worker.waiting[:32])
        waited = self.now - worker.waiting[0][0] if claims else 0.0
        visit = Visit(worker.name, self.limits, worker.in_flight, tuple(worker.reports), claims, waited)
        self.state, verdict = rule.decide(self.state, self.now, visit)
        worker.reports, worker.waiting = [], worker.waiting[len(verdict.grants) :]
        worker.in_flight += len(verdict.grants)
        for grant in verdict.grants:
            self._at(grant.start + self._in_transit(), self._arrive, worker, grant)
        worker.due = math.inf
        self._plan_visit(worker, max(verdict.come_back_in, rule.least_spacing(self.state)))

    def _in_transit(self):
        return self.transit * self._random.uniform(0.5, 1.5)

    def _arrive(self, worker, grant):
        model, tokens = self.model, grant.claim.expected
        self.stats.calls += 1
        wait = self._meter.wait_needed(model, self.now, 0)
        if wait is not None:
            self.stats.refusals += 1
            self._reply(
                worker, grant, Outcome.RATE_LIMITED, math.ceil(wait) if model.tells_retry_after else None
            )
        elif self._random.random() < model.fault_rate:
            self._reply(worker, grant, Outcome(self._random.choice(model.faults)), model.fault_retry_after)
        else:
            end = self.now + model.latency * (1 + model.latency_spread * self._random.uniform(-1, 1))
            self.stats.admitted.append(Call(self.now, end, tokens))
            self._at(end, self._finish, worker, grant, self._meter.start(self.now, tokens))
            self.stats.peak_concurrency = max(self.stats.peak_concurrency, self._meter.in_flight)

    def _finish(self, worker, grant, charge):
        self._meter.finish(charge, charge.tokens)
        self._reply(worker, grant, Outcome.OK, None)

    def _reply(self, worker, grant, outcome, retry_after):
        back = self.now + self._in_transit()
        tokens = grant.claim.expected if outcome is Outcome.OK else 0
        self._at(back, self._settle, worker, Report(grant, outcome, tokens, back - grant.start, retry_after))

    def _settle(self, worker, report):
        worker.in_flight -= 1
        worker.reports.append(report)
        self._queue(worker)


def after_a_slow_start(model, limits=None, *, callers, **settings):
    """As under the dispatcher, which sends only three tasks until a model has answered."""
    rehearsal = Rehearsal(model, limits, callers=1, **settings)
    rehearsal.run(model.latency + 0.5)
    rehearsal.add_callers(callers - 1)
    return rehearsal
