"""How much a campaign will ask of each model, in units that need no tokeniser and no price."""

from typing import Self

import msgspec


class _Sums(msgspec.Struct, frozen=True):
    def __add__(self, other: Self) -> Self:
        mine, theirs = msgspec.structs.astuple(self), msgspec.structs.astuple(other)
        return type(self)(*(a + b for a, b in zip(mine, theirs, strict=True)))


class Load(_Sums, frozen=True):
    calls: int = 0
    answers: int = 0
    characters: int = 0
    output_cap: int = 0  # summed over the calls


class Habits(_Sums, frozen=True):
    """Sums over a model's successful calls, from which later quotes learn."""

    calls: int = 0
    answers: int = 0
    characters: int = 0
    tokens_in: int = 0
    tokens_out: int = 0
    tokens_cached: int = 0
    seconds: float = 0.0


class Workload(msgspec.Struct):
    """Loads are by model. `first` is counted from real prompts; the rest are forecasts."""

    first: dict[str, Load] = {}
    later: dict[str, Load] = {}
    later_at_most: dict[str, Load] = {}
    exhaustive: dict[str, Load] = {}  # screen: asking about every molecule instead
    reused: int = 0
    reused_between: tuple[float, float] | None = None  # when the oldest and the newest were given
    with_evidence: int = 0  # items
    with_reflections: int = 0
    with_withheld_cases: int = 0

    def add(self, other: "Workload") -> None:
        """Count in another part of the first stage."""
        for model, load in other.first.items():
            self.first[model] = self.first.get(model, Load()) + load
        if times := [*(self.reused_between or ()), *(other.reused_between or ())]:
            self.reused_between = min(times), max(times)
        self.reused += other.reused
        self.with_evidence += other.with_evidence
        self.with_reflections += other.with_reflections
        self.with_withheld_cases += other.with_withheld_cases
