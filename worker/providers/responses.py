"""Reads a provider's HTTP response as a Reply, by its body as well as its status."""

import json
import math
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import Any

from shared.method.reply import Outcome, Reply, Usage
from shared.settings.models import ModelSettings
from shared.settings.presets import GENERIC_PROVIDER, ErrorRule, presets
from worker.providers.connections import Response

_LONGEST_RETRY_AFTER = 86_400.0
_MOST_TOKENS = 10**8

_BY_STATUS = {
    401: Outcome.BAD_KEY,
    402: Outcome.NO_BALANCE,
    403: Outcome.BAD_KEY,
    404: Outcome.UNKNOWN_MODEL,
    405: Outcome.UNKNOWN_MODEL,
    407: Outcome.UNREACHABLE,
    408: Outcome.TIMED_OUT,
    413: Outcome.TOO_LONG,
    429: Outcome.RATE_LIMITED,
    503: Outcome.OVERLOADED,
    504: Outcome.TIMED_OUT,
    529: Outcome.OVERLOADED,
}
_BY_STATUS_CLASS = {3: Outcome.UNKNOWN_MODEL, 4: Outcome.BAD_REQUEST}
_BY_FINISH_REASON = {
    "length": Outcome.CUT_OFF,
    "content_filter": Outcome.FILTERED,
    "sensitive": Outcome.FILTERED,
    "model_context_window_exceeded": Outcome.TOO_LONG,
    "insufficient_system_resource": Outcome.SERVER_ERROR,
    "aborted": Outcome.SERVER_ERROR,
    "abort": Outcome.SERVER_ERROR,
    "network_error": Outcome.SERVER_ERROR,
    "error": Outcome.SERVER_ERROR,
}
# The model may have worked on these before they failed.
_MAYBE_BILLED = frozenset({Outcome.SERVER_ERROR, Outcome.TIMED_OUT, Outcome.FILTERED})

_EXPLANATIONS = {
    Outcome.RATE_LIMITED: "{host} says that its rate limit is reached",
    Outcome.OVERLOADED: "{host} is overloaded",
    Outcome.UNREACHABLE: "{host} cannot be reached; check the network, base_url and any proxy",
    Outcome.BAD_KEY: "{host} refused the call; {key_advice}",
    Outcome.NO_BALANCE: "the account at {host} is out of money or at its spending cap; top it up",
    Outcome.UNKNOWN_MODEL: "{host} does not serve {model} at this address; check model and base_url",
    Outcome.BAD_REQUEST: "{host} refused the request; check the model's settings",
    Outcome.FILTERED: "the content filter at {host} blocked the call",
    Outcome.TOO_LONG: "the prompt is too long for {model}; use a smaller --pack",
    Outcome.CUT_OFF: "the answer was cut off; raise max_output_tokens, or thinking_tokens if it thinks",
    Outcome.BLANK: "the answer was blank",
    Outcome.SERVER_ERROR: "the call to {host} failed",
    Outcome.TIMED_OUT: "{host} did not answer in time; raise timeout if the model is slow",
}


def explain(model: ModelSettings, outcome: Outcome, evidence: str) -> str:
    """The cause and the cure, followed by what was seen."""
    if model.key_variables:
        key_advice = f"check the key in {' or '.join(model.key_variables)}, and its region"
    else:
        key_advice = "no key was sent, so name the variable that holds it in api_key_env"
    cause = _EXPLANATIONS[outcome].format(host=model.host, model=model.model, key_advice=key_advice)
    return f"{cause} ({evidence})" if evidence else cause


def read_response(model: ModelSettings, response: Response, now: float) -> Reply:
    """`now` is the wall clock, for a Retry-After given as a date. The strings are not yet scrubbed."""
    text = response.body.decode("utf-8-sig", "replace").strip()
    try:
        body = json.loads(text)
    except (ValueError, RecursionError):
        body = None
    choice = _first(_field(body, "choices"))
    if response.status == 200 and isinstance(choice, dict) and not _field(body, "error"):
        return _completion(model, body, choice)
    return _failure(model, response, text, _first(body), now)


