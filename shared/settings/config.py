"""Reads socrates.toml."""

import os
import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import msgspec

from shared.errors import SettingsError
from shared.settings.models import ModelSettings, parse_model
from shared.settings.properties import Property, built_in_properties

DEFAULT_ATTEMPTS = 10

# A model's column is `<property>_<model>`, so these names would overwrite other columns.
_RESERVED_MODEL_NAMES = {"estimate", "low", "high", "basis", "mean", "local", "crippen"}


class _File(msgspec.Struct, forbid_unknown_fields=True):
    attempts: Annotated[int, msgspec.Meta(ge=1, le=100)] = DEFAULT_ATTEMPTS
    models: dict[str, dict[str, Any]] = {}
    properties: dict[str, dict[str, Any]] = {}


class Config(msgspec.Struct, frozen=True):
    path: Path
    attempts: int
    models: dict[str, ModelSettings]
    properties: dict[str, Property]

    def property_named(self, name: str) -> Property:
        if name.lower() not in self.properties:
            raise SettingsError(
                f"Unknown property {name!r}. Choose from {', '.join(self.properties)}, "
                f"or define [properties.NAME] in {self.path}."
            )
        return self.properties[name.lower()]

    def panel(self, names: Sequence[str] | None) -> tuple[ModelSettings, ...]:
        """The named models in the file's order, or all of them."""
        if names is None:
            return tuple(self.models.values())
        if unknown := [name for name in names if name not in self.models]:
            known = ", ".join(self.models) or "none"
            raise SettingsError(f"No model {unknown[0]!r} in {self.path}. Its models: {known}.")
        return tuple(model for name, model in self.models.items() if name in names)


def config_path() -> Path:
    return Path(os.environ.get("SOCRATES_CONFIG") or "socrates.toml").expanduser()


def read_config() -> Config:
    path = config_path()
    try:
        text = path.read_text("utf-8-sig") if path.exists() or os.environ.get("SOCRATES_CONFIG") else ""
        file = msgspec.convert(tomllib.loads(text), _File)
    except OSError as error:
        raise SettingsError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise SettingsError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise SettingsError(f"{path}: {error}") from None
    if reserved := _RESERVED_MODEL_NAMES.intersection(file.models):
        raise SettingsError(
            f"{path}: {min(reserved)!r} names an output column, so it cannot name a model. Rename it."
        )
    return Config(
        path=path,
        attempts=file.attempts,
        models={name: parse_model(name, table) for name, table in file.models.items()},
        properties=built_in_properties()
        | {name: _parse_property(name, table) for name, table in file.properties.items()},
    )


def _parse_property(name: str, table: dict[str, Any]) -> Property:
    """A table with a built-in property's name changes only the fields that it gives."""
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name):
        raise SettingsError(f"[properties.{name}]: a name has lower-case letters, digits and _ only.")
    built_in = built_in_properties().get(name)
    defaults = msgspec.to_builtins(built_in) if built_in else {"title": name}
    try:
        prop = msgspec.convert({**defaults, **table, "name": name}, Property)
    except msgspec.ValidationError as error:
        raise SettingsError(f"[properties.{name}]: {error}") from None
    if not float("-inf") < prop.plausible[0] < prop.plausible[1] < float("inf"):
        raise SettingsError(f"[properties.{name}]: `plausible` is [lowest, highest], both finite.")
    if not (0 < prop.close < float("inf") and 0 <= prop.decimals <= 10):
        raise SettingsError(f"[properties.{name}]: `close` is above 0, and `decimals` is from 0 to 10.")
    if built_in and prop.unit != built_in.unit:
        raise SettingsError(
            f"[properties.{name}]: its cases are stored in their own unit, so `unit` cannot change. "
            "Define a property of another name."
        )
    return prop
