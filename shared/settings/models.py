"""One language model's table in socrates.toml, and what follows from it."""

import difflib
import hashlib
import os
import re
from functools import cached_property
from typing import Annotated, Any, get_args
from urllib.parse import urlsplit

import msgspec

from shared.errors import SettingsError
from shared.settings import model_checks
from shared.settings.presets import CapField, Preset, Region, preset_for, presets

# The upper bounds keep out infinity, which JSON cannot hold.
Rate = Annotated[float, msgspec.Meta(gt=0, le=1e12)]
Count = Annotated[int, msgspec.Meta(gt=0, le=10**7)]
Price = Annotated[float, msgspec.Meta(ge=0, le=1e6)]
Seconds = Annotated[float, msgspec.Meta(gt=0, le=1e6)]

_NAME = re.compile(r"\w[\w.-]{0,39}")
_ENVELOPE_TOKENS = 32  # the JSON around the answers


class ModelSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, dict=True):
    """Stored with each campaign and read by other machines, so it never holds a key."""

    name: str
    provider: str
    model: str
    base_url: str | None = None
    region: Region = "china"
    api_key_env: str | None = None
    account: str | None = None  # models that name the same account share one limiter
    rpm: Rate | None = None
    tpm: Rate | None = None
    concurrency: Count | None = None
    price_in: Price | None = None  # USD per million tokens
    price_out: Price | None = None
    price_cached: Price | None = None
    temperature: Annotated[float, msgspec.Meta(ge=0)] | None = None
    thinking: bool = False
    extra: dict[str, Any] = {}  # further request fields
    omit: tuple[str, ...] = ()  # the preset's request fields that this server refuses
    cap_field: CapField | None = None
    max_output_tokens: Count = 400  # per answer
    thinking_tokens: Count = 4096  # per call, for a model that thinks
    timeout: Seconds = 180.0
    give_up_after: Seconds = 600.0

    def __post_init__(self) -> None:
        if not _NAME.fullmatch(self.name):
            raise ValueError("a model's name is up to 40 letters, digits, dots, dashes or underscores")
        if self.provider not in presets():
            raise ValueError(f"provider must be one of {', '.join(presets())}")
        if not self.model.strip():
            raise ValueError("model must be the provider's id of the model")
        if (self.price_in is None) != (self.price_out is None):
            raise ValueError("give both price_in and price_out, or neither")
        if self.price_cached is not None and (self.price_in is None or self.price_cached > self.price_in):
            raise ValueError("price_cached needs a price_in that is at least as high")
        model_checks.check_url(self.base_url)
        model_checks.check_key_variable(self.api_key_env)
        model_checks.check_temperature(self.temperature, self.provider, self.preset)
        model_checks.check_request_fields(self.extra, self.omit)

    def __hash__(self) -> int:
        return hash((self.name, self.provider, self.model, self.base_url))

    @cached_property
    def preset(self) -> Preset:
        return preset_for(self.provider, self.model)

    @cached_property
    def endpoint(self) -> str:
        """The full address that requests are posted to."""
        base = (self.base_url or self.preset.urls[self.region]).strip().rstrip("/")
        return base.removesuffix("/chat/completions") + "/chat/completions"

    @cached_property
    def host(self) -> str:
        """With the port, if the address names one."""
        return urlsplit(self.endpoint).netloc.lower()

    @property
    def priced(self) -> bool:
        return self.price_in is not None

    @cached_property
    def key_variables(self) -> tuple[str, ...]:
        """Where the key is looked for, in order; empty when none is to be sent."""
        if self.api_key_env:
            return (self.api_key_env,)
        return self.preset.key_variables if self.preset.owns(self.endpoint) else ()

    def find_key(self) -> str | None:
        keys = (os.environ.get(variable, "").strip() for variable in self.key_variables)
        return next(filter(None, keys), None)

    def has_key(self) -> bool:
        """True also when none is needed."""
        return not self.key_variables or self.find_key() is not None

    @cached_property
    def quota_name(self) -> str:
        """Models with the same quota name share one limiter."""
        if self.account:
            return f"account/{self.account}"
        model = () if self.preset.pools_models else (self.model,)
        return "/".join((self.host, *self.key_variables[:1], *model))

    @cached_property
    def request_fields(self) -> dict[str, Any]:
        """What every request holds besides its messages, seed and output cap."""
        preset = self.preset
        fields = {"model": self.model, **(preset.more_thinking if self.thinking else preset.least_thinking)}
        if self.temperature is not None:
            fields["temperature"] = round(self.temperature, 2)
        if preset.json_mode and (preset.json_while_thinking or not self.thinking):
            fields["response_format"] = {"type": "json_object"}
        return {name: value for name, value in fields.items() if name not in self.omit} | self.extra

    @property
    def sends_seed(self) -> bool:
        return self.preset.takes_seed and "seed" not in self.omit

    @cached_property
    def answer_fingerprint(self) -> str:
        """Equal for settings that ask alike. The output cap is no part: it never shapes a whole answer."""
        asked = msgspec.json.encode((self.endpoint, self.request_fields, self.sends_seed), order="sorted")
        return hashlib.sha256(asked).hexdigest()[:32]

    def output_cap(self, targets: int) -> int:
        """The most tokens, thinking included, that a call about this many targets may produce."""
        thinks = self.thinking or self.preset.always_thinks
        cap = _ENVELOPE_TOKENS + targets * self.max_output_tokens + (self.thinking_tokens if thinks else 0)
        return min(cap, self.preset.largest_cap or cap)

    def cost(self, tokens_in: int, tokens_out: int, tokens_cached: int = 0) -> float:
        """USD; 0 without prices. The cached tokens are among `tokens_in`."""
        if self.price_in is None or self.price_out is None:
            return 0.0
        saved = 0.0 if self.price_cached is None else self.price_in - self.price_cached
        spent = tokens_in * self.price_in + tokens_out * self.price_out
        return (spent - min(tokens_cached, tokens_in) * saved) / 1e6

    def quota_tokens(self, tokens_in: int, tokens_out: int, cap: int) -> int:
        """What a finished call counts against the token limit at this provider."""
        return tokens_in + (cap if self.preset.counts_cap else tokens_out)


