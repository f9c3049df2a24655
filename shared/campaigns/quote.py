"""Prices a workload: calls, tokens, money and time for each model, and the limit that binds."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from shared.campaigns.workload import Habits, Load
from shared.settings.models import ModelSettings

# Until a model has answered here, the quote assumes these.
_CHARACTERS_PER_TOKEN = 3.6
_TOKENS_PER_ANSWER = 80
_THINKING_TOKENS_PER_CALL = 500
_SECONDS_PER_CALL, _SECONDS_PER_OUTPUT_TOKEN = 1.0, 0.02
_CALLS_TO_LEARN_FROM = 2


class ModelQuote(NamedTuple):
    model: ModelSettings
    calls: int
    tokens_in: int
    tokens_out: int
    usd: float
    most_calls: int  # with every later round that the plan allows
    most_usd: float  # if every call ran to its output cap
    call_seconds: float  # summed over the calls
    quota_tokens: int
    from_history: bool


class Duration(NamedTuple):
    seconds: float
    limit: str  # the one that binds


def quote_model(model: ModelSettings, load: Load, most: Load, habits: Habits) -> ModelQuote:
    from_history = habits.calls >= _CALLS_TO_LEARN_FROM
    thinks = model.thinking or model.preset.always_thinks
    if from_history:
        tokens_per_character = habits.tokens_in / habits.characters
        # Thought is counted by the call, so that habits seen at one pack size serve for another.
        thought = thinks * max(habits.tokens_out - habits.answers * _TOKENS_PER_ANSWER, 0)
        per_answer = (habits.tokens_out - thought) / habits.answers
        tokens_out = load.answers * per_answer + load.calls * thought / habits.calls
        cached_share = habits.tokens_cached / max(habits.tokens_in, 1)
        call_seconds = load.calls * habits.seconds / habits.calls
    else:
        tokens_per_character, cached_share = 1 / _CHARACTERS_PER_TOKEN, 0.0
        tokens_out = load.answers * _TOKENS_PER_ANSWER + thinks * load.calls * _THINKING_TOKENS_PER_CALL
        call_seconds = load.calls * _SECONDS_PER_CALL + tokens_out * _SECONDS_PER_OUTPUT_TOKEN
    sent, received = round(load.characters * tokens_per_character), min(round(tokens_out), load.output_cap)
    return ModelQuote(
        model,
        load.calls,
        sent,
        received,
        usd=model.cost(sent, received, round(sent * cached_share)),
        most_calls=most.calls,
        most_usd=model.cost(round(most.characters * tokens_per_character), most.output_cap),
        call_seconds=call_seconds,
        quota_tokens=model.quota_tokens(sent, received, load.output_cap),
        from_history=from_history,
    )


def duration_of(quote: ModelQuote, all_quotes: Sequence[ModelQuote], slots: int) -> Duration:
    """Models that share an account share its limits, and all models share the workers' slots."""
    model = quote.model
    sharing = [each for each in all_quotes if each.model.quota_name == model.quota_name]
    busy = sum(each.call_seconds for each in sharing)
    bounds = [
        Duration(
            sum(min(each.call_seconds, quote.call_seconds) for each in all_quotes) / slots, "worker slots"
        ),
        Duration(2 * quote.call_seconds / quote.calls if quote.calls else 0.0, "latency"),
    ]
    if model.rpm:
        bounds.append(Duration(60 * sum(each.calls for each in sharing) / model.rpm, f"rpm {model.rpm:,.0f}"))
    if model.tpm:
        bounds.append(
            Duration(60 * sum(each.quota_tokens for each in sharing) / model.tpm, f"tpm {model.tpm:,.0f}")
        )
    if model.concurrency:
        bounds.append(Duration(busy / model.concurrency, f"concurrency {model.concurrency:,}"))
    return max(bounds)


def quote_loads(
    models: Sequence[ModelSettings],
    habits: Mapping[str, Habits],
    loads: Sequence[Mapping[str, Load]],
    most: Sequence[Mapping[str, Load]] | None = None,
) -> list[ModelQuote]:
    """`habits` are by answer fingerprint; `loads` and `most` are summed over their stages."""

    def total(stages: Sequence[Mapping[str, Load]], name: str) -> Load:
        return sum((stage.get(name, Load()) for stage in stages), Load())

    return [
        quote_model(
            model,
            total(loads, model.name),
            total(most or loads, model.name),
            habits.get(model.answer_fingerprint, Habits()),
        )
        for model in models
    ]
