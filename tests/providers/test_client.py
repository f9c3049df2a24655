"""The client against the simulator, in every provider's dialect, and against servers that misbehave."""

import gzip
import json
import socketserver
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import psutil
import pytest

from shared.method.reply import Outcome
from shared.settings.models import parse_model
from shared.settings.presets import presets
from tests.providers.crowd import INSTRUCTIONS, question
from tests.servers import free_port
from tests.simulator.handle import Simulator
from tests.simulator.model import LASTING_FAULTS, REFUSAL_FAULTS, SimulatedModel
from worker.providers.client import ProviderClient

KEY = "sk-0123456789abcdefghijKLMNOP"


@pytest.fixture(scope="module")
def running():
    with Simulator({"m": SimulatedModel()}, {"NCCO": -1.31}, record=True) as sim:
        yield sim


@pytest.fixture
def sim(running):
    running.models["m"] = SimulatedModel()
    running.update("m")
    running.reset()
    return running


def client(sim, **settings):
    return ProviderClient(parse_model("m", sim.table("m", **settings)))


def ask(client, run=1, attempt=1):
    cap = client.model.output_cap(1)
    return client.complete(INSTRUCTIONS, question(), run=run, attempt=attempt, output_cap=cap)


@pytest.mark.parametrize("thinking", [False, True])
@pytest.mark.parametrize("provider", presets())
def test_every_preset_is_understood_and_billed_alike(sim, provider, thinking):
    sim.update("m", provider=provider, model_id="m-0101", price_in=3, price_out=9, price_cached=1)
    sim.update("m", thinking_tokens=200)
    asker = client(sim, thinking=thinking)
    replies = [ask(asker), ask(asker)]
    assert [(reply.outcome, reply.model_id) for reply in replies] == [(Outcome.OK, "m-0101")] * 2
    assert json.loads(replies[0].text)["answers"][0]["value"] == sim.value("m", "prior", "NCCO")
    usages = [reply.usage for reply in replies]
    assert usages[1].tokens_cached > 0
    assert (usages[0].tokens_out > 200) == (thinking or provider in ("moonshot", "openai"))
    stats, model = sim.stats()["m"], asker.model
    assert sum(model.cost(u.tokens_in, u.tokens_out, u.tokens_cached) for u in usages) == pytest.approx(
        stats.bill
    )
    counted = model.quota_tokens(usages[0].tokens_in, usages[0].tokens_out, model.output_cap(1))
    assert counted == stats.admitted[0].quota_tokens

    capped = asker.complete(INSTRUCTIONS, question(), run=1, attempt=1, output_cap=20)
    assert (capped.outcome, capped.usage.tokens_out) == (Outcome.CUT_OFF, 20)


@pytest.mark.parametrize("provider", presets())
def test_every_providers_errors_are_classed(sim, provider):
    for fault in (*REFUSAL_FAULTS, *LASTING_FAULTS, "server_error"):
        sim.update("m", provider=provider, fault_rate=1, faults=(fault,), fault_retry_after=3)
        reply = ask(client(sim))
        assert reply.outcome == fault
        assert reply.maybe_billed == (fault in ("server_error", "filtered"))
        assert reply.retry_after == (None if fault == "server_error" else 3)


@pytest.mark.parametrize(
    ("fault", "outcome", "maybe_billed"),
    [
        ("error_in_200", Outcome.SERVER_ERROR, True),
        ("oversized", Outcome.SERVER_ERROR, True),
        ("dropped", Outcome.SERVER_ERROR, True),
        ("blank", Outcome.BLANK, False),
        ("cut_off", Outcome.CUT_OFF, False),
        ("trickle", Outcome.TIMED_OUT, True),
        ("hang", Outcome.TIMED_OUT, True),
    ],
)
def test_a_fault_fails_one_call_and_not_the_next(sim, fault, outcome, maybe_billed):
    sim.update("m", fault_rate=1, faults=(fault,))
    reply = ask(client(sim, timeout=0.2 if outcome is Outcome.TIMED_OUT else 30))
    assert (reply.outcome, reply.maybe_billed) == (outcome, maybe_billed)
    sim.update("m", fault_rate=0)
    assert ask(client(sim)).outcome is Outcome.OK


def test_the_size_limit_holds_after_unpacking(sim):
    sim.update("m", gzip=True)
    assert ask(client(sim)).outcome is Outcome.OK
    sim.update("m", fault_rate=1, faults=("oversized",))
    assert "larger than" in ask(client(sim)).detail


