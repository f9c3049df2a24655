"""What differs between providers, read from presets.toml."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any, Literal
from urllib.parse import urlsplit

import msgspec

from shared.method.reply import Outcome

Region = Literal["china", "international"]
CapField = Literal["max_tokens", "max_completion_tokens"]

GENERIC_PROVIDER = "openai"


class ErrorRule(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Matches an error with one of these codes or phrases, and with this status if one is given."""

    outcome: Outcome
    status: int | None = None
    codes: tuple[str, ...] = ()  # the body's code or type, whole or up to a dot
    phrases: tuple[str, ...] = ()  # in its message; lower case


class Starter(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The model that `socrates init` proposes."""

    name: str
    model: str
    price_in: float
    price_out: float
    priced: str  # when those prices held
    price_cached: float | None = None


class Preset(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    urls: dict[Region, str]
    key_variables: tuple[str, ...]
    host_suffixes: tuple[str, ...] = ()  # further hosts of the provider's own
    cap_field: CapField = "max_tokens"  # must count thinking too
    largest_cap: int | None = None
    max_temperature: float | None = None  # None: the provider fixes the temperature
    takes_seed: bool = False
    json_mode: bool = False
    json_while_thinking: bool = True
    least_thinking: dict[str, Any] = {}  # request fields
    more_thinking: dict[str, Any] = {}
    always_thinks: bool = False
    counts_cap: bool = False  # the output cap counts against the token limit, used or not
    reserves_cap: bool = False  # it counts only until the call ends
    pools_models: bool = False  # all models of an account share its limits
    starter: Starter | None = None
    errors: tuple[ErrorRule, ...] = ()
    exceptions: dict[str, dict[str, Any]] = {}  # other values of these fields, by start of model id

    def owns(self, url: str) -> bool:
        """Whether the provider's key is safe at this address."""
        address = urlsplit(url)
        host = address.hostname or ""
        own_hosts = {urlsplit(own).hostname for own in self.urls.values()}
        return address.scheme == "https" and (host in own_hosts or host.endswith(self.host_suffixes))


@cache
def presets() -> dict[str, Preset]:
    text = files("shared.settings").joinpath("presets.toml").read_text(encoding="utf-8")
    return msgspec.convert(tomllib.loads(text), dict[str, Preset])


@cache
def preset_for(provider: str, model: str) -> Preset:
    preset = presets()[provider]
    for start, changes in preset.exceptions.items():
        if model.startswith(start):
            return msgspec.convert(msgspec.to_builtins(preset) | changes, Preset)
    return preset
