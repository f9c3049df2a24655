"""One suite for both stores, with real threads, and what only Redis can do to a quota."""

import itertools
import multiprocessing
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis

from shared.method.reply import Outcome, Reply, Usage
from shared.settings.models import ModelSettings
from tests.providers.crowd import run_crowd
from tests.servers import redis_server
from tests.simulator.model import SimulatedModel
from worker.quota import rule
from worker.quota.book import QuotaBook
from worker.quota.limiter import Permit

OK = Reply(Outcome.OK, usage=Usage(100, 20), seconds=0.05)
_accounts = itertools.count()


@pytest.fixture(scope="module")
def server():
    with redis_server() as server:
        yield server


@pytest.fixture(params=["memory", "redis"])
def book(request):
    book = QuotaBook(request.getfixturevalue("server").url if request.param == "redis" else None)
    yield book
    book.close()


def model(name="m", provider="openai", **settings):
    settings.setdefault("account", str(next(_accounts)))
    return ModelSettings(name=name, provider=provider, model=name, **settings)


def take(limiter, max_wait=10):
    permit = limiter.acquire(100, 400, max_wait)
    assert isinstance(permit, Permit)
    return permit


def soon(condition):
    deadline = time.monotonic() + 10
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_calls_are_paced_from_the_first(book):
    limiter = book.limiter(model(rpm=3000))
    began = time.monotonic()
    with ThreadPoolExecutor(15) as pool:
        starts = sorted(pool.map(lambda _: take(limiter) and time.monotonic(), range(15)))
    assert all(start - began >= 0.02 * number for number, start in enumerate(starts))


def test_a_long_wait_is_returned_and_slows_no_other_model(book):
    slow, other = book.limiter(model(rpm=2)), book.limiter(model())
    take(slow)
    assert slow.acquire(100, 400, max_wait=10) == pytest.approx(30, abs=2)
    take(other, max_wait=0)


def test_slots_are_shared_by_an_accounts_models_and_freed_once(book):
    first = book.limiter(model("a", concurrency=2, account="pooled"))
    second = book.limiter(model("b", account="pooled"))
    permit = take(first)
    take(second)
    assert isinstance(second.acquire(100, 400, max_wait=0.1), float)
    first.settle(permit, OK)
    first.settle(permit, OK)
    take(second)
    assert isinstance(first.acquire(100, 400, max_wait=0.1), float)
    assert (first.reading().in_flight, first.reading().share_used) == (2, 1)


def test_many_threads_never_exceed_the_slots(book):
    limiter, slots = book.limiter(model(concurrency=5)), threading.BoundedSemaphore(5)

    def call(_):
        permit = take(limiter)
        assert slots.acquire(blocking=False)
        time.sleep(0.02)
        slots.release()
        limiter.settle(permit, OK)

    with ThreadPoolExecutor(40) as pool:
        list(pool.map(call, range(80)))
    soon(lambda: limiter.reading().in_flight == 0)


@pytest.mark.parametrize(
    ("provider", "reply", "counted"),
    [
        ("dashscope", OK, 120),
        ("moonshot", OK, 500),
        ("dashscope", Reply(Outcome.TIMED_OUT, maybe_billed=True), 500),
        ("dashscope", Reply(Outcome.RATE_LIMITED), 0),
        ("dashscope", None, 0),
    ],
)
def test_tokens_are_reserved_and_then_settled_as_the_provider_counts(book, provider, reply, counted):
    limiter = book.limiter(model(provider=provider, tpm=100_000))
    permit = take(limiter)
    assert limiter.reading().tokens_last_minute == 500
    limiter.settle(permit, reply)
    soon(lambda: limiter.reading().in_flight == 0)
    assert limiter.reading().tokens_last_minute == counted


def test_retry_after_pauses_everyone_on_the_account(book):
    first, second = (book.limiter(model(name, account="paused")) for name in "ab")
    first.settle(take(first), Reply(Outcome.RATE_LIMITED, retry_after=40))
    soon(lambda: second.reading().paused_for > 30)
    assert second.acquire(100, 400, max_wait=10) == pytest.approx(40, abs=3)


def test_new_limits_replace_those_no_longer_used(book, monkeypatch):
    monkeypatch.setattr(rule, "_IDLE_LEASE", 0.1)
    before, after = (model(concurrency=slots, account="resumed") for slots in (1, 3))
    assert book.limiter(before) is book.limiter(before)
    book.limiter(before).settle(take(book.limiter(before)), OK)
    for _ in range(3):
        take(book.limiter(after))
    assert book.limiter(after).reading().concurrency == 3


def test_an_interrupt_sends_present_and_future_callers_away(book):
    limiter = book.limiter(model(concurrency=1))
    take(limiter)
    with ThreadPoolExecutor(5) as pool:
        waiting = [pool.submit(limiter.acquire, 100, 400, 600) for _ in range(5)]
        time.sleep(0.05)
        book.interrupt()
        assert all(isinstance(each.result(timeout=10), float) for each in waiting)
    assert isinstance(book.limiter(model()).acquire(100, 400, 600), float)


def hold_the_slot(url, settings, holding):
    rule.LEASE, rule.HEARTBEAT = 0.8, 0.05
    take(QuotaBook(url).limiter(settings))
    holding.set()
    time.sleep(600)


def test_a_slot_lasts_while_its_process_lives_and_no_longer(server):
    settings, context = model(concurrency=1), multiprocessing.get_context("fork")
    holding = context.Event()
    holder = context.Process(target=hold_the_slot, args=(server.url, settings, holding), daemon=True)
    holder.start()
    book = QuotaBook(server.url)
    try:
        assert holding.wait(30)
        assert isinstance(book.limiter(settings).acquire(100, 400, max_wait=1.2), float)
    finally:
        holder.kill()
    take(book.limiter(settings))
    book.close()


def test_lost_state_gives_no_credit_and_forgets_no_slot(server):
    book = QuotaBook(server.url)
    slow, narrow = book.limiter(model(rpm=2)), book.limiter(model(concurrency=1))
    take(slow)
    take(narrow)
    redis.Redis.from_url(server.url).flushall()
    assert slow.acquire(100, 400, max_wait=10) > 20
    assert isinstance(narrow.acquire(100, 400, max_wait=0), float)
    assert narrow.reading().in_flight == 1
    book.close()


def test_without_redis_nothing_starts_and_nothing_raises(server):
    book = QuotaBook(server.url)
    limiter = book.limiter(model(concurrency=1))
    permit = take(limiter)
    server.stop()
    try:
        limiter.settle(permit, OK)
        assert isinstance(limiter.acquire(100, 400, max_wait=600), float)
        assert limiter.reading().paused_for > 0
    finally:
        server.start()
    soon(lambda: isinstance(limiter.acquire(100, 400, max_wait=10), Permit))
    book.close()


def test_three_processes_keep_one_quota(server):
    limits = {"rpm": 3000, "concurrency": 6}
    stats = run_crowd(server.url, SimulatedModel(latency=0.1, **limits), limits, seconds=2, threads=10)
    assert (stats.refusals, stats.peak_concurrency <= 6) == (0, True)
    assert 10 < stats.calls <= 2.2 * 50