def test_seeds_differ_by_run_and_attempt(sim):
    for run in (1, 2, 3):
        for attempt in (1, 2, 3):
            ask(client(sim), run, attempt)
    ask(client(sim, omit=["seed"], extra={"top_p": 0.5}))
    *seeded, last = sim.requests()
    assert len({request.body["seed"] for request in seeded}) == 9
    assert ("seed" in last.body, last.body["top_p"]) == (False, 0.5)


def test_a_key_goes_only_where_it_is_meant_to_and_never_comes_back(sim, monkeypatch):
    sim.update("m", provider="moonshot", key="the-right-key")
    monkeypatch.setenv("MOONSHOT_API_KEY", KEY)
    assert "api_key_env" in ask(client(sim, api_key_env=None)).detail
    refusal = ask(client(sim, api_key_env="MOONSHOT_API_KEY"))
    assert [request.authorization for request in sim.requests()] == [None, f"Bearer {KEY}"]
    assert refusal.outcome is Outcome.BAD_KEY
    assert "[key]" in refusal.detail
    assert KEY not in repr(refusal)


@pytest.mark.parametrize("key", ["", "sk-first\nsecond", "sk-first\u200b"])
def test_a_missing_or_mangled_key_is_not_sent(sim, monkeypatch, key):
    monkeypatch.setenv("MY_KEY", key)
    reply = ask(client(sim, api_key_env="MY_KEY"))
    assert (reply.outcome, sim.total("calls")) == (Outcome.BAD_KEY, 0)
    assert "MY_KEY" in reply.detail
    assert "first" not in reply.detail


def test_connections_follow_the_calls_in_flight_and_not_the_threads(sim):
    def connections():
        return sum(each.raddr[1:] == (sim.port,) for each in psutil.Process().net_connections())

    before, clients, in_flight = connections(), [client(sim), client(sim, rpm=1)], threading.Semaphore(4)

    def call(number):
        with in_flight:
            return ask(clients[number % 2]).outcome

    with ThreadPoolExecutor(40) as pool:
        assert set(pool.map(call, range(200))) == {Outcome.OK}
    assert connections() <= max(before, 4)


@contextmanager
def raw_server(respond):
    """Gives its port and the requests that it saw; `respond` writes to the socket."""
    seen = []

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            seen.append(self.request.recv(2**16))
            with suppress(OSError):
                respond(self.request)

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server.server_address[1], seen
        finally:
            server.shutdown()


def client_of(base_url, **settings):
    return ProviderClient(
        parse_model("m", {"provider": "openai", "model": "m", "base_url": base_url} | settings)
    )


def answer(connection):
    body = gzip.compress(b'{"choices": [{"message": {"content": "hello"}}]}')
    connection.sendall(
        b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)
    )


def test_nobody_listening_is_unreachable_and_free():
    reply = ask(client_of(f"http://127.0.0.1:{free_port()}/v1"))
    assert (reply.outcome, reply.maybe_billed) == (Outcome.UNREACHABLE, False)


def test_the_deadline_holds_while_headers_trickle():
    def trickle(connection):
        connection.sendall(b"HTTP/1.1 200 OK\r\nX-Slow: ")
        while True:
            connection.sendall(b"a")
            time.sleep(0.02)

    with raw_server(trickle) as (port, _):
        assert ask(client_of(f"http://127.0.0.1:{port}/v1", timeout=0.2)).outcome is Outcome.TIMED_OUT


def test_a_redirect_is_not_followed(sim):
    head = f"HTTP/1.1 307 Moved\r\nLocation: {sim.base_url}/chat/completions\r\nContent-Length: 0\r\n\r\n"
    with raw_server(lambda connection: connection.sendall(head.encode())) as (port, _):
        assert "base_url" in ask(client_of(f"http://127.0.0.1:{port}/v1")).detail
    assert sim.total("calls") == 0


def test_a_connection_that_the_server_closed_is_not_reused():
    closed = threading.Semaphore(0)

    def answer_and_close(connection):
        answer(connection)
        connection.close()
        closed.release()

    with raw_server(answer_and_close) as (port, _):
        for _ in range(3):
            assert ask(client_of(f"http://127.0.0.1:{port}/v1")).text == "hello"
            closed.acquire()


def test_a_proxy_is_used_but_not_for_loopback(sim, monkeypatch):
    with raw_server(answer) as (port, seen):
        monkeypatch.setenv("http_proxy", f"127.0.0.1:{port}")
        monkeypatch.setenv("no_proxy", "")
        assert ask(client_of("http://provider.invalid/v1")).text == "hello"
        assert ask(client(sim)).outcome is Outcome.OK
    assert [request.split()[1] for request in seen] == [b"http://provider.invalid/v1/chat/completions"]
