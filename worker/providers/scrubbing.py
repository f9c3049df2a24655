"""Makes a provider's words safe to store and to show."""

import re

import msgspec

from shared.method.reply import Outcome, Reply

HIDDEN = "[key]"

_SHORTEST_KEY = 6  # anything shorter is a placeholder, and hiding it would mangle answers
_TELLING_LENGTH = 12  # this much of a key, echoed in an error, is hidden too
_KEY_LIKE = re.compile(rf"[\w.-]{{{_TELLING_LENGTH},}}")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_SPACE_OR_CONTROL = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")
_LONGEST_ERROR_TEXT = 20_000
_LONGEST_DETAIL = 500
_LONGEST_MODEL_ID = 200


def scrubbed(reply: Reply, key: str | None) -> Reply:
    text, detail = _clean(reply.text, key), _clean(reply.detail, key)
    if reply.outcome is not Outcome.OK:
        text = _without_key_parts(text[:_LONGEST_ERROR_TEXT], key)
        detail = _one_line(_without_key_parts(detail[:_LONGEST_ERROR_TEXT], key))[:_LONGEST_DETAIL]
    model_id = _one_line(_clean(reply.model_id, key))[:_LONGEST_MODEL_ID]
    return msgspec.structs.replace(reply, text=text, detail=detail, model_id=model_id)


def _clean(text: str, key: str | None) -> str:
    if not text.isascii() or "\x00" in text:
        text = _UNSTORABLE.sub("\ufffd", text)
    return text.replace(key, HIDDEN) if key and len(key) >= _SHORTEST_KEY else text


def _without_key_parts(text: str, key: str | None) -> str:
    if not key:
        return text
    parts = [key[start : start + _TELLING_LENGTH] for start in range(len(key) - _TELLING_LENGTH + 1)]
    return _KEY_LIKE.sub(lambda word: HIDDEN if any(part in word[0] for part in parts) else word[0], text)


def _one_line(text: str) -> str:
    return _SPACE_OR_CONTROL.sub(" ", text).strip()