def _completion(model: ModelSettings, body: dict[str, Any], choice: dict[str, Any]) -> Reply:
    content = _field(choice, "message", "content")
    if isinstance(content, list):
        content = "".join(_text(_field(part, "text")) for part in content)
    text = _text(content)
    finish_reason = "error" if choice.get("error") else _text(choice.get("finish_reason"))
    outcome = _BY_FINISH_REASON.get(finish_reason, Outcome.OK if text.strip() else Outcome.BLANK)
    detail = "" if outcome is Outcome.OK else explain(model, outcome, f"finish_reason {finish_reason!r}")
    usage = _usage(body)
    return Reply(outcome, text, detail, _text(body.get("model")) or model.model, usage, usage is None)


def _failure(model: ModelSettings, response: Response, text: str, body: Any, now: float) -> Reply:
    error = _field(body, "error") or body
    message = _text(_field(error, "message")) or _text(error) or text
    code = _field(error, "code")
    codes = [str(value) for value in (code, _field(error, "type")) if isinstance(value, str | int)]
    # Gateways that have already sent 200 give the real status as the code.
    status = (
        code if response.status == 200 and isinstance(code, int) and 400 <= code < 600 else response.status
    )
    retry_after = _retry_after(response.headers, now)

    rules = (*model.preset.errors, *presets()[GENERIC_PROVIDER].errors)
    outcome = next((rule.outcome for rule in rules if _matches(rule, status, codes, message)), None)
    if outcome is None and status == 402 and retry_after is not None:
        outcome = Outcome.RATE_LIMITED  # OpenRouter: the credit is only held by calls in flight
    outcome = outcome or _BY_STATUS.get(status) or _BY_STATUS_CLASS.get(status // 100, Outcome.SERVER_ERROR)

    usage = _usage(body)
    return Reply(
        outcome,
        # Written anew, so that no escape sequence hides an echoed key from the scrubber.
        text=json.dumps(body, ensure_ascii=False) if isinstance(body, dict) else text,
        detail=explain(model, outcome, f"HTTP {response.status}: {message or 'empty body'}"),
        usage=usage,
        maybe_billed=usage is None and (outcome in _MAYBE_BILLED or response.status == 200),
        retry_after=retry_after,
    )


def _matches(rule: ErrorRule, status: int, codes: list[str], message: str) -> bool:
    if rule.status not in (None, status):
        return False
    if any(code in rule.codes or code.partition(".")[0] in rule.codes for code in codes):
        return True
    return any(phrase in message.lower() for phrase in rule.phrases)


def _usage(body: Any) -> Usage | None:
    usage = _field(body, "usage")
    tokens_in = _count(_field(usage, "prompt_tokens"))
    tokens_out = _count(_field(usage, "completion_tokens"))
    if not tokens_in or tokens_out is None:  # servers that do not count send zeros
        return None
    cached = (
        _count(_field(usage, "prompt_tokens_details", "cached_tokens"))
        or _count(_field(usage, "prompt_cache_hit_tokens"))
        or _count(_field(usage, "cached_tokens"))
        or 0
    )
    # Some servers count thinking in the total only.
    total = _count(_field(usage, "total_tokens")) or 0
    return Usage(tokens_in, max(tokens_out, total - tokens_in), min(cached, tokens_in))


def _retry_after(headers: dict[bytes, bytes], now: float) -> float | None:
    value = headers.get(b"retry-after", b"").decode("latin-1")
    try:
        if b"retry-after-ms" in headers:
            seconds = float(headers[b"retry-after-ms"]) / 1000
        elif "," in value:
            date = parsedate_to_datetime(value)
            seconds = date.replace(tzinfo=date.tzinfo or UTC).timestamp() - now
        else:
            seconds = float(value)
    except (ValueError, OverflowError):
        return None
    return min(max(seconds, 0.0), _LONGEST_RETRY_AFTER) if math.isfinite(seconds) else None


def _field(value: Any, *path: str) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _first(value: Any) -> Any:
    return value[0] if isinstance(value, list) and value else value


def _text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def _count(value: Any) -> int | None:
    return value if type(value) is int and 0 <= value <= _MOST_TOKENS else None
