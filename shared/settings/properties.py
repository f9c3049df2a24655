"""A property is data: the built-in ones stand in properties.toml, the user's in socrates.toml."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Literal

import msgspec


class Property(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    name: str  # names the option value and the output columns
    title: str
    unit: str = ""
    plausible: tuple[float, float]
    description: str
    heuristics: tuple[str, ...] = ()
    baseline: Literal["crippen"] | None = None
    same_for_enantiomers: bool = False
    close: float = 0.5  # two values nearer than this are a close pair
    decimals: int = 2  # how finely measurements are usually reported

    def is_plausible(self, value: float) -> bool:
        return self.plausible[0] <= value <= self.plausible[1]


@cache
def built_in_properties() -> dict[str, Property]:
    tables = tomllib.loads(files(__package__).joinpath("properties.toml").read_text(encoding="utf-8"))
    return {name: msgspec.convert({"name": name, **table}, Property) for name, table in tables.items()}
