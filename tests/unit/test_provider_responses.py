import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shared.method.reply import Outcome, Reply, Usage
from shared.settings.models import ModelSettings
from worker.providers.connections import Response
from worker.providers.responses import read_response
from worker.providers.scrubbing import scrubbed

KEY = "sk-0123456789abcdefghijKLMNOP"


def read(body, status=200, provider="openai", headers=None):
    raw = body if isinstance(body, bytes) else json.dumps(body).encode()
    model = ModelSettings(name="m", provider=provider, model="m")
    return scrubbed(read_response(model, Response(status, headers or {}, raw), now=0.0), KEY)


def completion(content="x", finish_reason="stop", **fields):
    return {"choices": [{"message": {"content": content}, "finish_reason": finish_reason}], **fields}


@pytest.mark.parametrize(
    ("provider", "status", "body", "outcome"),
    [
        ("openai", 429, {"error": {"code": "insufficient_quota"}}, Outcome.NO_BALANCE),
        ("dashscope", 429, {"error": {"code": "insufficient_quota"}}, Outcome.RATE_LIMITED),
        ("dashscope", 400, {"error": {"code": "Arrearage"}}, Outcome.NO_BALANCE),
        ("ark", 400, {"error": {"code": "SensitiveContentDetected.Violence"}}, Outcome.FILTERED),
        ("zhipu", 429, {"code": 1113, "message": "flat"}, Outcome.NO_BALANCE),
        ("deepseek", 401, b"Authentication Fails", Outcome.BAD_KEY),
        ("moonshot", 504, b"<html>Gateway Time-out</html>", Outcome.TIMED_OUT),
        ("openai", 200, {"error": {"code": 429, "message": "upstream"}}, Outcome.RATE_LIMITED),
        ("openai", 200, b"<html>Please sign in</html>", Outcome.SERVER_ERROR),
        ("openai", 200, b"[" * 100_000, Outcome.SERVER_ERROR),
        ("openai", 200, {"choices": []}, Outcome.SERVER_ERROR),
        ("openai", 308, b"", Outcome.UNKNOWN_MODEL),
        ("openai", 200, completion(None), Outcome.BLANK),
        ("openai", 200, completion("", "length"), Outcome.CUT_OFF),
        ("zhipu", 200, completion("half", "sensitive"), Outcome.FILTERED),
        ("deepseek", 200, completion("half", "insufficient_system_resource"), Outcome.SERVER_ERROR),
        ("deepseek", 200, b"\n\n\n" + json.dumps(completion()).encode(), Outcome.OK),
        ("openai", 200, completion([{"type": "text", "text": "x"}], None), Outcome.OK),
    ],
    ids=lambda value: str(value)[:30],
)
def test_responses_are_classed_by_body_and_status(provider, status, body, outcome):
    assert read(body, status, provider).outcome is outcome


@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        ({"prompt_tokens": 9, "completion_tokens": 2, "prompt_tokens_details": None}, Usage(9, 2)),
        ({"prompt_tokens": 9, "completion_tokens": 2, "total_tokens": 30}, Usage(9, 21)),
        ({"prompt_tokens": 0, "completion_tokens": 0}, None),
        ({"prompt_tokens": 9, "completion_tokens": -2}, None),
        (None, None),
    ],
)
def test_an_answer_without_believable_usage_may_have_been_billed(usage, expected):
    reply = read(completion(usage=usage))
    assert (reply.outcome, reply.usage, reply.maybe_billed) == (Outcome.OK, expected, expected is None)


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({b"retry-after": b"7"}, 7),
        ({b"retry-after": b"7", b"retry-after-ms": b"250"}, 0.25),
        ({b"retry-after": b"Thu, 01 Jan 1970 00:00:30 GMT"}, 30),
        ({b"retry-after": b"-1"}, 0),
        ({b"retry-after": b"1e99"}, 86_400),
        ({b"retry-after": b"nan"}, None),
        ({b"retry-after": b"soon, maybe"}, None),
    ],
)
def test_retry_after(headers, seconds):
    assert read(b"", 429, headers=headers).retry_after == seconds


@pytest.mark.parametrize("echo", [KEY, KEY[:20] + "...", KEY.replace("5", "\\u0035")])
def test_an_echoed_key_is_hidden(echo):
    reply = read(b'{"error": {"message": "Bad key %s"}}' % echo.encode(), 401)
    assert "[key]" in reply.text
    assert "01234" not in reply.text + reply.detail


def test_an_answer_keeps_its_words_but_not_the_key_or_unstorable_characters():
    assert read(completion(f"胺\x00\ud800 {KEY}")).text == "胺\ufffd\ufffd [key]"
    assert scrubbed(Reply(Outcome.OK, '{"value": 1}'), "1").text == '{"value": 1}'


FIELDS = st.sampled_from(
    ["choices", "message", "content", "error", "code", "usage", "prompt_tokens", "model"]
)
LEAVES = st.none() | st.integers() | st.floats() | st.text(st.characters()) | st.just(KEY)
BODIES = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(FIELDS, inner))


@given(
    BODIES | st.binary() | st.builds(completion, BODIES, BODIES, usage=BODIES),
    st.sampled_from([200, 400, 503]),
)
def test_any_body_gives_a_storable_reply(body, status):
    reply = read(body, status)
    words = (reply.text + reply.detail + reply.model_id).encode()
    assert b"\x00" not in words
    assert KEY.encode() not in words
    assert len(reply.detail.splitlines()) == (reply.outcome is not Outcome.OK)
