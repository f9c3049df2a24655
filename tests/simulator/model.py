"""The settings of one simulated model."""

import msgspec

REFUSAL_FAULTS = ("rate_limited", "overloaded")
CALL_FAULTS = ("server_error", "error_in_200", "blank", "cut_off", "trickle", "oversized", "dropped", "hang")
CONTENT_FAULTS = ("not_json", "nan", "out_of_range", "missing_id", "duplicate_id", "renumbered")
PASSING_FAULTS = REFUSAL_FAULTS + CALL_FAULTS + CONTENT_FAULTS
# These need a short `timeout` in the client's settings, or a short `hang_seconds` here.
SLOW_FAULTS = ("trickle", "hang")
# Never drawn unless named in `faults`.
LASTING_FAULTS = ("bad_key", "no_balance", "unknown_model", "bad_request", "filtered", "too_long")


class SimulatedModel(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    provider: str = "openai"  # whose dialect it speaks
    model_id: str | None = None  # the id that it returns; its name by default
    latency: float = 0.0
    latency_spread: float = 0.0  # each call takes latency x (1 +- up to this)

    # An answer is truth + bias + noise + shared_noise x an error that all models make on that molecule.
    bias: float = 0.0
    prior_noise: float = 0.3  # standard deviations
    posterior_noise: float = 0.15
    shared_noise: float = 0.0
    vary_by_seed: bool = False
    recall: float = 0.0  # the share of `recallable` that it answers exactly
    recallable: frozenset[str] | None = None  # every molecule of the truth table by default
    lean_to_a: float = 0.0  # added to a - b

    rpm: float | None = None
    tpm: float | None = None
    concurrency: int | None = None
    window: float = 60.0  # rpm and tpm hold pro rata in any span of this many seconds
    account: str | None = None  # models of one account share their limits; Kimi's do by default
    tells_retry_after: bool = False  # whether a refusal at a limit says when to come back
    context: int = 1_000_000  # tokens

    key: str | None = None
    balance: float | None = None  # USD; calls are refused once the bill reaches it
    price_in: float | None = None  # USD per million tokens
    price_out: float | None = None
    price_cached: float | None = None  # when set, instructions seen before count as cached
    thinking_tokens: int = 0  # spent on each call that leaves thinking on
    hidden_tokens: int = 0  # billed on each call, beyond its output cap
    reports_usage: bool = True
    gzip: bool = False

    fault_rate: float = 0.0
    faults: tuple[str, ...] = PASSING_FAULTS
    troubling: frozenset[str] | None = None  # if set, faults hit only prompts that ask about one of these
    fault_retry_after: float | None = None  # the Retry-After of a passing refusal
    hang_seconds: float = 3600.0  # until a hanging or trickling call is dropped

    def __post_init__(self):
        if unknown := set(self.faults) - {*PASSING_FAULTS, *LASTING_FAULTS}:
            raise ValueError(f"unknown faults: {sorted(unknown)}")
