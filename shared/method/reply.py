"""What came of one call to a language model."""

from enum import StrEnum

import msgspec


class Outcome(StrEnum):
    OK = "ok"

    # The model cannot be asked just now; the prompt is not at fault.
    RATE_LIMITED = "rate_limited"
    OVERLOADED = "overloaded"
    UNREACHABLE = "unreachable"

    # No call will succeed until the user mends something.
    BAD_KEY = "bad_key"
    NO_BALANCE = "no_balance"
    UNKNOWN_MODEL = "unknown_model"

    # The provider refused this request, and would again.
    BAD_REQUEST = "bad_request"
    FILTERED = "filtered"
    TOO_LONG = "too_long"

    # This attempt failed; another may not.
    CUT_OFF = "cut_off"
    BLANK = "blank"
    SERVER_ERROR = "server_error"  # also a dropped connection, and an oversized or unreadable body
    TIMED_OUT = "timed_out"


class Usage(msgspec.Struct, frozen=True, gc=False):
    """Tokens as the provider counted them."""

    tokens_in: int  # includes the cached ones
    tokens_out: int  # includes thinking
    tokens_cached: int = 0


class Reply(msgspec.Struct, frozen=True, gc=False):
    """Its strings hold no key, NUL or lone surrogate, so they can be stored and shown as they are."""

    outcome: Outcome
    text: str = ""  # the content, or the body of an error
    detail: str = ""  # why the call failed, in one line for the user
    model_id: str = ""  # as the provider returned it
    usage: Usage | None = None
    maybe_billed: bool = False  # there is no usage, yet the provider may have charged
    retry_after: float | None = None
    seconds: float = 0.0
