"""Checks on a model's settings. Each raises ValueError, and never quotes a value: it may be a key."""

import json
import os
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from shared.settings.presets import Preset, presets

_KEY_ADVICE = "put the key in an environment variable, and give that variable's name as api_key_env"
_KEY_FIELD = re.compile(r"(.*[_-])?(api[_-]?key|secret|password|authorization)|key|(\w+_)?token", re.I)
_KEY_SHAPE = re.compile(r"(?<![A-Za-z0-9])sk-[\w-]{16,}|[0-9a-f]{32}\.\w{16}|^Bearer ")
_VARIABLE = re.compile(r"[A-Z_][A-Z0-9_]*")
_RANDOM_RUN = re.compile(r"[A-Z0-9]{24}")
_SHORTEST_KEY = 16  # shorter values are placeholders for local servers, such as "ollama"

# Fields that, at one server or another, lift the output cap or multiply the answers.
_LIFTS_CAP = re.compile(r"(max|min)\w*_(tokens|length)|n|best_of|(n|num)_predict|generation_config")
_SET_PER_CALL = frozenset({"model", "messages", "stream", "stream_options"})


def check_holds_no_key(table: dict[str, Any]) -> None:
    variables = [variable for preset in presets().values() for variable in preset.key_variables]
    variables.append(str(table.get("api_key_env")))
    keys = [key for name in variables if len(key := os.environ.get(name, "").strip()) >= _SHORTEST_KEY]

    def is_key(text: Any) -> bool:
        return isinstance(text, str) and bool(_KEY_SHAPE.search(text) or any(key in text for key in keys))

    for setting, value in table.items():
        for field, inner in _leaves(setting, value):
            if is_key(field) or is_key(inner) or _KEY_FIELD.fullmatch(field):
                where = "this table" if is_key(setting) else setting
                raise ValueError(f"{where} seems to hold a key, and keys never stand here; {_KEY_ADVICE}")


def check_key_variable(variable: str | None) -> None:
    if variable is not None and (not _VARIABLE.fullmatch(variable) or _RANDOM_RUN.search(variable)):
        raise ValueError(f"api_key_env must be a name in capitals, such as MY_API_KEY; {_KEY_ADVICE}")


def check_url(url: str | None) -> None:
    if url is None:
        return
    try:
        address = urlsplit(url.strip())
        usable = address.scheme in ("http", "https") and address.hostname and address.port != 0
    except ValueError:
        usable = False
    if not usable or not url.isprintable() or " " in url.strip():
        raise ValueError("base_url must be an address such as https://host/v1 or http://127.0.0.1:8000/v1")
    if "@" in address.netloc or "?" in url or "#" in url:
        raise ValueError(f"base_url may hold no user, password or query; {_KEY_ADVICE}")


def check_temperature(temperature: float | None, provider: str, preset: Preset) -> None:
    if temperature is None:
        return
    if preset.max_temperature is None:
        raise ValueError(f"{provider} fixes the temperature and refuses any other; remove temperature")
    if temperature > preset.max_temperature:
        raise ValueError(f"temperature at {provider} is at most {preset.max_temperature:g}")


def check_request_fields(extra: dict[str, Any], omit: tuple[str, ...]) -> None:
    for name, value in extra.items():
        if any(_LIFTS_CAP.fullmatch(field.lower()) for field, _ in _leaves(name, value)):
            raise ValueError(
                f"extra.{name} could lift the output cap that budgets rely on; "
                "use max_output_tokens or thinking_tokens"
            )
        if name in _SET_PER_CALL or name == "seed":
            raise ValueError(f"extra.{name} cannot be set, since each call sets it")
    for name in omit:
        if name in _SET_PER_CALL or _LIFTS_CAP.fullmatch(name):
            raise ValueError(f"omit cannot leave out {name}, which every call needs")
    try:
        json.dumps(extra, allow_nan=False)
    except (TypeError, ValueError):
        raise ValueError("extra holds a date, nan or inf, which JSON cannot carry") from None


def _leaves(field: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Every value at any depth, with the name that it stands under."""
    yield field, value
    if isinstance(value, dict):
        for inner_field, inner in value.items():
            yield from _leaves(str(inner_field), inner)
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _leaves(field, inner)