def parse_model(name: str, table: dict[str, Any]) -> ModelSettings:
    """The settings in the table `[models.<name>]`."""
    try:
        if not isinstance(table, dict):
            raise ValueError("this must be a table with at least provider and model")
        # First, because the later messages may quote what they refuse.
        model_checks.check_holds_no_key(table)
        _check_known(table)
        names = {key: str(table[key]).lower() for key in ("provider", "region") if key in table}
        return msgspec.convert(table | names | {"name": name}, ModelSettings)
    except (ValueError, msgspec.ValidationError) as error:
        raise SettingsError(f"[models.{name}]: {_in_toml_words(str(error))}.") from None


def _check_known(table: dict[str, Any]) -> None:
    known = [field for field in ModelSettings.__struct_fields__ if field != "name"]
    for field in table:
        if field not in known:
            nearest = difflib.get_close_matches(field, known, n=1)
            hint = f"did you mean {nearest[0]}" if nearest else f"the settings are {', '.join(known)}"
            raise ValueError(f"there is no setting {field!r}; {hint}")


def _in_toml_words(message: str) -> str:
    problem, _, field = message.partition(" - at `$.")
    field = field.rstrip("`")
    if choices := {"region": Region, "cap_field": CapField}.get(field):
        return f"{field} must be {' or '.join(get_args(choices))}"
    problem = problem.replace(" | null", "").replace("Object missing required field", "missing the setting")
    problem = problem[0].lower() + problem[1:].replace("`", "")
    return f"{field}: {problem}" if field else problem
