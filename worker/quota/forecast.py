"""What a call will count against the token limit, learned from the calls before it."""

import msgspec

from shared.method.reply import Usage
from shared.settings.models import ModelSettings
from worker.quota.state import Claim

_FADING = 0.98


class Forecast(msgspec.Struct, frozen=True):
    """Fading sums over recent calls: what the caller gave, and what the provider counted."""

    guessed_in: float = 1.0
    counted_in: float = 1.0
    caps: float = 1.0
    counted_out: float = 1.0

    def claim(self, model: ModelSettings, tokens_in: int, cap: int) -> Claim:
        likely_in = round(tokens_in * self.counted_in / self.guessed_in)
        expected = model.quota_tokens(likely_in, round(cap * self.counted_out / self.caps), cap)
        return Claim(expected, held=likely_in + cap if model.preset.reserves_cap else expected)

    def after(self, tokens_in: int, cap: int, usage: Usage) -> "Forecast":
        return Forecast(
            self.guessed_in * _FADING + max(tokens_in, 1),
            self.counted_in * _FADING + usage.tokens_in,
            self.caps * _FADING + max(cap, 1),
            self.counted_out * _FADING + usage.tokens_out,
        )
